"""Fig. 3 and Table I of the paper: which direction each entropy order chooses."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from itlbook._core.options import check_count, check_orders
from itlbook._core.types import Array, Indices
from itlbook.datasets import make_stripes
from itlbook.experiments import _figures
from itlbook.experiments._inputs import check_seed
from itlbook.experiments._result import PAPER, Result, describe
from itlbook.experiments._running import run_tasks
from itlbook.experiments._saving import Sheet
from itlbook.information._joint import conditional_entropy
from itlbook.kernels._named import gram
from itlbook.learning._ceml import CEML

SIGMA = 2**0.5
#: Table I as published: for each order, the starts that end horizontal.
PUBLISHED = {1.01: 58, 1.3: 35, 2.0: 1, 5.0: 1}
PUBLISHED_STARTS = 60
_PROTOCOL = {"n_samples": 200, "n_components": 2, "sigma": SIGMA, "solver": "descent"}


@dataclass(frozen=True, repr=False, eq=False)
class Stripes(Result):
    """A sample of two striped classes."""

    X: Array
    y: Indices
    settings: dict[str, Any]

    def summary(self) -> tuple[str, list[list[Any]]]:
        rows: list[list[Any]] = [["Class", "Points", "Mean height"]]
        for label in np.unique(self.y):
            heights = self.X[self.y == label, 1]
            rows.append([label, len(heights), f"{heights.mean():.2f}"])
        return f"Two striped classes, from seed {self.settings['seed']}.", rows

    def sheet(self) -> Sheet:
        return Sheet(
            "fig3",
            f"Fig. 3 of {PAPER}: a new sample of two striped classes, by their recipe.",
            self.settings,
            columns={
                "x1": "the horizontal feature",
                "x2": "the vertical feature",
                "class": "0 or 1",
            },
            units=dict.fromkeys(["x1", "x2"], "standard deviations from the mean"),
            rows=list(zip(*self.X.T, self.y, strict=True)),
        )

    def plot(self) -> Figure:
        """The sample, with each class's histogram along each axis."""
        return _figures.stripes(self.X, self.y)


def fig3(*, n_samples: int = 200, seed: int = 0) -> Stripes:
    """Sample the two striped classes of the paper's Fig. 3.

    Parameters
    ----------
    n_samples : int, default=200
        The number of points; see :func:`~itlbook.datasets.make_stripes`.
    seed : int, default=0
        Seeds the sample. With the same seed, :func:`table1` uses the same sample.

    Returns
    -------
    result
        The points ``X``, of shape (n_samples, 2), and their classes ``y``.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.experiments.fig3(seed=1).X.shape
    (200, 2)
    """
    X, y = make_stripes(n_samples, random_state=check_seed(seed))
    return Stripes(X, y, describe({"seed": seed, "n_samples": n_samples}))


def disc_coordinates(metrics: Array) -> Array:
    """Each metric as the (u, v) for which it is a multiple of [[1+u, v], [v, 1-u]].

    The point lies in the unit disc, at twice the angle of the leading direction.
    """
    xx, xy, yy = metrics[..., 0, 0], metrics[..., 0, 1], metrics[..., 1, 1]
    return np.stack([xx - yy, 2 * xy], axis=-1) / (xx + yy)[..., None]


@dataclass(frozen=True, repr=False, eq=False)
class Directions(Result):
    """Where CEML ended: `metrics` holds each 2 x 2 matrix AAᵀ, by order and start."""

    alphas: list[float]
    metrics: Array
    settings: dict[str, Any]

    @property
    def horizontal(self) -> Indices:
        """For each order, how many leading directions are within 45° of horizontal."""
        return np.sum(disc_coordinates(self.metrics)[..., 0] > 0, axis=1)

    @property
    def vertical(self) -> Indices:
        """For each order, how many are not."""
        return self.metrics.shape[1] - self.horizontal

    def summary(self) -> tuple[str, list[list[Any]]]:
        rows: list[list[Any]] = [
            ["Order", *(np.format_float_positional(a, trim="-") for a in self.alphas)],
            ["Horizontal", *self.horizontal],
            ["Vertical", *self.vertical],
        ]
        if PUBLISHED.keys() & set(self.alphas):
            counts = (PUBLISHED.get(alpha, "") for alpha in self.alphas)
            rows.append([f"Published: horizontal, of {PUBLISHED_STARTS}", *counts])
        used = self.settings | self.settings["learner"]
        changed = [f"{k}={used[k]}" for k, v in _PROTOCOL.items() if used[k] != v]
        how = ", ".join([f"seed {used['seed']}", *changed])
        return f"Where {used['n_starts']} starts ended at each order, with {how}.", rows

    def sheet(self) -> Sheet:
        return Sheet(
            "table1",
            f"The experiment of Table I in {PAPER}, on the sample of Fig. 3: the "
            "direction that CEML stretches most, from each of many random starts.",
            self.settings,
            columns={
                "alpha": "the order of the entropy",
                "horizontal": "those that end within 45 degrees of the horizontal axis",
                "vertical": "the others",
            },
            units=dict.fromkeys(["horizontal", "vertical"], "starts"),
            rows=list(zip(self.alphas, self.horizontal, self.vertical, strict=True)),
        )

    def plot(self) -> Figure:
        """The share of starts that end horizontal, beside the published shares."""
        shares = zip(self.alphas, self.horizontal / self.metrics.shape[1], strict=True)
        published = {alpha: n / PUBLISHED_STARTS for alpha, n in PUBLISHED.items()}
        return _figures.shares(dict(shares), published)


def paper_learner(**changes: Any) -> CEML:
    """CEML as the authors' code runs it for the table, with two components."""
    learner = CEML(
        2,
        sigma=SIGMA,
        whiten=False,
        init="random",
        solver="descent",
        max_iter=150,
        step_size=0.5,
    )
    return learner.set_params(**changes)


def _fit_metric(X: Array, y: Indices, changes: dict[str, Any]) -> Array:
    components = paper_learner(**changes).fit(X, y).components_
    return components.T @ components


def table1(
    *,
    alphas: float | Sequence[float] = tuple(PUBLISHED),
    n_starts: int = PUBLISHED_STARTS,
    seed: int = 0,
    n_samples: int = 200,
    n_components: int = 2,
    sigma: float = SIGMA,
    solver: str = "descent",
    n_jobs: int | None = None,
    progress: bool = False,
) -> Directions:
    """Count which direction CEML learns at each order: the paper's Table I.

    CEML runs on the sample of :func:`fig3`, from the same random starts at every order.
    A run counts as horizontal if the direction that its learnt map stretches most is
    within 45° of the horizontal axis. The defaults are those of the authors' code.

    Parameters
    ----------
    alphas : float or sequence of float, default=(1.01, 1.3, 2, 5)
        The orders of the entropy.
    n_starts : int, default=60
        The number of starts at each order.
    seed : int, default=0
        Seeds the sample and the starts.
    n_samples : int, default=200
        The size of the sample.
    n_components : {1, 2}, default=2
        The paper's text says 1, and the authors' code uses 2.
    sigma : float, default=√2
        The bandwidth.
    solver : str, default="descent"
        As in :class:`~itlbook.CEML`. The default takes 150 steps of size 0.5, and
        "lbfgs" is about ten times as quick.
    n_jobs : int, optional
        The number of processes, which does not change the result.
    progress : bool, default=False
        Show a progress bar.

    Returns
    -------
    result
        The counts ``horizontal`` and ``vertical``, one for each of ``alphas``, and
        the learnt ``metrics``, of shape (orders, starts, 2, 2).

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.experiments.table1(alphas=[1.01, 10], n_starts=2)
    Where 2 starts ended at each order, with seed 0.
    <BLANKLINE>
    | Order                        | 1.01 | 10  |
    | ---------------------------- | ---- | --- |
    | Horizontal                   | 2    | 0   |
    | Vertical                     | 0    | 2   |
    | Published: horizontal, of 60 | 58   |     |
    """
    orders = np.atleast_1d(check_orders(alphas)).tolist()
    n_starts = check_count(n_starts, "n_starts")
    sample = fig3(n_samples=n_samples, seed=seed)
    starts = np.random.SeedSequence(seed).generate_state(n_starts).tolist()
    changes = {"n_components": n_components, "sigma": sigma, "solver": solver}
    tasks = [
        (sample.X, sample.y, changes | {"alpha": alpha, "random_state": start})
        for start, alpha in product(starts, orders)
    ]
    metrics = run_tasks(
        _fit_metric, tasks, n_jobs=n_jobs, progress=progress, description="Table I"
    )
    learner = describe(paper_learner(**changes))
    del learner["alpha"], learner["random_state"]  # each fit has its own
    settings = {"alphas": orders, "n_starts": n_starts, "learner": learner}
    by_order = np.reshape(metrics, (n_starts, len(orders), 2, 2)).swapaxes(0, 1)
    return Directions(orders, by_order, sample.settings | settings)


def landscape(
    X: Array,
    y: Indices,
    orders: Sequence[float],
    radii: Sequence[float] | Array,
    angles: Sequence[float] | Array,
    *,
    sigma: float = SIGMA,
    n_jobs: int | None = None,
) -> Array:
    """S(L | Y) in bits, by order, radius and angle, over the metrics of trace 2.

    A metric has eigenvalues 1 ± radius, and the larger is at the angle, in radians,
    from horizontal. Radius 0 is the Euclidean metric, and radius 1 a projection.
    """

    def objective(radius: float, angle: float) -> Array:
        cos, sin = np.cos(angle), np.sin(angle)
        A = np.array([[cos, -sin], [sin, cos]]) * np.sqrt([1 + radius, 1 - radius])
        K = gram(X @ A, sigma=sigma)
        return np.asarray(conditional_entropy(gram(y, "label"), given=K, alpha=orders))

    values = run_tasks(objective, product(radii, angles), n_jobs=n_jobs)
    return np.transpose(values).reshape(len(orders), len(radii), len(angles))
