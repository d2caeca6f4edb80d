import time

import pytest

from metadask.engine import map_unordered


def test_without_a_client_items_are_computed_here_one_by_one():
    seen = []
    results = map_unordered(seen.append, "ab", None)
    assert (next(results), seen) == (("a", None), ["a"])


def test_results_come_as_they_finish(client, tmp_path):
    def square(number):
        while number == 0 and not (tmp_path / "go").exists():
            time.sleep(0.01)
        return number**2

    results = map_unordered(square, range(20), client)
    try:
        first = next(results)
    finally:
        (tmp_path / "go").touch()
    assert first[0] != 0
    assert sorted([first, *results]) == [(number, number**2) for number in range(20)]


def test_only_a_window_of_items_is_submitted_and_an_error_is_raised(client, tmp_path):
    def fail(number):
        (tmp_path / str(number)).touch()
        return 1 / 0

    with pytest.raises(ZeroDivisionError):
        list(map_unordered(fail, range(100), client))
    assert 1 <= len(list(tmp_path.iterdir())) <= 6
