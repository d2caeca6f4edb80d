"""The files of an ASlib scenario, as they are published rather than as they are specified."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from metadask.common.errors import MetadaskError, warn
from metadask.common.wording import counted, listed, quoted
from metadask.tables.cells.spellings import folded
from metadask.tables.columns import CATEGORY, NUMBER
from metadask.tables.formats.contents import ReadOptions
from metadask.tables.formats.registry import read_contents

RUNS, FEATURES, FOLDS = "algorithm_runs.arff", "feature_values.arff", "cv.arff"
DESCRIPTION = "description.txt"

_KINDS = {"instance_id": CATEGORY, "algorithm": CATEGORY, "runstatus": CATEGORY}
_KINDS |= {"repetition": NUMBER, "fold": NUMBER}
_MOST_DESCRIPTION_BYTES = 8 * 2**20
# The specification asks for a question mark, which YAML takes for the start of a key.
_BARE_QUESTION_MARK = re.compile(r"(?m)(?<=[:-]) +\? *$")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class PerformanceMeasure:
    name: str
    maximise: bool | None
    is_runtime: bool


def is_scenario(path: Any) -> bool:
    """A store that was exported into its own folder is still a store."""
    files = _files(Path(path).expanduser()) if isinstance(path, str | os.PathLike) else {}
    return RUNS in files and "zarr.json" not in files


def _files(folder: Path) -> dict[str, Path]:
    return {each.name.lower(): each for each in sorted(folder.glob("*.*")) if each.is_file()}


class Scenario:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self.files = _files(self.folder)
        for name in (RUNS, DESCRIPTION):
            if name not in self.files:
                raise MetadaskError(f"{self.folder} is no ASlib scenario: it has no {name}.")
        self._description = self._read_description()
        self.name = next(iter(self._listed("scenario_id")), self.folder.resolve().name)
        cutoff = pd.to_numeric([*self._listed("algorithm_cutoff_time"), "?"][0], errors="coerce")
        self.cutoff = float(cutoff) if cutoff > 0 else None

    def measures(self) -> list[PerformanceMeasure]:
        names = self._listed("performance_measures") or self._listed("performance_measure")
        if not names:
            raise MetadaskError(f"{self.files[DESCRIPTION]} names no performance_measures.")
        senses = dict(enumerate(self._listed("maximize")))
        types = dict(enumerate(self._listed("performance_type")))
        return [
            PerformanceMeasure(
                name,
                _BOOLEANS.get(folded(senses.get(at, ""))),
                folded(types.get(at, "")) == "runtime",
            )
            for at, name in enumerate(names)
        ]

    def table(self, file: str, required: Collection[str] = ()) -> pd.DataFrame:
        """ASlib's own columns are in lower case. Repetition is 1 where the file has none."""
        try:
            contents = read_contents(self.files[file], ReadOptions(), [])
            own = {"instance_id", "repetition", *required, *["runstatus"] * (file == RUNS)}
            names = [folded(name) if folded(name) in own else name for name in contents.names]
            for name in sorted({"instance_id", *required} - set(names)):
                raise MetadaskError(f"It has no attribute {quoted(name)}.")
            kinds = [_KINDS[name] if name in own else None for name in names]
            table = pd.DataFrame({n: contents.column(at, kinds[at]) for at, n in enumerate(names)})
            for name in sorted({"instance_id", "algorithm"} & own):
                if table[name].isna().any():
                    raise MetadaskError(f"A row has no {name}.")
                table[name] = table[name].astype(str)
        except MetadaskError as error:
            raise MetadaskError(f"{self.files[file]}: {error}") from error
        return table if "repetition" in table else table.assign(repetition=1.0)

    def features(self, instances: Collection[str]) -> pd.DataFrame | None:
        """By instance, the mean of the repetitions; of a category, the first."""
        if FEATURES not in self.files:
            return None
        table = self._of_instances(FEATURES, instances).drop(columns="repetition")
        by_instance = table.groupby("instance_id")
        found = by_instance.first()
        if len(found) < len(table):
            found = found.assign(**by_instance.mean(numeric_only=True))
        return found.reindex(pd.Index(instances, name="instance_id"))

    def folds(self, instances: Collection[str]) -> pd.Series | None:
        """By instance, its fold in the first repetition of the cross-validation, or else -1."""
        if FOLDS not in self.files:
            return None
        table = self._of_instances(FOLDS, instances, ["fold"])
        first = table[table["repetition"] == table["repetition"].min()].groupby("instance_id")
        folds = first["fold"].first().where(first["fold"].nunique() == 1)
        return folds.where(folds.between(0, 2**31)).reindex(instances).fillna(-1).astype(int)

    def _of_instances(
        self, file: str, instances: Collection[str], required: Collection[str] = ()
    ) -> pd.DataFrame:
        """A file's rows for the instances that were run, spelt as they are there."""
        table = self.table(file, required)
        spelt = table["instance_id"]
        lacking = pd.Index(instances).difference(pd.Index(spelt.unique()))
        loose = spelt.map(folded).map({folded(name): name for name in lacking})
        table["instance_id"] = spelt.where(spelt.isin(instances), loose)
        if len(absent := lacking.difference(pd.Index(table["instance_id"].dropna()))):
            warn(f"{file} lacks {counted(len(absent), 'instance')}: {listed(absent)}.")
        return table.dropna(subset="instance_id")

    def text(self, file: str) -> str:
        return self.files[file].read_text("utf-8-sig", "replace") if file in self.files else ""

    def _read_description(self) -> dict[str, Any]:
        path = self.files[DESCRIPTION]
        if path.stat().st_size > _MOST_DESCRIPTION_BYTES:
            raise MetadaskError(f"{path} passes the limit of {_MOST_DESCRIPTION_BYTES >> 20} MiB.")
        text = _BARE_QUESTION_MARK.sub(" '?'", self.text(DESCRIPTION).expandtabs(4))
        try:
            # Stricter than `safe_load`: it builds only strings, lists and dicts, whatever the tags.
            description = yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise MetadaskError(f"{path} is not valid YAML: {error}") from error
        if not isinstance(description, dict):
            raise MetadaskError(f"{path} must hold lines such as `maximize: false`.")
        return {folded(key): value for key, value in description.items()}

    def _listed(self, key: str) -> list[str]:
        """Early scenarios have one item where a list is due, or several with commas between."""
        value = self._description.get(key, [])
        items = value.split(",") if isinstance(value, str) and value else value
        if not all(isinstance(item, str) for item in items) or isinstance(items, dict):
            raise MetadaskError(f"In {self.files[DESCRIPTION]}, {key} must be a plain list.")
        return [item.strip() for item in items]
