"""From what users pass as classifiers to named, seeded estimators."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from metadask import classifiers
from metadask.classifiers import CompiledClassifier
from metadask.common.errors import MetadaskError
from metadask.common.names import by_name
from metadask.common.splitters import is_open_splitter
from metadask.tables import Preprocessor


@dataclass(frozen=True, eq=False)
class Accelerated:
    """A scikit-learn `estimator`, and the `chain` that stands for it on the compiled route."""

    estimator: Any
    chain: Any


def unwrapped(classifier: Any) -> Any:
    """The estimator itself, whatever its route."""
    return classifier.estimator if isinstance(classifier, Accelerated) else classifier


def is_built_in(estimator: Any) -> bool:
    """A user's subclass is not: its own `fit` or `predict` must be the one that runs."""
    own_class = type(estimator).__module__.startswith("metadask.")
    return own_class and isinstance(estimator, CompiledClassifier)


def resolve_estimator(spec: Any, seed: int) -> Any:
    """An unfitted copy, in which every `random_state` that was left open is set to `seed`."""
    if isinstance(spec, str):
        spec = classifiers.get(spec)
    if isinstance(spec, type):
        raise MetadaskError(f"Pass an estimator, {spec.__name__}(), not its class.")
    if lacking := [name for name in ("fit", "predict", "get_params") if not hasattr(spec, name)]:
        raise MetadaskError(
            f"A classifier is a name or a scikit-learn estimator, not {spec!r}, which lacks "
            f"{', '.join(lacking)}."
        )
    if hasattr(spec, "__sklearn_tags__") and _kind(spec) not in ("classifier", None):
        raise MetadaskError(f"{type(spec).__name__} is a {_kind(spec)}, not a classifier.")
    estimator = checked_clone(spec)
    if is_built_in(estimator):
        estimator.check_parameters()
    return seeded(estimator, seed)


def checked_clone(estimator: Any) -> Any:
    try:
        return clone(estimator)
    except (TypeError, RuntimeError) as error:
        raise MetadaskError(
            f"{type(estimator).__name__} cannot be copied, as each fold needs: {error}. Its "
            "constructor must store its parameters unchanged, and none may be a lock or open file."
        ) from error


def seeded(estimator: Any, seed: int) -> Any:
    """The estimator itself, with `seed` in every `random_state` that was left open.

    That includes splitters and the estimators in a search's grid, which `set_params` misses.
    """
    for name, value in estimator.get_params().items():
        if is_open_splitter(value):
            value.random_state = seed % 2**32
        elif name.endswith(("param_grid", "param_distributions")):
            for candidate in _estimators_in(value):
                seeded(candidate, seed)
    open_states = [name for name, value in random_states(estimator).items() if value is None]
    return estimator.set_params(**dict.fromkeys(open_states, seed % 2**32))


def _estimators_in(grid: Any) -> Iterator[Any]:
    if isinstance(grid, Mapping | list | tuple):
        for item in grid.values() if isinstance(grid, Mapping) else grid:
            yield from _estimators_in(item)
    elif hasattr(grid, "get_params") and not isinstance(grid, type):
        yield grid


def random_states(estimator: Any) -> dict[str, Any]:
    """Its own `random_state` and those of the estimators inside it, by parameter name."""
    parameters = estimator.get_params().items()
    return {name: value for name, value in parameters if name.split("__")[-1] == "random_state"}


def _kind(estimator: Any) -> str | None:
    return estimator.__sklearn_tags__().estimator_type


def named_estimators(specs: Any, seed: int) -> dict[str, Any]:
    """Estimators by name, from names and estimators or from ``{name: name or estimator}``."""
    return {name: resolve_estimator(spec, seed) for name, spec in named_specs(specs).items()}


def named_specs(specs: Any, kind: str = "classifier") -> dict[str, Any]:
    """A pipeline is named for its last step."""
    return by_name(kind, specs, _default_name)


def _default_name(spec: Any) -> str:
    if isinstance(spec, Pipeline):
        return _default_name(spec.steps[-1][1])
    return spec if isinstance(spec, str) else type(spec).__name__


def full_pipeline(estimator: Any, *, preprocess: bool) -> Any:
    """An unfitted estimator that takes raw rows and does what a `TrainingSet` does."""
    if not preprocess:
        return clone(estimator)
    return Pipeline([("preprocess", Preprocessor()), ("classifier", clone(estimator))])
