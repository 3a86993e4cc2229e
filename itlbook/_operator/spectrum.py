"""Exact eigenvalues and eigenvectors, by every shortcut that the matrix allows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg
from scipy.special import entr

from itlbook._core.duration import check_cost, warn_if_slow
from itlbook._core.memory import require_memory
from itlbook._core.parallel import one_thread
from itlbook._core.types import Array, Indices
from itlbook._operator.copies import fingerprints, has_copies, merge_copies
from itlbook._operator.dense import cholesky, denoise, eigenpairs
from itlbook._operator.matrix import Operator, block_tiles
from itlbook._operator.roots import NOISIEST_SIDE, Nystrom, Root, exact_root
from itlbook._operator.tasks import for_each
from itlbook.kernels._algebra import power, split_labels
from itlbook.kernels._factors import Factor, Features, Labels
from itlbook.kernels._square import count_upper_tiles, panel_side, slack, upper_tiles

USE_ESTIMATE = (
    "Use estimate_entropy or estimate_mutual_information, which work within a memory "
    "budget and give an error bound."
)
_WORTH_A_LOOK = 1e10  # flops of the plain solver, above which shortcuts are sought
_WIDE = 2048  # features, beyond which the entries are quicker than the moments
_SINGLE_ERROR = 2e-7  # nats, that float32 may move the entropy of a trial chunk


@dataclass(eq=False)
class Blocks:
    """An operator as a block-diagonal matrix with the same nonzero eigenvalues.

    Equal samples are merged, and labels split the rest into classes.
    """

    whole: Operator
    lone: Operator  # samples that are like no other, so each has its own eigenvalue
    blocks: list[Operator]
    roots: list[Nystrom]  # blocks of low rank
    originals: Indices  # for each row of `whole`, the sample that stands for it
    shares: Array  # and its share of that sample's weight
    order_two: bool  # whether only the sum of the squared eigenvalues is wanted

    @classmethod
    def of(cls, A: Operator, order_two: bool = False) -> "Blocks":
        """Apply the shortcuts that cost almost nothing. `with_low_rank` adds one."""
        labels, rest = split_labels(A.factor)
        wide = rest is not None and rest.width() >= min(len(A), _WIDE)
        # Summing squares checks no eigenvalue, so it is only for what is known PSD.
        order_two = order_two and A.factor.psd and wide
        B, originals, shares = A, A.samples, np.broadcast_to(1.0, len(A))
        keys: Any = None
        if labels is not None and rest is None:
            keys = labels.codes
        elif wide and _flops(A, order_two) >= _WORTH_A_LOOK and has_copies(A):
            keys = fingerprints(A.factor)
        if keys is not None:
            B, kinds = merge_copies(A, keys[A.samples])
            originals = B.samples[kinds]
            shares = (A.scales / np.where(B.scales > 0, B.scales, 1)[kinds]) ** 2
        B = B if B.scales.all() else B.take(np.flatnonzero(B.scales))
        lone, blocks = B.take(slice(0)), [B]
        if labels is not None:
            codes = labels.codes[B.samples]
            alone = np.bincount(codes)[codes] == 1
            lone, B = B.take(np.flatnonzero(alone)), B.take(np.flatnonzero(~alone))
            B = replace(B, factor=rest or labels)
            classes = Labels(codes[~alone]).classes() if len(B) else []
            blocks = [B.take(members) for members in classes]
        return cls(A, lone, blocks, [], originals, shares, order_two)

    def with_low_rank(self, flops: float = np.inf) -> "Blocks":
        """With a root for each large block whose rank is low, found within `flops`."""
        blocks, roots = [], list(self.roots)
        for A in self.blocks:
            plain = _flops(A, self.order_two)
            large = plain >= _WORTH_A_LOOK and A.factor.width() >= _WIDE
            root = exact_root(A, min(flops, plain / 2)) if large else None
            roots += [] if root is None else [root]
            blocks += [A] if root is None else []
        return replace(self, blocks=blocks, roots=roots)

    def only(self, blocks: list[Operator], lone: bool = False) -> "Blocks":
        """Some of the blocks, with or without the lone samples."""
        kept = self.lone if lone else self.lone.take(slice(0))
        return replace(self, lone=kept, blocks=blocks)

    @property
    def trace(self) -> float:
        parts = [self.lone, *self.blocks, *(root.A for root in self.roots)]
        return float(sum(A.diagonal.sum() for A in parts))

    @property
    def side(self) -> int:
        """The side of the largest eigenproblem."""
        return 0 if self.order_two else max(map(side_of, self.blocks), default=0)

    def flops(self) -> float:
        return sum(_flops(A, self.order_two) for A in self.blocks)

    def floats(self, A: Operator) -> float:
        """All the memory that the eigenvalues of one block take."""
        n, side = len(A), side_of(A)
        if side < n and not self.order_two:
            return 3 * side**2 + 3 * min(n * side, 2**22)
        return (0 if self.order_two else n**2) + A.tile_floats(min(n, 256))

    def check_vectors(self, times: float, work: str, remedy: str) -> None:
        """Check the cost of finding the eigenvectors this many times."""
        check_cost(4 * self.side**2, 2 * times * self.flops(), work, remedy)

    def eigenvalues(self, single: bool = False) -> Array:
        """The eigenvalues that may be nonzero: at trace 1, largest first, denoised.

        With `single`, features that came in float32 may be multiplied in float32.
        """
        workers = self.whole.workers
        inner = replace(workers, progress=workers.progress and len(self.blocks) == 1)
        parts = [
            _eigenvalues(replace(A, workers=inner), single)
            for A in workers.bar("Blocks", self.blocks)
        ]
        sides = [*map(len, parts), *(min(len(r.A), NOISIEST_SIDE) for r in self.roots)]
        parts += [linalg.eigvalsh(root.square) for root in self.roots]
        values = np.sort(np.concatenate([self.lone.diagonal, *parts]))[::-1]
        values = self._denoised(values, max(sides)) if parts else values
        return values / values.sum()

    def purity(self) -> float:
        """tr A² at trace 1: the sum of the squared entries, a tile at a time."""
        side, lone = panel_side(self.whole.cost.columns), self.lone.diagonal
        tasks = (
            A.between(*at) for A in self.blocks for at in upper_tiles(len(A), side)
        )
        total = sum(count_upper_tiles(len(A), side) for A in self.blocks)
        sums: list[Any] = [lone @ lone]
        sums += [np.vdot(root.square, root.square) for root in self.roots]
        # A worker holds a few tiles and two panels of rows.
        most = self.whole.floats / 2**25
        with one_thread():  # a tile is too small to share out
            for_each(self.whole, _squares, tasks, sums.append, "Tiles", total, most, 64)
        return float(sum(sums)) / self.trace**2

    def principal_scores(self) -> Iterator[tuple[Indices, Array, Iterable[Array]]]:
        """For each block: its samples, positive eigenvalues Λ, and U√Λ in chunks."""
        for root in self.roots:
            values, vectors = self._eigenpairs(root.square.copy())
            yield root.A.samples, values, root.times(vectors)
        for A in self.blocks:
            if side_of(A) < len(A):
                values, vectors = self._eigenpairs(Root.of_features(A).moment())
                yield A.samples, values, Root.of_features(A).times(vectors)
            else:
                values, vectors = self._eigenpairs(A.matrix())
                yield A.samples, values, [vectors * np.sqrt(values)]

    def _eigenpairs(self, matrix: Array) -> tuple[Array, Array]:
        values, vectors = eigenpairs(matrix)
        kept = np.flatnonzero(self._denoised(values, len(values)))[::-1]
        return values[kept], vectors[:, kept]

    def _denoised(self, values: Array, side: int) -> Array:
        return denoise(values, side, self.whole.factor.precision, self.whole.name)


def side_of(A: Operator) -> int:
    """The size of a block's eigenproblem: that of ΦΦᵀ or of ΦᵀΦ, whichever is less."""
    return int(min(len(A), A.factor.width()))


def check_affordable(matrices: list[Blocks]) -> None:
    """Refuse eigenvalues that exceed the memory budget, and warn of slow ones."""
    for A in matrices:
        work = f"The exact spectrum of {A.whole.name} ({A.side:,} x {A.side:,})"
        require_memory(A.side**2, work, USE_ESTIMATE)
    work = f"The exact result on {len(matrices[0].whole):,} rows"
    warn_if_slow(sum(A.flops() for A in matrices), work, USE_ESTIMATE)


def check_psd(factor: Factor, name: str) -> None:
    """Refuse a matrix that `Blocks.eigenvalues` would, at a fraction of the cost."""
    if factor.psd:
        return
    A, n = Operator.of(factor, name), len(factor)
    flops = n**3 / 6 + n**2 / 2 * A.cost.per_entry()
    check_cost(n**2, flops, f"Checking {name} ({n:,} x {n:,})", USE_ESTIMATE)
    matrix = A.matrix()
    matrix.flat[:: n + 1] += slack(factor.precision) / np.sqrt(n)
    try:
        cholesky(matrix)
    except linalg.LinAlgError:
        del matrix
        Blocks.of(A).eigenvalues()


def _flops(A: Operator, order_two: bool) -> float:
    n, side = float(len(A)), float(side_of(A))
    entries = n**2 / 2 * A.cost.per_entry()
    if order_two:
        return entries
    # Reduction to tridiagonal form waits on memory, so its operations count extra.
    return (n * side**2 if side < n else entries) + 2 * side**3


def _eigenvalues(A: Operator, single: bool) -> Array:
    if side_of(A) == len(A):
        matrix = A.matrix()
    else:
        dtype = np.float32 if single and _single_suffices(A) else np.float64
        matrix = Root.of_features(A).sweep(dtype=dtype)[0]
    # The transpose is the same matrix in LAPACK's order, so it is solved in place.
    return linalg.eigvalsh(matrix.T, overwrite_a=True, check_finite=False)


def _single_suffices(A: Operator) -> bool:
    """Whether many float32 features may be multiplied in float32, a chunk at a time.

    One chunk is tried in both precisions. The chunks are summed in float64, so their
    errors do not build up. The trial fails where noise would fill small eigenvalues.
    """
    chunk, factor = Root.of_features(A).chunk_rows, A.factor
    if not (isinstance(factor, Features) and factor.table.dtype == np.float32):
        return False
    if _flops(A, False) < _WORTH_A_LOOK or len(A) < 16 * max(chunk, side_of(A)):
        return False
    trial, nats = A.take(slice(0, None, len(A) // chunk + 1)).fetched(), []
    for dtype in np.float32, np.float64:
        values = linalg.eigvalsh(Root.of_features(trial).sweep(dtype=dtype)[0]).clip(0)
        values /= values.sum() or 1
        nats.append([entr(values).sum(), np.log1p(values[-1] * len(values))])
    return bool(np.abs(np.diff(nats, axis=0)).max() <= _SINGLE_ERROR)


def _squares(A: Operator, second: int) -> float:
    """Σ Aᵢⱼ² over a block and its mirror image, or over a block on the diagonal."""
    squared, weights, total = power(A.factor.take(A.samples), 2.0), A.scales**2, 0.0
    for rows, cols in block_tiles(len(A), second):
        in_tile = float(weights[rows] @ squared.block(rows, cols) @ weights[cols])
        total += in_tile if rows == cols else 2 * in_tile
    return total
