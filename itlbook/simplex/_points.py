"""Rows of counts as points on the simplex."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from itlbook._core.arrays import check_table
from itlbook._core.errors import name_rows
from itlbook._core.frames import entry_labels, matching_order
from itlbook._core.stored import per_row
from itlbook._core.tables import dense
from itlbook._core.types import Array, Table

COUNT_FIRST = "For raw text, count the words first, as with CountVectorizer."


def check_nonnegative(
    X: Any, name: str, read: Callable[..., Table] = check_table
) -> Table:
    """A table of counts in which rows may be empty. A 1-D input is one row."""
    table = read(X, name, vector="row", remedy=COUNT_FIRST)
    negative = np.flatnonzero(per_row(table, lambda rows: (rows < 0).sum(axis=1)))
    if len(negative):
        raise ValueError(
            f"{name} has a negative value in {name_rows(negative)}; points on the "
            "simplex are counts or probabilities. Do not centre or standardise them."
        )
    return table


def check_counts(X: Any, name: str, read: Callable[..., Table] = check_table) -> Table:
    """A table whose every row can be divided by its sum. A 1-D input is one row."""
    table = check_nonnegative(X, name, read)
    empty = np.flatnonzero(per_row(table, _row_maxima) == 0)
    if len(empty):
        raise ValueError(
            f"{name} is all zero in {name_rows(empty)}, and an empty document is not a "
            "point on the simplex. Drop those rows."
        )
    return table


def check_points(X: Any, name: str) -> Table:
    """A new table whose rows sum to 1, sparse if `X` is."""
    return proportions(check_counts(X, name))


def check_point(p: Any, name: str) -> Table:
    """One point, as a table of one row."""
    P = check_points(p, name)
    if P.shape[0] != 1:
        raise ValueError(
            f"{name} must be one point, a vector of counts or probabilities; got "
            f"{P.shape[0]} rows."
        )
    return P


def match(P: Table, Q: Table, **sources: Any) -> tuple[Table, Table]:
    """Two tables over the same outcomes, both dense or both sparse.

    `sources` are the two arguments that they were read from, which may have labels.
    """
    names, (wanted, found) = list(sources), map(entry_labels, sources.values())
    order = matching_order(found, wanted, names[1], names[0])
    Q = Q if isinstance(order, slice) else Q[:, order]
    if P.shape[1] != Q.shape[1]:
        raise ValueError(
            f"{names[0]} has {P.shape[1]} outcomes (columns) and {names[1]} has "
            f"{Q.shape[1]}; use the same vocabulary for both."
        )
    if sparse.issparse(P) != sparse.issparse(Q):
        return sparse.csr_array(P), sparse.csr_array(Q)
    return P, Q


def check_pair(
    X: Any, Y: Any, check: Callable[[Any, str], Table] = check_points
) -> tuple[Table, Table]:
    """Two matching tables, or the same one twice if `Y` is None."""
    P = check(X, "X")
    return (P, P) if Y is None or Y is X else match(P, check(Y, "Y"), X=X, Y=Y)


def check_room(P: Table, name: str) -> int:
    """The number of outcomes, which must be at least two."""
    if P.shape[1] < 2:
        raise ValueError(
            f"{name} has one column, and the simplex of one outcome is a single point. "
            "For a probability p of two outcomes, pass the row (p, 1 - p)."
        )
    return int(P.shape[1])


def square_root(P: Table) -> Table:
    """Points of the simplex as unit vectors."""
    return P.sqrt() if sparse.issparse(P) else np.sqrt(P)


def _row_maxima(table: Table) -> Array:
    return dense(table.max(axis=1)).ravel()


def _divide_rows(table: Table, divisors: Array) -> Table:
    if not sparse.issparse(table):
        return np.divide(table, divisors[:, None], order="C")
    data = table.data / np.repeat(divisors, np.diff(table.indptr))
    return sparse.csr_array((data, table.indices, table.indptr), shape=table.shape)


def proportions(table: Table) -> Table:
    """A new table, with each row divided by its sum."""
    # Dividing by a power of two is exact, and keeps the sums from overflowing.
    table = _divide_rows(table, np.ldexp(0.5, np.frexp(_row_maxima(table))[1]))
    return _divide_rows(table, table.sum(axis=1))
