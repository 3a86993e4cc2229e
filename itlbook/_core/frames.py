"""Converting any container to an array or a data frame, with its labels."""

import sys
from numbers import Number
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies as libraries
from numpy.typing import NDArray

from itlbook._core.errors import warn
from itlbook._core.tensors import from_tensor
from itlbook._core.types import LARGEST_EXACT, Rows

_PLAIN = np.ndarray | list | tuple  # narwhals is slow to say that these are no frames


class Column(NamedTuple):
    """The values of one column. A gap is NaN, NaT or None."""

    values: NDArray[Any]
    name: Any = None
    is_category: bool = False
    is_polars: bool = False  # so that an error can give a remedy that runs

    def title(self, table: str) -> str:
        """How a message names it."""
        return table if self.name is None else f"Column {self.name!r} of {table}"


def plain(data: Any, name: str = "X") -> Any:
    """The data in memory, in a container that NumPy or narwhals reads without loss.

    Everything is converted by its own library, which keeps labels, types and masks.
    """
    if isinstance(data, list | tuple) and any(map(np.ma.isMaskedArray, data)):
        return np.ma.stack(data)
    if isinstance(data, _PLAIN):
        return from_tensor(data, name)
    if is_of(data, "xarray", "Dataset"):
        return data.reset_coords(drop=True).to_dataframe()
    if is_of(data, "xarray", "DataArray"):
        return data.to_pandas() if data.indexes and data.ndim <= 2 else data.to_numpy()
    if hasattr(data, "__dask_graph__"):
        return data.compute()
    if is_of(data, "pyarrow", "Array"):
        return sys.modules["pyarrow"].chunked_array([data])
    if is_of(data, "pyarrow", "RecordBatch"):
        return sys.modules["pyarrow"].table(data)
    if is_of(data, "pandas", "MultiIndex"):
        return data.to_frame(index=False)
    is_extension = is_of(data, "pandas.api.extensions", "ExtensionArray")
    if is_extension or is_of(data, "pandas", "Index"):
        return sys.modules["pandas"].Series(data)
    if libraries.is_polars_lazyframe(data):
        raise TypeError(
            f"{name} is a lazy query, whose rows may come in a different order each "
            f"time. Run it once, with {name}.collect(), and pass the result."
        )
    return from_tensor(data, name)


def is_of(data: Any, module: str, kind: str) -> bool:
    """``isinstance``, for a library that may not be installed."""
    return isinstance(data, getattr(sys.modules.get(module), kind, ()))


def as_frame(data: Any) -> nw.DataFrame[Any] | None:
    """`plain` data as a frame, if they are a frame or a series; or else None."""
    if isinstance(data, _PLAIN):
        return None
    if libraries.is_pandas_like_series(data):
        data = data.to_frame("0")
    elif libraries.is_pandas_like_dataframe(data):
        data = data.copy(deep=False)
        data.columns = [str(j) for j in range(data.shape[1])]  # they may repeat
    found = nw.from_native(data, pass_through=True, eager_only=True, allow_series=True)
    if isinstance(found, nw.Series):
        return found.to_frame()
    return found if isinstance(found, nw.DataFrame) else None


def columns_of(data: Any, frame: nw.DataFrame[Any]) -> list[Column]:
    """Each column in its own type, which a common one could round."""
    names = column_labels(data) or [None] * len(frame.columns)
    is_polars = frame.implementation.is_polars()
    return [
        Column(_values(part), name, part.dtype in (nw.Categorical, nw.Enum), is_polars)
        for name, part in zip(names, frame.iter_columns(), strict=True)
    ]


def _values(column: Any) -> NDArray[Any]:
    # Left to themselves, the libraries round long integers that lie beside a null,
    # and pyarrow gives a null the last category.
    if not column.null_count():
        return column.to_numpy()
    return with_gaps(column.drop_nulls().to_numpy(), column.is_null().to_numpy())


def with_gaps(present: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[Any]:
    """The values that are present, in their places among the gaps."""
    kind, dtype = present.dtype.kind, present.dtype
    if kind not in "fmM":
        exact = kind in "iu" and np.all(abs(present) < LARGEST_EXACT)
        dtype = np.dtype(float if exact else object)
    values = np.full((len(missing), *present.shape[1:]), None).astype(dtype)
    values[~missing] = present
    return values


def column_labels(data: Any) -> list[Any] | None:
    """The names of a frame's columns."""
    if isinstance(data, _PLAIN):
        return None
    if is_of(data, "xarray", "Dataset"):
        return list(data.data_vars)
    if is_of(data, "xarray", "DataArray"):
        labelled = data.ndim == 2 and data.dims[1] in data.indexes
        return list(data.indexes[data.dims[1]]) if labelled else None
    if libraries.is_pandas_like_dataframe(data) or libraries.is_dask_dataframe(data):
        return list(data.columns)
    if is_of(data, "pyarrow", "RecordBatch"):
        return data.schema.names
    return nw.from_native(data).columns if libraries.is_into_dataframe(data) else None


def row_labels(data: Any) -> Any:
    """The index of a frame or a series, in a library that has one."""
    if is_of(data, "xarray", "DataArray"):
        return data.indexes.get(data.dims[0]) if data.ndim else None
    if is_of(data, "dask.dataframe", "Series") or libraries.is_dask_dataframe(data):
        return data.index.compute()
    is_frame = libraries.is_pandas_like_dataframe(data)
    return data.index if is_frame or libraries.is_pandas_like_series(data) else None


def entry_labels(data: Any) -> list[Any] | None:
    """The labels along the last axis: a frame's columns, or the index of a series."""
    index = row_labels(data) if getattr(data, "ndim", 0) == 1 else None
    return column_labels(data) if index is None else list(index)


def matching_order(
    found: list[Any] | None, wanted: list[Any] | None, name: str, other: str
) -> Rows:
    """The order in which `name`'s labels, `found`, become those of `other`."""
    if found is None or wanted is None or found == wanted:
        return slice(None)
    places = {label: place for place, label in enumerate(found)}
    if places.keys() == set(wanted) and len(places) == len(found) == len(wanted):
        return np.array([places[label] for label in wanted])
    counting = list(range(len(found)))
    if counting in (found, wanted) and not any(
        isinstance(a, Number) and isinstance(b, Number)
        for a, b in zip(found, wanted, strict=False)
    ):
        warn(
            f"Only one of {name} and {other} has labels, so they are matched by "
            "position. Give both the same labels, or pass an array."
        )
        return slice(None)
    strays = sorted(places.keys() ^ set(wanted), key=repr)
    cause = f"only one has {strays[0]!r}" if strays else "some are repeated"
    raise ValueError(
        f"The labels of {name} and {other} cannot be matched: {cause}. Give both the "
        "same labels (for counts, use reindex(labels, fill_value=0)), or pass arrays "
        "to match them by position."
    )


def common_index(indexes: dict[str, Any]) -> Any:
    """The first of the row labels, if the rows can be matched by position."""
    known = [(name, index) for name, index in indexes.items() if index is not None]
    for name, index in known[1:]:
        other, first = known[0]
        if len(index) != len(first) or index.equals(first):
            continue
        if set(index) == set(first):
            raise ValueError(
                f"The indexes of {other} and {name} differ in their order. To match "
                f"the rows by label, align them first, as in y.loc[X.index]; to match "
                "them by position, pass an array (to_numpy)."
            )
        warn(
            f"The indexes of {other} and {name} differ, so their rows are matched by "
            "position. If you intend that, pass an array (to_numpy)."
        )
    return known[0][1] if known else None
