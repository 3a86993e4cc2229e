"""Intervals that keep their systematic and their sampling error apart."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from itlbook._core.types import Array
from itlbook.information._renyi import LN2, renyi

# From the most certain to the least. A combination takes the last among its parts.
METHODS = ("exact", "bounds", "unproved bounds", "sampling", "lanczos", "quadrature")
PROVED = METHODS[:2]
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Interval:
    """Two bounds, which allow for bias, and a sampling margin beyond each.

    low ── margin_below ── lower_bound ───── upper_bound ── margin_above ── high
    """

    lower_bound: float
    upper_bound: float
    method: str
    margin_below: float = 0.0
    margin_above: float = 0.0

    @property
    def low(self) -> float:
        return self.lower_bound - self.margin_below

    @property
    def high(self) -> float:
        return self.upper_bound + self.margin_above

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2

    @property
    def without_margins(self) -> "Interval":
        return Interval(self.lower_bound, self.upper_bound, self.method)

    def widened(self, bits: float, most: float) -> "Interval":
        """With each end this much further out, but no further than 0 and `most`."""
        down, up = min(bits, self.low), min(bits, max(0.0, most - self.high))
        return replace(
            self, lower_bound=self.lower_bound - down, upper_bound=self.upper_bound + up
        )

    def __neg__(self) -> "Interval":
        margins = self.margin_above, self.margin_below
        return Interval(-self.upper_bound, -self.lower_bound, self.method, *margins)


def narrowest(*intervals: Interval) -> Interval:
    """The one with the smallest width, and the first of equals."""
    return min(intervals, key=lambda interval: interval.half_width)


def total(terms: Sequence[Interval]) -> Interval:
    """The sum of independent terms: bounds add, and margins add in squares."""
    return Interval(
        sum(term.lower_bound for term in terms),
        sum(term.upper_bound for term in terms),
        _least_certain(terms),
        math.hypot(*(term.margin_below for term in terms)),
        math.hypot(*(term.margin_above for term in terms)),
    )


def direct_sum(blocks: Sequence[Interval], shares: Array, alpha: float) -> Interval:
    """The entropy of a block-diagonal matrix, from each block's and its trace.

    It rises with each block's entropy, by slopes that sum to 1, so the result is no
    wider than the widest block.
    """
    if len(blocks) == 1:
        return blocks[0]
    ends = np.array([(b.low, b.lower_bound, b.upper_bound, b.high) for b in blocks])
    low, lower, upper, high = (_mix(bits, shares, alpha) for bits in ends.T)
    return Interval(lower, upper, _least_certain(blocks), lower - low, high - upper)


def _mix(bits: Array, shares: Array, alpha: float) -> float:
    """Σ λ^α is the sum over the blocks of share^α 2^((1 - α) bits)."""
    nats = LN2 * bits - np.log(shares)
    if alpha == 1:
        return float(renyi(shares, 1) + shares @ bits)
    if alpha == np.inf:
        return float(nats.min() / LN2)
    if abs(alpha - 1) < 0.01:
        log_sum = np.log1p(shares @ np.expm1((1 - alpha) * nats))
    else:
        log_sum = logsumexp((1 - alpha) * nats, b=shares)
    return float(log_sum / (1 - alpha) / LN2)


def _least_certain(intervals: Iterable[Interval]) -> str:
    return max((interval.method for interval in intervals), key=METHODS.index)
