"""Permutation tests of independence."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from itlbook._core.duration import warn_if_slow
from itlbook._core.errors import SaturationWarning, warn
from itlbook._core.frames import common_index, row_labels
from itlbook._core.labels import encode_labels
from itlbook._core.memory import require_memory
from itlbook._core.options import check_choice, check_count, check_order, check_rng
from itlbook._core.parallel import Workers
from itlbook._core.types import Array, Indices, Seed
from itlbook._operator.spectrum import check_psd
from itlbook.inference._conditioning import Condition
from itlbook.inference._engine import PermutationResult, Shuffles, rank_largest
from itlbook.inference._features import MOST_LANDMARKS, Landmarks
from itlbook.inference._hsic import HSIC
from itlbook.inference._joint_entropy import Information, Variable
from itlbook.inference._order import variability
from itlbook.inference._plan import Plan
from itlbook.inference._study import plan_study
from itlbook.inference._units import scalings
from itlbook.information._joint import check_variables
from itlbook.kernels._factors import Factor
from itlbook.kernels._gram import Gram

_LARGEST_LEVEL = 0.1  # an alpha up to this is more likely a test's level than an order
_OR_ADAPTIVE = "Or use method='adaptive', whose cost is linear in the rows."


@dataclass(frozen=True, repr=False)
class IndependenceResult(PermutationResult):
    """What :func:`independence_test` found. It prints as a table.

    Attributes
    ----------
    statistic : float
        The measure of dependence less its mean under permutation: in standard
        deviations for the method ``"adaptive"``, and in bits for ``"information"``. For
        independent variables it is near 0, and as likely as not a little negative.
    pvalue : float
        The chance that independent variables give a statistic as large. If the test
        cannot answer, any value up to 0.5 is replaced by ``nan``.
    shuffles : str
        Which shuffles were used, in words; or why the test cannot answer.
    null_distribution : ndarray of shape (n_permutations,)
        The statistic after each permutation. Its mean is 0.
    method : {"adaptive", "information"}
        The method that was used.

    Examples
    --------
    >>> import itlbook as itl
    >>> L = itl.gram([0] * 20 + [1] * 20, "label")
    >>> itl.independence_test(L, L, method="information", random_state=0)
    Independence test, information
    statistic   0.98
    pvalue     0.001
    Rows move freely.
    """

    null_distribution: Array = field(compare=False)
    method: str = field(default="information", kw_only=True)

    def __repr__(self) -> str:
        return self._report(f"Independence test, {self.method}")


def independence_test(
    A: Any,
    B: Any,
    *,
    given: Any = None,
    groups: Any = None,
    block_size: int | None = None,
    method: str | None = None,
    alpha: float | None = None,
    n_permutations: int = 999,
    n_jobs: int | None = None,
    progress: bool = False,
    random_state: Seed = None,
) -> IndependenceResult:
    r"""Test whether two variables are independent, perhaps given a third.

    This is a permutation test. With :math:`T` a measure of dependence, and :math:`T_k`
    its value after the k-th of M shuffles of the rows of one variable,

    .. math::
        \text{statistic} = T - \frac{1}{M} \sum_k T_k, \qquad
        p = \frac{1 + \#\{k : T_k \ge T\}}{1 + M}.

    The shuffles follow the design of the study, and the result says which were used.

    Parameters
    ----------
    A, B : Gram or array-like of shape (n, n)
        Matrices of the same samples, each with a constant diagonal.
    given : Gram or array-like of shape (n, n), optional
        A variable to hold fixed: labels, numbers or a table of both.
    groups : array-like of shape (n,), optional
        For repeated measurements, the subject of each row. The variables may differ
        between subjects, within them, or both, and the groups may differ in size.
    block_size : int, optional
        For a time series, the fewest consecutive rows that move together. By default
        it is chosen from the data, if neighbouring rows resemble each other in both
        variables. Pass 1 to declare that the order of the rows means nothing. A larger
        value cannot be combined with ``groups``.
    method : {"adaptive", "information"}, optional
        ``"adaptive"``, the default, chooses its own bandwidths, ignores the columns'
        units, and takes time linear in n. ``"information"`` takes for T the mutual
        information of the matrices as they are. It does not take ``given``.
    alpha : float, optional
        The order of the entropy, and not the level of the test. Without ``given``,
        passing it selects ``"information"``, whose order is otherwise 1. An order of
        0.1 or less needs that method by name. Away from order 1, dependence can lower
        the information, and the test then misses it.
    n_permutations : int, default=999
        M. The smallest possible p-value is 1 / (1 + M).
    n_jobs : int, optional
        Batches of permutations run at once, through joblib. The result does not
        depend on it.
    progress : bool, default=False
        Show a progress bar on standard error.
    random_state : int, Generator, RandomState or None
        Draws the permutations.

    Returns
    -------
    IndependenceResult
        With ``statistic``, ``pvalue``, ``shuffles``, ``null_distribution`` and
        ``method``.

    Raises
    ------
    ValueError
        If options cannot be combined, or nothing can be shuffled.

    Warns
    -----
    UserWarning
        If the test cannot answer, and so gives no small p-value; if no blocks are long
        enough; or if most rows cannot move, or there are under 20 ways to shuffle them.
    SaturationWarning
        If A or B is nearly the identity, which costs ``"information"`` its power.

    See Also
    --------
    dependence : How strong a dependence is, on a scale that all pairs share.

    Notes
    -----
    **Adaptive.** The test computes the Hilbert-Schmidt independence criterion (Gretton
    et al., 2005) under several kernels. A wide Laplacian kernel gives nearly the
    distance covariance. The variable's own kernel is taken at its median bandwidth.
    Two or three more come from the second derivative of the entropy, and detect fine
    patterns. The largest standardised criterion is ranked, so the p-value allows for
    the choice. Each column is first divided by its spread. More than ten columns may be
    an embedding, so they are also tried unscaled.

    **Information.** The statistic is the difference of matrix-based entropies of Skean
    et al. (2023). A permutation costs one n x n eigenvalue problem at most, and much
    less if one variable is a label, if both have low rank, or at α = 2.

    **Given.** For labels, rows move within their classes, which is exact. For numbers,
    both variables are regressed on them, with additive or joint kernels, a step at any
    sharp edge, and a curve along any direction that needs one. The residuals then move
    among neighbouring rows, which is approximate. If they show that the regression has
    missed part of the condition, the test cannot answer.

    **Groups.** Whole groups trade places, and rows move within them. Rows that form a
    series are only reversed. Where that needs groups of one size, a few rows are left
    out. The groups themselves must be independent.

    **Series.** Blocks of rows trade places, which is approximate. The adaptive method
    also corrects for the autocorrelation that is lost between blocks. No blocks suit a
    random walk, a trend, a season, or rows sorted by a third column. The test then
    warns, and if the series are noisy it compares only rows that lie close in time. A
    variable that only rises or only falls, such as a date or a running total, is taken
    to be the key by which the rows were sorted, and they move freely.
    :ref:`ch-performance` has the measured error rates of every design.

    Examples
    --------
    A parabola has no correlation, but is far from independent.

    >>> import itlbook as itl
    >>> import numpy as np
    >>> x = np.linspace(-1, 1, 40)
    >>> itl.independence_test(itl.gram(x), itl.gram(x**2), random_state=0).pvalue
    0.001

    Two effects of one cause depend on each other, until the cause is held fixed.

    >>> import itlbook as itl
    >>> import numpy as np
    >>> z, a, b = np.random.default_rng(0).normal(size=(3, 100))
    >>> A, B, C = itl.gram(2 * z + a), itl.gram(2 * z + b), itl.gram(z)
    >>> itl.independence_test(A, B, random_state=0).pvalue
    0.001
    >>> itl.independence_test(A, B, given=C, random_state=0).pvalue > 0.05
    True
    """
    order = _order_of(method, alpha, given)
    if isinstance(given, list | tuple) and any(isinstance(C, Gram) for C in given):
        raise TypeError(
            "given must be one matrix. To hold several variables fixed, multiply "
            "their matrices, as in given=C * D, or pass gram(frame, 'table')."
        )
    count = check_count(n_permutations, "n_permutations")
    rng, workers = check_rng(random_state), Workers(n_jobs, progress)
    named = {"A": A, "B": B} | ({} if given is None else {"given": given})
    factors, index = check_variables(named)
    A, B, given = factors["A"], factors["B"], factors.get("given")
    groups = _read_groups(groups, len(A), index)

    def score(statistics: Information | HSIC, plan: Plan, remedy: str = "") -> Array:
        warn_if_slow(
            count * statistics.flops() / workers.count,
            f"Testing {len(A):,} rows with {count:,} permutations",
            f"Test a random sample of the rows, or lower n_permutations. {remedy}",
        )
        return Shuffles(plan.design, count, rng).score(statistics, workers)

    if order is not None:
        first, second = _exact_variables(factors)
        information = Information(first, second, order)
        plan = plan_study(A, B, None, groups, block_size, rng, permutations_only=True)
        scores = score(information, plan, _OR_ADAPTIVE)
        pvalue = rank_largest(scores, information.round_off()).pvalue
        return _result(scores[:, 0], pvalue, "information", plan)

    require_memory(
        (4 + 2 * len(factors)) * len(A) * min(len(A), MOST_LANDMARKS),
        f"The adaptive test of {len(A):,} rows",
        "Test a random sample of the rows; a few thousand are usually enough.",
    )
    for name, factor in factors.items():
        check_psd(factor, name)
    # The designs for groups and blocks need B to be the variable that changes less.
    A, B = sorted(
        (A, B), key=lambda variable: variability(variable, groups), reverse=True
    )
    plan = plan_study(A, B, given, groups, block_size, rng)
    criteria = HSIC(_views(A, B, None if given is None else plan.condition, rng), plan)
    scores = criteria.deflated(score(criteria, plan))
    ranking = rank_largest(scores, criteria.round_off(scores), criteria.penalties)
    return _result(ranking.scores, ranking.pvalue, "adaptive", plan)


def _result(
    scores: Array, pvalue: float, method: str, plan: Plan
) -> IndependenceResult:
    excess, pvalue = scores - scores[1:].mean(), plan.reported(pvalue)
    return IndependenceResult(
        float(excess[0]), pvalue, excess[1:], method=method, shuffles=plan.description
    )


def _order_of(method: str | None, alpha: float | None, given: Any) -> float | None:
    """The order of the information test, or None for the adaptive test."""
    check_choice(method, "method", (None, "adaptive", "information"))
    order = 1.0 if alpha is None else check_order(alpha)
    if method != "information" and order <= _LARGEST_LEVEL:
        raise ValueError(
            f"alpha={order:g} looks like a significance level, but alpha is the order "
            "of the entropy. Leave it out, and compare the result's pvalue with your "
            "level. If you do mean this order, pass method='information' as well."
        )
    if method != "adaptive" and given is None:
        return None if method is None and alpha is None else order
    if method == "information" or order != 1:
        raise ValueError(
            "method='information' and its order alpha cannot be combined with given or "
            "method='adaptive', whose statistics have no order. Leave both out."
        )
    return None


def _read_groups(groups: Any, n: int, index: Any) -> Indices | None:
    if groups is None:
        return None
    common_index({"the matrices": index, "groups": row_labels(groups)})
    codes = encode_labels(groups, "groups")
    if len(codes) != n:
        raise ValueError(
            f"groups must hold a label for each of the {n} samples; got {len(codes)}."
        )
    return codes


def _views(
    A: Factor, B: Factor, condition: Condition | None, rng: np.random.Generator
) -> Iterator[list[Landmarks]]:
    """A and B, or their residuals: standardised, and for embeddings also unscaled."""
    first, second = scalings(A), scalings(B)
    for pair in dict.fromkeys([(first[0], second[0]), (first[-1], second[-1])]):
        rest = [condition.residual_variable(v, rng) if condition else v for v in pair]
        yield [Landmarks.of(variable, rng) for variable in rest]


def _exact_variables(factors: dict[str, Factor]) -> list[Variable]:
    variables = [Variable(factor, name) for name, factor in factors.items()]
    for variable in variables:
        if variable.is_saturated():
            warn(
                f"The kernel of {variable.name} is saturated: each sample resembles "
                "only itself. The p-value is still valid, but the test has little "
                "power. Use a larger sigma (or t).",
                SaturationWarning,
            )
    return variables
