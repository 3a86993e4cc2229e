"""The entropy of a weighted Gram, differentiated without eigenvectors' derivatives.

For A = V diag(λ) Vᵀ, the gradient of a function of λ is V diag(its slopes) Vᵀ, which
stays finite where eigenvalues tie (Lewis, 1996, Derivatives of spectral functions).
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from itlbook.differentiable._arrays import Tensor, framework_of, nan_unless
from itlbook.differentiable._blocks import blocks
from itlbook.differentiable._distances import is_moderate, log_gaussian
from itlbook.differentiable._gram import Gram, exponential
from itlbook.information._renyi import LN2, renyi, slopes

# A spectrum with more negative mass than this is not a Gram matrix's, even in bfloat16.
_MOST_NEGATIVE = 0.02


def entropies(G: Gram, weights: Tensor, orders: list[float]) -> list[Tensor]:
    """The entropy at each order. Equal weights may be given as None."""
    framework = G._framework
    xp = framework.xp
    G = _in_double(G, min(orders)) if min(orders) < 1 else G
    weights = None if weights is None else xp.astype(weights, G._like.dtype)
    if all(alpha == 2 for alpha in orders):
        return [_second_order(blocks(G, weights))] * len(orders)
    is_plain = weights is None and len(G._numbers) + len(G.labels) == len(orders) == 1
    if is_plain and G.points is not None and is_moderate(G.points):
        return [_gaussian_entropy(G, orders[0])]
    stacks = blocks(G, weights)
    has_gradient = not framework.is_constant(stacks[0])
    solved = [_solve(framework.stop(A), has_gradient) for A in stacks]
    flat = [v.reshape(*v.shape[:-2], v.shape[-2] * v.shape[-1]) for v, _ in solved]
    values, side = xp.concat(flat, axis=-1), max(A.shape[-1] for A in stacks)
    found = []
    for alpha in orders:
        bits, slope = _on_spectrum(values, alpha, side)
        for A, (own, V) in zip(stacks, solved, strict=True) if has_gradient else ():
            size = own.shape[-2] * own.shape[-1]
            part, slope = slope[..., :size].reshape(own.shape), slope[..., size:]
            gradient = framework.product(V * part[..., None, :], V.mT)
            bits = framework.with_slope(bits, A, gradient)
        found.append(bits)
    return found


def _gaussian_entropy(G: Gram, alpha: float) -> Tensor:
    """The entropy of a plain Gaussian matrix K, with the chain rule written out.

    With M = K ∘ (the gradient in K), that in x_i is 2 Σ_j M_ij (x_j - x_i).
    """
    framework = G._framework
    K, X = exponential(framework.stop(G.log)), framework.stop(G.points)
    values, V = framework.eigh(K, vectors=not framework.is_constant(G.points))
    bits, slope = _on_spectrum(values, alpha, K.shape[-1])
    if V is None:
        return bits
    M = framework.product(V * slope[..., None, :], V.mT)
    M *= K
    half = framework.product(M, X) - M.sum(axis=-1, keepdims=True) * X
    return framework.with_slope(bits, G.points, half + half)


def _in_double(G: Gram, alpha: float) -> Gram:
    """G in float64 if possible: orders below 1 give weight to small eigenvalues."""
    xp = G._framework.xp
    if G.entries is not None:
        return G  # they have been rounded already
    if G._framework.has_double(G._like):
        parts = {"log": G.log, "features": G.features, "points": G.points}
        wide = {k: xp.astype(x, xp.float64) for k, x in parts.items() if x is not None}
        G = replace(G, **wide)
        return G if G.points is None else replace(G, log=log_gaussian(G.points))
    if alpha < 0.5 and G._like.shape[-1] > 1:  # labels alone have one exact column
        raise ValueError(
            f"alpha={alpha} needs float64. Use an order of 0.5 or more; or in JAX set "
            "jax_enable_x64, and in PyTorch move the data to the CPU."
        )
    return G


def _second_order(stacks: list[Tensor]) -> Tensor:
    """Order 2 needs no eigenvalues: their squares add up to those of the entries."""
    trace: Tensor = sum(A.diagonal(0, -2, -1).sum(axis=(-2, -1)) for A in stacks)
    xp, scale = framework_of(trace).xp, 1 / trace[..., None, None, None]
    squares = sum(xp.square(A * scale).sum(axis=(-3, -2, -1)) for A in stacks)
    return nan_unless(trace > 0, 0.0 - xp.log2(squares))


def _solve(A: Tensor, vectors: bool) -> tuple[Tensor, Tensor]:
    """The eigenvalues of constant matrices, and their eigenvectors if wanted."""
    framework = framework_of(A)
    if A.shape[-1] == 1:
        return A[..., 0], framework.xp.ones_like(A)
    # A solver may raise on NaN, or ignore it, so it is put back afterwards.
    values, V = framework.eigh(framework.xp.nan_to_num(A, posinf=0, neginf=0), vectors)
    return values + 0 * A.sum(axis=(-2, -1))[..., None], V


def _on_spectrum(values: Tensor, alpha: float, side: int) -> list[Tensor]:
    """`_bits_and_slopes`, by NumPy if possible, which is quicker on so few numbers."""
    framework = framework_of(values)
    xp, dtype = framework.xp, values.dtype
    # In float64 the noise floor is that of `itlbook.entropy`: low orders depend on it.
    noise = float(xp.finfo(dtype).eps) * (side + 16 if dtype == xp.float64 else 1)
    if (known := framework.to_numpy(values)) is None:
        return _bits_and_slopes(values, alpha, noise * (side > 1), xp)
    with np.errstate(all="ignore"):
        found = _bits_and_slopes(known, alpha, noise * (side > 1), np)
    return [framework.constant(x, values, dtype) for x in found]


def _bits_and_slopes(values: Any, alpha: float, noise: float, xp: Any) -> list[Any]:
    """The entropy of a spectrum of any sum, and its slope in each eigenvalue."""
    trace = values.sum(axis=-1, keepdims=True)
    negative = (abs(values).sum(axis=-1, keepdims=True) - trace) / 2
    p = values / xp.where(negative < _MOST_NEGATIVE * trace, trace, math.nan)
    floor = noise * xp.amax(p, axis=-1, keepdims=True)
    p = p * (p > floor)
    p = p / p.sum(axis=-1, keepdims=True)
    # The slope at 0 is infinite. From order 1 up, the slope at the floor replaces it.
    lifted = p + (p == 0) * (floor + (floor == 0))
    if alpha == 1:
        bits = 0.0 - (p * (logs := xp.log2(lifted))).sum(axis=-1)
        return [bits, (logs + bits[..., None]) / -trace]
    bits = renyi(p, alpha, xp) + 0 * floor[..., 0]  # order 0 would overlook NaN
    if alpha > 1.25:
        # Relative to the largest, no power overflows, up to α = inf. Its own ratio
        # must be exactly 1, which a compiler's division does not promise.
        top = xp.amax(p, axis=-1, keepdims=True) * (1 - 4 * xp.finfo(p.dtype).eps)
        powers = (p / top).clip(max=1) ** (alpha - 1)
        factor = (1 if alpha == math.inf else alpha / (alpha - 1)) / LN2
        slope = (1 - powers / (powers * p).sum(axis=-1, keepdims=True)) * factor
    else:
        slope = slopes(lifted, bits[..., None], alpha, xp)
        slope = slope if alpha > 1 else slope * (p > 0)
    return [bits, slope / trace]
