"""Data frames and series of any library: their columns, and their labels."""

from numbers import Number
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies as libraries
from numpy.typing import NDArray

from itlbook._core.errors import warn
from itlbook._core.types import Rows

_PLAIN = np.ndarray | list | tuple  # narwhals is slow to say that these are no frames


class Column(NamedTuple):
    values: NDArray[Any]
    name: Any = None
    is_category: bool = False


def as_frame(data: Any) -> nw.DataFrame[Any] | None:
    """A frame or a series as a frame; None for anything else."""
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
    names = column_labels(data) or [None]
    return [
        Column(column.to_numpy(), name, column.dtype in (nw.Categorical, nw.Enum))
        for name, column in zip(names, frame.iter_columns(), strict=True)
    ]


def column_labels(data: Any) -> list[Any] | None:
    """The names of a frame's columns."""
    if isinstance(data, _PLAIN):
        return None
    if libraries.is_pandas_like_dataframe(data):
        return list(data.columns)
    return nw.from_native(data).columns if libraries.is_into_dataframe(data) else None


def row_labels(data: Any) -> Any:
    """The index of a frame or a series, in a library that has one."""
    is_frame = libraries.is_pandas_like_dataframe(data)
    return data.index if is_frame or libraries.is_pandas_like_series(data) else None


def entry_labels(data: Any) -> list[Any] | None:
    """The labels along the last axis: a frame's columns, or the index of a series."""
    index = row_labels(data) if libraries.is_pandas_like_series(data) else None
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
            f"Only one of {name} and {other} has labels of its own, so they are "
            "matched by position. Give both the same labels, or pass an array."
        )
        return slice(None)
    strays = sorted(places.keys() ^ set(wanted), key=repr)
    cause = f"only one has {strays[0]!r}" if strays else "some are repeated"
    raise ValueError(
        f"The labels of {name} and {other} cannot be matched: {cause}. Give both the "
        "same labels, as by reindex(labels, fill_value=0) for counts, or pass arrays "
        "to match them by position."
    )


def common_index(indexes: dict[str, Any]) -> Any:
    """The first of the row labels; a warning if another differs from it."""
    known = [(name, index) for name, index in indexes.items() if index is not None]
    for name, index in known[1:]:
        if len(index) == len(known[0][1]) and not index.equals(known[0][1]):
            warn(
                f"The indexes of {known[0][0]} and {name} differ, and their rows are "
                "matched by position. If that is meant, pass an array (to_numpy); if "
                "not, align them first, as in y.loc[X.index]."
            )
            break
    return known[0][1] if known else None
