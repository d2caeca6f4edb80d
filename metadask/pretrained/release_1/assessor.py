"""A network that corrects the panel's chance that a predicted label is right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from metadask.common.mlp import Scaling, activations
from metadask.common.model_files import load_meta_model
from metadask.crossval.adaptor import Answers
from metadask.ensemble.panel.calibrated import CalibratedEnsemble
from metadask.ensemble.panel.reliability import Reliability
from metadask.pretrained.pooling.own_classifiers import refitting, report_failed_folds
from metadask.pretrained.release_1.point_features import AssessorFeatures
from metadask.tables import Coded
from metadask.tables.checked import TrainingTable

KIND = "point assessor"


@dataclass(eq=False)
class AssessorNetwork:
    """A few small networks, whose mean corrects the first column: the logit of a blend."""

    scaling: Scaling
    members: list[list[np.ndarray]]

    def chances(self, evidence: np.ndarray) -> np.ndarray:
        inputs = self.scaling.apply(evidence)
        corrections = [activations(layers, inputs)[-1][:, 0] for layers in self.members]
        return expit(evidence[:, 0] + np.mean(corrections, axis=0))


def load_network(path: Any) -> AssessorNetwork:
    return load_meta_model(path, KIND, 1, _network_of, "metadask train assessor")


def _network_of(_about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> AssessorNetwork:
    stacks = [arrays[f"layer{depth}"] for depth in range(len(arrays) - 2)]
    members = [list(layers) for layers in zip(*stacks, strict=True)]
    scaling = Scaling(arrays["centre"], arrays["spread"])
    typical = scaling.apply(scaling.mean[None])
    if {activations(layers, typical)[-1].shape for layers in members} != {(1, 1)}:
        raise ValueError("it lacks members or layers")
    return AssessorNetwork(scaling, members)


class PanelJudge:
    def __init__(
        self, network: AssessorNetwork, table: TrainingTable, fitted: Mapping[str, Any], seed: int
    ) -> None:
        self.network, self.records = network, []
        self.ensemble = CalibratedEnsemble(table.coded, table.y, seed, table.groups)
        self.features = AssessorFeatures(self.ensemble, np.bincount(table.y))
        for name, estimator in fitted.items():
            answers, errors = self.ensemble.validation.cross_validate(refitting(estimator, table))
            report_failed_folds(name, errors)
            self.records.append(Reliability(self.ensemble, answers))
        self.accuracies = [float(record.right.mean()) for record in self.records]

    def chances(self, points: Coded, answers: Sequence[Answers], _wild: np.ndarray) -> np.ndarray:
        """Wild cells count as they are, as they did in release 1."""
        found = np.empty((len(points.values), len(answers)))
        for tile in self.ensemble.tiles(len(found)):
            view = self.ensemble.view(points.take(np.arange(len(found))[tile]))
            for place, (record, each) in enumerate(zip(self.records, answers, strict=True)):
                evidence = self.features.of(record, view, each.take(tile))
                found[tile, place] = self.network.chances(evidence)
        return found
