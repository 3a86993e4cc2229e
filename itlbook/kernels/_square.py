"""Checks on square matrices, and the round-off that they are allowed."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from scipy import sparse

from itlbook._core.arrays import as_numeric, check_table
from itlbook._core.frames import column_labels, matching_order, row_labels
from itlbook._core.memory import row_chunks
from itlbook._core.types import DOUBLE, SINGLE, Table

TILE = 256  # fits in the cache
USE_GRAM = "To build a Gram matrix from data, call itlbook.gram(X)."


def slack(precision: float) -> float:
    """The relative error allowed in an entry.

    A float64 matrix may have been computed in float32, so all get that much.
    """
    return max(16 * SINGLE, precision)


def upper_tiles(n: int, side: int = TILE) -> Iterator[tuple[slice, slice]]:
    """Tiles that cover the upper triangle."""
    return combinations_with_replacement(row_chunks(n, 1, side), 2)


def count_upper_tiles(n: int, side: int) -> int:
    """How many `upper_tiles` there are, without making them."""
    return comb(-(-n // side) + 1, 2)


def panel_side(columns: int) -> int:
    """How many samples are worth reading at once, if each has so many numbers."""
    return TILE * int(np.clip(2**21 // (TILE * max(1, columns)), 1, 8))


def check_square(A: Any, name: str) -> tuple[Table, float]:
    """A finite square table in its own dtype, and its precision."""
    matrix = A if sparse.issparse(A) else as_numeric(A, name)
    if matrix.ndim > 2 and matrix.shape[-1] == matrix.shape[-2]:
        raise ValueError(
            f"{name} is a stack of matrices, of shape {matrix.shape}. Make one call "
            "for each, as in [entropy(K) for K in stack]."
        )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"{name} must be a square Gram matrix, but its shape {matrix.shape} "
            f"suggests a data table. {USE_GRAM}"
        )
    rows, columns = row_labels(A), column_labels(A)
    if rows is not None and columns is not None and set(rows) == set(columns):
        matrix = matrix[:, matching_order(columns, list(rows), name, "its index")]
    precision = np.finfo(matrix.dtype).eps if matrix.dtype.kind == "f" else DOUBLE
    return check_table(matrix, name, convert=False), max(DOUBLE, float(precision))


def is_symmetric(matrix: Table, precision: float) -> bool:
    """Whether a square table equals its transpose, round-off aside."""
    if sparse.issparse(matrix):
        gap = abs(matrix - matrix.T).max()
    else:
        gap = max(
            np.abs(np.subtract(matrix[i, j], matrix[j, i].T, dtype=np.float64)).max()
            for i, j in upper_tiles(len(matrix))
        )
    size = max(float(matrix.max()), -float(matrix.min()))
    return bool(gap <= slack(precision) * size)


def check_symmetric(matrix: Table, precision: float, name: str) -> None:
    """Refuse a square table that differs from its transpose."""
    if not is_symmetric(matrix, precision):
        raise ValueError(
            f"{name} is not symmetric, so it is not a Gram matrix. {USE_GRAM}"
        )
