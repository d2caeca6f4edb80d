"""From what users pass as transforms to named, seeded transformers."""

from collections.abc import Iterable, Mapping
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from metadask.common.errors import MetadaskError
from metadask.common.names import look_up
from metadask.crossval import is_built_in
from metadask.crossval.estimators import seeded
from metadask.ensemble.bagging.outputs import EnsembleOutputs, checked_estimators

TRANSFORMS = {
    "forest_labels": EnsembleOutputs(output="labels"),
    "forest_confidences": EnsembleOutputs(output="confidences"),
}


def named_transformers(specs: Any, seed: int) -> dict[str, Any]:
    if isinstance(specs, Mapping):
        named = {str(name): spec for name, spec in specs.items()}
    else:
        one = isinstance(specs, str | Pipeline) or not isinstance(specs, Iterable)
        listed = [specs] if one else list(specs)
        named = {each if isinstance(each, str) else type(each).__name__: each for each in listed}
        if len(named) < len(listed):
            raise MetadaskError("Two transforms have one name. Pass a dict to give each its own.")
    if not named:
        raise MetadaskError("Give at least one transform.")
    return {name: _transformer(spec, seed) for name, spec in named.items()}


def _transformer(spec: Any, seed: int) -> Any:
    if isinstance(spec, str):
        spec = look_up("transform", spec, TRANSFORMS)
    if isinstance(spec, type):
        raise MetadaskError(f"Pass a transformer, {spec.__name__}(), not its class.")
    if not all(hasattr(spec, method) for method in ("fit", "transform", "get_params")):
        raise MetadaskError(
            f"A transform is a name or a scikit-learn transformer with fit and transform, not "
            f"{spec!r}. For a classifier's outputs, use md.EnsembleOutputs(classifier)."
        )
    if isinstance(spec, EnsembleOutputs):
        checked_estimators(spec)
    return seeded(clone(spec), seed)


def is_built_in_transformer(transformer: Any) -> bool:
    is_ours = type(transformer) is EnsembleOutputs
    return is_ours and all(map(is_built_in, checked_estimators(transformer)))
