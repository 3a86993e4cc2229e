"""What an estimate is asked for, and what it may spend."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from itlbook._core.duration import FLOPS_A_SECOND
from itlbook._core.errors import warn
from itlbook._core.memory import format_size, memory_budget
from itlbook._core.options import check_choice, check_order, check_positive, check_rng
from itlbook.information._estimate.interval import Interval

_ROUTES = ("auto", "exact", "bounds", "sampling", "quadrature")
_DEFAULT_FLOPS = 2e13  # some ten minutes of one core
# Unless max_memory is given, entries that are quick to compute again get only 1.5 GB.
_CACHE_FLOATS = 1.5e9 / 8


@dataclass
class Goal:
    """The target and the budget. Counting operations, not time, makes it repeatable.

    Each entropy, and each of its blocks, gets a copy with its own share of the budget.
    """

    alpha: float
    method: str
    tol: float
    rng: np.random.Generator
    max_flops: float
    max_memory: float
    cache_floats: float  # the memory for entries that are quick to compute again
    flops_left: float  # each route subtracts what it spends
    # The half-width of the final answer, if this entropy had the given interval.
    final_width: Callable[[Interval], float] = lambda interval: interval.half_width
    noise_floor: float = 0.0  # the exact solver takes smaller eigenvalues for zero
    advice: list[str] = field(default_factory=list)  # shared by all the entropies

    @classmethod
    def of(
        cls, alpha: Any, tol: Any, method: Any, memory: Any, flops: Any, seed: Any
    ) -> "Goal":
        alpha, tol = check_order(alpha), check_positive(tol, "tol")
        check_choice(method, "method", _ROUTES)
        if method == "sampling" and alpha != 2:
            raise ValueError(f"method='sampling' needs alpha=2; got alpha={alpha:g}.")
        flops = _DEFAULT_FLOPS if flops is None else check_positive(flops, "max_flops")
        size = memory_budget(memory)
        cache = _CACHE_FLOATS if memory is None else np.inf
        return cls(alpha, method, tol, check_rng(seed), flops, size, cache, flops)

    def width_over_tol(self, interval: Interval) -> float:
        """The half-width that the final answer would have, as a multiple of `tol`."""
        return self.final_width(interval) / self.tol

    def is_met_by(self, interval: Interval) -> bool:
        return self.width_over_tol(interval) <= 1

    def advise_limits(self, times_flops: float, more_floats: float, name: str) -> None:
        """Record the limits that `tol` needs. Warn now, unless the call ends soon."""
        if self.advice:
            return
        wanted = []
        if times_flops > 1:
            wanted.append(f"max_flops={_rounded_up(self.max_flops * times_flops):g}")
        if more_floats > 0:
            size = format_size(_rounded_up(self.max_memory + 8 * more_floats))
            wanted.append(f"max_memory={size.replace(',', '')!r}")
        self.advice.append(f"To reach that tol, try {' and '.join(wanted)} or higher.")
        if self.flops_left > FLOPS_A_SECOND:
            warn(
                f"tol={self.tol:g} looks out of reach for {name}, so the interval will "
                f"be wider. {self.advice[0]} Or raise tol, or use a sample of the rows."
            )


def _rounded_up(number: float) -> float:
    """To one significant figure."""
    unit = 10.0 ** math.floor(math.log10(number))
    return math.ceil(number / unit) * unit
