"""How far apart two samples are: the information between a row and its origin."""

from typing import Any

import numpy as np

from itlbook._core.options import check_orders
from itlbook._core.parallel import Workers
from itlbook._core.types import Array
from itlbook.information._entropy import Term, measure, warn_saturated
from itlbook.kernels._algebra import multiply
from itlbook.kernels._factors import Factor, Labels
from itlbook.kernels._pool import Pool

# A difference of entropies that is smaller than this is round-off.
_ROUND_OFF = 1e-11


def divergence(
    X: Any, Y: Any, kernel: Any = "gaussian", *, alpha: Any = 1.0, **params: Any
) -> Any:
    r"""The Jensen-Rényi divergence between two samples, in bits.

    Pool the two samples, with a total weight of 1/2 for each, whatever their sizes. The
    divergence is the mutual information between a row and the sample that it came from.
    At order 1, with :math:`C_X` and :math:`C_Y` their covariance operators,

    .. math::
        D = S\big(\tfrac12 C_X + \tfrac12 C_Y\big)
            - \tfrac12 S(C_X) - \tfrac12 S(C_Y),

    which is 0 for identical samples, and 1 if no row of one resembles any of the other.

    Parameters
    ----------
    X, Y : array-like or sparse matrices of shapes (n, d) and (m, d)
        One row per sample. Data frames are matched by the names of their columns.
    kernel : str or callable, default="gaussian"
        As in :func:`gram`, with the same k(x, x) for every row.
    alpha : float or sequence of float, default=1
        The order. At orders other than 1, the result can lie outside [0, 1].
    **params
        The kernel's parameters. ``sigma`` defaults to the median distance in the pool.

    Returns
    -------
    float or ndarray
        An array if ``alpha`` is a sequence.

    See Also
    --------
    two_sample_test : Whether the difference is statistically significant.
    compare : The excess divergence, which is 0 for two samples of one source.

    Notes
    -----
    Two samples from one distribution have a positive divergence, which is larger for
    fewer rows. Shrinking a sample can lower it, so rank samples with :func:`compare`.
    The cost is that of :func:`entropy` on the pooled rows.

    This is the representation Jensen-Shannon divergence of Hoyos-Osorio and Sanchez
    Giraldo (2023), arXiv:2305.16446.

    Examples
    --------
    >>> import itlbook as itl
    >>> X = [0.0, 1.0, 2.0]
    >>> [round(itl.divergence(X, Y, sigma=1.0), 2) for Y in (X, [1, 2, 3], [98, 99])]
    [0.0, 0.25, 1.0]
    """
    orders, pool = check_orders(alpha), Pool.of({"X": X, "Y": Y}, kernel, params)
    pool.require_constant_diagonal()
    bits, saturated = information_of_origin(pool.factor, len(pool.members[0]), orders)
    if saturated:
        warn_saturated("the pool")
    return bits


def information_of_origin(pool: Factor, n: int, orders: Array) -> tuple[Any, bool]:
    """The divergence of the first n rows from the rest; and if the pool saturates."""
    sizes = np.array([n, len(pool) - n])
    origin = Labels(np.repeat([0, 1], sizes))
    terms: list[Term] = [(1, "the pool", pool), (-1, "X or Y", multiply(pool, origin))]
    bits, saturated = measure(terms, orders, 0.5 / sizes[origin.codes], Workers())
    bits = bits + 1  # the origin's own entropy, at every order
    bits = np.where(orders == 1, np.clip(bits, 0, 1), bits)
    bits = np.where(abs(bits) < _ROUND_OFF, 0.0, bits)
    too_narrow = pool.has_width and "the pool" in saturated
    return bits if orders.ndim else float(bits), too_narrow
