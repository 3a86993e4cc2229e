"""Roots F with A ≈ FFᵀ: a kernel's own features, or a partial Cholesky factor.

F has a row for each sample, and is only ever seen a chunk of rows at a time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import linalg

from itlbook._core.duration import warn_if_slow
from itlbook._core.memory import row_chunks
from itlbook._core.parallel import one_pool
from itlbook._core.tables import LARGEST_SYMMETRIC, squared_norms
from itlbook._core.types import DOUBLE, Array, Indices, Singles, Table
from itlbook._operator.dense import (
    cholesky,
    eigenpairs,
    indefinite_error,
    pivoted_cholesky,
    second_moment,
)
from itlbook._operator.matrix import Operator
from itlbook._operator.tasks import for_each

SQUARES_HELD = 16  # at most, of matrices whose side is the rank
_CHUNK_ROWS = 4096  # enough for a product at full speed; more if the rows are short
_TASKS = 64  # in a sweep, so that many cores have work
_SMALLEST_POOL, _LARGEST_POOL = 256, 4096  # of candidates for pivots
_LAST_PIVOT = 32 * DOUBLE  # relative to the diagonal; a smaller one is round-off
_MOST_SWEEPS = 8  # in search of an exact root; most need one or two
# The dense solver's round-off grows with n; that of an exact root stops at this n.
NOISIEST_SIDE = 8192

# Given a root, how many candidates to draw, and a generator: the next pivots and L.
PivotRule = Callable[["Nystrom", int, np.random.Generator], tuple[Indices, Array]]


@dataclass(eq=False)
class Root:
    """F = A[:, pivots] L⁻ᵀ, where LLᵀ is A among the pivots; with none, features."""

    A: Operator
    pivots: Indices
    lower: Array  # L

    @classmethod
    def of_features(cls, A: Operator) -> "Root":
        return Root(A, np.arange(0), np.eye(0))

    @classmethod
    def of_landmarks(cls, A: Operator, rows: Indices, tol: float) -> "Root":
        """Pivot on these rows, until each residual is under `tol` of its diagonal."""
        C, roots = A.take(rows).correlations()
        F, order = pivoted_cholesky(C.matrix(), tol)
        return Root(A, rows[order], F[order] * roots[order, None])

    @property
    def width(self) -> int:
        return len(self.pivots) or int(self.A.factor.width())

    @property
    def chunk_rows(self) -> int:
        rows = _CHUNK_ROWS * max(1, 512 // max(self.width, self.A.cost.columns))
        return int(np.clip(self.A.floats / 8 / self.width, 1, rows))

    def sweep(
        self,
        weights: Array | None = None,
        hold: Singles | None = None,
        solve: bool = True,
        dtype: type = np.float64,
        norms_only: bool = False,
    ) -> tuple[Array, Array]:
        """Fᵀ diag(weights) F, and the squared length of each row of a Cholesky factor.

        Rows of weight 0 are skipped. `hold` is filled with the first rows of Fᵀ.
        Features are multiplied in `dtype`. Without `solve`, FLᵀ takes the place of F.
        """
        A, width, chunk = self.A, self.width, self.chunk_rows
        hold = np.empty((0, len(A)), np.float32) if hold is None else hold
        rows = np.arange(len(A)) if weights is None else np.flatnonzero(weights)
        # A task must be able to hold its samples, and the columns that it returns.
        longest = min(A.floats / 32, 2**22) / (1 + A.cost.columns + len(hold))
        span = chunk * int(np.clip(longest / chunk, 1, -(-len(A) // (chunk * _TASKS))))
        spans = list(row_chunks(len(rows), 1, span))
        moment, norms = np.zeros((width, width)), [np.zeros(0)]

        def task(span: slice) -> tuple[Operator]:
            part = A.take(np.r_[self.pivots, rows[span]])
            if weights is not None:
                part.scales[len(self.pivots) :] *= np.sqrt(weights[rows[span]])
            return (part,)

        def add(found: tuple[Array, Array, Singles]) -> None:
            np.add(moment, found[0], out=moment)
            hold[:, spans[len(norms) - 1]] = found[2]
            norms.append(found[1])

        read = partial(_rows_of_root, lower=self.lower, solve=solve, dtype=dtype)
        sizes = len(self.pivots), chunk, len(hold)
        function = partial(_sweep_part, read, *sizes, norms_only=norms_only)
        tile = A.tile_floats(A.block_side)
        each = 6 * width**2 + width * chunk + 2 * span * len(hold) + tile
        most = (A.floats - hold.size / 2 - 5 * width**2) / each
        for_each(A, function, map(task, spans), add, f"Rank {width}", len(spans), most)
        return moment, np.concatenate(norms)

    def moment(self, weights: Array | None = None, solve_last: bool = False) -> Array:
        """Fᵀ diag(weights) F. `solve_last` is quicker, but less stable."""
        moment = self.sweep(weights, solve=not solve_last)[0]
        for _ in range(2 if solve_last and moment.any() else 0):
            moment = linalg.solve_triangular(self.lower, moment.T, lower=True)
        return moment

    def remainder(self, rows: Indices) -> Array:
        """A - FFᵀ among these rows: the Schur complement of the pivots."""
        part = self.A.take(np.r_[self.pivots, rows]).fetched()
        rest = part.take(new := slice(len(self.pivots), None)).matrix()
        if len(self.pivots):
            rest -= second_moment(_rows_of_root(part, new, self.lower).T)
        return rest

    def times(self, vectors: Array, rows: Indices | None = None) -> Iterator[Array]:
        """``F[rows] @ vectors``, in chunks of rows."""
        rows, rank = np.arange(len(self.A)) if rows is None else rows, len(self.pivots)
        if rank:
            vectors = linalg.solve_triangular(self.lower, vectors, "T", lower=True)
        chunks = list(row_chunks(len(rows), 1, self.chunk_rows))
        for chunk in self.A.workers.bar("Chunks", chunks):
            part = self.A.take(np.r_[self.pivots, rows[chunk]]).fetched()
            yield _rows_of_root(part, slice(rank, None), self.lower, False) @ vectors


@dataclass(eq=False)
class Nystrom(Root):
    """A partial Cholesky factor, with what a sweep over all the samples found."""

    square: Array  # FᵀF
    residual: Array  # the diagonal of A - FFᵀ

    @classmethod
    def start(cls, A: Operator) -> "Nystrom":
        return cls(A, np.arange(0), np.eye(0), np.eye(0), A.diagonal)

    @property
    def entry_error(self) -> float:
        """The backward error in an entry, from the kernel and a triangular solve."""
        return self.A.entry_error + (len(self.pivots) + 2) * DOUBLE

    @cached_property
    def axes(self) -> tuple[Array, Array]:
        """The eigenvalues of FᵀF, smallest first, and its eigenvectors."""
        return eigenpairs(self.square.copy())

    def grown(
        self,
        rule: PivotRule,
        count: int,
        rng: np.random.Generator,
        flops: float = np.inf,
        hold: Singles | None = None,
    ) -> "Nystrom | None":
        """One round of blocked pivoted Cholesky: the rule chooses, a sweep measures.

        None if the rule finds no pivots, or if the sweep would take over `flops`.
        """
        A, (pivots, lower) = self.A, rule(self, count, rng)
        if not len(pivots) or (cost := sweep_flops(A, len(pivots))) > flops:
            return None
        work = f"A Cholesky factor of {A.name} of rank {len(pivots):,}"
        remedy = "Use estimate_entropy with a larger tol, or fewer rows."
        warn_if_slow(cost, work, remedy)
        hold = None if hold is None else hold[: len(pivots)]
        square, norms = Root(A, pivots, lower).sweep(hold=hold)
        return Nystrom(A, pivots, lower, square, A.diagonal - norms)


def sweep_flops(A: Operator, rank: float) -> float:
    return (len(A) + rank) * rank * (2.0 * rank + A.entry_flops) + 5.0 * rank**3


def random_pivots(
    root: Nystrom, count: int, rng: np.random.Generator
) -> tuple[Indices, Array]:
    """Add up to `count` pivots, by randomly pivoted Cholesky (Chen et al., 2025).

    Twice as many candidates are drawn, in proportion to the residual. Near copies of
    one another would be wasted, so a greedy factorisation thins them out.
    """
    A, rank, noise = root.A, len(root.pivots), root.entry_error * root.A.diagonal
    weights = np.where(root.residual > noise, root.residual, 0)
    weights[root.pivots] = 0
    size = min(2 * count, int(np.count_nonzero(weights)), LARGEST_SYMMETRIC)
    if size == 0:
        return np.arange(0), np.eye(0)
    pool = _draw(weights, size, rng)
    rest = root.remainder(pool)
    # Random scales settle ties, which round-off would otherwise settle.
    scales = rng.uniform(0.5, 1, size) / np.sqrt(root.residual[pool])
    rest *= scales
    rest *= scales[:, None]
    added = pool[pivoted_cholesky(rest, 1e-8)[1][:count]]
    if len(added) <= rank / 20:  # not worth a sweep
        return np.arange(0), np.eye(0)
    pivots, rank = np.r_[root.pivots, added], rank + len(added)
    core = A.block(pivots, pivots)
    # This outweighs the error in the core, so FFᵀ ⪯ A + error · I as computed,
    # however ill-conditioned the core may be.
    core.flat[:: rank + 1] *= 1 + 2 * rank * (A.entry_error + (rank + 2) * DOUBLE)
    try:
        return pivots, cholesky(core)
    except linalg.LinAlgError:
        raise indefinite_error(A.name) from None


def greedy_pivots(
    root: Nystrom, count: int, rng: np.random.Generator
) -> tuple[Indices, Array]:
    """The pivots of complete pivoting, among the old ones and `count` candidates.

    There are none if the first pool is nearly of full rank: A's rank is then higher.
    """
    # A row that the pivots serve badly may show it by a residual below zero. The very
    # worst rows tend to lie together, so the draw only leans towards them.
    errors = np.maximum(abs(root.residual) - _LAST_PIVOT * root.A.diagonal, 0)
    pool = np.union1d(root.pivots, _draw(errors**0.25, count, rng))
    found = Root.of_landmarks(root.A, pool, _LAST_PIVOT)
    full = not len(root.pivots) and len(found.pivots) > 0.75 * count
    return found.pivots[: 0 if full else None], found.lower


@one_pool()
def exact_root(A: Operator, flops: float) -> Nystrom | None:
    """A root that reproduces A to round-off, if one can be found within `flops`.

    The trace of the residual bounds the sum of the errors in the eigenvalues.
    """
    if not A.factor.psd or A.cost.error:
        return None
    largest = min(_LARGEST_POOL, len(A) / 4, np.sqrt(A.floats / SQUARES_HELD))
    # A pool that proves of full rank is wasted, so it gets a small share of the work.
    affordable = min((flops / 10 / A.entry_flops) ** 0.5, np.cbrt(flops / 50))
    largest = int(min(largest, affordable))
    allowed = min(len(A), NOISIEST_SIDE) * DOUBLE / 8 * A.diagonal.sum()
    rng = np.random.default_rng(0)  # the result depends on it by round-off alone
    root, count = None, _SMALLEST_POOL
    while root is None and count <= largest:
        root = Nystrom.start(A).grown(greedy_pivots, count, rng, flops)
        count = max(count + 1, min(2 * count, largest))
    for _ in range(_MOST_SWEEPS):
        if root is None or abs(root.residual).sum() <= allowed:
            return root
        flops -= (cost := sweep_flops(A, root.width))
        # As many candidates as can be factorised for a quarter of a sweep's cost.
        count = max(2 * root.width, int(np.sqrt(cost / 4 / (A.entry_flops + 1000))))
        count = min(max(count, _SMALLEST_POOL), len(A) // 2, _LARGEST_POOL)
        affordable = min(flops, sweep_flops(A, largest))
        root = root.grown(greedy_pivots, count, rng, affordable)
    return None


def _draw(weights: Array, count: int, rng: np.random.Generator) -> Indices:
    """Weighted sampling without replacement (Efraimidis and Spirakis, 2006)."""
    keys = -weights / rng.standard_exponential(len(weights))
    return np.sort(np.argpartition(keys, count - 1)[:count])


def _rows_of_root(
    A: Operator, rows: slice, lower: Array, solve: bool = True, dtype: type = np.float64
) -> Table:
    """Some rows of F, or without `solve` of FLᵀ. The pivots are A's first samples."""
    if not len(lower):
        return A.features(rows, dtype)
    columns = A.block(slice(len(lower)), rows).T
    if not solve:
        return columns
    return linalg.blas.dtrsm(
        1, lower, columns, side=1, lower=1, trans_a=1, overwrite_b=1
    )


def _sweep_part(
    read: Callable[..., Table],
    rank: int,
    chunk: int,
    hold: int,
    A: Operator,
    norms_only: bool,
) -> tuple[Array, Array, Singles]:
    """`Root.sweep` of the samples that follow the pivots."""
    count = len(A) - rank
    moment: Any = np.float64(0)
    norms, held = np.zeros(count), np.empty((hold, count), np.float32)
    for rows in row_chunks(count, 1, chunk):
        F = read(A, slice(rank + rows.start, rank + rows.stop))
        if rank:
            norms[rows], held[:, rows] = squared_norms(F), F[:, :hold].T
        if not norms_only:
            moment += second_moment(F).astype(np.float64, copy=False)
        del F  # before the next chunk is made
    return moment, norms, held
