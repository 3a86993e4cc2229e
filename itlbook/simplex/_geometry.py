"""The Fisher geometry of the simplex."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from itlbook._core.arrays import as_numeric
from itlbook._core.memory import require_memory, row_chunks
from itlbook._core.options import check_positive
from itlbook._core.tables import dense
from itlbook._core.types import Array, Table
from itlbook.simplex._pairwise import angles, gaps, radial
from itlbook.simplex._points import (
    check_pair,
    check_point,
    check_points,
    check_room,
    match,
    proportions,
    square_root,
)

# The second derivative, to fourth order, from differences to the central value.
_OFFSETS = np.array([-2.0, -1.0, 1.0, 2.0])
_STENCIL = np.array([-1.0, 16.0, 16.0, -1.0]) / 12


def fisher_metric(p: Any) -> Array:
    r"""The Fisher information matrix of one draw from p.

    In the coordinates :math:`p_1, \dots, p_{N-1}`, which determine :math:`p_N`,

    .. math:: g_{ij} = \frac{\delta_{ij}}{p_i} + \frac{1}{p_N}.

    Parameters
    ----------
    p : array-like of shape (N,)
        Counts or probabilities, all positive. In these coordinates the metric is
        infinite on the boundary, although distances to the boundary are finite.

    Returns
    -------
    ndarray of shape (N - 1, N - 1)

    References
    ----------
    Amari and Nagaoka (2000), Methods of Information Geometry.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.simplex.fisher_metric([0.25, 0.25, 0.5]).tolist()
    [[6.0, 2.0], [2.0, 6.0]]
    """
    P = check_point(p, "p")
    m = check_room(P, "p") - 1
    point = dense(P)[0]
    if point.min() < np.finfo(np.float64).tiny:
        raise ValueError(
            f"p lies on the boundary (outcome {point.argmin()} has probability 0), "
            "where the metric is infinite. Drop that outcome, or use fisher_distance."
        )
    remedy = "The squared length of a step dp is sum(dp**2 / p)."
    require_memory(m * m, f"The metric of {m + 1:,} outcomes", remedy)
    metric = np.full((m, m), 1 / point[-1])
    metric[np.diag_indices(m)] += 1 / point[:-1]
    return metric


def to_sphere(X: Any) -> Table:
    r"""Map points of the simplex to the sphere of radius 2.

    .. math:: p \mapsto 2 \sqrt p

    The map turns Fisher lengths into ordinary lengths. ``tf_embedding(Z**2)`` undoes
    it.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Counts or probabilities, a point in each row. A 1-D input is one point.

    Returns
    -------
    ndarray or scipy.sparse.csr_array of shape (n, N)
        Sparse if ``X`` is.

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.simplex.to_sphere([[9, 16, 0]]).round(6).tolist()
    [[1.2, 1.6, 0.0]]
    """
    return 2 * square_root(check_points(X, "X"))


def fisher_distance(X: Any, Y: Any = None) -> Array:
    r"""Lengths of the shortest paths between points, in the Fisher metric.

    .. math:: d_F(p, q) = 2 \arccos \sum_i \sqrt{p_i q_i}

    Distances range from 0 to π, the distance between points with no outcome in common.
    Small distances are computed from the chord, so they are accurate, and the distance
    between equal rows is exactly 0.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Counts or probabilities, a point in each row. A 1-D input is one point.
    Y : array-like or sparse matrix of shape (n', N), optional
        By default, ``X``.

    Returns
    -------
    ndarray of shape (n, n')

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.fisher_distance([1, 0, 0], [[0, 1, 0], [1, 1, 0]]).round(4).tolist()
    [[3.1416, 1.5708]]
    """
    return radial(*check_pair(X, Y), lambda gap: 2 * angles(gap))


def geodesic(p: Any, q: Any, s: Any) -> Table:
    r"""Points on the shortest path from p to q, which is travelled at constant speed.

    .. math:: \gamma(s) = \Big(\frac{\sin((1 - s) \theta) \sqrt p
        + \sin(s \theta) \sqrt q}{\sin \theta}\Big)^2, \qquad
        \theta = \arccos \sum_i \sqrt{p_i q_i}

    Parameters
    ----------
    p, q : array-like or sparse matrix of shape (N,) or (1, N)
        The end points, as counts or probabilities.
    s : float or array-like of shape (k,)
        Fractions of the way, from 0 at p to 1 at q.

    Returns
    -------
    ndarray or scipy.sparse.csr_array of shape (k, N)
        Sparse if ``p`` or ``q`` is. One number ``s`` gives one row.

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.simplex.geodesic([1, 1, 0], [0, 1, 1], [0, 0.5, 1]).round(4).tolist()
    [[0.5, 0.5, 0.0], [0.1667, 0.6667, 0.1667], [0.0, 0.5, 0.5]]
    """
    P, Q = match(check_point(p, "p"), check_point(q, "q"), p=p, q=q)
    fractions = np.atleast_1d(as_numeric(s, "s")).astype(np.float64)
    if (
        fractions.ndim != 1
        or not fractions.size
        or not np.all(abs(fractions - 0.5) <= 0.5)
    ):
        raise ValueError(f"s must be a number or numbers from 0 to 1; got {s!r}.")
    R, S = square_root(P), square_root(Q)
    theta = angles(gaps(R, S)).item()
    weights = np.column_stack([1 - fractions, fractions])
    weights *= np.sinc(weights * theta / np.pi)  # sin(sθ) / θ, which allows θ = 0
    if sparse.issparse(R):
        roots = sparse.csr_array(weights) @ sparse.csr_array(sparse.vstack([R, S]))
    else:
        roots = weights @ np.vstack([R, S])
    return proportions(roots * roots)


def _evaluate(f: Callable[[Array], Any], Z: Array) -> Array:
    values = as_numeric(f(proportions(Z * Z)), "The result of f")
    if values.shape not in ((len(Z),), (len(Z), 1)) or not np.isfinite(values).all():
        raise ValueError(
            "f must return one finite value for each row of its argument; for "
            f"{len(Z)} rows it gave {values!r}."
        )
    return values.ravel().astype(np.float64)


def laplace_beltrami(f: Callable[[Array], Any], X: Any, *, step: float = 2e-3) -> Array:
    r"""The Laplace-Beltrami operator of the Fisher metric, applied to a function.

    .. math:: \Delta f = \sum_{i,j} (p_i \delta_{ij} - p_i p_j) \,
        \partial_i \partial_j f + \frac12 \sum_i (1 - N p_i) \, \partial_i f

    It is computed by central differences of fourth order on the sphere, from 4N + 1
    values of ``f`` for each point. ``f`` is evaluated only on the simplex, so points
    may lie on the boundary if ``f`` is smooth in p there.

    Parameters
    ----------
    f : callable
        Takes a dense array of shape (k, N), whose rows sum to 1, and returns k values.
    X : array-like or sparse matrix of shape (n, N)
        Where to evaluate, as counts or probabilities. A 1-D input is one point.
    step : float, default=0.002
        The step size, as a Fisher length, below 0.5. The default gives about eight
        digits for a function that changes over lengths of 0.3 or more.

    Returns
    -------
    ndarray of shape (n,)

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    For the first of three probabilities, the formula gives (1 - 3p) / 2:

    >>> import itlbook as itl
    >>> points = [[0.2, 0.3, 0.5], [1, 0, 0]]
    >>> itl.simplex.laplace_beltrami(lambda P: P[:, 0], points).round(6).tolist()
    [0.2, -1.0]
    """
    if not callable(f):
        raise TypeError(f"f must be a function of a table of points; got {f!r}.")
    if (step := check_positive(step, "step")) >= 0.5:
        raise ValueError(f"step must be below 0.5; got {step}.")
    Z = to_sphere(X)
    n, n_outcomes = Z.shape
    # Extended so as to be constant along rays, f has the Laplacian of flat space.
    centre = np.concatenate([_evaluate(f, dense(Z[c])) for c in row_chunks(*Z.shape)])
    total = np.zeros(n)
    shape = (n, n_outcomes, len(_OFFSETS))
    for c in row_chunks(n * n_outcomes * len(_OFFSETS), n_outcomes):
        rows, axes, nodes = np.unravel_index(np.arange(c.start, c.stop), shape)
        moved = dense(Z[rows])
        moved[np.arange(len(rows)), axes] += step * _OFFSETS[nodes]
        np.add.at(total, rows, _STENCIL[nodes] * (_evaluate(f, moved) - centre[rows]))
    return total / step**2
