"""How release-1/ was written: by this script, under the Python of an install of commit dfb165f.

It keeps the files that exist. Never write them anew with later code, which would pin that code to
itself.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cases
import dask

import metadask as md
from metadask.cli import main


def write_stores(folder):
    for name, study in cases.STUDIES.items():
        archive = cases.PINS / f"{name}.zip"
        if not archive.exists():
            dask.compute(study().to_delayed(folder / "new" / name), scheduler="synchronous")
            shutil.make_archive(archive.with_suffix(""), "zip", folder / "new" / name)
        shutil.unpack_archive(archive, folder / name)


def command(model, *words):
    if not (cases.PINS / model).exists():
        main([*map(str, words), str(cases.PINS / model)], standalone_mode=False)


def write_models(folder):
    X, y, groups = cases.patients()
    table = folder / "patients.csv"
    X.assign(patient=groups, outcome=y).to_csv(table, index=False)
    blends = ["--candidates", "linear_blend,kernel_blend", "--metric", "balanced_error"]
    command("pipeline.npz", "select", table, "--group", "patient", *blends, "--save")
    if not (cases.PINS / "study-selector.npz").exists():
        md.StudySelector.train(folder / "sweep").save(cases.PINS / "study-selector.npz")
    # The commands have no option for a network's size, and full ones would take over 1 MB.
    with (
        patch("metadask.cli.train_selector._MEMBERS", 2),
        patch("metadask.selection.training.fitting._JUDGE_WIDTHS", (6, 4)),
        patch("metadask.selection.training.fitting._SUMMARY_WIDTHS", (4, 3)),
        patch("metadask.points.training.fitting._HIDDEN", (6, 4)),
    ):
        for model in ("selector", "assessor"):
            options = ["--tables", table, "--rounds=1", "--workers=1", "--work", folder / model]
            command(f"{model}.npz", "train", model, *options, "--out")


def write_outputs(folder):
    if not cases.OUTPUTS.exists():
        analyses = {name: call(folder) for name, call in cases.ANALYSES.items()}
        models = {name: call() for name, call in (cases.MODELS | cases.AUDITS).items()}
        cases.write_outputs(analyses | models)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        write_stores(Path(scratch))
        write_models(Path(scratch))
        write_outputs(Path(scratch))
