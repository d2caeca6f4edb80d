"""Files that release 1 read otherwise, and how it wrote release-1/typed.zip from them.

Run it under the Python of an install of commit dfb165f, and only if that archive is absent.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import numpy as np
import pandas as pd
from click.testing import CliRunner

import metadask as md
from metadask.cli import main

ARCHIVE = Path(__file__).with_name("release-1") / "typed.zip"


def study(folder, draws):
    given = pd.read_csv(folder / "ward.csv")[:-1].drop(columns="id")
    source = [folder / "ward.csv", {"given": (given, given.pop("died"))}]
    universe = md.universes.Subsample(source, target="died", drop="id", min_test=10)
    return md.Study(universe, ["lda"], draws_per_table=draws, n_train=24, folds=2, measures=[])


def predicted(folder):
    words = ["predict", str(folder / "model.npz"), str(folder / "new.csv"), "--missing", ">200"]
    return CliRunner().invoke(main, words, catch_exceptions=False).stdout


def write(folder):
    rng, died = np.random.RandomState(0), np.arange(40) % 2
    ward = pd.DataFrame(
        {
            "id": [f"P{row}" for row in range(40)],
            "crp": [">200", "<0.05", *(rng.gamma(4, 5, 38) + 9 * died[2:]).round(1)],
            "dose": [f"{dose} mg" for dose in 5 * (rng.randint(1, 4, 40) + died)],
            "died": died,
        }
    )
    (folder / "ward.csv").write_text(ward.to_csv(index=False) + "Total,,,20\n")
    (folder / "new.csv").write_text(ward[2:9].to_csv(index=False) + "P50,>200,5 mg,\nTotal,,,3\n")
    for name, draws in {"store": 1, "grown": 3}.items():
        dask.compute(study(folder, draws).to_delayed(folder / name), scheduler="synchronous")
    options = ["--drop", "id", "--candidates", "lda", "--save", str(folder / "model.npz")]
    main(["select", str(folder / "ward.csv"), *options], standalone_mode=False)
    (folder / "predicted.csv").write_text(predicted(folder))


if __name__ == "__main__" and not ARCHIVE.exists():
    with TemporaryDirectory() as scratch:
        write(Path(scratch))
        shutil.make_archive(ARCHIVE.with_suffix(""), "zip", scratch)
