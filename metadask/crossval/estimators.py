"""From what users pass as classifiers to named, seeded estimators."""

from collections.abc import Iterable, Mapping
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from metadask import classifiers
from metadask.classifiers import CompiledClassifier
from metadask.common.errors import MetadaskError
from metadask.tables import Preprocessor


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
    estimator = clone(spec)
    if is_built_in(estimator):
        estimator.check_parameters()
    return seeded(estimator, seed)


def seeded(estimator: Any, seed: int) -> Any:
    """The estimator itself, with `seed` in every `random_state` that was left open."""
    open_states = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(open_states, seed % 2**32))


def _kind(estimator: Any) -> str | None:
    return estimator.__sklearn_tags__().estimator_type


def named_estimators(specs: Any, seed: int) -> dict[str, Any]:
    """Estimators by name, from names and estimators or from ``{name: name or estimator}``."""
    return estimators_by_name(named_specs(specs), seed)


def named_specs(specs: Any) -> list[tuple[str, Any]]:
    if isinstance(specs, Mapping):
        return [(str(name), spec) for name, spec in specs.items()]
    if isinstance(specs, Iterable) and not isinstance(specs, str) and not hasattr(specs, "fit"):
        return [(_default_name(spec), spec) for spec in specs]
    return [(_default_name(specs), specs)]


def estimators_by_name(pairs: list[tuple[str, Any]], seed: int) -> dict[str, Any]:
    if not pairs:
        raise MetadaskError("Give at least one classifier.")
    estimators: dict[str, Any] = {}
    for name, spec in pairs:
        if name in estimators:
            raise MetadaskError(
                f"Two classifiers are named {name!r}. Pass a dict to give each its own name."
            )
        estimators[name] = resolve_estimator(spec, seed)
    return estimators


def _default_name(spec: Any) -> str:
    if isinstance(spec, Pipeline):
        return _default_name(spec.steps[-1][1])
    return spec if isinstance(spec, str) else type(spec).__name__


def full_pipeline(estimator: Any, *, preprocess: bool) -> Any:
    """An unfitted estimator that takes raw rows and does what a `Trial` does with them."""
    if not preprocess:
        return clone(estimator)
    return Pipeline([("preprocess", Preprocessor()), ("classifier", clone(estimator))])
