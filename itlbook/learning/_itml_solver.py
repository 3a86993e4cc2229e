"""ITML's convex problem, solved by Newton's method.

The best slack of a pair is its bound if that is met, and its distance if not. So

    f(M) = tr M - ln det M - d + γ Σ (r - ln r - 1),

summed over the pairs that break their bound, with r = distance / bound. Steps have
the form M = Lᵀ(I + Δ)L, in which the Hessian of -ln det M is the identity.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg

from itlbook._core.tables import inner_products
from itlbook._core.types import Array
from itlbook.learning._optimize import Solution, Tick

_LARGEST_DIRECT_SOLVE = 300  # active pairs; conjugate gradients take over beyond it
_LONGEST_STEP = 4.0  # in lengths of the Newton step
# At large γ, Newton's method needs a good start, so γ is raised by stages.
_STAGES = 10 ** np.array([0, 1, 2, 2.5, 3, 3.25, 3.5, 3.75, *np.arange(4, 8, 0.25)])


class Pairs(NamedTuple):
    """Each pair's difference divided by √bound, and whether it shares a class."""

    differences: Array
    similar: NDArray[np.bool_]

    def broken(self, ratios: Array) -> Array:
        """Distance over bound where the bound is broken, and 1 elsewhere."""
        return np.where((ratios > 1) == self.similar, ratios, 1.0)


def objective(pairs: Pairs, gamma: float, L: Array) -> tuple[float, Array, Array]:
    """f at LᵀL, its gradient in Δ, and the directions of the violated pairs."""
    mapped = pairs.differences @ L.T
    ratios = pairs.broken(_row_products(mapped, mapped))
    metric = inner_products(L, L)
    value = np.trace(metric) - 2 * np.linalg.slogdet(L)[1] - len(L)
    value += gamma * np.sum(ratios - 1 - np.log(ratios))
    pull = (mapped.T * (1 - 1 / ratios)) @ mapped
    directions = mapped[ratios != 1] / np.sqrt(ratios[ratios != 1, None])
    return float(value), metric - np.eye(len(L)) + gamma * pull, directions


def _row_products(U: Array, V: Array) -> Array:
    return np.einsum("ij,ij->i", U, V)


def _newton_step(U: Array, gradient: Array, gamma: float) -> Array:
    """The solution of Δ + γ Σ (uᵀΔu) uuᵀ = -gradient, over the rows u of U."""
    m, d = U.shape
    if 0 < m <= min(_LARGEST_DIRECT_SOLVE, 8 * d * d):  # by Woodbury's identity
        system = np.square(U @ U.T)
        system.flat[:: m + 1] += max(1 / gamma, 1e-10)
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        weights = cho_solve(factor, _row_products(U @ gradient, U), check_finite=False)
        return (U.T * weights) @ U - gradient

    def hessian(flat: Array) -> Array:
        weights = gamma * _row_products(U @ flat.reshape(d, d), U)
        return flat + ((U.T * weights) @ U).ravel()

    operator = LinearOperator((d * d, d * d), hessian, dtype=np.float64)
    return cg(operator, -gradient.ravel(), rtol=1e-3, maxiter=200)[0].reshape(d, d)


def _advance(pairs: Pairs, gamma: float, L: Array, step: Array) -> Array | None:
    """The best point along `step`, or None if round-off hides any progress.

    An exact line search ends past the bounds that stop it, so the next Hessian includes
    them. Backtracking would take many short steps towards each bound.
    """
    rates, axes = np.linalg.eigh(step)
    L = axes.T @ L
    squares = np.square(pairs.differences @ L.T)
    ratios, ratio_rates = squares.sum(axis=1), squares @ rates
    trace_rate = _row_products(L, L) @ rates

    def slope(t: float) -> float:
        penalty = (1 - 1 / pairs.broken(ratios + t * ratio_rates)) @ ratio_rates
        return trace_rate - rates @ (1 / (1 + t * rates)) + gamma * penalty

    if slope(0) >= 0:
        return None
    # No direction shrinks by more than half: near-singular metrics are slow to leave.
    length = 1 / max(1 / _LONGEST_STEP, -2 * rates[0])
    if slope(length) > 0:
        length = brentq(slope, 0, length, xtol=1e-15, rtol=1e-6, disp=False)
    return np.sqrt(1 + length * rates)[:, None] * L


def solve_path(
    pairs: Pairs, gammas: list[float], max_iter: int, tol: float, tick: Tick
) -> list[Solution]:
    """For each value of γ, the root L of the best metric."""
    L, solutions = np.eye(pairs.differences.shape[1]), {}
    for gamma in np.union1d(gammas, _STAGES[max(gammas) > _STAGES]):
        losses: list[float] = []
        converged = False
        while not converged and len(losses) < max_iter:
            value, gradient, directions = objective(pairs, gamma, L)
            losses.append(value)
            step = _newton_step(directions, gradient, gamma)
            promising = -np.vdot(gradient, step) > tol * value
            better = _advance(pairs, gamma, L, step) if promising else None
            L, converged = (L, True) if better is None else (better, False)
            tick()
        solutions[gamma] = Solution(L, losses, converged)
    return [solutions[gamma] for gamma in gammas]
