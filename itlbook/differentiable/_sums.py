"""Signed sums of the entropies of Hadamard products, with their inputs checked."""

import math
from dataclasses import replace
from functools import reduce
from typing import Any

from itlbook._core.options import check_orders
from itlbook.differentiable._arrays import (
    Tensor,
    as_option,
    as_real,
    framework_of,
    is_known,
    nan_unless,
    sample_shape,
)
from itlbook.differentiable._entropy import entropies
from itlbook.differentiable._gram import Gram, as_gram, check_same_samples, multiply
from itlbook.information._entropy import warn_saturated

# How far a diagonal may vary and count as constant: bfloat16's round-off.
_DIAGONAL_SLACK = 2.0**-6


def signed_sum(
    named: dict[str, Any],
    added: list[list[str]],
    taken: list[list[str]],
    alpha: Any,
    sample_weight: Any,
) -> Tensor:
    """The entropies of the `added` groups of variables, minus those of the `taken`."""
    orders, several = _read_orders(alpha)
    grams = {name: as_gram(A, name) for name, A in named.items()}
    shape = check_same_samples(grams)
    framework = next(iter(grams.values()))._framework
    xp = framework.xp
    dtypes = [x.dtype for G in grams.values() for x in G._numbers]
    dtype = reduce(xp.promote_types, dtypes or [framework.default_float()])
    weights = _weights(grams, shape, sample_weight, dtype)
    dtype = dtype if dtypes or sample_weight is None else weights.dtype
    if len(grams) > 1:
        grams = {name: _joinable(G, name) for name, G in grams.items()}

    def term(names: list[str]) -> Tensor:
        G = reduce(multiply, [grams[name] for name in names])
        if not G._numbers:  # labels alone are labels times a constant kernel
            G = replace(G, features=xp.ones_like(G._like, dtype=dtype)[..., None])
        found = entropies(G, weights, orders)
        if G.log is not None and not G.labels and orders[-1] >= 1:
            n = shape[-1] if weights is None else (weights > 0).sum(axis=-1)
            if _is_saturated(found[-1], n):
                warn_saturated(" * ".join(names))
        bits = xp.stack(found, axis=-1) if several else found[0]
        return xp.astype(bits, dtype, copy=False)

    total = reduce(xp.add, [term(names) for names in added])
    return reduce(xp.subtract, [term(names) for names in taken], total)


def _read_orders(alpha: Any) -> tuple[list[float], bool]:
    """The orders, and whether they came as a sequence."""
    several = isinstance(alpha, (list, tuple))
    listed = list(alpha) if several else [alpha]
    if listed and all(type(order) in (int, float) and order >= 0 for order in listed):
        return listed, several  # without NumPy, where torch.compile would break off
    orders = check_orders(alpha)
    return orders.reshape(-1).tolist(), orders.ndim > 0


def _weights(
    grams: dict[str, Gram], shape: tuple[int, ...], sample_weight: Any, dtype: Any
) -> Tensor:
    """The weight of each sample, at most 1 and 0 for padding; None if all are equal."""
    G = next(iter(grams.values()))
    xp = G._framework.xp
    masks = [A.mask for A in grams.values() if A.mask is not None]
    kept = reduce(xp.logical_and, masks) if masks else None
    if sample_weight is None:
        return kept
    name = "sample_weight"
    weights = as_real(as_option(sample_weight, name, G._like), name)
    sample_shape({"the sample": shape, name: weights.shape})
    weights = xp.astype(weights, xp.result_type(weights, dtype), copy=False)
    weights = weights if kept is None else xp.where(kept, weights, 0.0)
    largest = xp.max(G._framework.stop(weights), axis=-1, keepdims=True)
    return nan_unless((weights >= 0) & (weights < math.inf), weights / largest)


def _is_saturated(bits: Tensor, n: Any) -> bool:
    """As in NumPy: whether n ≥ 16 and the effective number of points is nearly n."""
    framework = framework_of(bits)
    if (known := framework.to_numpy(framework.stop(bits))) is None:
        return False
    n = n if isinstance(n, int) else framework.to_numpy(n)
    return bool(((2**known > 0.95 * n) & (n >= 16)).any())


def _joinable(G: Gram, name: str) -> Gram:
    """G, if its diagonal is constant; else an error, or NaN under a trace."""
    if G.entries is None and G.features is None:
        return G
    framework, diagonal = G._framework, 1.0
    xp = framework.xp
    if G.entries is not None:
        diagonal = xp.linalg.diagonal(framework.stop(G.entries))
    if G.features is not None:
        diagonal = diagonal * xp.sum(framework.stop(G.features) ** 2, axis=-1)
    kept = xp.isfinite(diagonal) if G.mask is None else G.mask
    low = xp.min(xp.where(kept, diagonal, math.inf), axis=-1, keepdims=True)
    high = xp.max(xp.where(kept, diagonal, 0.0), axis=-1, keepdims=True)
    varies = high - low > _DIAGONAL_SLACK * high
    if is_known(varies):
        raise ValueError(
            f"{name} must have a constant diagonal to be joined with another variable. "
            "Use the 'cosine' kernel instead of 'linear', or divide each entry by the "
            "square roots of its two diagonal entries."
        )
    if G.features is None:
        return replace(G, entries=nan_unless(~varies[..., None], G.entries))
    return replace(G, features=nan_unless(~varies[..., None], G.features))
