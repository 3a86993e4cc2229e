"""Stochastic Lanczos quadrature (Ubaru, Chen and Saad, 2017), for slow decay.

The entropy is a trace, and a trace is the mean of zᵀf(A)z over random probes z. A batch
of probes shares a `Subspace`, which grows until its two rules bracket those numbers
closely. More batches are then added until the sampling error is small too.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from itlbook._core.tables import squared_norms
from itlbook._core.types import SINGLE, Array, Singles
from itlbook._operator.dense import indefinite_error
from itlbook._operator.matrix import LONG_ROW, Operator
from itlbook._operator.products import Multiplier, single_tile_error, worker_floats
from itlbook._operator.roots import Nystrom
from itlbook.information._estimate.goal import Goal
from itlbook.information._estimate.interval import Interval
from itlbook.information._estimate.probes import (
    FEWEST_PROBES,
    Batch,
    Controls,
    probed_entropy,
)
from itlbook.information._estimate.subspace import SHIFTS, Preconditioner, Subspace
from itlbook.kernels._square import slack

_MOST_PROBES, _WIDEST_BATCH, _MOST_STEPS = 1024, 32, 64
# Probes in a preconditioned batch, as memory allows. With only 16, the sampling error
# often calls for a second batch. Where rows are long, 24 cost little more in a pass.
_BATCH_WIDTHS = 24, 16, 8, 4
_LEAST_RANK, _MOST_RANK = 256, 2048  # of a preconditioner that repays its cost
# With fewer samples, a Krylov subspace finds the leading eigenvectors as quickly.
_FEWEST_TO_PRECONDITION = 4096


class Shape(NamedTuple):
    """A batch of `width` probes, which grows by `block` vectors in each step."""

    width: int
    block: int
    fewest_steps: int
    usual_steps: int
    most_steps: int
    rank: int  # of the preconditioner, or 0 for a Krylov subspace

    @classmethod
    def within(cls, A: Operator, alpha: float, floats: float) -> "Shape":
        """The best that so many floats allow."""
        n, widths = len(A), _BATCH_WIDTHS[0 if A.cost.columns >= LONG_ROW else 1 :]
        # A higher rank than n / 24 costs more than the steps that it saves.
        rank = int(min(np.clip(n / 24, _LEAST_RANK, _MOST_RANK), floats / 2 / n))
        if alpha <= 2 and n >= _FEWEST_TO_PRECONDITION and rank >= _LEAST_RANK:
            depth = 8 if alpha >= 1 else 20
            for width in widths:
                shape = cls(width, SHIFTS * width, 3, 5, depth, rank)
                if shape.floats(n) <= floats:
                    return shape
        # A basis of `size` vectors takes n size floats, and its rules 4 size².
        size = min(n, (np.sqrt(n**2 + 16 * floats) - n) / 8)
        # Narrower batches leave room for more steps. The rules bracket only after α/2
        # steps, and converge slowly below order 1; the constants are empirical.
        depth = int(np.clip(alpha / 2 + 16, 28 if alpha >= 1 else 44, _MOST_STEPS)) + 12
        width = int(np.clip(size // depth, 1, _WIDEST_BATCH))
        return cls(width, width, 6, 10, int(min(size // width - 8, depth)), 0)

    def size(self, steps: int) -> int:
        """The vectors in the basis after so many steps."""
        return steps * self.block + (self.width if self.rank else 0)

    def floats(self, n: int) -> float:
        """The memory of the subspace, of a step's temporaries, and of the root."""
        size = self.size(max(0, self.most_steps))
        vectors = (2 if self.rank else 1) * size + 8 * self.block + self.rank / 2
        return n * vectors + 4 * size**2 + 3 * self.rank**2


class Quadrature:
    """A plan for one matrix, which costs next to nothing until it is run."""

    def __init__(self, A: Operator, goal: Goal) -> None:
        self._A, self._goal, n = A, goal, len(A)
        # The root and its controls keep up to a fifth of the memory.
        room = max(0, 0.8 * A.floats - worker_floats(A))
        self.shape = Shape.within(A, goal.alpha, room)
        # float32 halves the cost. It may err by tol/3, or tol/20 with float64 tiles.
        in_tiles = single_tile_error(A)
        error = single_precision_error(n, in_tiles or 0.0)
        magnified = Interval(0, (40 if in_tiles is None else 6) * error, "bounds")
        single = 1 <= goal.alpha <= 10 and goal.is_met_by(magnified)
        self._round_off, dtype = (error, np.float32) if single else (0.0, np.float64)
        spare = max(room - self.shape.floats(n), 0)
        self._multiply = Multiplier(A, dtype, spare, goal.cache_floats)
        self._fewest_batches = -(-FEWEST_PROBES // self.shape.width)

    def flops(self) -> float:
        """The cost of a typical run; infinite if the memory allows no useful one."""
        shape = self.shape
        if shape.most_steps < shape.fewest_steps:
            return np.inf
        per_batch = self._cost(shape.usual_steps)
        return self._multiply.setup_flops + self._fewest_batches * per_batch

    def is_affordable(self) -> bool:
        return self._affordable_steps() >= self.shape.fewest_steps

    def run(self, root: Nystrom, columns: Singles) -> Interval:
        """Add steps and then probes, until the goal is met or its flops are spent."""
        goal, steps = self._goal, self._affordable_steps()
        if not self.is_affordable():
            return Interval(0, np.inf, "quadrature")
        goal.flops_left -= self._multiply.setup_flops
        if goal.alpha > 2 * steps - 2:  # too high for the two rules to bracket
            return self._from_largest_eigenvalue(steps)
        controls = Controls(root, goal.alpha, goal.noise_floor)
        preconditioner = (
            Preconditioner(root, columns, goal.noise_floor) if self.shape.rank else None
        )
        # The first batch finds how many steps are needed, and the rest take as many.
        first, steps = self._probe(controls, preconditioner, steps, stop_early=True)
        batches = [first]
        while True:
            interval = self._with_round_off(self._interval(batches))
            margins = interval.margin_below + interval.margin_above
            mostly_bias = margins < interval.half_width / 2
            if len(batches) >= self._fewest_batches and (
                goal.is_met_by(interval)
                or (mostly_bias and not goal.is_met_by(interval.without_margins))
                or len(batches) * self.shape.width >= _MOST_PROBES
                or goal.flops_left < self._cost(steps)
            ):
                return interval
            batches.append(
                self._probe(controls, preconditioner, steps, stop_early=False)[0]
            )

    def _probe(
        self,
        controls: Controls,
        preconditioner: Preconditioner | None,
        steps: int,
        stop_early: bool,
    ) -> tuple[Batch, int]:
        """A batch of fresh probes, and the steps that it took."""
        goal, n = self._goal, len(self._A)
        # Not signs: along an eigenvector of a few samples they take so few values that
        # a whole batch can agree, and show no sampling error at all.
        probes = goal.rng.standard_normal((self.shape.width, n))
        probes *= np.sqrt(n / squared_norms(probes))[:, None]
        space = self._subspace(probes, steps)
        space.extend(preconditioner.start(probes) if preconditioner else probes.copy())
        variates = controls(probes, space.probe_image())
        next_check = max(4, int(goal.alpha / 2) + 2) if stop_early else steps
        while True:
            while not preconditioner and space.steps < min(next_check, steps):
                space.lanczos_step()
            batch = Batch(*space.rules(), variates)
            self._check(batch.gauss.nodes)
            excess = self._bracket_excess(batch) if stop_early else np.inf
            if excess <= 1 or space.steps == steps:
                break
            if preconditioner:
                space.extend(preconditioner.next(space, batch[:2], goal.alpha))
            # Under Lanczos steps, the bracket narrows about as their fourth power.
            next_check = int(np.ceil(space.steps * min(2, excess**0.25)))
        goal.flops_left -= self._cost(space.steps)
        return batch, space.steps

    def _bracket_excess(self, batch: Batch) -> float:
        """How many times too wide the bracket between the two rules is.

        It may take the part of tol that the sampling error leaves. If that error alone
        is over 0.85 tol, more probes must come anyway, and the bracket gets a third.
        """
        found, excess = self._interval([batch]), self._goal.width_over_tol
        whole = excess(self._with_round_off(found))
        margins_alone = replace(found, upper_bound=found.lower_bound)
        if excess(self._with_round_off(margins_alone)) <= 0.85:
            return whole
        return min(whole, 3 * excess(found.without_margins))

    def _from_largest_eigenvalue(self, steps: int) -> Interval:
        """For the highest orders: -log λ₁ ≤ S ≤ -α / (α - 1) log λ₁.

        The top Ritz value is under (1 - ε) λ₁ with probability at most
        1.648 √n exp(-√ε (2 steps - 1)) for each normal probe (Kuczyński and
        Woźniakowski, 1992). That is held to 1% in all, so that sums are safe too.
        """
        n, goal, width = len(self._A), self._goal, self.shape.width
        space = self._subspace(goal.rng.standard_normal((width, n)), steps)
        reach = np.log(1.648 * np.sqrt(n)) + np.log(100) / width
        loss = np.inf
        while (
            space.steps < steps
            and goal.width_over_tol(Interval(0, loss, "lanczos")) > 0.7
        ):
            space.lanczos_step()
            epsilon = (reach / (2 * space.steps - 1)) ** 2
            loss = -np.log2(1 - epsilon) if epsilon < 1 else np.inf
        goal.flops_left -= self._cost(space.steps)
        values = space.ritz_values()
        self._check(values)
        bits = -np.log2(values[-1])
        high = bits / (1 - 1 / goal.alpha) + self._A.entry_error + 4 * goal.noise_floor
        return Interval(max(0.0, bits - loss), min(high, np.log2(n)), "lanczos")

    def _subspace(self, probes: Array, steps: int) -> Subspace:
        most, krylov = self.shape.size(steps), not self.shape.rank
        return Subspace(self._multiply, probes, most, self._goal.rng, krylov)

    def _interval(self, batches: list[Batch]) -> Interval:
        return probed_entropy(
            batches, len(self._A), self._goal.alpha, self._goal.noise_floor
        )

    def _with_round_off(self, interval: Interval) -> Interval:
        return interval.widened(self._round_off, float(np.log2(len(self._A))))

    def _cost(self, steps: int) -> float:
        """The cost of one batch: products with A, its basis, and its eigenproblems."""
        n, size, rank = len(self._A), self.shape.size(steps), self.shape.rank
        own = (12 if rank else 4) * n * size**2 + 4 * n * size * rank + 16 * size**3
        return steps * self._multiply.flops(size / steps) + own

    def _affordable_steps(self) -> int:
        flops = (
            self._goal.flops_left - self._multiply.setup_flops
        ) / self._fewest_batches
        return sum(self._cost(k + 1) <= flops for k in range(self.shape.most_steps))

    def _check(self, ritz_values: Array) -> None:
        """By interlacing, A has at least as much negative mass as its Ritz values."""
        allowed = slack(self._A.factor.precision) * np.sqrt(len(self._A))
        if -ritz_values[ritz_values < 0].sum() > allowed:
            evidence = f"at trace 1 it has an eigenvalue under {ritz_values[0]:.3g}"
            raise indefinite_error(self._A.name, evidence)


def single_precision_error(n: int, in_tiles: float) -> float:
    """An allowance in bits for holding A and multiplying in float32, at α ≥ 1.

    Errors of size e in the entries of the unit-diagonal matrix move a mass of at most
    √n e within the spectrum. Three roundings are allowed for the products, beside
    the entries' own error, and the mass is priced as in Fannes's inequality.
    """
    mass = (1.5 * SINGLE + max(SINGLE / 2, in_tiles)) * np.sqrt(n)
    return float(mass * np.log2(n / mass))
