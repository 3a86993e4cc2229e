"""What ITML, LMNN and MCML share: they fit a full metric, then keep part of it."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import StandardScaler

from itlbook._core.duration import warn_if_slow
from itlbook._core.memory import require_memory, row_chunks
from itlbook._core.options import check_choice, check_count, check_positive
from itlbook._core.parallel import Workers
from itlbook._core.tables import as_dense
from itlbook._core.types import Array, Indices
from itlbook._operator.dense import second_moment
from itlbook.learning._base import LinearMetricLearner
from itlbook.learning._optimize import Objective, Tick, lbfgs, warn_unconverged
from itlbook.learning._robust import column_units, winsorized

_CACHED_ENTRIES = 2**17  # distances in a tile that stays in the processor's cache
_LBFGS_COPIES = 40  # of the map, which the solver holds in memory
_USUAL_ITERATIONS = 50  # of L-BFGS, in forecasting the time


class FullMetricLearner(LinearMetricLearner):
    """A learner whose loss is convex in the metric LᵀL."""

    max_iter: int
    tol: float
    robust: bool

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the map from samples ``X``, (n, d), and class labels ``y``."""
        X, classes = self._read_training_data(X, y)
        X = as_dense(X, "Use CEML, which keeps it sparse.")
        (n, d), width = X.shape, min(X.shape)
        p = self._check_size("n_components", width)
        check_count(self.max_iter, "max_iter")
        check_positive(self.tol, "tol", allow_zero=True)
        check_choice(self.robust, "robust", (True, False))
        require_memory(
            4 * n * d + _LBFGS_COPIES * width**2,
            f"A full metric on {n:,} samples of {d:,} features",
            "Reduce the features with PCA first, or use CEML with a few components.",
        )
        self._check_cost(classes, width)
        X = winsorized(X) if self.robust else X
        units = column_units(X, classes) if self.robust else 1
        with Workers(progress=self.progress).bar(type(self).__name__) as bar:
            self.components_ = self._learn(X / units, classes, p, bar.update) / units
        return self

    @abstractmethod
    def _learn(self, X: Array, classes: Indices, p: int, tick: Tick) -> Array:
        """The map of the prepared samples to p dimensions."""

    def _check_cost(self, classes: Indices, width: int) -> None:
        """Warn of a long fit, before any work on it."""
        n, iterations = len(classes), min(self.max_iter, _USUAL_ITERATIONS)
        warn_if_slow(
            iterations * n * (n + width) * (200 + 6 * width),
            f"{type(self).__name__} on {n:,} rows",
            "Fit on a sample of the rows, or use CEML, whose time is linear in n.",
        )

    def _minimize(self, loss: Objective, X: Array, p: int, tick: Tick) -> Array:
        """The best map of X to p dimensions, given the loss of the mapped samples.

        L-BFGS works on a square L, which keeps the metric positive semidefinite with
        no projections and adds no local minima. For fewer components, it goes on from
        the leading ones of that solution.
        """
        # The optimum does not depend on the features' units, but the speed does.
        scale = StandardScaler().fit(X).scale_
        Z, axes = span_coordinates(X / scale)

        def objective(L: Array) -> tuple[float, Array]:
            value, gradient = loss(Z @ L.T)
            return value, gradient.T @ Z

        limits = {"maxiter": self.max_iter, "maxfun": 50 * self.max_iter}
        start = np.eye(len(axes)) / np.sqrt(X.shape[1])
        L, losses, converged = lbfgs(objective, start, tick, ftol=self.tol, **limits)
        if p < len(axes):
            start = leading_components(L, Z, p)
            L, later, finished = lbfgs(objective, start, tick, ftol=self.tol, **limits)
            losses, converged = losses + later[1:], converged and finished
        if not converged:
            warn_unconverged(type(self).__name__, self.max_iter)
        self.loss_curve_, self.n_iter_ = np.array(losses), len(losses) - 1
        return leading_components(L, Z, p) @ axes / scale


def span_coordinates(X: Array) -> tuple[Array, Array]:
    """Centred samples in min(n, d) orthonormal coordinates, and the axes as rows."""
    centred = X - X.mean(axis=0)
    if X.shape[1] <= len(X):
        return centred, np.eye(X.shape[1])
    left, lengths, axes = np.linalg.svd(centred, full_matrices=False)
    return left * lengths, axes


def leading_components(L: Array, Z: Array, p: int) -> Array:
    """The map L, followed by projection on the first p principal axes of Z Lᵀ."""
    axes = np.linalg.eigh(second_moment(Z @ L.T))[1][:, ::-1][:, :p]
    return np.pad(axes.T @ L, [(0, p - axes.shape[1]), (0, 0)])


def distance_tiles(Y: Array) -> Iterator[tuple[slice, Array]]:
    """Squared distances from a few rows at a time to all rows; inf to oneself."""
    norms = np.einsum("ij,ij->i", Y, Y)
    ones = np.ones_like(norms)
    left, right = np.column_stack([Y, norms, ones]), np.vstack([-2 * Y.T, ones, norms])
    for rows in row_chunks(len(Y), len(Y), max(_CACHED_ENTRIES, 16 * len(Y))):
        tile = left[rows] @ right
        np.fill_diagonal(tile[:, rows], np.inf)
        yield rows, tile
