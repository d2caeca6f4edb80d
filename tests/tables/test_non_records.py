"""Rows that are not records are left out and named, and records that resemble them stay."""

import numpy as np
import pandas as pd
import pytest

from metadask import MetadaskError
from tests.tables.people import csv

_rng = np.random.default_rng(2)
WARD = pd.DataFrame(
    {
        "patient": [f"P{number}" for number in range(30)],
        "age": _rng.integers(30, 80, 30),
        "sex": _rng.choice(["F", "M"], 30),
        "crp": _rng.uniform(1, 90, 30).round(1),
        "died": np.arange(30) % 2,
    }
)
HEADER, *ROWS = csv(WARD).splitlines(keepends=True)
FIRST, SECOND = "".join(ROWS[:15]), "".join(ROWS[15:])
BODY = FIRST + SECOND


def summary(word, statistic="sum", rows=WARD, sex=""):
    age, crp, died = rows[["age", "crp", "died"]].agg(statistic).round(2)
    return f"{word},{age:g},{sex},{crp:g},{died:g}\n"


def below(text):
    return HEADER + BODY + text


def between(text):
    return HEADER + FIRST + text + SECOND


CASES = {
    "total": (below(summary("Total")), "'Total "),
    "total after a gap": (below(",,,,\n" + summary("GRAND TOTAL:")), "'GRAND TOTAL:"),
    "total on top": (HEADER + summary("All patients") + BODY, "'All patients"),
    "stale total": (below("Total,1500,,1200,14\n"), "'Total 1500"),
    "total of one column": (below("Total,,,,15\n"), "'Total 15'"),
    "total with no label": (below(summary("")), "sum up"),
    "total in another language": (below(summary("Yhteensä")), "'Yhteensä"),
    "total with a count": (below(summary("Total", sex="30")), "'Total"),
    "total that only counts": (below("Total,,30,,\n"), "'Total 30'"),
    "number of records": (below("n=30,,,,\n"), "'n=30'"),
    "short total": (below("Total,1612\n"), "'Total 1612'"),
    "statistics": (
        below(summary("Mean", "mean") + summary("SD", "std") + summary("Max", "max")),
        "(3 rows)",
    ),
    "mean and spread in one cell": (below("Mean (SD),55 (14),,41.2 (25.0),0.5\n"), "'Mean (SD)"),
    "subtotals": (
        between(summary("Subtotal", rows=WARD[:15]))
        + summary("Subtotal", rows=WARD[15:])
        + summary("Total"),
        "(3 rows)",
    ),
    "repeated header": (between(HEADER), "repeat the header"),
    "repeated page": ("Ward 7\n" + between("Ward 7\n" + HEADER), "repeat the header"),
    "header at the foot": (below(HEADER), "repeat the header"),
    "heading between rows": (between("Second floor,,,,\n"), "'Second floor'"),
    "footnote": (below("\n* measured on admission\n"), "'* measured on admission'"),
    "footnote with commas": (below("Source: ward register, 2024\n"), "'Source: ward register"),
    "padded footnotes": (below(",,,,\nNotes:,,,,\nCRP is in mg/L,,,,\n"), "'Notes:', 'CRP is"),
    "total and footnote": (below(summary("Total") + "Checked by the ward,,,,\n"), "'Total"),
    "groups of columns": ("Person,,,Lab,Result\n" + HEADER + BODY, "heads groups"),
    "names on two lines": ("patient,Person,,Lab,died\n,age,sex,crp,\n" + BODY, "heads groups"),
    "one unit": (HEADER + ",,,mg/L,\n" + BODY, "'mg/L'"),
    "units and codes": (HEADER + "code,years,F/M,10^9/L,0/1\n" + BODY, "'code years"),
    "full title": ("Study:,Sepsis,Site:,Oslo,draft\n" + HEADER + BODY, "'Study: Sepsis"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_records_alone_are_read_and_the_rest_is_named(case, read):
    content, message = CASES[case]
    X, y, said = read(content, "died")
    clean, labels, _ = read(below(""), "died")
    pd.testing.assert_frame_equal(X, clean)
    pd.testing.assert_series_equal(y, labels)
    assert message in said


def test_a_total_under_numbered_rows_and_in_a_long_table(read):
    content = "n,x,y\n" + "1,2,0\n2,3,1\n" * 15_000 + "Total,75000,15000\n"
    X, y, said = read(content)
    assert (X.n.sum(), y.max(), "'Total 75000 15000'" in said) == (45_000, 1, True)


def test_a_header_is_repeated_in_a_table_of_words(read):
    page = "colour,size,kind\n" + "red,big,a\nblue,small,b\n" * 4
    X, y, _ = read(page * 2)
    assert (list(X), y.tolist()) == (["colour", "size"], list("ab" * 8))


def test_headings_tell_repeated_names_apart(read):
    X = read("BP,,Pulse,,\npre,post,pre,post,y\n" + "1,2,3,4,a\n5,6,7,8,b\n" * 3)[0]
    assert list(X) == ["BP pre", "BP post", "Pulse pre", "Pulse post"]


LOOKALIKES = {
    "a class": WARD.assign(patient=["partial", "total"] * 15),
    "a rare class": WARD.assign(patient=["left", "right"] * 14 + ["left", "total"]),
    "a rating": WARD.assign(patient=["good", "poor", "average"] * 10).drop(columns="sex"),
    "a name": WARD.replace("P29", "Max"),
    "a name beside extremes": WARD.replace("P11", "Max").assign(sex=WARD.died, crp=WARD.died),
    "a letter among numbers": WARD.assign(age=[*WARD.age[:-1], "N"]).drop(columns="sex"),
    "a leukaemia": WARD.assign(
        patient=["AML", "CML"] * 14 + ["ALL"] * 2, crp=[*WARD.crp[:-2], 400, 500]
    )[["patient", "crp"]],
    "a rare count": WARD.assign(age=[1, 1, *[0] * 27, 2])[["patient", "age", "died"]],
    "a record with gaps": WARD.assign(age=[*WARD.age[:-1], None], crp=[*WARD.crp[:-1], None]),
    "results beyond limits": WARD.assign(age=[">89", *WARD.age[1:]], crp=["<1", *WARD.crp[1:]]),
}


@pytest.mark.parametrize("case", LOOKALIKES)
def test_records_that_resemble_other_rows_stay(case, read):
    _, y, said = read(csv(LOOKALIKES[case]), "died" if "died" in LOOKALIKES[case] else 0)
    assert (len(y), "Left out" in said) == (30, False)


def test_a_doubtful_last_row_is_kept_aloud_and_the_option_settles_it(read):
    content = csv(WARD.drop(columns="sex").replace("P29", "Total"))
    _, y, said = read(content)
    assert (len(y), "was kept" in said, "--skip-footer" in said) == (30, True, True)
    assert len(read(content, skip_footer=1)[1]) == 29
    assert len(read(below(summary("Total")), skip_footer=0)[1]) == 31


@pytest.mark.parametrize("line", ["P30,55\n", "P30;55;F;3.5;1\n"])
def test_a_broken_record_is_no_note(line, read):
    with pytest.raises(MetadaskError, match="Line 32 has"):
        read(below(line))
