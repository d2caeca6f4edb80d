from types import SimpleNamespace

import numpy as np
import pytest

from metadask.engine.work_queue import WorkQueue
from metadask.store import Piece


def piece(number, length=2048):
    block = SimpleNamespace(lane=SimpleNamespace(name=""), size_position=0, first=2048 * number)
    return Piece(block, np.arange(length), np.ones(length))


def lengths(queue, threads):
    taken = []
    while queue:
        taken.append(len(queue.take(threads)[0]))
    return taken


def test_one_block_is_shared_among_all_workers_before_any_cost_is_known():
    assert lengths(WorkQueue([piece(0)], 2048), threads=64) == [32] * 64


@pytest.mark.parametrize(("seconds_each", "longest"), [(1e-4, 2048), (0.1, 50), (60, 1)])
def test_tasks_are_sized_by_cost(seconds_each, longest):
    queue = WorkQueue(map(piece, range(8)), 2048)
    queue.learn(piece(0), seconds_each)
    taken = lengths(queue, threads=2)
    assert (max(taken), sum(taken)) == (longest, 8 * 2048)
