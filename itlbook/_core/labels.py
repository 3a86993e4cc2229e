"""Reading class labels."""

from collections.abc import Sequence
from decimal import Decimal
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itlbook._core.errors import name_rows
from itlbook._core.frames import Column, as_frame, columns_of, plain
from itlbook._core.text import refuse_misspelt_labels
from itlbook._core.types import Indices


def label_columns(y: Any, name: str = "y") -> list[Column]:
    """The columns of y, with none missing. Together they make a composite label."""
    y = plain(y, name)
    if (frame := as_frame(y)) is not None:
        parts = columns_of(y, frame)
    elif np.ma.is_masked(y):
        raise ValueError(f"{name} has masked labels; drop those rows first.")
    else:
        # As objects, a list's 1 and "1" stay apart and its NaN does not become "nan".
        parts = [Column(np.asarray(y, object if isinstance(y, list | tuple) else None))]
    shape = parts[0].values.shape if parts else (0,)
    if len(shape) not in (1, 2) or 0 in shape:
        raise ValueError(
            f"{name} must hold one label per sample, and at least one; "
            f"got shape {shape}."
        )
    return [
        part._replace(values=_complete(values, part.title(name)))
        for part in parts
        for values in part.values.reshape(shape[0], -1).T
    ]


def encode_labels(y: Any, name: str = "y") -> Indices:
    """Class codes 0, 1, ... in order of first appearance, whatever the labels' type."""
    return join_codes([encode_column(c, name) for c in label_columns(y, name)])


def join_codes(columns: Sequence[Indices]) -> Indices:
    """A class for each combination of codes that occurs."""
    return reduce(lambda a, b: first_seen(a * (b.max() + 1) + b), columns)


def encode_column(column: Column, name: str) -> Indices:
    """The codes of one column, which must not be a quantity."""
    if has_fractions(column):
        raise ValueError(
            f"{column.title(name)} holds continuous values where classes are expected "
            "(Unknown label type: continuous). Bin them, or convert them to strings if "
            "each value is a class. For real values, use gram(values, 'gaussian')."
        )
    if column.values.dtype.kind not in "OUT":
        return first_seen(column.values)
    seen: dict[Any, int] = {}
    codes = [seen.setdefault(value, len(seen)) for value in column.values.tolist()]
    if not column.is_category:
        refuse_misspelt_labels(list(seen), column.title(name))
    return np.array(codes, np.intp)


def has_fractions(column: Column) -> bool:
    """Whether a column that is not categorical holds numbers that are not whole."""
    values = column.values
    if column.is_category or values.dtype.kind not in "fO":
        return False
    if values.dtype.kind == "f":
        return bool(np.any(values != np.round(values)))
    return any(is_number(v) and v != int(v) for v in set(values))


def is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal)


def _complete(labels: NDArray[Any], name: str) -> NDArray[Any]:
    if labels.dtype.kind == "O":
        # An array of one number is compared by identity, if it can be hashed at all.
        if any(hasattr(kind, "__dlpack__") for kind in set(map(type, labels))):
            items = (v.item() if hasattr(v, "__dlpack__") else v for v in labels)
            labels = np.fromiter(items, object)
        missing = np.array([is_missing(label) for label in labels])
    else:
        missing = ~np.isfinite(labels) if labels.dtype.kind in "fmM" else np.zeros(0)
    if missing.any():
        raise ValueError(
            f"{name} has a missing label in {name_rows(np.flatnonzero(missing))}; "
            "drop those rows or give them a class of their own."
        )
    return labels


def first_seen(labels: NDArray[Any]) -> Indices:
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def is_missing(label: Any) -> bool:
    try:
        return bool(label is None or label != label or label in (np.inf, -np.inf))
    except TypeError:  # pandas.NA has no truth value
        return True
