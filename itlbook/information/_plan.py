"""The cheapest exact route to a spectrum: chosen once, then priced or run."""

from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

import numpy as np
from scipy import linalg

from itlbook._core.duration import warn_if_slow
from itlbook._core.memory import require_memory, row_chunks
from itlbook._core.parallel import Workers, one_thread
from itlbook._core.stored import later
from itlbook._core.types import Array, Indices, Rows
from itlbook._spectral.cholesky import cholesky
from itlbook._spectral.moments import second_moment
from itlbook._spectral.noise import USE_GRAM, denoise, indefinite_error, slack
from itlbook._spectral.renyi import renyi
from itlbook.information._low_rank import fingerprints, low_rank_spectrum
from itlbook.information._tiled import Tiled
from itlbook.kernels._algebra import power, split_labels
from itlbook.kernels._factors import Factor, Part
from itlbook.kernels._gram import to_matrix
from itlbook.kernels._square import (
    count_upper_tiles,
    joined,
    joined_tiles,
    panel_side,
    upper_tiles,
)

_USE_ESTIMATE = (
    "Use estimate_entropy or estimate_mutual_information, which work within a memory "
    "budget and give an error bound."
)
_WORTH_A_LOOK = 1e10  # operations: a quarter of a second
_WIDE = 2048  # features, beyond which the entries are quicker than the moments


@dataclass(eq=False)
class Plan:
    """A weighted matrix of trace 1, as the diagonal blocks that its labels leave."""

    name: str
    factor: Factor  # gives the entries within a block
    scales: Array
    diagonal: Array
    blocks: list[Indices]
    masses: Array  # eigenvalues that need no solver

    @classmethod
    def of(cls, factor: Factor, weights: Array | None, name: str) -> "Plan":
        scales, diagonal = unit_trace(factor, weights, name)
        labels, rest = split_labels(factor)
        kept = np.flatnonzero(scales)
        if labels is None:
            return cls(name, factor, scales, diagonal, [kept], np.zeros(0))
        if rest is None:
            masses = np.bincount(labels.codes, diagonal).astype(np.float64)
            return cls(name, factor, scales, diagonal, [], masses)
        codes = labels.codes[kept]
        alone = np.bincount(codes)[codes] == 1
        shared = kept[~alone]
        classes = labels.take(shared).classes() if len(shared) else []
        blocks = [shared[members] for members in classes]
        return cls(name, rest, scales, diagonal, blocks, diagonal[kept[alone]])

    def part(self, blocks: list[Indices], masses: Array) -> tuple["Plan", float]:
        """Some of the blocks and masses, at trace 1; and the trace that they had."""
        share = float(sum(self.diagonal[rows].sum() for rows in blocks) + masses.sum())
        unit = share or 1.0
        scaled = (
            self.scales / np.sqrt(unit),
            self.diagonal / unit,
            blocks,
            masses / unit,
        )
        return Plan(self.name, self.factor, *scaled), share

    def shortened(self, orders: Array | float, workers: Workers) -> "Plan":
        """The same spectrum, with equal samples merged and low-rank blocks solved."""
        if self.flops(orders) < _WORTH_A_LOOK or self.factor.width() < _WIDE:
            return self
        scales, diagonal = self.scales.copy(), self.diagonal.copy()
        blocks, masses, prints = [], [self.masses], fingerprints(self.factor)
        for rows in self.blocks:
            _, firsts, kinds = np.unique(prints[rows], True, True)
            scales[rows[firsts]] = np.sqrt(np.bincount(kinds, self.scales[rows] ** 2))
            diagonal[rows[firsts]] = np.bincount(kinds, self.diagonal[rows])
            rows = np.sort(rows[firsts])
            flops = replace(self, blocks=[rows]).flops(orders)
            values = None
            if flops >= _WORTH_A_LOOK and diagonal[rows].any():
                A = Tiled(self.factor, rows, scales[rows], diagonal[rows], 0, np.inf)
                values = low_rank_spectrum(A, flops / 2, workers, self.name)
            if values is None:
                blocks.append(rows)
            else:
                masses.append(values)
        return Plan(
            self.name, self.factor, scales, diagonal, blocks, np.concatenate(masses)
        )

    def in_tiles(self, orders: Array | float) -> bool:
        """Whether `purity` is safe, as it checks no eigenvalue, and the best way."""
        wide = self.factor.width() >= min(len(self.factor), _WIDE)
        return bool(np.all(orders == 2) and self.blocks and self.factor.psd and wide)

    def side(self, members: Indices) -> float:
        """The size of a block's eigenproblem."""
        return min(len(members), self.factor.width())

    def flops(self, orders: Array | float) -> float:
        n = np.array([len(members) for members in self.blocks], dtype=np.float64)
        entries = n**2 / 2 * self.factor.cost().per_entry()
        if self.in_tiles(orders):
            return float(entries.sum())
        side = np.minimum(n, self.factor.width())
        # Reduction to tridiagonal form waits on memory, so its operations count extra.
        return float(np.sum(np.where(side < n, n * side**2, entries) + 2 * side**3))

    def entropy(self, orders: Array, workers: Workers) -> tuple[Any, float]:
        """The bits at each order, and the sum of the squared eigenvalues."""
        if self.in_tiles(orders):
            squares = self.purity(workers)
            collision = np.clip(-np.log2(squares), 0, np.log2(len(self.factor))) + 0.0
            bits = np.full(orders.shape, collision)
        else:
            values = self.eigenvalues(workers)
            squares = float(values @ values)
            bits = np.reshape([renyi(values, a) for a in orders.flat], orders.shape)
        return bits if orders.ndim else float(bits), squares

    def eigenvalues(self, workers: Workers) -> Array:
        """Those that may be nonzero, largest first, with round-off set to zero."""
        inner = replace(workers, progress=workers.progress and len(self.blocks) == 1)
        parts = [
            self._solve(rows, inner) for rows in workers.bar("Blocks", self.blocks)
        ]
        values = np.sort(np.concatenate([self.masses, *parts]))[::-1]
        if parts:
            values = denoise(
                values, max(map(len, parts)), self.factor.precision, self.name
            )
        return values / values.sum()

    def purity(self, workers: Workers) -> float:
        """The sum of the squared entries, without holding the matrix."""
        cost = self.factor.cost()
        side, weights = panel_side(cost.columns), self.scales**2
        tasks = (
            (Part(self.factor, block[rows]), weights[block[rows]], second)
            for block in self.blocks
            for rows, second in starmap(joined, upper_tiles(len(block), side))
        )
        total = sum(count_upper_tiles(len(block), side) for block in self.blocks)
        sums: list[float] = []
        with one_thread():  # a tile is too small to share out
            workers.beside(cost.remote).for_each(
                _squares, tasks, sums.append, "Tiles", total, 64
            )
        return float(sum(sums) + self.masses @ self.masses)

    def _restricted(self, members: Indices) -> Factor:
        whole = len(members) == len(self.factor)
        return self.factor if whole else self.factor.take(later(members))

    def _solve(self, members: Indices, workers: Workers) -> Array:
        factor, side = self.factor, int(self.side(members))
        if side < len(members):
            chunks = [
                members[c]
                for c in row_chunks(len(members), factor.cost().columns, 2**22)
            ]
            tasks = ((Part(factor, rows), self.scales[rows]) for rows in chunks)
            matrix = np.zeros((side, side))
            workers = workers.beside(remote := factor.cost().remote)
            # Small moments can queue, so that the threads seldom wait for each other.
            hold = 4 if remote else int(np.clip(2**22 // side**2, 4, 64))
            add = matrix.__iadd__
            workers.for_each(_moment, tasks, add, "Chunks", len(chunks), hold)
        else:
            matrix = scaled_matrix(
                self._restricted(members), self.scales[members], workers.progress
            )
        # The transpose is the same matrix in LAPACK's order, so it is solved in place.
        return linalg.eigvalsh(matrix.T, overwrite_a=True, check_finite=False)


def check_affordable(plans: list[Plan], orders: Array | float) -> None:
    """Refuse plans that exceed the memory budget, and warn of those that are slow."""
    for plan in plans:
        if plan.blocks and not plan.in_tiles(orders):
            side = max(map(plan.side, plan.blocks))
            work = f"The exact spectrum of {plan.name} ({side:,} x {side:,})"
            require_memory(side**2, work, _USE_ESTIMATE)
    flops = sum(plan.flops(orders) for plan in plans)
    warn_if_slow(
        flops, f"The exact result on {len(plans[0].factor):,} rows", _USE_ESTIMATE
    )


def check_psd(factor: Factor, name: str) -> None:
    """Refuse a matrix that a plan would, usually at a fraction of the cost."""
    if factor.psd:
        return
    n, plan = len(factor), Plan.of(factor, None, name)
    require_memory(n**2, f"Checking {name} ({n:,} x {n:,})", _USE_ESTIMATE)
    flops = n**3 / 6 + n**2 / 2 * factor.cost().per_entry()
    warn_if_slow(flops, f"Checking {name} ({n:,} x {n:,})", _USE_ESTIMATE)
    matrix = scaled_matrix(factor, plan.scales)
    matrix.flat[:: n + 1] += slack(factor.precision) / np.sqrt(n)
    try:
        cholesky(matrix)
    except linalg.LinAlgError:
        del matrix
        plan.eigenvalues(Workers())


def _moment(part: Part, scales: Array) -> Array:
    rows: Rows = part.members
    if np.all(np.diff(part.members) == 1):  # a slice spares a copy
        rows = slice(part.members[0], part.members[-1] + 1)
    return second_moment([part.factor.vectors(rows, scales)])


def unit_trace(factor: Factor, weights: Array | None, name: str) -> tuple[Array, Array]:
    """Scales s such that sᵢ Aᵢⱼ sⱼ is weighted and of trace 1; and its diagonal."""
    diagonal = factor.diagonal()
    peak = diagonal.max()
    if diagonal.min() < -slack(factor.precision) * peak:
        raise indefinite_error(name, "it has a negative entry on its diagonal")
    weights = np.ones(len(factor)) if weights is None else weights
    if not np.any(diagonal[weights > 0] > 0):
        raise ValueError(
            f"{name} has trace zero, so it has no entropy. A distance matrix is not "
            f"a Gram matrix. {USE_GRAM}"
        )
    shares = weights * (diagonal / peak)
    return np.sqrt(weights / shares.sum()) / np.sqrt(peak), shares / shares.sum()


def _squares(part: Part, weights: Array, second: int) -> float:
    """Σ wᵢ wⱼ Aᵢⱼ² between two panels, in both orders, or within one."""
    squared, total = power(part.read(), 2.0), 0.0
    for rows, cols in joined_tiles(len(squared), second):
        tile = squared.block(rows, cols)
        mirrored = 1 if rows == cols else 2
        total += mirrored * float(weights[rows] @ tile @ weights[cols])
    return total


def scaled_matrix(factor: Factor, scales: Array, progress: bool = False) -> Array:
    matrix = to_matrix(factor, progress)
    matrix *= scales
    matrix *= scales[:, None]
    return matrix
