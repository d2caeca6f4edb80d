"""The first saved ensembles answer as they did when they were saved.

Loading fits the members again, so this fails if one of them changes. Keep the old members under
their `MEMBERS_VERSION` then, and never write these files anew. Running this module writes only the
ones that are missing.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metadask as md
from tests.compatibility import cases

FILES = Path(__file__).with_name("format-1")
OPTIONS = {
    "ensemble-of-three": {"metric": "balanced_error"},
    "ensemble-of-two": {"candidates": ["default", "fisher", "linear_blend"], "sensitivity": 0.8},
}


def answers(model):
    X = cases.patients(30)[0]
    X.loc[0, "dose"] = 1_000
    by_class = {"proba": model.predict_proba(X), "in_set": model.predict_set(X)}
    parts = [
        pd.DataFrame(values, columns=model.classes_).add_prefix(f"{name}_")
        for name, values in by_class.items()
    ]
    return model.assess(X).join(parts)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", OPTIONS)
def test_a_saved_ensemble_answers_as_pinned(name):
    found, pinned = (
        answers(md.load_model(FILES / f"{name}.npz")),
        pd.read_csv(FILES / f"{name}.csv"),
    )
    # The files hold the first row's set from its probabilities alone, but its dose is absurd.
    pinned.loc[0, pinned.columns.str.startswith("in_set_")] = True
    pd.testing.assert_frame_equal(found[pinned.columns], pinned, rtol=0, atol=1e-4)


if __name__ == "__main__":
    X, y, groups = cases.patients()
    for name, options in OPTIONS.items():
        if not (FILES / f"{name}.npz").exists():
            labels = np.where(y == "ill", y, "well") if "sensitivity" in options else y
            model = md.MetaEnsemble(random_state=0, **options).fit(X, labels, groups)
            model.save(FILES / f"{name}.npz")
            answers(model).round(6).to_csv(FILES / f"{name}.csv", index=False)
