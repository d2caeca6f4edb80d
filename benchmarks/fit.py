"""The processor time of a warm ``metadask fit --report`` on 200 x 20, beside ``metadask select``.

Run it with ``python -m benchmarks.fit``. It fails if the ratio passes 5.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from click.testing import CliRunner
from sklearn.datasets import make_classification

from metadask.cli import main as metadask

MOST_RATIO = 5


def in_this_process(words: list[str]) -> None:
    outcome = CliRunner().invoke(metadask, words, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output


def in_a_new_process(words: list[str]) -> None:
    subprocess.run([sys.executable, "-m", "metadask", *words], check=True, capture_output=True)


def seconds(run: Callable[[list[str]], None], words: list[str]) -> float:
    before = sum(os.times()[:4])
    run(words)
    return sum(os.times()[:4]) - before


def main() -> None:
    X, y = make_classification(200, 20, n_informative=6, random_state=0)
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        table, page = str(Path(folder, "table.csv")), str(Path(folder, "page.html"))
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(table, index=False)
        commands = ["select", table], ["fit", table, "--report", page]
        for words in commands:
            in_this_process(words)
        for run in (in_this_process, in_a_new_process):
            times = [[seconds(run, words) for words in commands] for _ in range(3)]
            select, fit = map(statistics.median, zip(*times, strict=True))
            ratios.append(fit / select)
            where = run.__name__.replace("_", " ")
            print(f"{where:17} select {select:.2f} s, fit {fit:.2f} s, ratio {ratios[-1]:.1f}")
    sys.exit(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    main()
