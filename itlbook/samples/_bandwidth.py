"""Choosing a bandwidth by the number of points that it should tell apart."""

from dataclasses import replace
from typing import Any

from itlbook._core.duration import check_cost
from itlbook._core.options import check_choice, check_positive
from itlbook._operator.matrix import Operator
from itlbook._operator.spectrum import Blocks
from itlbook.information._resolution import (
    SEARCH_STEPS,
    most_effective_points,
    points_of,
    sharpness_for,
)
from itlbook.kernels._algebra import power
from itlbook.kernels._factors import Factor
from itlbook.kernels._kernel import KERNELS
from itlbook.kernels._pool import Pool

_ON_FEWER = (
    "Take half of median_bandwidth, or pass a random sample of a few thousand rows "
    "with the effective_points that you want."
)


def entropy_bandwidth(
    X: Any, kernel: str = "gaussian", *, effective_points: float | None = None
) -> float:
    r"""The bandwidth at which a sample has a given effective number of points.

    A bandwidth is hard to interpret, and in many dimensions the median distance gives a
    kernel that distinguishes few points. This function sets the resolution directly, by
    solving :math:`2^{S_1} =` ``effective_points``.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d) or (n,)
        One row per sample. **To compare samples, pass all their rows together, or one
        reference sample**. With its own bandwidth, each would get the same entropy.
    kernel : str, default="gaussian"
        ``"gaussian"``, ``"laplacian"``, ``"table"``, ``"geodesic"``, ``"hellinger"`` or
        ``"heat"``.
    effective_points : float, optional
        Above 1, and below the limit that the distinct rows set. The default,
        :math:`\sqrt n`, puts the entropy halfway between 0 and :math:`\log_2 n`.

    Returns
    -------
    float
        ``sigma`` for the first three kernels, and ``t`` for the others. For a table, it
        is the factor that multiplies every column's bandwidth, at the default ``t``.

    Notes
    -----
    It computes about ten exact entropies. On a subsample, the default target is the
    square root of the subsample's size, so the kernel is wider than for all the rows.
    :ref:`choosing-bandwidth` says when to prefer this to :func:`median_bandwidth`.

    Examples
    --------
    >>> import itlbook as itl
    >>> X = itl.datasets.load_iris().data
    >>> sigma = itl.entropy_bandwidth(X, effective_points=10)
    >>> round(sigma, 3), round(2 ** itl.entropy(itl.gram(X, sigma=sigma)), 6)
    (0.887, 10.0)
    """
    # The diffusion kernel has no entropy at the widths where it is indefinite.
    choices = [k for k, kind in KERNELS.items() if kind.bandwidth and k != "diffusion"]
    check_choice(kernel, "kernel", choices)
    field = "sigma" if kernel == "table" else KERNELS[kernel].bandwidth
    pool = Pool.of({"X": X}, kernel, {"t": 1.0} if field == "t" else {})
    n, start, degree = len(pool.factor), pool.params[field], pool.kernel.degree
    if kernel == "table":  # a multiple of its bandwidths, which is no Hadamard power
        start, degree = 1.0, 0
    if effective_points is None:
        wanted, asked = n**0.5, f"The default, √n = {n**0.5:.4g} effective points,"
    else:
        wanted = check_positive(effective_points, "effective_points")
        asked = f"effective_points={wanted:.6g}"
    flops = SEARCH_STEPS * Blocks.of(Operator.of(pool.factor, "X")).flops()
    check_cost(n**2, flops, f"Searching for a bandwidth on {n:,} rows", _ON_FEWER)

    def sharpened(r: float) -> Factor:
        if degree:
            return power(pool.factor, r)
        changes: dict[str, Any] = {field: start / r}
        return replace(pool.kernel, **changes).bind(X)[1]

    least, most = 1.0, most_effective_points(pool.factor)
    if kernel == "table":  # no bandwidth blurs its labels, or undoes its time
        least, most = points_of(sharpened(1e-20)), points_of(sharpened(1e20))
    reachable = least < wanted < most * (1 - 1e-9)
    if not reachable or (r := sharpness_for(sharpened, wanted)) is None:
        raise ValueError(
            f"{asked} is out of reach: as the kernel narrows, the {n:,} rows of X go "
            f"from {least:.6g} effective point{'s' * (least > 1)} towards {most:.6g}, "
            "since copies count as one. Ask for a number strictly between these two."
        )
    return float(start / r ** (1 / (degree or 1)))
