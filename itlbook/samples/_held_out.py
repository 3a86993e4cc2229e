"""Testing modes on rows that had no part in finding them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import DBSCAN

from itlbook._core.types import Array, Indices
from itlbook._operator.dense import leading_eigenpairs
from itlbook._operator.matrix import Operator
from itlbook._operator.roots import Root
from itlbook.inference._designs import Exchangeable
from itlbook.inference._engine import BATCH_ENTRIES, Shuffles

_SHUFFLES = 999
_MOST_TESTED = 10_000  # rows of each sample
LANDMARKS = 2000  # rows whose span is searched for modes, if there are too many rows
LEAST_PIVOT = 1e-7  # a smaller pivot or weight would only magnify round-off
_FEW = 12  # landmarks that are enough to tell rows apart
# Rows this close, relative to the typical distance, are repeats. In one or two
# dimensions the first radius chains all the rows together, and the second is used.
_RADII = 0.02, 1e-4


def mode_pvalues(
    A: Operator, scores: Array, rng: np.random.Generator
) -> tuple[Array, int]:
    """P-values for modes with these scores on A's first rows; and repeats left out."""
    n, pvalues = len(scores), np.ones(scores.shape[1])
    rows = rng.permutation(np.flatnonzero(A.diagonal))
    drawn = np.r_[rows[rows < n][:_MOST_TESTED], rows[rows >= n][:_MOST_TESTED]]
    rows = _without_repeats(A, rng.permutation(drawn), n)
    own, other, real = rows[rows < n], rows[rows >= n], np.flatnonzero(scores.any(0))
    if min(len(own), len(other)) < 2 or not len(real):
        return pvalues, len(drawn) - len(rows)
    first, second = (rng.permutation(np.r_[own[k::2], other[k::2]]) for k in (0, 1))
    B = A.take(rows := np.r_[first, second])
    count = int(min(LANDMARKS, len(first), np.sqrt(A.floats / 8)))
    root = Root.of_features(B)
    if landmarks := B.factor.width() > count:
        root = Root.of_landmarks(B, np.arange(count), LEAST_PIVOT)
    in_X, training = rows < n, np.arange(len(rows)) < len(first)
    added, taken = (root.moment(1.0 * training * w, landmarks) for w in (in_X, ~in_X))
    added, taken = added / (added.trace() or 1), taken / (taken.trace() or 1)
    values, vectors = leading_eigenpairs(added - taken, len(real))
    if (values > LEAST_PIVOT).any():
        F = np.vstack([*root.times(vectors[:, values > LEAST_PIVOT])])
        found = _max_t(F[~training], A.diagonal[second], second < n, rng)
        # Each mode of all the rows takes the p-value of a different one of these.
        ours, theirs = _matching(scores[rows[in_X]][:, real], F[in_X])
        pvalues[real[ours]] = found[theirs]
    return pvalues, len(drawn) - len(rows)


def _without_repeats(A: Operator, rows: Indices, n: int) -> Indices:
    """The first of each set of repeats among these rows, which are in random order.

    X is the first n samples. If both samples repeat the same values, or there are few
    values, the data are discrete: repeats are then independent draws, and all are kept.
    """
    C = A.take(rows).correlations()[0]
    root = Root.of_landmarks(C, np.arange(len(C))[:_FEW], LEAST_PIVOT)
    points = np.vstack([*root.times(np.eye(root.width))])
    spread = np.sqrt(2 * points.var(axis=0).sum()) + 1e-9
    for radius in _RADII:
        # On a fine grid, so that many equal rows cost no more than one.
        grid = np.round(4 * points / (radius * spread))
        cells, places = np.unique(grid, axis=0, return_inverse=True)
        kinds = DBSCAN(4, min_samples=1).fit_predict(cells)[places.ravel()]
        in_X, in_all = np.bincount(kinds, rows < n), np.bincount(kinds)
        shared = in_all[(in_X > 1) & (in_all - in_X > 1)].sum()
        if shared < 0.05 * len(rows) and len(in_all) ** 2 > 4 * len(rows):
            return rows[np.sort(np.unique(kinds, return_index=True)[1])]
    return rows


@dataclass
class _Weights:
    """How much more of each mode X has than the reference, up to a factor."""

    squares: Array  # each row's squared scores, centred
    in_X: Array
    batch_size: int

    def __call__(self, permutations: Indices, /) -> Array:
        return self.in_X[permutations] @ self.squares


def _max_t(
    scores: Array, diagonal: Array, in_X: Any, rng: np.random.Generator
) -> Array:
    """A permutation test of each weight, by Westfall and Young's max-T method."""
    squares = np.square(scores) / diagonal.mean()
    squares -= np.outer(diagonal, squares.sum(axis=0) / diagonal.sum())
    statistics = _Weights(squares, 1.0 * in_X, BATCH_ENTRIES // len(in_X))
    weights = Shuffles(Exchangeable(len(in_X)), _SHUFFLES, rng).score(statistics)
    weights /= np.linalg.norm(squares, axis=0) + 1e-9
    return np.mean(weights.max(axis=1, keepdims=True) >= weights[0] - 1e-6, axis=0)


def _matching(first: Array, second: Array) -> tuple[Indices, Indices]:
    """Pairs of columns, one of each, with the highest squared correlations in all."""
    centred = (F - F.mean(axis=0) for F in (first, second))
    U, V = (F / (np.linalg.norm(F, axis=0) + 1e-12) for F in centred)
    return linear_sum_assignment(np.square(U.T @ V), maximize=True)
