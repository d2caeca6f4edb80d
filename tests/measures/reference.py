"""The complexity measures written out plainly, with whole matrices and no shared code."""

from itertools import combinations
from math import lcm

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.svm import SVC


def unit_cube(X):
    ranges = np.ptp(X, axis=0)
    return (X - X.min(axis=0)) / np.where(ranges > 0, ranges, 1)


def gower(X):
    """Up to a factor. It is exact for whole numbers, so that ties are true ties."""
    if (np.round(X) != X).any():
        return cdist(unit_cube(X), unit_cube(X), "cityblock")
    ranges = np.maximum(np.ptp(X, axis=0).astype(int), 1)
    whole = X * (lcm(*ranges.tolist()) // ranges)
    return cdist(whole, whole, "cityblock")


def pairs(X, y):
    for a, b in combinations(dict.fromkeys(y), 2):
        rows = (y == a) | (y == b)
        yield unit_cube(X[rows]), np.where(y[rows] == b, 1, -1)


def fisher(X, y):
    parts = [X[y == c] for c in np.unique(y)]
    if len(parts) == 2:
        top = (parts[0].mean(0) - parts[1].mean(0)) ** 2
        bottom = parts[0].var(0) + parts[1].var(0)
    else:
        top = sum(
            len(a) * len(b) * (a.mean(0) - b.mean(0)) ** 2 for a, b in combinations(parts, 2)
        ) / len(X)
        bottom = sum(len(a) * a.var(0) for a in parts)
    return max(top[bottom > 1e-20] / bottom[bottom > 1e-20])


def directional_fisher(Z, t):
    parts = Z[t < 0], Z[t > 0]
    scatter = sum(len(a) / len(Z) * np.atleast_2d(np.cov(a.T)) for a in parts if len(a) > 1)
    u, s, _ = np.linalg.svd(scatter + np.zeros((Z.shape[1],) * 2))
    along = (parts[0].mean(0) - parts[1].mean(0)) @ u
    return (along[s > 1e-5] ** 2 / s[s > 1e-5]).sum()


def volume(X, y):
    total = 0
    for first, second in combinations([X[y == c] for c in np.unique(y)], 2):
        product = 1
        for a, b in zip(first.T, second.T, strict=True):
            if joint := np.ptp([*a, *b]):
                product *= (min(a.max(), b.max()) - max(a.min(), b.min())) / joint
        total += abs(product)
    return total


def efficiencies(X, y):
    n, classes, scores = len(y), np.unique(y), []
    while X.size:
        low = np.max([X[y == c].min(0, initial=np.inf) for c in classes], axis=0)
        high = np.min([X[y == c].max(0, initial=-np.inf) for c in classes], axis=0)
        outside = (low > X) | (high < X)
        best = outside.sum(0).argmax()
        scores.append(outside[:, best].sum())
        X, y = np.delete(X, best, axis=1)[~outside[:, best]], y[~outside[:, best]]
    return {"F3": scores[0] / n, "F4": sum(scores) / n}


def boundary(D, y):
    link, parent, outside, marked = D[0].copy(), np.zeros(len(y), int), [*range(1, len(y))], set()
    while outside:
        row = outside.pop(int(np.argmin(link[outside])))
        if y[row] != y[parent[row]]:
            marked |= {row, parent[row]}
        parent[D[row] < link] = row
        link = np.minimum(link, D[row])
    return len(marked) / len(y)


def neighbourhood(X, y):
    D, same = cdist(unit_cube(X), unit_cube(X)), y[:, None] == y
    others = D + np.diag(np.full(len(y), np.inf))
    friend, enemy = np.where(same, others, np.inf).min(1), np.where(same, np.inf, D).min(1)
    step = 0.55 * enemy[enemy > 0].min()
    k = np.where(enemy > 0, np.floor(enemy / step) - 1, 0)
    return {
        "N1": boundary(D, y),
        "N2": friend[np.isfinite(friend)].sum() / enemy.sum(),
        "N3": (y[others.argmin(1)] != y).mean(),
        "T1": 1 - (same & ((k[:, None] - k) * step > D)).any(0).mean(),
    }


def network(X, y):
    n, D, same = len(y), gower(X), y[:, None] == y
    local = (np.where(same, np.inf, D).min(1, keepdims=True) > D).sum()
    np.fill_diagonal(D, np.inf)
    A = np.zeros((n, n))
    np.put_along_axis(A, np.argsort(D, kind="stable")[:, : max(1, 15 * n // 100)], 1, axis=1)
    A = np.maximum(A, A.T) * same
    values, vectors = np.linalg.eigh(A)
    leading = vectors[:, values > values[-1] - 1e-9]
    scores = leading @ leading.sum(0)
    paths = (A @ A).sum() - A.sum()
    return {
        "LSC": 1 - local / n**2,
        "density": 1 - A.sum() / (n * (n - 1)),
        "clustering": 1 - np.trace(A @ A @ A) / paths if paths else 1,
        "hubs": 1 - scores.mean() / scores.max() if A.any() else 1,
    }


def linear(X, y):
    found = []
    for Z, t in pairs(X, y):
        f = SVC(kernel="linear", C=0.05, tol=1e-8).fit(Z, t).decision_function(Z)
        found.append([np.abs(f - t).mean(), (np.where(f > 0, 1, -1) != t).mean()])
    return dict(zip(["L1", "L2"], np.mean(found, axis=0), strict=True))


def exact_measures(X, y):
    """Those that need neither a solver nor random numbers."""
    (n, d), sizes = X.shape, np.unique(y, return_counts=True)[1]
    m, K = PCA(0.95, svd_solver="full").fit(X).n_components_, len(sizes)
    return {
        "F1": fisher(X, y),
        "F1v": np.mean([directional_fisher(Z, t) for Z, t in pairs(X, y)]),
        "F2": volume(X, y),
        **efficiencies(X, y),
        **neighbourhood(X, y),
        **network(X, y),
        "T2": n / d,
        "T3": m / n,
        "T4": m / d,
        "C1": 1 + (sizes / n * np.log(sizes / n)).sum() / np.log(K),
        "C2": 1 - 1 / ((K - 1) / K * (sizes / (n - sizes)).sum()),
    }
