"""Choosing between the exact entropy, proved bounds, sampling and quadrature."""

from dataclasses import replace

import numpy as np

from itlbook._core.errors import TooLargeError
from itlbook._core.memory import format_size, row_chunks
from itlbook._core.parallel import one_pool
from itlbook._core.types import DOUBLE, Indices
from itlbook.information._entropy import is_saturated
from itlbook.information._estimate.budget import Budget, Need
from itlbook.information._estimate.forecast import Forecast
from itlbook.information._estimate.interval import (
    Excess,
    Interval,
    direct_sum,
    narrowest,
)
from itlbook.information._estimate.quadrature import MOST_PROBES, Quadrature
from itlbook.information._estimate.sampling import sample_purity
from itlbook.information._estimate.sketch import bound_entropy
from itlbook.information._nystrom import SQUARES_HELD, sweep_flops
from itlbook.information._plan import Plan, unit_trace
from itlbook.information._tiled import SIDES, Tiled, tile_floats
from itlbook.kernels._factors import Factor

# An eigenproblem of this side takes about a tenth of a second.
_CHEAP_SIDE = 1000
_QUICK_FLOPS = 1e11
_FLOATS_A_SAMPLE, _AMPLE_FLOATS = 16, 3000
_LEAST_WORKSPACE = 2**16


def entropy_interval(
    factor: Factor, alpha: float, excess: Excess, budget: Budget, name: str
) -> Interval:
    """An interval for the entropy, as narrow as `excess` asks if `budget` allows."""
    n = len(factor)
    workspace = max(_LEAST_WORKSPACE, 5 * tile_floats(SIDES[-1], factor.cost().columns))
    needed = _FLOATS_A_SAMPLE * n + workspace
    if budget.floats < needed:
        raise TooLargeError(
            f"An estimate for {n:,} samples needs at least {format_size(8 * needed)}, "
            f"but max_memory is {format_size(8 * budget.floats)}. Raise it."
        )
    budget = replace(budget, floats=budget.floats - _FLOATS_A_SAMPLE * n)
    plan = Plan.of(factor, None, name)
    small: list[Indices] = []
    large: list[Indices] = []
    for members in plan.blocks:
        fits = _exact_floats(plan, members, alpha) <= budget.floats
        cheap = fits and plan.side(members) <= _CHEAP_SIDE
        (small if cheap or plan.diagonal[members].sum() <= 0 else large).append(members)
    if not large:
        return _exact(plan, alpha, budget)

    # With labels the matrix is block diagonal. Its small blocks are solved together.
    part, share = plan.part(small, plan.masses)
    blocks, shares = ([_exact(part, alpha, budget)], [share]) if share > 0 else ([], [])
    for members in large:
        part, share = plan.part([members], np.zeros(0))
        floor = max((n + 16) * DOUBLE, 4 * factor.precision / np.sqrt(n)) / share
        flops = budget.flops * len(members) / sum(map(len, large))
        blocks.append(_block(part, floor, alpha, excess, replace(budget, flops=flops)))
        shares.append(share)
    return direct_sum(blocks, np.array(shares), alpha) if blocks[1:] else blocks[0]


def looks_saturated(factor: Factor, budget: Budget, name: str) -> bool:
    """Whether the matrix is nearly the identity, judging by evenly spaced rows."""
    n = len(factor)
    A = Tiled(factor, np.arange(n), *unit_trace(factor, None, name), 0, budget.floats)
    rows = np.arange(0, n, max(1, n // 256))
    squares = 0.0
    for cols in row_chunks(n, len(rows), A.side**2 * (32 if A.remote else 1)):
        squares += np.sum(A.block(rows, cols) ** 2) * n / len(rows)
        if not is_saturated(squares, n):
            return False
    return True


def _block(
    plan: Plan, floor: float, alpha: float, excess: Excess, budget: Budget
) -> Interval:
    """Try the methods from the cheapest up, and stop at the first that suffices."""
    [rows], name, exact = plan.blocks, plan.name, plan.flops(alpha)
    A = Tiled(
        plan.factor, rows, plan.scales[rows], plan.diagonal[rows], floor, budget.floats
    )
    fits = _exact_floats(plan, rows, alpha) <= budget.floats
    can_solve = fits and exact <= budget.flops
    if alpha == 0:
        if can_solve:
            return _exact(plan, alpha, budget)
        raise ValueError(
            "alpha=0 counts the nonzero eigenvalues, however small, and that cannot "
            f"be estimated. Use an order above 0, or call entropy on {name}."
        )
    best, rank = Interval(0.0, np.inf, "bounds"), 0.0
    may_sample = alpha == 2 and A.factor.psd and exact > _QUICK_FLOPS
    if may_sample or not can_solve:
        forecast = Forecast.of(A, alpha, excess, budget, name)
        by_bounds = _bounds_need(A, rank := forecast.rank)
        needs = [by_bounds, Need(exact, _exact_floats(plan, rows, alpha))]
        # Proved bounds are worth some seconds more.
        quick = budget.allows(by_bounds) and by_bounds.flops <= min(exact / 4, 5e11)
        if may_sample and not quick:
            best, flops = sample_purity(A, excess, budget, min(budget.flops, exact / 4))
            if excess(best) <= 1:
                return best
            needs.append(Need(1.5 * flops, 0))
        if not can_solve and not budget.allows(by_bounds):
            needs += _quadrature_need(A, alpha, excess, budget, forecast.probes)
            if not any(map(budget.allows, needs)):
                budget.falls_short(_least(needs, budget), name)
    # However small tol is, never spend many times the price of the exact value.
    budget.flops = min(budget.flops, exact / 2 if can_solve else max(10 * exact, 1e11))
    found = _bounds_then_quadrature(A, alpha, excess, budget, name, rank)
    best = narrowest(best, found)
    return _exact(plan, alpha, budget) if excess(best) > 1 and can_solve else best


@one_pool()
def _bounds_then_quadrature(
    A: Tiled, alpha: float, excess: Excess, budget: Budget, name: str, rank: float
) -> Interval:
    """The bounds are expected to close at `rank`, if that is not 0."""
    quadrature = Quadrature(A, alpha, excess, budget, name)
    if not quadrature.is_affordable():
        return bound_entropy(A, alpha, excess, budget, budget.flops, name)[0]
    rival, hold = quadrature.flops(), quadrature.shape.rank
    flops = max(min(rival / 3, budget.flops - rival), min(rival, budget.flops) / 8)
    hopeless = hold > 0 and _bounds_need(A, rank).flops > 4 * flops
    bounds, sketch = bound_entropy(
        A, alpha, excess, budget, flops, name, hold, hopeless
    )
    if excess(bounds) <= 1:
        return bounds
    budget.announce(rival, f"Quadrature on {len(A):,} rows of {name}")
    return narrowest(bounds, quadrature.run(sketch))


def _bounds_need(A: Tiled, rank: float) -> Need:
    # The rounds before the last cost half as much again.
    return Need(1.5 * sweep_flops(A, rank), SQUARES_HELD * rank**2)


def _quadrature_need(
    A: Tiled, alpha: float, excess: Excess, budget: Budget, probes: float
) -> list[Need]:
    """In the memory that there is, and in enough."""
    needs = []
    for floats in budget.floats, max(budget.floats, _AMPLE_FLOATS * len(A)):
        tiled, roomy = replace(A, floats=floats), replace(budget, floats=floats)
        flops = Quadrature(tiled, alpha, excess, roomy, "").flops(probes)
        needs.append(Need(flops * (1 if flops <= budget.flops else 1.5), floats))
    return needs if probes <= MOST_PROBES else []


def _least(needs: list[Need], budget: Budget) -> Need:
    """The one that asks for the smallest rise in the limits."""
    return min(
        needs,
        key=lambda need: (
            max(1, need.flops / max(1, budget.flops))
            * max(1, need.floats / budget.floats)
        ),
    )


def _exact(plan: Plan, alpha: float, budget: Budget) -> Interval:
    budget.announce(plan.flops(alpha), f"The exact entropy of {plan.name}")
    # Each worker holds a tile or a chunk of rows, and a result or two.
    bits, _ = plan.entropy(np.array(alpha), budget.workers.within(budget.floats, 2**25))
    return Interval(bits, bits, "exact")


def _exact_floats(plan: Plan, members: Indices, alpha: float) -> float:
    """All the memory that the exact entropy of one block takes."""
    factor, n, side = plan.factor, len(members), plan.side(members)
    columns, in_tiles = factor.cost().columns, plan.in_tiles(alpha)
    if side < n and not in_tiles:
        return 3 * side**2 + 3 * min(n * side, 2**22)
    # A block is copied out first: its samples, or the entries of a given matrix.
    copy = n * (columns if factor.psd else max(n, columns)) * (n < len(factor))
    return (0 if in_tiles else n**2) + copy + tile_floats(min(n, SIDES[0]), columns)
