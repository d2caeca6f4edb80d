"""A chosen pipeline on disk: the classifier's name and parameters, and its training rows.

Loading fits it again, which takes a moment on a small table. So the file holds no code, no layout
of a class that a later release would have to keep, and no index that a kernel would follow.
"""

from os import PathLike
from typing import Any

import numpy as np

from metadask import classifiers
from metadask.common.errors import MetadaskError, warn
from metadask.common.model_files import load_arrays, save_arrays
from metadask.crossval import full_pipeline
from metadask.ensemble.blend import Blend
from metadask.tables import Table

_KIND = "pipeline"


def save_model(path: str | PathLike[str], classifier: Any, table: Table) -> None:
    """`classifier` is a built-in one or a blend of them."""
    pipeline = full_pipeline(classifier, preprocess=True).fit(table.X, np.asarray(table.y))
    arrays = {
        "table": np.frombuffer(table.to_bytes(), np.uint8),
        "predicted": _predicted_codes(pipeline, table),
    }
    save_arrays(path, _KIND, _recipe(classifier) | {"release_1": False}, arrays)


def load_pipeline(path: str | PathLike[str]) -> Any:
    recipe, arrays = load_arrays(path, _KIND)
    try:
        table, classifier = Table.from_bytes(arrays["table"].tobytes()), _classifier(recipe)
        predicted = arrays["predicted"]
    except (KeyError, TypeError, ValueError) as error:
        raise MetadaskError(f"{path} is a damaged model: {error}") from error
    pipeline = full_pipeline(classifier, preprocess=True).fit(table.X, np.asarray(table.y))
    pipeline[0].release_1 = bool(recipe.get("release_1", True))
    if not np.array_equal(_predicted_codes(pipeline, table), predicted):
        warn(f"The model in {path} predicts some training rows otherwise than when it was saved.")
    return pipeline


def training_table(path: str | PathLike[str]) -> Table:
    """Of a file that `load_pipeline` accepts."""
    return Table.from_bytes(load_arrays(path, _KIND)[1]["table"].tobytes())


def _predicted_codes(pipeline: Any, table: Table) -> np.ndarray:
    return np.searchsorted(pipeline.classes_, pipeline.predict(table.X))


def _recipe(classifier: Any) -> dict[str, Any]:
    if isinstance(classifier, Blend):
        return {"members": list(map(_recipe, classifier.members)), "balanced": classifier.balanced}
    names = {make: name for name, make in classifiers.CLASSIFIERS.items()}
    return {"name": names[type(classifier)], "parameters": classifier.get_params()}


def _classifier(recipe: dict[str, Any]) -> Any:
    if "members" in recipe:
        return Blend(list(map(_classifier, recipe["members"])), balanced=recipe["balanced"])
    return classifiers.get(recipe["name"], **recipe["parameters"])
