"""Proved bounds on the entropy, from a partial Cholesky factor F.

A - FFᵀ is positive semidefinite, so the eigenvalues of FᵀF are lower bounds on those of
A (Weyl's inequality). The mass that they miss is then placed in the two extreme ways.
"""

import numpy as np
from scipy import linalg

from itlbook._core.types import DOUBLE, Array
from itlbook._operator.dense import indefinite_error
from itlbook._operator.matrix import Operator
from itlbook._operator.roots import SQUARES_HELD, Nystrom, random_pivots, sweep_flops
from itlbook.information._estimate.goal import Goal
from itlbook.information._estimate.interval import Interval, narrowest
from itlbook.information._renyi import renyi

_FIRST_RANK = 16
_NOTHING_LEFT = 1e-9  # of the trace; near what the bounds allow for round-off


class Bounds:
    """The best `interval` so far, and the Cholesky factor, `root`, that proves it.

    The factor's first `hold` columns are kept, for a preconditioner.
    """

    def __init__(self, A: Operator, goal: Goal, hold: int = 0) -> None:
        self.root, self._goal = Nystrom.start(A), goal
        self.columns = np.empty((hold, len(A)), np.float32)
        method = "bounds" if A.factor.psd else "unproved bounds"
        self.interval = Interval(0.0, float(np.log2(len(A))), method)
        # Each round's rank and width. 0.5 stands for rank 0, which has no logarithm.
        self._rounds = [(0.5, goal.width_over_tol(self.interval))]

    @property
    def complete(self) -> bool:
        """Whether the residual is so small that an exact root can be found."""
        A = self.root.A
        can_be_exact = A.factor.psd and not A.cost.error
        return can_be_exact and self.root.residual.sum() < _NOTHING_LEFT

    def largest_rank(self, flops: float) -> int:
        """The largest rank of one round that fits in `flops` and in the memory."""
        A = self.root.A
        floats = A.floats - self.columns.size / 2
        rank = int(min(len(A), (floats / SQUARES_HELD) ** 0.5))
        while rank > _FIRST_RANK and sweep_flops(A, rank) > flops:
            rank = max(_FIRST_RANK, int(0.9 * rank))
        return rank

    def needed_rank(self) -> float:
        """A guess, assuming that the width keeps falling as a power of the rank."""
        if self._goal.is_met_by(self.interval) or self.complete or not self._rounds[1:]:
            return len(self.root.pivots)
        (rank_before, width_before), (rank, width) = self._rounds[-2:]
        power = np.log(width_before / width) / np.log(rank / rank_before)
        growth = np.exp(min(np.log(width) / max(power, 1e-3), 50))
        return min(rank * growth, len(self.root.A))

    def tighten(self, flops: float, most: float = np.inf, growth: float = 2) -> None:
        """Multiply the rank by `growth`, up to `most`, until the goal is met.

        It spends at most `flops`, except that the first round is always made.
        """
        goal, limit = self._goal, self._goal.flops_left - flops
        while not (rank := len(self.root.pivots)) or not goal.is_met_by(self.interval):
            wanted = min(max(_FIRST_RANK, growth * rank), max(_FIRST_RANK, most))
            count = int(min(wanted, self.largest_rank(goal.flops_left - limit))) - rank
            if count <= rank / 5:
                return
            root = self.root.grown(random_pivots, count, goal.rng, hold=self.columns)
            if root is None:
                return
            goal.flops_left -= sweep_flops(root.A, root.width)
            ends = extreme_entropies(self._known_values(root), len(root.A), goal.alpha)
            found = Interval(*ends, self.interval.method)
            self.root, self.interval = root, narrowest(self.interval, found)
            self._rounds.append((root.width, goal.width_over_tol(self.interval)))

    def _known_values(self, root: Nystrom) -> Array:
        """Lower bounds on the leading eigenvalues of A, largest first."""
        A, error, chunk = root.A, root.entry_error, root.chunk_rows
        if np.any(root.residual < -8 * error * (A.diagonal + A.diagonal.mean())):
            raise indefinite_error(A.name)
        # Each is lowered by all that round-off could have added to it: in the entries
        # and F, and in summing and diagonalising FᵀF.
        terms = min(chunk, len(A)) + 2 * len(A) / chunk + 4 * root.width
        values = linalg.eigvalsh(root.square, check_finite=False)[::-1]
        values -= error + terms * DOUBLE
        return values[values > self._goal.noise_floor]


def extreme_entropies(known: Array, n: int, alpha: float) -> tuple[float, float]:
    """The least and most entropy of n probabilities, the largest at least `known`.

    `known` is decreasing. The missing mass either all joins the largest, which gives
    a vector that majorizes every candidate, or levels up the smallest, which gives
    one that every candidate majorizes.
    """
    peaked = known.copy() if len(known) else np.zeros(1)
    peaked[0] = 1 - peaked[1:].sum()
    # The water level if just the first k stood above it; the true one is the least.
    above = np.concatenate([[0], np.cumsum(known[: n - 1])])
    level = np.min((1 - above) / (n - np.arange(len(above))))
    flat = np.full(n, level)
    flat[: len(known)] = np.maximum(known, level)
    margin = 64 * (n + 1) * DOUBLE  # for the round-off in these sums of n terms
    low, high = renyi(peaked, alpha) - margin, renyi(flat, alpha) + margin
    return max(0.0, low), min(high, float(np.log2(n)))
