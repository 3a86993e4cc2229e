"""A subspace that holds the probes, and the quadrature rules that it yields.

It grows by block Lanczos steps (Golub and Meurant, 2010), or by steps that a Nyström
preconditioner chooses (Frangella, Tropp and Udell, 2023).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from itlbook._core.memory import row_chunks
from itlbook._core.types import DOUBLE, Array, Singles
from itlbook._operator.dense import eigenpairs
from itlbook._operator.roots import Nystrom

SHIFTS = 3  # values of t at which each preconditioned step improves (A + t)⁻¹z


class Rule(NamedTuple):
    """For probe j and f(0) = 0, zᵀf(A)z is about ``weights[j] @ f(nodes)``."""

    nodes: Array
    weights: Array


class Subspace:
    """An orthonormal basis V, A's compression T to it, and the part of AV outside it.

    The probes share one basis, so each gains from the directions found for the rest.
    Probes and basis vectors are rows, which suits the matrix products best.
    """

    def __init__(
        self,
        multiply: Callable[[Array], Array],
        probes: Array,
        most: int,
        rng: np.random.Generator,
        krylov: bool,
    ) -> None:
        """`krylov` promises growth by `lanczos_step` alone, which halves the memory."""
        width, n = probes.shape
        self._multiply, self._probes, self._rng = multiply, probes, rng
        self._krylov = krylov
        self._basis, self._T = np.empty((most, n)), np.zeros((most, most))
        self._outside = np.empty((width if krylov else most, n))
        self.size = self.steps = 0

    def extend(self, directions: Array) -> None:
        """Add these rows, and overwrite them. The very first must be the probes."""
        old, new = slice(self.size), slice(self.size, self.size + len(directions))
        self._basis[new] = self._orthogonal_part(directions)
        block, basis = self._basis[new], self._basis[: new.stop]
        if not self.size:
            self._start = self._probes @ block.T
        image = self._multiply(block)
        self._T[new, : new.stop] = image @ basis.T
        self._T[old, new] = self._T[new, old].T
        _subtract(image, self._T[new, : new.stop], basis)
        if self._krylov:
            self._outside[:] = image
        else:
            _subtract(self._outside[old], self._outside[old] @ block.T, block)
            self._outside[new] = image
        self.size, self.steps = new.stop, self.steps + 1

    def lanczos_step(self) -> None:
        """Take the span of Z, AZ, A²Z, ... one power further."""
        self.extend((self._outside if self.size else self._probes).copy())

    def residuals(self, shift: float) -> Array:
        """What the best y within the subspace leaves of (A + shift) y = z, negated."""
        shifted = self._T[: self.size, : self.size] + shift * np.eye(self.size)
        start = np.pad(self._start, ((0, 0), (0, self.size - self._start.shape[1])))
        return np.linalg.solve(shifted, start.T).T @ self._outside[: self.size]

    def probe_image(self) -> Array:
        """The probes times A. Ask after the first step, and before the second."""
        first = slice(self.size)
        inside = self._start @ self._T[first, first] @ self._basis[first]
        return inside + self._start @ self._outside[first]

    def ritz_values(self) -> Array:
        """T's eigenvalues, smallest first."""
        return linalg.eigvalsh(self._T[: self.size, : self.size], check_finite=False)

    def rules(self) -> tuple[Rule, Rule]:
        """Gauss's rule, from VTVᵀ, and the Gauss-Radau rule, from AV T⁻¹ VᵀA.

        For f(x) = x log x and for x^α with α ≤ 2, their errors have opposite signs.
        For higher α they do in a Krylov subspace of over α/2 steps.
        """
        nodes, vectors = eigenpairs(self._T[: self.size, : self.size].copy())
        along = self._start @ vectors[: self._start.shape[1]]
        # The second rule is taken of A - fixed, which is definite despite round-off.
        fixed = min(2 * nodes[0], -self.size * DOUBLE * nodes[-1])
        roots, outside = np.sqrt(nodes - fixed), self._outside[: self.size]
        vectors /= roots
        moment, live = np.diag(roots**2), vectors[-len(outside) :].T
        for cols in row_chunks(outside.shape[1], 1, max(self.size, 512)):
            part = live @ outside[:, cols]
            moment += part @ part.T
        del vectors, live
        values, vectors = eigenpairs(moment)
        values = np.maximum(values, roots[0] ** 2)
        radau = Rule(values + fixed, (along * roots @ vectors) ** 2 / values)
        return Rule(nodes, along**2), radau

    def _orthogonal_part(self, rows: Array) -> Array:
        if not self.size:
            return _orthonormal(rows)
        # A trace of noise supplies new directions once A has none left to give.
        noise = self._rng.uniform(-1, 1, rows.shape[1])
        for k, row in enumerate(rows):
            row += np.roll(noise, k) * 16 * DOUBLE * max(np.abs(row).max(), 1e-100)
        basis = self._basis[: self.size]
        for attempt in range(4):
            overlap = rows @ basis.T
            _subtract(rows, overlap, basis)
            rows = _orthonormal(rows)
            if attempt and np.abs(overlap).max() < 1e-3:
                break
        return rows


class Preconditioner:
    """P = FFᵀ + ρI, where ρ spreads the missing trace evenly: a matrix much like A."""

    def __init__(self, root: Nystrom, columns: Singles, floor: float) -> None:
        """`columns` are the first rows of the root's Fᵀ; only those are used."""
        self._columns = columns[: root.width]
        rank, n = self._columns.shape
        if rank == root.width:
            self._values, self._axes = root.axes
        else:
            self._values, self._axes = eigenpairs(root.square[:rank, :rank].copy())
        self._level = max((1 - self._values.sum()) / n, floor)

    def start(self, probes: Array) -> Array:
        """The probes, and a first guess at (A + t)⁻¹z for each shift t."""
        # From just above ρ to over halfway up the spectrum, on a logarithmic scale.
        span = max(self._values[-1] / self._level, 10)
        shifts = self._level * span ** np.linspace(0.1, 0.6, SHIFTS)
        return np.vstack([probes, self._solve(np.tile(probes, (SHIFTS, 1)), shifts)])

    def next(self, space: Subspace, rules: tuple[Rule, Rule], alpha: float) -> Array:
        """Corrections to those guesses, at the shifts where the rules differ most.

        x^α is an integral of t^α x / (x + t) over ln t, and so is the rules' gap.
        """
        t, forms = np.geomspace(self._level * 1e-6, 1, 200), []
        for nodes, weights in rules:
            x = np.maximum(nodes, 0)[:, None]
            forms.append(weights.sum(axis=0) @ (x / (x + t)))
        gap = np.cumsum(t**alpha * np.abs(forms[0] - forms[1]))
        shifts = t[np.searchsorted(gap, gap[-1] * (np.arange(SHIFTS) + 0.5) / SHIFTS)]
        return self._solve(np.vstack([space.residuals(t) for t in shifts]), shifts)

    def _solve(self, rows: Array, shifts: Array) -> Array:
        """Multiply each shift's share of the rows by (ρ + t)(P + t)⁻¹, by Woodbury."""
        F, axes = self._columns, self._axes
        levels = self._level + np.repeat(shifts, len(rows) // len(shifts))[:, None]
        along = rows.astype(np.float32) @ F.T
        weights = (along @ axes / (self._values + levels)) @ axes.T
        rows -= weights.astype(np.float32) @ F
        return rows


def _subtract(rows: Array, weights: Array, basis: Array) -> None:
    """``rows -= weights @ basis``, with no temporary."""
    if len(rows):
        linalg.blas.dgemm(-1.0, basis.T, weights.T, 1.0, rows.T, overwrite_c=True)


def _orthonormal(rows: Array) -> Array:
    return linalg.qr(rows.T, True, mode="economic", check_finite=False)[0].T
