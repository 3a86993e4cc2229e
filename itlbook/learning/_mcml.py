"""Maximally collapsing metric learning."""

import numpy as np

from itlbook._core.tables import LARGEST_EXPONENT
from itlbook._core.types import Array, Indices
from itlbook.learning._mahalanobis import FullMetricLearner, distance_tiles
from itlbook.learning._optimize import Tick, add_distance_gradient


def collapse_loss(Y: Array, classes: Indices) -> tuple[float, Array]:
    """The mean divergence from collapsed classes, in nats, and its gradient in Y."""
    sizes = np.bincount(classes)
    fellows = sizes[classes] - 1
    counted = fellows > 0

    # Distances within a class add up to a multiple of those to its centre.
    centres = np.zeros((len(sizes), Y.shape[1]))
    np.add.at(centres, classes, Y)
    offsets = Y - (centres / sizes[:, None])[classes]
    gradient = offsets * (4 * (fellows + 1) / fellows.clip(1))[:, None]
    loss = np.vdot(gradient, offsets) / 2 - np.log(fellows[counted]).sum()

    for rows, tile in distance_tiles(Y):
        nearest = tile.min(axis=1)
        np.subtract(nearest[:, None], tile, out=tile)
        np.exp(np.maximum(tile, -LARGEST_EXPONENT, out=tile), out=tile)
        totals = tile.sum(axis=1)
        loss += (np.log(totals) - nearest) @ counted[rows]
        tile *= -(counted[rows] / totals)[:, None]
        add_distance_gradient(gradient, tile, rows, Y)
    return float(loss / counted.sum()), gradient / counted.sum()


class MCML(FullMetricLearner):
    r"""Maximally collapsing metric learning: draw each class towards one point.

    Sample :math:`i` picks another with probability
    :math:`p(j \mid i) \propto \exp(-d_{ij})`, where
    :math:`d_{ij} = (x_i - x_j)^\top M (x_i - x_j)`. If each class were a single point,
    far from the others, sample :math:`i` would pick uniformly from its own class. Call
    that distribution :math:`p_0`. MCML solves the convex problem

    .. math::
        \min_{M \succeq 0}\ \frac1n \sum_i
        \mathrm{KL}\bigl(p_0(\cdot \mid i) \,\|\, p(\cdot \mid i)\bigr).

    Parameters
    ----------
    n_components : int or None, default=None
        The dimension p of the output; None gives min(n, d). A smaller p starts from
        the leading components of the convex solution, and optimises them further.
    max_iter : int, default=1000
        The limit on L-BFGS iterations in each of those two stages. Reaching it gives a
        ``ConvergenceWarning``.
    tol : float, default=1e-6
        Stop when an iteration lowers the loss by less than ``tol * max(loss, 1)``.
    robust : bool, default=True
        Clip outliers before learning: see :ref:`api-robust`. False uses X unchanged.
    progress : bool, default=False
        Show a progress bar on standard error.

    Attributes
    ----------
    components_ : ndarray of shape (p, d)
        The map, in the input's units: M is ``components_.T @ components_``.
    loss_curve_ : ndarray of shape (iterations + 1,)
        The objective in nats, at the start and after each iteration.
    n_iter_ : int
        The number of iterations.

    Notes
    -----
    An iteration takes time of order n²d and memory linear in n. The result does not
    depend on the features' units. A class with several modes cannot be collapsed by a
    linear map: prefer ``CEML`` or ``LMNN`` for such data. M is not regularised, so
    reduce the number of features unless n is much larger than d. A sample that is alone
    in its class is only pushed away from the others.

    References
    ----------
    Globerson and Roweis, "Metric learning by collapsing classes", NIPS 2005. They
    solve the same problem by projected gradient descent.

    Examples
    --------
    >>> import itlbook as itl
    >>> X, y = itl.datasets.load_iris(return_X_y=True)
    >>> mcml = itl.MCML(n_components=2).fit(X, y)
    >>> mcml.transform(X).shape, round(float(mcml.loss_curve_[-1]), 2)
    ((150, 2), 0.19)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        max_iter: int = 1000,
        tol: float = 1e-6,
        robust: bool = True,
        progress: bool = False,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.robust = robust
        self.progress = progress

    def _learn(self, X: Array, classes: Indices, p: int, tick: Tick) -> Array:
        return self._minimize(lambda Y: collapse_loss(Y, classes), X, p, tick)
