"""What a published study is run with, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib import pyplot as plt

from metadask.common.errors import MetadaskError
from metadask.common.files import drafts
from metadask.report.text import INTERVALS, folded_intervals, table_text
from metadask.studies.base import SampledStudy
from metadask.tables import Table, load_tables
from metadask.universes import Banana, Circular, Difficult, Gaussian, Highleyman, Lithuanian
from metadask.universes.base import Identity

NOT_THE_SAME_TABLES = (
    "The paper's own tables are not available, so our figures are comparable with its figures in "
    "kind, not in value."
)

# As in the thesis, tables have two classes and a modest width.
THESIS_LIMITS: dict[str, Any] = {"two_classes": True, "max_features": 64}
THESIS_NOTES = [
    NOT_THE_SAME_TABLES,
    "Used: the two largest classes of each table with at most "
    f"{THESIS_LIMITS['max_features']} features.",
]

THESIS_CLASSIFIERS = (
    *("nearest_mean", "knn", "fisher", "qda"),
    *("parzen", "stump", "linear_svm", "rbf_svm"),
)
TWO_CLASS_NOTE = (
    f"Used: each table with at most {THESIS_LIMITS['max_features']} features, and of it the two "
    "largest classes, or a numeric target cut at its median."
)

_ROWS = 500
_TABLES_PER_GENERATOR = 3
_GENERATORS = (
    Gaussian(n_features=10, separation=(1, 3)),
    Difficult(n_features=10, across=(1.5, 3.5)),
    Circular(n_features=5, offset=(0, 2)),
    Banana(noise=(0.5, 2)),
    Lithuanian(noise=(0.5, 2)),
    Highleyman(priors="equal"),
)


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
        return _default_tables() if self.tables is None else self.tables

    def two_class_tables(self) -> dict[str, Table]:
        """As `TWO_CLASS_NOTE` describes them."""
        return {table.name: table for table in load_tables(self.source(), bins=2, **THESIS_LIMITS)}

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

    def run(self, name: str, study: SampledStudy) -> xr.Dataset:
        """Run or resume the study in a store of its own, and give the datasets that it asks for."""
        self.out.mkdir(parents=True, exist_ok=True)
        suffix = f"-seed{self.seed}" if self.seed else ""
        results = study.run(self.out / f"{name}{suffix}.zarr", self.client, progress=self.progress)
        # The store also holds what earlier runs asked for: more draws, or other tables.
        draws, sources = study.draws, results["source"].values
        counts = draws[""] if "" in draws else [draws.get(source, 0) for source in sources]
        is_asked = results["draw"].values < counts
        return results if is_asked.all() else results.isel(dataset=is_asked)

    def save(self, name: str, figure: Any) -> Path:
        path = self.out / f"{name}.png"
        with drafts() as draft:
            figure.savefig(draft(path), dpi=150)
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


def _default_tables() -> dict[str, Table]:
    """The tables that scikit-learn bundles, and a few from each generator, which are one family."""
    tables = {table.name: table for table in load_tables("bundled")}
    for generator in _GENERATORS:
        for draw in range(_TABLES_PER_GENERATOR):
            rows = generator.draw(Identity(0, generator.name, draw), _ROWS, 1).train
            name = f"{generator.name}-{draw}"
            tables[name] = Table(name, rows.raw, rows.labels, family=generator.name)
    return tables
