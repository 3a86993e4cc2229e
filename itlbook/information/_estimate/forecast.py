"""What each method would take, judged from a few thousand of the samples."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from itlbook._core.parallel import Workers, one_pool
from itlbook._spectral.renyi import LN2
from itlbook.information._estimate.budget import Budget
from itlbook.information._estimate.interval import Excess, Interval
from itlbook.information._estimate.sketch import (
    Sketch,
    extreme_entropies,
    known_values,
    rest_block,
    sketches,
)
from itlbook.information._tiled import Tiled

_SAMPLES, _MOST_FLOPS = 4096, 1.5e10


class Forecast(NamedTuple):
    """About how many pivots the bounds need, and how many probes quadrature does."""

    rank: float
    probes: float

    @classmethod
    @one_pool()
    def of(
        cls, A: Tiled, alpha: float, excess: Excess, budget: Budget, name: str
    ) -> "Forecast":
        rng = np.random.default_rng(0)  # it only advises, and should not vary
        pilot, n = _pilot(A, rng), len(A)
        flops = min(_MOST_FLOPS, budget.flops / 20)
        own = replace(budget, flops=flops, workers=Workers(), rng=rng)
        ranks, ratios = [0.5], [excess(Interval(0, np.log2(n), "bounds"))]
        for sketch in sketches(pilot, own, flops, name, most=len(pilot) // 4):
            values, rank = known_values(pilot, sketch, own), len(sketch.pivots)
            # The pivots leave no residual, but are a far smaller share of all samples.
            missing = (1 - values.sum()) * (1 - rank / n) / (1 - rank / len(pilot))
            values *= max(0, 1 - missing) / max(values.sum(), 1e-300)
            bounds = Interval(*extreme_entropies(values, n, alpha), "bounds")
            ranks.append(rank)
            ratios.append(excess(bounds))
            if ratios[-1] <= 1:
                return cls(rank, 0)
        noise = _probe_noise(pilot, sketch, n, alpha, (bounds.low + bounds.high) / 2)
        probes = excess(Interval(0, 0, "quadrature", 2.3 * noise, 2.3 * noise)) ** 2
        # The width is taken to go on falling as the same power of the rank.
        power = np.log(ratios[-2] / ratios[-1]) / np.log(ranks[-1] / ranks[-2])
        return cls(
            ranks[-1] * np.exp(min(np.log(ratios[-1]) / max(power, 1e-3), 50)), probes
        )


def _pilot(A: Tiled, rng: np.random.Generator) -> Tiled:
    """Random samples, at trace 1."""
    live = np.flatnonzero(A.diagonal > 0)
    size = min(len(live), _SAMPLES, int(A.floats / 8 / (1 + A.factor.cost().columns)))
    part = A.part(np.sort(rng.choice(live, size, replace=False))).at_hand()
    trace = part.diagonal.sum()
    return replace(
        part, scales=part.scales / np.sqrt(trace), diagonal=part.diagonal / trace
    )


def _probe_noise(
    pilot: Tiled, sketch: Sketch, n: int, alpha: float, bits: float
) -> float:
    """The standard deviation of one probe, in bits, once the sketch is taken out.

    It is √2 times the Frobenius norm of the rest, times a slope of about 1 nat at
    order 1. Other orders weigh the rest's eigenvalues λ by λ^(α - 1) / tr A^α.
    """
    others = np.setdiff1d(np.arange(len(pilot)), sketch.pivots)
    rows = others[:: -(-len(others) // pilot.side)]
    rest = rest_block(pilot, sketch, rows) * len(pilot)
    own = np.diagonal(rest)
    pairs = (np.sum(rest**2) - own @ own) / max(1, len(rows) * (len(rows) - 1))
    if own.mean() <= 0:
        return 0.0
    # The diagonal's mean adds no noise, since every probe has the same length.
    norm = np.sqrt(max(pairs, 0) + own.var() / n)
    typical = (norm**2 + own.mean() ** 2 / n) / own.mean()
    return float(
        np.sqrt(2) * norm / LN2 * min(1, typical * 2**bits) ** (min(alpha, 10) - 1)
    )
