from types import SimpleNamespace

import numpy as np
import pytest

from metadask.engine.forecast import Forecast
from metadask.engine.task import Receipt
from metadask.store import Piece
from tests.engine.toy import Toy


def piece(lane, length):
    block = SimpleNamespace(lane=SimpleNamespace(name=lane), size_position=0)
    return Piece(block, np.arange(length), np.ones(length))


def test_the_time_left_waits_for_every_kind_of_work_and_then_adds_their_costs():
    quick, slow = piece("quick", 2000), piece("slow", 104)
    forecast = Forecast([quick, slow])
    forecast.learn(slow, Receipt(1, 45.0, 0, 0.0))  # It compiled.
    forecast.learn(quick, Receipt(1000, 0.001, 1000, 1.0))
    assert forecast.seconds_left(threads=2) is None
    forecast.learn(slow, Receipt(3, 2.0, 3, 6.0))
    assert forecast.seconds_left(threads=2) == pytest.approx((1000 * 0.001 + 100 * 2) / 2)
    assert forecast.seconds_left(threads=1000) == 2
    assert forecast.seconds_left(threads=0) is None
    forecast.give_up(slow[4:])
    forecast.learn(quick, Receipt(1000, 0.001, 1000, 1.0))
    assert forecast.seconds_left(threads=0) == 0


def test_only_the_first_dataset_in_a_process_goes_untimed(store):
    tasks = Toy({"": 2}, seed=73).to_delayed(store)
    first, second = (task.compute(scheduler="sync") for task in tasks)
    assert (first.datasets, first.warm_datasets, first.warm_seconds) == (1, 0, 0)
    assert (second.datasets, second.warm_datasets) == (1, 1)
    assert second.warm_seconds > second.seconds_each
