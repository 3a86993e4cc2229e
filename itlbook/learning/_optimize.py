"""The numerical routines that the learners share."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from sklearn.exceptions import ConvergenceWarning

from itlbook._core.errors import warn
from itlbook._core.types import Array

Objective: TypeAlias = Callable[[Array], tuple[float, Array]]
Tick: TypeAlias = Callable[[], object]  # called after each iteration


class Solution(NamedTuple):
    """Where a run ended, and the loss at its start and after each iteration."""

    A: Array
    losses: list[float]
    converged: bool = True


def lbfgs(objective: Objective, start: Array, tick: Tick, **options: float) -> Solution:
    """SciPy's L-BFGS on a function of a matrix that gives its loss and gradient."""
    losses: list[float] = []

    def flat_objective(flat: Array) -> tuple[float, Array]:
        loss, gradient = objective(flat.reshape(start.shape))
        if not losses:
            losses.append(loss)
        return loss, gradient.ravel()

    def record(intermediate_result: OptimizeResult) -> None:
        losses.append(float(intermediate_result.fun))
        tick()

    search = partial(minimize, method="L-BFGS-B", jac=True, options=options)
    result = search(flat_objective, start.ravel(), callback=record)
    # Status 2 is a line search that finds nothing lower: the limit of precision.
    return Solution(result.x.reshape(start.shape), losses, result.status != 1)


def inverse_root(products: Array, floor: float = 0) -> Array:
    """Coefficients, as columns, that orthonormalise vectors with these inner products.

    Directions whose squared length is under `floor`, or is round-off, are left out.
    """
    values, vectors = np.linalg.eigh(products)
    kept = np.flatnonzero(values > max(floor, 1e-13 * values.max(initial=0)))[::-1]
    return vectors[:, kept] / np.sqrt(values[kept])


def pull_back(P: Array, Y: Array, Z: Array) -> tuple[Array, Array]:
    """The gradients in Y and in Z of -Σ P[i, j] ‖Y[i] - Z[j]‖² / 2."""
    return P @ Z - P.sum(axis=1)[:, None] * Y, P.T @ Y - P.sum(axis=0)[:, None] * Z


def warn_unconverged(name: str, max_iter: int) -> None:
    warn(
        f"{name} did not converge in max_iter={max_iter} iterations; "
        "raise max_iter or tol.",
        ConvergenceWarning,
    )


def add_distance_gradient(gradient: Array, W: Array, rows: slice, Y: Array) -> None:
    """Add the gradient in Y of Σ W[i, j] ‖Y[rows][i] - Y[j]‖²."""
    own, others = pull_back(W, Y[rows], Y)
    gradient[rows] -= 2 * own
    gradient -= 2 * others
