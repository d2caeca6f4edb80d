"""From what users pass as transforms to named, seeded transformers."""

from typing import Any

from metadask.common.errors import MetadaskError
from metadask.common.names import by_name, look_up
from metadask.crossval import is_built_in
from metadask.crossval.estimators import checked_clone, seeded
from metadask.ensemble.bagging.outputs import EnsembleOutputs, checked_estimators

TRANSFORMS = {
    "forest_labels": EnsembleOutputs(output="labels"),
    "forest_confidences": EnsembleOutputs(output="confidences"),
}


def named_transformers(specs: Any, seed: int) -> dict[str, Any]:
    return {name: _transformer(spec, seed) for name, spec in by_name("transform", specs).items()}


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
    return seeded(checked_clone(spec), seed)


def is_built_in_transformer(transformer: Any) -> bool:
    is_ours = type(transformer) is EnsembleOutputs
    return is_ours and all(map(is_built_in, checked_estimators(transformer)))
