"""``metadask export``"""

import sys
from pathlib import Path
from typing import Any

import click

from metadask.cli.options import score_option
from metadask.common.errors import MetadaskError
from metadask.common.files import drafts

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
@score_option
def export(store: str, kind: str | None, out: Path | None, score: str | None) -> None:
    """Write a study's results as tidy CSV or Parquet, LaTeX tables or an ASlib scenario."""
    from metadask.analysis.imports.scenario import is_scenario
    from metadask.analysis.results import read_results

    by_suffix = _SUFFIXES.get(out.suffix.lower()) if out else None
    kind = kind or by_suffix or "csv"
    if by_suffix not in (None, kind):
        raise click.UsageError(f"{out} is the name of a {by_suffix} file, not of {kind}.")
    if kind == "aslib" and out and is_scenario(store) and out.resolve() == Path(store).resolve():
        raise click.UsageError(f"--out must be another folder than {store} itself.")
    if out is None:
        _print(read_results(store, score=score), kind)
        return
    if out.suffix and not (by_suffix or out.is_dir() or kind == "aslib"):
        raise click.UsageError(f"--out takes a folder or a file ending in {', '.join(_SUFFIXES)}.")
    for path in _write(read_results(store, score=score), kind, out, is_file=bool(by_suffix)):
        click.echo(f"Saved {path}")


def _print(results: Any, kind: str) -> None:
    from metadask.report.export.tidy import tidy_tables, write_csv

    if kind == "csv":
        write_csv(tidy_tables(results)["results"], sys.stdout)
    elif kind == "latex":
        click.echo(_latex(results), nl=False)
    else:
        raise click.UsageError(f"The format {kind} needs --out.")


def _write(results: Any, kind: str, out: Path, *, is_file: bool) -> list[Path]:
    from metadask.report.export.aslib import write_scenario
    from metadask.report.export.tidy import tidy_tables, write_csv, write_parquet

    if kind == "aslib":
        write_scenario(results, out)
        return [out]
    paths = []
    with drafts() as draft:

        def draft_of(name: str) -> Path:
            paths.append(out if is_file else out / name)
            paths[-1].parent.mkdir(parents=True, exist_ok=True)
            return draft(paths[-1])

        if kind == "latex":
            text = _latex(results)
            draft_of("tables.tex").write_text(text, encoding="utf-8")
            return paths
        for name, pieces in list(tidy_tables(results).items())[: 1 if is_file else None]:
            if kind == "parquet":
                write_parquet(pieces, draft_of(f"{name}.parquet"))
            else:
                with draft_of(f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                    write_csv(pieces, file)
    return paths


def _latex(results: Any) -> str:
    from metadask.report.export.latex import latex_tables
    from metadask.report.kinds import summarise

    summary = summarise(results)
    if not summary.tables:
        raise MetadaskError(" ".join([*summary.findings, *summary.notes]))
    return latex_tables(summary)
