"""From a test's options and data to its shuffles: the part that both tests share."""

from dataclasses import replace
from typing import Any

import numpy as np

from itlbook._core.options import check_count
from itlbook._core.types import Indices
from itlbook.inference._conditioning import LARGEST_STRATUM, Condition, hold_fixed
from itlbook.inference._designs import WithinStrata, check_freedom
from itlbook.inference._grouping import are_series, plan_groups
from itlbook.inference._order import Ranks, leading_coordinates
from itlbook.inference._plan import Plan
from itlbook.inference._series import plan_series
from itlbook.kernels._factors import Factor


def plan_study(
    A: Factor,
    B: Factor,
    given: Factor | None,
    groups: Indices | None,
    block_size: Any,
    rng: np.random.Generator,
    *,
    paired: bool = False,
    permutations_only: bool = False,
) -> Plan:
    """Choose the shuffles of B against A.

    If `paired`, a group in which B varies is compared only with itself. With
    `permutations_only`, no shuffle repeats a row, and no row is left out.
    """
    n = len(A)
    _check_block_size(block_size, n, groups)
    plan = Plan.free(n)
    if given is not None:
        units = np.arange(n) if groups is None else groups
        condition = hold_fixed(given, [A, B], units, rng)
        plan = _plan_given(condition)
        counts = np.bincount(condition.classes)
        check_freedom(
            counts,
            counts[condition.classes] == 1,
            "are alone in their class of given",
            "Leave identifiers out of given, merge its rare classes, and give "
            "quantities a Gaussian kernel, not 'label'.",
        )

    # Sorting is sought in the variables themselves, and autocorrelation in their
    # residuals on `given`.
    ranks, condition = [Ranks.of(A), Ranks.of(B)], plan.condition
    coordinates = [variable.values for variable in ranks]
    if condition.fit_residuals is not None:
        coordinates = [leading_coordinates(F) for F in condition.fit_residuals]
    if groups is not None:
        series = block_size is None and are_series(coordinates, groups)
        plan = plan_groups(ranks, groups, condition, series, paired, permutations_only)
    elif block_size != 1:
        plan = plan_series(plan, ranks, coordinates, block_size, permutations_only)
    if plan.left_out:
        plan.description += (
            f" To match their sizes, {plan.left_out:,} rows are left out."
        )

    if condition.smoother is not None and plan.is_valid:
        plan.inflation = max(plan.inflation, condition.smoother.inflation(plan.strata))
        plan.weights = plan.weights * condition.weights()
        plan.description = f"The variables are regressed on given. {plan.description}"
        if condition.lack_of_fit:
            return plan.refused(
                "both variables follow given in more detail than the regression can "
                "resolve, and what it misses would pass for dependence. Collect more "
                "rows, or pass as given the few quantities through which it acts."
            )
    return plan


def _plan_given(condition: Condition) -> Plan:
    """The plan for rows that are independent of each other, given the condition."""
    strata = condition.neighbourhoods(LARGEST_STRATUM)
    if not strata.any():
        return replace(Plan.free(len(strata)), condition=condition)
    kind = "sets of neighbours in" if condition.smoother else "classes of"
    words = f"Rows move within {strata.max() + 1:,} {kind} given."
    return Plan(WithinStrata(strata), words, strata, condition)


def _check_block_size(block_size: Any, n: int, groups: Indices | None) -> None:
    if block_size is None or check_count(block_size, "block_size") == 1:
        return
    if groups is not None:
        raise ValueError(
            "groups and block_size cannot be combined. Leave block_size out: the order "
            "of the rows within each group is noticed, and kept."
        )
    if block_size > n // 2:
        raise ValueError(
            f"block_size={block_size} leaves nothing to shuffle: {n} samples do not "
            f"make two blocks. Use a longer series, or at most {n // 2}."
        )
