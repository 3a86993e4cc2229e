"""Distances between rows that stay accurate in float32, and their median."""

import math

from itlbook._core.types import DOUBLE
from itlbook.differentiable._arrays import Tensor, first_row, framework_of, magnitude


def is_moderate(points: Tensor) -> bool:
    """Whether the points can be read, and no coordinate exceeds 16 bandwidths.

    Differences of such points lose at most one digit, and all of them are finite.
    """
    framework = framework_of(points)
    if 0 in points.shape:
        return False
    largest = framework.to_numpy(abs(framework.stop(points)).max())
    return largest is not None and float(largest) < 16


def centred(X: Tensor) -> Tensor:
    """X minus the row that is nearest to the mean, which changes no distance.

    One outlier would move the mean itself far from all the other rows.
    """
    framework = framework_of(X)
    xp, fixed = framework.xp, framework.stop(X)
    offsets = abs(fixed - fixed.mean(axis=-2, keepdims=True)).sum(axis=-1)[..., None]
    return X - first_row(X, offsets == xp.min(offsets, axis=-2, keepdims=True))


def log_gaussian(X: Tensor, exact_ties: bool = True) -> Tensor:
    """-|x - y|² / 2 for centred rows, and if asked, exactly 0 between equal ones.

    xy - |x|²/2 - |y|²/2 cancels between near neighbours, so it needs spare digits.
    """
    framework = framework_of(X)
    xp = framework.xp
    if X.dtype == xp.float64 or not framework.has_double(X):
        return _on_a_grid(X)
    # Slightly shrunk norms make the entries that are only round-off positive.
    log = xp.astype(_expansion(xp.astype(X, xp.float64), 1 - 32 * DOUBLE), X.dtype)
    # The positive part is subtracted as a constant, which changes no derivative.
    return log - framework.stop(log).clip(min=0) if exact_ties else log


def _expansion(X: Tensor, shrink: float = 1.0) -> Tensor:
    """xy - |x|²/2 - |y|²/2."""
    halves = (X * X).sum(axis=-1, keepdims=True) * (-shrink / 2)
    log = framework_of(X).inner(X, X)
    log += halves
    log += halves.mT
    return log


def _on_a_grid(X: Tensor) -> Tensor:
    """`log_gaussian` when no more precise type is available.

    Each row is split into a point c of a grid, coarse enough for the expansion to be
    exact, and a small rest. Then |Δx|² = |Δc|² + Δ(x - c)·Δ(x + c), and only the small
    term is rounded.
    """
    framework = framework_of(X)
    xp, fixed = framework.xp, framework.stop(X)
    eps = float(xp.finfo(X.dtype).eps)
    longest = magnitude(xp.sum(fixed * fixed, axis=-1, keepdims=True))
    step = 2.0 ** xp.ceil(xp.log2(longest) / 2 + math.log2(4 * eps) / 2)
    coarse = xp.round(fixed / step) * step
    rest, both = (X - coarse) / 2, X + coarse
    own = -xp.sum(rest * both, axis=-1, keepdims=True)
    ones = xp.ones_like(own)
    log = _expansion(coarse) + framework.inner(
        xp.concat([rest, both, own, ones], axis=-1),
        xp.concat([both, rest, ones, own], axis=-1),
    )
    noise = 32 * eps * xp.sum(abs(framework.stop(rest * both)), axis=-1, keepdims=True)
    return log - framework.stop(xp.where(log >= -noise, log, 0.0))


def median_distance(distances: Tensor, degree: int, mask: Tensor | None) -> Tensor:
    """The median nonzero distance, or 1 if there is none, from their powers `degree`.

    It has a gradient, so that the default bandwidth follows the data's scale.
    """
    framework = framework_of(distances)
    xp = framework.xp
    if mask is not None:
        distances = distances * (mask[..., :, None] & mask[..., None, :])
    *batch, n, _ = distances.shape
    pairs = xp.reshape(xp.triu(distances, k=1), (*batch, n * n))
    fixed = framework.stop(pairs)
    lower = framework.lower_median(fixed)[..., None]
    above = fixed > lower
    count = xp.sum(fixed > 0, axis=-1, keepdims=True)
    following = xp.min(xp.where(above, fixed, math.inf), axis=-1, keepdims=True)
    is_split = 2 * xp.sum(above, axis=-1, keepdims=True) == count
    upper = xp.where(is_split, following, lower)

    def with_gradient(value: Tensor) -> Tensor:
        tied = xp.astype(fixed == value, fixed.dtype)
        total = xp.sum(tied * pairs, axis=-1, keepdims=True)
        mean = total / xp.sum(tied, axis=-1, keepdims=True).clip(min=1)
        return xp.where(count > 0, mean, 1.0) ** (1 / degree)

    return (with_gradient(lower) + with_gradient(upper)) / 2
