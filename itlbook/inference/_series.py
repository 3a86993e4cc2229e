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
    RUN,
    Ranks,
    is_serial,
    jump_together,
    memory,
    split_at_sorting,
)
from itlbook.inference._plan import OVERRULE, Plan
from itlbook.kernels._factors import Factor

_MEMORIES = 3  # in the shortest block
_FEWEST_BLOCKS = 14  # for a step; seven and seven can be shared out in 3,432 ways
_MARGIN = 1.4  # on the loss of such blocks, since a short series understates its memory
# Two variables in the same clusters of random length covary twice as much, in variance,
# as they do once a shuffle has moved the clusters' ends apart.
_ALIGNED = 2.0
_NEIGHBOURS = 32  # rows; the means of smaller sets would take up part of the memory
# The chance of seeing order in a variable's independent rows: if the other variable
# must show it too; if that is sorted; and in a second look at part of the rows.
_BOTH, _ALONE, _AGAIN = 0.05, 0.02, 0.2


def plan_series(
    plan: Plan,
    ranks: list[Ranks],
    coordinates: list[Array],
    block_size: int | None,
    bijective: bool,
) -> Plan:
    """`plan` if the order of the rows does not matter; otherwise one with blocks."""
    n, condition, why = plan.design.n, plan.condition, ""
    # A step, such as the origin of two samples, is hardly changed by rotating it.
    steps = ranks[1].runs()
    lengths = np.bincount(steps)
    is_step = 2 * len(lengths) <= _FEWEST_BLOCKS and not bijective
    if block_size is not None:
        lag = block_size / (1 + _MEMORIES)
    elif not (lag := _shared_memory(plan, ranks, coordinates)):
        return plan
    elif lag == np.inf:
        return _plan_drift(plan, ranks, coordinates)
    else:
        lag = min(lag, n / 3 / _MEMORIES)
        size = min(max(_MEMORIES * lag, n**0.5), n / 3)
        if is_step:
            size = min(size, n / _FEWEST_BLOCKS, max(lag, lengths.min() / 4))
        block_size = max(1, int(size))
        why = f" Neighbouring rows resemble each other, as in a series. {OVERRULE}"

    if not is_step:
        words = f"Blocks of at least {block_size:,} consecutive rows trade places.{why}"
        # The product of two series forgets twice as fast as either.
        design, loss = Blocks(block_size, n), lag / 2 / n
        plan = Plan(design, words, condition.classes, condition, loss=loss)
        if jump_together(*coordinates):
            plan.inflation = _ALIGNED
            plan.shuffles += " If the rows come in clusters, pass those as groups."
        return plan
    counts = np.maximum(1, lengths // block_size)
    blocks = join_codes([steps, places(steps) * counts[steps] // lengths[steps]])
    words = f"Blocks of about {n // counts.sum():,} consecutive rows trade places.{why}"
    plan = plan_groups(ranks, blocks, condition, series=True)
    loss = _MARGIN * lag * counts.sum() / n
    return replace(plan, shuffles=words, loss=loss, runs=steps)


def plan_columns(plan: Plan, table: Factor, other: Factor) -> tuple[Plan, Array]:
    """A plan for the columns of a table whose memory fades, and each one's memory."""
    ranks = [Ranks.of(table), Ranks.of(other)]
    x, y = (variable.values for variable in ranks)
    if not _shared_memory(plan, ranks, [x, y]):
        return plan, np.zeros(x.shape[1])
    lags = np.array([_shared_memory(plan, ranks, [v[:, None], y]) for v in x.T])
    # Some random walks pass for slow series. A table can do without a doubtful column,
    # but one that alternates, as the sexes of couples do, is no walk.
    slow = lags > max(_MEMORIES, len(x) / (2 * _FEWEST_BLOCKS))
    near, far = (abs(x[lag:] - x[:-lag]).mean(axis=0) for lag in (1, 2))
    lags[slow & (near < far)] = np.inf
    series = x[:, (lags > 0) & (lags < np.inf)]
    return plan_series(plan, ranks, [series, y], None, False), lags


def _shared_memory(plan: Plan, ranks: list[Ranks], coordinates: list[Array]) -> float:
    """The shorter of the two variables' memories. One that is sorted never forgets."""
    classes = first_seen(plan.condition.classes)
    runs = split_at_sorting(ranks, classes * np.all(np.diff(classes) >= 0))
    unsorted = [k for k in (0, 1) if ranks[k].varies_in(runs).any()]
    if not unsorted or not all(variable.runs().any() for variable in ranks):
        return 0.0
    strata = plan.condition.neighbours(_NEIGHBOURS)  # whose spread may differ
    chance, lags = _BOTH if len(unsorted) == 2 else _ALONE, []
    for k in unsorted:
        x, other = coordinates[k], ranks[1 - k]
        lag, labels = memory(x, runs, strata, chance), other.recurring_classes()
        # Neither the effect of a recurring label nor one odd stretch makes a series.
        if labels.any() and not memory(x, runs, join_codes([strata, labels]), chance):
            return 0.0
        again = (memory(x[i], runs[i], strata[i], _AGAIN) for i in _parts(other))
        if not lag or not all(again):
            return 0.0
        lags.append(lag)
    # Beside a variable that drifts, slow change under noise is most likely a drift too.
    if max(lags) == np.inf and min(lags) > len(runs) / _FEWEST_BLOCKS:
        return min(lags) if _are_smooth(coordinates) else np.inf
    return min(lags)


def _are_smooth(coordinates: list[Array]) -> bool:
    """Whether both variables have an order even within short runs of rows."""
    return all(is_serial(x, np.arange(len(x)) // RUN) for x in coordinates)


def _parts(variable: Ranks) -> list[Indices]:
    """For a single step, the rows without each half of each side in turn."""
    steps = variable.runs()
    halves = 2 * steps + 2 * places(steps) // np.bincount(steps)[steps]
    return [np.flatnonzero(halves != half) for half in range(4) if steps[-1] == 1]


def _plan_drift(plan: Plan, ranks: list[Ranks], coordinates: list[Array]) -> Plan:
    """Where no blocks are long enough, hold the drift fixed, if that leaves noise."""
    runs = np.arange(plan.design.n) // RUN
    cause = (
        "the resemblance between neighbouring rows does not fade within the sample, as "
        "with a random walk, a trend, a season or too short a series, so no blocks are "
        "long enough."
    )
    noisy = all(variable.varies_in(runs).mean() > 0.5 for variable in ranks)
    if not noisy or _are_smooth(coordinates):
        remedy = "Test the series' differences, or pass the time or season as given."
        return plan.refused(f"{cause} {remedy} {OVERRULE}")
    words = (
        f"Rows move within runs of {RUN}, which holds any slow drift fixed, because "
        f"{cause} {OVERRULE}"
    )
    warn(words)
    strata = join_codes([runs, plan.condition.classes])
    return Plan(WithinStrata(strata), words, strata, plan.condition)
