"""Choosing rows, as the pivots of a Cholesky factorisation under two rules."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from itlbook._core.arrays import check_weights
from itlbook._core.duration import warn_if_slow
from itlbook._core.options import check_count
from itlbook._core.parallel import Workers, one_pool
from itlbook._core.types import Array, Indices
from itlbook._operator.dense import indefinite_error, pivoted_cholesky
from itlbook._operator.matrix import Operator
from itlbook._operator.roots import Root, sweep_flops
from itlbook.kernels._algebra import normalize, power
from itlbook.kernels._factors import Factor
from itlbook.kernels._gram import Gram, as_gram
from itlbook.samples._neighbours import ROUND_OFF, nearest

_CANDIDATES = 4096  # rows among which one round picks; their matrix takes 134 MB
_BATCH = 2048  # picks in one factorisation, whose cost is quadratic in them
_PICKS_A_SAMPLE = 256  # from one random set of candidates; more would overfit it
# Shares of the diagonal. With less than the first left, a near-copy of a pick can
# have the largest pivot. With less than the second, a row counts as explained.
_EXHAUSTED, _EXPLAINED = 1e-2, 1e-6
_SLACK = 0.5  # a pivot's least share of the largest, which spares many sweeps


def diverse_subset(
    A: Any, size: int, *, start: Any = None, progress: bool = False
) -> Indices:
    """Pick rows that are unlike each other, one at a time.

    Each pick is the row that the earlier picks explain least: the largest pivot of a
    Cholesky factorisation. The first pick is the row least like the others. Copies and
    near-copies of a pick come last.

    Parameters
    ----------
    A : Gram or array-like of shape (n, n)
        A positive semidefinite matrix. A large ``Gram`` is never formed.
    size : int
        How many rows to pick, beyond those in ``start``.
    start : array-like of int, optional
        Positions of rows that are already chosen. They are not returned.
    progress : bool, default=False
        Show a progress bar on standard error.

    Returns
    -------
    ndarray of shape (size,)
        Positions of rows, in the order picked. The first k are the subset of size k.

    See Also
    --------
    representative_subset : The rows to label, or to train on.

    Notes
    -----
    It favours rows at the edges of the data, so remove junk first with :func:`novelty`.

    Once the picks explain 99% of every row, the kernel is narrowed by squaring its
    entries. With more than 4,096 rows, each pivot is only guaranteed to be at least
    half of the largest. The factorisation restarts every 2,048 picks, so the time is
    linear in n and in ``size``.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.diverse_subset(itl.gram([0, 0.1, 0.2, 5, 5.1, 9], sigma=2.0), 3)
    array([5, 0, 3])
    """
    return _subset(as_gram(A, "A"), size, start, None, progress)


def representative_subset(
    A: Any,
    size: int,
    *,
    start: Any = None,
    sample_weight: Any = None,
    progress: bool = False,
) -> Indices:
    """Pick the rows that best represent all the others, one at a time.

    Let R be the residual matrix, which the earlier picks do not explain. The next pick
    is the row j with the largest ``R[:, j] @ R[:, j] / R[j, j]``. This Cholesky pivot
    reduces the trace of R the most (Farahat, Ghodsi and Kamel, 2011).

    Parameters
    ----------
    A : Gram or array-like of shape (n, n)
        A positive semidefinite matrix. A large ``Gram`` is never formed.
    size : int
        How many rows to pick, beyond those in ``start``.
    start : array-like of int, optional
        Positions of rows that are already chosen. They are not returned.
    sample_weight : array-like of shape (n,), optional
        How much it matters to explain each row. Rows of weight 0 are picked last.
    progress : bool, default=False
        Show a progress bar on standard error.

    Returns
    -------
    ndarray of shape (size,)
        Positions of rows, in the order picked. The first k are the subset of size k.

    See Also
    --------
    diverse_subset : The rows that are least like each other.

    Notes
    -----
    Near-copies of a pick are skipped. Once the picks explain 99% of the trace, the
    kernel is narrowed by squaring its entries. For a nearest-neighbour classifier in
    few dimensions, start with a narrower kernel, such as ``A ** 8``.

    With more than 4,096 rows, each 256 picks come from a new random sample of 4,096,
    which favours rows with large residuals. On 12,000 sentence embeddings, 300 such
    picks explained 84.1% of the trace, exact picks 84.3% and random rows 83.0%. The
    time is linear in n and, beyond 2,048 picks, linear in ``size``.

    Examples
    --------
    >>> import itlbook as itl
    >>> K = itl.gram([0, 0.1, 0.2, 5, 5.1, 9], sigma=1.0)
    >>> itl.representative_subset(K, 2), itl.representative_subset(K, 1, start=[0, 3])
    (array([1, 4]), array([5]))
    """
    G = as_gram(A, "A")
    weights = check_weights(sample_weight, len(G), G._index)
    weights = np.ones(len(G)) if weights is None else weights
    return _subset(G, size, start, weights, progress)


@one_pool()
def _subset(
    G: Gram, size: int, start: Any, weights: Array | None, progress: bool
) -> Indices:
    """The most representative rows under these weights; with none, the most diverse."""
    size, start = check_count(size, "size"), _check_start(start, len(G))
    if size > (left := len(G) - len(start)):
        outside = " outside start" * bool(len(start))
        raise ValueError(f"size is {size:,}, but A has only {left:,} rows{outside}.")
    A, total = Operator.of(G._factor, "A"), len(start) + size
    warn_if_slow(
        3 * max(1, total / _BATCH) * sweep_flops(A, min(total, _BATCH)),
        f"Picking {size:,} of {len(G):,} rows",
        "Pick fewer, or pick from a random sample of the rows.",
    )
    wanted = (A.diagonal > 0) & (True if weights is None else weights > 0)
    wanted[start] = False
    # The rows already chosen come first, and those that count for nothing stay out.
    chosen = start[A.diagonal[start] > 0]
    rows = np.r_[chosen, np.flatnonzero(wanted)]
    weights = None if weights is None else weights[rows]
    picks = _picks(A.take(rows), len(chosen), weights)
    bar = Workers(progress=progress).bar("Picks", islice(picks, size), size)
    return np.r_[rows[list(bar)], np.setdiff1d(np.flatnonzero(~wanted), start)][:size]


def _check_start(start: Any, n: int) -> Indices:
    rows = np.asarray([] if start is None else start)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise TypeError(
            "start must be a sequence of positions of rows. For a boolean mask, pass "
            "np.flatnonzero(mask)."
        )
    if len(wrong := rows[(rows < 0) | (rows >= n)]):
        raise ValueError(f"start must lie from 0 to {n - 1}; got {wrong[0]}.")
    return np.unique(rows).astype(np.intp)


def _picks(A: Operator, n_chosen: int, weights: Array | None) -> Iterator[int]:
    """All the rows after the first `n_chosen`, best first, a round at a time."""
    chosen, rng = list(range(n_chosen)), np.random.default_rng(0)
    unit, exponent = normalize(A.factor), 1.0
    batch, closed, ceiling = int(min(_BATCH, np.sqrt(A.floats / 16))), 0, A.diagonal
    while len(chosen) < len(A):
        recent = np.array(chosen[closed : closed + batch], np.intp)
        root, left = _remains(A, recent, ceiling)
        if len(recent) == batch:  # start afresh, and keep what is left as a bound
            closed, ceiling = closed + batch, left
            continue
        before = len(chosen)
        if weights is None:
            picks = _largest_pivots(root, left, A.diagonal, rng)
        else:
            picks = _largest_gains(root, left, A.diagonal, weights, rng)
        for pick in picks:
            chosen.append(pick)
            yield pick
        if len(chosen) > before:
            continue
        # This kernel is exhausted. A narrower one helps, unless only copies are left.
        rest = np.setdiff1d(np.arange(len(A)), chosen)
        gaps, originals = nearest(_powered(A, unit, 2.0), rest, np.array(chosen))
        if not gaps.any():
            own = None if weights is None else weights[rest]
            yield from rest[_in_turn(originals[:, 0], own)]
            return
        A = _powered(A, unit, exponent := 2 * exponent)
        closed, ceiling = 0, A.diagonal


def _remains(A: Operator, picks: Indices, ceiling: Array) -> tuple[Root, Array]:
    """A root with these pivots, and its residual, each row scaled down to `ceiling`."""
    root, left = Root(A, picks, np.eye(0)), A.diagonal.copy()
    if len(picks):
        root = Root.of_landmarks(A, picks, _EXPLAINED)
        left -= root.sweep(norms_only=True)[1]
    if left.min() < -_EXHAUSTED * A.diagonal.max():
        raise indefinite_error("A")
    left[left < 2 * _EXPLAINED * A.diagonal] = left[picks] = 0
    shares = np.divide(ceiling, left, out=np.ones(len(A)), where=left > ceiling)
    return replace(root, A=A.scaled(np.sqrt(shares))), np.minimum(left, ceiling)


def _powered(A: Operator, unit: Factor, exponent: float) -> Operator:
    return Operator.of(power(unit, exponent), "A").take(A.samples).correlations()[0]


def _candidates(A: Operator, priorities: Array) -> tuple[Indices, float]:
    """The rows of highest priority that fit in memory, and the highest one left out."""
    order = np.argsort(-priorities, kind="stable")[: np.count_nonzero(priorities)]
    count = int(min(_CANDIDATES, np.sqrt(A.floats / 5)))
    return np.sort(order[:count]), priorities[order[count:]].max(initial=0)


def _largest_pivots(
    root: Root, residual: Array, diagonal: Array, rng: np.random.Generator
) -> Iterator[int]:
    """Complete pivoting, while no row outside the candidates is much better."""
    least = _EXHAUSTED * diagonal.max()
    if residual.max() <= least:
        return
    # Ties are settled at random, so that the candidates come from all over the table.
    jitter = 1 + ROUND_OFF * rng.random(len(residual))
    rows, outside = _candidates(root.A, residual * jitter)
    R = root.remainder(rows)
    if len(root.pivots):
        yield from rows[pivoted_cholesky(R, max(least, _SLACK * outside))[1]]
    else:  # most kernels start with a tie, which goes to the least typical row
        longest = R.diagonal() >= (1 - ROUND_OFF) * R.diagonal().max()
        yield rows[_first_best(longest / np.square(R).sum(axis=1))]


def _largest_gains(
    root: Root,
    residual: Array,
    diagonal: Array,
    weights: Array,
    rng: np.random.Generator,
) -> Iterator[int]:
    """Pivots that each remove the most from the weighted trace.

    With too many rows, a priority sample stands for them (Duffield, Lund and Thorup,
    2007), drawn in proportion to what each has left.
    """
    A, shares = root.A, weights * residual
    if shares.sum() <= _EXHAUSTED * (weights @ (diagonal * (residual > 0))):
        return
    rows, threshold = _candidates(A, shares / (1 - rng.random(len(A))))
    R, left, diagonal = root.remainder(rows), residual[rows], diagonal[rows]
    masses = np.maximum(weights[rows], threshold / left)
    extra = masses - weights[rows]  # a row stands for others, but not in its own gain
    norms = np.einsum("ij,ij,j->i", R, R, masses)
    columns = np.empty((_PICKS_A_SAMPLE if threshold else len(rows), len(rows)))
    for rank in range(len(columns)):
        share = masses @ left / (masses @ (diagonal * (left > 0)) or 1)
        if share <= _EXHAUSTED * bool(rank):
            return
        # A near-copy of a pick has little left, but its gain need not be small.
        new = left > _EXHAUSTED * (masses @ left) / (masses @ (left > 0))
        gains = new * (norms / np.where(new, left, 1) - extra * left)
        yield rows[pick := _first_best(gains)]
        # R stays as it is, and the columns so far are subtracted where it is used.
        done = columns[:rank]
        columns[rank] = column = (R[pick] - done[:, pick] @ done) / np.sqrt(left[pick])
        weighted = masses * column
        overlaps = R @ weighted - (done @ weighted) @ done
        norms += column * (column * (column @ weighted) - 2 * overlaps)
        left -= column**2
        left[left < 2 * _EXPLAINED * diagonal] = 0


def _first_best(scores: Array) -> int:
    return int(np.argmax(scores >= scores.max() * (1 - ROUND_OFF)))


def _in_turn(originals: Indices, weights: Array | None) -> Indices:
    """An order for copies: evenly among their originals, or else by their weights."""
    order, turns = np.argsort(originals, kind="stable"), np.empty(len(originals))
    ranked = originals[order]
    turns[order] = np.arange(len(order)) - np.searchsorted(ranked, ranked)
    if weights is not None:  # Sainte-Laguë's rule, where each original has one seat
        turns = (turns + 1.5) / np.bincount(originals, weights)[originals]
    return np.argsort(turns, kind="stable")
