"""The leading directions of a sample, or of what it has more of than another."""

from dataclasses import KW_ONLY, dataclass
from itertools import chain
from typing import Any

import numpy as np

from itlbook._core.duration import check_cost
from itlbook._core.options import check_count, check_rng
from itlbook._core.parallel import Workers
from itlbook._core.pickles import Versioned
from itlbook._core.report import as_table, settings
from itlbook._core.types import DOUBLE, Array, Indices, Seed
from itlbook._operator.dense import leading_eigenpairs
from itlbook._operator.matrix import Operator
from itlbook._operator.roots import Nystrom, Root
from itlbook._operator.spectrum import Blocks, check_psd, side_of
from itlbook.kernels._pool import Pool
from itlbook.samples._held_out import LANDMARKS, LEAST_PIVOT, mode_pvalues

_MOST_EXACT = 4000  # the side of an eigenproblem that takes some seconds
_EXAMPLES = 20  # typical rows listed for each mode
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread most evenly, modulo 1


@dataclass(frozen=True, eq=False, repr=False)
class Modes(Versioned):
    """What :func:`modes` found. It prints as a table.

    Attributes
    ----------
    weights : ndarray of shape (n_modes,)
        Each mode's share of X, minus its share of the reference; largest first. A
        weight of 0 means no such mode: its scores are 0, and its examples mean nothing.
    scores : ndarray of shape (n, n_modes)
        The projection of each row of X on each mode. The sign makes the longer tail
        positive. Rows with large negative scores are the opposite of the mode.
    examples : ndarray of shape (n_modes, min(n, 20))
        Positions in X of the rows with the highest scores, most typical first.
    exact : bool
        False if only the span of some of the rows was searched. Each weight is then
        exact for the direction found, and is a lower bound on the true weight.
    captured : float
        The share of the trace that lies in that span; 1 if exact. The rest is mostly
        spread over many directions whose weights are too small for modes.
    params : dict
        The kernel's parameters, with the shared bandwidth.
    pvalues : ndarray of shape (n_modes,) or None
        With a reference, each mode's p-value, adjusted for the number of modes. The
        table marks those above 0.05 as chance.

    Examples
    --------
    >>> import itlbook as itl
    >>> found = itl.modes(["a", "b", "a", "c", "a", "b"], "label", n_modes=2)
    >>> found.weights.round(3), found.examples[0, :3], found.exact
    (array([0.5  , 0.333]), array([0, 2, 4]), True)
    """

    weights: Array
    scores: Array
    examples: Indices
    exact: bool
    captured: float
    params: dict[str, Any]
    _: KW_ONLY
    pvalues: Array | None = None
    _repeats: int = 0  # rows that the p-values leave out

    def __repr__(self) -> str:
        how = "exact" if self.exact else f"approximate ({self.captured:.0%} captured)"
        title = [f"Modes of {len(self.scores):,} rows", how, *settings(self.params)]
        table: list[Any] = [("Mode", "weight", "typical rows")]
        for k, weight in enumerate(self.weights):
            rows = " ".join(map(str, self.examples[k, :5])) if weight else "none"
            table.append((k, f"{weight:.4f}", rows))
        if self.pvalues is not None:
            tests = [(f"{p:.3f}", "chance" * bool(p > 0.05)) for p in self.pvalues]
            table = [a + b for a, b in zip(table, [("p", ""), *tests], strict=True)]
        note = f"\nRepeats of other rows, left out of the p-values: {self._repeats:,}"
        return f"{', '.join(title)}\n{as_table(table)}{note * bool(self._repeats)}"


def modes(
    X: Any,
    kernel: Any = "gaussian",
    *,
    reference: Any = None,
    n_modes: int = 5,
    progress: bool = False,
    random_state: Seed = None,
    **params: Any,
) -> Modes:
    """Find the main kinds of row in a sample, or those more common than in a reference.

    A mode is an eigenvector of the covariance operator :math:`C_X`, or with a reference
    Y, of :math:`C_X - C_Y`. Its weight is the eigenvalue. **To see what X lacks, swap
    the two**, as in ``modes(real, reference=generated)``.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d) or (n,)
        One row per sample.
    kernel : str or callable, default="gaussian"
        As in :func:`gram`.
    reference : array-like or sparse matrix of shape (m, d), optional
        A sample with the same columns, and any number of rows.
    n_modes : int, default=5
        How many modes to return, at most n.
    progress : bool, default=False
        Show a progress bar on standard error.
    random_state : int, Generator, RandomState or None
        Splits and shuffles the rows for the p-values. Nothing else depends on it.
    **params
        The kernel's parameters. ``sigma`` defaults to the median distance in the pool.

    Returns
    -------
    Modes
        With ``weights``, ``scores``, ``examples``, ``pvalues`` and ``params``.

    Notes
    -----
    The result is exact for up to 4,000 distinct rows in total, for a kernel with up to
    4,000 features, for labels, and for a matrix of low rank. Otherwise only the span of
    2,000 evenly spread rows is searched, in linear time. A kind of row that resembles
    none of those is then missed.

    Two samples from one distribution also give modes, by chance. So, with up to 10,000
    rows of each sample, the modes are found again on half of the rows, and a
    permutation test checks them on the other half. Each mode gets the p-value of the
    tested mode most like it. A repeated row counts once, unless the data are discrete.

    Examples
    --------
    The rows near 9 are a third of X, and absent from the reference.

    >>> import itlbook as itl
    >>> X = [0.0, 0.1, 9.0, 0.2, 9.1, 0.3]
    >>> found = itl.modes(X, reference=[0.0, 0.1, 0.2, 0.3], n_modes=1, sigma=1.0)
    >>> found.weights.round(2), sorted(found.examples[0, :2].tolist())
    (array([0.33]), [2, 4])
    """
    count, workers = check_count(n_modes, "n_modes"), Workers(progress=progress)
    rng = check_rng(random_state)
    samples = {"X": X} if reference is None else {"X": X, "reference": reference}
    pool = Pool.of(samples, kernel, params)
    if count > (n := len(pool.members[0])):
        raise ValueError(f"n_modes is {count}, but X has only {n} rows. Lower n_modes.")
    diagonal, weights = pool.factor.diagonal(), np.empty(len(pool.factor))
    for name, rows in zip(samples, pool.members, strict=True):
        if not diagonal[rows].any():
            raise ValueError(f"{name} is all zero under this kernel, and has no modes.")
        weights[rows] = 1 / abs(diagonal[rows].sum())
    # Each sample has an equal share of the trace, and `times` restores its trace of 1.
    A, times = Operator.of(pool.factor, "X", weights, workers), len(samples)
    parts = Blocks.of(A).with_low_rank(len(A) * LANDMARKS**2)
    in_X, in_reference = (
        times * np.bincount(parts.originals[rows], parts.shares[rows], len(A))
        for rows in (slice(n), slice(n, None))
    )
    weights, scores, captured = _leading_modes(parts, n, in_X, in_reference, count)
    scores = scores[parts.originals[:n]] * np.sqrt(times * n * parts.shares[:n, None])
    scores *= np.where(np.sum(scores**3, axis=0) < 0, -1, 1)
    # Rounded, so that equal rows come in their own order.
    examples = np.argsort(-scores.T.round(12), axis=1, kind="stable")[:, :_EXAMPLES]
    exact = parts.side <= _MOST_EXACT
    captured = 1.0 if exact else min(captured / times, 1.0)
    found = weights, scores + 0.0, examples.copy(), exact, captured, pool.params
    if reference is None:
        return Modes(*found)
    pvalues, repeats = mode_pvalues(Operator.of(pool.factor, "X"), scores, rng)
    return Modes(*found, pvalues=pvalues, _repeats=repeats)


def _leading_modes(
    parts: Blocks, n: int, added: Any, taken: Any, count: int
) -> tuple[Array, Array, float]:
    """The largest eigenvalues of Fᵀ diag(added - taken) F, and F on their vectors.

    The last result is the trace of Fᵀ diag(added + taken) F. X is the first n samples.
    """
    lone, size = parts.lone, len(parts.whole)
    # A mode lies within one block, which goes by the number of its first sample.
    block, (weights, scores) = np.arange(size), np.zeros((2, size, count))
    weights[lone.samples, 0] = lone.diagonal * (added - taken)[lone.samples]
    scores[lone.samples, 0] = np.sqrt(lone.diagonal.clip(min=0))
    captured = lone.diagonal @ (added + taken)[lone.samples]
    roots = (_root(B, n) for B in parts.blocks if B.diagonal.any())
    for root in chain(parts.roots, roots):
        samples = root.A.samples
        rough = not isinstance(root, Nystrom) and side_of(root.A) > _MOST_EXACT
        own, other = (root.moment(w[samples], solve_last=rough) for w in (added, taken))
        captured += own.trace() + other.trace()
        values, vectors = leading_eigenpairs(own - other, count)
        block[samples], weights[samples[0], : len(values)] = samples[0], values
        if len(rows := np.flatnonzero(added[samples])):
            projections = np.vstack([*root.times(vectors, rows)])
            scores[samples[rows], : len(values)] = projections
    floor = parts.whole.factor.precision * size
    floor = max(floor, 0 if parts.side <= _MOST_EXACT else LEAST_PIVOT)
    first, k = np.nonzero(weights > floor)
    best = np.argsort(-weights[first, k], kind="stable")[:count]
    first, k, missing = first[best], k[best], (0, count - len(best))
    scores = np.pad(scores[:, k] * (block[:, None] == first), ((0, 0), missing))
    return np.pad(weights[first, k], missing), scores, float(captured)


def _root(A: Operator, n: int) -> Root:
    """F with A = FFᵀ, or for a large block, with A ≈ FFᵀ in the span of landmarks."""
    exact, work = side_of(A) <= _MOST_EXACT, f"The modes of {len(A):,} rows"
    side = side_of(A) if exact else LANDMARKS
    each = side + (0 if side == A.factor.width() else 2 * A.entry_flops)
    flops = len(A) * side * each
    check_cost(6 * side**2, flops, work, "Use a random sample of the rows.")
    if side == A.factor.width():
        return Root.of_features(A)
    rows = np.arange(len(A))
    rows = rows if exact else _spread([rows[A.samples < n], rows[A.samples >= n]])
    check_psd(A.factor.take(A.samples[rows]), "The Gram matrix")
    return Root.of_landmarks(A, rows, len(A) * DOUBLE if exact else LEAST_PIVOT)


def _spread(members: list[Indices]) -> Indices:
    """Equal numbers of rows from each sample, spread evenly but with no period."""
    ranks = [np.argsort(np.arange(len(m)) * _GOLDEN % 1).argsort() for m in members]
    return np.sort(np.argsort(np.concatenate(ranks), kind="stable")[:LANDMARKS])
