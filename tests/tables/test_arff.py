"""Any table, written in any of ARFF's styles by the writer here, must come back as it was."""

import io
import warnings
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import arff

from metadask import MetadaskError, read_table

# The reader trims blanks around a value, so the texts here have none.
TEXTS = st.text("ab1é ,'\"\\%{}?@\t\n", min_size=1, max_size=5).filter(lambda t: t == t.strip())
NUMBERS = st.one_of(st.just(0.0), st.floats(allow_nan=False, allow_infinity=False))
DATES = st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)).map(
    lambda moment: moment.replace(microsecond=0)
)
DATE_LAYOUTS = {"date": "%Y-%m-%dT%H:%M:%S", 'DATE "dd/MM/yyyy HH:mm:ss"': "%d/%m/%Y %H:%M:%S"}
HEAD = "@relation r\n@attribute x numeric\n@attribute y {a, b}\n@data\n"


def token(draw, text):
    if text.isalnum() and draw(st.booleans()):
        return text
    quote = draw(st.sampled_from("'\""))
    for plain, escaped in {"\\": "\\\\", quote: "\\" + quote, "\n": "\\n", "\t": "\\t"}.items():
        text = text.replace(plain, escaped)
    return quote + text + quote


@st.composite
def attributes(draw, n_rows):
    """A declaration, the values, their tokens, and the value that a sparse row may omit."""
    kind, omitted = draw(st.sampled_from(["number", "nominal", "string", "date"])), None
    if kind == "number":
        declared = draw(st.sampled_from(["numeric", "REAL", "real [-1.0, 1.0]"]))
        pool, omitted, spell = NUMBERS, 0.0, repr
    elif kind == "date":
        declared, pool = draw(st.sampled_from(list(DATE_LAYOUTS))), DATES
        spell = lambda value: token(draw, value.strftime(DATE_LAYOUTS[declared]))  # noqa: E731
    else:
        declared, pool, spell = "string", TEXTS, lambda value: token(draw, value)
    if kind == "nominal":
        labels = draw(st.lists(TEXTS, min_size=1, max_size=4, unique=True))
        declared = "{" + draw(st.sampled_from([",", " , "])).join(map(spell, labels)) + "}"
        pool, omitted = st.sampled_from(labels), labels[0]
    values = draw(st.lists(st.none() | pool, min_size=n_rows, max_size=n_rows))
    return declared, values, ["?" if value is None else spell(value) for value in values], omitted


@st.composite
def files(draw):
    labels = ["p", "q", *draw(st.lists(st.sampled_from("pq"), max_size=3))]
    names = draw(st.lists(TEXTS, min_size=1, max_size=4, unique=True))
    columns = {name: draw(attributes(len(labels))) for name in names}
    columns["class"] = ("{p,q}", labels, labels, "p")
    remarks = st.sampled_from(["", "", " % it's, a {remark}", "\n% 1,2", "\n"])
    lines = ["% @data", "@RELATION 'a b'"]
    for name, (declared, *_) in columns.items():
        lines.append(f"@attribute\t{token(draw, name)} {declared}{draw(remarks)}")
    lines.append("@Data")
    for row in range(len(labels)):
        is_sparse, comma = draw(st.booleans()), draw(st.sampled_from([",", ", ", " ,\t"]))
        cells = [
            f"{place} {tokens[row]}" if is_sparse else tokens[row]
            for place, (_, values, tokens, omitted) in enumerate(columns.values())
            if not (is_sparse and omitted is not None and values[row] == omitted)
        ]
        lines.append(("{%s}" if is_sparse else "%s") % comma.join(cells) + draw(remarks))
    text = "\n".join(lines).replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    return text, {name: values for name, (_, values, *_) in columns.items()}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("arff") / "table.arff"


@settings(max_examples=200)
@given(files())
def test_a_written_table_comes_back(path, file):
    text, expected = file
    path.write_bytes(text.encode())
    with warnings.catch_warnings(action="error"):
        X, y = read_table(path, "class")
    found = {name: [None if pd.isna(v) else v for v in column] for name, column in X.items()}
    assert found | {"class": y.tolist()} == expected


@settings(max_examples=200)
@given(files(), st.integers(0, 10_000), st.sampled_from(["", *"'\"{},%\n@\\ 9"]))
def test_a_damaged_file_is_read_or_refused_and_nothing_else(path, file, place, character):
    text = file[0]
    place = len(text) - 1 - place % len(text)
    path.write_bytes((text[:place] + character + text[place + 1 :]).encode())
    try:
        with warnings.catch_warnings(action="ignore"):
            X, y = read_table(path, -1)
    except MetadaskError:
        return
    assert len(X) == len(y) >= 2


def test_agrees_with_scipy_on_a_plain_file(read):
    values = np.random.default_rng(0).normal(size=30)
    text = HEAD + "".join(f"{'?' if x > 1 else x},{'ab'[i % 2]}\n" for i, x in enumerate(values))
    reference = arff.loadarff(io.StringIO(text))[0]
    X, y, _ = read(text)
    np.testing.assert_array_equal(X.x, reference["x"])
    assert y.tolist() == reference["y"].astype(str).tolist()


def test_keel_declares_its_target_and_its_missing_cells(read):
    X, y, said = read(
        "@relation r\n@attribute Class{a,b}\n@attribute n integer[0,9]\n@inputs n\n"
        "@outputs Class\n@data\na, <null>\nb, 3\n",
        target=None,
    )
    assert (y.name, X.n.isna().tolist(), said) == ("Class", [True, False], "")


def test_keels_inputs_choose_the_features(read):
    head = "@attribute id integer\n@attribute y {a,b}\n@attribute n real\n"
    rows = "@data\n1,a,5\n2,b,6\n"
    X, y, said = read(f"{head}@inputs N\n@outputs y\n{rows}", None)
    assert (list(X), y.name) == (["n"], "y")
    assert "'id'" in said
    assert read(f"{head}@inputs id, n\n{rows}", None)[1].name == "y"
    assert list(read(f"{head}@inputs n\n@outputs y\n{rows}", None, release_1=True)[0]) == [
        "id",
        "n",
    ]
    X, _, said = read(f"{head}@inputs m\n@outputs y\n{rows}", None)
    assert (list(X), "Ignored @inputs" in said) == (["id", "n"], True)


@pytest.mark.parametrize(
    ("rows", "message"),
    [("1 a\n2\tb\n", ""), ("1,a,\n2,,b\n", ""), ("1,a,{5}\n{0 2, 1 b}, {2}\n", "weights")],
)
def test_the_liberties_that_weka_takes(rows, message, read):
    X, y, said = read(HEAD + rows)
    assert (X.x.tolist(), y.tolist()) == ([1, 2], ["a", "b"])
    assert message in said


def test_an_undeclared_value_is_kept_and_named(read):
    _, y, said = read(HEAD + "1,a\n2,c\n")
    assert y.tolist() == ["a", "c"]
    assert "lacks: 'c'" in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD, "no rows after @data"),
        (HEAD + "1,a\n% remark\n2,b,3\n", "Line 7 has 3 values for 2 attributes"),
        (HEAD + "1,a\noops,b\n", "should hold numbers, but has 'oops'"),
        (HEAD + "1,a\n2,'b\n", "unclosed quote"),
        (HEAD + "{0 1, 2 b}\n", "position, below 2"),
        (HEAD + "{0 1\n", "closing brace"),
        (HEAD.replace("@data\n", ""), "@data line"),
        (HEAD.replace("numeric", "numbre"), "needs a type"),
        (HEAD.replace("numeric", "relational"), "relational"),
        (HEAD.replace("numeric", "date") + "soon,a\n2024-01-01,b\n", "should hold dates"),
    ],
    ids=lambda text: "file" if "@r" in text else text,
)
def test_broken_files(text, message, read):
    with pytest.raises(MetadaskError, match=message):
        read(text)
