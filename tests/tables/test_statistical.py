import io

import numpy as np
import pandas as pd
import pytest

from metadask import MetadaskError
from metadask.tables.formats import statistical as reading
from tests.tables.writers import statistical

CLINIC = pd.DataFrame(
    {
        "age": [30.5, 41, 999, 52, -7, 63],
        "sex": [1.0, 2, 2, 9, 1, 1],
        "pain": [0.0, 3, 10, 88, 5, 5],
        "ward": ["a", "b", "x", "a", "b", "a"],
        "postcode": ["0150", "0151", "0150", "", "0150", "0151"],
        "outcome": [0.0, 1, 0, 1, 1, 0],
    }
)
LABELS = {
    "sex": {1: "male", 2: "female", 9: "unknown"},
    "pain": {0: "none", 10: "worst", 88: "refused"},
    "outcome": {0: "well", 1: "ill"},
}
SAV = statistical(
    "sav",
    CLINIC,
    variable_value_labels=LABELS | {"ward": {"a": "acute", "b": "burns"}},
    missing_ranges={"age": [999, {"lo": -9, "hi": -1}], "sex": [9], "ward": ["x"]},
)


def cells(column):
    return [None if pd.isna(value) else value for value in column]


def test_value_labels_and_declared_missing_codes(read):
    X, y, said = read(SAV)
    assert y.tolist() == ["well", "ill", "well", "ill", "ill", "well"]
    assert cells(X.age) == [30.5, 41, None, 52, None, 63]
    assert cells(X.sex) == ["male", "female", "female", None, "male", "male"]
    assert cells(X.ward) == ["acute", "burns", None, "acute", "burns", "acute"]
    assert cells(X.postcode) == ["0150", "0151", "0150", None, "0150", "0151"]
    assert X.pain.tolist() == CLINIC.pain.tolist()
    assert "'88 = refused', and was read as numbers" in said


@pytest.mark.parametrize("missing", ["refused", 88])
def test_a_code_is_named_missing_by_its_number_or_its_label(missing, read):
    X, _, _ = read(SAV, missing=missing, categorical="pain")
    assert cells(X.pain) == ["none", "3", "worst", None, "5", "5"]


def test_statas_lettered_gaps_short_floats_and_shared_labels(read):
    frame = pd.DataFrame({"dose": [0.5, "a", 2.0], "arm": [1, 2, 2], "y": [0, 1, 1]})
    labels = {"arm": {1: "other", 2: "other"}}
    options = {"missing_user_values": {"dose": ["a"]}, "variable_value_labels": labels}
    X, _, _ = read(statistical("dta", frame, **options))
    assert cells(X.dose) == [0.5, None, 2]
    assert X.arm.tolist() == ["other (1)", "other (2)", "other (2)"]
    by_pandas = io.BytesIO()
    frame.assign(dose=np.float32([0.1, np.nan, 7.3])).to_stata(by_pandas, write_index=False)
    assert cells(read(by_pandas.getvalue())[0].dose) == [0.1, None, 7.3]


@pytest.mark.parametrize(
    ("form", "day", "duration"),
    [
        ("sav", ("EDATE10", 13_923_446_400), ("TIME8", 108_000)),
        ("dta", ("%tdDD/NN/CCYY", 23_376), ("%tcHH:MM", 108_000_000)),
        ("xport", ("DATE9.", 23_376), ("TIME8.", 108_000)),
    ],
)
def test_dates_and_durations_are_told_by_their_format(form, day, duration, read):
    frame = pd.DataFrame({"day": [day[1], None], "stay": [duration[1], None], "y": [0, 1]})
    X, _, _ = read(statistical(form, frame, variable_format={"day": day[0], "stay": duration[0]}))
    assert (cells(X.day), cells(X.stay)) == ([pd.Timestamp("2024-01-01"), None], [1.25, None])


def test_sas_takes_its_labels_from_a_catalog_beside_the_file(read, saved, monkeypatch):
    real = reading._read

    def with_catalog(package, *arguments, **options):  # Only SAS itself writes catalogs.
        if package.function == "read_sas7bcat":
            return {}, {"value_labels": {"SEX": LABELS["sex"]}}
        return real(package, *arguments, **options)

    monkeypatch.setattr(reading, "_read", with_catalog)
    saved("", "formats.sas7bcat")
    X, _, _ = read(statistical("sas7bdat", CLINIC[:2], variable_format={"sex": "SEX8."}))
    assert X.sex.tolist() == ["male", "female"]


def test_text_in_an_undeclared_encoding(read):
    content = statistical("xport", pd.DataFrame({"town": ["Z#rich", "Oslo"], "y": [0, 1]}))
    content = content.replace(b"Z#", b"Z\xfc")
    with pytest.raises(MetadaskError, match="--encoding"):
        read(content)
    assert read(content, encoding="latin-1")[0].town.tolist() == ["Zürich", "Oslo"]
