"""The columns of a mixed table, each read as quantities or as labels."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from itlbook._core import text
from itlbook._core.errors import check_not_empty
from itlbook._core.frames import (
    Column,
    as_frame,
    column_labels,
    columns_of,
    matching_order,
    plain,
    with_gaps,
)
from itlbook._core.labels import first_seen, is_missing, is_number
from itlbook._core.roundoff import merge_round_off
from itlbook._core.types import LARGEST_EXACT, Array, Indices

_KINDS = {
    type(None): "gaps",
    bool: "truth values",
    date: "dates",
    time: "times of day",
    timedelta: "durations",
}


@dataclass(frozen=True)
class Field:
    """A column that has been read. Dates, times and durations are in seconds."""

    name: Any
    codes: Indices  # equal for equal values, and numbered by first appearance
    numbers: Array | None = None  # None for labels; NaN in a gap

    @cached_property
    def is_labels(self) -> bool:
        """True also for a column of only two numbers, such as 0 and 1."""
        if self.numbers is None:
            return True
        finite = self.codes[np.isfinite(self.numbers)]
        return bool(np.count_nonzero(np.bincount(finite)) <= 2)


def table_columns(X: Any, name: str) -> list[Column]:
    """The columns of a frame, a series or an array; numbered if they have no names."""
    X = plain(X, name)
    if (frame := as_frame(X)) is not None:
        columns, shape = columns_of(X, frame), frame.shape
        if column_labels(X) is None:
            columns = [columns[0]._replace(name=getattr(X, "name", None) or 0)]
    else:
        table: Any = np.ma.asarray(X, object if isinstance(X, list | tuple) else None)
        if sparse.issparse(X) or table.ndim not in (1, 2) or table.dtype.names:
            raise TypeError(
                f"{name} must be a data frame, or a dense array with one row per "
                f"sample; got a {type(X).__name__}. Convert it, as with "
                "pandas.DataFrame(X) or X.toarray()."
            )
        table = table[:, None] if table.ndim == 1 else table
        columns = [Column(_unmasked(values), j) for j, values in enumerate(table.T)]
        shape = table.shape
    check_not_empty(shape, name)
    return columns


def _unmasked(values: Any) -> NDArray[Any]:
    if np.ma.is_masked(values):
        return with_gaps(values.compressed(), values.mask)
    return np.asarray(values).ravel()


def stack_tables(
    tables: dict[str, Any], read: Callable[[Any, str], list[Column]] = table_columns
) -> tuple[list[Column], list[int]]:
    """The tables' columns, matched by name and joined; and their numbers of rows."""
    first = first_labelled(tables)
    found = {name: read(X, name) for name, X in tables.items()}
    for name, columns in found.items():
        labels, wanted = column_labels(tables[name]), column_labels(tables[first])
        order = matching_order(labels, wanted, name, first)
        found[name] = [columns[j] for j in np.arange(len(columns))[order]]
        if len(columns) != len(found[first]):
            raise ValueError(
                f"{name} has {len(columns)} columns and {first} has "
                f"{len(found[first])}; they must have the same columns."
            )
    stacked = [
        _stacked({name: columns[j] for name, columns in found.items()}, column)
        for j, column in enumerate(found[first])
    ]
    return stacked, [len(columns[0].values) for columns in found.values()]


def first_labelled(tables: dict[str, Any]) -> str:
    """The name of the first table with column names, whose order the others take."""
    return max(tables, key=lambda name: column_labels(tables[name]) is not None)


def _stacked(parts: dict[str, Column], first: Column) -> Column:
    """One column of several tables, joined and converted to a common type."""
    values = [part.values for part in parts.values()]
    types = {array.dtype for array in values}
    kinds = {dtype.kind for dtype in types}
    if "f" in kinds and kinds <= set("iuf") and len(types) > 1:
        # Equal values would differ if one had been stored with more digits.
        coarsest = np.finfo(min(dtype for dtype in types if dtype.kind == "f"))
        with np.errstate(over="ignore"):
            values = [
                np.where(abs(a) < coarsest.max, a.astype(coarsest.dtype), a)
                for a in values
            ]
    elif len(parts) > 1 and (len(kinds) > 1 or "O" in kinds):
        values = _of_one_kind(parts, first.name)
    declared = any(part.is_category for part in parts.values())
    return first._replace(values=np.concatenate(values), is_category=declared)


def _of_one_kind(parts: dict[str, Column], column: Any) -> list[NDArray[Any]]:
    """The parts as objects, with text cast to the types that the others hold."""
    where = "The column" if column is None else f"Column {column!r}"
    found = {name: _distinct(part.values, where) for name, part in parts.items()}
    held = {_kind(value) for _, distinct in found.values() for value in distinct}
    values = []
    kinds: dict[str, set[str]] = {}
    for name, (codes, distinct) in found.items():
        pairs = zip(distinct, map(text.cast, distinct), strict=True)
        distinct = [cast if _kind(cast) in held else value for value, cast in pairs]
        values.append(np.fromiter(distinct, object)[codes])
        # True and False are equal to 1 and 0.
        own = {_kind(v + 0 if isinstance(v, bool) else v) for v in distinct} - {"gaps"}
        kinds |= {name: own} if own else {}
    for (name, own), (other, theirs) in combinations(kinds.items(), 2):
        if not own & theirs:
            raise TypeError(
                f"{where} holds {min(own)} in {name}, but {min(theirs)} in {other}. "
                "Give it the same type in both."
            )
    return values


def read_field(column: Column, table: str) -> Field:
    """Numbers, dates and durations as quantities; anything else as labels."""
    values, kind = column.values, column.values.dtype.kind
    where = column.title(table)
    if values.ndim > 1 or kind == "c":
        raise _not_single(where)
    if kind == "b":
        return Field(column.name, first_seen(values))
    if kind in "iufmM" and not column.is_category:
        return _quantities(column.name, values)
    codes, distinct = _distinct(values, where)
    # A blank cell is a gap.
    filled = (None if isinstance(v, str) and not v.strip() else v for v in distinct)
    recoded, distinct = _distinct(np.fromiter(filled, object), where)
    codes = recoded[codes]
    if column.is_category:
        return Field(column.name, codes)
    cast = [text.cast(value) for value in distinct]
    kinds = set(map(_kind, cast)) - {"gaps"}
    present = [value for value in distinct if value is not None]
    if all(isinstance(value, str) and value.isdecimal() for value in present):
        if len(present) <= text.FEW_VALUES or any(v[0] == "0" != v for v in present):
            return Field(column.name, codes)
        raise ValueError(
            f"{where} holds whole numbers as text, such as {present[0]!r:.40}, which "
            f"may be quantities or codes. {text.how_to_convert(column, table, [])}"
        )
    if len(kinds) == 1 and not kinds & {"text", "truth values"}:
        return _quantities(column.name, _seconds(cast)[codes])
    known = [v for v, c in zip(distinct, cast, strict=True) if c is not None]
    if text.spells_quantities(known):
        odd = [v for v in known if _kind(text.cast(v)) == "text"]
        odd = odd or list(map(str, known))
        raise ValueError(
            f"{where} looks like numbers or dates, but holds text such as "
            f"{odd[0]!r:.40}. {text.how_to_convert(column, table, odd[:1000])}"
        )
    if kinds == {"truth values"} or any(not isinstance(v, str) for v in present):
        # The file's reader cast some of it and not the rest, so 1 must match "1".
        recoded, present = _distinct(np.fromiter(cast, object), where)
        codes = recoded[codes]
    text.refuse_misspelt_labels(present, where)
    return Field(column.name, codes)


def _quantities(name: Any, values: NDArray[Any]) -> Field:
    if (kind := values.dtype.kind) in "mM":
        values = (values - np.zeros((), f"{kind}8[s]")) / np.timedelta64(1, "s")
    elif kind in "iu" and max(int(values.max()), -int(values.min())) > LARGEST_EXACT:
        values = (values - values.min()).astype(np.uint64)  # only differences matter
    numbers, finite = values.astype(np.float64), np.isfinite(values)
    if finite.any():
        numbers[finite] = merge_round_off(values[finite, None])[:, 0]
    return Field(name, first_seen(values if kind in "iu" else numbers), numbers)


def _distinct(values: NDArray[Any], where: str) -> tuple[Indices, list[Any]]:
    """Codes, and the value that each stands for; None for any gap."""
    if values.dtype.kind in "mM":  # nanoseconds would become plain integers
        values = values.astype(f"{values.dtype.kind}8[us]")
    seen: dict[Any, int] = {}
    try:
        codes = [seen.setdefault(value, len(seen)) for value in values.tolist()]
    except TypeError:
        raise _not_single(where) from None
    merged: dict[Any, int] = {}
    keys = (None if _is_gap(value) else _in_python(value) for value in seen)
    recoded = np.array([merged.setdefault(key, len(merged)) for key in keys], np.intp)
    return recoded[codes], list(merged)


def _in_python(value: Any) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    return value.item() if isinstance(value, np.generic) else value


def _is_gap(value: Any) -> bool:
    return value != value if is_number(value) else is_missing(value)


def _not_single(where: str) -> TypeError:
    return TypeError(
        f"{where} must hold one real number, date or label in each row. Split it into "
        "several columns, or drop it."
    )


def _kind(value: Any) -> str:
    names = (name for kind, name in _KINDS.items() if isinstance(value, kind))
    return next(names, "numbers" if is_number(value) else "text")


def _seconds(values: list[Any]) -> Array:
    """Quantities as numbers. A date with no time zone is taken to be in UTC."""
    least = min((v for v in values if isinstance(v, int)), default=0)
    origin = least if abs(least) > LARGEST_EXACT else 0  # only differences matter

    def number(value: Any) -> float:
        if isinstance(value, time):
            value = datetime.combine(date(1970, 1, 1), value)
        elif isinstance(value, date) and not isinstance(value, datetime):
            value = datetime.combine(value, time())
        if isinstance(value, datetime):
            return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
        if isinstance(value, timedelta):
            return value.total_seconds()
        return np.nan if value is None else float(value - origin)

    return np.array([number(value) for value in values])
