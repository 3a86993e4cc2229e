"""Problem (17) on a given table, and the ways to solve it at each size."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from itlbook._core.duration import warn_if_slow
from itlbook._core.errors import SaturationWarning, warn
from itlbook._core.memory import require_memory
from itlbook._core.parallel import Workers
from itlbook._core.types import Array
from itlbook.information._renyi import LN2
from itlbook.learning._ceml import objectives
from itlbook.learning._ceml.space import Space, neighbour_distances
from itlbook.learning._optimize import Objective, Solution, Tick, lbfgs

MAX_EXACT_ROWS = 1024  # up to which solver="auto" uses the whole matrix
_BATCH_ROWS = 256  # in each minibatch
_FIRST_STAGE_ROWS = 2048  # on which the starts are compared
_STAGE_GROWTH = 8  # times more rows in each later stage
_WARM_STEP = 0.05  # the first step of L-BFGS from an earlier stage's solution
_USUAL_ITERATIONS = 20  # assumed in a warning of the time
_MAX_USEFUL_RANK = 400  # above which minibatches are quicker than landmarks
_MAX_MISSED_TRACE = 0.01  # the share that the landmarks may leave unexplained


@dataclass(frozen=True)
class Problem:
    """Minimise S(L | Y) over the maps A of a space's coordinates, with tr(AᵀA) = p."""

    space: Space
    alpha: float
    sigma: float
    workers: Workers
    tick: Tick

    def objective(self, solver: str, count: int, start: Array) -> Objective:
        """The loss and its gradient in A, as `solver` computes them on `count` rows.

        Landmarks are chosen at `start` and kept, so that the loss is smooth.
        """
        rows = self.space.sample(count)
        if solver == "minibatch":
            edges = np.linspace(0, count, -(-count // _BATCH_ROWS) + 1).astype(int)
            rows = np.concatenate([self.space.sample(b, a) for a, b in pairwise(edges)])
            loss = partial(objectives.minibatch, edges=edges, workers=self.workers)
        elif solver == "lowrank":
            chosen = objectives.choose_landmarks(self._points(start, count))
            loss = partial(objectives.lowrank, landmarks=chosen, workers=self.workers)
        else:
            require_memory(
                6 * count**2,
                f"CEML with solver={solver!r} on {count:,} rows",
                "Use solver='auto', whose memory is linear in the number of rows.",
            )
            # Only a line search needs the loss to more than five digits.
            rough = solver == "descent" and self.alpha >= 1
            loss = partial(objectives.exact, floor=1e-5 if rough else 1e-10)
        table, classes = self.space.table[rows], self.space.classes[rows]
        basis, transposed = self.space.basis, self.space.basis.T

        def in_map(A: Array) -> tuple[float, Array]:
            points = table @ (basis @ (A / self.sigma))
            bits, gradient = loss(points, classes, self.alpha)
            return bits, _tangent(transposed @ (table.T @ gradient) / self.sigma, A)

        return in_map

    def descend(self, starts: list[Array], steps: Array) -> Solution:
        """The authors' descent, along eq. (18) in nats and without its constant."""
        objective = self.objective("descent", len(self.space.order), starts[0])
        self._warn_if_slow("descent", len(starts) * len(steps), starts[0])
        solutions = []
        for A in starts:
            loss, gradient = objective(A)
            losses = [loss]
            for step in steps * self.sigma**2 * LN2 / 2:
                loss, gradient = objective(A := on_sphere(A - step * gradient))
                losses.append(loss)
                self.tick()
            solutions.append(Solution(A, losses))
        return min(solutions, key=lambda solution: solution.losses[-1])

    def minimize(
        self, starts: list[Array], solver: str, max_iter: int, tol: float
    ) -> tuple[Solution, str]:
        """The best solution that L-BFGS finds, and the solver that finished it.

        The large-scale solvers compare the starts on a few batches, then pass the
        winner through larger samples, so that few evaluations need all the rows.
        """

        def improve(objective: Objective, start: Array) -> Solution:
            """L-BFGS in a free matrix B, of which A is the rescaling."""

            def in_free(B: Array) -> tuple[float, Array]:
                loss, gradient = objective(on_sphere(B))
                return loss, np.sqrt(B.shape[1]) / np.linalg.norm(B) * gradient

            limits = {"maxiter": max_iter, "ftol": tol, "gtol": 1e-9}
            B, losses, converged = lbfgs(in_free, start, self.tick, **limits)
            # Count one iteration even if the start was already optimal.
            losses = losses if losses[1:] else 2 * losses
            return Solution(on_sphere(B), losses, converged)

        n, evaluations = len(self.space.order), min(max_iter, _USUAL_ITERATIONS)
        if solver == "auto" and n <= MAX_EXACT_ROWS:
            solver = "lbfgs"
        first = solver if solver == "lbfgs" else "minibatch"
        count = n if solver == "lbfgs" else min(n, _FIRST_STAGE_ROWS)
        objective = self.objective(first, count, starts[0])
        self._warn_if_slow(first, len(starts) * evaluations * count / n, starts[0])
        solutions = (improve(objective, A) for A in starts)
        best = min(solutions, key=lambda solution: solution.losses[-1])
        if solver == "auto":
            solver = "lowrank" if self._has_low_rank(best.A) else "minibatch"
        if (solver, n) == (first, count):
            return best, solver

        self._warn_if_slow(solver, evaluations / 2, best.A)
        counts = [n]
        while counts[0] // _STAGE_GROWTH > 2 * count:
            counts.insert(0, counts[0] // _STAGE_GROWTH)
        for count in counts:  # SciPy's first step has length 1, whatever B's size
            best = improve(self.objective(solver, count, best.A), best.A / _WARM_STEP)
        return best, solver

    def _warn_if_slow(self, solver: str, evaluations: float, A: Array) -> None:
        n = len(self.space.order)
        remedy = "Fit on a sample of the rows, or use fewer components."
        if solver == "minibatch":
            flops = n * _BATCH_ROWS * 8000 / self.workers.count
        elif solver == "lowrank":
            rank = len(objectives.choose_landmarks(self._points(A)))
            flops = n * rank * (400 + 3 * rank) / self.workers.count
        else:
            flops = n**2 * (5000 + 6 * n)
            remedy = "Use solver='auto', whose time is linear in n, and fewer starts."
        work = f"CEML with solver={solver!r} on {n:,} rows"
        warn_if_slow(evaluations * flops, work, remedy)

    def _points(self, A: Array, count: int = 2 * _FIRST_STAGE_ROWS) -> Array:
        Y = self.space.table[self.space.sample(count)] @ (self.space.basis @ A)
        return (Y - Y.mean(axis=0)) / self.sigma

    def _has_low_rank(self, A: Array) -> bool:
        """Whether the low-rank objective is accurate at A, and worth its cost."""
        rank = len(objectives.choose_landmarks(Y := self._points(A)))
        # Each class costs an eigendecomposition of that size.
        most = min(_MAX_USEFUL_RANK, 2 * np.bincount(self.space.classes).mean())
        return rank <= most and objectives.missed_trace(Y) < _MAX_MISSED_TRACE / 2

    def warn_if_unreliable(self, A: Array, solver: str) -> None:
        """Warn if the kernel at A is too narrow to learn from or to approximate."""
        missed = objectives.missed_trace(self._points(A)) if solver == "lowrank" else 0
        if neighbour_distances(self._points(A, _BATCH_ROWS), 1).min() > 4:
            warn(
                f"sigma={self.sigma:.3g} is so narrow that every projected sample is "
                "similar only to itself, so CEML cannot learn the classes. Increase "
                "sigma, rescale X, or use sigma='auto'.",
                SaturationWarning,
            )
        elif missed > _MAX_MISSED_TRACE:
            warn(
                f"solver='lowrank' left out {missed:.0%} of the Gram matrix's trace, "
                "so its result is inaccurate. Use solver='minibatch', fewer components "
                "or a larger sigma."
            )


def on_sphere(B: Array) -> Array:
    """B, scaled to meet the constraint of eq. (17)."""
    return B * (np.sqrt(B.shape[1]) / np.linalg.norm(B))


def _tangent(gradient: Array, A: Array) -> Array:
    """The gradient plus the constraint's normal times its Lagrange multiplier."""
    return gradient - A * (np.vdot(gradient, A) / A.shape[1])
