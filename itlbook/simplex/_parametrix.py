"""The short-time expansion of the heat kernel."""

from functools import partial
from typing import Any

import numpy as np

from itlbook._core.errors import warn
from itlbook._core.options import check_choice, check_count, check_positive
from itlbook._core.types import Array
from itlbook.simplex._pairwise import angles, check_height, radial
from itlbook.simplex._points import check_pair, check_room


def _log_parametrix(m: int, t: float, corrections: int, theta: Array) -> Array:
    """Without the prefactor."""
    logs = -(theta**2) / t
    if corrections >= 1:
        logs -= (m - 1) / 2 * np.log(np.sinc(theta / np.pi))
    if corrections == 2:
        wide = np.maximum(theta, 0.01)  # below this, the series is the more accurate
        bend = np.where(
            theta < 0.01,
            1 / 3 + theta**2 / 45 + 2 * theta**4 / 945,
            (1 - wide / np.tan(wide)) / wide**2,
        )
        logs += np.log1p(t * (m - 1) / 16 * (m - 1 - (m - 3) * bend))
    return logs


def parametrix_kernel(
    X: Any, Y: Any = None, *, t: float, corrections: int = 2, normalize: bool = True
) -> Array:
    r"""The heat kernel of the sphere for short times, with corrections for curvature.

    With m = N - 1 and :math:`\theta = \arccos \sum_i \sqrt{p_i q_i}`,

    .. math::
        K \approx (4 \pi t)^{-m/2} e^{-\theta^2 / t}
        \cdot \Big(\frac{\theta}{\sin \theta}\Big)^{(m - 1)/2}
        \cdot (1 + t \, u_1),

    .. math::
        u_1 = \frac{m - 1}{16}
        \Big(m - 1 - (m - 3) \frac{1 - \theta \cot \theta}{\theta^2}\Big).

    The expansion needs :math:`m^2 t / 24 \ll 1`, and the function warns above 1. Use it
    to study ``diffusion_kernel``; ``heat_kernel`` is exact and just as fast.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Counts or probabilities, a point in each row. A 1-D input is one point.
    Y : array-like or sparse matrix of shape (n', N), optional
        By default, ``X``.
    t : float
        The diffusion time, above 0.
    corrections : {0, 1, 2}, default=2
        How many of the last two factors to apply. 0 gives ``diffusion_kernel`` with its
        prefactor. With 1, the relative error is O(t); with 2, O(t²).
    normalize : bool, default=True
        True scales the diagonal to 1. False approximates the density in the Fisher
        volume.

    Returns
    -------
    ndarray of shape (n, n')

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    >>> import itlbook as itl
    >>> p, q = [0.2, 0.3, 0.5], [0.6, 0.3, 0.1]
    >>> exact = itl.heat_kernel(p, q, t=0.1, normalize=False)
    >>> for k in (0, 1, 2):
    ...     K = itl.simplex.parametrix_kernel(
    ...         p, q, t=0.1, corrections=k, normalize=False
    ...     )
    ...     print(round((K / exact).item(), 4))
    0.9697
    0.9917
    1.0
    """
    t = check_positive(t, "t")
    if check_count(corrections, "corrections", minimum=0) > 2:
        raise ValueError(f"corrections must be 0, 1 or 2; got {corrections}.")
    check_choice(normalize, "normalize", (True, False))
    P, Q = check_pair(X, Y)
    m = check_room(P, "X") - 1
    if m * m * t / 24 > 1:
        warn(
            f"t = {t:.3g} is too large for the parametrix with {m + 1:,} outcomes, "
            f"which needs t well below {24 / m**2:.3g}. Use heat_kernel."
        )
    log_kernel = partial(_log_parametrix, m, t, corrections)
    if normalize:
        shift = -log_kernel(np.zeros(1)).item()
    else:
        shift = -m / 2 * np.log(4 * np.pi * t)
        check_height(shift + log_kernel(np.zeros(1)).item())
    K = radial(P, Q, lambda gap: np.exp(log_kernel(angles(gap)) + shift))
    if np.isinf(K.max()):
        raise ValueError(
            f"The corrections overflow at t = {t:.3g} with {m + 1:,} outcomes, far "
            "outside the range of the expansion. Use heat_kernel."
        )
    return K
