"""One HTML page for a study. It runs no script and loads nothing."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

import xarray as xr

from metadask.analysis.progress import cell_counts, unsuccessful
from metadask.analysis.results import is_imported, read_results
from metadask.engine import beside_studies
from metadask.pretrained.meta_ensemble.diagnostics import Diagnostics
from metadask.pretrained.meta_ensemble.estimator import MetaEnsemble
from metadask.report.html import page_path, render, svg, write_page
from metadask.report.kinds import summarise, unsuccessful_runs
from metadask.report.model.page import write_model_page
from metadask.report.model.verdict import Verdict
from metadask.report.settings import settings_tables
from metadask.report.summary import Summary, optional
from metadask.store import read_failures, summarise_failures


@beside_studies()
def write_report(
    store: Any,
    out: str | os.PathLike[str],
    *,
    selectors: Any = None,
    score: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Path:
    """Write one offline page: the finding, tables, plots, failures and what a rerun needs.

    Parameters
    ----------
    store : the path of a store of any kind of study, finished or not, or its results
        Only a path gives the causes of failures. A fitted `MetaEnsemble` gets the page of
        ``metadask fit --report``.
    out : path
        The HTML file. Missing folders are made.
    selectors, score : optional
        For a selection study, as for `evaluate`.
    storage_options : mapping, optional
        Arguments for ``s3fs.S3FileSystem``.

    Returns
    -------
    pathlib.Path
        `out`

    Examples
    --------
    >>> md.write_report("bagging.zarr", "bagging.html").name
    'bagging.html'
    """
    if isinstance(store, MetaEnsemble):
        return write_model_page(Verdict(Diagnostics(store)), out)
    path = page_path(out)
    results = read_results(store, score=score, whole=True, storage_options=storage_options)
    name = path.stem if isinstance(store, xr.Dataset) else PurePath(store).stem
    if is_imported(results):
        causes = unsuccessful_runs(results)
    elif isinstance(store, xr.Dataset):
        causes = ["The causes are in the store: see metadask.read_failures."]
    else:
        failures = read_failures(store, storage_options=storage_options)
        lines = summarise_failures(failures, results.attrs["definition"]).splitlines()
        causes = [line.strip() for line in lines]
    summary = summarise(results, selectors=selectors)
    page = render(
        "page.html",
        name=name,
        summary=summary,
        pictures=_pictures(summary),
        unsuccessful=unsuccessful(cell_counts(results)),
        causes=causes,
        imported=is_imported(results),
        settings=settings_tables(results),
    )
    return write_page(path, page)


def _pictures(summary: Summary) -> dict[str, str]:
    drawn = {}
    for caption, draw in summary.pictures.items():
        with optional(summary, caption.partition(". ")[0].rstrip(".")):
            drawn[caption] = svg(draw)
    return drawn
