"""A study declared in a TOML file. Its keys are the arguments of `Study`."""

import inspect
import pkgutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sklearn import model_selection
from sklearn.base import BaseEstimator

from metadask import classifiers, universes
from metadask.common.errors import MetadaskError
from metadask.common.names import as_list, look_up, unknown_name
from metadask.crossval.grid import grid
from metadask.crossval.procedures import PROCEDURES, Bootstrap
from metadask.studies.selection.study import Study
from metadask.universes.registry import resolve
from metadask.universes.sizes import Between

_STUDY_KEYS = inspect.signature(Study).parameters.keys()
_SPLITTERS = {
    name: kind
    for name, kind in vars(model_selection).items()
    if hasattr(kind, "get_n_splits") and not name.startswith("Base")
}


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
    if "procedures" in settings:
        settings["procedures"] = _procedures(settings["procedures"])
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
    if "splitter" in options:
        options["splitter"] = _splitter(options["splitter"])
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


def _procedures(specs: Any) -> Any:
    if isinstance(specs, Mapping):
        return {name: _procedure(spec) for name, spec in specs.items()}
    return [_procedure(spec) for spec in as_list(specs)]


def _procedure(spec: Any) -> Any:
    if not isinstance(spec, Mapping):
        return _splitter(spec) if isinstance(spec, str) and spec in _SPLITTERS else spec
    name, options = _name_and_options("procedure", spec)
    if isinstance(known := PROCEDURES.get(name), Bootstrap):
        return _made(name, Bootstrap, {"rule": known.rule} | options)
    return known if known and not options else _splitter(spec)


def _splitter(spec: Any) -> Any:
    """A class of `sklearn.model_selection` by its name, or any other by its dotted path."""
    if not isinstance(spec, str | Mapping):
        return spec
    name, options = _name_and_options("splitter", spec)
    kind = _imported("splitter", name) if "." in name else look_up("splitter", name, _SPLITTERS)
    if not (isinstance(kind, type) and hasattr(kind, "get_n_splits")):
        raise MetadaskError(f"{name} is not a splitter class.")
    return _made(name, kind, options)


def _classifiers(specs: Any) -> Any:
    if isinstance(specs, list):
        return [_classifier(spec) for spec in specs]
    if not isinstance(specs, Mapping):
        return specs
    found: dict[str, Any] = {}
    for name, spec in specs.items():
        if isinstance(spec, Mapping) and isinstance(spec.get("grid"), Mapping):
            base = _classifier({key: value for key, value in spec.items() if key != "grid"})
            found |= grid(name, base, **spec["grid"])
        else:
            found[name] = _classifier(spec)
    return found


def _classifier(spec: Any) -> Any:
    if isinstance(spec, str) and "." not in spec:
        return spec
    name, options = _name_and_options("classifier", spec)
    if "grid" in options:
        raise MetadaskError(
            "Write a grid under [classifiers], as in svm = { name = ..., grid = { C = [1, 10] } }."
        )
    if "." not in name:
        return classifiers.get(name, **options)
    kind = _imported("classifier", name)
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
        raise MetadaskError(f"{name} is not a scikit-learn estimator class.")
    # So that a search can be written down.
    if isinstance(inner := options.get("estimator"), str | Mapping):
        inner = _classifier(inner)
        options["estimator"] = classifiers.get(inner) if isinstance(inner, str) else inner
    if isinstance(options.get("cv"), Mapping):
        options["cv"] = _splitter(options["cv"])
    return _made(name, kind, options)


def _made(name: str, kind: type, options: Mapping[str, Any]) -> Any:
    for key in options.keys() - inspect.signature(kind).parameters.keys():
        raise unknown_name(f"parameter of {name}:", key, inspect.signature(kind).parameters)
    try:
        return kind(**options)
    except (TypeError, ValueError) as error:
        raise MetadaskError(f"Cannot make {name}: {error}") from error


def _imported(noun: str, name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise MetadaskError(f"Cannot import the {noun} {name!r}: {error}") from error


def _name_and_options(kind: str, spec: Any) -> tuple[str, dict[str, Any]]:
    options = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
    name = options.pop("name", None)
    if not isinstance(name, str):
        raise MetadaskError(f'A {kind} with options needs name = "..." among them; got {spec}.')
    return name, options
