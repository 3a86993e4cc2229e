"""The regression of two variables on a third, C, and the check that it has worked."""

from collections.abc import Iterator

import numpy as np

from itlbook._core.tables import LARGEST_EXPONENT, decay
from itlbook._core.types import Array, Indices
from itlbook.inference._features import (
    Landmarks,
    centre,
    means,
    principal_components,
    unit_norm,
)
from itlbook.inference._regression import KernelRidge
from itlbook.inference._units import columns
from itlbook.kernels._algebra import multiply
from itlbook.kernels._factors import Factor, Labels

# Hadamard powers of the median-bandwidth kernel: of all of C, and of each column alone.
_POWERS, _COLUMN_POWERS = (1 / 8, 1 / 2, 2, 8), (2, 16, 128)
_MOST_TERMS = 16  # of an additive model
# The ridge that predicts best leaves a bias that the two variables share. The residuals
# come from one that is this many times smaller.
_UNDERSMOOTHING = 30
# The check of the fit: its simulations, its limit in standard deviations, and its
# bandwidths, as quantiles of the distance to the nearest neighbour.
_SIMULATIONS, _MORAN_LIMIT, _BANDWIDTHS = 100, 1.9, (0.15, 0.5, 0.9)


class Fit:
    """The variables' `coordinates`, regressed on C with an intercept for each class.

    `views` are C under each scaling of its columns, and `groups` the independent units.
    The `tuned` smoother has the least cross-validated error. The `undersmoothed` one
    has less bias, and gives the `residuals`.
    """

    def __init__(
        self,
        coordinates: list[Array],
        views: list[Factor],
        classes: Indices,
        groups: Indices,
        rng: np.random.Generator,
    ) -> None:
        self.classes, self.groups = classes, groups
        self.targets = [self.scaled(F) for F in coordinates]
        self.regression = KernelRidge(_models(views, classes, rng), classes, groups)
        self.tuned = self.regression.tuned(self.targets)
        self.undersmoothed = self.regression.tuned(self.targets, _UNDERSMOOTHING)
        self.residuals = [F - self.undersmoothed.fitted(F) for F in self.targets]
        # The cross-validated error of the first variable; the second may be a label.
        centred = centre(coordinates[0], classes)
        free = len(classes) - classes.max() - self.tuned.eigenvalues.sum()
        self.error = np.square(centred - self.tuned.fitted(centred)).sum() / free**2

    def scaled(self, features: Array) -> Array:
        return unit_norm(centre(features, self.classes))

    def lacks_fit(self, C: Landmarks, rng: np.random.Generator) -> bool:
        """Whether rows that are close in C have similar residuals, in both variables.

        This is Moran's test (Cliff and Ord, 1972). Its null distribution comes from
        the residuals of pure noise in the same regression.
        """
        classes, groups = self.classes, self.groups
        noise = rng.normal(size=(groups.max() + 1, _SIMULATIONS))
        noise = centre(noise[groups], classes)
        leading = np.hstack([principal_components(F)[1][:, :1] for F in self.residuals])
        if leading.shape[1] < 2:
            return False  # C predicts a variable exactly
        # The first two columns are the variables.
        values = np.hstack([leading, noise - self.undersmoothed.fitted(noise)])
        values = means(values, groups)[groups]
        values = centre(values, classes) / (1e-300 + np.linalg.norm(values, axis=0))
        same_group = groups[:, None] == groups[C.rows]
        neighbours = (classes[:, None] == classes[C.rows]) & ~same_group
        distances = np.where(neighbours, C.distances, 1e6)
        # If the variables are correlated, so are their scores: raise the limit by r².
        limit = _MORAN_LIMIT + (values[:, 0] @ values[:, 1]) ** 2
        for bandwidth in np.quantile(distances.min(axis=0), _BANDWIDTHS) + 1e-12:
            weights = decay(np.minimum(distances / bandwidth, LARGEST_EXPONENT), 1.0)
            moran = np.sum(values[C.rows] * (weights.T @ values), axis=0)
            if moran[:2].min() > moran[2:].mean() + limit * moran[2:].std() + 1e-9:
                return True
        return False


def _models(
    views: list[Factor], classes: Indices, rng: np.random.Generator
) -> Iterator[Array]:
    """The features of each regression among which cross-validation chooses."""
    # One regression may serve all the classes, or each may need its own.
    by_class = [multiply(views[0], Labels(classes))] if classes.any() else []
    joint = [Landmarks.of(view, rng) for view in views + by_class]
    yield from (model.gaussian(power) for model in joint for power in _POWERS)
    # A sum of functions of one column each can be resolved in far more detail.
    if len(terms := columns(views[0])) <= _MOST_TERMS:
        each = (Landmarks.of(term, rng) for term in terms)
        fine = [[term.gaussian(power) for power in _COLUMN_POWERS] for term in each]
        interactions = joint[-1].gaussian(1 / 2)
        yield from (np.hstack([*F, interactions]) for F in zip(*fine, strict=True))
