"""The derivative of the entropy with respect to the matrix."""

from typing import Any

import numpy as np

from itlbook._core.duration import check_cost
from itlbook._core.options import check_order
from itlbook._core.types import DOUBLE, Array
from itlbook._operator.dense import denoise, eigenpairs
from itlbook._operator.matrix import Operator
from itlbook.information._renyi import LN2, renyi, slopes
from itlbook.kernels._gram import as_gram


def entropy_gradient(A: Any, *, alpha: float = 1.0) -> Array:
    r"""The gradient of :func:`entropy` with respect to the entries of ``A``.

    With :math:`\hat A = A / \operatorname{tr} A`,

    .. math::
        \nabla S_\alpha(A) = \frac{\alpha}{(1 - \alpha) \ln 2 \, \operatorname{tr} A}
        \left( \frac{\hat A^{\alpha - 1}}{\operatorname{tr} \hat A^\alpha} - I \right).

    The first term is eq. (16) of Sanchez Giraldo and Principe (2013), times
    :math:`1 / \ln 2` to give bits. The second term comes from dividing by the trace,
    and keeps the sum finite at α = 1.

    Parameters
    ----------
    A : Gram or array-like of shape (n, n)
        A positive semidefinite matrix. For α < 1 it must not be singular; for
        α = inf its largest eigenvalue must not be repeated.
    alpha : float, default=1
        The order, in [0, inf].

    Returns
    -------
    ndarray of shape (n, n)
        The symmetric matrix G such that adding a small symmetric matrix E to ``A``
        changes the entropy by ``(G * E).sum()`` bits.

    Notes
    -----
    At α = 1, the derivative with respect to a zero eigenvalue is infinite, so it is
    evaluated at the size of round-off instead. Moving the samples does not change such
    an eigenvalue to first order, so the chain rule still gives the data's gradient.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.entropy_gradient([[1, 0.5], [0.5, 1]], alpha=2).round(3)
    array([[ 0.289, -0.577],
           [-0.577,  0.289]])
    """
    alpha = check_order(alpha)
    factor = as_gram(A, "A")._factor
    n = len(factor)
    check_cost(5 * n**2, 4 * n**3, f"The gradient at {n:,} rows", "Use a subset.")
    B = Operator.of(factor, "A")
    values, vectors = eigenpairs(B.matrix())
    values = denoise(values, n, factor.precision, "A")
    rates = _slopes(values / values.sum(), alpha) * B.scales[0] ** 2  # over the trace
    gradient = vectors * rates @ vectors.T
    return (gradient + gradient.T) / 2


def _slopes(values: Array, alpha: float) -> Array:
    """The derivative in bits of the entropy of ``values / sum(values)``, rising."""
    if alpha < 1 and values[0] == 0:
        raise ValueError(
            f"A is singular, so its entropy of order alpha={alpha:g} has no gradient. "
            "Use an alpha of 1 or more, or add a small multiple of the identity to A."
        )
    if alpha == np.inf:
        top = values >= values[-1] * (1 - (len(values) + 16) * DOUBLE)
        if top.sum() > 1:
            raise ValueError(
                "The largest eigenvalue of A is repeated, so the entropy of order "
                "alpha=inf has no gradient there. Use a finite alpha."
            )
        return (1 - top / values[-1]) / LN2
    floor = DOUBLE * values[-1] if alpha == 1 else 0.0
    with np.errstate(divide="ignore"):
        return slopes(values.clip(floor), renyi(values, alpha), alpha)
