"""What `BaggingStudy(diversity=True)` stores about the members of each ensemble."""

import numpy as np

from metadask.crossval import error_rate
from metadask.ensemble.bagging.combiners import Bag
from metadask.measures.member_diversity import DIVERSITY, diversity
from metadask.studies.job import CLASSIFIER, floats

VARIABLES = [
    floats("diversity", CLASSIFIER, "of the ensemble's members", "rows", "diversity_measure"),
    floats("member_error", CLASSIFIER, "mean error of the ensemble's members", "rows"),
]
DIMS = {"rows": ["training", "test"], "diversity_measure": list(DIVERSITY)}


def diversity_values(bag: Bag, metric: str) -> dict[str, np.ndarray]:
    sides = [(bag.on_train.labels, bag.train.codes), (bag.on_test.labels, bag.test.codes)]
    return {
        "diversity": np.array([diversity(labels == y[:, None]) for labels, y in sides]),
        "member_error": np.array([error_rate(labels.T, y, metric).mean() for labels, y in sides]),
    }
