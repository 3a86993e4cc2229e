"""Majorization: the order in which one spectrum is more concentrated than another."""

from typing import Any

import numpy as np

from itlbook._core.arrays import check_vector
from itlbook._core.options import check_positive
from itlbook._core.types import Array


def lorenz_curve(p: Any) -> Array:
    """The sums of the 1, 2, ..., n largest entries of a vector.

    Parameters
    ----------
    p : array-like of shape (n,)
        Usually a :func:`spectrum`.

    Returns
    -------
    ndarray of shape (n,)
        The partial sums, which end at the total.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.lorenz_curve([0.25, 0.5, 0.25])
    array([0.5 , 0.75, 1.  ])
    """
    return np.cumsum(np.sort(check_vector(p, "p"))[::-1])


def majorizes(q: Any, p: Any, *, tol: float = 1e-12) -> bool:
    r"""Whether ``q`` is at least as concentrated as ``p``: :math:`p \preceq q`.

    This holds if the totals are equal, and the :func:`lorenz_curve` of ``q`` is nowhere
    below that of ``p``: eq. (20) of Sanchez Giraldo and Principe (2013). The entropy of
    ``p`` is then at least that of ``q``, at every order.

    Parameters
    ----------
    q, p : array-like
        Vectors, which need not be sorted. The shorter is padded with zeros.
    tol : float, default=1e-12
        The tolerance for round-off, relative to the total.

    Returns
    -------
    bool
        If the two curves cross, neither vector majorizes the other.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.majorizes([0.7, 0.3], [0.5, 0.3, 0.2])
    True
    >>> itl.majorizes([0.5, 0.5], [0.6, 0.2, 0.2])
    False
    """
    tol = check_positive(tol, "tol", allow_zero=True)
    vectors = check_vector(q, "q"), check_vector(p, "p")
    n = max(map(len, vectors))
    upper, lower = (lorenz_curve(np.pad(v, (0, n - len(v)))) for v in vectors)
    gap, allowed = upper - lower, tol * np.abs(vectors[0]).sum()
    return bool(gap.min() >= -allowed and gap[-1] <= allowed)
