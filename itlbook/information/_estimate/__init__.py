"""Entropy and mutual information of large matrices, with their error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from itlbook._core.errors import warn
from itlbook._core.memory import row_chunks
from itlbook._core.parallel import Workers
from itlbook._core.pickles import Versioned
from itlbook._core.types import Seed
from itlbook._operator.matrix import Operator
from itlbook.information._entropy import Term, is_saturated, warn_saturated
from itlbook.information._estimate.goal import Goal
from itlbook.information._estimate.interval import CONFIDENCE, PROVED, Interval, total
from itlbook.information._estimate.routes import entropy_interval
from itlbook.information._joint import check_variables, signed_terms
from itlbook.kernels._factors import Labels
from itlbook.kernels._gram import as_gram


@dataclass(frozen=True)
class Estimate(Versioned):
    """An estimate in bits, with an interval for the exact value.

    Attributes
    ----------
    value : float
        The middle of the interval.
    low, high : float
        The ends of the interval. It is for the exact value of the given matrix, and
        does not show how that value would vary with a new sample of data.
    confidence : float
        1.0 if the interval is proved to contain the exact value, otherwise 0.95.
    method : str
        The method used. If there were several, the one that comes last in this list.

        - ``"exact"``: as by :func:`entropy`; ``low == high``.
        - ``"bounds"``: proved, from a partial Cholesky factor, round-off included.
        - ``"unproved bounds"``: the same bounds for a plain array, a callable or the
          ``diffusion`` kernel. They hold if the matrix is positive semidefinite. That
          was checked only in part, so ``confidence`` is 0.95.
        - ``"sampling"``: from random entries, at order 2.
        - ``"lanczos"``: from the largest eigenvalue, for very high orders.
        - ``"quadrature"``: from stochastic Lanczos quadrature. The interval covers both
          the sampling error and the bias of the quadrature.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.estimate_entropy(itl.gram(["a", "a", "b", "c"], "label"))
    Estimate(value=1.5, low=1.5, high=1.5, confidence=1.0, method='exact')
    """

    value: float
    low: float
    high: float
    confidence: float
    method: str


def estimate_entropy(
    A: Any,
    *,
    alpha: float = 1.0,
    tol: float = 0.02,
    method: str = "auto",
    max_memory: float | str | None = None,
    max_flops: float | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
    random_state: Seed = None,
) -> Estimate:
    r"""The entropy of a matrix too large to diagonalise, to within ``tol`` bits.

    A partial Cholesky factorisation writes the matrix, at trace 1, as
    :math:`FF^\top + R`. Adding :math:`\operatorname{tr} R` to the largest eigenvalue of
    :math:`FF^\top`, or spreading it over the smallest, gives two proved bounds:

    .. math::
        S_\alpha(\lambda_\text{peaked}) \le S_\alpha(A)
        \le S_\alpha(\lambda_\text{flat}).

    They take time linear in n, and are close enough if the spectrum decays quickly. If
    not, stochastic Lanczos quadrature, preconditioned by F, gives a 95% interval from a
    few passes over the matrix. At order 2, a random sample of entries gives one. The
    exact value is returned whenever that is the cheapest way to reach ``tol``.

    Parameters
    ----------
    A : Gram or array-like of shape (n, n)
        A positive semidefinite matrix. Pass the ``Gram`` itself, so that it is never
        formed whole. To compare samples, give them one shared ``sigma``.
    alpha : float, default=1
        The order, in [0, inf]. Order 0 is an error unless it can be computed exactly.
    tol : float, default=0.02
        The half-width of the interval, in bits. 0.02 bit is 1.4% of :math:`2^S`.
    method : {"auto", "exact", "bounds", "sampling", "quadrature"}, default="auto"
        See :class:`Estimate`. ``"auto"`` takes the cheapest method that reaches
        ``tol``. ``"bounds"`` uses only bounds, and ``"sampling"`` needs ``alpha=2``.
        ``"quadrature"`` gives ``"lanczos"`` at very high orders, and bounds if the two
        limits below are too low for it. The entropy of labels alone is always exact.
    max_memory : float or str, optional
        The limit on working memory, not counting ``A``: bytes, or a size such as
        ``"2GB"``. The default is ``$ITLBOOK_MAX_MEMORY``, or else 80% of the machine's
        memory. Quadrature is fastest with at least 20 kB per sample, and uses the rest
        to cache entries between passes. By default, that cache is limited to 1.5 GB if
        the entries are quick to recompute.
    max_flops : float, optional
        A rough limit on the number of floating-point operations. The default, 2e13, is
        about ten minutes on one core, enough for quadrature on a 100,000 x 384 table.
    n_jobs : int, optional
        The number of parallel joblib workers; -1 means one for each core. Fewer are
        used if memory is short. The result is the same, up to round-off. A Dask array
        is always processed by Dask's own workers.
    progress : bool, default=False
        Show a progress bar on standard error.
    random_state : int, Generator or RandomState, optional
        Seeds the random pivots and probe vectors. Proved bounds hold for every seed.

    Returns
    -------
    Estimate

    Warns
    -----
    UserWarning
        If ``tol`` cannot be reached within the limits. It warns early, with the limits
        that would be needed, and again at the end. The wider interval is still valid.
    SaturationWarning
        If the bandwidth is so narrow that the matrix is nearly the identity.

    Notes
    -----
    Orders below 1 give weight to the many small eigenvalues, and cost more. Orders near
    0 can seldom be estimated to ``tol``. A product with labels is estimated class by
    class, and equal rows are merged.

    References
    ----------
    Chen, Epperly, Tropp and Webber (2025), Randomly pivoted Cholesky. Ubaru, Chen and
    Saad (2017), Fast estimation of tr(f(A)) via stochastic Lanczos quadrature. Golub
    and Meurant (2010), Matrices, Moments and Quadrature with Applications. Frangella,
    Tropp and Udell (2023), Randomized Nyström preconditioning.

    Examples
    --------
    >>> import itlbook as itl
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(30_000, 3))
    >>> S = itl.estimate_entropy(itl.gram(X, sigma=2.0), tol=0.01, random_state=0)
    >>> round(S.value, 1), S.high - S.low <= 0.02, S.confidence, S.method
    (2.4, True, 1.0, 'bounds')
    """
    goal = Goal.of(alpha, tol, method, max_memory, max_flops, random_state)
    factor, workers = as_gram(A, "A")._factor, Workers(n_jobs, progress)
    return _estimate([(1, "A", factor)], goal, workers, factor.has_width)


def estimate_mutual_information(
    A: Any,
    B: Any,
    *,
    alpha: float = 1.0,
    tol: float = 0.02,
    method: str = "auto",
    max_memory: float | str | None = None,
    max_flops: float | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
    random_state: Seed = None,
) -> Estimate:
    r"""The mutual information of two large matrices, to within ``tol`` bits.

    .. math:: I_\alpha(A; B) = S_\alpha(A) + S_\alpha(B) - S_\alpha(A \circ B)

    Each term is found as by :func:`estimate_entropy`, and the interval is for their
    sum: bounds and biases are added, and so are the variances of the sampling errors.
    The interval is proved only if all three terms are. As in
    :func:`mutual_information`, a negative value is not clipped at zero.

    Parameters
    ----------
    A, B : Gram or array-like of shape (n, n)
        Matrices of the same samples, each with a constant diagonal.
    alpha, tol, method, max_memory, max_flops, n_jobs, progress, random_state
        As in :func:`estimate_entropy`. ``tol`` and the limits apply to the whole sum.

    Returns
    -------
    Estimate

    Examples
    --------
    A number's position gives nearly all of the one bit of information in its sign.

    >>> import itlbook as itl
    >>> import numpy as np
    >>> x = np.random.default_rng(0).normal(size=30_000)
    >>> K, L = itl.gram(x, sigma=0.3), itl.gram(x > 0, "label")
    >>> shared = itl.estimate_mutual_information(K, L, random_state=0)
    >>> round(shared.value, 1), shared.method
    (0.9, 'bounds')
    """
    goal = Goal.of(alpha, tol, method, max_memory, max_flops, random_state)
    factors, workers = check_variables({"A": A, "B": B})[0], Workers(n_jobs, progress)
    terms = signed_terms(factors, [["A"], ["B"]], [["A", "B"]])
    return _estimate(terms, goal, workers, may_saturate=True)


def _estimate(
    terms: list[Term], goal: Goal, workers: Workers, may_saturate: bool
) -> Estimate:
    """A signed sum of entropies. Each leaves the later ones their share of `tol`."""
    # The entropy of labels is exact and free, so it takes no share.
    remaining = sum(not isinstance(factor, Labels) for _, _, factor in terms)
    flops = goal.flops_left / max(1, remaining)
    found: list[Interval] = []
    on_target: list[Interval] = []
    for sign, name, factor in terms:
        A = Operator.of(factor, name, workers=workers, floats=goal.max_memory / 8)
        if may_saturate and not isinstance(factor, Labels) and _looks_saturated(A):
            warn_saturated(name)
            may_saturate = False  # one warning is enough
        final_width = partial(_final_width, tuple(on_target), remaining, sign)
        own_goal = replace(goal, flops_left=flops, final_width=final_width)
        interval = entropy_interval(A, own_goal)
        found.append(interval if sign > 0 else -interval)
        # If a term is too wide, the later terms do not try to make up for it.
        if own_goal.is_met_by(interval):
            on_target.append(found[-1])
        if not isinstance(factor, Labels):
            remaining -= 1
    result = total(found)
    if result.half_width > goal.tol:
        advice = "".join(goal.advice) or "Raise tol, max_memory or max_flops."
        warn(
            f"tol={goal.tol:g} was not reached: the interval is "
            f"±{result.half_width:.2g} bit. {advice} A wider kernel costs less."
        )
    low, high = float(result.low), float(result.high)
    confidence = 1.0 if result.method in PROVED else CONFIDENCE
    return Estimate((low + high) / 2, low, high, confidence, result.method)


def _final_width(
    done: Sequence[Interval], remaining: int, sign: int, new: Interval
) -> float:
    """The half-width of the sum, were all `remaining` terms as wide as the new one."""
    return total([*done, *[new if sign > 0 else -new] * max(1, remaining)]).half_width


def _looks_saturated(A: Operator) -> bool:
    """Whether the matrix is nearly the identity, judging by evenly spaced rows."""
    n, squares = len(A), 0.0
    rows = np.arange(0, n, max(1, n // 256))
    for cols in row_chunks(n, len(rows), int(min(2**19, A.floats / 8))):
        squares += np.sum(A.block(rows, cols) ** 2) * n / len(rows)
        if not is_saturated(squares, n):
            return False
    return True
