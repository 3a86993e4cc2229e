"""The entropy of order 2, by Monte Carlo over the entries.

With d the diagonal of A and C its correlations, tr A² is Σ dᵢ² plus the mean of Cᵢⱼ²
over pairs i ≠ j drawn from d. A random tile gives an unbiased estimate of that mean
(an incomplete U-statistic), and the spread between tiles gives Student's interval.
"""

import numpy as np
from scipy.special import stdtrit

from itlbook._core.types import Array
from itlbook._operator.matrix import Operator
from itlbook._operator.tasks import for_each
from itlbook.information._estimate.goal import Goal
from itlbook.information._estimate.interval import CONFIDENCE, Interval

_FIRST_TILES = 32


def first_flops(A: Operator) -> float:
    """The least that `sample_purity` spends."""
    return _FIRST_TILES * (2 * A.tile_side) ** 2 * A.entry_flops


def sample_purity(A: Operator, goal: Goal, flops: float) -> Interval:
    """Add tiles until the goal is met, or until that is seen to take over `flops`."""
    C, side, shares = A.correlations()[0], 2 * A.tile_side, np.maximum(A.diagonal, 0)
    edges, each = np.cumsum(shares), first_flops(A) / _FIRST_TILES

    def draw() -> tuple[Operator, Array]:
        rows = np.searchsorted(edges, edges[-1] * goal.rng.random((2, side)))
        rows.sort()
        return C.take(rows.ravel()), rows

    means: list[float] = []
    wanted, most = _FIRST_TILES, A.floats / 2 / A.tile_floats()
    while True:
        count = wanted - len(means)
        tasks = (draw() for _ in range(count))
        for_each(A, _mean_square, tasks, means.append, "Random tiles", count, most)
        goal.flops_left -= count * each
        interval = _interval(np.array(means), float(shares @ shares), side)
        # Student's margin falls as 1 / √tiles, and the `_unseen` term as 1 / tiles.
        rare = _unseen(wanted, side) > np.std(means) / np.sqrt(wanted)
        needed = 1.2 * wanted * goal.width_over_tol(interval) ** (1 if rare else 2)
        if goal.is_met_by(interval) or needed * each > flops:
            return interval
        wanted = int(np.clip(needed, 1.5 * wanted, 8 * wanted))


def _mean_square(C: Operator, rows: Array) -> float:
    side = rows.shape[1]
    tile = C.block(slice(side), slice(side, None))
    tile[rows[0, :, None] == rows[1]] = 0
    return float(np.vdot(tile, tile)) / tile.size


def _unseen(tiles: int, side: int) -> float:
    """What may be missed, by the rule of three: rare pairs, and a rare cluster."""
    return 3 / (tiles * side**2) + (3 / (tiles * side)) ** 2


def _interval(means: Array, diagonal: float, side: int) -> Interval:
    # Stopping at the first narrow interval favours lucky ones; halve the risk for that.
    quantile = stdtrit(len(means) - 1, 1 - (1 - CONFIDENCE) / 4)
    margin = quantile * means.std(ddof=1) / np.sqrt(len(means))
    squares = diagonal + means.mean()
    ends = squares + np.array([margin + _unseen(len(means), side), 0, -margin])
    low, bits, high = -np.log2(np.clip(ends, diagonal, 1)) + 0.0
    return Interval(bits, bits, "sampling", bits - low, high - bits)
