"""Collections of tables."""

from typing import Any

from sklearn import datasets

from metadask.tables.table import Table


def bundled_tables() -> dict[str, Any]:
    names = ["breast_cancer", "digits", "iris", "wine"]
    return {n: getattr(datasets, f"load_{n}")(return_X_y=True, as_frame=True) for n in names}


def load_tables(source: Any, *, two_classes: bool = False) -> list[Table]:
    source = bundled_tables() if source == "bundled" else source
    tables = [Table(name, *source[name][:2]) for name in sorted(source)]
    if two_classes:
        kept = [t.y.isin(t.y.value_counts().index[:2]) for t in tables]
        tables = [Table(t.name, t.X[k], t.y[k]) for t, k in zip(tables, kept, strict=True)]
    return tables
