"""Kernels on the simplex that have a closed form."""

from typing import Any

import numpy as np

from itlbook._core.options import check_positive
from itlbook._core.tables import decay
from itlbook._core.types import Array
from itlbook.simplex._pairwise import angles, radial
from itlbook.simplex._points import check_pair


def diffusion_kernel(X: Any, Y: Any = None, *, t: float) -> Array:
    r"""Lafferty and Lebanon's approximation of the heat kernel.

    .. math:: K(p, q) = e^{-\theta^2 / t}, \qquad
        \theta = \arccos \sum_i \sqrt{p_i q_i}

    The prefactor :math:`(4 \pi t)^{-(N - 1) / 2}` is left out: it only rescales the
    kernel, and overflows for a large vocabulary. With three outcomes or more the kernel
    is **not positive semidefinite** in general, especially at large ``t``. It is close
    to ``heat_kernel`` only while ``N * t`` is small.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Counts or probabilities, a point in each row. A 1-D input is one point.
    Y : array-like or sparse matrix of shape (n', N), optional
        By default, ``X``.
    t : float
        The diffusion time, above 0. For text, try 0.25 to 25.

    Returns
    -------
    ndarray of shape (n, n')

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.diffusion_kernel([[1, 1, 0], [0, 1, 1]], t=1.0).round(4).tolist()
    [[1.0, 0.334], [0.334, 1.0]]
    """
    t = check_positive(t, "t")
    return radial(*check_pair(X, Y), lambda gap: decay(angles(gap) ** 2, 1 / t))


def geodesic_kernel(X: Any, Y: Any = None, *, t: float) -> Array:
    r"""The exponential of the angle between points, which is infinitely divisible.

    .. math:: K(p, q) = e^{-\theta / t}, \qquad
        \theta = \arccos \sum_i \sqrt{p_i q_i}

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Counts or probabilities, a point in each row. A 1-D input is one point.
    Y : array-like or sparse matrix of shape (n', N), optional
        By default, ``X``.
    t : float
        The width, above 0. Angles run from 0 to π/2.

    Returns
    -------
    ndarray of shape (n, n')

    References
    ----------
    Zhang, Chen and Lee (2005), Text classification with kernels on the multinomial
    manifold, SIGIR.

    Examples
    --------
    >>> import itlbook as itl
    >>> round(itl.simplex.geodesic_kernel([1, 1, 0], [0, 1, 1], t=1.0).item(), 4)
    0.3509
    """
    t = check_positive(t, "t")
    return radial(*check_pair(X, Y), lambda gap: decay(angles(gap), 1 / t))


def hellinger_kernel(X: Any, Y: Any = None, *, t: float) -> Array:
    r"""The Gaussian kernel of the square roots, which is infinitely divisible.

    .. math:: K(p, q) = e^{-(1 - x) / t}, \qquad
        1 - x = \tfrac12 \lVert \sqrt p - \sqrt q \rVert^2

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Counts or probabilities, a point in each row. A 1-D input is one point.
    Y : array-like or sparse matrix of shape (n', N), optional
        By default, ``X``.
    t : float
        The width, above 0. The squared Hellinger distance 1 - x runs from 0 to 1.

    Returns
    -------
    ndarray of shape (n, n')

    References
    ----------
    Hein and Bousquet (2005), Hilbertian metrics and positive definite kernels on
    probability measures, AISTATS.

    Examples
    --------
    >>> import itlbook as itl
    >>> round(itl.simplex.hellinger_kernel([1, 1, 0], [0, 1, 1], t=1.0).item(), 4)
    0.6065
    """
    t = check_positive(t, "t")
    return radial(*check_pair(X, Y), lambda gap: decay(gap, 1 / t))


def bhattacharyya_kernel(X: Any, Y: Any = None) -> Array:
    r"""The Bhattacharyya coefficient: positive semidefinite, not infinitely divisible.

    .. math:: K(p, q) = x = \sum_i \sqrt{p_i q_i}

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
    Jebara, Kondor and Howard (2004), Probability product kernels, JMLR 5.

    Examples
    --------
    >>> import itlbook as itl
    >>> round(itl.simplex.bhattacharyya_kernel([1, 1, 0], [0, 1, 1]).item(), 4)
    0.5
    """
    return radial(*check_pair(X, Y), lambda gap: np.subtract(1.0, gap, out=gap))
