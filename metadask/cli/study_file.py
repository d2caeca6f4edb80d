"""A study declared in a TOML file. Its keys are the arguments of `Study`."""

import inspect
import pkgutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from metadask import classifiers, universes
from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.studies.selection.study import Study
from metadask.universes.registry import resolve
from metadask.universes.sizes import Between

_STUDY_KEYS = inspect.signature(Study).parameters.keys()


def read_study(path: Path, **overrides: Any) -> Study:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise MetadaskError(f"{path} is not valid TOML in UTF-8: {error}") from error
    except RecursionError:
        raise MetadaskError(f"{path} nests its lists or tables too deeply.") from None
    for key in settings.keys() - _STUDY_KEYS:
        raise unknown_name(f"key in {path}:", key, _STUDY_KEYS)
    for key in sorted({"universe", "classifiers"} - settings.keys()):
        raise MetadaskError(f"{path} needs the key {key!r}, above any [table] heading.")
    settings["classifiers"] = _classifiers(settings["classifiers"])
    if isinstance(settings.get("n_train"), Mapping):
        settings["n_train"] = _size_range(settings["n_train"])
    if str(settings.get("preprocess")).lower() in ("none", "false") and "preprocess" in settings:
        settings["preprocess"] = None
    settings["universe"] = _universe(settings["universe"], path.parent)
    return Study(**settings | overrides)


def _size_range(spec: Mapping[str, Any]) -> Between:
    ends = spec.get("between")
    if len(spec) != 1 or not isinstance(ends, list) or len(ends) != 2:
        raise MetadaskError("Write a range of sizes as n_train = { between = [20, 100] }.")
    return Between(*ends)


def _universe(spec: Any, folder: Path) -> Any:
    if not isinstance(spec, Mapping):
        return resolve(spec)  # Tables need `source`, which is relative to the file.
    name, options = _name_and_options("universe", spec)
    for key in sorted(options.keys() & _STUDY_KEYS):
        raise MetadaskError(
            f"Write the key {key!r} above any [table] heading, not in the universe."
        )
    if "source" in options:
        options["source"] = _source(options["source"], folder)
    if isinstance(options.get("components"), list):
        options["components"] = [_universe(item, folder) for item in options["components"]]
    return universes.get(name, **options)


def _source(source: Any, folder: Path) -> Any:
    """Paths are relative to the study file."""
    if isinstance(source, list):
        return [_source(item, folder) for item in source]
    if not isinstance(source, str):
        raise MetadaskError(f"source must be a path or a list of paths, not {source!r}.")
    is_path = source != "bundled" and not source.startswith("openml:")
    return folder / Path(source).expanduser() if is_path else source


def _classifiers(specs: Any) -> Any:
    if isinstance(specs, Mapping):
        return {name: _classifier(spec) for name, spec in specs.items()}
    return [_classifier(spec) for spec in specs] if isinstance(specs, list) else specs


def _classifier(spec: Any) -> Any:
    if isinstance(spec, str) and "." not in spec:
        return spec
    name, options = _name_and_options(
        "classifier", spec if isinstance(spec, Mapping) else {"name": spec}
    )
    if "." not in name:
        return classifiers.get(name, **options)
    kind = _estimator_class(name)
    for key in options.keys() - inspect.signature(kind).parameters.keys():
        raise unknown_name(f"parameter of {name}:", key, inspect.signature(kind).parameters)
    try:
        return kind(**options)
    except TypeError as error:
        raise MetadaskError(f"Cannot make {name}: {error}") from error


def _estimator_class(name: str) -> type:
    try:
        kind = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise MetadaskError(f"Cannot import the classifier {name!r}: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
        raise MetadaskError(f"{name} is not a scikit-learn estimator class.")
    return kind


def _name_and_options(kind: str, spec: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    options = dict(spec)
    name = options.pop("name", None)
    if not isinstance(name, str):
        raise MetadaskError(f'A {kind} with options needs name = "..." among them; got {spec}.')
    return name, options
