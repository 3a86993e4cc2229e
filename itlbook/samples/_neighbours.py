"""Nearest neighbours in a kernel's own distance."""

import numpy as np

from itlbook._core.memory import row_chunks
from itlbook._core.types import Array, Indices
from itlbook._operator.matrix import Operator

ROUND_OFF = 1e-10  # in an entry of a matrix with unit diagonal
_SIDE = 2048  # of the blocks that are searched


def nearest(
    C: Operator, rows: Indices, among: Indices, count: int = 1
) -> tuple[Array, Indices]:
    """For each row, the values 1 - k and positions of its `count` nearest neighbours.

    C has unit diagonal, so 1 - k is half the squared distance in feature space.
    """
    gaps, found = np.full((len(rows), count), np.inf), np.full((len(rows), count), -1)
    rng = np.random.default_rng(0)
    for others in (among[part] for part in row_chunks(len(among), 1, _SIDE)):
        for part in row_chunks(len(rows), max(len(others), C.cost.columns)):
            block = 1 - C.block(rows[part], others)
            block[rows[part, None] == others] = np.inf
            if count > 1:  # or equal rows would all have the same few neighbours
                block += ROUND_OFF / 2 * rng.random(block.shape)
            block = np.hstack([gaps[part], block])
            best = np.argpartition(block, range(count))[:, :count]
            kept = np.take_along_axis(found[part], best.clip(max=count - 1), 1)
            found[part] = np.where(best < count, kept, others[(best - count).clip(0)])
            gaps[part] = np.take_along_axis(block, best, 1)
    return np.where(gaps > max(ROUND_OFF, 16 * C.factor.precision), gaps, 0), found
