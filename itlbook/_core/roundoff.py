"""Values that differ by round-off alone, such as 0.3 and 0.1 + 0.2.

Whatever takes its scale from the data (a median, a variance, a rank) would magnify
such differences until they outweighed the real ones.
"""

import numpy as np
from scipy import sparse

from itlbook._core.memory import row_chunks
from itlbook._core.types import SINGLE, Array, Table

# The round-off of a few operations with some cancellation, relative to a column's size.
_IN_DOUBLE, _IN_SINGLE = 2.0**-38, 2.0**-18
# Values are merged only if all other differences are this many times larger.
_CLEARANCE = 1000


def merge_round_off(table: Table) -> Table:
    """The table in float64, with such values made equal. It is copied if need be."""
    tolerance = _IN_SINGLE if table.dtype.itemsize <= 4 else _IN_DOUBLE
    original, table = table, table.astype(np.float64, copy=False)
    if original.dtype.kind != "f":
        return table
    if sparse.issparse(table):
        values = np.unique(np.append(table.data, 0))
        near = np.diff(values) <= tolerance * abs(values).max()
        suspects = np.isin(table.data, [values[1:][near], values[:-1][near]])
        if not suspects.any():
            return table
        table, affected = table.tocsc(), np.unique(table.indices[suspects])
        for j in affected:
            stored = table.data[table.indptr[j] : table.indptr[j + 1]]
            stored[:] = _merged(stored, table.shape[0] - len(stored), tolerance)
        return table.tocsr()
    for columns in row_chunks(*table.shape[::-1]):
        ordered = np.sort(table[:, columns].T.copy(order="C"))
        gaps = np.diff(ordered)
        largest = abs(ordered).max(axis=1, keepdims=True)
        near = (gaps > 0) & (gaps <= max(tolerance, SINGLE) * largest)
        for j in columns.start + np.flatnonzero(near.any(axis=1) & ~gaps.all(axis=1)):
            merged = _merged(table[:, j], 0, tolerance)
            if not np.array_equal(merged, table[:, j]):
                table = table.copy() if table is original else table
                table[:, j] = merged
    return table


def _merged(column: Array, n_zeros: int, tolerance: float) -> Array:
    """A column's stored values, merged if it is plainly a few values with noise."""
    values, places = np.unique(np.append(column, [0][:n_zeros]), return_inverse=True)
    values = _merge_single_copies(values)
    # A quantile, so that a wild outlier does not make noise of all the rest.
    size = np.quantile(abs(values), 0.9, method="lower")
    noise, gaps = tolerance * np.maximum(abs(values), size), np.diff(values)
    starts = np.append(True, gaps > noise[1:])
    runs = np.cumsum(starts) - 1
    noisy = np.bincount(runs)[runs] > 1
    counts = np.bincount(places) + (values == 0) * max(0, n_zeros - 1)
    firsts = values[starts][runs]
    short = (values == np.round(values)) | (values == np.round(values, 6))
    if (
        np.any(short[1:] & short[:-1] & ~starts[1:] & (gaps > 0))  # these are exact
        or 2 * noisy.sum() > counts[noisy].sum()  # round-off repeats itself
        or np.any(values - firsts > noise)
        or np.any((gaps < _CLEARANCE * noise[1:])[starts[1:]])
    ):
        return column
    firsts[np.isin(runs, runs[values == 0])] = 0  # as a sparse column needs
    return firsts[places[: len(column)]]


def _merge_single_copies(values: Array) -> Array:
    """Sorted values, where 0.1 is made equal to its copy that went through float32."""
    with np.errstate(over="ignore"):
        singles = values.astype(np.float32)
    is_copy = (singles == values) & (values != np.round(values))
    same = np.r_[False, singles[1:] == singles[:-1], False]
    pairs = same[1:-1] & ~same[:-2] & ~same[2:] & (is_copy[1:] | is_copy[:-1])
    return np.r_[values[:1], np.where(pairs, values[:-1], values[1:])]
