"""The table kernel's defaults: a bandwidth for each column, and one time for all."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np

from itlbook._core.errors import SaturationWarning, warn
from itlbook._core.fields import Field, read_field
from itlbook._core.frames import Column, row_labels
from itlbook._core.labels import join_codes
from itlbook._core.options import check_positive
from itlbook._core.types import Array, Indices
from itlbook.kernels._bandwidth import median_distance
from itlbook.kernels._columns import GAP, Columns, mismatch
from itlbook.kernels._factors import Factor, Labels

# Labels look like identifiers if there are this many rows, and this share is unique.
_FEWEST_ROWS, _UNMATCHED = 20, 0.9
# The least default time if there are quantities, which at t = 0 would lose their order.
# Close values then see half of their column's bandwidth, and far ones have k = 0.02.
_LEAST_TIME = 0.25
_TICKS = 10_000  # the default time is a multiple of 1 / this, so round-off cannot show
_PAIRS = 2**18  # of rows, which give the default time to about 1%


def table_factor(
    columns: list[Column], sigma: Any, t: Any
) -> tuple[dict[Any, float], float, Factor]:
    """Each column's bandwidth, which is 0 for labels; the time; and the matrix."""
    fields = [read_field(column, "X") for column in columns]
    own = [_own_scale(field) for field in fields]
    widths = _bandwidths(fields, own, sigma)
    is_label = np.array([not width for width in widths.values()])
    for j in np.flatnonzero(is_label):
        _warn_if_identifying(fields[j])
    if t is None:
        # At the columns' own scales, or the time would undo the user's sigma.
        t = _default_time(columns, fields, np.where(is_label, 0, own))
        t = t if is_label.all() else max(t, _LEAST_TIME)
    if not (t := check_positive(t, "t", allow_zero=True)):
        return widths, t, Labels(join_codes([field.codes for field in fields]))
    points = np.column_stack(list(map(_coordinates, fields, widths.values())))
    return widths, t, Columns.of(points, is_label, 1 / t)


def _coordinates(field: Field, width: float) -> Array:
    """The codes of labels, or quantities in units of their bandwidth."""
    if field.numbers is None or not width:
        return field.codes.astype(np.float64)
    values = np.unique(field.numbers[np.isfinite(field.numbers)])
    centre = values[len(values) // 2] if len(values) else 0
    return np.nan_to_num((field.numbers - centre) / width, nan=GAP)


def _default_time(columns: list[Column], fields: list[Field], widths: Array) -> float:
    """The least time that leaves at most √n effective points of order 2."""
    if sum(field.codes.any() for field in fields) < 2:
        return 0.0  # a single column cannot be outweighed by others
    n = len(fields[0].codes)
    if n**2 <= _PAIRS:
        i, j = np.divmod(np.arange(n**2), n)
    else:
        draws = np.random.default_rng(0).integers(n, size=(2, _PAIRS))
        i, j = _sorted_rows(columns, fields)[draws]
    points = map(_coordinates, fields, widths)
    total = sum(
        mismatch(x[i], x[j], not w) for x, w in zip(points, widths, strict=True)
    )

    def is_enough(ticks: int) -> bool:  # the effective points are 1 / mean(K²)
        return bool(np.exp(-2 * _TICKS / ticks * total).mean() >= n**-0.5)

    # At t = 6 for each column, every entry is large enough, even for two rows.
    ticks = bisect_left(range(6 * _TICKS * len(fields)), True, 1, key=is_enough)
    return ticks / _TICKS if ticks > 1 else 0.0


def _sorted_rows(columns: list[Column], fields: list[Field]) -> Indices:
    """The rows in an order that their values decide, however the table is arranged."""
    keys = []
    for column, field in zip(columns, fields, strict=True):
        firsts = np.unique(field.codes, return_index=True)[1]
        if field.numbers is None:
            values = np.array([str(value) for value in column.values[firsts]], object)
        else:
            values = field.numbers[firsts]
        ranks = np.unique(values, return_inverse=True)[1][field.codes]
        keys.append((np.bincount(ranks).tolist(), str(field.name), ranks))
    return np.lexsort([key[2] for key in sorted(keys, key=lambda key: key[:2])])


def _bandwidths(fields: list[Field], own: list[float], sigma: Any) -> dict[Any, float]:
    by_name = {field.name: field for field in fields}
    if len(by_name) < len(fields):
        name = Counter(field.name for field in fields).most_common(1)[0][0]
        raise ValueError(f"X has several columns named {name!r}; rename them.")
    given, multiple = {}, 1.0
    if isinstance(sigma, Mapping) or row_labels(sigma) is not None:
        given = {name: _checked(by_name, name, s) for name, s in sigma.items()}
    elif np.ndim(sigma):
        raise TypeError(
            "For a table, sigma must be one number that multiplies every column's "
            "bandwidth, or a dict of bandwidths by column name, as in {'age': 5.0}."
        )
    elif sigma is not None:
        multiple = check_positive(sigma, "sigma")
    return {name: multiple * s for name, s in zip(by_name, own, strict=True)} | given


def _checked(fields: dict[Any, Field], name: Any, width: Any) -> float:
    if name not in fields:
        raise ValueError(f"sigma names {name!r}, which is not a column of X.")
    if isinstance(width, timedelta):
        width = width.total_seconds()
    elif isinstance(width, np.timedelta64):
        width = width / np.timedelta64(1, "s")
    width = check_positive(width, f"sigma[{name!r}]", allow_zero=True)
    if width and fields[name].numbers is None and fields[name].codes.any():
        raise ValueError(
            f"Column {name!r} of X holds labels, which have no bandwidth. Leave it out "
            "of sigma, or convert it to numbers."
        )
    return width


def _own_scale(field: Field) -> float:
    """The median distance between distinct values, unless outliers inflate it."""
    if field.numbers is None or field.is_labels:
        return 0.0
    x, counts = np.unique(field.numbers[np.isfinite(field.numbers)], return_counts=True)
    median = median_distance(x[:, None], "euclidean")
    # Among few values, as in 1, 2, 3, -9999, a code is in half of the pairs. It cannot
    # stretch the shortest interval that holds most rows, if no value counts for many.
    weights = np.minimum(counts, min(counts.mean(), np.sort(counts)[-2]))
    below = np.cumsum(weights)
    ends = np.searchsorted(below, below - weights + below[-1] * (0.5 + 1e-9))
    shortest = float(np.min(x[ends[ends < len(x)]] - x[ends < len(x)]))
    return median if median <= 10 * shortest else shortest


def _warn_if_identifying(field: Field) -> None:
    n, alone = len(field.codes), np.sum(np.bincount(field.codes) == 1)
    if n >= _FEWEST_ROWS and alone >= _UNMATCHED * n:
        warn(
            f"Column {field.name!r} of X gives {alone:,} of {n:,} rows a unique label, "
            "which raises the entropy whatever the other columns hold. Drop the column "
            "if it holds identifiers or free text.",
            SaturationWarning,
        )
