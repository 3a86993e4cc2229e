"""Several samples under one kernel."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from itlbook._core.types import Indices
from itlbook.kernels._factors import Factor
from itlbook.kernels._gram import Gram, check_constant_diagonal
from itlbook.kernels._kernel import Kernel
from itlbook.kernels._named import make_kernel


@dataclass(frozen=True)
class Pool:
    """The Gram matrix of samples laid end to end, with one bandwidth for all."""

    kernel: Kernel
    params: dict[str, Any]
    factor: Factor
    members: list[Indices]  # each sample's rows

    @classmethod
    def of(cls, samples: dict[str, Any], kernel: Any, params: dict[str, Any]) -> "Pool":
        for name, X in samples.items():
            if isinstance(X, Gram):
                raise TypeError(
                    f"{name} is a Gram, but this function takes data, and builds the "
                    "matrix itself."
                )
        resolved, factor, sizes = make_kernel(kernel, params).pool(samples)
        members = [np.arange(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        used = params if callable(kernel) else vars(resolved)
        return cls(resolved, dict(used), factor, members)

    def require_constant_diagonal(self) -> None:
        """Refuse a kernel that gives rows, and so samples, unequal weights."""
        remedy = "Use 'cosine' for 'linear', or scale your kernel to k(x, x) = 1."
        check_constant_diagonal(self.factor, "The Gram matrix of the samples", remedy)
