"""A fitted ensemble on disk: its training rows, its options and its decision rule.

Loading fits the members again, so the file holds no code and no layout of a class.
"""

from os import PathLike
from typing import Any

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.common.model_files import load_arrays, save_arrays
from metadask.common.wording import listed
from metadask.crossval.estimators import named_specs
from metadask.pretrained.meta_ensemble.decision import DecisionRule, Preferences
from metadask.pretrained.meta_ensemble.fitted import FittedEnsemble
from metadask.pretrained.pooling.pooled import PooledEnsemble
from metadask.tables.in_memory import already_reported
from metadask.tables.stored_training import stored_table, table_contents

KIND = "ensemble"


def write_ensemble(
    path: str | PathLike[str], fitted: FittedEnsemble, options: dict[str, Any]
) -> None:
    table, arrays = table_contents(fitted.table)
    pooling, fitted_arrays = fitted.pooled.state()
    about = {
        "pooling": pooling,
        "holds_training_rows": True,
        "options": _plain_options(options, fitted),
        "table": table,
        "seed": fitted.seed,
        "cut": fitted.rule.cut,
    }
    save_arrays(path, KIND, about, arrays | fitted_arrays)


def read_ensemble(path: str | PathLike[str]) -> tuple[FittedEnsemble, dict[str, Any]]:
    """The ensemble, and the options of its estimator."""
    about, arrays = load_arrays(path, KIND)
    try:
        table, options, seed = stored_table(about["table"], arrays), about["options"], about["seed"]
        choices = (options[name] for name in ("metric", "positive", "sensitivity", "costs"))
        wanted = Preferences.of(table, *choices)
        rule = DecisionRule(wanted.gains, wanted.positive, about["cut"])
        with already_reported():
            state = about["pooling"], arrays
            pooled = PooledEnsemble.restored(table, int(seed), options["candidates"], state)
    except MetadaskError as error:
        raise MetadaskError(f"{path} cannot be loaded. {error}") from error
    except (LookupError, TypeError, ValueError) as error:
        raise MetadaskError(f"{path} is a damaged model: {error}") from error
    return FittedEnsemble(table, pooled, wanted, seed, rule), options


def _plain_options(options: dict[str, Any], fitted: FittedEnsemble) -> dict[str, Any]:
    wanted, state = fitted.preferences, options["random_state"]
    positive = (
        None if options["positive"] is None else fitted.table.classes.tolist()[wanted.positive]
    )
    return {
        "candidates": _names(options["candidates"]),
        "metric": options["metric"],
        "positive": positive,
        "sensitivity": wanted.sensitivity,
        "costs": None if options["costs"] is None else wanted.costs.tolist(),
        "model": None if options["model"] is None else str(options["model"]),
        "random_state": int(state) if isinstance(state, int | np.integer) else None,
    }


def _names(candidates: Any) -> dict[str, str] | None:
    if candidates is None:
        return None
    specs = named_specs(candidates)
    if own := [name for name, spec in specs.items() if not isinstance(spec, str)]:
        raise MetadaskError(
            f"The model has estimators of your own ({listed(own)}), which cannot be saved as data. "
            "Give built-in classifiers by name, or keep it with joblib, whose files run code when "
            "they are opened and load only in this release."
        )
    return specs
