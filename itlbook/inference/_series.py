"""The plan for rows whose order may matter, such as those of a time series."""

from dataclasses import replace

import numpy as np

from itlbook._core.errors import warn
from itlbook._core.labels import first_seen, join_codes
from itlbook._core.types import Array, Indices
from itlbook.inference._designs import Blocks, WithinStrata
from itlbook.inference._features import places
from itlbook.inference._grouping import plan_groups
from itlbook.inference._order import (
    WINDOW,
    Ranks,
    correlation_time,
    is_serial,
    jump_together,
    split_at_sorting,
)
from itlbook.inference._plan import BLOCK_SIZE_HINT, Plan
from itlbook.kernels._factors import Factor

_TIMES_A_BLOCK = 3  # correlation times, in the shortest block
# For a piecewise constant variable. Seven and seven can be shared out in 3,432 ways.
_FEWEST_BLOCKS = 14
_SAFETY = 1.4  # on the variance that such blocks lose, which a short series understates
# If two variables share clusters of random length, their covariance has twice the
# variance that it has once a shuffle has moved the clusters' ends apart.
_SHARED_CLUSTERS = 2.0
_NEIGHBOURS = 32  # rows; the means of smaller sets would absorb some autocorrelation
# The levels of the tests for autocorrelation: if both variables must show it; if one
# must, since the other is sorted; and when it is sought again in part of the rows.
_LEVEL_OF_BOTH, _LEVEL_OF_ONE, _LEVEL_OF_PART = 0.05, 0.02, 0.2


def plan_series(
    plan: Plan,
    ranks: list[Ranks],
    coordinates: list[Array],
    block_size: int | None,
    permutations_only: bool,
) -> Plan:
    """A plan with blocks, if they are asked for or needed; otherwise `plan`."""
    n, condition, why = plan.design.n, plan.condition, ""
    # Rotating a variable with few runs, such as the origin of two samples, hardly
    # changes it. Each run is then cut into fixed blocks, which are treated as groups.
    runs = ranks[1].constant_runs()
    lengths = np.bincount(runs)
    few_runs = 2 * len(lengths) <= _FEWEST_BLOCKS and not permutations_only
    if block_size is not None:
        time = block_size / (1 + _TIMES_A_BLOCK)  # what such blocks suit, with a margin
    elif not (time := _shared_time(plan, ranks, coordinates)):
        return plan
    elif time == np.inf:
        return _plan_drift(plan, ranks, coordinates)
    else:
        time = min(time, n / 3 / _TIMES_A_BLOCK)
        size = min(max(_TIMES_A_BLOCK * time, n**0.5), n / 3)
        if few_runs:
            size = min(size, n / _FEWEST_BLOCKS, max(time, lengths.min() / 4))
        block_size = max(1, int(size))
        why = (
            f" Neighbouring rows resemble each other, as in a series. {BLOCK_SIZE_HINT}"
        )
    if not few_runs:
        words = f"Blocks of at least {block_size:,} consecutive rows trade places.{why}"
        plan = Plan(Blocks(block_size, n), words, condition.classes, condition)
        plan.variance_lost = time / 2 / n  # a product of two series has half the time
        if jump_together(*coordinates):
            plan.inflation = _SHARED_CLUSTERS
            plan.description += " If the rows come in clusters, pass those as groups."
        return plan
    counts = np.maximum(1, lengths // block_size)
    blocks = join_codes([runs, places(runs) * counts[runs] // lengths[runs]])
    words = f"Blocks of about {n // counts.sum():,} consecutive rows trade places.{why}"
    plan = plan_groups(ranks, blocks, condition, series=True)
    lost = _SAFETY * time * counts.sum() / n
    return replace(plan, description=words, variance_lost=lost, constant_runs=runs)


def plan_columns(plan: Plan, table: Factor, other: Factor) -> tuple[Plan, Array]:
    """A plan for a table's columns, and each one's correlation time.

    That is 0 for independent rows. Where it is infinite, the column must be left out.
    """
    ranks = [Ranks.of(table), Ranks.of(other)]
    x, y = (variable.values for variable in ranks)
    if not _shared_time(plan, ranks, [x, y]):
        return plan, np.zeros(x.shape[1])
    times = np.array([_shared_time(plan, ranks, [v[:, None], y]) for v in x.T])
    # Some random walks pass for slow series. A table can do without a doubtful column,
    # but one that alternates, as the sexes of couples do, is no walk.
    slow = times > max(_TIMES_A_BLOCK, len(x) / (2 * _FEWEST_BLOCKS))
    near, far = (abs(x[lag:] - x[:-lag]).mean(axis=0) for lag in (1, 2))
    times[slow & (near < far)] = np.inf
    series = x[:, (times > 0) & (times < np.inf)]
    return plan_series(plan, ranks, [series, y], None, False), times


def _shared_time(plan: Plan, ranks: list[Ranks], coordinates: list[Array]) -> float:
    """The shorter correlation time of the two variables.

    A variable by which the rows are sorted has none, and the other's is returned.
    """
    # If the rows are sorted by the classes of `given`, those are the first segments.
    classes = first_seen(plan.condition.classes)
    segments = split_at_sorting(ranks, classes * np.all(np.diff(classes) >= 0))
    unsorted = [k for k in (0, 1) if ranks[k].varies_in(segments).any()]
    if not unsorted or not all(variable.constant_runs().any() for variable in ranks):
        return 0.0
    strata = plan.condition.neighbourhoods(_NEIGHBOURS)  # whose spread may differ
    level, times = _LEVEL_OF_BOTH if len(unsorted) == 2 else _LEVEL_OF_ONE, []
    for k in unsorted:
        x, other = coordinates[k], ranks[1 - k]
        if not (time := correlation_time(x, segments, strata, level)):
            return 0.0
        # Neither the effect of a recurring label nor one odd stretch makes a series.
        labels = other.recurring_classes()
        by_label = join_codes([strata, labels])
        if labels.any() and not correlation_time(x, segments, by_label, level):
            return 0.0
        for rows in _without_each_half(other):
            if not correlation_time(
                x[rows], segments[rows], strata[rows], _LEVEL_OF_PART
            ):
                return 0.0
        times.append(time)
    # If one variable drifts, slow change under noise in the other is likely one too.
    if max(times) == np.inf and min(times) > len(segments) / _FEWEST_BLOCKS:
        return min(times) if _are_smooth(coordinates) else np.inf
    return min(times)


def _are_smooth(coordinates: list[Array]) -> bool:
    """Whether both variables are autocorrelated even within short windows."""
    return all(is_serial(x, np.arange(len(x)) // WINDOW) for x in coordinates)


def _without_each_half(variable: Ranks) -> list[Indices]:
    """For a variable with two runs, four sets of rows, each without half of a run."""
    runs = variable.constant_runs()
    halves = 2 * runs + 2 * places(runs) // np.bincount(runs)[runs]
    return [np.flatnonzero(halves != half) for half in range(4) if runs[-1] == 1]


def _plan_drift(plan: Plan, ranks: list[Ranks], coordinates: list[Array]) -> Plan:
    """Where no blocks are long enough, shuffle within windows, if they hold noise."""
    windows = np.arange(plan.design.n) // WINDOW
    strata = join_codes([windows, plan.condition.classes])
    cause = (
        "the resemblance between neighbouring rows does not fade within the sample, as "
        "with a random walk, a trend, a season or too short a series, so no blocks are "
        "long enough."
    )
    noisy = all(variable.varies_in(strata)[strata].mean() > 0.5 for variable in ranks)
    if not noisy or _are_smooth(coordinates):
        remedy = "Test the series' differences, or pass the time or season as given."
        return plan.refused(f"{cause} {remedy} {BLOCK_SIZE_HINT}")
    words = (
        f"Rows move within runs of {WINDOW}, which holds any slow drift fixed, because "
        f"{cause} {BLOCK_SIZE_HINT}"
    )
    warn(words)
    return Plan(WithinStrata(strata), words, strata, plan.condition)
