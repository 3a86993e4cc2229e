"""Columns of any type as points, and targets of any kind as classes.

A column's coordinates are the rows of an array of shape (m, n). They are centred, and
their variances sum to 1, so that one Gaussian kernel serves every column.
"""

import numpy as np
from scipy import stats

from itlbook._core.arrays import check_table
from itlbook._core.fields import Field, read_field
from itlbook._core.frames import Column
from itlbook._core.labels import has_fractions, join_codes
from itlbook._core.roundoff import merge_round_off
from itlbook._core.types import Array, Indices

MOST_COORDINATES = 32  # for one column of labels
_NEGLIGIBLE_SPREAD = 1e-8  # a smaller standard deviation is round-off
_GAP = 3**0.5  # half the range of standardised ranks
_JOINED_ROWS = 10  # the least mean size of the classes of outputs that are joined


def coordinates(field: Field) -> Array:
    """Ranks for numbers, and corners of a simplex for labels and missing values."""
    if field.numbers is None or field.is_labels:
        return corners(field.codes)
    known = ~np.isnan(field.numbers)
    if known.all():
        return _ranks(field.numbers)
    Z = np.zeros((2, len(known)))
    Z[0, known], Z[1] = _ranks(field.numbers[known]), _GAP * (known.mean() - known)
    return _unit_variance(Z)


def corners(codes: Indices) -> Array:
    """Labels as points, all equally far apart."""
    count = codes.max() + 1
    if count == len(codes):  # an identifier says nothing of any other row
        return np.zeros((1, len(codes)))
    if count <= 2:
        return _ranks(codes)
    if count <= MOST_COORDINATES:
        points = np.eye(count)
    else:  # random directions, which are nearly at right angles
        points = np.random.default_rng(0).normal(size=(MOST_COORDINATES, count))
        points /= np.linalg.norm(points, axis=0)
    Z = points[:, codes]
    return _unit_variance(Z - Z.mean(axis=1, keepdims=True))


def residuals(columns: list[Array], chosen: Array) -> list[Array]:
    """What a linear fit on `chosen` leaves unexplained of each column."""
    _, lengths, basis = np.linalg.svd(chosen, full_matrices=False)
    basis = basis[lengths > _NEGLIGIBLE_SPREAD * lengths[0]]
    return [_unit_variance(Z - np.dot(Z @ basis.T, basis)) for Z in columns]


def _ranks(values: Array | Indices) -> Array:
    return _unit_variance((stats.rankdata(values)[None] - 0.5) / len(values) - 0.5)


def _unit_variance(Z: Array) -> Array:
    """Centred coordinates rescaled; if they are round-off alone they become zero."""
    spread = np.sqrt(np.vdot(Z, Z) / Z.shape[1])
    return Z / spread if spread > _NEGLIGIBLE_SPREAD else np.zeros_like(Z[:1])


def real_values(column: Column, target: str) -> Array | None:
    """One column of y as numbers, or None if it is to be read as classes."""
    values = column.values
    if target == "auto":
        distinct = set(values.tolist())
        many = len(distinct) > max(10, 2 * np.sqrt(len(values)))
        if not many and all(str(value).isdecimal() for value in distinct):
            return None  # classes, whether they are numbers or text
        field = read_field(column, "y")
        if field.numbers is not None and (many or has_fractions(column)):
            values, target = field.numbers, "real"
    if target != "real":
        return None
    return merge_round_off(check_table(values, "y", convert=False))[:, 0]


def quartile_classes(values: Array, columns: list[Array]) -> Indices:
    """Real values cut into classes at the quartiles, and at any tail from `_tail`.

    A value shared by over a quarter of the rows, as zero often is, gets its own class.
    """
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    rest, codes = 4 * counts[places] <= len(values), places + 4
    codes[rest] = (stats.rankdata(values[rest]) - 0.5) * 4 // max(1, rest.sum())
    return join_codes([codes, _tail(values, columns), _tail(-values, columns)])


def _tail(values: Array, columns: list[Array]) -> Indices:
    """1 for the lowest values, if some feature separates them from all the others.

    For each coordinate, find the cut with the largest between-group sum of squares, as
    in a CUSUM test. A trend puts that cut near the median, and a rare cause in the
    outer eighth. Always cutting there would lower the power to find other features.
    """
    n, order = len(values), np.argsort(values)
    sizes = np.flatnonzero(np.diff(values[order])) + 1
    weights = n / (sizes * (n - sizes))
    # A threshold that the best cut of the best coordinate seldom reaches by chance.
    best, size = 2 * np.log(1000 * sum(map(len, columns), 1)), 0
    for Z in columns if len(sizes) else []:
        # Clipped, so that one or two rows with a rare value are never enough.
        spreads = Z.std(axis=1, keepdims=True) + _NEGLIGIBLE_SPREAD
        V = np.clip(Z[:, order] / spreads, -3, 3)
        sums = np.cumsum(V - V.mean(axis=1, keepdims=True), axis=1)[:, sizes - 1]
        squares = np.max(sums**2 * weights, axis=0)
        if squares.max() > best and 8 * sizes[squares.argmax()] <= n:
            best, size = squares.max(), sizes[squares.argmax()]
    return (values < values[order[size]]).astype(np.intp)


def join_outputs(outputs: list[Indices]) -> list[Indices]:
    """Several outputs' classes, joined as far as the rows allow."""
    groups = outputs[:1]
    for classes in outputs[1:]:
        joined = join_codes([groups[-1], classes])
        # One-hot columns add a single class each.
        most = max(len(joined) / _JOINED_ROWS, groups[-1].max() + classes.max() + 1)
        groups[-1:] = [joined] if joined.max() + 1 <= most else [groups[-1], classes]
    return groups
