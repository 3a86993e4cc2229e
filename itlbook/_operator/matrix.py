"""The operator: a weighted Gram matrix that is read a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from itlbook._core.memory import memory_budget, row_chunks
from itlbook._core.parallel import Workers
from itlbook._core.types import DOUBLE, Array, Indices, Rows, Table
from itlbook._operator.dense import indefinite_error
from itlbook.kernels._factors import Cost, Factor
from itlbook.kernels._gram import to_matrix
from itlbook.kernels._square import TILE, USE_GRAM, slack

SMALLEST_TILE = 16
LONG_ROW = 128  # columns, from which larger tiles are faster despite the cache


@dataclass(eq=False)
class Operator:
    """The matrix Aᵢⱼ = sᵢ Kᵢⱼ sⱼ among some samples of a factor K.

    It carries the workers and the memory that work on it may use. Taking some of its
    rows reads no data, and a pickle of it holds its own samples alone.
    """

    factor: Factor
    samples: Indices
    scales: Array  # s
    diagonal: Array
    name: str  # for messages
    workers: Workers
    floats: float  # how many float64 numbers may be held at once
    cost: Cost

    @classmethod
    def of(
        cls,
        factor: Factor,
        name: str,
        weights: Array | None = None,
        workers: Workers | None = None,
        floats: float | None = None,
    ) -> "Operator":
        """All the samples, each scaled by the root of its weight, at trace 1."""
        diagonal = factor.diagonal()
        peak = diagonal.max()
        if diagonal.min() < -slack(factor.precision) * peak:
            raise indefinite_error(name, "it has a negative entry on its diagonal")
        weights = np.ones(len(factor)) if weights is None else weights
        if not np.any(diagonal[weights > 0] > 0):
            raise ValueError(
                f"{name} has trace zero, so it has no entropy. A distance matrix is "
                f"not a Gram matrix. {USE_GRAM}"
            )
        shares = weights * (diagonal / peak)
        scales = np.sqrt(weights / shares.sum()) / np.sqrt(peak)
        matrix = factor, np.arange(len(factor)), scales, shares / shares.sum()
        floats = floats or memory_budget() / 8
        return cls(*matrix, name, workers or Workers(), floats, factor.cost())

    def __len__(self) -> int:
        return len(self.samples)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.holding(self.factor.take(self.samples)))

    @property
    def tile_side(self) -> int:
        """The side of the largest tile whose temporaries fit in a fifth of memory."""
        side, most = TILE, self.floats / 5
        while side > SMALLEST_TILE and self.tile_floats(side) > most:
            side //= 2
        return side

    @property
    def block_side(self) -> int:
        """The side of the tiles in which `block` works: larger if the rows are long."""
        side = self.tile_side
        roomy = self.tile_floats(4 * side) <= self.floats / 5
        return 4 * side if roomy and self.cost.columns >= LONG_ROW else side

    def tile_floats(self, side: int = 0) -> float:
        """The memory that a kernel may use for a tile: entries, rows and near pairs."""
        side, columns = side or self.tile_side, self.cost.columns
        near_pairs = min(side**2 * columns / 8, 2**21)
        return 6 * side**2 + 8 * side * columns + 3 * near_pairs

    @property
    def entry_flops(self) -> float:
        return self.cost.per_entry(self.tile_side)

    @property
    def entry_error(self) -> float:
        """The round-off allowed for in an entry, relative to the diagonal."""
        psd, precision = self.factor.psd, self.factor.precision
        # A squared distance is a sum over the columns, which may lose six bits.
        error = 64 * (self.cost.columns + 4) * (precision if psd else DOUBLE)
        return error + self.cost.error + (0 if psd else slack(precision))

    def take(self, rows: Rows) -> "Operator":
        """The same entries, among these rows alone."""
        scales, diagonal = self.scales[rows], self.diagonal[rows]
        samples = self.samples[rows]
        return replace(self, samples=samples, scales=scales, diagonal=diagonal)

    def scaled(self, by: Array | float) -> "Operator":
        """With each row and each column multiplied by its number."""
        return replace(self, scales=self.scales * by, diagonal=self.diagonal * by**2)

    def correlations(self) -> tuple["Operator", Array]:
        """C and r, with Aᵢⱼ = rᵢ Cᵢⱼ rⱼ, and Cᵢᵢ = 1 wherever Aᵢᵢ is positive."""
        roots = np.sqrt(np.where(self.diagonal > 0, self.diagonal, 1 / len(self)))
        return self.scaled(1 / roots), roots

    def fetched(self) -> "Operator":
        """With its samples in this process, if they lie on a cluster."""
        if not self.cost.remote:
            return self
        return self.holding(self.factor.take(self.samples))

    def block(self, rows: Rows, cols: Rows) -> Array:
        """These entries, computed with little memory beyond the result's."""
        i, j, side = self.samples[rows], self.samples[cols], self.block_side
        row_scales, col_scales = self.scales[rows, None], self.scales[cols]
        factor, entries = self.factor, np.empty((len(i), len(j)))
        if self.cost.remote:
            both, places = np.unique(np.r_[i, j], return_inverse=True)
            factor, (i, j) = factor.take(both), np.split(places, [len(i)])
        height = min(side, max(len(i), self.cost.columns))
        for down in row_chunks(len(i), 1, side):
            for across in row_chunks(len(j), height, side**2):
                tile = factor.block(i[down], j[across])
                tile *= row_scales[down]
                np.multiply(tile, col_scales[across], out=entries[down, across])
        return entries

    def matrix(self) -> Array:
        """All the entries."""
        whole = np.array_equal(self.samples, np.arange(len(self.factor)))
        some = None if whole else self.samples
        matrix = to_matrix(self.factor, self.workers.progress, some)
        matrix *= self.scales
        matrix *= self.scales[:, None]
        np.fill_diagonal(matrix, self.diagonal)
        return matrix

    def features(self, rows: slice, dtype: type = np.float64) -> Table:
        """Some rows of Φ, where A = ΦΦᵀ, for a kernel with finitely many features."""
        samples: Any = self.samples[rows]
        if np.all(np.diff(samples) == 1):  # a slice spares a copy
            samples = slice(samples[0], samples[-1] + 1)
        return self.factor.vectors(samples, self.scales[rows], dtype)

    def between(self, rows: slice, cols: slice) -> tuple["Operator", int]:
        """The samples that a block needs, and where those of its columns begin."""
        if rows == cols:
            return self.take(rows), 0
        return self.take(np.r_[rows, cols]), rows.stop - rows.start

    def holding(self, factor: Factor) -> "Operator":
        """The same operator, given a factor of just its own samples in memory."""
        cost = self.cost._replace(remote=False)
        return replace(self, factor=factor, samples=np.arange(len(self)), cost=cost)


def block_tiles(n: int, second: int, side: int = TILE) -> Iterator[tuple[slice, slice]]:
    """The tiles of a block from `Operator.between`; on the diagonal, the upper ones."""
    for rows in row_chunks(second or n, 1, side):
        for left in range(second or rows.start, n, side):
            yield rows, slice(left, min(left + side, n))
