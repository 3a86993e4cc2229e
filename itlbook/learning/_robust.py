"""Clipping outliers and removing units, either of which could dominate a metric."""

import numpy as np
from scipy import sparse

from itlbook._core.types import Array, Indices, Table
from itlbook.kernels._distances import centred, squared_distances

WILD = 12  # for normal data, 20 deviations: beyond that, one value can mislead CEML
_ONE_UNIT = 10  # the largest ratio of spreads among columns that seem to share a unit
_JUDGED_ROWS = 1000  # whose nearest neighbours compare two scalings


def winsorized(X: Table, jump: float = 3) -> Table:
    """X with each outlier replaced by the nearest ordinary value of its column.

    A value is an outlier if it is `WILD` times as far from the median as nine tenths of
    the column, or `jump` times as far as all the nearer values. A sparse table keeps
    its zeros: if they are outliers, the column is shifted, which changes no distance.
    """
    if not sparse.issparse(X):
        return X.clip(*np.transpose([_tame_range(column, jump) for column in X.T]))
    (n, d), by_column = X.shape, X.tocsc()
    bounds = np.tile([-np.inf, np.inf], (d, 1))
    for j in np.flatnonzero(np.diff(by_column.indptr) > 1):
        stored = by_column.data[by_column.indptr[j] : by_column.indptr[j + 1]]
        # More zeros than ten for each other value would not change the range.
        zeros = np.zeros(min(n - len(stored), 10 * len(stored)))
        bounds[j] = _tame_range(np.append(stored, zeros), jump)
    X, (low, high) = X.copy(), bounds[X.indices].T
    X.data = X.data.clip(low, high) - np.clip(0, low, high)
    return X


def _tame_range(values: Array, jump: float) -> tuple[float, float]:
    """The least and the greatest value of a column that are not outliers."""
    last = len(values) - 1
    distances = abs(values - np.partition(values, last // 2)[last // 2])
    place, middle = last * 9 // 10, last - int(np.count_nonzero(distances)) // 2
    if middle > place:
        # In a column that is nearly all one value, the median of the others sets the
        # scale. They are too few for a jump among them to mean anything.
        place, jump = middle, WILD
    outer = np.sort(np.partition(distances, place)[place:])
    wild = outer[1:] > np.minimum(WILD * outer[0], jump * outer[:-1])
    tame = values[distances < outer[1:][wild].min(initial=np.inf)]
    return tame.min(), tame.max()


def column_units(X: Array, classes: Indices) -> Array:
    """The columns' standard deviations if their units are mixed, and otherwise ones.

    Pixels and principal components share a unit, and standardising would only magnify
    their noise. Spreads that are far apart suggest mixed units, unless a sign test
    finds that one of the two scalings classifies better by nearest neighbour.
    """
    varies = np.ptp(X, axis=0) > 0
    spreads = np.where(varies, X.std(axis=0), 1)
    mixed = varies.any() and spreads[varies].max() > _ONE_UNIT * spreads[varies].min()
    rows = np.argsort(classes, kind="stable")[:: 1 + len(X) // _JUDGED_ROWS]
    as_given, standardised = (
        _agrees_with_nearest(centred(X[rows], units), classes[rows])
        for units in (1.0, spreads)
    )
    gain = standardised.sum() - as_given.sum()
    if gain**2 > 4 * np.sum(standardised != as_given):  # two standard errors
        mixed = gain > 0
    return spreads if mixed else np.ones_like(spreads)


def _agrees_with_nearest(X: Array, classes: Indices) -> Array:
    distances = squared_distances(X, X)
    np.fill_diagonal(distances, np.inf)
    return classes[distances.argmin(axis=1)] == classes
