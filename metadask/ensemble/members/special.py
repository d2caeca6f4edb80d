"""The members that see a table in learnt spaces, fitted to some rows."""

import numpy as np

from metadask.common.seeds import rng_for
from metadask.ensemble.members.catalogue import MOST_ROWS, SPECIAL, special_members
from metadask.ensemble.members.spaces import Spaces
from metadask.tables import Coded


class SpecialMembers:
    def __init__(self, train: Coded, y: np.ndarray, n_classes: int) -> None:
        # Shuffled, since the slower members learn from the first rows.
        order = rng_for(0, "members").permutation(len(y))[:MOST_ROWS]
        self.spaces, y = Spaces(train.take(order), y[order], n_classes), y[order]
        self.models = [
            self.spaces.forest
            if classifier is None
            else classifier.train(
                np.array(self.spaces.rows[space][:most], order="C"), y[:most], n_classes
            )
            for space, classifier, most in special_members(len(y)).values()
        ]
        del self.spaces.rows

    def scores(self, points: Coded) -> np.ndarray:
        """``[member, point, class]``"""
        seen = self.spaces.of(points)
        return np.array(
            [
                model.predict(np.asfortranarray(seen[recipe.space]), with_scores=True).scores
                for model, recipe in zip(self.models, SPECIAL.values(), strict=True)
            ]
        )
