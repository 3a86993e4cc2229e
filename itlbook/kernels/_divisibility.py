"""Infinite divisibility, and the two Hilbert spaces that it links."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from itlbook._core.duration import check_cost, warn_if_slow
from itlbook._core.errors import name_rows
from itlbook._core.pickles import Versioned
from itlbook._core.tables import dense
from itlbook._core.types import DOUBLE, Array
from itlbook.kernels._algebra import entrywise_power, normalize
from itlbook.kernels._gram import Gram, as_gram
from itlbook.kernels._square import check_square, is_symmetric

# Kernels computed through matrix products err by some tens of units in the last place.
_KERNEL_ROUND_OFF = 64 * DOUBLE
_UNDERFLOW = "If the zeros are tiny values that were rounded to 0, use a wider kernel."


@dataclass(frozen=True)
class Divisibility(Versioned):
    """The result of :func:`divisibility`: true if the matrix is infinitely divisible.

    Attributes
    ----------
    reason : str or None
        Why the matrix is not infinitely divisible; None if it is.
    power : float or None
        An exponent whose Hadamard power is not positive semidefinite. None if there is
        none, or if floating-point arithmetic cannot show one.

    Examples
    --------
    >>> import itlbook as itl
    >>> verdict = itl.divisibility([[1, -0.5], [-0.5, 1]])
    >>> bool(verdict), verdict.reason
    (False, 'It has negative entries, whose fractional powers are not real.')
    """

    reason: str | None = None
    power: float | None = None

    def __bool__(self) -> bool:
        return self.reason is None


def divisibility(A: Any) -> Divisibility:
    r"""Test whether a matrix is infinitely divisible.

    That means that every Hadamard power :math:`A^{\circ r}`, r > 0, is positive
    semidefinite. The test is exact, and samples no powers. By Horn (1969), a symmetric
    nonnegative A is infinitely divisible if and only if two things hold. In some order
    of the rows, its nonzero entries fill whole diagonal blocks. And on each block,
    :math:`-\ln A` is conditionally negative: :math:`H (\ln A) H` is positive
    semidefinite, where the centring matrix H subtracts the mean.

    Parameters
    ----------
    A : Gram or array-like of shape (n, n)
        The matrix. Round-off errors at the precision of its type are allowed for.

    Returns
    -------
    Divisibility
        True in an ``if`` when A is divisible. Otherwise see ``reason`` and ``power``.

    Examples
    --------
    >>> import itlbook as itl
    >>> bool(itl.divisibility(itl.gram([0, 1, 3], "gaussian")))
    True
    >>> verdict = itl.divisibility([[2, 1, 0], [1, 2, 1], [0, 1, 2]])
    >>> bool(verdict), verdict.power < 0.5
    (False, True)
    """
    matrix, precision = _matrix_and_precision(A)
    if not is_symmetric(matrix, precision):
        return Divisibility("It is not symmetric, so it is not a Gram matrix.")
    if matrix.min() < 0:
        return Divisibility(
            "It has negative entries, whose fractional powers are not real.",
            1.0 if _indefiniteness(matrix, precision) else None,
        )
    if isinstance(A, Gram) and A._factor.divisible and matrix.min() < 1e-300:
        return Divisibility()  # underflow has hidden what the kernel guarantees
    _, component = sparse.csgraph.connected_components(matrix > 0, directed=False)
    for label in np.unique(component[matrix.any(axis=1)]):
        block = matrix[np.ix_(component == label, component == label)]
        if not block.all():
            reason = f"It has zeros, but is not made of positive blocks. {_UNDERFLOW}"
        elif _centred_log(block, precision)[0][0] < 0:
            reason = "-ln A, taken entry by entry, is not conditionally negative."
        else:
            continue
        return Divisibility(reason, _witness(matrix, precision))
    return Divisibility()


def hilbert_embedding(A: Any) -> Array:
    r"""Points whose squared distances are :math:`-\log` of the normalised entries.

    .. math::
        \|z_i - z_j\|^2 = -\log A_{ij} + \tfrac12 (\log A_{ii} + \log A_{jj})

    These are eqs. (12) and (13) of Sanchez Giraldo and Principe (2013).

    Parameters
    ----------
    A : Gram or array-like of shape (n, n)
        An infinitely divisible matrix with positive entries.

    Returns
    -------
    ndarray of shape (n, k)
        Centred points in the fewest possible dimensions, by decreasing variance.

    Examples
    --------
    >>> import itlbook as itl
    >>> Z = itl.hilbert_embedding(itl.gram([0, 1, 3], sigma=0.5**0.5))
    >>> abs(Z - Z[0]).round(6).tolist()
    [[0.0], [1.0], [3.0]]
    """
    matrix, precision = _matrix_and_precision(as_gram(A, "A"))
    if matrix.min() <= 0:
        raise ValueError(
            "A must have positive entries: a zero puts two points infinitely far "
            f"apart, so embed each positive block by itself. {_UNDERFLOW}"
        )
    values, vectors = _centred_log(matrix, precision)
    if values[0] < 0:
        raise ValueError(
            "A is not infinitely divisible, so no points have these distances. "
            "See divisibility(A), and use a kernel such as 'gaussian' or 'geodesic'."
        )
    points = (vectors * np.sqrt(values / 2))[:, ::-1]
    return points[:, : max(1, np.count_nonzero(values))].copy()


def normalize_gram(A: Any) -> Any:
    r"""Rescale to unit diagonal: :math:`A_{ij} / \sqrt{A_{ii} A_{jj}}`.

    This is eq. (15) of Sanchez Giraldo and Principe (2013). A matrix that is positive
    semidefinite or infinitely divisible stays so. Joint entropy and mutual information
    need the constant diagonal that this gives.

    Parameters
    ----------
    A : Gram or array-like of shape (n, n)
        A symmetric matrix with positive diagonal.

    Returns
    -------
    Gram or ndarray
        A lazy ``Gram`` if ``A`` is a ``Gram``, and otherwise a dense array.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.normalize_gram([[4, 3], [3, 9]])
    array([[1. , 0.5],
           [0.5, 1. ]])
    """
    G = as_gram(A, "A")
    if len(bad := np.flatnonzero(G._factor.diagonal() <= 0)):
        raise ValueError(
            f"A must have a positive diagonal, but it is 0 or negative in "
            f"{name_rows(bad)}. Drop those samples."
        )
    name = f"normalised ({G._name})"
    normalized = Gram._of(normalize(G._factor), name, G._params, G._index)
    return normalized if isinstance(A, Gram) else np.asarray(normalized)


def _matrix_and_precision(A: Any) -> tuple[Array, float]:
    if not isinstance(A, Gram):
        A, precision = check_square(A, "A")
    else:
        precision = A._factor.precision
    n = A.shape[0]
    check_cost(6 * n**2, 4 * n**3, f"Analysing {n:,} rows", "Use a subset of them.")
    return np.asarray(dense(A), np.float64), precision


def _centred_log(matrix: Array, precision: float) -> tuple[Array, Array]:
    """The eigenvalues of H (log A) H, rising, with noise zeroed; and the vectors."""
    logs = np.log(matrix)
    noise = max(precision, _KERNEL_ROUND_OFF) * (1 + np.abs(logs).max())
    noise += np.spacing(matrix.min()) / matrix.min()  # subnormals have few digits
    logs -= logs.mean(axis=0)
    logs -= logs.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(logs)
    n = len(values)
    floor = 4 * np.sqrt(n) * noise + n * DOUBLE * np.abs(values).max()
    return np.where(np.abs(values) > floor, values, 0.0), vectors


def _indefiniteness(matrix: Array, precision: float) -> float:
    """Minus the smallest eigenvalue over the largest, or 0 if round-off explains it."""
    values = linalg.eigvalsh(matrix)
    depth = float(-values[0] / np.abs(values).max())
    return depth if depth > max(4 * precision, 4 * len(values) * DOUBLE) else 0.0


def _witness(matrix: Array, precision: float) -> float | None:
    """The first of the powers 1, 1/2, 1/4, ... that is about the most indefinite."""
    best, deepest, n = None, 0.0, len(matrix)
    work = f"A is not infinitely divisible. Finding an indefinite power of {n:,} rows"
    warn_if_slow(10 * n**3, work, "A subset of the samples often has such a power too.")
    for exponent in 0.5 ** np.arange(30):
        depth = _indefiniteness(entrywise_power(matrix, exponent), precision)
        if deepest and depth < 1.25 * deepest:
            break
        if depth:
            best, deepest = float(exponent), depth
    return best
