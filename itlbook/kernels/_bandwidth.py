"""Choosing and checking the width of a kernel."""

from bisect import bisect_right
from typing import Any

import numpy as np

from itlbook._core.arrays import check_vector, open_table
from itlbook._core.memory import row_chunks
from itlbook._core.options import check_choice, check_positive
from itlbook._core.roundoff import merge_round_off
from itlbook._core.stored import per_row
from itlbook._core.tables import dense, median_in_place
from itlbook._core.types import Array, Indices, Table
from itlbook.kernels._distances import centred, cityblock_distances, squared_distances

_FEW_ROWS = 500  # with one column and more rows, bisection beats listing all pairs
_MAX_ROWS = 5000  # the most rows whose distances are listed; they take 100 MB
_UP_TO_32 = range(np.float64(32).view(np.int64))  # the bits of each float from 0 to 32


def median_bandwidth(X: Any, *, metric: str = "euclidean") -> float:
    """The median of the nonzero distances between rows: the default ``sigma``.

    It scales with the data, so a sample and a shrunken copy get the same Gram matrix.
    **To compare the diversity of samples, give them one shared** ``sigma``, such as
    this function's value on the reference sample.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d) or (n,)
        One row per sample.
    metric : {"euclidean", "cityblock"}, default="euclidean"
        The distance. The Gaussian kernel uses the first, the Laplacian the second.

    Returns
    -------
    float
        A positive number that does not depend on the order of the rows. If all rows are
        equal, every bandwidth gives the same matrix, and the result is 1.

    Notes
    -----
    Rows that differ by round-off alone, as 0.3 does from 0.1 + 0.2, count as equal.

    With more than 5,000 rows, it uses 5,000 that are evenly spaced in their order along
    a fixed direction. The result is typically within 1% of the full median.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.median_bandwidth([0, 0, 0, 0, 0, 3])
    3.0
    """
    check_choice(metric, "metric", ("euclidean", "cityblock"))
    return median_distance(open_table(X, convert=False), metric)


def median_distance(table: Table, metric: str) -> float:
    """`median_bandwidth` of a table that has been checked, in its own precision."""
    points = centred(merge_round_off(_spread_rows(table)))
    # A power of two keeps squares in range without rounding anything.
    unit = 2.0 ** (np.frexp(abs(points).max())[1] - 1)
    points = points / unit
    if points.shape[1] == 1 and points.shape[0] > _FEW_ROWS:
        return float(unit * _median_on_a_line(np.sort(dense(points)[:, 0]))) or 1.0
    measure = squared_distances if metric == "euclidean" else cityblock_distances
    n = points.shape[0]
    strips = (
        np.triu(measure(points[rows], points[rows.start :]), 1)
        for rows in row_chunks(n, n, 2**19)
    )
    distances = np.concatenate([strip[strip > 0] for strip in strips])
    if metric == "euclidean":
        np.sqrt(distances, out=distances)
    if not len(distances):
        return 1.0
    return float(unit * median_in_place(distances))


def _median_on_a_line(x: Array) -> float:
    """The median nonzero distance of sorted numbers in (-2, 2), or 0 if none is."""
    firsts = np.searchsorted(x, x, "right")

    def ends(bits: int) -> Indices:  # positive floats are in the order of their bits
        return np.searchsorted(x, x + np.int64(bits).view(np.float64), "right")

    def kth(k: int) -> float:
        bits = bisect_right(_UP_TO_32, k, key=lambda b: np.sum(ends(b) - firsts))
        return float(np.max(x[ends(bits) - 1] - x))

    total = int(np.sum(len(x) - firsts))
    return (kth((total - 1) // 2) + kth(total // 2)) / 2


def _spread_rows(table: Table) -> Table:
    n, d = table.shape
    if n <= _MAX_ROWS:
        return table[:]
    # Sorting by content makes the choice of rows independent of their order.
    direction = np.sin(np.arange(1.0, d + 1) ** 2)
    order = np.argsort(per_row(table, lambda rows: rows @ direction))
    return table[order[np.linspace(0, n - 1, _MAX_ROWS).round().astype(int)]]


def check_sigma(sigma: Any, n_columns: int, labels: list[Any] | None) -> float | Array:
    """One positive bandwidth, or one for each column."""
    if np.ndim(sigma) == 0:
        return check_positive(sigma, "sigma")
    widths = check_vector(sigma, "sigma", n_columns, "columns of X", labels)
    check_positive(widths.min(), "sigma")
    return widths
