"""The exact heat kernel of the multinomial manifold."""

from functools import partial
from typing import Any

from itlbook._core.options import check_choice, check_count, check_positive
from itlbook._core.types import Array, Table
from itlbook.simplex._boundary import by_images, by_series, image_flops, series_flops
from itlbook.simplex._pairwise import check_height, radial
from itlbook.simplex._points import check_pair, check_room
from itlbook.simplex._series import time_of_concentration
from itlbook.simplex._sphere import log_peak, rate_polynomial, sphere_profile

_EQUILIBRIUM = 1e4  # no value changes in floating point after this time
# Limits on the concentration, which is about the number of terms in the series. Past
# the first, round-off in their logarithms shows; past the second, they overflow.
_SPHERE_LIMIT = 2.5e5
_SERIES_LIMIT = 1400.0
_MOST_MIRRORS = 12  # outcomes, whose 2 ** N images can be summed one by one


def useful_times(n_outcomes: int) -> tuple[float, float]:
    r"""The range of times in which the exact heat kernel distinguishes points.

    With m = N - 1, the normalised kernel on the sphere is close to

    .. math:: e^{-\mu (1 - x)}, \qquad \mu = \frac{m}{2 \sinh(m t / 4)}.

    The range runs from μ = 50, where a point resembles only its near neighbours, to μ =
    0.05, where documents with no word in common still have a similarity of 0.95. The
    range is wide for few outcomes and very narrow for many, so search it with a fine
    grid. It does not apply to ``diffusion_kernel``.

    Parameters
    ----------
    n_outcomes : int
        The number of outcomes N, at least 2: for text, the size of the vocabulary.

    Returns
    -------
    low, high : float

    References
    ----------
    Zhao and Song (2018), Exact heat kernel on a hypersphere and its applications in
    kernel SVM, arXiv:1702.01373.

    Examples
    --------
    >>> import itlbook as itl
    >>> [round(t, 2) for t in itl.simplex.useful_times(3)]
    [0.04, 7.38]
    >>> [round(t, 4) for t in itl.simplex.useful_times(10_000)]
    [0.0021, 0.0049]
    """
    n = check_count(n_outcomes, "n_outcomes", minimum=2)
    return time_of_concentration(n, 50.0), time_of_concentration(n, 0.05)


def _check_time(t: float, shortest: float, n_outcomes: int, boundary: Any) -> None:
    if t < shortest:
        low, high = useful_times(n_outcomes)
        raise ValueError(
            f"t = {t:.3g} is too small for the exact kernel with {n_outcomes:,} "
            f"outcomes and boundary={boundary!r}: its series needs too many terms "
            f"below t = {shortest:.3g}. Useful times run from {low:.3g} to {high:.3g}; "
            "for a narrower kernel use diffusion_kernel."
        )


def _by_series(n_outcomes: int, t: float, boundary: str) -> bool:
    """Whether a boundary is summed as a series, and not image by image."""
    shortest = time_of_concentration(n_outcomes, _SERIES_LIMIT)
    if t < shortest and boundary == "reflecting" and n_outcomes <= _MOST_MIRRORS:
        return False
    _check_time(t, shortest, n_outcomes, boundary)
    return True


def boundary_flops(counts: Table, t: float, boundary: str) -> float:
    """The mean cost of one value of the kernel among these points."""
    if _by_series(counts.shape[1], t := min(t, _EQUILIBRIUM), boundary):
        return series_flops(counts, counts, t, boundary == "absorbing")
    return image_flops(counts.shape[1])


def heat_kernel(
    X: Any,
    Y: Any = None,
    *,
    t: float,
    boundary: str | None = None,
    normalize: bool = True,
    progress: bool = False,
) -> Array:
    r"""The exact heat kernel of the Fisher metric.

    The map :math:`p \mapsto 2 \sqrt p` takes the simplex to one orthant of a sphere of
    radius 2 and dimension m = N - 1. On the whole sphere, the solution of
    :math:`\partial_t u = \Delta u` that starts from a point is

    .. math:: K_S(x, t) = \frac{1}{V} \sum_{l \ge 0} d_l \,
        e^{-l (l + m - 1) t / 4} \, G_l(x), \qquad x = \sum_i \sqrt{p_i q_i},

    where V is the sphere's volume, :math:`d_l` counts the harmonics of degree l, and
    :math:`G_l` is the Gegenbauer polynomial with :math:`G_l(1) = 1`. A boundary adds
    the mirror images of the source:

    .. math:: K(p, q, t) = \sum_{s \in \{\pm 1\}^N} w_s \,
        K_S\Big(\sum_i s_i \sqrt{p_i q_i}, \; t\Big),

    with :math:`w_s = 1` if it reflects and :math:`w_s = \prod_i s_i` if it absorbs.
    All three kernels are positive semidefinite.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Counts or probabilities, a point in each row. A 1-D input is one point.
    Y : array-like or sparse matrix of shape (n', N), optional
        By default, ``X``.
    t : float
        The diffusion time. ``useful_times(N)`` gives the range worth trying, which is
        narrow for a large vocabulary.
    boundary : {None, "reflecting", "absorbing"}, default=None
        None lets heat flow over the whole sphere. A reflecting (Neumann) boundary keeps
        it on the simplex, and an absorbing (Dirichlet) one has temperature 0.
    normalize : bool, default=True
        True gives :math:`K(p, q) / \sqrt{K(p, p) K(q, q)}`, which lies in [0, 1]. A
        point on an absorbing boundary gets the limit from inside. False gives the
        density in the Fisher volume :math:`dp / \sqrt{\prod_i p_i}`.
    progress : bool, default=False
        Show a progress bar on standard error.

    Returns
    -------
    ndarray of shape (n, n')

    Notes
    -----
    **Accuracy.** The kernels are summed as power series with positive terms, so even
    tiny values have about 11 correct digits (8 at the shortest times), until they
    underflow to 0.

    **Limits.** Exceeding a limit raises a ``ValueError``. For any N, ``t`` can be as
    small as 1e-5 on the sphere and 0.0015 with a boundary. Large N allows smaller
    times, and all of ``useful_times`` is always allowed. With at most 12 outcomes, a
    reflecting boundary has the same limit as the sphere. With ``normalize=False``, the
    density overflows from N = 638 on the sphere and from N = 439 with a reflecting
    boundary, or from a smaller N at small ``t``.

    **Cost.** On the sphere, the kernel is about as fast as a Gaussian kernel. With a
    boundary, the time for a pair is proportional to the number of outcomes that the two
    points share, times the squared length of the series, which grows as ``t`` falls. A
    pair takes microseconds for two documents at a useful time, but over ten
    milliseconds for points that share 50 outcomes at ``t = 0.0015``. A call that may
    take over five minutes warns first. Large jobs use every core, unless
    ``OMP_NUM_THREADS`` says otherwise.

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Zhao and Song (2018), Exact heat kernel on a hypersphere and its applications in
    kernel SVM, arXiv:1702.01373.

    Examples
    --------
    >>> import itlbook as itl
    >>> p, q = [0.2, 0.3, 0.5], [0.6, 0.3, 0.1]
    >>> round(itl.heat_kernel(p, q, t=1).item(), 4)
    0.7842
    >>> for boundary in (None, "reflecting", "absorbing"):
    ...     K = itl.heat_kernel(p, q, t=1, boundary=boundary, normalize=False)
    ...     print(boundary, round(K.item(), 6))
    None 0.067882
    reflecting 0.140283
    absorbing 0.019074
    """
    t = min(check_positive(t, "t"), _EQUILIBRIUM)
    check_choice(boundary, "boundary", (None, "reflecting", "absorbing"))
    check_choice(normalize, "normalize", (True, False))
    P, Q = check_pair(X, Y)
    n_outcomes = check_room(P, "X")
    if boundary is not None and _by_series(n_outcomes, t, boundary):
        return by_series(P, Q, t, boundary == "absorbing", normalize, progress)
    _check_time(
        t, time_of_concentration(n_outcomes, _SPHERE_LIMIT), n_outcomes, boundary
    )
    if boundary is not None:
        return by_images(P, Q, t, normalize, progress)
    log_height = 0.0 if normalize else log_peak(n_outcomes, t)
    check_height(log_height)
    polynomial = rate_polynomial(n_outcomes, t)
    return radial(P, Q, partial(sphere_profile, polynomial, log_height), progress)
