import warnings

import pytest

from metadask import read_table


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """The features, the labels and the text of the warnings, for a file's content."""

    def read(content, target=-1, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            X, y = read_table(saved(content), target, **options)
        return X, y, "\n".join(str(warning.message) for warning in caught)

    return read
