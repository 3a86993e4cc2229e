"""Finding the kernel width that gives a chosen effective number of points."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import optimize

from itlbook._core.memory import row_chunks
from itlbook._operator.matrix import Operator
from itlbook._operator.spectrum import Blocks
from itlbook.information._renyi import renyi
from itlbook.kernels._factors import Factor

#: About how many eigenproblems a search solves.
SEARCH_STEPS = 10
# An entry this close to 1 means that the two rows are copies.
COPY = 1 - 1e-12
_FARTHEST = 64.0  # in ln r


def most_effective_points(factor: Factor) -> float:
    """The effective points as a kernel of unit diagonal becomes infinitely narrow."""
    n = len(factor)
    copies = [
        np.sum(factor.block(rows, slice(None)) >= COPY, axis=1)
        for rows in row_chunks(n, n)
    ]
    return float(n * np.exp(-np.log(np.concatenate(copies).clip(min=1)).mean()))


def points_of(factor: Factor) -> float:
    """The effective number of points, at order 1."""
    return float(2 ** renyi(Blocks.of(Operator.of(factor, "X")).eigenvalues(), 1))


def sharpness_for(
    factor_at: Callable[[float], Factor], effective_points: float, tol: float = 1e-8
) -> float | None:
    """The r > 0 at which a matrix has so many effective points, if there is one.

    Its entropy must grow with r, as that of a Hadamard power does.
    """

    @cache
    def excess(log_r: float) -> float:
        return float(np.log2(points_of(factor_at(np.exp(log_r))) / effective_points))

    near, far = 0.0, -1.0 if excess(0.0) > 0 else 1.0
    while excess(near) * excess(far) > 0:
        if abs(far) >= _FARTHEST:
            return None
        near, far = far, 2 * far
    return float(np.exp(optimize.brentq(excess, near, far, xtol=tol)))
