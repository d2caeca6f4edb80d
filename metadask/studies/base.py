"""What all kinds of study offer, beside the ways to run them."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.common.names import look_up
from metadask.common.notebook import html_card
from metadask.common.wording import counted
from metadask.crossval import full_pipeline
from metadask.engine import BaseStudy
from metadask.studies.job import StudyJob
from metadask.universes.base import Draw, LeftOut


class Dataset:
    """One dataset of a study, as it is before any preprocessing.

    Attributes
    ----------
    X_train, y_train, X_test, y_test : arrays; the features of a real table are a DataFrame
    folds : ``folds[repeat, row]`` is the fold that holds a training row out
        None unless the study cross-validates classifiers.
    groups : the group of each training row, or None
    source, family : str
    """

    def __init__(self, drawn: Draw, folds: np.ndarray | None, source: str, family: str) -> None:
        self._drawn, self.folds, self.source, self.family = drawn, folds, source, family
        self.y_train, self.y_test, self.groups = drawn.train.labels, drawn.test.labels, drawn.groups
        self.X_train = drawn.train.raw

    @cached_property
    def X_test(self) -> Any:
        """Drawn only when it is asked for, as it can be large."""
        return self._drawn.test.raw

    def __repr__(self) -> str:
        sizes = f"{len(self.y_train):,} training and {len(self.y_test):,} test rows"
        return f"Dataset({self.source!r}, {sizes}, {self.X_train.shape[1]:,} features)"


class SampledStudy(BaseStudy):
    """A study of the datasets that its job draws."""

    _source_argument = "source"

    def __init__(self, job: StudyJob) -> None:
        self._declared, self._sampling = job, job.sampling

    @property
    def n_datasets(self) -> int:
        return self._sampling.n_datasets

    @property
    def draws(self) -> dict[str, int]:
        """The number of datasets from each table. A universe without tables has the name ""."""
        return dict(self._sampling.draws)

    def dataset(self, index: int, n_train: int | None = None) -> Dataset:
        """The raw rows and the folds behind ``results.sel(dataset=index, n_train=n_train)``.

        `n_train` may be left out if the study has one size or a range.
        """
        index = whole_number("The dataset's index", index, least=0, most=self.n_datasets - 1)
        job, address = self._declared, self._sampling.address(index, self._chosen_size(n_train))
        try:
            drawn = job.sampling.draw(address)
            folds = job.folds_of(address, drawn)
        except LeftOut as reason:
            raise MetadaskError(
                f"Dataset {index} ({address.series}) is left out: {reason}."
            ) from None
        source, family = job.origins(address.series, np.array([address.draw]))
        return Dataset(drawn, folds, str(source[0]), str(family[0]))

    def __repr__(self) -> str:
        lines = "".join(f"    {name}={value!r},\n" for name, value in self._settings().items())
        return f"{type(self).__name__}(\n{lines})"

    def _repr_html_(self) -> str:
        shown = {
            name: ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            for name, value in self._settings().items()
            if value is not None and value is not False and value != []
        }
        return html_card(
            f"{type(self).__name__} of {counted(self.n_datasets, 'dataset')}",
            pd.DataFrame({"setting": shown}),
            ["dry_run() estimates its cost, and run(store) computes what the store lacks."],
        )

    def _settings(self) -> dict[str, Any]:
        job, sampling = self._declared, self._sampling
        options = {field.name: _shown(getattr(job, field.name)) for field in fields(job)}
        del options["sampling"]
        if recording := options.pop("recording", None):
            options |= {
                f.name: _shown(getattr(recording, f.name)) for f in fields(recording) if f.repr
            }
        return {
            self._source_argument: sampling.universe,
            **options,
            "n_datasets": self.n_datasets,
            "n_train": sampling.size_range or [size for size in sampling.sizes if size] or None,
            "seed": sampling.seed,
        }

    def _job(self) -> StudyJob:
        return self._declared

    def _chosen_size(self, n_train: int | None) -> int:
        sizes = self._sampling.sizes
        if n_train is None and len(sizes) == 1:
            return sizes[0]
        if n_train is None or n_train not in sizes:
            raise MetadaskError(f"Pass one of the study's sizes as n_train: {sizes}.")
        return int(n_train)


class ClassifierStudy(SampledStudy):
    """A study whose job has `classifiers`."""

    _declared: Any

    def estimator(self, name: str) -> Any:
        """The whole unfitted pipeline behind a classifier's name. It takes raw rows."""
        estimator = look_up("classifier", name, self._declared.classifiers)
        return full_pipeline(estimator, preprocess=self._sampling.preprocesses)


def _shown(option: Any) -> Any:
    """Estimators, measures and the like by their names."""
    is_several = isinstance(option, Mapping | list)
    return [getattr(each, "name", each) for each in option] if is_several else option
