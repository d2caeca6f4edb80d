"""What a published study is run with, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib import pyplot as plt

from metadask.common.errors import MetadaskError
from metadask.engine import BaseStudy
from metadask.experiments.default_tables import default_tables
from metadask.report.text import INTERVALS, folded_intervals, table_text


@dataclass(frozen=True)
class Setting:
    """`n_datasets` and `tables` are None where the study's own default applies."""

    out: Path
    client: Any = None
    seed: int = 0
    n_datasets: int | None = None
    tables: Any = None
    progress: bool | None = None

    def source(self) -> Any:
        return default_tables() if self.tables is None else self.tables

    def options(self, draws_per_table: int) -> dict[str, Any]:
        """The arguments that give a study on tables its seed and its number of datasets."""
        if self.n_datasets is None:
            return {"seed": self.seed, "draws_per_table": draws_per_table}
        return {"seed": self.seed, "n_datasets": self.n_datasets}

    def generated(self, n_datasets: int) -> int:
        """How many datasets a study without tables has."""
        if self.tables is not None:
            raise MetadaskError("This study generates its own data, and takes no tables.")
        return self.n_datasets or n_datasets

    def run(self, name: str, study: BaseStudy) -> xr.Dataset:
        """Run or resume the study in a store of its own, and give the datasets that it asks for."""
        self.out.mkdir(parents=True, exist_ok=True)
        suffix = f"-seed{self.seed}" if self.seed else ""
        results = study.run(self.out / f"{name}{suffix}.zarr", self.client, progress=self.progress)
        return results.isel(dataset=slice(self.n_datasets))

    def save(self, name: str, figure: Any) -> Path:
        path = self.out / f"{name}.png"
        figure.savefig(path, dpi=150)
        plt.close(figure)
        return path


@dataclass(frozen=True)
class Reproduction:
    """Tables by caption. A column "x" with "x low" and "x high" is printed with its interval."""

    title: str
    tables: dict[str, pd.DataFrame]
    notes: list[str] = field(default_factory=list)
    figures: list[Path] = field(default_factory=list)

    def __str__(self) -> str:
        tables = [
            f"{caption}\n{table_text(folded_intervals(table))}"
            for caption, table in self.tables.items()
        ]
        saved = [f"Saved {path}" for path in self.figures]
        return "\n\n".join([self.title, *tables, "\n".join([INTERVALS, *self.notes, *saved])])
