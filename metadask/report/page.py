"""One HTML page for a study. It runs no script and loads nothing."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from typing import Any

import matplotlib
import xarray as xr
from matplotlib.axes import Axes

from metadask.analysis.progress import cell_counts, unsuccessful
from metadask.analysis.results import is_imported, read_results
from metadask.common.errors import MetadaskError
from metadask.common.files import drafts
from metadask.engine import beside_studies
from metadask.report.kinds import summarise, unsuccessful_runs
from metadask.report.plots.canvas import offscreen
from metadask.report.settings import settings_tables
from metadask.report.summary import Summary, optional, render
from metadask.store import read_failures, summarise_failures

# The browser draws the letters, in any script. The salt makes the file the same every time.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "metadask", "text.usetex": False}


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
        Only a path gives the causes of failures.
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
    path = Path(out).expanduser()
    if path.is_dir():
        raise MetadaskError(f"{path} is a folder. Name the page itself, as in report.html.")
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
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafts() as draft:
        draft(path).write_text(page, encoding="utf-8")
    return path


def _pictures(summary: Summary) -> dict[str, str]:
    drawn = {}
    for caption, draw in summary.pictures.items():
        with optional(summary, caption.partition(". ")[0].rstrip(".")):
            drawn[caption] = _svg(draw)
    return drawn


def _svg(draw: Callable[[], Axes]) -> str:
    content = io.BytesIO()
    with offscreen(), matplotlib.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw().get_figure(root=True)
        assert figure is not None
        figure.savefig(content, format="svg", metadata={"Date": None}, bbox_inches="tight")
    return base64.b64encode(content.getvalue()).decode()
