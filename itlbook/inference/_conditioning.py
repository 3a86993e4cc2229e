"""Holding a variable C fixed, so that a conditional test becomes an ordinary one.

If C is a label, shuffling within its classes gives an exact test. If C has numbers, no
two samples may share its value, so the test is approximate, and takes four steps:

1. Regress the coordinates of A and of B on C, and keep the residuals, much as the
   kernel conditional independence test does (Zhang et al., 2011). Where both jump, the
   two sides of the edge become classes, and the regression is fitted again. Any fine
   curve that both follow along a direction in C is added last.
2. Check the fit. If neighbours in C still have similar residuals in both variables,
   the regression has missed part of C, and the test cannot answer. Even a good fit
   has weak spots, so rows count less where both variables fit badly.
3. The residuals may still vary with C in spread or shape. So shuffle them only among
   neighbours in C: a local permutation test (Kim et al., 2022).
4. Residuals of one regression covary more than shuffled ones do, even under the null
   hypothesis. `Smoother.inflation` is the ratio, and `HSIC.deflated` divides by it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from itlbook._core.labels import join_codes
from itlbook._core.types import Array, Indices
from itlbook.inference._edges import Edges
from itlbook.inference._features import (
    Landmarks,
    centre,
    means,
    principal_basis,
    unit_norm,
)
from itlbook.inference._fit import Fit
from itlbook.inference._misfit import lacks_fit
from itlbook.inference._order import Ranks, is_serial, leading_coordinates
from itlbook.inference._pursuit import curves
from itlbook.inference._regression import Smoother
from itlbook.inference._units import as_factor, euclidean, scalings
from itlbook.kernels._algebra import multiply, split_labels
from itlbook.kernels._columns import hold_labels
from itlbook.kernels._factors import Factor, Labels
from itlbook.kernels._gram import to_matrix

# A Hadamard power at which features are nearly the coordinates, with outliers bounded.
_WIDE = 1 / 32
_MOST_FITS = 8  # after the first; each may add an edge across every column
_LARGEST_ERROR_RATIO = 0.85  # of a fit with a real edge, to one that lacks it
_ROUGH = 0.15  # a fit that is rougher is poor in the thinly sampled corners of C
# The cap on a local variance over the median, so that no row's weight is under 1/16.
# Rare events exceed it even where the fit is good.
_LARGEST_VARIANCE_RATIO = 4.0
LARGEST_STRATUM = 8  # rows
# In the search for neighbours, the weights of C itself and of the residuals' predicted
# shape. The predicted means of A and B have weight 1.
_GIVEN_WEIGHT, _SHAPE_WEIGHT = 0.7, 2.0


@dataclass
class Condition:
    """What is held fixed: classes exactly, and any numbers by regression."""

    classes: Indices
    smoother: Smoother | None = None
    # Neighbours are close in these coordinates: C, and what it predicts of A and B.
    matching: Array | None = None
    fit_residuals: list[Array] | None = None  # of A and B, for checks and weights
    prognosis: Smoother | None = None  # on the values predicted for A
    lack_of_fit: bool = False
    has_weak_spots: bool = False  # beside an edge, or where a rough fit has few rows

    def residualise(self, features: Array) -> Array:
        """Features less what the condition predicts of them."""
        centred = centre(features, self.classes)
        return centred - self.smoother.fitted(centred) if self.smoother else centred

    def residual_variable(self, variable: Factor, rng: np.random.Generator) -> Factor:
        """A new variable: what the condition leaves unexplained of this one."""
        if self.smoother is not None:
            return as_factor(self.residualise(_coordinates(variable, rng)))
        # Classes may lie far apart, so a wide kernel bounds the outliers instead.
        unclipped = Landmarks.of(euclidean(variable, wild=np.inf), rng)
        return as_factor(self.residualise(unclipped.gaussian(_WIDE)))

    def neighbourhoods(self, largest: int) -> Indices:
        """The classes, with each cut into sets of at most `largest` neighbours."""
        if self.matching is None:
            return self.classes
        return split(self.matching, self.classes, largest)

    def weights(self) -> Array | float:
        """A column of row weights, which are all 1 unless the fit has weak spots.

        A row then counts less where both variables' residuals have a local variance
        above its median.
        """
        if self.fit_residuals is None or not self.has_weak_spots:
            return 1.0
        strata, ratios = self.neighbourhoods(LARGEST_STRATUM), []
        for F in self.fit_residuals:
            squares = np.square(centre(F, strata)).sum(axis=1, keepdims=True)
            variances = means(squares, strata)[strata] + 1e-12
            ratios.append(variances / np.median(variances))
        return np.min(ratios, axis=0).clip(1, _LARGEST_VARIANCE_RATIO) ** -2


def hold_fixed(
    given: Factor, variables: list[Factor], groups: Indices, rng: np.random.Generator
) -> Condition:
    """Learn what `given` predicts of the variables. Only `groups` are independent."""
    classes, numbers = _labels_and_numbers(given)
    if numbers is None:
        return Condition(classes)
    views = scalings(numbers)
    C = Landmarks.of(views[0], rng)
    # If the numbers take few values, each shared by many groups, they act as labels.
    codes = join_codes([classes, C.distances.argmin(axis=1)])
    if LARGEST_STRATUM * codes.max() <= groups.max() and not C.distances.min(1).any():
        return Condition(codes)

    coordinates = [_coordinates(scalings(v)[0], rng) for v in variables]
    axes, points = Ranks.of(numbers).values, _coordinates(views[0], rng)
    points = leading_coordinates(points) * len(points) ** 0.5
    # Groups are independent, so only ungrouped rows can form one series.
    serial = groups.max() + 1 == len(groups) and is_serial(points, 0 * groups)

    # Steps 1 and 2: regress and check the fit, for as long as new edges are found.
    fit = Fit(coordinates, views, classes, groups, rng)
    lack_of_fit = lacks_fit(fit, C, serial, rng)
    for _ in range(_MOST_FITS):
        edges = Edges(fit.targets, fit.tuned, fit.classes)
        if not (sides := edges.axis_aligned(axes) or edges.oblique(points, rng)):
            break
        finer = Fit(coordinates, views, join_codes([fit.classes, *sides]), groups, rng)
        # False edges could hide a lack of fit, so they must clearly lower the error.
        if lack_of_fit and finer.error > _LARGEST_ERROR_RATIO * fit.error:
            break
        fit, lack_of_fit = finer, lacks_fit(finer, C, serial, rng)
    # Curves come last, since one would blur an edge and so hide it.
    if models := curves(fit, points, C.gaussian(1 / 2), rng):
        fit = Fit(coordinates, views, fit.classes, groups, rng, models)
        lack_of_fit = lacks_fit(fit, C, serial, rng)

    is_rough = fit.roughness > _ROUGH and points.shape[1] > 1
    return Condition(
        fit.classes,
        fit.undersmoothed,
        _matching(fit, C, rng),
        fit.residuals,
        _prognosis(fit, rng),
        lack_of_fit,
        has_weak_spots=is_rough or fit.classes.max() > classes.max(),
    )


def _prognosis(fit: Fit, rng: np.random.Generator) -> Smoother:
    """A regression on what C predicts of A: the prognostic score (Hansen, 2008)."""
    predicted = Landmarks.of(as_factor(fit.tuned.fitted(fit.targets[0])), rng)
    values, vectors = principal_basis(centre(predicted.gaussian(1), fit.classes))
    return Smoother(vectors, values / (values + 1))


def _matching(fit: Fit, C: Landmarks, rng: np.random.Generator) -> Array:
    """Step 3: the coordinates in which rows must be close, to trade places.

    They must agree most in what C predicts: the means, and the shape of the residuals,
    which their kernel features describe.
    """
    shapes = [
        fit.scaled(Landmarks.of(as_factor(F), rng).gaussian(1)) for F in fit.residuals
    ]
    of_shape = fit.regression.tuned(shapes)
    matching = [_GIVEN_WEIGHT * fit.scaled(C.gaussian(_WIDE))]
    matching += [fit.tuned.fitted(F) for F in fit.targets]
    matching += [_SHAPE_WEIGHT * of_shape.fitted(F) for F in shapes]
    return np.hstack(matching)


def _labels_and_numbers(given: Factor) -> tuple[Indices, Factor | None]:
    if not given.psd:  # a plain array, whose blocks of nonzeros may be classes
        _, components = connected_components(to_matrix(given) != 0, directed=False)
        given = multiply(given, Labels(components.astype(np.intp)))
    labels, numbers = split_labels(hold_labels(given))
    return np.zeros(len(given), np.intp) if labels is None else labels.codes, numbers


def _coordinates(variable: Factor, rng: np.random.Generator) -> Array:
    """Linear features: in others, f(C) + noise would not split into two terms."""
    return Landmarks.of(euclidean(variable), rng).linear()


def split(points: Array, parts: Indices, largest: int) -> Indices:
    """The leaves of a principal direction tree (Verma, Kpotufe and Dasgupta, 2009).

    A part of more than `largest` rows is cut across its first principal axis, near the
    median, but never between equal points.
    """
    pending, leaves, count = Labels(parts).classes(), np.empty_like(parts), 0
    while pending:
        rows = pending.pop()
        if len(rows) > largest:
            along = _first_component(points[rows] - points[rows].mean(axis=0))
            order = np.argsort(along)
            gaps = 1 + np.flatnonzero(np.diff(along[order]) > 1e-10)
            if len(gaps):
                cut = gaps[np.abs(gaps - len(rows) / 2).argmin()]
                pending += np.split(rows[order], [cut])
                continue
        leaves[rows], count = count, count + 1
    return leaves


def _first_component(centred: Array) -> Array:
    direction = centred[np.einsum("ij,ij->i", centred, centred).argmax()]
    for _ in range(8):  # the power method; a rough answer will do
        direction = unit_norm(centred @ direction @ centred)
    return centred @ direction
