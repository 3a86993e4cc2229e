"""The exact heat kernel of the manifold of normal distributions."""

from functools import partial
from typing import Any

from itlbook._core.options import check_choice, check_positive
from itlbook._core.types import Array
from itlbook.normal._geometry import radial
from itlbook.normal._mckean import log_peak, profile, profile_table
from itlbook.normal._points import check_pair
from itlbook.simplex._pairwise import check_height


def heat_kernel(P: Any, Q: Any = None, *, t: float, normalize: bool = True) -> Array:
    r"""The exact heat kernel of the Fisher metric on normal distributions.

    It is the solution of :math:`\partial_t u = \Delta u` that starts from a point,
    where :math:`\Delta = \sigma^2 (\partial_\mu^2 + \frac12 \partial_\sigma^2)`. With
    :math:`\rho = d_F / \sqrt2`, McKean's formula gives

    .. math:: K_t = \frac{e^{-t/8}}{4 (\pi t)^{3/2}} \int_\rho^\infty
        \frac{s \, e^{-s^2 / 2t}}{\sqrt{\cosh s - \cosh \rho}} \, ds.

    The kernel is positive semidefinite, but not infinitely divisible at any time.

    Parameters
    ----------
    P : array-like of shape (n, 2)
        A mean and then a positive standard deviation (not a variance) in each row,
        read as in :func:`~itlbook.normal.fisher_distance`.
    Q : array-like of shape (n', 2), optional
        By default, ``P``. If both have labelled columns, they are matched by name.
    t : float
        The diffusion time. At short times the kernel is near :math:`e^{-d_F^2 / 4t}`.
        Its width is bounded: however large ``t`` is, the normalised kernel is below 1/2
        at distances over 5.4.
    normalize : bool, default=True
        True gives :math:`K_t(p, q) / K_t(p, p)`, which lies in [0, 1]; the diagonal is
        the same everywhere. False gives the density in the Fisher volume
        :math:`\sqrt2 \, d\mu \, d\sigma / \sigma^2`.

    Returns
    -------
    ndarray of shape (n, n')

    Notes
    -----
    **Accuracy.** The error is below 1e-13 of the peak. Values as small as 1e-300 have
    about 12 correct digits, and smaller ones become 0. From about ``t = 5400`` the
    density is therefore 0 everywhere, but the normalised kernel works for any ``t``.

    **Cost.** The integral is tabulated once for each ``t``, in milliseconds, and then a
    pair costs a few times as much as in a Gaussian kernel. Large jobs use every core,
    unless ``OMP_NUM_THREADS`` says otherwise.

    **Several measurements.** For independent normal variables, multiply their kernels
    at the same ``t``. The product is the heat kernel of their joint manifold.

    References
    ----------
    McKean (1970), An upper bound to the spectrum of Δ on a manifold of negative
    curvature, Journal of Differential Geometry 4.

    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    >>> from itlbook import normal
    >>> P = [[0, 1], [1, 2]]
    >>> normal.heat_kernel(P, t=1).round(4)
    array([[1.    , 0.6638],
           [0.6638, 1.    ]])
    >>> round(normal.heat_kernel(*P, t=1, normalize=False).item(), 6)
    0.044828
    """
    t = check_positive(t, "t")
    check_choice(normalize, "normalize", (True, False))
    P, Q = check_pair(P, Q)
    log_height = 0.0 if normalize else log_peak(t)
    check_height(log_height)
    return radial(P, Q, partial(profile, profile_table(t), t, log_height))
