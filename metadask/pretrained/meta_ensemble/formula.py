"""The best linear model of a table, in the units of its own columns."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from metadask import classifiers
from metadask.classifiers.kernel_ridge.spaces import best_columns
from metadask.classifiers.linear.logistic import LogisticModel
from metadask.crossval.fold_loop import splits
from metadask.pretrained.meta_ensemble.validation import LEAST_PROBABILITY
from metadask.tables import Coded, Plan, fit_plan
from metadask.tables.checked import TrainingTable
from metadask.tables.columns import DATE
from metadask.tables.preprocessing.plan import CENTRE, MISSING, NO_CATEGORY, PLUS

# A rarer category gets no term, so that a formula names nobody.
_FEWEST_ROWS = 3
_MOST_TERMS = (4, 15, 300)
_PENALTIES = (0.03, 0.2, 1.5, 20.0)
_MOST_SEARCHED_CELLS = 200_000


@dataclass(frozen=True, eq=False, repr=False)
class Formula:
    """A logistic regression that can be worked out by hand. ``print`` writes it out.

    Attributes
    ----------
    coefficients : DataFrame
        By term, with a column for each class's score, or only the positive class's of two.
        A term is "intercept", a column of numbers, a date in days, or an indicator of 0 or 1.
    fill : Series
        By term, what a missing number or date counts as.
    estimates : DataFrame
        Like `MetaEnsemble.estimates_`, on the same folds and with the same kind of threshold.
    extra_error : Series
        Its `estimate`, `low` and `high` say how much more error it makes than the ensemble.
    threshold : float or None
        With two classes, the probability from which it predicts the positive one.
    """

    coefficients: pd.DataFrame
    fill: pd.Series
    estimates: pd.DataFrame
    extra_error: pd.Series
    threshold: float | None

    def __repr__(self) -> str:
        lines = []
        for label, (intercept, *weights) in self.coefficients.items():
            lines.append(f"score({label}) = {intercept:.8g}")
            for term, weight in zip(self.coefficients.index[1:], weights, strict=True):
                lines.append(f"    {'-' if weight < 0 else '+'} {abs(weight):.6g} * {term}")
        if len(labels := self.coefficients.columns) == 1:
            lines.append(f"P({labels[0]}) = 1 / (1 + exp(-score({labels[0]})))")
        else:
            lines.append("P(class) = exp(score(class)) / the sum of exp(score) over all classes")
        return "\n".join(lines)


class LinearSearch:
    """Logistic regressions with several penalties and numbers of terms, judged by log loss.

    Each fold's `out_of_fold` probabilities come from the setting that the other folds prefer.
    """

    def __init__(self, table: TrainingTable, folds: np.ndarray) -> None:
        self.table, y, n_classes = table, table.y, len(table.classes)
        width = table.coded.max_width(len(y))
        settings = list(product(sorted({min(n, width) for n in _MOST_TERMS}), _PENALTIES))
        if len(y) * min(width, _MOST_TERMS[-1]) * (n_classes - 1) > _MOST_SEARCHED_CELLS:
            settings = [(_MOST_TERMS[-1], 0.2)]
        found = np.empty((len(settings), len(y), n_classes))
        parts = list(splits(folds, np.arange(len(y))))
        for kept, held in parts:
            rows = table.coded.take(held)
            for place, (plan, model) in enumerate(self._fits(kept, settings)):
                found[place, held] = model.predict(plan.apply(rows, "F"), with_scores=True).scores
        losses = -np.log(found[:, np.arange(len(y)), y].clip(min=LEAST_PROBABILITY))
        self.out_of_fold = np.empty(found.shape[1:])
        for kept, held in parts:
            self.out_of_fold[held] = found[losses[:, kept].sum(axis=1).argmin(), held]
        best = settings[losses.sum(axis=1).argmin()]
        ((self.plan, self.model),) = self._fits(np.arange(len(y)), [best])

    def _fits(
        self, rows: np.ndarray, settings: list[tuple[int, float]]
    ) -> list[tuple[Plan, LogisticModel]]:
        train, y, n_classes = (
            self.table.coded.take(rows),
            self.table.y[rows],
            len(self.table.classes),
        )
        plan = _without_rare_categories(fit_plan(train), train)
        X, fits = plan.apply(train), []
        for n_terms, penalty in settings:
            kept = best_columns(X, np.eye(n_classes)[y], n_terms)
            logistic = classifiers.get("logistic", C=penalty, tol=1e-4)
            model = logistic.train(np.ascontiguousarray(X[:, kept]), y, n_classes)
            assert isinstance(model, LogisticModel)
            fits.append((Plan(plan.picks[kept], plan.scales[kept]), model))
        return fits

    def terms(self, positive: int | None) -> tuple[pd.DataFrame, pd.Series]:
        """The `coefficients` and the `fill` of a `Formula`."""
        model, columns = self.model, self.table.columns
        weights, labels = model.weights, self.table.classes
        if positive is not None:
            weights, labels = weights[[positive]] - weights[[1 - positive]], labels[[positive]]
        centres, spreads = self.plan.scales[model.used].T
        slopes = weights[:, :-1] / spreads
        intercepts = weights[:, -1] - weights[:, :-1] @ model.centres[0] - slopes @ centres
        terms, fill = [("intercept", intercepts)], {}
        for used, slope in zip(model.used, slopes.T, strict=True):
            source, plus, minus = self.plan.picks[used]
            name = columns.header[source]
            name = name if isinstance(name, str) else f"column {name}"
            if plus == NO_CATEGORY:
                name += " (days since 1970)" if columns.kinds[source] == DATE else ""
                terms.append((name, slope))
                fill[name] = self.plan.scales[used, CENTRE]
            for code, sign in [(plus, 1), (minus, -1)]:
                if code != NO_CATEGORY:
                    value = "missing" if code == MISSING else columns.categories[source][code]
                    terms.append((f"[{name} is {value}]", sign * slope))
        names, values = zip(*terms, strict=True)
        index = pd.Index(names, name="term")
        return pd.DataFrame(np.array(values), index, labels), pd.Series(fill, dtype=float)


def _without_rare_categories(plan: Plan, train: Coded) -> Plan:
    scales = plan.scales.copy()
    for place in np.flatnonzero(plan.picks[:, PLUS] != NO_CATEGORY):
        source, *codes = plan.picks[place]
        cells = np.nan_to_num(train.values[:, source], nan=MISSING)
        if any(np.sum(cells == code) < _FEWEST_ROWS for code in codes if code != NO_CATEGORY):
            scales[place] = 0.0
    return Plan(plan.picks, scales)
