"""Projection pursuit regression (Friedman and Stuetzle, 1981).

A kernel with one bandwidth cannot resolve a fine function of a combination of columns,
such as a risk score. Once its direction is known, it is a curve in one dimension.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import fft

from itlbook._core.types import Array
from itlbook.inference._features import Landmarks, linked, unit_norm
from itlbook.inference._fit import CURVE_POWERS, Fit
from itlbook.inference._regression import KernelRidge
from itlbook.inference._units import as_factor

_MOST_CURVES = 3
# Other directions count this much in a curve's kernel, to absorb an error in its own.
_SLACK = 0.03
_COSINES, _SIGNIFICANT = 64, 5.0  # of the smooth test; noise seldom scores above 4
_CONES = {1.0: 256} | dict.fromkeys([0.3, 0.15, 0.07, 0.03, 0.015], 32)


def curves(
    fit: Fit, points: Array, smooth: Array, rng: np.random.Generator
) -> list[Array]:
    """Models that add curves along directions in `points` to the `smooth` features.

    There is one for each power of the curves' kernel. There is none if no curve is
    needed, or if a few are not enough: half a fit would hide what it has missed.
    """
    if points.shape[1] < 2:
        return []
    models: list[Array] = []
    for _ in range(1 + _MOST_CURVES):
        regression = KernelRidge(models or [smooth], fit.classes, fit.groups)
        smoother = regression.tuned(fit.targets)
        residuals = linked([F - smoother.fitted(F) for F in fit.targets])
        score = partial(_smooth_test, residuals)
        along = best_projection(points, score, _CONES, _SIGNIFICANT / 2, rng)
        if score(along) < _SIGNIFICANT:
            return models
        curve = Landmarks.of(as_factor(np.column_stack([along, _SLACK * points])), rng)
        models = [
            np.hstack([models[k] if models else smooth, curve.gaussian(power)])
            for k, power in enumerate(CURVE_POWERS)
        ]
    return []


def best_projection(
    points: Array,
    score: Callable[[Array], float],
    cones: dict[float, int],
    promising: float,
    rng: np.random.Generator,
) -> Array:
    """The points along a direction that scores well, found by random search.

    `cones` says how many directions to try, in each of some narrowing cones around the
    best so far. The search gives up if none is `promising`.
    """
    best, d = np.zeros(points.shape[1]), points.shape[1]
    for cone, count in cones.items():
        tried = [best, *(best + cone * rng.normal(size=(count, d)) / d**0.5)]
        scores = [score(points @ v) for v in tried]
        best = unit_norm(tried[np.argmax(scores)])
        if max(scores) < promising:
            break
    return points @ best


def _smooth_test(residuals: Array, x: Array) -> float:
    """How clearly both columns follow x, in standard deviations.

    This is the adaptive Neyman test (Fan and Huang, 2001): the excess energy in the
    first k cosines, at the best k. Their variance 2k is padded, to steady a small k.
    """
    if not x.any():
        return 0.0
    cosines = fft.dct(residuals[np.argsort(x)], axis=0, norm="ortho")
    k = np.arange(1, 1 + min(len(x) // 4, _COSINES))
    excess = np.cumsum(len(x) * cosines[k].T ** 2 - 1, axis=1)
    return float(np.max(excess / np.sqrt(2 * k + 8), axis=1, initial=0).min())
