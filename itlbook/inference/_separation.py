"""Any variable as squared distances D, so that exp(-r D) is a kernel at every r."""

import numpy as np

from itlbook._core.memory import row_chunks
from itlbook._core.tables import median_in_place
from itlbook._core.types import Array, Indices
from itlbook.kernels._algebra import parts_of
from itlbook.kernels._factors import Factor, Labels, Radial
from itlbook.kernels._square import slack

_MEDIAN = 0.5  # of D, as under a Gaussian kernel at the median bandwidth
_MISMATCH = 1.0  # between two classes, in the same unit


def separations(factor: Factor, columns: Indices) -> Array:
    """These columns of D. The bandwidth that `factor` was made with cancels."""
    measured = np.zeros((len(factor), len(columns)))
    differ = np.zeros(measured.shape, bool)
    for part in parts_of(factor):
        if isinstance(part, Labels):
            differ |= part.codes[:, None] != part.codes[columns]
        elif isinstance(part, Radial):
            chosen = part.points[columns]
            for rows in row_chunks(len(part), part.cost().columns):
                measured[rows] += part.rate * part.distance(part.points[rows], chosen)
        else:
            measured += _from_entries(part, columns)
    if measured.any():
        measured *= _MEDIAN / median_in_place(measured[measured > 0])
    return measured + _MISMATCH * differ


def _from_entries(factor: Factor, columns: Indices) -> Array:
    """-log K if K is infinitely divisible; otherwise 1 - K, which is always safe."""
    entries = factor.block(slice(None), columns) / factor.diagonal().max()
    entries[entries > 1 - 64 * factor.precision] = 1
    if entries.min() > 0:
        logs = np.log(entries)
        square = logs[columns] - logs[columns].mean(axis=0)
        square -= square.mean(axis=1, keepdims=True)
        noise = slack(factor.precision) * np.sqrt(len(columns)) * -logs.min()
        if np.linalg.eigvalsh(square)[0] >= -noise:
            return -logs
    return 1 - entries
