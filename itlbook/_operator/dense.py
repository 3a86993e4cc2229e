"""Linear algebra on matrices that are held whole."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import linalg

from itlbook._core.memory import row_chunks
from itlbook._core.tables import LARGEST_SYMMETRIC, inner_products
from itlbook._core.types import DOUBLE, SINGLE, Array, Indices, Table
from itlbook.kernels._square import USE_GRAM, slack

_PANEL = 1024  # columns in each step of the blocked Cholesky factorisation
# Above this rank, factorising a large matrix column by column is too slow.
_WIDEST_BY_COLUMNS = 2048


def second_moment(rows: Table) -> Any:
    """ΦᵀΦ, which has the nonzero eigenvalues of ΦΦᵀ. `rows` is Φ, or a stack of Φ."""
    if rows.ndim == 2:
        return inner_products(rows.T, rows.T)
    large = rows.shape[2] > LARGEST_SYMMETRIC
    return rows.swapaxes(1, 2) @ (rows.copy() if large else rows)


def cholesky(K: Array) -> Array:
    """The lower triangular L with K = LLᵀ, in K's memory; or a ``LinAlgError``."""
    L, n = K.T, len(K)  # the same matrix, in LAPACK's order
    if n <= LARGEST_SYMMETRIC:
        return linalg.cholesky(L, lower=True, overwrite_a=True, check_finite=False)
    for panel in row_chunks(n, 1, _PANEL):
        done, below = slice(panel.start), slice(panel.stop, n)
        L[panel.start :, panel] -= L[panel.start :, done] @ L[panel, done].T
        L[panel, panel] = corner = linalg.cholesky(L[panel, panel], lower=True)
        if panel.stop < n:
            L[below, panel] = linalg.solve_triangular(
                corner, L[below, panel].T, lower=True
            ).T
        L[done, panel] = 0
    return L


def pivoted_cholesky(K: Array, tol: float) -> tuple[Array, Indices]:
    """F, and its pivots, such that no diagonal entry of K - FFᵀ exceeds `tol`.

    Each pivot is the largest diagonal entry that is left, which is stable down to
    round-off. ``F[pivots]`` is lower triangular. For a side over `LARGEST_SYMMETRIC`,
    use `low_rank_root`.
    """
    triangle, order, rank, _ = linalg.lapack.dpstrf(K.T, tol=tol, lower=1)
    triangle[:rank, :rank] *= np.tri(rank, dtype=bool)
    root = np.empty((len(K), rank))
    root[order - 1] = triangle[:, :rank]
    return root, order[:rank].astype(np.intp) - 1


def low_rank_root(K: Array, tol: float, most: int) -> Array | None:
    """The F of `pivoted_cholesky`, at any size; None if its rank exceeds `most`."""
    if len(K) <= LARGEST_SYMMETRIC:
        root, pivots = pivoted_cholesky(K, tol)
        return root if len(pivots) <= most else None
    most, rank = min(most, _WIDEST_BY_COLUMNS), 0
    columns, residual = np.empty((most, len(K))), K.diagonal().copy()
    while residual[pivot := int(residual.argmax())] > tol:
        if rank == most:
            return None
        columns[rank] = K[pivot] - columns[:rank, pivot] @ columns[:rank]
        columns[rank] /= np.sqrt(residual[pivot])
        residual -= columns[rank] ** 2
        rank += 1
    return columns[:rank].T.copy()


def eigenpairs(matrix: Array) -> tuple[Array, Array]:
    """Eigenvalues, smallest first, and eigenvectors. The matrix is overwritten."""
    driver = "evd" if len(matrix) > 1 else "ev"  # SciPy 1.13's "evd" fails on 1 x 1
    # The transpose is the same matrix in LAPACK's order, so it is not copied.
    return linalg.eigh(matrix.T, driver=driver, overwrite_a=True, check_finite=False)


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The last `count` of `eigenpairs`, in about half the time."""
    first = max(0, len(matrix) - count)
    # LAPACK's search for a subset fails, or finds too few, where eigenvalues tie.
    with suppress(linalg.LinAlgError):
        values, vectors = linalg.eigh(matrix, subset_by_index=(first, len(matrix) - 1))
        if len(values) == len(matrix) - first:
            return values, vectors
    values, vectors = eigenpairs(matrix.copy())
    return values[first:], vectors[:, first:]


def denoise(values: Array, side: int, precision: float, name: str) -> Array:
    """Eigenvalues with round-off set to zero; an error if it is more than that.

    `side` is the size of the largest matrix that was solved for them.
    """
    n, lowest, trace = len(values), values.min(), abs(values.sum())
    if -values[values < 0].sum() > slack(precision) * np.sqrt(n) * trace:
        evidence = f"at trace 1 it has the eigenvalue {lowest / (trace or 1):.3g}"
        raise indefinite_error(name, evidence)
    # Independent relative errors e in the entries move eigenvalues by about e * reach.
    reach = np.linalg.norm(values) * min(1, 4 / np.sqrt(n))
    floor = max(
        (side + 16) * DOUBLE * values.max(),
        precision * reach,
        # A negative eigenvalue shows float32 noise in data that are now float64.
        min(-2 * lowest, 4 * SINGLE * reach),
    )
    return np.where(values > floor, values, 0.0)


def indefinite_error(
    name: str, evidence: str = "its Cholesky factorisation meets a negative pivot"
) -> ValueError:
    return ValueError(
        f"{name} is not positive semidefinite: {evidence}, which round-off cannot "
        f"explain. {USE_GRAM} Among its kernels, only 'diffusion' can be indefinite."
    )
