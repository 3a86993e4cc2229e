"""The public measures."""

import math
from collections.abc import Sequence
from typing import Any

from itlbook._core.errors import SaturationWarning, warn
from itlbook.differentiable._arrays import (
    Tensor,
    concatenate,
    is_known,
    shared_framework,
)
from itlbook.differentiable._kernels import as_samples, gram
from itlbook.differentiable._sums import signed_sum


def entropy(A: Any, *, alpha: Any = 1.0, sample_weight: Any = None) -> Tensor:
    """:func:`itlbook.entropy`, in bits, with gradients.

    Parameters
    ----------
    A : Gram or array of shape (..., n, n)
        From :func:`gram`, or positive semidefinite matrices of any trace.
    alpha : float or sequence of float, default=1
        The order, in [0, inf]. It is a constant: under ``jax.jit``, a static argument.
        Order 2 is the quickest, since it needs no eigenvalues.
    sample_weight : array of shape (..., n), optional
        Nonnegative weights. The positive ones have gradients, and may be learned.

    Returns
    -------
    Tensor or jax.Array of shape (...)
        A sequence of orders adds a last axis.

    Examples
    --------
    A step along the gradient spreads the points out.

    >>> import itlbook.differentiable as itd
    >>> def bits(x):
    ...     return itd.entropy(itd.gram(x, sigma=1.0))
    >>> import torch
    >>> x = torch.tensor([0.0, 0.5, 3.0], requires_grad=True)
    >>> bits(x).backward()
    >>> print(f"{bits(x):.2f} {bits(x + x.grad):.2f}")
    1.13 1.54
    >>> import jax
    >>> x = jax.numpy.array([0.0, 0.5, 3.0])
    >>> print(f"{bits(x):.2f} {bits(x + jax.grad(bits)(x)):.2f}")
    1.13 1.54
    """
    return signed_sum({"A": A}, [["A"]], [], alpha, sample_weight)


def joint_entropy(*As: Any, alpha: Any = 1.0, sample_weight: Any = None) -> Tensor:
    """:func:`itlbook.joint_entropy`, in bits, with gradients.

    Parameters
    ----------
    *As : Gram or array of shape (..., n, n)
        Matrices of the same samples, each with a constant diagonal.
    alpha, sample_weight
        As in :func:`entropy`.

    Returns
    -------
    Tensor or jax.Array of shape (...)
        A sequence of orders adds a last axis.

    Examples
    --------
    >>> import itlbook.differentiable as itd
    >>> def bits(y):
    ...     A, B = itd.gram(y // 2, "label"), itd.gram(y % 2, "label")
    ...     return itd.joint_entropy(A, B)
    >>> import torch
    >>> print(f"{bits(torch.tensor([0, 1, 2, 3])):.2f}")
    2.00
    >>> import jax.numpy as jnp
    >>> print(f"{bits(jnp.array([0, 1, 2, 3])):.2f}")
    2.00
    """
    named = _numbered(As)
    return signed_sum(named, [list(named)], [], alpha, sample_weight)


def conditional_entropy(
    A: Any, *, given: Any, alpha: Any = 1.0, sample_weight: Any = None
) -> Tensor:
    """:func:`itlbook.conditional_entropy`, in bits, with gradients.

    Parameters
    ----------
    A, given : Gram or array of shape (..., n, n)
        Matrices of the same samples, each with a constant diagonal. To condition on
        several variables, pass their product.
    alpha, sample_weight
        As in :func:`entropy`.

    Returns
    -------
    Tensor or jax.Array of shape (...)
        A sequence of orders adds a last axis.

    Examples
    --------
    >>> import itlbook.differentiable as itd
    >>> def bits(x):
    ...     L, K = itd.gram(x > 1, "label"), itd.gram(x, sigma=1.0)
    ...     return itd.conditional_entropy(L, given=K)
    >>> import torch
    >>> print(f"{bits(torch.tensor([0.0, 0.1, 2.0, 2.1])):.3f}")
    0.015
    >>> import jax.numpy as jnp
    >>> print(f"{bits(jnp.array([0.0, 0.1, 2.0, 2.1])):.3f}")
    0.015
    """
    named = {"A": A, "given": given}
    return signed_sum(named, [list(named)], [["given"]], alpha, sample_weight)


def mutual_information(
    A: Any, B: Any, *, given: Any = None, alpha: Any = 1.0, sample_weight: Any = None
) -> Tensor:
    """:func:`itlbook.mutual_information`, in bits, with gradients.

    Parameters
    ----------
    A, B : Gram or array of shape (..., n, n)
        Matrices of the same samples, each with a constant diagonal.
    given : Gram or array of shape (..., n, n), optional
        A third variable, to condition on.
    alpha, sample_weight
        As in :func:`entropy`.

    Returns
    -------
    Tensor or jax.Array of shape (...)
        A sequence of orders adds a last axis.

    Examples
    --------
    Two layers at once, of which only the first separates the classes.

    >>> import itlbook.differentiable as itd
    >>> layers, y = [[0.0, 0.0, 9.0, 9.0], [0.0, 1.0, 0.0, 2.0]], [0, 0, 1, 1]
    >>> def report(layers, y):
    ...     K, L = itd.gram(layers[..., None], sigma=1.0), itd.gram(y, "label")
    ...     print(*(f"{bits:.2f}" for bits in itd.mutual_information(K, L)))
    >>> import torch
    >>> report(torch.tensor(layers), torch.tensor(y))
    1.00 0.30
    >>> import jax.numpy as jnp
    >>> report(jnp.array(layers), jnp.array(y))
    1.00 0.30
    """
    if given is None:
        named, added, taken = {"A": A, "B": B}, [["A"], ["B"]], [["A", "B"]]
    else:
        named = {"A": A, "B": B, "given": given}
        added, taken = [["A", "given"], ["B", "given"]], [["given"], list(named)]
    return signed_sum(named, added, taken, alpha, sample_weight)


def total_correlation(*As: Any, alpha: Any = 1.0, sample_weight: Any = None) -> Tensor:
    """:func:`itlbook.total_correlation`, in bits, with gradients.

    Parameters
    ----------
    *As : Gram or array of shape (..., n, n)
        Matrices of the same samples, each with a constant diagonal.
    alpha, sample_weight
        As in :func:`entropy`.

    Returns
    -------
    Tensor or jax.Array of shape (...)
        A sequence of orders adds a last axis.

    Examples
    --------
    >>> import itlbook.differentiable as itd
    >>> import torch
    >>> bit = itd.gram(torch.tensor([0, 1]), "label")
    >>> print(f"{itd.total_correlation(bit, bit, bit):.2f}")
    2.00
    >>> import jax.numpy as jnp
    >>> bit = itd.gram(jnp.array([0, 1]), "label")
    >>> print(f"{itd.total_correlation(bit, bit, bit):.2f}")
    2.00
    """
    named = _numbered(As)
    singles = [[name] for name in named]
    return signed_sum(named, singles, [list(named)], alpha, sample_weight)


def divergence(
    X: Any, Y: Any, kernel: str = "gaussian", *, alpha: Any = 1.0, **params: Any
) -> Tensor:
    """The Jensen-Rényi divergence between two samples, in bits, with gradients.

    It is the mutual information between a row of the pooled data and the sample, X or
    Y, that it came from. Each sample has weight 1/2, whatever its size. At order 1 the
    divergence lies between 0 and 1; at other orders it may not.

    Parameters
    ----------
    X, Y : Tensor or jax.Array of shapes (..., n, d) and (..., m, d)
        One row per sample. For ``"label"``, classes of shapes (..., n) and (..., m).
    kernel, **params
        As in :func:`gram`. The default ``sigma`` is the pooled median distance.
    alpha
        As in :func:`entropy`.

    Returns
    -------
    Tensor or jax.Array of shape (...)
        A sequence of orders adds a last axis.

    Warns
    -----
    SaturationWarning
        If a gradient is needed, and the samples are too far apart to give one.

    Examples
    --------
    >>> import itlbook.differentiable as itd
    >>> import torch
    >>> X = torch.tensor([0.0, 1.0, 2.0])
    >>> print(*(f"{itd.divergence(X, X + gap, sigma=1.0):.2f}" for gap in (1, 100)))
    0.25 1.00
    >>> import jax.numpy as jnp
    >>> X = jnp.array([0.0, 1.0, 2.0])
    >>> print(*(f"{itd.divergence(X, X + gap, sigma=1.0):.2f}" for gap in (1, 100)))
    0.25 1.00
    """
    framework = shared_framework({"X": X, "Y": Y})
    xp = framework.xp
    if "mask" in params:
        raise TypeError("divergence takes no mask; drop the padding from X and Y.")
    P, Q = as_samples(X, "X", kernel), as_samples(Y, "Y", kernel)
    if P.shape[-1] != Q.shape[-1]:
        raise ValueError(
            "X and Y must be samples with the same columns; got shapes "
            f"{tuple(X.shape)} and {tuple(Y.shape)}."
        )
    pool = concatenate(P, Q, axis=-2)
    K = gram(pool[..., 0] if kernel == "label" else pool, kernel, **params)
    ones = [xp.ones_like(Z[(0,) * (Z.ndim - 2)][:, 0], dtype=xp.bool) for Z in (P, Q)]
    origin = xp.concat([ones[0], ~ones[1]])
    # Under torch.jit.trace the sizes are tensors, and may differ in a later call.
    n, m = P.shape[-2], Q.shape[-2]
    weights = None if isinstance(n, int) and n == m else origin * m + ~origin * n
    named = {"the pool": K, "origin": gram(origin, "label")}
    if K.log is not None and not framework.is_constant(K.log):
        closest = xp.max(framework.stop(K.log)[..., :n, n:], axis=(-2, -1))
        if is_known(closest < math.log(0.01)):
            warn(
                "No row of X resembles any row of Y, so their divergence is saturated "
                "at 1 bit, and has almost no gradient. Use a larger sigma (or t).",
                SaturationWarning,
            )
    return signed_sum(named, [[name] for name in named], [list(named)], alpha, weights)


def _numbered(As: Sequence[Any]) -> dict[str, Any]:
    if not As:
        raise TypeError("As is empty; pass one Gram matrix for each variable.")
    return {f"As[{index}]": A for index, A in enumerate(As)}
