"""Reading numbers, from whatever holds them."""

import textwrap
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from itlbook._core.errors import NotNumericError, check_not_empty, name_rows
from itlbook._core.frames import (
    as_frame,
    column_labels,
    columns_of,
    common_index,
    entry_labels,
    is_of,
    matching_order,
    plain,
    row_labels,
)
from itlbook._core.stored import Stored, in_storage, per_row, transformed
from itlbook._core.tables import dense
from itlbook._core.tensors import from_tensor
from itlbook._core.types import DOUBLE, LARGEST_EXACT, Array, Indices, Table

_USE_TABLE = (
    "For a table with text, dates or missing values, use gram(frame, 'table'); for "
    "class labels, use gram(values, 'label')."
)


def as_numeric(
    values: Any, name: str, *, remedy: str = _USE_TABLE, seconds: bool = True
) -> NDArray[Any]:
    """A dense array of real numbers in its own precision, not copied if possible.

    Durations become `seconds`, or else counts of their own unit. `remedy` says what
    to do about text.
    """
    values = plain(values, name)
    if (frame := as_frame(values)) is None:
        return _exact(_numbers(values, name, remedy, seconds), name)
    kinds = set(frame.schema.values())
    if column_labels(values) and (
        all(kind.is_float() for kind in kinds)
        or (len(kinds) == 1 and kinds.pop().is_integer())
    ):
        return _exact(_numbers(frame.to_numpy(), name, remedy, seconds), name)
    columns = []
    for column in columns_of(values, frame):
        where = column.title(name)
        columns.append(_exact(_numbers(column.values, where, remedy, seconds), where))
        if column.is_category and len(np.unique(columns[-1])) > 2:
            raise NotNumericError(
                f"{where} is categorical, so its numbers are codes. If they are "
                f"quantities, give it a numeric type. {remedy}"
            )
    if column_labels(values) is None:
        return columns[0]
    return np.column_stack(columns) if columns else np.empty(frame.shape)


def _numbers(values: Any, name: str, remedy: str, seconds: bool) -> NDArray[Any]:
    if np.ma.is_masked(values := from_tensor(values, name)):
        raise ValueError(f"{name} has masked entries; drop or impute them first.")
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise NotNumericError(
            f"{name} must be a rectangular array of numbers ({_brief(error)})."
        ) from error
    first = next(array.flat, None) if array.dtype.kind == "O" else None
    if isinstance(first, np.ndarray):  # a column with a vector in each row
        return _numbers(array.tolist(), name, remedy, seconds)
    if isinstance(first, timedelta):
        array = array.astype("timedelta64[us]")
    if (kind := array.dtype.kind) == "M" or isinstance(first, date):
        raise NotNumericError(
            f"{name} holds dates, which have no natural zero. Subtract a fixed date, "
            "as in when - when.min(): durations are read as seconds."
        )
    if kind == "m":
        unit = np.ones((), "timedelta64[s]" if seconds else array.dtype)
        return array / unit  # NaT becomes NaN
    if kind in "OUST":
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise NotNumericError(
                f"{name} must hold numbers only, with none missing ({_brief(error)}). "
                f"{remedy}"
            ) from None
    if kind not in "biuf":
        raise NotNumericError(
            f"{name} must hold real numbers, not {array.dtype}."
            + " Complex data not supported: split them into two columns."
            * (kind == "c")
        )
    return array


def _exact(array: NDArray[Any], name: str) -> NDArray[Any]:
    """Refuse integers so large that float64 would round their differences."""
    if array.dtype.kind in "iu" and array.itemsize == 8 and array.size and array.ndim:
        ends = (np.ravel(end(array, axis=0)).tolist() for end in (np.min, np.max))
        for low, high in zip(*ends, strict=True):
            if abs(low) > LARGEST_EXACT and 0 < high - low < 1e6 * DOUBLE * abs(low):
                raise ValueError(
                    f"{name} holds whole numbers so long that float64 would lose their "
                    "differences. Subtract their minimum, or treat them as labels."
                )
    return array


def _brief(error: Exception) -> str:
    return textwrap.shorten(str(error), 90)


def check_finite(table: Table, name: str, labels: list[Any] | None = None) -> None:
    """No NaN or inf in a 2-D array, without a temporary of its size."""
    if sparse.issparse(table):
        entries = np.flatnonzero(~np.isfinite(table.data))
        bad = np.unique(np.searchsorted(table.indptr, entries, side="right") - 1)
    else:
        bad = np.flatnonzero(
            per_row(table, lambda rows: ~np.isfinite(rows).all(axis=1))
        )
    if len(bad):
        j = int(np.argmin(np.isfinite(dense(table[bad[:1]]))))
        column = labels[j] if labels and len(labels) == table.shape[1] else j
        first = f", first in column {column!r}" if labels or table.shape[1] > 1 else ""
        raise ValueError(
            f"{name} has NaN or inf in {name_rows(bad)}{first}; drop or impute them."
        )


def check_table(
    X: Any,
    name: str = "X",
    *,
    vector: str = "column",
    convert: bool = True,
    remedy: str = _USE_TABLE,
    finite: bool = True,
) -> Table:
    """A finite, non-empty 2-D table: an ndarray, or a ``csr_array`` if sparse.

    A 1-D input becomes one ``"column"`` or one ``"row"``, as `vector` says. Sparse
    input is always copied. Dense input may share memory with `X`, and is float64
    unless `convert` is false. Without `finite`, the caller must check for NaN and inf.
    """
    table = X if sparse.issparse(X) else as_numeric(X, name, remedy=remedy)
    table = _as_rows(table, name, vector)
    if sparse.issparse(table):
        as_numeric(np.empty(0, table.dtype), name)
        table = sparse.csr_array(table, dtype=np.float64, copy=True)
        table.sum_duplicates()
        table.eliminate_zeros()
    elif convert:
        table = table.astype(np.float64, copy=False)
    if finite:
        check_finite(table, name, column_labels(X))
    return table


def open_table(X: Any, name: str = "X", **options: Any) -> Table:
    """As `check_table`, but a memory map or a Dask array stays where it is."""
    if isinstance(X, Stored):
        return X
    if (array := in_storage(X, name)) is None:
        return check_table(X, name, **options)
    source = _unread(array, name, options.get("vector", "column"))
    if (table := source.with_checksums()) is None:
        check_finite(source, name, column_labels(X))
        raise ValueError(f"{name} changed while it was being read.")
    as_float64 = partial(np.asarray, dtype=np.float64)
    return transformed(table, as_float64) if options.get("convert", True) else table


def _unread(array: Any, name: str, vector: str = "column") -> Stored:
    as_numbers = partial(_numbers, name=name, remedy=_USE_TABLE, seconds=True)
    return Stored.of(_as_rows(array, name, vector), name, as_numbers)


def in_memory(X: Any, name: str) -> Any:
    """As `plain`, for data that are read twice. Stored arrays stay where they are."""
    return plain(X, name) if in_storage(X, name) is None else X


def row_count(X: Any) -> int:
    """The number of samples in any container, without reading them."""
    return X.shape[0] if sparse.issparse(X) else len(X)


def take_rows(X: Any, rows: Indices, name: str) -> Any:
    """Read only these rows of `in_memory` data. A data frame gives a data frame."""
    if is_of(X, "xarray", "DataArray"):
        return X[rows].copy(data=take_rows(X.data, rows, name))
    if in_storage(X, name) is not None:
        return _unread(X, name)[rows].reshape(len(rows), *X.shape[1:])
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if is_of(X, "pyarrow", "Table") or is_of(X, "pyarrow", "ChunkedArray"):
        return X.take(rows)
    if not hasattr(X, "shape"):
        return [X[row] for row in rows]
    return (X.tocsr() if sparse.issparse(X) else X)[rows]


def _as_rows(table: Any, name: str, vector: str) -> Table:
    if table.ndim == 1:
        table = table.reshape((-1, 1) if vector == "column" else (1, -1))
    if table.ndim != 2:
        raise ValueError(
            f"{name} must have one row per sample; got shape {table.shape}. "
            f"Flatten each sample, as in {name}.reshape(len({name}), -1)."
        )
    check_not_empty(table.shape, name)
    return table


def check_vector(
    values: Any, name: str, length: int = 0, of: str = "", like: Any = None
) -> Array:
    """A new array of finite numbers: one for each of `length` things, if given.

    If it has labels, it is reordered to match `like`, the names of the columns of X.
    """
    vector = as_numeric(values, name).astype(np.float64)
    if vector.shape != (length or max(1, vector.size),):
        wanted = f"hold one number for each of the {length} {of}"
        wanted = wanted if length else "be a non-empty vector, such as a spectrum"
        raise ValueError(f"{name} must {wanted}; got shape {vector.shape}.")
    check_finite(vector[:, None], name)
    return vector[matching_order(like and entry_labels(values), like, name, "X")]


def check_weights(sample_weight: Any, n: int, index: Any) -> Array | None:
    """Nonnegative weights that sum to 1, for n samples with this index; or None."""
    if sample_weight is None:
        return None
    weights = check_vector(sample_weight, "sample_weight", n, "samples")
    common_index({"the samples": index, "sample_weight": row_labels(sample_weight)})
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must be nonnegative and not all zero.")
    weights /= weights.max()
    return weights / weights.sum()
