"""The columns behind a matrix, and the matrix with their units removed."""

from dataclasses import replace
from functools import partial

import numpy as np

from itlbook._core.stored import transformed
from itlbook._core.types import Array
from itlbook.kernels._algebra import multiply, parts_of
from itlbook.kernels._columns import GAP, Columns
from itlbook.kernels._distances import cityblock_distances, squared_distances
from itlbook.kernels._factors import Factor, Labels, Radial

# More columns than this may be an embedding, whose spreads say which columns matter.
FEW_COLUMNS = 10
_SAME_UNIT = 3.0  # the ratio of spreads below which an embedding is left as it is
_MOST_ENTRIES, _QUANTILES = 2**20, 64  # from which the spreads are estimated
_MOST_COLUMNS = 64  # that are looked at one by one
_WILD = 8  # spreads from the median, beyond which a value is an outlier


def scalings(factor: Factor) -> list[Factor]:
    """The variable with each column over its spread; then an embedding as it is."""
    standard, original = [], []
    for part in parts_of(factor):
        scaled = kept = part
        if isinstance(part, Radial) and _has_units(part):
            spreads = _spreads(part)
            is_few = len(spreads) <= FEW_COLUMNS
            if is_few or spreads.max() > _SAME_UNIT * spreads.min():
                points = transformed(part.points, partial(np.multiply, 1 / spreads))
                scaled = replace(part, points=points, rate=part.rate / len(spreads))
                kept = scaled if is_few else part
        standard.append(scaled)
        original.append(kept)
    if standard == original:
        return [multiply(*standard)]
    return [multiply(*standard), multiply(*original)]


def columns(factor: Factor) -> list[Factor]:
    """Factors whose product is the variable: one for each column, if they are few."""
    found: list[Factor] = []
    for part in parts_of(factor):
        if isinstance(part, Columns):
            found += [
                Labels(np.unique(x, return_inverse=True)[1])
                if is_label
                else Columns.of(x[:, None], np.array([False]), part.rate)
                for x, is_label in zip(part.points.T, part.is_label, strict=True)
            ]
        elif (
            isinstance(part, Radial)
            and _has_units(part)
            and part.points.shape[1] <= _MOST_COLUMNS
        ):
            found += [replace(part, points=x[:, None]) for x in part.points[:].T]
        else:
            found.append(part)
    return found


def euclidean(factor: Factor, wild: float = _WILD) -> Factor:
    """The variable with its quantities on straight axes, clipped at `wild` spreads.

    A table is always clipped, since it may hold codes such as -9999.
    """
    parts: list[Factor] = []
    for part in parts_of(factor):
        if isinstance(part, Columns):
            coded = part.is_label | (abs(part.points) >= GAP)
            labels = np.where(coded, part.points, 0)
            numbers = np.where(coded, 0, part.points).clip(-_WILD, _WILD)
            parts.append(Columns.of(labels, np.ones_like(part.is_label), part.rate))
            parts.append(Radial(numbers, squared_distances, part.rate / 2))
        elif isinstance(part, Radial) and _has_units(part):
            reach = wild * _spreads(part)
            clip = partial(np.clip, a_min=-reach, a_max=reach)
            parts.append(
                Radial(transformed(part.points, clip), squared_distances, part.rate)
            )
        else:
            parts.append(part)
    return multiply(*parts)


def as_factor(points: Array) -> Factor:
    return Radial(points, squared_distances, 1.0)


def _has_units(part: Radial) -> bool:
    """Sparse counts and points on the simplex have one unit for all their columns."""
    on_vectors = part.distance in (squared_distances, cityblock_distances)
    return on_vectors and isinstance(part.points[:1], np.ndarray)


def _spreads(part: Radial) -> Array:
    """The median nonzero distance in each column; a typical one if it has none."""
    n, d = part.points.shape
    # Evenly spaced rows could all be alike, as in pairs; steps of √2 n have no period.
    some = np.arange(min(n, _MOST_ENTRIES // d + 2))
    if len(some) < n:
        some = np.sort(some * 2**0.5 % 1 * n).astype(np.intp)
    points = part.points[some]
    places = np.linspace(0, len(points) - 1, min(len(points), _QUANTILES))
    quantiles = np.sort(points, axis=0)[places.round().astype(int)]
    low, high = np.triu_indices(len(quantiles))
    distances = np.sort(quantiles[high] - quantiles[low], axis=0)
    middle = (np.sum(distances == 0, axis=0) + len(distances) - 1) // 2
    spreads = distances[middle, np.arange(d)]
    typical = np.median(spreads[spreads > 0]) if spreads.any() else 1.0
    return np.where(spreads > 0, spreads, typical)
