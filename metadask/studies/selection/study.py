"""The declaration of a classifier-selection study."""

from typing import Any

from metadask.classifiers.parameters import flag
from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.crossval import METRICS, named_estimators
from metadask.crossval.procedures import named_procedures
from metadask.crossval.scorers import named_scorers
from metadask.measures import resolve_with_own
from metadask.studies.base import ClassifierStudy
from metadask.studies.sampling import Sampling
from metadask.studies.selection.job import LEAVE_ONE_OUT, SelectionJob
from metadask.studies.selection.recording import Recording
from metadask.universes import Splits, Subsample

MOST_REPEATS = 1_000

_DEFAULT_SIZE = 50


class Study(ClassifierStudy):
    """Cross-validation errors, true errors and measures over a universe of datasets.

    Parameters
    ----------
    universe : a name, a Universe, or ``f(rng, n) -> (X, y)``
        Plain tables, such as a folder or ``{name: (X, y)}``, stand for their `Subsample`.
    classifiers : names and estimators, or ``{name: name or estimator}``
        A `random_state` that is None is set to `seed`.
    n_datasets, draws_per_table : int
        One or the other. By default 1,000 generated datasets, or 10 draws from each table.
    n_train : one size, a list of sizes, or `Between`
        By default 50, and under `Splits` each whole training fold.
    n_test : int
        Test points for each generated dataset. A real table's other rows are its test set.
    folds : int, or "loo" for leave-one-out
    repeats : int
        Of the cross-validation. Leave-one-out is done once.
    procedures : a list, or ``{name: procedure}``
        Further ways to estimate the error, for `estimated_error`: a number of folds, "loo", a
        scikit-learn splitter, "resubstitution", "bootstrap632", "bootstrap632+" or a `Bootstrap`.
    measures : names, group names, and functions ``f(X, y) -> float or mapping``
        A function gets the training rows as the classifiers do.
    metric : "error" or "balanced_error"
        What `cv_error` and `true_error` hold.
    scoring : names of scikit-learn scorers, or ``{name: scorer}``
        Further scores from the same fits.
    positive : a label, or ``{table: label}``
        The class that scorers such as "f1" are about. By default the label 1 or True, and in a
        table without one its rarer class.
    preprocess : "auto" or None
        "auto" imputes, encodes and standardises real tables within each training fold, and leaves
        generated data as it is. None hands raw rows to the classifiers.
    closed_form : bool
        Give built-in linear rules on Gaussian classes their exact true error.
    keep_predictions : bool
        Also store the out-of-fold labels and scores.
    keep_params : bool
        Also store the parameters that searches choose, for `best_params`.
    timing : bool
        Also store the seconds that fits, predictions, procedures and measures take.
    accelerate : bool
        Let known scikit-learn estimators take the compiled route, which gives their own answers
        faster. A classifier that is already in the store keeps its route.
    seed : int

    Notes
    -----
    **Procedures.** A number is one run of so many stratified folds. With the study's own number, it
    is the first repeat of `cv_error`. A splitter whose `random_state` is None gets a seed for each
    dataset. One that would divide a group is given the groups to split, each as its first row.
    ``TimeSeriesSplit`` instead drops the training rows whose group is in the test fold, so that it
    never trains on the future. A splitter that fails or leaves a fold empty on the first datasets
    is refused before the run. On a later dataset, only that procedure's cells fail. Scores are
    estimated by the same rules as errors.

    **Scorers.** A scorer that takes either kind of class score chooses as it does in scikit-learn,
    so "roc_auc" ranks two classes by decision values where the classifier has them. Probabilities
    stand in if a fold gives none. With more than two classes, "roc_auc" is the mean of each class's
    AUC against the rest.

    **The positive class.** Of two classes that are equally rare it is the last, and generated data
    counts its classes in one fixed dataset. A label names it for every table that has this label. A
    scorer's own ``pos_label`` stands.

    **What procedures store.** The dimensions in brackets follow ``n_train`` and ``dataset``.

    - `estimated_error` (classifier, procedure) and `estimated_score` (also scorer) are the
      estimates, and `estimate_status` is their status. Those of the majority-class rule have
      ``majority_`` in front.
    - `estimated_se` (classifier, procedure) is the standard error of the mean of the rows' losses.
      For a bootstrap it is that of the out-of-bag part.
    - `row_loss` (classifier, procedure, row) is the share of a row's held-out predictions that were
      wrong, as float16, or NaN if there were none.
    - `n_splits` and `procedure_status` (procedure) say how many splits it made, and whether it
      could.
    - `row_class` and `row_group` (procedure, row) are codes of each row's class and group, or -1
      for none.

    **What timing stores.**

    - `fit_seconds` and `predict_seconds` (classifier) are the times to fit on all training rows and
      to predict the test rows, after preprocessing.
    - `cv_seconds` (classifier, repeat) is the mean time of the repeats that were computed together.
    - `procedure_seconds` (classifier, procedure) is the time of all the fits and predictions that
      it needs, shared or not.
    - `measure_seconds` (feature) is the time of one measure.

    Examples
    --------
    >>> settings = {"n_datasets": 30, "n_train": [20, 50], "n_test": 500, "repeats": 2}
    >>> study = md.Study("gaussian-banana", ["nearest_mean", "1nn"], **settings)
    >>> results = study.run("study.zarr")
    >>> dict(results.cv_error.sizes)
    {'n_train': 2, 'dataset': 30, 'classifier': 2, 'repeat': 2}

    A larger study on the same store computes what the store lacks.

    >>> settings |= {"measures": ["N1", "N3"], "procedures": {"5cv": 5, "loo": "loo"}}
    >>> study = md.Study("gaussian-banana", ["nearest_mean", "1nn"], timing=True, **settings)
    >>> results = study.run("study.zarr").compute()  # small enough to load

    Any stored number can be checked by hand.

    >>> data = study.dataset(1, n_train=50)
    >>> model = study.estimator("1nn").fit(data.X_train, data.y_train)
    >>> stored = results.true_error.sel(dataset=1, n_train=50, classifier="1nn")
    >>> round(1 - model.score(data.X_test, data.y_test), 3), round(float(stored), 3)
    (0.11, 0.11)
    """

    _source_argument = "universe"

    def __init__(
        self,
        universe: Any,
        classifiers: Any,
        *,
        n_datasets: int | None = None,
        draws_per_table: int | None = None,
        n_train: Any = None,
        n_test: int = 20_000,
        folds: int | str = 10,
        repeats: int = 5,
        procedures: Any = (),
        measures: Any = (),
        metric: str = "error",
        scoring: Any = (),
        positive: Any = None,
        preprocess: str | None = "auto",
        closed_form: bool = True,
        keep_predictions: bool = False,
        keep_params: bool = False,
        timing: bool = False,
        accelerate: bool = True,
        seed: int = 0,
    ) -> None:
        seed = whole_number("seed", seed, least=0)
        repeats = whole_number("repeats", repeats, least=1, most=MOST_REPEATS)
        if n_train is None and not isinstance(universe, Splits):
            n_train = _DEFAULT_SIZE
        job = SelectionJob(
            classifiers=named_estimators(classifiers, seed),
            accelerate=accelerate,
            folds=_checked_folds(folds),
            repeats=1 if folds == LEAVE_ONE_OUT else repeats,
            measures=resolve_with_own(measures),
            procedures=named_procedures(procedures),
            recording=Recording(
                metric=one_of("metric", metric, METRICS),
                scoring=named_scorers(scoring),
                positive=positive,
                closed_form=flag("closed_form", closed_form),
                keep_predictions=flag("keep_predictions", keep_predictions),
                keep_params=flag("keep_params", keep_params),
                timing=flag("timing", timing),
            ),
            sampling=Sampling(
                universe, Subsample, n_datasets, draws_per_table, n_train, preprocess, seed, n_test
            ),
        )
        super().__init__(job)


def _checked_folds(folds: Any) -> int | str:
    if isinstance(folds, str):
        return one_of("folds", folds, [LEAVE_ONE_OUT])
    if hasattr(folds, "split"):
        raise MetadaskError('folds is a number. Pass a splitter as procedures={"name": splitter}.')
    return whole_number("folds", folds, least=2)
