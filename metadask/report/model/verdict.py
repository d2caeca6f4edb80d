"""Whether there is a signal, how good the model will be and what to watch for, in plain words."""

from dataclasses import dataclass
from typing import Any

from metadask.common.wording import counted, listed, quoted
from metadask.pretrained.meta_ensemble.diagnostics import (
    NO_SIGNAL,
    USEFUL_SIGNAL,
    Diagnostics,
)
from metadask.report.cautions import among_cautions, are_flattering, caution_records, wrapped

# With fewer, their number alone makes every interval wide.
_FEWEST_GROUPS = 5


@dataclass(frozen=True)
class Verdict:
    """`target` and `group` are the names of columns, where they are known."""

    found: Diagnostics
    target: str | None = None
    group: str | None = None
    command_line: bool = False

    @property
    def model(self) -> Any:
        return self.found.model

    @property
    def is_useful(self) -> bool:
        return self.found.signal == USEFUL_SIGNAL

    @property
    def is_flattered(self) -> bool:
        return are_flattering(self.model.cautions_)

    @property
    def outcome(self) -> str:
        return "the class" if self.target is None else quoted(self.target)

    def heading(self) -> str:
        found, rows = self.found, counted(self.found.n_rows, "row")
        if found.n_groups is not None:
            rows += f" in {found.n_groups:,} groups"
            rows += f" by {quoted(self.group)}" if self.group else ""
        classes = f"{len(found.classes)} classes" + (f" of {self.outcome}" if self.target else "")
        return f"{rows}, {counted(self.model.n_features_in_, 'column')}, {classes}"

    def findings(self) -> list[str]:
        """The main one first. Only a signal that no guard doubts gets a promise."""
        if not self.is_useful:
            return self._without_promise()
        if self.is_flattered:
            return [
                f"The columns seem to predict {self.outcome}, but what is listed above could be "
                "the reason, so no promise can be made yet.",
                "A test on this table as it stands puts the share of wrong predictions at "
                f"{self._share('error')}. New rows may fare much worse.",
            ]
        return [
            f"There is a signal: the columns help to predict {self.outcome}.",
            self._errors(),
            *self._two_classes(),
            self._columns(),
            self._forecast(),
        ]

    def text(self) -> str:
        findings = "\n".join(map(wrapped, self.findings()))
        parts = among_cautions([findings], self.model.cautions_)
        return "\n\n".join([wrapped(self.heading()), *parts])

    def record(self) -> dict[str, Any]:
        model, found = self.model, self.found
        return {
            "target": self.target,
            "rows": found.n_rows,
            "groups": found.n_groups,
            "features": model.n_features_in_,
            "classes": found.classes,
            "verdict": self.findings(),
            "signal": model.signal().found,
            "signal_p_value": model.signal().p_value,
            "reliable": self.is_useful and not self.is_flattered,
            "cautions": caution_records(model.cautions_),
            "positive": model.positive_,
            "threshold": model.threshold_,
            "estimates": model.estimates_.to_dict("index"),
            "guessing": found.guessing.to_dict(),
            "confusion": found.confusion.to_numpy(),
            "importance": model.importance(),
            "forecast": found.forecast if self.is_useful else None,
            "doubtful_labels": found.doubtful_labels() if self.is_useful else None,
            "weights": model.weights_.to_dict(),
        }

    def _without_promise(self) -> list[str]:
        first = f"No signal was found: nothing shows that the columns predict {self.outcome}."
        doubt = "too weakly to predict from"
        remedy = "A weak link may show only with more rows, or with other columns."
        if (n_groups := self.found.n_groups) and n_groups < _FEWEST_GROUPS:
            doubt = "the groups are too few to be sure"
            remedy = f"With only {n_groups} groups, little can be known about new ones."
        if self.found.signal != NO_SIGNAL:
            first = (
                f"The columns seem linked to {self.outcome}, but {doubt}: the model is not clearly "
                "better than guessing."
            )
        return [
            f"{first} Do not rely on its predictions.",
            f"A test on this table puts the share of wrong predictions at {self._share('error')}. "
            f"{self._guessing()} {remedy}",
        ]

    def _errors(self) -> str:
        new = "new rows like these" if self.found.n_groups is None else "rows of new groups"
        if self.group:
            new = f"rows of a new {quoted(self.group)}"
        model = self.model
        error, low, high = map(percent, model.estimates_.loc["error"])
        text = (
            f"On {new}, expect about {error} of the predictions to be wrong, and very likely "
            f"between {low} and {high}. {self._guessing()}"
        )
        if model.estimates_.loc["error", "high"] < self.found.guessing["error"]:
            return text
        if model.metric == "balanced_error" or model.sensitivity or model.costs is not None:
            return f"{text} The model accepts more mistakes in all, to avoid those that matter."
        option = "--metric balanced_error" if self.command_line else "metric='balanced_error'"
        text += " So its answers are not clearly better, although it ranks rows better than chance."
        if self.found.sizes.max() < 2 * self.found.sizes.min():
            return text
        return f"{text} To find more rows of the rarer classes, try {option}."

    def _guessing(self) -> str:
        wrong = percent(self.found.guessing["error"])
        return f"Always answering {quoted(self.found.commonest)} gets {wrong} wrong."

    def _two_classes(self) -> list[str]:
        if (positive := self.model.positive_) is None:
            return []
        [other] = [each for each in self.found.classes.tolist() if each != positive]
        return [
            f"It finds {self._share('sensitivity')} of the {quoted(positive)} rows, and "
            f"{self._share('specificity')} of the {quoted(other)} rows. It answers "
            f"{quoted(positive)} if the chance of that is at least "
            f"{percent(self.model.threshold_)}."
        ]

    def _columns(self) -> str:
        importance = self.model.importance()
        if names := importance.index[importance["low"] > 0].tolist():
            return f"It clearly relies on {listed(names, last=' and ')}."
        return "No single column clearly matters on its own."

    def _forecast(self) -> str:
        n_rows = 2 * self.found.n_rows
        error, low, high = map(percent, self.found.forecast.loc[n_rows])
        return (
            f"With {n_rows:,} rows to learn from, about {error} would be wrong ({low} to {high})."
        )

    def _share(self, metric: str) -> str:
        value, low, high = map(percent, self.model.estimates_.loc[metric])
        return f"{value} ({low} to {high})"


def percent(share: float) -> str:
    """With a decimal where rounding would make it none or all."""
    if 0 < min(share, 1 - share) < 0.01:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"
