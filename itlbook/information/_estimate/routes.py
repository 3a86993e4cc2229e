"""Choosing between the exact entropy, proved bounds, sampling and quadrature.

`entropy_interval` splits the matrix into blocks, and solves the small ones. Each large
one takes these routes in turn, and stops at the first that reaches `tol`:

1. Proved bounds, from a Cholesky factor whose rank doubles (`bounds`).
2. At order 2, random entries (`sampling`).
3. Lanczos quadrature, preconditioned by that factor (`quadrature`).
4. The exact entropy, if the limits allow it. Routes 1 to 3 then get half its flops.
"""

from dataclasses import replace

import numpy as np

from itlbook._core.duration import warn_if_slow
from itlbook._core.errors import TooLargeError
from itlbook._core.memory import format_size
from itlbook._core.parallel import one_pool
from itlbook._core.types import DOUBLE
from itlbook._operator.matrix import SMALLEST_TILE, Operator
from itlbook._operator.roots import SQUARES_HELD, sweep_flops
from itlbook._operator.spectrum import Blocks, side_of
from itlbook.information._entropy import entropy_of
from itlbook.information._estimate.bounds import Bounds
from itlbook.information._estimate.goal import Goal
from itlbook.information._estimate.interval import Interval, direct_sum, narrowest
from itlbook.information._estimate.quadrature import Quadrature
from itlbook.information._estimate.sampling import first_flops, sample_purity

_CHEAP_SIDE = 1000  # an eigenproblem of this side takes about a tenth of a second
_QUICK_FLOPS = 1e11  # a few seconds
_TRIAL_RANK = 128  # by which the bounds show how quickly they close
_FLOATS_A_SAMPLE = 16  # for the weights, the residual and the like
_AMPLE_FLOATS_A_SAMPLE = 3000  # for quadrature at full speed
_LEAST_WORKSPACE = 2**16  # floats
_TOO_SLOW = "Raise tol, lower max_flops, use a wider kernel, or sample the rows."


def entropy_interval(A: Operator, goal: Goal) -> Interval:
    """An interval for the entropy, as narrow as the goal asks if its limits allow."""
    n, workspace = len(A), max(_LEAST_WORKSPACE, 5 * A.tile_floats(SMALLEST_TILE))
    if A.floats < (needed := _FLOATS_A_SAMPLE * n + workspace):
        raise TooLargeError(
            f"An estimate for {n:,} samples needs at least {format_size(8 * needed)}, "
            f"but max_memory is {format_size(8 * A.floats)}. Raise max_memory."
        )
    A = replace(A, floats=A.floats - _FLOATS_A_SAMPLE * n)
    parts = Blocks.of(A, order_two=goal.alpha == 2)
    small: list[Operator] = []
    large: list[Operator] = []
    for B in parts.blocks:
        cheap = side_of(B) <= _CHEAP_SIDE and parts.floats(B) <= A.floats
        solve = cheap and goal.method in ("auto", "exact")
        (small if solve or B.diagonal.sum() <= 0 else large).append(B)
    if not large:
        return _exact(parts, goal)

    solved = parts.only(small, lone=True)
    found = [(_exact(solved, goal), solved.trace)] if solved.trace > 0 else []
    for B in large:
        share = B.diagonal.sum()
        floor = max((n + 16) * DOUBLE, 4 * A.factor.precision / np.sqrt(n)) / share
        flops = goal.flops_left * len(B) / sum(map(len, large))
        block = parts.only([B.scaled(share**-0.5)])
        own_goal = replace(goal, flops_left=flops, noise_floor=floor)
        found.append((_block_interval(block, own_goal), share))
    intervals, shares = zip(*found, strict=True)
    return direct_sum(intervals, np.array(shares), goal.alpha)


def _block_interval(block: Blocks, goal: Goal) -> Interval:
    """For one block of trace 1: approximate if that is cheaper, and else exact."""
    [A], exact_flops, flops = block.blocks, block.flops(), goal.flops_left
    can_solve = block.floats(A) <= A.floats and exact_flops <= flops
    found = None
    if goal.method != "exact" and goal.alpha > 0:
        # However small tol is, never spend many times the cost of the exact value.
        exact_in_reserve = can_solve and goal.method == "auto"
        most = (
            exact_flops / 2 if exact_in_reserve else max(10 * exact_flops, _QUICK_FLOPS)
        )
        goal.flops_left = min(flops, most)
        found = _approximate(block, goal, exact_in_reserve)
        if goal.is_met_by(found) or goal.method != "auto":
            return found
    block = block.with_low_rank(flops if can_solve else goal.flops_left)
    if can_solve or block.roots:
        return _exact(block, goal)
    if found is not None:
        return found
    if goal.alpha == 0:
        raise ValueError(
            "alpha=0 counts the nonzero eigenvalues, however small, and that cannot "
            f"be estimated. Use an order above 0, or call entropy on {A.name}."
        )
    raise TooLargeError(
        f"method='exact' takes {exact_flops:.2g} operations and "
        f"{format_size(8 * block.floats(A))} for {A.name}. Raise max_flops and "
        "max_memory, or use method='auto'."
    )


@one_pool()
def _approximate(block: Blocks, goal: Goal, exact_in_reserve: bool) -> Interval:
    """By the route that the goal names, or else by the first that meets it."""
    [A], found = block.blocks, Interval(0, np.inf, "bounds")
    if goal.method == "sampling":
        return sample_purity(A, goal, goal.flops_left)
    if goal.method == "auto" and block.order_two and block.flops() > _QUICK_FLOPS:
        found = _bounds_then_sampling(A, goal)
    if goal.is_met_by(found):
        return found
    quadrature = Quadrature(A, goal)
    if goal.method != "bounds" and quadrature.is_affordable():
        return narrowest(found, _bounds_then_quadrature(A, goal, quadrature))
    bounds, flops = Bounds(A, goal), goal.flops_left
    bounds.tighten(flops / 32)  # a few cheap rounds show whether the limits will do
    if not (exact_in_reserve or goal.is_met_by(bounds.interval)):
        _check_limits(A, goal, bounds.needed_rank(), flops)
    bounds.tighten(goal.flops_left)
    return narrowest(found, bounds.interval)


def _bounds_then_sampling(A: Operator, goal: Goal) -> Interval:
    """For order 2: try bounds, for twice the cost of the first tiles; then sample."""
    bounds, flops = Bounds(A, goal), 2 * first_flops(A)
    if sweep_flops(A, 64) <= flops:  # a lower rank seldom suffices
        bounds.tighten(flops)
    if goal.is_met_by(bounds.interval):
        return bounds.interval
    return sample_purity(A, goal, goal.flops_left / 2)


def _bounds_then_quadrature(
    A: Operator, goal: Goal, quadrature: Quadrature
) -> Interval:
    """Try bounds for up to a third of quadrature's cost, and then reuse their root."""
    cost, rank = quadrature.flops(), quadrature.shape.rank
    # The bounds get an eighth even if that leaves quadrature short.
    flops = max(min(cost / 3, goal.flops_left - cost), min(cost, goal.flops_left) / 8)
    bounds, reserve = Bounds(A, goal, hold=rank), goal.flops_left - flops
    if rank:
        # If the bounds show no sign of closing, go straight to a preconditioner's rank.
        bounds.tighten(flops, most=_TRIAL_RANK)
        if bounds.needed_rank() > 2 * bounds.largest_rank(flops):
            bounds.tighten(goal.flops_left - reserve, most=rank, growth=np.inf)
            reserve = goal.flops_left
    bounds.tighten(goal.flops_left - reserve)
    if goal.method == "auto" and (goal.is_met_by(bounds.interval) or bounds.complete):
        return bounds.interval
    warn_if_slow(cost, f"Quadrature on {len(A):,} rows of {A.name}", _TOO_SLOW)
    found = quadrature.run(bounds.root, bounds.columns)
    named = goal.method == "quadrature" and found.half_width < np.inf
    return found if named else narrowest(bounds.interval, found)


def _check_limits(A: Operator, goal: Goal, rank: float, flops: float) -> None:
    """Warn if bounds of this rank exceed the limits, naming the least that might do."""
    # The rounds before the last cost half as much again.
    needs = [(1.5 * sweep_flops(A, rank), SQUARES_HELD * rank**2)]
    if needs[0][0] <= flops and needs[0][1] <= A.floats:
        return
    if goal.method != "bounds":
        for floats in A.floats, max(A.floats, _AMPLE_FLOATS_A_SAMPLE * len(A)):
            typical = Quadrature(replace(A, floats=floats), goal).flops()
            needs.append((max(1.5 * typical, 1.01 * flops), floats))
    wanted, floats = min(
        needs, key=lambda need: max(1, need[0] / flops) * max(1, need[1] / A.floats)
    )
    goal.advise_limits(wanted / flops, floats - A.floats, A.name)


def _exact(parts: Blocks, goal: Goal) -> Interval:
    warn_if_slow(parts.flops(), f"The exact entropy of {parts.whole.name}", _TOO_SLOW)
    bits, _ = entropy_of(parts, np.array(goal.alpha))
    return Interval(bits, bits, "exact")
