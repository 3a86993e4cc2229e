"""The kinds of matrix that a `Gram` is a Hadamard product of.

A factor holds what it needs to compute any block of its matrix, and never changes.
Pickles name these classes and their fields; see `itlbook._core.pickles`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from itlbook._core.memory import row_chunks
from itlbook._core.pickles import Versioned
from itlbook._core.stored import is_remote
from itlbook._core.tables import decay, inner_products
from itlbook._core.types import DOUBLE, Array, Indices, Rows, Table

Reader = Callable[[Any, Any], Any]  # gives some rows of a table


class Cost(NamedTuple):
    """What a factor's entries cost, in the operations of a matrix product."""

    columns: int = 0  # the mean count of numbers that describe one sample
    entry: float = 300
    call: float = 2e6  # for a tile of any size
    error: float = 0.0  # in an entry, beyond the round-off of its distance
    remote: bool = False  # whether reading samples is a trip to other machines

    @classmethod
    def of(cls, table: Table) -> "Cost":
        if sparse.issparse(table):
            return cls(1 + 2 * table.nnz // table.shape[0], 1500, 4e7)
        return cls(int(np.prod(table.shape[1:])), remote=is_remote(table))

    def per_entry(self, side: int = 256) -> float:
        return self.entry + self.call / side**2 + 2 * self.columns


class Factor(Versioned, ABC):
    """A symmetric matrix, with what is known of it by construction."""

    psd = False
    divisible = False
    has_width = False
    precision = DOUBLE

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def block(self, rows: Rows, cols: Rows) -> Array:
        """A fresh array of these entries, which the caller may overwrite."""

    @abstractmethod
    def take(self, rows: Rows, read: Reader = getitem) -> "Factor":
        """The factor of these samples alone, in memory; `read` gets their data."""

    def diagonal(self) -> Array:
        return np.ones(len(self))

    def cost(self) -> Cost:
        return Cost()

    def tables(self) -> list[Table]:
        """Equal rows in all of these mean equal samples. Empty if not known."""
        return []

    def width(self) -> float:
        """The length of the feature vectors, which bounds the rank."""
        return np.inf

    def vectors(self, rows: Rows, scales: Any = 1.0, dtype: type = np.float64) -> Table:
        """If the width is finite, feature vectors, each times its scale."""
        raise NotImplementedError


@dataclass(eq=False)
class Radial(Factor):
    """``exp(-rate * distance(x, y))``, for a conditionally negative distance."""

    points: Table
    distance: Callable[[Table, Table], Array]
    rate: float
    psd = divisible = has_width = True

    def __len__(self) -> int:
        return self.points.shape[0]

    def block(self, rows: Rows, cols: Rows) -> Array:
        return decay(self.distance(self.points[rows], self.points[cols]), self.rate)

    def cost(self) -> Cost:
        return Cost.of(self.points)

    def tables(self) -> list[Table]:
        return [self.points]

    def take(self, rows: Rows, read: Reader = getitem) -> "Radial":
        return replace(self, points=read(self.points, rows))


@dataclass(eq=False)
class Labels(Factor):
    """1 where two samples share a class, else 0."""

    codes: Indices
    psd = divisible = True

    def __len__(self) -> int:
        return len(self.codes)

    def block(self, rows: Rows, cols: Rows) -> Array:
        return (self.codes[rows, None] == self.codes[cols]).astype(np.float64)

    def take(self, rows: Rows, read: Reader = getitem) -> "Labels":
        return Labels(self.codes[rows])

    def tables(self) -> list[Table]:
        return [self.codes[:, None]]

    def classes(self) -> list[Indices]:
        """The members of each class."""
        order = np.argsort(self.codes, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.codes[order])) + 1)


@dataclass(eq=False)
class Features(Factor):
    """Inner products of rows, scaled to unit length first if `unit` is set."""

    table: Table  # of any real dtype, and perhaps on disk
    squared_norms: Array
    unit: bool
    psd = True

    def __len__(self) -> int:
        return len(self.squared_norms)

    def cost(self) -> Cost:
        return Cost.of(self.table)

    def tables(self) -> list[Table]:
        return [self.table]

    def width(self) -> float:
        return self.table.shape[1]

    def vectors(self, rows: Rows, scales: Any = 1.0, dtype: type = np.float64) -> Table:
        norms = np.sqrt(self.squared_norms[rows])
        scales = scales / (norms if self.unit else np.ones_like(norms))
        if sparse.issparse(self.table):
            return sparse.diags_array(scales) @ self.table[rows]
        return np.multiply(self.table[rows], scales[:, None].astype(dtype), dtype=dtype)

    def block(self, rows: Rows, cols: Rows) -> Array:
        return inner_products(self.vectors(rows), self.vectors(cols))

    def take(self, rows: Rows, read: Reader = getitem) -> "Features":
        return Features(read(self.table, rows), self.squared_norms[rows], self.unit)

    def diagonal(self) -> Array:
        return super().diagonal() if self.unit else self.squared_norms.copy()


@dataclass(eq=False)
class Pairwise(Factor):
    """The values of a function ``f(X, Y)`` of two batches of samples."""

    samples: Any
    function: Callable[[Any, Any], Array]
    unit: bool = False
    psd: bool = False
    has_width: bool = False
    entry_flops: float = 1500

    def __len__(self) -> int:
        return self.samples.shape[0]

    def block(self, rows: Rows, cols: Rows) -> Array:
        return self.function(self.samples[rows], self.samples[cols])

    def cost(self) -> Cost:
        # The kernels on the simplex sum long series.
        cost = Cost.of(self.samples)
        return cost._replace(entry=self.entry_flops, call=4e7, error=1e-10)

    def tables(self) -> list[Table]:
        return [self.samples] if self.unit else []  # a user's samples are opaque

    def tried(self) -> "Pairwise":
        """Evaluate the kernel once, so that bad parameters fail now and not later."""
        self.block(slice(2), slice(2))
        return self

    def take(self, rows: Rows, read: Reader = getitem) -> "Pairwise":
        return replace(self, samples=read(self.samples, rows))

    def diagonal(self) -> Array:
        if self.unit:
            return super().diagonal()
        batches = row_chunks(len(self), 1, 64)
        return np.concatenate([self.block(rows, rows).diagonal() for rows in batches])


@dataclass(eq=False)
class Matrix(Factor):
    """Entries that were given outright."""

    entries: Table
    precision: float = DOUBLE

    def __len__(self) -> int:
        return self.entries.shape[0]

    def block(self, rows: Rows, cols: Rows) -> Array:
        if sparse.issparse(self.entries):
            return self.entries[rows][:, cols].toarray()
        if isinstance(rows, slice) or isinstance(cols, slice):
            return self.entries[rows, cols].astype(np.float64)
        return self.entries[np.ix_(rows, cols)].astype(np.float64, copy=False)

    def take(self, rows: Rows, read: Reader = getitem) -> "Matrix":
        return replace(self, entries=self.block(rows, rows))

    def diagonal(self) -> Array:
        return self.entries.diagonal().astype(np.float64)
