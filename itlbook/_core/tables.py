"""Arithmetic that is the same for dense and sparse tables."""

import sys

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from itlbook._core.memory import require_memory, row_chunks
from itlbook._core.types import Array, Table

# With several threads, OpenBLAS overruns a buffer and crashes in a symmetric product
# (syrk), and so in Cholesky's method, from a side of about 15,000 (its issue 2821).
LARGEST_SYMMETRIC = 8192
# Arithmetic on subnormal numbers is slow. Entries of a kernel that go into matrix
# products are kept above this, which times a small weight is still normal in float32.
NEGLIGIBLE = 1e-25
LARGEST_EXPONENT = -float(np.log(NEGLIGIBLE))


def dense(table: Table) -> Array:
    """A few rows or one column of a table, as an ndarray."""
    return table.toarray() if sparse.issparse(table) else table


def as_dense(X: Table, remedy: str) -> Array:
    """The table as an ndarray, for a method that needs one, if memory allows."""
    if not sparse.issparse(X):
        return X
    require_memory(X.shape[0] * X.shape[1], "A dense copy of the sparse X", remedy)
    return X.toarray()


def scale_columns(table: Table, factors: Array) -> Table:
    """A new table, with each column multiplied by its factor."""
    if not sparse.issparse(table):
        return table * factors
    scaled = table.copy()
    scaled.data *= factors[scaled.indices]
    scaled.eliminate_zeros()
    return scaled


def squared_norms(X: Table) -> Array:
    """The squared length of each row."""
    if sparse.issparse(X):
        return X.multiply(X).sum(axis=1)
    if X.dtype == np.float64:
        return np.einsum("ij,ij->i", X, X)
    # Converting a few rows at a time, in the cache, is twice as quick as einsum's way.
    norms = np.empty((len(X), 1, 1))
    for chunk in row_chunks(len(X), X.shape[1], 2**15):
        rows = X[chunk].astype(np.float64)
        np.matmul(rows[:, None], rows[..., None], out=norms[chunk])
    return norms.ravel()


def inner_products(A: Table, B: Table) -> Array:
    """``A @ B.T``, as a dense array."""
    if not (isinstance(A, np.ndarray) and isinstance(B, np.ndarray)):
        return safe_sparse_dot(A, B.T, dense_output=True)
    # NumPy sends a product of one array with itself to the symmetric routine.
    if len(A) > LARGEST_SYMMETRIC and np.may_share_memory(A, B):
        B = B.copy(order="K")
    return A @ B.T


def decay(distances: Array, rate: float) -> Array:
    """``exp(-rate * distances)``, in place."""
    distances *= -min(rate, sys.float_info.max)  # 0 times inf is NaN
    return np.exp(distances, out=distances)


def median_in_place(values: Array) -> float:
    """``np.median``, several times faster: NumPy vectorises a single partition only."""
    values.partition(middle := len(values) // 2)
    return float(values[middle] + values[: (len(values) + 1) // 2].max()) / 2
