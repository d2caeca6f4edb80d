"""Opening a saved model of either kind."""

from os import PathLike
from typing import Any

from metadask.common.model_files import kind_of
from metadask.pretrained.meta_ensemble.estimator import load_ensemble
from metadask.pretrained.meta_ensemble.saved import KIND
from metadask.pretrained.selector.saved_pipeline import load_pipeline


def load_model(path: str | PathLike[str]) -> Any:
    """A fitted model from a file. Opening it runs no code.

    It is a `MetaEnsemble` if that or ``metadask fit --save`` wrote the file, and a scikit-learn
    pipeline if ``metadask select --save`` did. Both files hold the training rows.

    Parameters
    ----------
    path : str or path

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> md.MetaEnsemble(random_state=0).fit(X[::3], y[::3]).save("model.npz")
    >>> md.load_model("model.npz").predict(X[1::50]).tolist()
    [0, 1, 2]
    """
    return load_ensemble(path) if kind_of(path) == KIND else load_pipeline(path)
