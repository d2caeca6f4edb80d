"""A study's scorers and positive classes, and how they fit in with those of a store."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from metadask.classifiers import Predictions
from metadask.common.errors import MetadaskError
from metadask.crossval.positive import positive_classes
from metadask.crossval.scorers import (
    Scorer,
    apply_scorers,
    identify_scorer,
    is_listed,
    is_ratio,
    is_users_own,
    named_scorers,
    takes_decisions,
    takes_positive,
)
from metadask.store import Layout
from metadask.studies.job import CLASSIFIER, floats
from metadask.universes.base import LeftOut, Universe

TRUE_SCORE = floats("true_score", CLASSIFIER, "score on the test rows", "scorer")


@dataclass(eq=False, kw_only=True)
class Scoring:
    """The options of a study under these names.

    `positives` has each table's positive class. A store of `release_1` keeps that release's rules,
    so that its cells stay comparable: likelihood ratios take the last label for the positive one,
    and an estimator that has probabilities is not asked for decision values.
    """

    scoring: Mapping[str, Scorer]
    positive: Any
    positives: Mapping[str, Any] = field(default_factory=dict, repr=False)
    release_1: bool = field(default=False, repr=False)

    @property
    def uses_decisions(self) -> bool:
        return not self.release_1 and any(map(takes_decisions, self.scoring.values()))

    @property
    def runs_user_code(self) -> bool:
        return any(map(is_users_own, self.scoring.values()))

    @property
    def facts(self) -> dict[str, Mapping[str, Any]]:
        return {"positive": self.positives} if self.positives else {}

    def identities(self) -> dict[str, Any]:
        return {name: identify_scorer(name, each) for name, each in self.scoring.items()}

    def following(self, stored: Layout | None, universe: Universe) -> Self:
        """A cell holds all the store's scorers, and those come first."""
        names = scorers_of(stored) if stored else []
        kept = {name: self.scoring.get(name) or _stored_scorer(name) for name in names}
        is_old = bool(stored and stored.release_1)
        found = replace(self, scoring=kept | {**self.scoring}, release_1=is_old)
        found.positives = found._positives(universe, self.positive)
        if stored and is_old:
            found._refuse_other_positives(kept, stored, universe)
        return found

    def scores(
        self,
        series: str,
        predictions: Predictions,
        y: np.ndarray,
        classes: np.ndarray,
        probabilities: bool,
    ) -> tuple[np.ndarray, list[str]]:
        label = self.positives.get(series)
        applies = len(classes) == 2 and label in classes.tolist()
        names = [name for name, s in self.scoring.items() if not (self.release_1 and is_ratio(s))]
        return apply_scorers(
            self.scoring,
            predictions.with_decisions(None) if self.release_1 else predictions,
            y,
            classes,
            probabilities=probabilities,
            positives=dict.fromkeys(names, label) if applies else None,
        )

    def _positives(self, universe: Universe, asked: Any) -> dict[str, Any]:
        counts = {}
        if asked is not None or any(
            takes_positive(s) or is_ratio(s) for s in self.scoring.values()
        ):
            for series in universe.series():
                with suppress(LeftOut):
                    counts[series] = universe.class_counts(series)
        return positive_classes(counts, asked)

    def _refuse_other_positives(
        self, kept: Mapping[str, Scorer], stored: Layout, universe: Universe
    ) -> None:
        """Release 1 recorded no positive class, and took 1."""
        if self.positive is None or not any(map(takes_positive, kept.values())):
            return
        unrecorded = stored.series.keys() - stored.facts.get("positive", {}).keys()
        for series, label in self._positives(universe, None).items():
            if series in unrecorded and label == 1 != self.positives[series]:
                raise MetadaskError(
                    "The store's scores take 1 for the positive class. For another class, use "
                    "another store, or name a scorer made with make_scorer(..., pos_label=...)."
                )


def scorers_of(stored: Layout) -> list[str]:
    names = stored.dims.get("scorer")
    return names if isinstance(names, list) else []


def _stored_scorer(name: str) -> Scorer:
    """One that the study does not name. If the name meant another, the store will object."""
    if not is_listed(name):
        raise MetadaskError(
            f"The store holds your scorer {name!r}, and a classifier's scores are computed "
            "together. Keep it in scoring=, or use another store."
        )
    return named_scorers(name)[name]
