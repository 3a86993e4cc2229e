"""What the array API lacks, for PyTorch. `_jax` defines the same names."""

import inspect
from collections.abc import Iterator
from functools import reduce
from typing import Any, NoReturn

import numpy as np
import torch
from array_api_compat import torch as xp  # noqa: F401
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from itlbook._core.errors import NO_SECOND_DERIVATIVE

NAME = "PyTorch"
_MOST_DIFFERENCES = 2**24  # held at once by the Laplacian kernel: 64 MB in float32


def register(kind: type) -> None:
    """`torch.compile` traces any dataclass."""


def check_dense(x: Tensor, name: str) -> None:
    if x.is_nested or x.layout != torch.strided:
        remedy = "to_padded_tensor(0), with a mask" if x.is_nested else "to_dense()"
        raise TypeError(f"{name} must be a dense tensor. Pass {name}.{remedy}.")


def stop(x: Tensor) -> Tensor:
    return x.detach()


def cut_below(x: Tensor, lowest: float) -> Tensor:
    return torch.threshold(x, lowest, -torch.inf)  # `where` is far slower


def default_float() -> torch.dtype:
    return torch.promote_types(torch.get_default_dtype(), torch.float32)


def has_double(x: Tensor) -> bool:
    return x.is_cpu or x.is_cuda or x.is_meta


def constant(values: np.ndarray, like: Tensor, dtype: Any = None) -> Tensor:
    return torch.as_tensor(values, dtype=dtype, device=like.device)


def _is_traced() -> bool:
    """Whether operations are being recorded, to be run later on other values."""
    return (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or get_proxy_mode() is not None
    )


def _is_plain(x: Tensor) -> bool:
    """Whether x holds its own values, outside any trace or `torch.func` transform."""
    try:
        return not _is_traced() and type(x) is Tensor and x.data_ptr() != 0
    except RuntimeError:
        return False


def is_constant(x: Tensor) -> bool:
    """Whether it is certain that no derivative will pass through x."""
    return not x.requires_grad and _is_plain(x) and unpack_dual(x).tangent is None


def to_numpy(x: Tensor) -> np.ndarray | None:
    """The values, unless they are being traced or lie on an accelerator."""
    if _is_traced() or type(x) is not Tensor or not x.is_cpu:
        return None
    try:
        return np.array(x.tolist()).reshape(x.shape)
    except RuntimeError:  # under vmap, it has no values of its own
        return None


def inner(X: Tensor, Y: Tensor) -> Tensor:
    """The inner products of rows, to the full precision of their type."""
    if has_double(X):  # neither autocast nor TF32 touches float64, even going backward
        wide = X.double()
        return (wide @ (wide if Y is X else Y.double()).mT).to(X.dtype)
    with torch.autocast(X.device.type, enabled=False):
        return X @ Y.mT


def eigh(A: Tensor, vectors: bool) -> tuple[Tensor, Tensor | None]:
    """The eigenvalues of constant symmetric matrices, and eigenvectors if wanted."""
    if A.is_mps:  # which has no solver
        values, V = eigh(A.cpu(), vectors)
        return values.to(A.device), None if V is None else V.to(A.device)
    if not vectors:
        return torch.linalg.eigvalsh(A.mT, UPLO="U"), None
    # Of the four layouts this is the quickest. Columns that lie a power of two apart
    # evict each other from the cache, so such a matrix is padded with zeros.
    if _is_plain(A) and A.is_cpu and (n := A.shape[-1]) % 256 == 0:
        A = torch.nn.functional.pad(A, (0, 4, 0, 4))
        values, V = torch.linalg.eigh(A.mT, UPLO="U")
        return values, V[..., :n, :]
    return torch.linalg.eigh(A.mT, UPLO="U")


def product(X: Tensor, Y: Tensor) -> Tensor:
    """X @ Y, of constants that make up a gradient, for which TF32 is good enough."""
    if _is_plain(X) and not torch.is_autocast_enabled(X.device.type):
        return X @ Y
    return inner(X, Y.mT)


def lower_median(x: Tensor) -> Tensor:
    """Of the positive values on the last axis, the middle one or the one below."""
    if x.is_cpu and not torch.are_deterministic_algorithms_enabled():
        return torch.where(x > 0, x, torch.nan).nanmedian(dim=-1).values
    # CUDA has no deterministic nanmedian, and sorts quickly.
    from_top = (x > 0).sum(dim=-1, keepdim=True) // 2
    return x.sort(descending=True).values.gather(-1, from_top)[..., 0]


class _Function(torch.autograd.Function):
    """A custom derivative that keeps its inputs, and works under `torch.func`."""

    generate_vmap_rule = True

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)


class _Final(_Function):
    """A slope that raises an error if differentiated in x, instead of giving zero."""

    @staticmethod
    def forward(slope: Tensor, x: Tensor) -> Tensor:
        return slope.clone()

    @staticmethod
    def backward(ctx: Any, *changes: Tensor) -> NoReturn:
        raise NotImplementedError(NO_SECOND_DERIVATIVE)

    jvp = backward


class _WithSlope(_Function):
    @staticmethod
    def forward(value: Tensor, x: Tensor, slope: Tensor) -> Tensor:
        return value.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        _, x, slope = ctx.saved_tensors
        if torch.is_grad_enabled():
            slope = _Final.apply(slope, x)
        return grad, grad[(..., *[None] * (x.ndim - grad.ndim))] * slope, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        value, x, slope = ctx.saved_tensors
        change = _Final.apply(slope, x) * tangents[1]
        return tangents[0] + change.flatten(value.ndim).sum(dim=-1)


# `apply` asks for this on every call, and finding it takes longer than the work.
vars(_WithSlope.forward)["__signature__"] = inspect.signature(_WithSlope.forward)


@torch.compiler.allow_in_graph
def with_slope(value: Tensor, x: Tensor, slope: Tensor) -> Tensor:
    """`value`, with this gradient in x, and no second derivative."""
    if _is_traced():
        # A saved graph keeps no custom derivative, so the slope is written into it.
        # The step is 0, and the power of it makes a second derivative NaN.
        step = (slope * (x - x.detach())).flatten(value.ndim).sum(dim=-1)
        value, slope = value + step + abs(step) ** 1.5, torch.zeros_like(slope)
    return value if torch.jit.is_tracing() else _WithSlope.apply(value, x, slope)


def _differences(X: Tensor, width: int = 0) -> Iterator[Tensor]:
    """The differences between rows, (..., width, n, n), a few columns at a time."""
    width = width or max(1, _MOST_DIFFERENCES // max(1, X[..., 0].numel() * X.size(-2)))
    return (C[..., :, None] - C[..., None, :] for C in X.mT.split(width, dim=-2))


class _Cityblock(_Function):
    """The distances of X; or with a tangent, their derivative along it.

    The gradient of `torch.cdist` is wrong under ``jacrev``, and it has no other.
    """

    @staticmethod
    def forward(X: Tensor, tangent: Tensor | None) -> Tensor:
        if tangent is None:
            return torch.cdist(X, X, p=1)
        pairs = zip(_differences(X), _differences(tangent), strict=True)
        return reduce(torch.add, ((x.sign() * t).sum(dim=-3) for x, t in pairs))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        X, tangent = ctx.saved_tensors
        both = (grad + grad.mT)[..., None, :, :]
        parts = [(both * x.sign()).sum(dim=-1) for x in _differences(X.detach())]
        slope = torch.cat(parts, dim=-2).mT
        return (slope, None) if tangent is None else (None, slope)

    @staticmethod
    def jvp(ctx: Any, *changes: Tensor) -> Tensor:
        # Through `apply`, since an outer forward derivative sees nothing else in here.
        X, tangent = ctx.saved_tensors
        return _Cityblock.apply(X, changes[0 if tangent is None else 1])


def cityblock(X: Tensor) -> Tensor:
    """The sums of absolute differences between rows."""
    if _is_traced():
        parts = _differences(X, X.size(-1) // 8 + 1)
        return reduce(torch.add, (abs(x).sum(dim=-3) for x in parts))
    return _Cityblock.apply(X, None)
