"""The regression of two variables on a third, C."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from itlbook._core.types import Array, Indices
from itlbook.inference._features import Landmarks, centre, unit_norm
from itlbook.inference._regression import KernelRidge
from itlbook.inference._units import columns
from itlbook.kernels._algebra import multiply
from itlbook.kernels._factors import Factor, Labels

# Hadamard powers of the median-bandwidth kernel: of all of C, and of each column alone.
_POWERS, CURVE_POWERS = (1 / 8, 1 / 2, 2, 8), (2, 16, 128)
_MOST_TERMS = 16  # of an additive model
# The ridge that predicts best leaves a bias that the two variables share. The residuals
# come from one that is this many times smaller.
_UNDERSMOOTHING = 30


class Fit:
    """The variables' `coordinates`, regressed on C with an intercept for each class.

    `views` are C under each scaling of its columns, and `groups` the independent units.
    `curves` are further models to choose from. The `tuned` smoother has the least
    cross-validated error. The `undersmoothed` one has less bias, and gives `residuals`.
    """

    def __init__(
        self,
        coordinates: list[Array],
        views: list[Factor],
        classes: Indices,
        groups: Indices,
        rng: np.random.Generator,
        curves: Sequence[Array] = (),
    ) -> None:
        self.classes, self.groups = classes, groups
        self.targets = [self.scaled(F) for F in coordinates]
        models = chain(_models(views, classes, rng), curves)
        self.regression = KernelRidge(models, classes, groups)
        self.tuned = self.regression.tuned(self.targets)
        self.undersmoothed = self.regression.tuned(self.targets, _UNDERSMOOTHING)
        self.residuals = [F - self.undersmoothed.fitted(F) for F in self.targets]
        # The share of the degrees of freedom that it uses.
        self.roughness = float(self.tuned.eigenvalues.sum() / len(groups))
        # The cross-validated error of the first variable; the second may be a label.
        centred = centre(coordinates[0], classes)
        free = len(classes) - classes.max() - self.tuned.eigenvalues.sum()
        self.error = np.square(centred - self.tuned.fitted(centred)).sum() / free**2

    def scaled(self, features: Array) -> Array:
        return unit_norm(centre(features, self.classes))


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
        fine = [[term.gaussian(power) for power in CURVE_POWERS] for term in each]
        interactions = joint[-1].gaussian(1 / 2)
        yield from (np.hstack([*F, interactions]) for F in zip(*fine, strict=True))
