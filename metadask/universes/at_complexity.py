"""Problems that are adjusted until their measures have requested values."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import lsq_linear

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.common.names import look_up
from metadask.common.seeds import rng_for
from metadask.measures import MEASURES, Sample, Undefined
from metadask.tables import Rows
from metadask.universes.adjustment import LARGEST, NO_CHANGE, Adjustment
from metadask.universes.base import Draw, GeneratedUniverse, Identity, LeftOut
from metadask.universes.function import Function, is_function
from metadask.universes.generators import GENERATORS, Parameter, checked_parameter

# No study's size, so that the pilot is not its training set, and within a function's pool of rows.
_PILOT_ROWS = 1_999
_ATTEMPTS, _STEPS = 3, 8
_LONGEST_STEP, _DAMPING, _LEAST_PROGRESS = 4.0, 0.1, 0.9


class AtComplexity(GeneratedUniverse):
    """Problems of a generated universe, adjusted to requested values of complexity measures.

    Four things are tuned on a pilot sample: the distance between the class means, a further shift
    along one feature, noise in the features and noise in the labels. Datasets are then fresh rows
    of the adjusted problem. One that cannot reach its targets is left out.

    Parameters
    ----------
    base : the name of a generator, a generated universe or a function ``f(rng, n) -> (X, y)``
    targets : ``{measure: value}``
        Of a pair ``(low, high)``, each problem draws its own value uniformly.
    n_rows : int
        Measures depend on the number of rows. Their mean over samples of this size is matched.
    tolerance : float
        How near the pilot must come to each target. Above 1, as a share of the target.

    Notes
    -----
    The pilot has 1,999 rows. A dataset is left out once three problems of the base have failed to
    reach its targets.

    Examples
    --------
    >>> universe = md.universes.AtComplexity("banana", {"N1": 0.4}, n_rows=500)
    >>> datasets = map(md.Study(universe, "1nn", n_train=500).dataset, range(5))
    >>> values = [md.measures.measure(each.X_train, each.y_train, "N1") for each in datasets]
    >>> print((sum(values) / 5)["N1"].round(1))
    0.4
    """

    def __init__(
        self, base: Any, targets: Mapping[str, Any], *, n_rows: int = 100, tolerance: float = 0.02
    ) -> None:
        self.base, self.targets = _generated(base), _checked_targets(targets)
        self.n_rows = whole_number("n_rows", n_rows, least=10, most=_PILOT_ROWS)
        if not isinstance(tolerance, int | float) or not 0 < tolerance < 1:
            raise MetadaskError(f"tolerance must be between 0 and 1, not {tolerance!r}.")
        self.tolerance = float(tolerance)

    def __repr__(self) -> str:
        return f"AtComplexity({self.base!r}, {self.targets})"

    @property
    def runs_user_code(self) -> bool:
        return super().runs_user_code or self.base.runs_user_code

    def sources(self, draws: np.ndarray) -> np.ndarray:
        return self.base.sources(draws)

    def most_classes(self) -> int:
        return self.base.most_classes()

    def definition(self) -> Any:
        return {**vars(self), "class": "AtComplexity", "base": self.base.definition()}

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        targets = {
            name: rng_for(*identity, "target", name).uniform(*np.broadcast_to(value, 2))
            for name, value in self.targets.items()
        }
        for attempt in range(_ATTEMPTS):
            # The draw's number stays, since it names a mixture's component.
            problem = identity._replace(series=f"{identity.series} attempt {attempt}")
            pilot = self.base.draw(problem, _PILOT_ROWS, n_test).train
            adjustment = Adjustment(pilot, rng_for(*problem, "feature"))
            adjusted = adjustment.of(pilot, rng_for(*problem, "pilot"))
            with suppress(Undefined):
                amounts = _solved(partial(self._misses, adjusted, targets))
                drawn = self.base.draw(problem, n_train, n_test)
                return Draw(
                    adjustment.of(drawn.train, rng_for(*problem, n_train, "train noise"))(amounts),
                    adjustment.of(drawn.test, rng_for(*problem, n_train, "test noise"))(amounts),
                )
        raise LeftOut("the problem could not be brought to the requested values of the measures")

    def _misses(
        self,
        adjusted: Callable[[np.ndarray], Rows],
        targets: Mapping[str, float],
        amounts: np.ndarray,
    ) -> np.ndarray:
        """Each measure less its target, in tolerances."""
        rows, wanted = adjusted(amounts), np.array(list(targets.values()))
        parts = np.arange(_PILOT_ROWS // self.n_rows * self.n_rows).reshape(-1, self.n_rows)
        samples = [Sample(rows.raw[part], rows.codes[part]) for part in parts]
        values = [[MEASURES[name].compute(sample) for name in targets] for sample in samples]
        if not np.isfinite(values).all():
            raise Undefined("a measure is not finite")
        return (_scaled(np.mean(values, axis=0)) - _scaled(wanted)) / self.tolerance


def _scaled(values: np.ndarray) -> np.ndarray:
    """Logarithmic above 1, so that a ratio such as F1 does not drown the shares."""
    return np.minimum(values, 1) + np.log(np.maximum(values, 1))


def _solved(misses: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Damped Gauss-Newton steps from no change, so that the problem keeps what shape it can."""
    amounts, units, stalls = NO_CHANGE, np.eye(len(NO_CHANGE)), 0
    missed = misses(amounts)
    for _ in range(_STEPS):
        if np.abs(missed).max() <= 1 or stalls == 2:
            break
        slopes = np.column_stack([misses(amounts + unit) - missed for unit in units])
        bounds = np.maximum(-amounts, -_LONGEST_STEP), np.minimum(LARGEST - amounts, _LONGEST_STEP)
        system = np.vstack([slopes, _DAMPING * units]), np.r_[-missed, np.zeros(len(units))]
        step, before = lsq_linear(*system, bounds, "bvls").x, missed
        for share in (1, 0.5, 0.25):
            missed = misses(amounts + share * step)
            if np.linalg.norm(missed) < np.linalg.norm(before):
                break
        amounts = amounts + share * step
        stalls += bool(np.linalg.norm(missed) > _LEAST_PROGRESS * np.linalg.norm(before))
    if np.abs(missed).max() > 1:
        raise Undefined("the targets are out of reach")
    return amounts


def _generated(base: Any) -> GeneratedUniverse:
    if isinstance(base, str):
        return look_up("generator", base, GENERATORS)()
    base = Function(base) if is_function(base) else base
    if not isinstance(base, GeneratedUniverse):
        raise MetadaskError(f"AtComplexity adjusts a generator or a function, not {base!r}.")
    return base


def _checked_targets(targets: Any) -> dict[str, Parameter]:
    if not isinstance(targets, Mapping) or not targets:
        raise MetadaskError('targets gives measures their values, as in {"F1": 1, "N1": 0.3}.')
    checked = {}
    for name in sorted(targets, key=str):
        low, high = look_up("measure", name, MEASURES).bounds
        checked[name] = checked_parameter(name, targets[name])
        if not low <= np.min(checked[name]) <= np.max(checked[name]) <= high:
            raise MetadaskError(
                f"{name} lies between {low:g} and {high:g}, not at {targets[name]}."
            )
    return checked
