"""Large margin nearest neighbour metric learning."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from itlbook._core.options import check_count, check_positive
from itlbook._core.types import Array, Indices
from itlbook.learning._mahalanobis import FullMetricLearner, distance_tiles
from itlbook.learning._optimize import Tick, add_distance_gradient


def target_neighbours(X: Array, classes: Indices, k: int) -> Indices:
    """Each row's k nearest of its own class; the row itself where there are too few."""
    sizes = np.bincount(classes)
    targets = np.tile(np.arange(len(X))[:, None], min(k, sizes.max() - 1))
    for label in np.flatnonzero(sizes > 1):
        members = np.flatnonzero(classes == label)
        search = NearestNeighbors(n_neighbors=min(k, len(members) - 1))
        found = search.fit(X[members] - X[members[0]]).kneighbors(return_distance=False)
        targets[members, : found.shape[1]] = members[found]
    return targets


def margin_loss(
    Y: Array, classes: Indices, targets: Indices, mu: float
) -> tuple[float, Array]:
    """LMNN's objective divided by the number of target pairs, and its gradient."""
    n = len(Y)
    real = targets != np.arange(n)[:, None]
    loss, gradient = 0.0, np.zeros_like(Y)
    for rows, tile in distance_tiles(Y):
        own = np.arange(len(tile))[:, None], targets[rows]
        pulls = np.where(real[rows], tile[own], 0)
        margins = np.where(real[rows], pulls + 1, -np.inf)

        # Only the few pairs within a row's widest margin can have a positive hinge.
        close = np.flatnonzero(tile < margins.max(axis=1, keepdims=True))
        close = close[classes[rows][close // n] != classes[close % n]]
        anchors, impostors = close // n, tile.ravel()[close]

        pull_weights = (1 - mu) * real[rows]
        push_weights = np.zeros(len(close))
        for rank, margin in enumerate(margins.T):
            hinges = np.maximum(margin[anchors] - impostors, 0)
            active = mu * (hinges > 0)
            loss += mu * hinges.sum()
            push_weights -= active
            pull_weights[:, rank] += np.bincount(anchors, active, len(tile))
        loss += (1 - mu) * pulls.sum()

        tile.fill(0)
        tile[own] = pull_weights
        tile.ravel()[close] = push_weights
        add_distance_gradient(gradient, tile, rows, Y)
    return float(loss / real.sum()), gradient / real.sum()


class LMNN(FullMetricLearner):
    r"""Large margin nearest neighbour: keep other classes out of each neighbourhood.

    The target neighbours :math:`j` of sample :math:`i` are its nearest neighbours of
    the same class, found once, by Euclidean distance. With
    :math:`d_{ij} = (x_i - x_j)^\top M (x_i - x_j)`, LMNN solves the convex problem

    .. math::
        \min_{M \succeq 0}\ \sum_{i,\,j} \Bigl[ (1 - \mu)\, d_{ij}
        + \mu \sum_{k:\ l_k \ne l_i} \max(0,\ 1 + d_{ij} - d_{ik}) \Bigr].

    Parameters
    ----------
    n_components : int or None, default=None
        The dimension p of the output; None gives min(n, d). A smaller p starts from
        the leading components of the convex solution, and optimises them further.
    n_neighbors : int, default=3
        The number of target neighbours. A sample in a very small class has fewer.
    mu : float, default=0.5
        The weight of the hinge loss, which pushes other classes away, in (0, 1].
    max_iter : int, default=1000
        The limit on L-BFGS iterations in each of the two stages. Reaching it gives a
        ``ConvergenceWarning``.
    tol : float, default=1e-6
        Stop when an iteration lowers the loss by less than ``tol * max(loss, 1)``.
    robust : bool, default=True
        Before learning, clip outliers, and standardise the columns if they have
        different units: see :ref:`api-robust`. False uses X unchanged.
    progress : bool, default=False
        Show a progress bar on standard error.

    Attributes
    ----------
    components_ : ndarray of shape (p, d)
        The map, in the input's units: M is ``components_.T @ components_``.
    loss_curve_ : ndarray of shape (iterations + 1,)
        The objective divided by the number of target pairs, at the start and after each
        iteration.
    n_iter_ : int
        The number of iterations.

    Notes
    -----
    An iteration takes time of order n²d and memory linear in n. M is not regularised,
    so reduce the number of features unless n is much larger than d.

    References
    ----------
    Weinberger and Saul, "Distance metric learning for large margin nearest neighbor
    classification", JMLR 10, 2009.

    Examples
    --------
    >>> import itlbook as itl
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> X, y = itl.datasets.load_wine(return_X_y=True)
    >>> model = make_pipeline(itl.LMNN(), KNeighborsClassifier(3))
    >>> bool(model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.93)
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 3,
        mu: float = 0.5,
        max_iter: int = 1000,
        tol: float = 1e-6,
        robust: bool = True,
        progress: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.mu = mu
        self.max_iter = max_iter
        self.tol = tol
        self.robust = robust
        self.progress = progress

    def _learn(self, X: Array, classes: Indices, p: int, tick: Tick) -> Array:
        k = check_count(self.n_neighbors, "n_neighbors")
        mu = check_positive(self.mu, "mu")
        if mu > 1:
            raise ValueError(f"mu must be above 0 and at most 1; got {mu}.")
        near = target_neighbours(X, classes, k)
        return self._minimize(lambda Y: margin_loss(Y, classes, near, mu), X, p, tick)
