"""Kernel ridge regression on a variable that is held fixed, tuned from the data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from itlbook._core.types import Array, Indices
from itlbook.inference._features import centre, means, principal_basis

_RIDGES = np.logspace(-7, 3, 21)[:, None]
_MOST_FITTED = 0.6  # the share of the degrees of freedom that a fit may use


@dataclass
class Smoother:
    """The hat matrix of a regression, which maps targets to their fitted values."""

    vectors: Array
    eigenvalues: Array

    def fitted(self, targets: Array) -> Array:
        return self.vectors @ (self.eigenvalues[:, None] * (self.vectors.T @ targets))

    def between(self, groups: Indices) -> "Smoother":
        """The part of it that acts on the groups' means."""
        roots = np.sqrt(np.bincount(groups))[:, None]
        return Smoother(roots * means(self.vectors, groups), self.eigenvalues)

    def inflation(self, strata: Indices) -> float:
        """How much more two independent sets of residuals covary than shuffled ones.

        Both avoid the fitted directions, and shuffled ones do not. The ratio of the
        variances is m tr(Σ²) / tr(Σ)², where Σ is the residuals' covariance in the m
        dimensions that centring within the strata leaves.
        """
        m = len(strata) - len(np.unique(strata))
        removed = centre(
            self.vectors * np.sqrt(1 - (1 - self.eigenvalues) ** 2), strata
        )
        lost, squares = np.vdot(removed, removed), np.square(removed.T @ removed).sum()
        return float(m * (m - 2 * lost + squares) / (m - lost) ** 2) if m else 1.0

    def inflation_within(self, groups: Indices, residuals: list[Array]) -> float:
        """The same within groups, whose own levels leak into the fitted values.

        Σ is then I + κ MMᵀ, where M maps the levels to the fit within the groups, and κ
        is the levels' variance over the rows'.
        """
        m, sizes = len(groups) - groups.max() - 1, np.bincount(groups)[:, None]
        if not m:
            return 1.0
        within = np.array([np.square(centre(F, groups)).sum() / m for F in residuals])
        total = np.array([np.vdot(F, F) / len(F) for F in residuals])
        kappa = np.sqrt(np.prod(np.maximum(total / (within + 1e-12) - 1, 0)))
        sums, fit = sizes * means(self.vectors, groups), centre(self.vectors, groups)
        sums *= self.eigenvalues
        leak = kappa * (fit.T @ fit) @ (sums.T @ sums)  # it has the spectrum of κ MMᵀ
        trace, squares = m + leak.trace(), m + 2 * leak.trace() + np.vdot(leak, leak.T)
        return float(m * squares / trace**2)


class KernelRidge:
    """Ridge regressions on each model's features, with an intercept for each class."""

    def __init__(
        self, models: Iterable[Array], classes: Indices, groups: Indices
    ) -> None:
        self.bases = []
        free = max(1, len(classes) - len(np.unique(classes)))
        for features in models:
            values, vectors = principal_basis(centre(features, classes))
            basis = Smoother(vectors, values)
            # A direction costs 1/rows of the freedom, or 1/groups if constant in each.
            between = np.square(basis.between(groups).vectors).mean(axis=0)
            self.bases.append((values, vectors, np.maximum(between, 1 / free)))

    def tuned(self, targets: Sequence[Array], undersmoothing: float = 1.0) -> Smoother:
        """The best by generalised cross-validation (Golub, Heath and Wahba, 1979).

        Its ridge is then divided by `undersmoothing`.
        """
        errors = [_log_errors(*basis, targets) for basis in self.bases]
        which = int(np.min(errors, axis=1).argmin())
        values, vectors, _ = self.bases[which]
        least = _RIDGES[np.isfinite(errors[which])].min()
        ridge = max(least, _RIDGES[errors[which].argmin()] / undersmoothing)
        return Smoother(vectors, values / (values + ridge))


def _log_errors(
    values: Array, vectors: Array, df_costs: Array, targets: Sequence[Array]
) -> Array:
    """For each ridge, the log of the product of the targets' errors."""
    unfitted = _RIDGES / (_RIDGES + values)
    df_share = (1 - unfitted) @ df_costs
    errors = np.where(df_share <= _MOST_FITTED, 0, np.inf)
    errors[-1] = 0  # so that one ridge is always allowed
    for target in filter(np.any, targets):
        explained = (1 - unfitted**2) @ np.square(vectors.T @ target).sum(axis=1)
        left = np.maximum(1 - explained / np.vdot(target, target), 1e-14)
        errors += np.log(left / (1 - np.minimum(df_share, _MOST_FITTED)) ** 2)
    return errors
