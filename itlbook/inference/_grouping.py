"""The plan for rows that come in groups, such as the visits of one subject."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from itlbook._core.labels import first_seen, join_codes
from itlbook._core.types import Array, Indices
from itlbook.inference._conditioning import Condition, split
from itlbook.inference._designs import Groups, WithinStrata, check_freedom
from itlbook.inference._features import centre, means, places
from itlbook.inference._order import Ranks, is_serial, location_and_scale
from itlbook.inference._plan import BLOCK_SIZE_HINT, Plan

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
    permutations_only: bool = False,
) -> Plan:
    """Groups that are alike in the condition trade places, and rows move in them.

    Groups of one *kind* are exchangeable, and `kept` rows of each are used. Rows move
    within *cells*, which are the classes of the condition within each group.
    """
    A, B = ranks
    sizes, varies = np.bincount(groups), B.varies_in(groups)
    kinds = _class_patterns(groups, condition.classes, counted=varies)
    if condition.matching is not None:
        kinds = split(means(condition.matching, groups), kinds, _NEIGHBOURS)
    if permutations_only or (varies.any() and not paired):
        kept = sizes if permutations_only else _shared_sizes(sizes, kinds)
        kinds = join_codes([kinds, kept])
    else:
        # Where B is constant, groups of any size can exchange its values. A group in
        # which it varies is a kind by itself.
        kinds = join_codes([kinds, varies * np.arange(1, len(sizes) + 1)])
        kept = _uninformative_sizes(sizes, means(B.values, groups), kinds)
        kept[varies] = sizes[varies]
    trades = np.bincount(kinds)[kinds] > 1
    # The groups of each kind are permuted, and so are the rows of each group.
    check_freedom(
        np.r_[np.bincount(kinds), (kept.clip(max=2) if series else kept)[varies]],
        ~(trades | varies)[groups],
        "are in groups that have no other to trade places with",
        "Use more groups, shorter blocks, or fewer classes in given. For "
        "method='information', groups must also have equal sizes.",
    )

    # Only the middle rows are kept. Each other row becomes a group that never moves.
    inner = places(groups) - ((sizes - kept) // 2)[groups]
    outside = (inner < 0) | (inner >= kept[groups])
    units = np.where(outside, len(sizes) - 1 + outside.cumsum(), groups)
    unit_kinds = first_seen(np.r_[kinds, -1 - np.arange(outside.sum())])
    cells = np.unique(units * len(units) + condition.classes, return_inverse=True)[1]
    mirror = _mirror(B, cells, series, permutations_only)
    design = Groups(units, unit_kinds, cells, mirror)

    how = "move" if mirror is None else "keep or reverse their order"
    moves = [f"{trades.sum():,} whole groups trade places"] * bool(trades.any())
    moves += [f"rows {how} within their groups"] * bool(varies.any())
    words = ", and ".join(moves).capitalize() + "."
    if condition.classes.any():
        words += " The classes of given are held fixed."
    if series:
        words += f" Successive rows of a group resemble each other. {BLOCK_SIZE_HINT}"
    strata = join_codes([unit_kinds[units], condition.classes])
    plan = Plan(design, words, strata, condition, cells if varies.any() else None)
    plan.left_out = int(outside.sum())
    if (smoother := condition.smoother) is not None:
        plan.inflation = smoother.between(groups).inflation(kinds)
        if condition.fit_residuals and varies.any():
            residuals = condition.fit_residuals
            plan.inflation_within = smoother.inflation_within(groups, residuals)
    if paired and varies.any():
        # Unpaired rows count less, as their subjects' levels add to their variance.
        noise = np.square(centre(A.values, groups)[varies[groups]]).sum()
        share = noise / np.sum(sizes[varies] - 1) / (1 + A.values.var(axis=0).sum())
        plan.weights = np.where(varies[groups], 1, min(1, share))[:, None]
    return plan


def are_series(coordinates: list[Array], groups: Indices) -> bool:
    """Whether both variables are autocorrelated within the groups.

    One at least must still be so once the mean at each position is removed.
    """
    rest = (centre(centre(x, groups), places(groups)).round(9) for x in coordinates)
    both = all(is_serial(x, groups, _FALSE_SERIES) for x in coordinates)
    return both and any(is_serial(x, groups, _FALSE_SERIES) for x in rest)


def _mirror(
    B: Ranks, cells: Indices, series: bool, permutations_only: bool
) -> Indices | None:
    """Each cell's one other arrangement; None if its rows may be permuted freely.

    Two sides, such as before and after, are exchanged as wholes if they come one after
    the other, or have equally many rows, since the rows of a side may share an error.
    Any other series is reversed.
    """
    codes, rows = B.codes(), np.arange(len(cells))
    if codes.max() == 1 and not permutations_only:
        examples = np.full((cells.max() + 1, 2), -1)
        examples[cells, codes] = rows
        mixed = examples.min(axis=1) >= 0
        balanced = np.all(np.bincount(cells, codes - 0.5)[mixed] == 0)
        repeated = _FEWEST_PAIRS <= mixed.sum() < mixed[cells].sum() / 2
        order = np.argsort(cells, kind="stable")
        switches = (np.diff(codes[order]) != 0) & (np.diff(cells[order]) == 0)
        if (series and switches.sum() <= mixed.sum()) or (balanced and repeated):
            return np.where(mixed[cells], examples[cells, 1 - codes], rows)
    if not series:
        return None
    return WithinStrata(cells).sorted_by(1 - rows[None] / len(rows))[0]


def _class_patterns(
    groups: Indices, classes: Indices, counted: NDArray[np.bool_]
) -> Indices:
    """For each group, a code for its set of classes.

    A `counted` group of several classes must also match in the rows of each.
    """
    pairs, counts = np.unique(np.c_[groups, classes], axis=0, return_counts=True)
    owners = pairs[:, 0]
    counts *= (counted & (np.bincount(owners) > 1))[owners]
    sets = np.split(np.c_[pairs[:, 1], counts], np.flatnonzero(np.diff(owners)) + 1)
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
    matched = join_codes([kinds, kept])
    return np.where(np.bincount(matched)[matched] > 1, kept, sizes)


def _uninformative_sizes(sizes: Indices, values: Array, kinds: Indices) -> Indices:
    """The sizes, capped until they say nothing of the groups' values.

    With informative cluster sizes, a difference in the groups' sizes would pass for a
    difference in their rows.
    """
    features = centre(location_and_scale(values.round(6)), kinds)
    threshold = -special.ndtri(_FALSE_LINK / 2 / max(1, features.shape[1]))
    limits = threshold * np.linalg.norm(features, axis=0)
    for cap in np.unique(sizes)[::-1]:
        capped = centre(np.minimum(sizes, cap)[:, None] * 1.0, kinds)[:, 0]
        if np.all(abs(capped @ features) <= limits * capped.std()):
            break
    return np.minimum(sizes, cap)
