"""PyTorch and JAX arrays as NumPy arrays."""

import re
from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_jax_array, is_torch_array

from itlbook._core.errors import warn

_NOT_IN_NUMPY = re.compile("bfloat|float8")
_USE_DIFFERENTIABLE = "To train, use the same function from itlbook.differentiable"


def from_tensor(values: Any, name: str) -> Any:
    """A tensor, or a list of them, as an ndarray. Anything else is left as it is."""
    if isinstance(values, list | tuple) and values and all(map(is_torch_array, values)):
        values = array_namespace(values[0]).stack(list(values))
    if is_torch_array(values):
        if values.requires_grad:
            warn(
                f"{name} requires a gradient, but this function returns a plain number "
                f"with no gradient. {_USE_DIFFERENTIABLE}. If you only need the value, "
                f"pass {name}.detach()."
            )
        if _NOT_IN_NUMPY.search(str(values.dtype)):
            values = values.float()
        return values.numpy(force=True)
    if is_jax_array(values):
        try:
            values = np.asarray(values)
        except TypeError:
            raise TypeError(
                f"{name} is being traced by JAX. {_USE_DIFFERENTIABLE}."
            ) from None
    if not isinstance(values, np.ndarray):
        return values
    is_narrow = _NOT_IN_NUMPY.search(values.dtype.type.__name__)
    return values.astype(np.float32) if is_narrow else values
