"""`gram`, and the named kernels that have gradients."""

import math
from numbers import Real
from typing import Any

from itlbook._core.options import check_choice, check_positive
from itlbook.differentiable._arrays import (
    Tensor,
    as_option,
    as_real,
    batch_shape,
    first_row,
    framework_of,
    is_known,
    magnitude,
    nan_unless,
    root,
    sample_shape,
    shared_framework,
)
from itlbook.differentiable._distances import (
    centred,
    is_moderate,
    log_gaussian,
    median_distance,
)
from itlbook.differentiable._gram import Gram
from itlbook.kernels._named import make_kernel

_KERNELS = ("gaussian", "laplacian", "linear", "cosine", "label", "hellinger")


def gram(X: Any, kernel: str = "gaussian", *, mask: Any = None, **params: Any) -> Gram:
    """The Gram matrices of a batch of samples, as a function with gradients.

    Parameters
    ----------
    X : Tensor or jax.Array of shape (..., n, d) or (n,)
        One row per sample. For ``"label"``, classes of shape (..., n).
    kernel : str, default="gaussian"
        ``"gaussian"``, ``"laplacian"``, ``"linear"``, ``"cosine"``, ``"label"`` or
        ``"hellinger"``, as :func:`itlbook.gram` defines them. Under ``"cosine"`` and
        ``"hellinger"``, rows of zeros have similarity 1 to each other, and are
        orthogonal to all other rows.
    mask : array of shape (..., n), optional
        True or 1 for a real row, and False or 0 for padding. Padding may hold anything,
        even NaN: it is left out of every measure, and its gradient is zero.
    **params
        ``sigma``, or ``t`` for ``"hellinger"``: a number, or an array, which may be
        learned. Shape (..., 1) gives one value for each matrix. For ``sigma``, shape
        (..., d) gives one value for each column.

    Returns
    -------
    Gram
        It has ``*`` and ``**`` as :class:`itlbook.Gram` does, ``.shape``, ``.params``,
        and ``.matrix`` for the entries.

    Notes
    -----
    ``sigma`` defaults to each matrix's median distance, and the gradient passes through
    that median, so a loss cannot gain by shrinking or stretching the data. A fixed
    ``sigma`` is faster, and makes the loss depend on the scale of the data.

    Examples
    --------
    >>> import itlbook.differentiable as itd
    >>> def report(x):
    ...     K = itd.gram(x, mask=[1, 1, 1, 0])
    ...     print(f"{K.params['sigma'][0]:.2f} {K.matrix[0, 1]:.2f}")
    >>> import torch
    >>> report(torch.tensor([0.0, 1.0, 3.0, 99.0]))
    2.00 0.88
    >>> import jax.numpy as jnp
    >>> report(jnp.array([0.0, 1.0, 3.0, 99.0]))
    2.00 0.88
    """
    check_choice(kernel, "kernel", _KERNELS)
    named: Any = make_kernel(kernel, params)
    rows = as_samples(X, "X", kernel)
    framework_of(X).register(Gram)
    if mask is not None:
        mask = _read_mask(mask, rows)
        real = mask[..., None]  # padding becomes a real row, which every kernel accepts
        rows = framework_of(X).xp.where(real, rows, first_row(rows, real))
    if kernel == "label":  # X is untouched if possible, so that jit can read a constant
        return _labels(X if mask is None else rows[..., 0], mask)
    if kernel in ("linear", "cosine"):
        return Gram(features=rows if kernel == "linear" else _unit(rows), mask=mask)
    if kernel == "hellinger":
        # 1 - cos θ is half the squared distance between the square roots.
        points = centred(_unit(root(rows))) / _width(named.t, "t", rows, 1) ** 0.5
        return Gram(log_gaussian(points), mask=mask, params=params, points=points)
    return _radial(rows, kernel, named.sigma, mask)


def as_samples(X: Any, name: str, kernel: str) -> Tensor:
    """Data of shape (..., n, d). Labels, or a vector of numbers, are one column."""
    if isinstance(X, Gram):
        raise TypeError(f"{name} must be data, but it is a Gram already.")
    if kernel == "label":
        shared_framework({name: X})
    rows = X if kernel == "label" else as_real(X, name)
    rows = rows[..., None] if kernel == "label" or X.ndim == 1 else rows
    if rows.ndim < 2 or 0 in rows.shape[-2:]:
        raise ValueError(
            f"{name} needs at least one row and one column; got shape {tuple(X.shape)}."
        )
    return rows


def _read_mask(mask: Any, rows: Tensor) -> Tensor:
    """A boolean mask. Other values raise an error or, if traced, mask all rows."""
    mask = as_option(mask, "mask", rows)
    sample_shape({"X, less its columns,": rows.shape[:-1], "mask": mask.shape})
    xp, kept = framework_of(rows).xp, mask == 1
    invalid = xp.any(~kept & (mask != 0), axis=-1, keepdims=True)
    if is_known(invalid) or is_known(~xp.any(kept)):
        raise ValueError(
            "mask must be True or 1 for some rows, and False or 0 for padding. For an "
            "additive attention mask, pass mask == 0; for weights, use sample_weight."
        )
    return kept & ~invalid


def _labels(y: Tensor, mask: Tensor | None) -> Gram:
    """A missing label masks all rows, so that every measure is NaN."""
    xp = framework_of(y).xp
    if xp.isdtype(y.dtype, "real floating"):
        known = xp.broadcast_to(xp.isfinite(y).all(axis=-1, keepdims=True), y.shape)
        mask = known if mask is None else mask & known
    return Gram(labels=(y,), mask=mask)


def _width(value: Any, name: str, X: Tensor, columns: int) -> Any:
    """A positive number, or an array that broadcasts with X."""
    if value is None or isinstance(value, Real | str):
        return check_positive(value, name)
    xp = framework_of(X).xp
    width = xp.astype(as_option(value, name, X), X.dtype, copy=False)
    if width.ndim:
        if width.shape[-1] not in (1, columns):
            each = f", or one for each of the {columns} columns" if columns > 1 else ""
            raise ValueError(
                f"{name} must hold one number{each}, on its last axis; got shape "
                f"{tuple(width.shape)}. For one per matrix, pass {name}[..., None]."
            )
        batch_shape({"X": X.shape[:-2], name: width.shape[:-1]})
        width = width[..., None, :]
    return nan_unless((width > 0) & (width < math.inf), width)


def _unit(X: Tensor) -> Tensor:
    """Rows of length 1. Rows of zeros share a new direction, orthogonal to the rest."""
    xp = framework_of(X).xp
    zero = xp.all(X == 0, axis=-1, keepdims=True)
    X = X / magnitude(X, axis=-1) * ~zero
    X = xp.concat([X, xp.astype(zero, X.dtype)], axis=-1)
    return X / xp.sqrt(xp.sum(X * X, axis=-1, keepdims=True))


def _radial(X: Tensor, kernel: str, sigma: Any, mask: Tensor | None) -> Gram:
    """The Gaussian or Laplacian matrix. Its default width is the median distance."""
    is_gaussian, cityblock = kernel == "gaussian", framework_of(X).cityblock
    if sigma is None:
        unit, degree = magnitude(X := centred(X)), 2 if is_gaussian else 1
        X = X / unit  # keeps squares in range
        log = log_gaussian(X) if is_gaussian else -cityblock(X)
        median = median_distance(-degree * log, degree, mask)[..., None]
        log, points, sigma = log / median**degree, X / median, (unit * median)[..., 0]
    else:
        points = X / (width := _width(sigma, "sigma", X, X.shape[-1]))
        if may_be_far := not is_moderate(points):
            points = centred(X) / width
        log = log_gaussian(points, may_be_far) if is_gaussian else -cityblock(points)
    known = points if is_gaussian else None
    return Gram(log, mask=mask, params={"sigma": sigma}, points=known)
