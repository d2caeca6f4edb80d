"""From tasks to weights. The pooling network comes first, since the selector reads its pool."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from metadask.common.threads import one_thread
from metadask.pretrained.meta_model import MetaModel
from metadask.pretrained.pooling.evidence import N_MEMBERS, Scale
from metadask.pretrained.pooling.network import PoolingNetwork
from metadask.pretrained.pooling.pool import Pool
from metadask.pretrained.training.families import chances_of, fold_of, held_out_splits
from metadask.pretrained.training.pooling_fitting import PoolingExample, fit_pooling
from metadask.pretrained.training.selector_examples import SelectorExamples
from metadask.pretrained.training.selector_fitting import fit_selector

_COMMITTEE, _COMMITTEE_IN_FOLDS = 6, 2


class Trainer:
    """`tasks` are as `training_tasks` gives them."""

    def __init__(self, tasks: pd.DataFrame, seed: int = 0) -> None:
        self.tasks, self.seed = tasks, seed

    @one_thread()
    def model(self) -> MetaModel:
        everything = np.ones(len(self.tasks), bool)
        sizes = self.tasks[["source", "family"]].nunique().tolist()
        about = dict(zip(("tables", "families"), sizes, strict=True), tasks=len(self.tasks))
        selector = fit_selector(self.selector_examples, n_members=_COMMITTEE, seed=self.seed)
        return MetaModel(self.pooling(everything, _COMMITTEE), selector, about)

    def held_out_models(self) -> Iterator[tuple[int, MetaModel, np.ndarray]]:
        """Each fold of families, a model that never met them, and a mask of their real tasks."""
        for fold, (trained, tested, pooling) in self._folds.items():
            examples = self.selector_examples
            examples = examples.take(trained[examples.tasks["position"]])
            with one_thread():
                selector = fit_selector(examples, n_members=_COMMITTEE_IN_FOLDS, seed=self.seed)
            yield fold, MetaModel(pooling, selector, {"without fold": fold}), tested

    def pooling(self, trained: np.ndarray, size: int = _COMMITTEE_IN_FOLDS) -> PoolingNetwork:
        examples = [self.pooling_examples[place] for place in np.flatnonzero(trained)]
        return fit_pooling(examples, chances_of(self.tasks[trained]), size, self.seed)

    def pool(self, network: PoolingNetwork, place: int, extra: int | None = None) -> Pool:
        """A task's pool of the members, and of one of its extra candidates if that is named."""
        task, (scale, evidence, *_) = self.tasks["task"].iloc[place], self.pooling_examples[place]
        kept = np.r_[:N_MEMBERS] if extra is None else np.r_[:N_MEMBERS, N_MEMBERS + extra]
        scale = Scale(scale.are_probabilities[kept], scale.units[kept])
        evidence = evidence._replace(own=evidence.own[kept], slopes=evidence.slopes[kept])
        return network.pool_from(scale, evidence, task.scores[kept], task.y)

    @cached_property
    def unseen_pools(self) -> list[Pool]:
        """Each task's, from a network that never met its family if there is one."""
        networks = {fold: network for fold, (_, _, network) in self._folds.items()}
        folds = self.tasks["family"].map(fold_of).tolist()
        if unserved := set(folds) - networks.keys():
            networks |= dict.fromkeys(unserved, self.pooling(np.ones(len(folds), bool)))
        return [self.pool(networks[fold], place) for place, fold in enumerate(folds)]

    @cached_property
    @one_thread()
    def pooling_examples(self) -> list[PoolingExample]:
        return [PoolingExample.of(task) for task in self.tasks["task"]]

    @cached_property
    @one_thread()
    def selector_examples(self) -> SelectorExamples:
        pairs = zip(self.unseen_pools, self.tasks["task"], strict=True)
        pooled = [pool.probabilities(task.scores[:N_MEMBERS]) for pool, task in pairs]
        return SelectorExamples.of(self.tasks, pooled)

    @cached_property
    @one_thread()
    def _folds(self) -> dict[int, tuple[np.ndarray, np.ndarray, PoolingNetwork]]:
        splits = held_out_splits(self.tasks)
        return {fold: (trained, tested, self.pooling(trained)) for fold, trained, tested in splits}
