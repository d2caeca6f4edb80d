"""OpenML as a source of tables, through its JSON API."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.tables.formats.contents import as_list
from metadask.tables.sources.bounds import Extent
from metadask.tables.sources.entries import Entry, SourceUnavailable, TableFile
from metadask.tables.sources.openml_server import ChecksumMismatch, OpenMLServer
from metadask.tables.table import Table

# Supervised classification, learning curves and classification of streams.
_CLASSIFICATION_TASKS = ("1", "3", "4")
_SOURCE = re.compile(r"openml:(?:suite/(?P<suite>[\w.-]+)|(?P<ids>[0-9]+(?:,[0-9]+)*))")


@dataclass(frozen=True)
class OpenML:
    """Datasets on OpenML. What is downloaded once is then read from the cache, offline too.

    A table is named like "iris-61". It has the dataset's default target, or in a suite its task's,
    lacks the columns that OpenML marks as identifiers or to be ignored, and shares a family with
    its other versions.

    Parameters
    ----------
    datasets : int or list of int
        Dataset ids.
    suite : int or str, optional
        The id or alias of a benchmark suite, such as 99 or "OpenML-CC18".
    url : str, optional
        The server. By default ``$METADASK_OPENML_URL``, else the public one.
    cache : path, optional
        By default ``$METADASK_CACHE``, else ``~/.cache/metadask``.

    Notes
    -----
    A suite has a table for each classification task. A task with another target than the default
    one is named like "iris-61:TARGET". The filters of `load_tables` use OpenML's counts to skip the
    download of a dataset that cannot pass them.

    A request that fails for a passing reason is tried five times, with growing pauses. A dataset
    that OpenML refuses is named in a warning and left out. Downloads are checked against OpenML's
    checksum, and descriptions are renewed after a day if the server answers.

    Examples
    --------
    Nothing is downloaded until the tables are loaded.

    >>> from metadask.tables import OpenML
    >>> source = OpenML([61, 37])
    """

    datasets: int | Sequence[int] = ()
    _: KW_ONLY
    suite: int | str | None = None
    url: str | None = None
    cache: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        ids = [whole_number("A dataset id", each, least=1) for each in as_list(self.datasets)]
        if not ids and self.suite is None:
            raise MetadaskError("OpenML needs dataset ids or a suite.")
        object.__setattr__(self, "datasets", tuple(ids))


def from_text(source: str) -> OpenML:
    match = _SOURCE.fullmatch(source.replace(" ", ""))
    if not match:
        raise MetadaskError(
            f"{source!r} should look like openml:61, openml:61,37 or openml:suite/99."
        )
    return OpenML(
        [int(each) for each in re.findall(r"\d+", match["ids"] or "")], suite=match["suite"]
    )


def openml_entries(source: OpenML, settings: dict[str, Any]) -> list[Entry]:
    server = OpenMLServer(source.url, source.cache)
    tasks = [_Task(each) for each in as_list(source.datasets)]
    if source.suite is not None:
        tasks += _tasks_of(server, source.suite, settings.get("target") is None)
    problems = [_Problem(server, task, settings) for task in dict.fromkeys(tasks)]
    return [Entry(each.label, each.load, extent=each.extent) for each in problems]


@dataclass(frozen=True)
class _Task:
    """A dataset, and its target unless that is the default one."""

    dataset: int
    target: str | None = None
    is_classification: bool = True


def _tasks_of(server: OpenMLServer, suite: int | str, with_targets: bool) -> list[_Task]:
    study = server.answer("study", suite, "study")
    tasks = []
    for number in _ids(study, "tasks", "task_id") if with_targets else ():
        try:
            tasks.append(_task(server, number))
        except SourceUnavailable:
            raise
        except MetadaskError as error:
            warn(f"{error} The task's dataset is read with its default target.")
    covered = {task.dataset for task in tasks}
    return tasks + [_Task(each) for each in _ids(study, "data", "data_id") if each not in covered]


def _ids(study: dict[str, Any], part: str, key: str) -> list[int]:
    return [
        int(each) for each in as_list((study.get(part) or {}).get(key)) if str(each).isdecimal()
    ]


def _task(server: OpenMLServer, number: int) -> _Task:
    task = server.answer("task", number, "task")
    inputs = task.get("input")
    try:
        inputs = inputs if isinstance(inputs, list) else [inputs]
        (data,) = (each["data_set"] for each in inputs if each["name"] == "source_data")
        dataset, target = int(data["data_set_id"]), data.get("target_feature") or None
    except (KeyError, TypeError, ValueError) as error:
        raise MetadaskError(f"OpenML's task {number} names no dataset.") from error
    # A description that is refused is reported when the table is loaded.
    try:
        if _names(_description(server, dataset).get("default_target_attribute")) == [target]:
            target = None
    except SourceUnavailable:
        raise
    except MetadaskError:
        target = None
    return _Task(dataset, target, str(task.get("task_type_id", 1)) in _CLASSIFICATION_TASKS)


@dataclass
class _Problem:
    server: OpenMLServer
    task: _Task
    settings: dict[str, Any]

    @property
    def label(self) -> str:
        kind = "" if self.task.is_classification else " (no classification)"
        return f"openml:{self.task.dataset}{self._suffix}{kind}"

    def load(self, _: str, notes: list[str]) -> Table:
        id_ = self.task.dataset
        if not self.task.is_classification:
            raise MetadaskError(f"The suite's task on OpenML dataset {id_} is no classification.")
        about = _description(self.server, id_)
        target = self._target(about)
        try:
            path = self._file(about)
        except ChecksumMismatch:
            about = _description(self.server, id_, renew=True)
            target, path = self._target(about), self._file(about)
        if about.get("status", "active") != "active":
            notes.append(f"OpenML lists this dataset as {about['status']}.")
        family = re.sub(r"[^\w.-]+", "_", str(about.get("name", "openml")))[:40]
        unused = [name for name in _unused(about) if name != target]
        settings = self.settings | {"target": target}
        file = TableFile(path, settings, family=family.lower(), ignored=unused, guessed={"family"})
        return file.load(f"{family}-{id_}{self._suffix}", notes)

    def extent(self, two_classes: bool) -> Extent:
        """By OpenML's counts, which include the target, unused columns and unlabelled rows."""
        counts, about = {}, {}
        with suppress(MetadaskError, KeyError, TypeError, ValueError):
            about = _description(self.server, self.task.dataset)
            answer = self.server.answer("data/qualities", self.task.dataset, "data_qualities")
            counts = {q["name"]: float(q["value"]) for q in answer["quality"] if q.get("value")}
        counts = {name: count for name, count in counts.items() if count >= 0}
        n_rows, n_columns = counts.get("NumberOfInstances"), counts.get("NumberOfFeatures")
        if n_rows is None or n_columns is None:
            return Extent()
        is_default = self.task.target is None and self.settings.get("target") is None
        least_rows = counts.get("MajorityClassSize", 0) if is_default else 0
        n_classes = 0.0
        if not two_classes:
            least_rows = max(
                least_rows, n_rows - counts.get("NumberOfInstancesWithMissingValues", 0)
            )
            if is_default and counts.get("MinorityClassSize") != 0:
                n_classes = counts.get("NumberOfClasses", 0)
        n_unused = len(_unused(about) + _names(self.settings.get("drop")))
        return Extent((least_rows, n_rows), (n_columns - 1 - n_unused, n_columns - 1), n_classes)

    @property
    def _suffix(self) -> str:
        return "" if self.task.target is None else f":{self.task.target[:40]}"

    def _target(self, about: dict[str, Any]) -> Any:
        for target in (self.settings.get("target"), self.task.target):
            if target is not None:
                return target
        if len(targets := _names(about.get("default_target_attribute"))) != 1:
            raise MetadaskError(
                f"OpenML dataset {self.task.dataset} has {len(targets)} default targets, not one."
            )
        return targets[0]

    def _file(self, about: dict[str, Any]) -> Path:
        name = f"{self.task.dataset}.arff"
        return self.server.file(name, str(about.get("url")), about.get("md5_checksum"))


def _description(server: OpenMLServer, dataset: int, renew: bool = False) -> dict[str, Any]:
    return server.answer("data", dataset, "data_set_description", renew)


def _unused(about: dict[str, Any]) -> list[str]:
    return _names(about.get("row_id_attribute")) + _names(about.get("ignore_attribute"))


def _names(field: Any) -> list[str]:
    """Column names, which OpenML gives as a list or as one text with commas."""
    parts = [part.strip(" '\"") for item in as_list(field) for part in str(item).split(",")]
    return [part for part in parts if part]
