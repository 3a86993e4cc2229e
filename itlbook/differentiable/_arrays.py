"""Reading the arrays of either framework, and small operations on them."""

import math
import sys
from typing import Any, TypeAlias

import numpy as np

from itlbook._core.arrays import as_numeric

Tensor: TypeAlias = Any  # a torch.Tensor or a jax.Array


def _is_from(x: Any, module: str, kind: str) -> bool:
    return module in sys.modules and isinstance(x, getattr(sys.modules[module], kind))


def framework_of(x: Any, name: str = "X") -> Any:
    """The module `_torch` or `_jax`. The two define the same names."""
    if _is_from(x, "torch", "Tensor"):
        import itlbook.differentiable._torch as torch_framework

        return torch_framework
    if _is_from(x, "jax", "Array"):
        import itlbook.differentiable._jax as jax_framework

        return jax_framework
    kind = f"{type(x).__module__}.{type(x).__name__}".removeprefix("builtins.")
    raise TypeError(
        f"{name} must be a dense array from PyTorch or JAX; got {kind}. Convert data "
        "with torch.as_tensor or jax.numpy.asarray, and make Gram matrices with "
        "itlbook.differentiable.gram. For NumPy, use the functions of itlbook itself."
    )


def shared_framework(named: dict[str, Tensor]) -> Any:
    """The one framework of several arrays, each of which must be dense."""
    found = {name: framework_of(x, name) for name, x in named.items()}
    if len({framework.NAME for framework in found.values()}) > 1:
        listed = ", ".join(f"{name} is from {f.NAME}" for name, f in found.items())
        raise TypeError(f"The arrays must come from one framework, but {listed}.")
    for name, framework in found.items():
        framework.check_dense(named[name], name)
    return framework


def as_real(x: Any, name: str) -> Tensor:
    """Floats of at least single precision; long integers become float64 if possible."""
    framework = shared_framework({name: x})
    xp = framework.xp
    if x.dtype in (xp.float32, xp.float64):
        return x
    if xp.isdtype(x.dtype, "complex floating"):
        raise TypeError(f"{name} must hold real numbers, not {x.dtype}.")
    is_long = x.dtype.itemsize >= 4 and framework.has_double(x)
    return xp.astype(x, xp.float64 if is_long else xp.float32)


def as_option(values: Any, name: str, like: Tensor) -> Tensor:
    """An array of the framework of `like`. Lists and NumPy arrays are constants."""
    if _is_from(values, "torch", "Tensor") or _is_from(values, "jax", "Array"):
        shared_framework({"the sample": like, name: values})
        return values
    if type(values) not in (list, tuple, np.ndarray):  # torch.compile can trace these
        values = as_numeric(values, name)
    # As floats, since JAX would wrap large integers round to 32 bits.
    framework = framework_of(like)
    dtype = framework.xp.float64 if framework.has_double(like) else framework.xp.float32
    return framework.constant(np.array(values, dtype=np.float64), like, dtype)


def sample_shape(named: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    """The shape (..., n) of the samples that several arrays describe."""
    first = next(iter(named.values()))
    if any(len(shape) == 0 or shape[-1] != first[-1] for shape in named.values()):
        listed = ", ".join(f"{name} has {tuple(s)}" for name, s in named.items())
        raise ValueError(f"The last axes must count the same samples, but {listed}.")
    return (*batch_shape({name: s[:-1] for name, s in named.items()}), first[-1])


def batch_shape(named: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    """The shape that several shapes of batch broadcast to."""
    common: list[int] = []
    for axis in range(-max(len(shape) for shape in named.values()), 0):
        sizes = [s[axis] for s in named.values() if len(s) >= -axis and s[axis] != 1]
        if any(size != sizes[0] for size in sizes):
            listed = ", ".join(f"{name} has {tuple(s)}" for name, s in named.items())
            raise ValueError(f"The leading (batch) axes must broadcast, but {listed}.")
        common.append(sizes[0] if sizes else 1)
    return tuple(common)


def concatenate(X: Tensor, Y: Tensor, axis: int = -1) -> Tensor:
    """Two batches of matrices joined along an axis, with the batches broadcast."""
    xp = framework_of(X).xp
    batch = batch_shape({"X": X.shape[:-2], "Y": Y.shape[:-2]})
    both = [xp.broadcast_to(Z, (*batch, *Z.shape[-2:])) for Z in (X, Y)]
    return xp.concat(both, axis=axis)


def first_row(X: Tensor, chosen: Tensor) -> Tensor:
    """The first row of X for which the column `chosen` is true, as a constant."""
    framework = framework_of(X)
    xp, X = framework.xp, framework.stop(X)
    # An index would be simpler, but fixes the number of rows in a PyTorch graph.
    is_first = chosen & (xp.cumsum(chosen, axis=-2) == 1)
    return xp.where(is_first, X, xp.zeros_like(X)).sum(axis=-2, keepdims=True)


def nan_unless(valid: Tensor, x: Tensor) -> Tensor:
    """x where it is valid. Elsewhere both it and its gradient are NaN."""
    xp = framework_of(x).xp
    return x * xp.astype(xp.where(valid, 1.0, math.nan), x.dtype, copy=False)


def is_known(condition: Tensor) -> bool:
    """Whether the condition can be read now, and holds anywhere."""
    values = framework_of(condition).to_numpy(condition)
    return values is not None and bool(values.any())


def magnitude(X: Tensor, axis: int | tuple[int, ...] = (-2, -1)) -> Tensor:
    """The largest entry, as a constant to divide by; 1 if all are zero."""
    framework = framework_of(X)
    largest = framework.xp.max(abs(framework.stop(X)), axis=axis, keepdims=True)
    return largest + (largest == 0)


def root(x: Tensor) -> Tensor:
    """The square root, with its infinite slope at 0 taken as 0."""
    zero = x == 0
    return framework_of(x).xp.sqrt(x + zero) * ~zero
