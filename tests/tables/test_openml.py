"""A local stand-in for OpenML's JSON API, version 1.

Numbers come as text, a field with one value is no list, and an error has status 412.
"""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from metadask import MetadaskError, MetadaskWarning
from metadask.tables import OpenML, load_tables

ARFF = """@relation r
@attribute ID numeric
@attribute class {{a,b}}
@attribute x numeric
@attribute leak {{a,b}}
@attribute 'a note' string
@data
1,a,{},a,p
2,b,0.5,b,q
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if faults := self.server.faults.get(self.path):
            return self.reply(*faults.pop(0))
        unknown = {"error": {"code": "111", "message": "Unknown dataset"}}
        page = self.server.pages.get(self.path, unknown)
        self.reply(412 if page is unknown else 200, page)

    def reply(self, status, page):
        body = page if isinstance(page, bytes) else json.dumps(page).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: self.server.most_bytes])

    def log_message(self, *_):
        pass


class Mock(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.asked, self.most_bytes = {}, [], None
        self.faults = {}

    def suite(self, *tasks):
        """Each task is a dataset's id, a target and a type."""
        ids = {"data": {"data_id": [str(task[0]) for task in tasks]}}
        ids["tasks"] = {"task_id": [str(number) for number in range(len(tasks))]}
        self.pages["/api/v1/json/study/7"] = {"study": ids}
        for number, (dataset, target, kind) in enumerate(tasks):
            data = {"data_set_id": str(dataset), "target_feature": target}
            inputs = [{"name": "source_data", "data_set": data}, {"name": "cost_matrix"}]
            task = {"task_type_id": str(kind), "input": inputs}
            self.pages[f"/api/v1/json/task/{number}"] = {"task": task}

    def publish(self, number, name, **fields):
        path, content = f"/data/v1/download/9{number}/{name}.arff", ARFF.format(number).encode()
        self.pages[path.replace(" ", "%20")] = content
        self.pages[f"/api/v1/json/data/{number}"] = {
            "data_set_description": {
                "id": str(number),
                "name": name,
                "format": "ARFF",
                "url": self.url + path,
                "default_target_attribute": "class",
                "status": "active",
                "md5_checksum": hashlib.md5(content).hexdigest(),
                **fields,
            }
        }


@pytest.fixture
def server(tmp_path, monkeypatch):
    with Mock() as server:
        monkeypatch.setenv("METADASK_OPENML_URL", server.url)
        monkeypatch.setenv("METADASK_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("metadask.tables.sources.openml_server._FIRST_WAIT_SECONDS", 0)
        server.publish(1, "mice", row_id_attribute="ID", ignore_attribute=["leak", "a note"])
        server.publish(2, "Mice", ignore_attribute="leak")
        server.publish(3, "two words", ignore_attribute='"leak","a note"')
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_datasets_come_with_their_target_and_without_ignored_columns(server):
    tables = {table.name: table for table in load_tables("openml:1, 2,3")}
    assert {name: (table.family, list(table.X)) for name, table in tables.items()} == {
        "mice-1": ("mice", ["x"]),
        "Mice-2": ("mice", ["ID", "x", "a note"]),
        "two_words-3": ("two_words", ["ID", "x"]),
    }
    assert (tables["mice-1"].X.x.tolist(), tables["mice-1"].y.tolist()) == ([1, 0.5], ["a", "b"])


@pytest.mark.parametrize(("key", "ids", "found"), [(99, ["1", "3"], 2), ("My-CC18", "1", 1)])
def test_a_suite_by_id_or_alias(key, ids, found, server):
    server.pages[f"/api/v1/json/study/{key}"] = {
        "study": {"main_entity_type": "task", "data": {"data_id": ids}, "tasks": {"task_id": "2"}}
    }
    with pytest.warns(MetadaskWarning, match="task/2.*default target"):
        names = [table.name for table in load_tables(f"openml:suite/{key}")]
    assert names == ["mice-1", "two_words-3"][:found]


def test_the_cache_answers_a_second_time_and_mends_itself(server, tmp_path):
    source = OpenML(1, url=server.url, cache=tmp_path / "own")
    digest = load_tables(source)[0].digest()
    server.asked.clear()
    assert (load_tables(source)[0].digest(), server.asked) == (digest, [])
    (cached,) = (tmp_path / "own").rglob("*.arff")
    cached.write_text(ARFF.format(7))
    assert load_tables(source)[0].digest() == digest


def test_an_unknown_or_withdrawn_dataset_is_named(server):
    server.publish(4, "old", status="deactivated")
    with pytest.warns(MetadaskWarning) as caught:
        assert len(load_tables(OpenML([1, 4, 5]))) == 2
    assert "data/5: Unknown dataset" in str(caught[0].message)
    assert "old-4: OpenML lists this dataset as deactivated" in str(caught[1].message)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"md5_checksum": "0" * 32}, "checksum"),
        ({"default_target_attribute": "class,leak"}, "2 default targets"),
        ({"default_target_attribute": "x"}, "real-valued"),
        ({"url": "file:///nowhere.arff"}, "http or https"),
    ],
)
def test_datasets_that_cannot_be_used(fields, message, server):
    server.publish(4, "odd", **fields)
    with pytest.raises(MetadaskError, match=message):
        load_tables("openml:4")


def test_a_bad_answer_is_not_cached(server):
    server.most_bytes = 20
    with pytest.raises(MetadaskError, match="broke off"):
        load_tables("openml:1")
    server.most_bytes, server.pages["/api/v1/json/data/1"] = None, b"<html>Maintenance"
    with pytest.raises(MetadaskError, match="did not answer as OpenML does"):
        load_tables("openml:1")
    server.publish(1, "mice")
    assert len(load_tables("openml:1")) == 1


def test_a_misspelt_source(server):
    with pytest.raises(MetadaskError, match="should look like openml:61"):
        load_tables("openml:iris")


BUSY = 412, {"error": {"code": "107", "message": "Database connection error"}}


def test_passing_faults_are_retried_and_lasting_ones_shrink_no_suite(server):
    server.suite(*[(number, "class", 1) for number in (1, 2, 3)])
    download = "/data/v1/download/92/Mice.arff"
    server.faults = {"/api/v1/json/data/1": [BUSY, (503, b"")], download: [(503, b"")] * 7}
    with pytest.raises(MetadaskError, match=r"Mice\.arff: 503.*Try again later"):
        load_tables("openml:suite/7")
    assert len(load_tables("openml:suite/7")) == 3


def test_a_suite_has_the_targets_of_its_tasks(server):
    server.suite((1, "class", 1), (1, "leak", 1), (2, "ID", 2))
    with pytest.warns(MetadaskWarning, match="dataset 2 is no classification"):
        tables = load_tables(OpenML(1, suite=7))
    assert [(table.name, table.family, table.y.name) for table in tables] == [
        ("mice-1", "mice", "class"),
        ("mice-1:leak", "mice", "leak"),
    ]


def test_an_old_description_is_renewed_unless_the_server_is_down(server, tmp_path):
    assert "ID" in load_tables("openml:2")[0].X
    server.publish(2, "Mice", row_id_attribute="ID")
    os.utime(next(tmp_path.rglob("data-2.json")), (0, 0))
    server.faults = {"/api/v1/json/data/2": [BUSY]}
    assert "ID" in load_tables("openml:2")[0].X
    assert "ID" not in load_tables("openml:2")[0].X


@pytest.mark.parametrize("bound", [{"max_rows": 50}, {"max_features": 9}, {"max_classes": 2}])
def test_a_filter_spares_the_download(bound, server):
    counts = {"NumberOfInstances": "900.0", "NumberOfFeatures": "40.0", "NumberOfClasses": "3.0"}
    qualities = [{"name": name, "value": value} for name, value in counts.items()]
    qualities.append({"name": "AutoCorrelation", "value": []})
    server.pages["/api/v1/json/data/qualities/2"] = {"data_qualities": {"quality": qualities}}
    assert [table.name for table in load_tables("openml:1,2", **bound)] == ["mice-1"]
    assert not any("Mice.arff" in path for path in server.asked)


def test_a_column_to_ignore_need_not_exist(server):
    server.publish(4, "odd", ignore_attribute=["gone", "0", "leak"])
    with pytest.warns(MetadaskWarning, match="'gone', '0'"):
        assert list(load_tables("openml:4")[0].X) == ["ID", "x", "a note"]
