"""Products of a few row vectors with an operator. Each is one pass over its entries."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import islice
from operator import imul
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from itlbook._core.tables import NEGLIGIBLE, squared_norms
from itlbook._core.types import Array, Singles
from itlbook._operator.matrix import LONG_ROW, Operator, block_tiles
from itlbook._operator.tasks import for_each
from itlbook.kernels._algebra import parts_of
from itlbook.kernels._distances import half_squared_distances, squared_distances
from itlbook.kernels._factors import Factor, Features, Radial
from itlbook.kernels._square import count_upper_tiles, upper_tiles

Tile: TypeAlias = tuple[slice, slice, NDArray[Any]]
_TILES_A_BLOCK = 16  # along each side of the block that is one task
_SQUARES: dict[object, float] = {squared_distances: 1.0, half_squared_distances: 0.5}
# In bandwidths, squared and halved. Points further out lose too much to cancellation.
_FARTHEST = 16.0


class Multiplier:
    """``V @ A``, from the blocks of A's upper triangle, in `dtype`.

    As many blocks are kept between products as `spare` floats can hold, and the rest
    are computed afresh. Those that `single_tiles` can give get at most `quick_floats`.
    """

    def __init__(
        self, A: Operator, dtype: type, spare: float, quick_floats: float = np.inf
    ) -> None:
        (self._C, self._roots), self._dtype, n = A.correlations(), dtype, len(A)
        quick = dtype is np.float32 and single_tile_error(A) is not None
        entry_flops = A.cost.columns + 60 if quick else A.entry_flops
        spare = min(spare, quick_floats) if quick else spare
        share, side = np.dtype(dtype).itemsize / 8, _tile_side(A, quick)
        self._side, self._n_kept, kept = _TILES_A_BLOCK * A.tile_side, 0, 0
        for rows, cols in upper_tiles(n, self._side):
            height, width = rows.stop - rows.start, cols.stop - cols.start
            width = (height + min(side, height)) // 2 if rows == cols else width
            if (kept + height * width) * share > 0.9 * spare:
                break
            self._n_kept, kept = self._n_kept + 1, kept + height * width
        self._kept: list[list[Tile]] = []
        # The caller has set aside the memory of one worker.
        self._most_workers = 1 + (spare - kept * share) / worker_floats(A)
        self.setup_flops = kept * entry_flops
        self._pass_flops = max(0, n**2 / 2 - kept) * entry_flops
        self._vector_flops = 2 * share * n**2

    def flops(self, vectors: float) -> float:
        """The cost of one product."""
        return self._pass_flops + vectors * self._vector_flops

    def __call__(self, V: Array) -> Array:
        C, n_kept, most = self._C, self._n_kept, self._most_workers
        if len(self._kept) < n_kept:
            first = islice(upper_tiles(len(C), self._side), n_kept)
            tasks: Any = ((*C.between(*at), self._dtype) for at in first)
            for_each(C, _all_tiles, tasks, self._kept.append, "Entries", n_kept, most)
        # Tiles have unit diagonal, and the vectors carry the scales.
        unit = np.sqrt(len(C))
        W = np.multiply(V, self._roots * unit, out=np.empty(V.shape, self._dtype))
        product = np.zeros(V.shape)
        sent, received = (upper_tiles(len(C), self._side) for _ in range(2))

        def columns(rows: slice, cols: slice) -> NDArray[Any]:
            return W[:, rows] if rows == cols else np.hstack([W[:, rows], W[:, cols]])

        def add(part: NDArray[Any]) -> None:
            rows, cols = next(received)
            product[:, rows] += part[:, : rows.stop - rows.start]
            if rows != cols:
                product[:, cols] += part[:, rows.stop - rows.start :]

        for tiles in C.workers.bar("Lanczos step", self._kept):
            add(_apply(tiles, columns(*next(sent))))
        if total := count_upper_tiles(len(C), self._side) - n_kept:
            tasks = ((*C.between(*at), columns(*at)) for at in sent)
            for_each(C, _block_product, tasks, add, "Lanczos step", total, most)
        product *= self._roots / unit
        return product


def worker_floats(A: Operator) -> float:
    """What one worker holds during a product, with the results that wait for it."""
    samples = min(len(A), 2 * _TILES_A_BLOCK * A.tile_side)
    vectors = min(64, A.floats / len(A) / 30)  # as wide as any product can be
    return A.tile_floats() + samples * (1.5 * A.cost.columns + 6 * vectors)


def single_tiles(A: Operator) -> Callable[[slice, slice], Singles] | None:
    """A function for tiles of A's correlations in float32, one product for each factor.

    The exponent -‖x - y‖² is (√2 x, -‖x‖², 1) · (√2 y, 1, -‖y‖²). The result is None
    unless all the factors are Gaussian or linear, on dense rows.
    """
    if not all(map(_has_single_tiles, parts := parts_of(A.factor))):
        return None
    directions = [_unit(p.vectors(A.samples)) for p in parts if isinstance(p, Features)]
    radial = [part for part in parts if isinstance(part, Radial)]
    width = sum(part.points.shape[1] for part in radial)
    points, start = np.ones((len(A), width + 2), np.float32), 0
    with np.errstate(over="ignore", invalid="ignore"):
        for part in radial:
            columns = points[:, start : (start := start + part.points.shape[1])]
            scale = np.sqrt(2 * part.rate * _SQUARES[part.distance])
            np.multiply(part.points[A.samples], scale, out=columns)
        points[:, -2] = -squared_norms(points[:, :-2]) / 2

    def factors(rows: slice, cols: slice) -> Iterator[Singles]:
        if radial:
            swapped = points[rows].copy()
            swapped[:, -2:] = swapped[:, :-3:-1]
            exponents = swapped @ points[cols].T
            yield np.exp(exponents, out=exponents)
        for vectors in directions:
            yield vectors[rows] @ vectors[cols].T

    near = points[:, -2].min() >= -_FARTHEST
    return (lambda rows, cols: reduce(imul, factors(rows, cols))) if near else None


def single_tile_error(A: Operator) -> float | None:
    """The typical error in an entry from `single_tiles`, or None if A has none."""
    every, spread = slice(None), slice(0, None, -(-len(A) // A.tile_side))
    sample = A.take(spread).fetched().correlations()[0]
    if (tile := single_tiles(sample)) is None:
        return None
    errors = tile(every, every) - sample.block(every, every)
    return float(np.sqrt(np.mean(errors**2)))


def _has_single_tiles(factor: Factor) -> bool:
    if isinstance(factor, Radial):
        return factor.distance in _SQUARES and not sparse.issparse(factor.points)
    return isinstance(factor, Features) and not sparse.issparse(factor.table)


def _unit(vectors: Array) -> Singles:
    lengths = np.sqrt(squared_norms(vectors))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    return vectors.astype(np.float32)


def _tile_side(A: Operator, quick: bool) -> int:
    return A.tile_side * (4 if quick and A.cost.columns >= LONG_ROW else 2)


def _tiles(C: Operator, second: int, dtype: type) -> Iterator[Tile]:
    quick = single_tiles(C) if dtype is np.float32 else None
    for rows, cols in block_tiles(len(C), second, _tile_side(C, quick is not None)):
        entries = quick(rows, cols) if quick else C.block(rows, cols) + NEGLIGIBLE
        yield rows, cols, entries.astype(dtype, copy=False)


def _all_tiles(C: Operator, second: int, dtype: type) -> list[Tile]:
    return list(_tiles(C, second, dtype))


def _apply(tiles: Iterable[Tile], W: NDArray[Any]) -> NDArray[Any]:
    """What the tiles and their mirror images add to the product."""
    part = np.zeros_like(W)
    for rows, cols, entries in tiles:
        part[:, cols] += W[:, rows] @ entries
        if rows != cols:
            part[:, rows] += W[:, cols] @ entries.T
    return part


def _block_product(C: Operator, second: int, W: NDArray[Any]) -> NDArray[Any]:
    return _apply(_tiles(C, second, W.dtype.type), W)
