"""``metadask export``"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from metadask.common.errors import MetadaskError

_SUFFIXES = {".csv": "csv", ".parquet": "parquet", ".tex": "latex"}


@click.command()
@click.argument("store")
@click.option(
    "--format",
    "kind",
    type=click.Choice([*_SUFFIXES.values(), "aslib"]),
    help="[default: from the ending of --out, or else csv]",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="A .csv, .parquet or .tex file, or a folder for every table. [default: standard output]",
)
def export(store: str, kind: str | None, out: Path | None) -> None:
    """Write a study's results as tidy CSV or Parquet, LaTeX tables or an ASlib scenario."""
    from metadask.store import open_results

    by_suffix = _SUFFIXES.get(out.suffix.lower()) if out else None
    kind = kind or by_suffix or "csv"
    if by_suffix not in (None, kind):
        raise click.UsageError(f"{out} is the name of a {by_suffix} file, not of {kind}.")
    if out is None:
        _print(open_results(store), kind)
        return
    if out.suffix and not (by_suffix or out.is_dir() or kind == "aslib"):
        raise click.UsageError(f"--out takes a folder or a file ending in {', '.join(_SUFFIXES)}.")
    for path in _write(open_results(store), kind, out, is_file=bool(by_suffix)):
        click.echo(f"Saved {path}")


def _print(results: Any, kind: str) -> None:
    from metadask.report.export.tidy import tidy_tables, write_csv

    if kind == "csv":
        write_csv(tidy_tables(results)["results"], sys.stdout)
    elif kind == "latex":
        click.echo(_latex(results), nl=False)
    else:
        raise click.UsageError(f"The format {kind} needs --out.")


def _write(results: Any, kind: str, out: Path, *, is_file: bool) -> Iterator[Path]:
    from metadask.report.export.aslib import write_scenario
    from metadask.report.export.tidy import tidy_tables, write_csv, write_parquet

    def path_for(name: str) -> Path:
        path = out if is_file else out / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    if kind == "aslib":
        write_scenario(results, out)
        yield out
    elif kind == "latex":
        text, path = _latex(results), path_for("tables.tex")
        path.write_text(text, encoding="utf-8")
        yield path
    else:
        for name, pieces in list(tidy_tables(results).items())[: 1 if is_file else None]:
            path = path_for(f"{name}.{kind}")
            if kind == "parquet":
                write_parquet(pieces, path)
            else:
                with path.open("w", encoding="utf-8", newline="") as file:
                    write_csv(pieces, file)
            yield path


def _latex(results: Any) -> str:
    from metadask.report.export.latex import latex_tables
    from metadask.report.kinds import summarise

    summary = summarise(results)
    if not summary.tables:
        raise MetadaskError(" ".join([*summary.findings, *summary.notes]))
    return latex_tables(summary)
