"""Fig. 2(a) of the paper: seven metrics, four UCI sets, ten runs of two folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.model_selection import RepeatedKFold
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from itlbook import datasets as data
from itlbook._core.options import check_count
from itlbook._core.types import Indices
from itlbook.experiments._errors import Errors
from itlbook.experiments._inputs import Labelled, check_seed, read_labelled
from itlbook.experiments._result import describe
from itlbook.experiments._running import fold_accuracy, run_tasks
from itlbook.learning._ceml import CEML
from itlbook.learning._itml import ITML
from itlbook.learning._lmnn import LMNN
from itlbook.learning._mcml import MCML

DATASETS = {
    "Wine": data.load_wine,
    "Ionosphere": data.load_ionosphere,
    "Balance Scale": data.load_balance_scale,
    "Iris": data.load_iris,
}
_NEIGHBOURS = 4


def paper_methods() -> dict[str, BaseEstimator]:
    """The seven transformers of the paper's Fig. 2(a), with its authors' settings.

    Returns
    -------
    dict
        New, unfitted transformers by name. Add to it, and pass it to :func:`fig2a`.

    Examples
    --------
    >>> from itlbook import experiments
    >>> list(experiments.paper_methods())
    ['CEML', 'ITML', 'NCA', 'MCML', 'LMNN', 'Inverse covariance', 'Euclidean']
    """
    return {
        "CEML": CEML(
            3, alpha=1.01, sigma=3**0.5, whiten=False, init="random", solver="lbfgs"
        ),
        "ITML": ITML(robust=False),
        "NCA": NeighborhoodComponentsAnalysis(3),
        "MCML": MCML(3, robust=False),
        "LMNN": LMNN(n_neighbors=3, mu=0.5, robust=False),
        # Just short of all the variance, to leave out directions that have none.
        "Inverse covariance": PCA(1 - 1e-12, whiten=True, svd_solver="full"),
        "Euclidean": FunctionTransformer(),
    }


def _fold_error(
    names: tuple[str, str],
    method: BaseEstimator,
    sample: Labelled,
    halves: tuple[Indices, Indices],
    seed: int,
) -> float:
    """The test error, with the scaling and the metric learnt on one half alone."""
    try:
        vote = KNeighborsClassifier(_NEIGHBOURS)
        model = make_pipeline(StandardScaler(), clone(method), vote)
        for key, value in model.get_params().items():
            if key.endswith("__random_state") and value is None:
                model.set_params(**{key: seed})
        return 1 - fold_accuracy(model, sample.X, sample.classes, *halves)
    except Exception as error:
        raise ValueError(
            f"The method {names[1]!r} failed on the data set {names[0]!r}. "
            f"{type(error).__name__}: {error}"
        ) from error


def _read_datasets(datasets: Mapping[str, Any] | None) -> dict[str, Labelled]:
    if datasets is None:
        datasets = {name: load(return_X_y=True) for name, load in DATASETS.items()}
    pairs = list(datasets.values()) if isinstance(datasets, Mapping) else []
    if not pairs or not all(isinstance(p, tuple | list) and len(p) == 2 for p in pairs):
        raise TypeError('datasets must map names to pairs, as in {"Mine": (X, y)}.')
    return {
        str(name): read_labelled(
            X, y, f" of the data set {name!r}", (2 * _NEIGHBOURS, 1)
        )
        for name, (X, y) in datasets.items()
    }


def fig2a(
    methods: Mapping[str, BaseEstimator] | None = None,
    *,
    datasets: Mapping[str, tuple[Any, Any]] | None = None,
    n_runs: int = 10,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Errors:
    """Compare metrics by the protocol of the paper's Fig. 2(a).

    A run splits a data set into random halves. The standardisation and the method are
    fitted on one half, and a 4-nearest-neighbour classifier is tested on the other.
    Then the halves are swapped. All methods get the same halves. A tied vote goes to
    the label that sorts first.

    Parameters
    ----------
    methods : dict, optional
        scikit-learn transformers or pipelines, by name. The default is
        :func:`paper_methods`. Each is given a standardised NumPy array, and each
        ``random_state`` that is None is derived from `seed`.
    datasets : dict, optional
        Pairs ``(X, y)`` by name. X holds numbers, none missing, and y any labels. The
        default is the paper's Wine, Ionosphere, Balance Scale and Iris.
    n_runs : int, default=10
        The number of splits.
    seed : int, default=0
        Seeds the splits and the methods' random starts.
    n_jobs : int, optional
        The number of processes, which does not change the result.
    progress : bool, default=False
        Show a progress bar.

    Returns
    -------
    result
        ``mean[i, j]`` is the error of ``methods[j]`` on ``datasets[i]``, and ``margin``
        is half the width of its 95% interval, by the corrected t-test of Nadeau and
        Bengio (2003). ``folds`` holds every error, by data set, method, run and fold.
        ``minus(name)`` gives the differences from one method with their margins, and
        ``plot_differences(name)`` draws them.

    Raises
    ------
    ValueError
        If a method fails. The message names it and the data set.

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> import itlbook as itl
    >>> wine = itl.datasets.load_wine(return_X_y=True)
    >>> methods = {"1 component": PCA(1), "5 components": PCA(5)}
    >>> result = itl.experiments.fig2a(methods, datasets={"Wine": wine})
    >>> result.mean.round(2)
    array([[0.17, 0.05]])
    """
    methods = paper_methods() if methods is None else methods
    if not isinstance(methods, Mapping) or not methods:
        raise TypeError('methods must map names to transformers: {"PCA": PCA(2)}.')
    samples = _read_datasets(datasets)
    n_runs, seed = check_count(n_runs, "n_runs"), check_seed(seed)
    splitter = RepeatedKFold(n_splits=2, n_repeats=n_runs, random_state=seed)
    halves = {name: list(splitter.split(sample.X)) for name, sample in samples.items()}
    starts = np.random.SeedSequence(seed).generate_state(2 * n_runs).tolist()
    # Fold by fold, so that a method that fails does so early.
    tasks = [
        ((dataset, name), method, sample, halves[dataset][fold], start)
        for fold, start in enumerate(starts)
        for dataset, sample in samples.items()
        for name, method in methods.items()
    ]
    errors = run_tasks(
        _fold_error, tasks, n_jobs=n_jobs, progress=progress, description="Fig. 2(a)"
    )
    folds = np.reshape(errors, (n_runs, 2, len(samples), len(methods)))
    settings = {
        "seed": seed,
        "n_runs": n_runs,
        "n_neighbors": _NEIGHBOURS,
        "scaling": "standardised on the training half",
        "datasets": {name: sample.X.shape for name, sample in samples.items()},
        "methods": methods,
    }
    names = [str(name) for name in methods]
    return Errors(list(samples), names, folds.transpose(2, 3, 0, 1), describe(settings))
