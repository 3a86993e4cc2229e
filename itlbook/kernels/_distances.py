"""Fast distances that are free of cancellation, and kernels that decay with them."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import manhattan_distances

from itlbook._core.memory import row_chunks
from itlbook._core.stored import transformed
from itlbook._core.tables import LARGEST_EXPONENT, decay, inner_products, squared_norms
from itlbook._core.types import Array, Table
from itlbook.simplex._pairwise import angles

# Up to this many columns, subtracting directly is as fast as a matrix product.
_FEW_COLUMNS = 4
# A squared distance below this share of a squared norm has lost over six bits.
_CANCELLED = 2.0**-5
GAUSSIAN_RATE = 0.5  # at unit bandwidth


def centred(X: Table, sigma: Array | float = 1.0) -> Table:
    """A centred float64 copy in units of `sigma`. Sparse rows are not centred."""
    if sparse.issparse(X):
        X = X.astype(np.float64)
        X.data /= np.broadcast_to(sigma, X.shape[1])[X.indices]
        return X
    # A median, because one wild row would drag the mean away from all the others.
    centre = np.median(X[:: max(1, len(X) // 512)].astype(np.float64), axis=0)
    return transformed(X, partial(_standardised, centre, sigma))


def _standardised(centre: Array, sigma: Array | float, rows: Table) -> Array:
    points = np.subtract(rows, centre, dtype=np.float64)
    points /= sigma
    return points


def squared_distances(X: Table, Y: Table, *, repair: bool = True) -> Array:
    """Squared Euclidean distances between rows, exactly 0 between equal ones.

    Without `repair`, their error is the round-off in the squared norms.
    """
    dense = not sparse.issparse(X)
    if dense and X.shape[1] <= _FEW_COLUMNS:
        return cdist(X, Y, "sqeuclidean")
    with np.errstate(over="ignore", invalid="ignore"):
        norms = squared_norms(X)[:, None]
        distances = inner_products(-2 * X, Y)
        distances += norms
        distances += squared_norms(Y)
        if not repair:
            return distances
        # Negated, so that a NaN from overflowing norms is recomputed too.
        inexact = np.flatnonzero(~(distances >= _CANCELLED * norms))
        if dense and len(inexact) > distances.size // 8:
            return cdist(X, Y, "sqeuclidean")
        rows, cols = np.divmod(inexact, distances.shape[1])
        for part in row_chunks(len(rows), X.size // X.shape[0]):
            i, j = rows[part], cols[part]
            distances[i, j] = squared_norms(X[i] - Y[j])
    return distances


def half_squared_distances(X: Table, Y: Table) -> Array:
    """For rows of unit length, 1 minus the cosine of their angle."""
    return squared_distances(X, Y) / 2


def arc_lengths(X: Table, Y: Table) -> Array:
    """The angles between rows of unit length."""
    return angles(half_squared_distances(X, Y))


def cityblock_distances(X: Table, Y: Table) -> Array:
    """Sums of absolute differences between rows."""
    if not sparse.issparse(X):
        return cdist(X, Y, "cityblock")
    # Rebuilding as a matrix narrows the indices to the 32 bits that sklearn needs.
    X, Y = (sparse.csr_matrix((Z.data, Z.indices, Z.indptr), Z.shape) for Z in (X, Y))
    return manhattan_distances(X, Y)


def gaussian(Y: Array, Z: Array) -> Array:
    """The Gaussian kernel for inner loops, on points that are centred and scaled."""
    distances, rate = squared_distances(Y, Z, repair=False), GAUSSIAN_RATE
    return decay(distances.clip(0.0, LARGEST_EXPONENT / rate, out=distances), rate)
