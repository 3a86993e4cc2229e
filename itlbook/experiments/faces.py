"""Fig. 2(b) of the paper: photographs of faces, projected onto a plane."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline

from itlbook import datasets
from itlbook._core.parallel import one_thread
from itlbook._core.types import Array, Indices
from itlbook.experiments import _figures
from itlbook.experiments._inputs import check_seed, read_labelled
from itlbook.experiments._result import PAPER, Result, describe
from itlbook.experiments._running import fold_accuracy, run_tasks
from itlbook.experiments._saving import Sheet
from itlbook.experiments.order import SIGMA, paper_learner
from itlbook.kernels._named import gram
from itlbook.learning._robust import column_units, winsorized


def available_faces() -> tuple[str, Array, Indices]:
    """The paper's faces if they have been fetched, and otherwise the bundled ones."""
    if datasets.is_fetched("umist"):
        name, (X, y) = "UMist", datasets.load_umist_faces(return_X_y=True)
    else:
        name, (X, y) = "ORL", datasets.load_orl_faces(return_X_y=True)
    return name, X, y


class UnitMeanVariance(TransformerMixin, BaseEstimator):
    """Divide all columns by one number, so that their variances average 1."""

    def fit(self, X: Array, y: Any = None) -> Self:
        self.scale_ = np.sqrt(X.var(axis=0).mean())
        return self

    def transform(self, X: Array) -> Array:
        return X / self.scale_


def paper_model(*, seed: int | None = 0, rescale: bool = True) -> Pipeline:
    """The authors' procedure. Their code rescales; their text does not say so."""
    learner = paper_learner(alpha=1.01, step_size=(0.5, 0.05), random_state=seed)
    # Just short of all the variance, to leave out directions that have none.
    rotation = PCA(1 - 1e-12, svd_solver="full")
    scaling = UnitMeanVariance() if rescale else "passthrough"
    return make_pipeline(rotation, scaling, learner)


@dataclass(frozen=True, repr=False, eq=False)
class Projection(Result):
    """Samples as points in a plane. ``names[classes[i]]`` is the label of point i."""

    dataset: str
    points: Array
    classes: Indices
    names: list[Any]
    settings: dict[str, Any]

    @property
    def K(self) -> Array:
        """The Gram matrix of the points, with unit diagonal."""
        return np.asarray(gram(self.points, sigma=self.settings["sigma"]))

    @property
    def L(self) -> Array:
        """The label kernel."""
        return np.asarray(gram(self.classes, "label"))

    @property
    def accuracy(self) -> float:
        """The share of points whose nearest other point is of the same class."""
        judge = KNeighborsClassifier(1).fit(self.points, self.classes)
        nearest = judge.kneighbors(return_distance=False)[:, 0]
        return float(np.mean(self.classes[nearest] == self.classes))

    @property
    def alignment(self) -> float:
        """The correlation of K with L, without the diagonal, on which both are 1."""
        pairs = np.triu_indices(len(self.classes), 1)
        return float(np.corrcoef(self.K[pairs], self.L[pairs])[0, 1])

    def summary(self) -> tuple[str, list[list[Any]]]:
        caption = "The plane is scored on the samples to which it was fitted."
        if self.dataset == "ORL":
            caption += "\nORL stands in for UMist, which `itlbook fetch umist` gets."
        header = ["Data", "Nearest neighbour right", "Correlation of K and L"]
        scores = f"{self.accuracy:.1%}", f"{self.alignment:.2f}"
        return caption, [header, [self.dataset, *scores]]

    def sheet(self) -> Sheet:
        return Sheet(
            "fig2b",
            f"The experiment of Fig. 2(b) in {PAPER}: the samples to which CEML was "
            "fitted, projected to two dimensions.",
            self.settings,
            columns={
                "dataset": "UMist, as in the paper, or the data in its place",
                "person": "the label of the sample",
                "y1": "the first component",
                "y2": "the second component",
            },
            units=dict.fromkeys(["y1", "y2"], "those of the data, after any rescaling"),
            rows=[
                (self.dataset, self.names[label], *point)
                for label, point in zip(self.classes, self.points, strict=True)
            ],
        )

    def plot(self) -> Figure:
        """The points, and their Gram matrix beside that of the labels."""
        order = np.argsort(self.classes, kind="stable")
        K, L = (matrix[np.ix_(order, order)] for matrix in (self.K, self.L))
        title = f"{self.dataset}, projected to a plane"
        return _figures.projection(title, self.points, self.classes, self.names, K, L)


def fig2b(
    X: Any = None,
    y: Any = None,
    *,
    name: str = "Your data",
    rescale: bool = True,
    robust: bool = True,
    seed: int = 0,
) -> Projection:
    """Project labelled samples onto a plane, as the paper's Fig. 2(b) does with faces.

    The samples are rotated onto their principal axes and rescaled to a mean variance of
    1. CEML then learns two components, with α = 1.01 and σ = √2, by 150 steps of
    gradient descent. The time of a step is cubic in the number of samples.

    Parameters
    ----------
    X : array-like of shape (n, d), optional
        One sample per row. The default is the UMist faces if they have been fetched
        (see :func:`~itlbook.datasets.fetch`), and otherwise the ORL faces.
    y : array-like of shape (n,), optional
        Their labels, of any type.
    name : str, default="Your data"
        What to call `X` in the table, the figure and the files.
    rescale : bool, default=True
        Rescale to a mean variance of 1. The authors' code does; their text omits it.
    robust : bool, default=True
        First clip outliers, and standardise the columns if they have different units:
        see :ref:`api-robust`. This does not change the faces. False uses X unchanged.
    seed : int, default=0
        Seeds the random start.

    Returns
    -------
    result
        ``points`` (n, 2), and the name of the ``dataset``. ``accuracy`` is the share of
        points whose nearest neighbour has their label, and ``alignment`` the
        correlation of their Gram matrix ``K`` with the label kernel ``L``. Both are
        measured on the training samples, so they are optimistic.

    Examples
    --------
    >>> import itlbook as itl
    >>> X, y = itl.datasets.load_iris(return_X_y=True)
    >>> result = itl.experiments.fig2b(X, y, name="Iris")
    >>> result.points.shape, result.accuracy > 0.9
    ((150, 2), True)
    """
    if (X is None) != (y is None):
        raise ValueError("Give both X and y, or neither for the paper's faces.")
    if X is None:
        name, X, y = available_faces()
    X, classes, names = read_labelled(X, y)
    model = paper_model(seed=check_seed(seed), rescale=rescale)
    settings = {
        "seed": seed,
        "datasets": {name: X.shape},
        "sigma": SIGMA,
        "rescale": rescale,
        "robust": robust,
        "model": model,
    }
    with one_thread():  # as in every experiment, for the same digits on any machine
        if robust:
            X = winsorized(X)
            X = X / column_units(X, classes)
        points = model.fit_transform(X, classes)
    return Projection(name, points, classes, names, describe(settings))


def principal_plane(X: Array, y: Any) -> Projection:
    """The plane of largest variance, on the same scale as CEML's."""
    X, classes, names = read_labelled(X, y)
    points = paper_model()[:-1].fit_transform(X)[:, :2]
    return Projection("Principal components", points, classes, names, {"sigma": SIGMA})


def held_out_accuracy(
    X: Array,
    y: Indices,
    methods: Mapping[str, BaseEstimator],
    *,
    seed: int = 0,
    n_jobs: int | None = None,
) -> dict[str, float]:
    """Each transformer's 1-NN accuracy, by stratified two-fold cross-validation.

    Repeated images are kept once, so that none is tested on its own copy.
    """
    distinct = np.sort(np.unique(X, axis=0, return_index=True)[1])
    X, y = X[distinct], y[distinct]
    halves = list(StratifiedKFold(2, shuffle=True, random_state=seed).split(X, y))
    models = [make_pipeline(m, KNeighborsClassifier(1)) for m in methods.values()]
    tasks = [(model, X, y, *split) for model in models for split in halves]
    scores = run_tasks(fold_accuracy, tasks, n_jobs=n_jobs)
    return dict(zip(methods, np.reshape(scores, (-1, 2)).mean(axis=1), strict=True))
