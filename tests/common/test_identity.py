import datetime
import enum
import json
import logging
import operator
import random
import re
from collections import deque
from decimal import Decimal
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import KFold, PredefinedSplit, RepeatedKFold
from sklearn.svm import SVC

from metadask.common.identity import Comparison, Severity, identify, without_notes


class Holder(BaseEstimator):
    def __init__(self, value=None):
        self.value = value


class Private:
    def __init__(self, weight):
        self._weight = weight

    def method(self):
        return self._weight


class Slotted:
    __slots__ = ("weight",)

    def __init__(self, weight):
        self.weight = weight


class Cyclic:
    def __init__(self, weight):
        self.weight, self.itself = weight, [self]


Colour = enum.Enum("Colour", ["RED", "BLUE"])

VALUES = {
    "Series": lambda n: pd.Series([0.5] * 40 + [n]),
    "Series' index": lambda n: pd.Series([1.0], index=[f"class {n}"]),
    "DataFrame": lambda n: pd.DataFrame({"a": ["x", None], "b": pd.Categorical([0, n])}),
    "column names": lambda n: pd.DataFrame({n: [1]}),
    "Index": lambda n: pd.Index(["a", str(n)]),
    "dates": lambda n: pd.date_range("2020", periods=30 + n),
    "Path": lambda n: Path(f"weights/{n}.npy"),
    "bytes": lambda n: bytes([n]) * 40,
    "RandomState": np.random.RandomState,
    "Generator": np.random.default_rng,
    "Random": random.Random,
    "sparse": lambda n: sparse.csr_array([[0, n]]),
    "sparse shape": lambda n: sparse.coo_matrix((n, 3)),
    "set": lambda n: {"a", n},
    "deque": lambda n: deque([n]),
    "closure": lambda n: lambda x: n * x,
    "function's default": lambda n: lambda x, power=n: x**power,
    "partial": lambda n: partial(np.clip, a_min=pd.Series([n])),
    "method": lambda n: Private(n).method,
    "ufunc": lambda n: [special.expit, special.logit][n - 1],
    "itemgetter": operator.itemgetter,
    "splitter": lambda n: KFold(shuffle=True, random_state=np.random.RandomState(n)),
    "repeated splitter": lambda n: RepeatedKFold(n_splits=n + 1),
    "predefined splitter": lambda n: PredefinedSplit([0, n]),
    "scorer": lambda n: make_scorer(fbeta_score, beta=n),
    "distribution": lambda n: stats.loguniform(n, 9),
    "private attribute": Private,
    "slots": Slotted,
    "cycle": Cyclic,
    "namespace": lambda n: SimpleNamespace(**{f"a{n}": 1}),
    "enum": Colour,
    "pattern": lambda n: re.compile("a" * n),
    "complex": lambda n: n * 1j,
    "Decimal": Decimal,
    "date": lambda n: datetime.date(2020, 1, n),
    "dtype": lambda n: np.dtype(f"i{n}"),
    "logger": lambda n: logging.getLogger(str(n)),
}


def severity(stored, value, **context):
    stored, asked = json.loads(json.dumps([stored, identify(value)]))
    found = Comparison(**context).differences("", stored, asked)
    return max((each.severity for each in found), default=None)


@pytest.mark.parametrize("kind", VALUES)
def test_a_parameter_of_any_type_counts(kind):
    stored = identify(clone(Holder(VALUES[kind](1))))
    assert severity(stored, clone(Holder(VALUES[kind](1)))) is None
    assert severity(stored, clone(Holder(VALUES[kind](2)))) == Severity.CONFLICT


def released(signature):
    """A class with these parameters."""
    found = {"BaseEstimator": BaseEstimator}
    body = "vars(self).update({k: v for k, v in locals().items() if k != 'self'})"
    exec(f"class Model(BaseEstimator):\n def __init__(self, {signature}): {body}", found)
    return found["Model"]


@pytest.mark.parametrize("after", ["a=1, b=3", "a=1, b='deprecated'", "a=1", "a=1, b=2, c=5"])
def test_an_upgrade_is_no_conflict_but_hides_none(after):
    before, after = released("a=1, b=2"), released(after)
    assert severity(identify(before(a=4)), after(a=4)) == Severity.DOUBT
    assert severity(identify(before(a=4)), after()) == Severity.CONFLICT
    assert severity(identify(before()), after(a=4)) == Severity.CONFLICT
    assert severity(without_notes(identify(before(a=4))), after(a=4)) < Severity.CONFLICT


@pytest.mark.parametrize(
    ("stored", "version", "expected"),
    [
        ({"probability": False}, "1.8.0", Severity.DOUBT),
        ({"probability": True}, "1.8.0", Severity.CONFLICT),
        ({"C": 1.01}, "1.8.0", Severity.CONFLICT),
        ({"C": 1.01}, "0.1", Severity.AMBIGUOUS),
        ({"C": 1}, "1.8.0", Severity.DOUBT),
    ],
)
def test_a_store_that_does_not_say_what_was_set(stored, version, expected):
    stored = {"class": "SVC", **SVC().get_params(), **stored}
    assert severity(stored, SVC(), versions={"scikit-learn": version}) == expected
