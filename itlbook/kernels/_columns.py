"""The heat kernel on the product of a table's columns (Kondor and Lafferty, 2002)."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itlbook._core.labels import first_seen, join_codes
from itlbook._core.memory import row_chunks
from itlbook._core.types import Array
from itlbook.kernels._algebra import multiply, parts_of
from itlbook.kernels._factors import Cost, Factor, Labels, Radial

# A missing value is placed this many bandwidths away, so it resembles no number.
GAP = np.finfo(float).max / 2


def mismatch(x: Array, y: Array, is_label: bool) -> NDArray[Any]:
    """1 - k(x, y) in one column, for labels or for quantities at unit bandwidth."""
    if is_label:
        return x != y
    with np.errstate(over="ignore"):
        exponents = np.square(x - y)
    exponents *= -0.5
    return np.negative(np.expm1(exponents, out=exponents), out=exponents)


def mismatches(X: Array, Y: Array, is_label: NDArray[np.bool_]) -> Array:
    """The sum of `mismatch` over the columns, between each row of X and of Y."""
    total = np.zeros((len(X), len(Y)))
    for x, y, kind in zip(X.T, Y.T, is_label, strict=True):
        values, places = np.unique(y, return_inverse=True)  # real columns have ties
        for rows in row_chunks(len(X), len(Y), 2**15):  # few enough for the cache
            total[rows] += mismatch(x[rows, None], values, kind).take(places, axis=1)
    return total


@dataclass(eq=False)
class Columns(Radial):
    """``exp(-rate * mismatches(x, y))``: the table kernel at the time 1 / rate."""

    is_label: NDArray[np.bool_]  # for each column of `points`

    @classmethod
    def of(cls, points: Array, is_label: NDArray[np.bool_], rate: float) -> "Columns":
        return cls(points, partial(mismatches, is_label=is_label), rate, is_label)

    def cost(self) -> Cost:
        # A comparison takes as long as 50 operations of a product, an exponential 300.
        each = np.where(self.is_label, 50, 300).sum()
        return super().cost()._replace(entry=300.0 + each)


def hold_labels(factor: Factor) -> Factor:
    """The factor with its tables' labels and missing values compared exactly."""
    parts: list[Factor] = []
    for part in parts_of(factor):
        if not isinstance(part, Columns):
            parts.append(part)
            continue
        exact = np.where(part.is_label | (abs(part.points) >= GAP), part.points, 0)
        parts.append(Labels(join_codes([first_seen(column) for column in exact.T])))
        if (kept := ~part.is_label).any():
            points, is_label = part.points[:, kept], part.is_label[kept]
            parts.append(Columns.of(points, is_label, part.rate))
    return multiply(*parts)
