"""The Fisher geometry of normal distributions: a hyperbolic plane, scaled by √2."""

from collections.abc import Callable
from typing import Any

import numpy as np

from itlbook._core.types import Array
from itlbook.normal._points import check_pair
from itlbook.simplex._pairwise import pairwise

_TILE_SIDE = 192  # a tile and its temporaries stay in the processor's cache
_ORDINARY = 1e50  # between this and its inverse, squares and their ratios are safe


def _distances(P: Array, Q: Array) -> Array:
    """ρ = d / √2 for every pair, through sinh(ρ / 2), which keeps small ones exact."""
    squares = np.subtract.outer(P[:, 0], Q[:, 0]) ** 2
    squares /= 2
    squares += np.subtract.outer(P[:, 1], Q[:, 1]) ** 2
    squares /= np.outer(2 * P[:, 1], 2 * Q[:, 1])
    # exp(ρ) - 1 is 2 sinh (sinh + cosh) of ρ / 2, and log1p is quicker than arcsinh.
    growth = np.sqrt(squares + 1)
    growth *= np.sqrt(squares)
    growth += squares
    growth *= 2
    return np.log1p(growth, out=growth)


def _extreme_distances(P: Array, Q: Array) -> Array:
    """The same with no squares, which is slower but safe for any finite numbers."""
    across = np.subtract.outer(P[:, 0] / 2, Q[:, 0] / 2) * 0.5**0.5
    chord = np.hypot(across, np.subtract.outer(P[:, 1], Q[:, 1]) / 2)
    height = np.outer(np.sqrt(P[:, 1]), np.sqrt(Q[:, 1]))
    half = np.arcsinh(chord / height)
    far = np.isinf(half)  # the ratio overflowed, and arcsinh z is then ln 2z
    half[far] = np.log(2) + np.log(chord[far]) - np.log(height[far])
    return 2 * half


def _is_ordinary(P: Array) -> bool:
    sizes = np.abs(P[P != 0])
    return bool(sizes.min() > 1 / _ORDINARY and sizes.max() < _ORDINARY)


def radial(P: Array, Q: Array, profile: Callable[[Array], Array]) -> Array:
    """``profile(ρ)`` for every pair of points, where ρ = d / √2."""
    ordinary = _is_ordinary(P) and _is_ordinary(Q)
    distances = _distances if ordinary else _extreme_distances

    def tile(A: Array, B: Array) -> Array:
        with np.errstate(over="ignore", under="ignore"):
            return profile(distances(A, B))

    return pairwise(P, Q, tile, side=_TILE_SIDE)


def fisher_distance(P: Any, Q: Any = None) -> Array:
    r"""Lengths of the shortest paths between normal distributions.

    The Fisher metric :math:`(d\mu^2 + 2 \, d\sigma^2) / \sigma^2` makes them a
    hyperbolic plane of curvature -1/2, in which

    .. math:: d_F = \sqrt2 \, \operatorname{arccosh} \Big(1 +
        \frac{(\mu - \mu')^2 / 2 + (\sigma - \sigma')^2}{2 \sigma \sigma'}\Big).

    The distance does not depend on the unit or the origin of the measurements.

    Parameters
    ----------
    P : array-like of shape (n, 2)
        A mean and then a positive standard deviation (not a variance) in each row. A
        1-D input is one distribution. A data frame raises an error if its first column
        is named ``"std"``, or its second ``"mean"`` or ``"var"``.
    Q : array-like of shape (n', 2), optional
        By default, ``P``. If both have labelled columns, they are matched by name.

    Returns
    -------
    ndarray of shape (n, n')

    Notes
    -----
    Small distances are computed from the chord, so they are accurate, and the distance
    between equal rows is exactly 0. Every distance is finite, however large.

    References
    ----------
    Costa, Santos and Strapasson (2015), Fisher information distance: a geometrical
    reading, Discrete Applied Mathematics 197.

    Examples
    --------
    A change of 1 in the mean is a long distance if σ is small, and short if σ is large.

    >>> from itlbook import normal
    >>> normal.fisher_distance([0, 0.1], [1, 0.1]).round(4)
    array([[5.5874]])
    >>> normal.fisher_distance([[0, 10], [1, 10]]).round(4)
    array([[0. , 0.1],
           [0.1, 0. ]])
    """
    return radial(*check_pair(P, Q), lambda rho: 2**0.5 * rho)
