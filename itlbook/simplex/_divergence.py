"""Kullback-Leibler divergences between points."""

from typing import Any

import numpy as np
from scipy import sparse

from itlbook._core.options import check_positive
from itlbook._core.tables import inner_products
from itlbook._core.types import Array, Table
from itlbook.simplex._pairwise import paired, pairwise
from itlbook.simplex._points import check_pair

_NEAR = 1e-4  # below this, entropy and cross-entropy cancel


def _logs(P: Table) -> Table:
    """ln p, with 0 where p is 0."""
    if not sparse.issparse(P):
        return np.log(P, out=np.zeros_like(P), where=P > 0)
    return sparse.csr_array((np.log(P.data), P.indices, P.indptr), shape=P.shape)


def _near_divergences(P: Table, Q: Table) -> Array:
    """Σ p ln(p/q) - p + q over matched rows, whose terms are all nonnegative."""
    difference, nats = sparse.coo_array(P - Q), np.zeros(P.shape[0])
    if not difference.nnz:
        return nats
    p, q = P[difference.row, difference.col], Q[difference.row, difference.col]
    with np.errstate(over="ignore"):
        excess = difference.data / q
    log_ratio = np.log(np.where(p > 0, p, q)) - np.log(q)
    np.log1p(excess, out=log_ratio, where=np.abs(excess) < 0.5)
    terms = np.maximum(p * log_ratio - difference.data, 0.0)
    np.add.at(nats, difference.row, terms)
    return nats


def _kl_tile(P: Table, Q: Table) -> Array:
    nats = (P * _logs(P)).sum(axis=1)[:, None] - inner_products(P, _logs(Q))
    in_p, in_q = (P > 0).astype(np.float64), (Q > 0).astype(np.float64)
    nats[inner_products(in_p, in_q) < in_p.sum(axis=1)[:, None]] = np.inf
    near = np.flatnonzero(nats < _NEAR)
    nats.flat[near] = paired(_near_divergences, P, Q, near)
    return nats


def _log_base(base: Any) -> float:
    if check_positive(base, "base") <= 1:
        raise ValueError(f"base must be above 1 (2 for bits, e for nats); got {base}.")
    return float(np.log(base))


def kl_divergence(X: Any, Y: Any = None, *, base: float = 2) -> Array:
    r"""The Kullback-Leibler divergence of each row of X from each row of Y.

    .. math:: D(p \,\|\, q) = \sum_i p_i \log \frac{p_i}{q_i}

    It is infinite if some outcome has probability 0 under q but not under p, which
    happens for almost any two real documents. ``fisher_distance`` is always finite.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Counts or probabilities, a point in each row. A 1-D input is one point.
    Y : array-like or sparse matrix of shape (n', N), optional
        By default, ``X``.
    base : float, default=2
        The base of the logarithm: 2 for bits, ``math.e`` for nats.

    Returns
    -------
    ndarray of shape (n, n')

    References
    ----------
    Kullback and Leibler (1951), On information and sufficiency, Annals of
    Mathematical Statistics 22.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.simplex.kl_divergence([[1, 0], [1, 1]]).tolist()
    [[0.0, 1.0], [inf, 0.0]]
    """
    unit = _log_base(base)
    return pairwise(
        *check_pair(X, Y), lambda P, Q: _kl_tile(P, Q) / unit, symmetric=False
    )


def j_divergence(X: Any, Y: Any = None, *, base: float = 2) -> Array:
    r"""Jeffreys' symmetric divergence between each row of X and each row of Y.

    .. math:: J(p, q) = D(p \,\|\, q) + D(q \,\|\, p)
        = \sum_i (p_i - q_i) \log \frac{p_i}{q_i}

    In nats it is close to the squared ``fisher_distance`` for nearby points inside the
    simplex. It is infinite unless p and q have the same support.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Counts or probabilities, a point in each row. A 1-D input is one point.
    Y : array-like or sparse matrix of shape (n', N), optional
        By default, ``X``.
    base : float, default=2
        The base of the logarithm: 2 for bits, ``math.e`` for nats.

    Returns
    -------
    ndarray of shape (n, n')

    References
    ----------
    Jeffreys (1946), An invariant form for the prior probability in estimation
    problems, Proceedings of the Royal Society A 186.

    Examples
    --------
    >>> import itlbook as itl
    >>> import math
    >>> p, q = [0.5, 0.5], [0.55, 0.45]
    >>> round(itl.simplex.j_divergence(p, q, base=math.e).item(), 5)
    0.01003
    >>> round(itl.fisher_distance(p, q).item() ** 2, 5)
    0.01003
    """
    unit = _log_base(base)
    return pairwise(
        *check_pair(X, Y), lambda P, Q: (_kl_tile(P, Q) + _kl_tile(Q, P).T) / unit
    )
