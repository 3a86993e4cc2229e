"""Exact spectra in time linear in n, where samples repeat or the rank is low."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from itlbook._core.duration import warn_if_slow
from itlbook._core.memory import memory_budget
from itlbook._core.parallel import Workers, one_pool
from itlbook._core.stored import per_row
from itlbook._core.types import DOUBLE, Array, Indices, Table
from itlbook._spectral.noise import denoise
from itlbook.information._nystrom import SQUARES_HELD, sweep, sweep_flops
from itlbook.information._tiled import Tiled
from itlbook.kernels._factors import Factor

_FIRST_POOL, _LARGEST_POOL = 256, 4096
_MOST_SWEEPS = 8
_LAST_PIVOT = 32 * DOUBLE
# The dense solver's noise grows with n. Here it stops growing at this side.
_NOISIEST_SIDE = 8192


def fingerprints(factor: Factor) -> NDArray[np.uint64]:
    """64 bits for each sample, which are equal for equal samples.

    Among a million that differ, two agree with a chance of about 3e-8.
    """
    tables = factor.tables()
    prints = np.arange(len(factor), dtype=np.uint64) * np.uint64(not tables)
    for table in tables:
        prints = _stirred(prints + per_row(table, _row_prints))
    return prints


@one_pool()
def low_rank_spectrum(
    A: Tiled, flops: float, workers: Workers, name: str
) -> Array | None:
    """The eigenvalues, if so much work finds a factor that leaves only round-off.

    Pivots are chosen greedily from a pool. A sweep over all the samples then measures
    what they leave of the trace, which bounds the sum of the eigenvalues' errors.
    Samples that are served badly join the pool.
    """
    if not A.factor.psd or A.factor.cost().error:
        return None
    (C, roots), floats = A.correlations(), memory_budget() / 8
    trace, side = A.diagonal.sum(), min(len(A), _NOISIEST_SIDE)
    largest = min(_LARGEST_POOL, len(A) / 4, np.sqrt(floats / SQUARES_HELD))
    # A pool that proves of full rank is wasted, so it gets a small share of the work.
    largest = min(largest, np.sqrt(flops / 10 / A.entry_flops), np.cbrt(flops / 50))
    rng = np.random.default_rng(0)  # the result depends on it by round-off alone
    if (found := _first_pivots(C, rng.permutation(len(A)), int(largest))) is None:
        return None
    pivots, lower = found
    for _ in range(_MOST_SWEEPS):
        cost = sweep_flops(A, len(pivots))
        if (flops := flops - cost) < 0 or not 0 < len(pivots) <= largest:
            break
        warn_if_slow(3 * cost, f"The exact spectrum of {name}", "Use estimate_entropy.")
        nothing = np.empty((0, len(A)), np.float32)
        lower *= roots[pivots, None]
        moment, residual = sweep(A, pivots, lower, nothing, floats, workers)
        # A row that the pivots serve badly may show it by a residual below zero.
        errors = np.abs(residual)
        if errors.sum() <= side * DOUBLE / 8 * trace:
            values = linalg.eigvalsh(moment / trace, check_finite=False)
            return trace * denoise(values, side, A.factor.precision, name)
        count = max(2 * len(pivots), int(np.sqrt(cost / 4 / (A.entry_flops + 1000))))
        count = min(max(count, _FIRST_POOL), len(A) // 2, _LARGEST_POOL)
        # The very worst tend to lie together, so the draw only leans towards them.
        keys = np.maximum(errors - _LAST_PIVOT * A.diagonal, 0) ** 0.25
        keys /= rng.standard_exponential(len(A))
        worst = np.argpartition(keys, -count)[-count:]
        pivots, lower = _greedy(C, np.union1d(pivots, worst))
    return None


def _first_pivots(
    C: Tiled, order: Indices, largest: int
) -> tuple[Indices, Array] | None:
    """Those of the smallest pool, in this order, that is well above its rank."""
    size = _FIRST_POOL
    while largest >= _FIRST_POOL:
        pivots, lower = _greedy(C, np.sort(order[:size]))
        if len(pivots) <= 0.75 * size:
            return pivots, lower
        if size == largest:
            break
        size = min(2 * size, largest)
    return None


def _greedy(C: Tiled, pool: Indices) -> tuple[Indices, Array]:
    """Cholesky's method with complete pivoting, which is stable down to round-off."""
    core = C.block(pool, pool).T
    lower, order, rank, _ = linalg.lapack.dpstrf(core, _LAST_PIVOT, 1, overwrite_a=True)
    return pool[order[:rank] - 1], np.tril(lower[:rank, :rank])


def _row_prints(rows: Table) -> NDArray[np.uint64]:
    salts = _stirred(np.arange(1, rows.shape[1] + 1, dtype=np.uint64))
    if not sparse.issparse(rows):
        return _stirred(rows.astype(np.float64).view(np.uint64) + salts).sum(axis=1)
    sums = np.cumsum(_stirred(rows.data.view(np.uint64) + salts[rows.indices]))
    return np.diff(np.insert(sums, 0, 0)[rows.indptr])


def _stirred(bits: NDArray[Any]) -> NDArray[np.uint64]:
    """The mixing function of SplitMix64 (Steele, Lea and Flood, 2014), in place."""
    for shift, multiplier in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(multiplier)
    bits ^= bits >> np.uint64(31)
    return bits
