import numpy as np
import pandas as pd
import pytest

from metadask import MetadaskError
from tests.tables.people import PEOPLE
from tests.tables.writers import WRITERS


def random_table(seed):
    """Columns of each kind, in any order and with gaps. SPSS's portable files want short names."""
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(20, 60)
    columns = {
        "COUNT": rng.integers(-50, 50, n_rows).astype(float),
        "LONG": rng.integers(10**11, 10**12, n_rows).astype(float),
        "WORD": rng.choice(["low", "very high", "a<b&c", "x-1"], n_rows),
        "DAY": pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(30_000, size=n_rows), "D"),
    }
    for digits in range(1, 6):
        columns[f"X{digits}"] = (rng.normal(size=n_rows) * 10.0 ** rng.integers(4)).round(digits)
    X = pd.DataFrame(columns)[rng.permutation(list(columns))].astype({"DAY": "datetime64[us]"})
    classes = [["ill", "well"], [1, 2, 3]][seed % 2]
    return X.mask(rng.random(X.shape) < 0.1), pd.Series(rng.choice(classes, n_rows), name="Y")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", WRITERS)
def test_one_table_is_the_same_in_every_format(form, seed, read):
    features, labels = random_table(seed)
    X, y, _ = read(WRITERS[form](features.assign(Y=labels)), "Y")
    # A portable file holds its numbers in base 30, which costs the last bit.
    tolerance = 1e-14 if form == "por" else 0
    expected = features.astype({"WORD": "category"})
    pd.testing.assert_frame_equal(X, expected, rtol=tolerance, atol=0)
    assert y.tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("xls", "xls"),
        ("ods", "workbook"),
        ("sav", "SPSS"),
        ("dta", "Stata"),
        ("sas7bdat", "SAS"),
        ("xport", "SAS"),
    ],
)
def test_a_file_that_was_cut_short_is_refused_by_name(form, name, read):
    content = WRITERS[form](PEOPLE)
    with pytest.raises(MetadaskError, match=f"{name}.* is damaged"):
        read(content[: len(content) * 2 // 3 + 1])


def test_an_absent_reader_gives_the_command_that_installs_it(read, monkeypatch):
    monkeypatch.setattr("metadask.tables.formats.isolation.find_spec", lambda name: None)
    with pytest.raises(MetadaskError, match=r"Stata file needs a package: pip install pyreadstat$"):
        read(WRITERS["dta"](PEOPLE))
