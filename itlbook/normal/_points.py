"""Rows of a mean and a standard deviation as points of the half-plane."""

from typing import Any

import numpy as np

from itlbook._core.arrays import check_table
from itlbook._core.errors import name_rows
from itlbook._core.frames import entry_labels, matching_order, row_labels
from itlbook._core.tables import dense
from itlbook._core.types import Array

_TWO_COLUMNS = "Pass two columns: the mean, and then the standard deviation."


def check_pair(P: Any, Q: Any) -> tuple[Array, Array]:
    """Two tables of normal distributions, or the same one twice if `Q` is None."""
    first = check_normals(P, "P")
    if Q is None or Q is P:
        return first, first
    return first, check_normals(Q, "Q", like=entry_labels(P))


def check_normals(data: Any, name: str, like: list[Any] | None = None) -> Array:
    """A table of shape (n, 2). Labelled columns are put in the order of `like`."""
    table = check_table(data, name, vector="row", remedy=_TWO_COLUMNS)
    if table.shape[1] != 2:
        raise ValueError(
            f"{name} must have a normal distribution in each row; got shape "
            f"{table.shape}. {_TWO_COLUMNS}"
        )
    labels = entry_labels(data)
    order = matching_order(labels, like, name, "P")
    table = dense(table)[:, order]
    if labels is not None:
        rows = row_labels(data) if len(table) == 2 else None
        _check_names([labels[j] for j in np.arange(2)[order]], rows, name)
    if len(bad := np.flatnonzero(table[:, 1] <= 0)):
        raise ValueError(
            f"{name} has a standard deviation (its second column) that is not positive "
            f"in {name_rows(bad)}. Pass σ itself, not its logarithm or a standardised "
            "value. A point with σ = 0 is infinitely far from every normal "
            "distribution: drop such rows, or raise σ to the precision of the "
            "measurement."
        )
    return table


def _check_names(columns: list[Any], rows: Any, name: str) -> None:
    """Refuse a summary by pandas or polars that has its statistics in other places."""
    first, second = (c[-1] if isinstance(c, tuple) else c for c in columns)
    if second in ("mean", "var") or first == "std":
        raise ValueError(
            f"{name} has the columns {first!r} and {second!r}, but the mean must come "
            "first, and then the standard deviation, not a variance. Correct the "
            "columns, or pass an array if only their names are wrong."
        )
    if rows is not None and set(rows) == {"mean", "std"}:
        raise ValueError(f"{name} has a distribution in each column. Pass {name}.T.")
