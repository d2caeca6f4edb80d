"""Sign tests of paired changes."""

import numpy as np
from scipy import stats

LEVEL = 0.05

# Values this close, relative to their size, differ by rounding alone.
_TIED = 1e-9


def sign_tests(before: np.ndarray, after: np.ndarray, families: np.ndarray) -> dict[str, float]:
    """Two-sided, with ties left out. A family moves as most of its datasets do."""
    tied = np.isclose(after, before, rtol=_TIED, atol=1e-12)
    signs = np.where(tied, 0, np.where(after > before, 1, -1))
    n_up, n_down, p = _sign_test(signs)
    families_up, families_down, family_p = _sign_test(np.bincount(families, signs))
    return {
        "n_datasets": len(signs),
        "n_up": n_up,
        "n_down": n_down,
        "p": p,
        "n_families": len(np.unique(families)),
        "families_up": families_up,
        "families_down": families_down,
        "family_p": family_p,
    }


def _sign_test(signs: np.ndarray) -> tuple[int, int, float]:
    up, down = int(np.count_nonzero(signs > 0)), int(np.count_nonzero(signs < 0))
    return up, down, min(1.0, 2 * float(stats.binom.cdf(min(up, down), up + down, 0.5)))


def movement(tests: dict[str, float]) -> int:
    """+1 or -1 if the families clearly move up or down, and otherwise 0."""
    if tests["family_p"] >= LEVEL:
        return 0
    return 1 if tests["families_up"] > tests["families_down"] else -1
