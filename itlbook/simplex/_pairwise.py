"""Functions of every pair of points, computed in tiles."""

import os
from collections.abc import Callable

import numpy as np
from joblib import cpu_count
from scipy import sparse

from itlbook._core.duration import warn_if_slow
from itlbook._core.memory import require_memory, row_chunks
from itlbook._core.parallel import Workers
from itlbook._core.tables import inner_products
from itlbook._core.types import Array, Indices, Table
from itlbook.simplex._points import square_root

_ONE_TILE = 256**2  # entries
_TILE_FLOPS = 4e10  # in one task, so that progress shows and threads end together
_QUICKER = (
    "Use fewer rows, or a faster kernel, such as heat_kernel with no boundary. With a "
    "boundary, a larger t is faster."
)
_NEAR = 1e-6  # below this, 1 - x has lost more than six digits


def _n_threads() -> int:
    """As many as the numerical libraries use; joblib's workers set this variable."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return int(setting) if setting.isdigit() and int(setting) else cpu_count()


def _row_length(table: Table) -> int:
    """The most numbers that a row stores."""
    if sparse.issparse(table):
        return int(np.diff(table.indptr).max())
    return int(table.shape[1])


def matching_flops(P: Table, Q: Table) -> float:
    """The cost of lining up a row of each table, for `all_pairs`."""
    return 2e4 + 600 * (P.size / P.shape[0] + Q.size / Q.shape[0])


def pairwise(
    P: Table,
    Q: Table,
    tile: Callable[[Table, Table], Array],
    *,
    symmetric: bool = True,
    side: int = 512,
    pair_flops: float | None = None,
    progress: bool = False,
) -> Array:
    """The matrix of ``tile(rows of P, rows of Q)``; half the work if Q is P."""
    n, m = P.shape[0], Q.shape[0]
    work = f"Comparing {n:,} rows with {m:,}"
    if n * m > _ONE_TILE:  # a tile is in its caller's budget
        require_memory(
            n * m,
            work,
            "Split the first argument into blocks of rows, and compare each block with "
            "all the rows; for an entropy, use estimate_entropy(gram(X, ...)).",
        )
    mirror = symmetric and Q is P
    flops = n * m / (1 + mirror) * (pair_flops or 300 + 2 * _row_length(P))
    warn_if_slow(flops / 2, work, _QUICKER)
    height, width = max(side, side**2 // m), max(side, side**2 // n)
    tops = [(s, P if n <= height else P[s]) for s in row_chunks(n, 1, height)]
    lefts = [(s, Q if m <= width else Q[s]) for s in row_chunks(m, 1, width)]
    out = np.empty((n, m))

    def fill(rows: slice, A: Table, cols: slice, B: Table) -> None:
        block = tile(A, B)
        if mirror and rows == cols:
            block = np.maximum(block, block.T)  # they differ by round-off at most
        elif mirror:
            out[cols, rows] = block.T
        out[rows, cols] = block

    tiles = [
        (*a, *b) for a in tops for b in lefts if not mirror or b[0].start >= a[0].start
    ]
    workers = Workers(_n_threads() if len(tiles) >= 8 else 1, progress, "shared")
    workers.map(fill, tiles, "Tiles")
    return out


def paired(
    f: Callable[[Table, Table], Array], A: Table, B: Table, pairs: Indices
) -> Array:
    """`f` of matched rows, for `pairs` of flat positions in the matrix of A by B."""
    out = np.empty(len(pairs))
    for c in row_chunks(len(pairs), _row_length(A) + _row_length(B)):
        rows, cols = np.divmod(pairs[c], B.shape[0])
        out[c] = f(A[rows], B[cols])
    return out


def all_pairs(
    f: Callable[[Table, Table], Array],
    A: Table,
    B: Table,
    pair_flops: float,
    progress: bool,
) -> Array:
    """`f` of matched rows, for every row of A with every row of B."""

    def tile(A: Table, B: Table) -> Array:
        shape = A.shape[0], B.shape[0]
        return paired(f, A, B, np.arange(shape[0] * shape[1])).reshape(shape)

    # Pairs are costly, so they are shared out in small tiles.
    side = int(np.clip(np.sqrt(_TILE_FLOPS / pair_flops), 4, 128))
    return pairwise(A, B, tile, side=side, pair_flops=pair_flops, progress=progress)


def _half_squared_chords(R: Table, S: Table) -> Array:
    difference = R - S
    return (difference * difference).sum(axis=1) / 2


def gaps(R: Table, S: Table) -> Array:
    """1 - x between unit vectors: 0 for equal rows, and accurate for near ones."""
    gap = inner_products(R, S)
    np.subtract(1.0, gap, out=gap)
    near = np.flatnonzero(gap < _NEAR)
    gap.flat[near] = paired(_half_squared_chords, R, S, near)
    return gap


def angles(gap: Array) -> Array:
    """θ = arccos(1 - gap), without cancellation. Overwrites `gap`."""
    gap *= 0.5
    np.arcsin(np.sqrt(gap, out=gap), out=gap)
    gap *= 2
    return gap


def radial(
    P: Table, Q: Table, profile: Callable[[Array], Array], progress: bool = False
) -> Array:
    """``profile(1 - x)`` for every pair of points. `profile` may work in place."""

    def tile(R: Table, S: Table) -> Array:
        gap = gaps(R, S)
        with np.errstate(over="ignore", under="ignore"):  # exp(-d / t) at a tiny t
            return profile(gap)

    R = square_root(P)
    S = R if Q is P else square_root(Q)
    return pairwise(R, S, tile, progress=progress)


def exponentiate(logs: Array, left: Array, right: Array, *, normalized: bool) -> Array:
    """exp(logs[i, j] + left[i] + right[j]), in place."""
    for rows in row_chunks(*logs.shape):
        logs[rows] += left[rows, None] + right
    if normalized:
        np.minimum(logs, 0.0, out=logs)
    check_height(logs.max())
    return np.exp(logs, out=logs)


def check_height(log_density: float) -> None:
    """Refuse a density that floating point cannot hold."""
    if log_density > np.log(np.finfo(np.float64).max):
        raise ValueError(
            "With normalize=False the density reaches "
            f"1e{log_density / np.log(10):.0f}, which overflows float64, because the "
            "heat lies in a tiny volume. Use normalize=True."
        )
