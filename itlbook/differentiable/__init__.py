"""The measures on PyTorch and JAX arrays, with gradients.

The arguments and values are the same as for the NumPy functions. Results keep the
input's framework and device. Leading axes are batch axes.
"""

from itlbook.differentiable._kernels import gram
from itlbook.differentiable._measures import (
    conditional_entropy,
    divergence,
    entropy,
    joint_entropy,
    mutual_information,
    total_correlation,
)

__all__ = [
    "conditional_entropy",
    "divergence",
    "entropy",
    "gram",
    "joint_entropy",
    "mutual_information",
    "total_correlation",
]
