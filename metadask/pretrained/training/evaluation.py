"""What the weights achieve on the real tasks of families that they were not trained on."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metadask.common.threads import one_thread
from metadask.ensemble.calibration import of_class
from metadask.ensemble.margins import logits_of
from metadask.ensemble.members.catalogue import MEMBERS
from metadask.pretrained.pooling.evidence import N_MEMBERS
from metadask.pretrained.pooling.network import PoolingNetwork
from metadask.pretrained.selector.candidates import PANEL
from metadask.pretrained.selector.losses import unbounded
from metadask.pretrained.selector.network import SelectorNetwork
from metadask.pretrained.selector.ranking import Ranking
from metadask.pretrained.training.recipe import Trainer
from metadask.pretrained.training.selector_examples import SelectorExamples
from metadask.pretrained.training.tasks import Task
from metadask.stats import confidence_scores as scores

_TIE = 1e-6
_FOREST = MEMBERS.index("extra_trees")


class Outcomes(NamedTuple):
    """Each has a row for what was tested, with its task's fold, family, source and sizes.

    Attributes
    ----------
    ensemble : by task, the error and log loss of the pooled members
    selector : by task, metric and set of candidates, the losses of the picks and their estimates
    assessor : by task and extra candidate, how well its right labels are told from the wrong
    """

    ensemble: pd.DataFrame
    selector: pd.DataFrame
    assessor: pd.DataFrame


def model_without(fold: int, work: Path) -> Path:
    return work / f"without-fold-{fold}.npz"


@one_thread()
def evaluate(trainer: Trainer, work: Path) -> Outcomes:
    """Also saves the model without each fold in `work`."""
    rows: list[list[dict[str, Any]]] = [[], [], []]
    about = trainer.tasks.drop(columns="task").to_dict("records")
    for fold, model, tested in trainer.held_out_models():
        model.save(model_without(fold, work))
        for place in np.flatnonzero(tested).tolist():
            known = {**about[place], "fold": fold, "position": place}
            rows[0].append(known | _ensemble(trainer, place))
            rows[2] += [known | each for each in _assessed(trainer, model.pooling, place)]
        examples = trainer.selector_examples
        examples = examples.take(tested[examples.tasks["position"]])
        rows[1] += [{"fold": fold} | each for each in selections(model.selector, examples)]
    return Outcomes(*map(pd.DataFrame, rows))


def _ensemble(trainer: Trainer, place: int) -> dict[str, Any]:
    task: Task = trainer.tasks["task"].iloc[place]
    found = trainer.unseen_pools[place].probabilities(task.test_scores[:N_MEMBERS])
    known = task.test_y < found.shape[1]
    right = found.argmax(axis=1) == task.test_y
    chances = of_class(found[known], task.test_y[known])
    return {
        "error": 1 - right.mean(),
        "log_loss": -np.log(chances).sum() / max(len(chances), 1),
        "confidence": found.max(axis=1).mean(),
    }


def selections(network: SelectorNetwork, examples: SelectorExamples) -> Iterator[dict[str, Any]]:
    outputs = network.outputs(examples.own, examples.context)
    for place, about in enumerate(examples.tasks.to_dict("records")):
        for name, among in {"default": slice(len(PANEL)), "extra": slice(len(PANEL), None)}.items():
            cv_error, likeness = examples.cv_error[place, among], examples.likeness[place]
            given = cv_error, outputs[place, among], likeness[among, among], about["n_train"]
            ranking = Ranking(*given, metric=about["metric"])
            found = _selection(
                ranking, unbounded(ranking.metric, examples.true_error[place, among])
            )
            yield {**about, "candidates": name, **found}


def _selection(ranking: Ranking, truth: np.ndarray) -> dict[str, Any]:
    pick, by_cv, said = ranking.pick, ranking.cv_pick, ranking.columns()
    low, high = said["error_low"][pick], said["error_high"][pick]
    return {
        "best": truth.min(),
        "cv": truth[ranking.cv_error <= ranking.cv_error.min() + _TIE].mean(),
        "selector": truth[pick],
        "expected_regret": said["expected_regret"][pick],
        "expected_gain": said["expected_regret"][by_cv] - said["expected_regret"][pick],
        "gain": truth[by_cv] - truth[pick],
        "covered": float(low <= truth[pick] <= high),
        "width": high - low,
        "bias": said["expected_error"][pick] - truth[pick],
        "chance": said["beats_cv"][pick],
        "won": (np.sign(truth[by_cv] - truth[pick]) + 1) / 2,
    }


def _assessed(trainer: Trainer, network: PoolingNetwork, place: int) -> Iterator[dict[str, Any]]:
    task: Task = trainer.tasks["task"].iloc[place]
    for extra, own in enumerate(task.test_scores[N_MEMBERS:]):
        kept, labels = np.r_[:N_MEMBERS, N_MEMBERS + extra], own.argmax(axis=1)
        pooled = trainer.pool(network, place, extra).probabilities(task.test_scores[kept])
        confidence = np.exp(logits_of(own[None], task.are_probabilities[kept[-1:]])[0])
        rivals = {
            "assessor": of_class(pooled, labels),
            "confidence": 1 / confidence.sum(axis=1),
            "forest": of_class(task.test_scores[_FOREST], labels),
        }
        right = labels == task.test_y
        cv_accuracy = np.mean(task.scores[kept[-1]].argmax(axis=1) == task.y)
        yield {
            "miss": abs(rivals["assessor"].mean() - right.mean()),
            "cv_miss": abs(cv_accuracy - right.mean()),
            **{name: scores.auroc(right, each) for name, each in rivals.items()},
            **{f"{name}_brier": ((each - right) ** 2).mean() for name, each in rivals.items()},
            "bins": scores.binned(right, rivals["assessor"]),
        }
