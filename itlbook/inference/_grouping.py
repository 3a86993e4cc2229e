"""The plan for rows that come in groups, such as the visits of one subject."""

import numpy as np
from scipy import special

from itlbook._core.labels import first_seen, join_codes
from itlbook._core.types import Array, Indices
from itlbook.inference._conditioning import Condition, split
from itlbook.inference._designs import Groups, WithinStrata, check_freedom
from itlbook.inference._features import centre, means, places
from itlbook.inference._order import Ranks, is_serial, with_spreads
from itlbook.inference._plan import OVERRULE, Plan

_FEWEST_GROUPS = 4  # of one size, below which they are cut to the size of smaller ones
_FEWEST_PAIRS = 8  # whose sides can be exchanged in 256 ways
_NEIGHBOURS = 16  # groups that are alike in a numeric condition, and trade places
_FALSE_LINK = 0.05  # the chance of seeing a link with the sizes that is not there
# The same for a series. Short groups hide one easily, and a false one costs little.
_FALSE_SERIES = 0.15


def plan_groups(
    ranks: list[Ranks],
    groups: Indices,
    condition: Condition,
    series: bool,
    paired: bool = False,
    bijective: bool = False,
) -> Plan:
    """Groups that are alike in the condition trade places, and rows move in them."""
    A, B = ranks
    sizes, varies = np.bincount(groups), B.varies_in(groups)
    kinds = _class_sets(groups, condition.classes)
    if condition.position is not None:
        kinds = split(means(condition.position, groups), kinds, _NEIGHBOURS)
    if bijective or (varies.any() and not paired):
        kept = sizes if bijective else _shared_sizes(sizes, kinds)
        kinds = join_codes([kinds, kept])
    else:  # Where B is constant, groups of any size can exchange its values.
        kinds = join_codes([kinds, varies * np.arange(1, len(sizes) + 1)])
        kept = _unrelated_sizes(sizes, means(B.values, groups), kinds)
        kept[varies] = sizes[varies]
    trades = np.bincount(kinds)[kinds] > 1
    check_freedom(
        np.r_[np.bincount(kinds), (kept.clip(max=2) if series else kept)[varies]],
        ~(trades | varies)[groups],
        "are in groups that have no other to trade places with",
        "Use more groups, or fewer classes in given. For method='information', groups "
        "must also have equal sizes.",
    )

    # Only the middle rows are kept. Each other row becomes a group that never moves.
    inner = places(groups) - ((sizes - kept) // 2)[groups]
    outside = (inner < 0) | (inner >= kept[groups])
    units = np.where(outside, len(sizes) - 1 + outside.cumsum(), groups)
    unit_kinds = first_seen(np.r_[kinds, -1 - np.arange(outside.sum())])
    cells = np.unique(units * len(units) + condition.classes, return_inverse=True)[1]
    mirror = _mirror(B, cells, series, bijective)
    design = Groups(units, unit_kinds, cells, mirror)

    how = "move" if mirror is None else "keep or reverse their order"
    moves = [f"{trades.sum():,} whole groups trade places"] * bool(trades.any())
    moves += [f"rows {how} within their groups"] * bool(varies.any())
    words = ", and ".join(moves).capitalize() + "."
    if condition.classes.any():
        words += " The classes of given are held fixed."
    if series:
        words += f" Successive rows of a group resemble each other. {OVERRULE}"
    if outside.any():
        words += f" To match the groups' sizes, {outside.sum():,} rows are left out."
    strata = join_codes([unit_kinds[units], condition.classes])
    plan = Plan(design, words, strata, condition, cells if varies.any() else None)
    if condition.smoother is not None:
        plan.inflation = condition.smoother.between(groups).inflation(kinds)
    if paired and varies.any():
        # Unpaired rows count less, as their subjects' levels add to their variance.
        noise = np.square(centre(A.values, groups)[varies[groups]]).sum()
        share = noise / np.sum(sizes[varies] - 1) / (1 + A.values.var(axis=0).sum())
        plan.weights = np.where(varies[groups], 1, min(1, share))[:, None]
    return plan


def are_series(coordinates: list[Array], groups: Indices) -> bool:
    """Whether both variables have an order within groups, beyond a mean pattern."""
    rest = (centre(centre(x, groups), places(groups)).round(9) for x in coordinates)
    both = all(is_serial(x, groups, _FALSE_SERIES) for x in coordinates)
    return both and any(is_serial(x, groups, _FALSE_SERIES) for x in rest)


def _mirror(B: Ranks, cells: Indices, series: bool, bijective: bool) -> Indices | None:
    """The one move within each cell, if its rows may not be exchangeable.

    A series is reversed. Two sides, such as before and after, are exchanged as wholes,
    since the rows of one side may share an error.
    """
    codes, rows = B.codes(), np.arange(len(cells))
    if codes.max() == 1 and not bijective:
        examples = np.full((cells.max() + 1, 2), -1)
        examples[cells, codes] = rows
        mixed = examples.min(axis=1) >= 0
        even = np.all(np.bincount(cells, codes - 0.5)[mixed] == 0)
        changes = np.diff(codes[np.argsort(cells, kind="stable")]) != 0
        in_turn = series and changes.sum() < 2 * len(mixed)
        if in_turn or (even and _FEWEST_PAIRS <= mixed.sum() < mixed[cells].sum() / 2):
            return np.where(mixed[cells], examples[cells, 1 - codes], rows)
    backwards = WithinStrata(cells).sorted_by(1 - rows[None] / len(rows))[0]
    return backwards if series else None


def _class_sets(groups: Indices, classes: Indices) -> Indices:
    """For each group, a code for the set of classes that its rows have."""
    pairs = np.unique(np.c_[groups, classes], axis=0)
    sets = np.split(pairs[:, 1], np.flatnonzero(np.diff(pairs[:, 0])) + 1)
    return first_seen(np.array([str(found.tolist()) for found in sets], object))


def _shared_sizes(sizes: Indices, kinds: Indices) -> Indices:
    """The sizes, cut by at most a third so that a few groups of a kind share one."""
    kept = sizes.copy()
    for kind in np.unique(kinds):
        waiting: list[int] = []
        for size in np.unique(sizes[kinds == kind])[::-1]:
            waiting = [group for group in waiting if 2 * sizes[group] <= 3 * size]
            waiting += np.flatnonzero((kinds == kind) & (sizes == size)).tolist()
            kept[waiting] = size
            if len(waiting) >= _FEWEST_GROUPS:
                waiting = []
    return kept


def _unrelated_sizes(sizes: Indices, values: Array, kinds: Indices) -> Indices:
    """The sizes, capped until they say nothing of the groups' values.

    Otherwise a difference in the groups' sizes would pass for one in their rows.
    """
    features = centre(with_spreads(values.round(6)), kinds)
    threshold = -special.ndtri(_FALSE_LINK / 2 / max(1, features.shape[1]))
    limits = threshold * np.linalg.norm(features, axis=0)
    for cap in np.unique(sizes)[::-1]:
        capped = centre(np.minimum(sizes, cap)[:, None] * 1.0, kinds)[:, 0]
        if np.all(abs(capped @ features) <= limits * capped.std()):
            break
    return np.minimum(sizes, cap)
