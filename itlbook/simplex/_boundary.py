r"""Heat kernels of the simplex with a reflecting or an absorbing boundary.

Both are sums of the sphere's kernel over the 2^N mirror images of the source. With
z_i = √(p_i q_i), summing (Σ ±z_i)^k / k! over the signs leaves 2^N times the
coefficient of u^k in ∏ cosh(u z_i), or in ∏ sinh(u z_i) if each reflection changes
the sign. Outcomes that p and q do not share drop out, and nothing is subtracted.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from itlbook._core.tables import scale_columns
from itlbook._core.types import Array, Indices, Table
from itlbook.simplex._pairwise import (
    all_pairs,
    exponentiate,
    gaps,
    matching_flops,
    pairwise,
)
from itlbook.simplex._points import square_root
from itlbook.simplex._series import log_coefficients
from itlbook.simplex._sphere import (
    log_peak,
    log_volume,
    rate_polynomial,
    sphere_profile,
)

_BATCH_ENTRIES = 2**18  # stays in the processor's cache


def _multiply(a: Array, b: Array) -> Array:
    """Truncated products of power series, one in each column."""
    out = np.empty_like(a)
    for j in range(len(a)):
        np.einsum("ip,ip->p", a[: j + 1], b[j::-1], out=out[j])
    return out


def _multiply_runs(series: Array, lengths: Indices) -> Array:
    """The product of each run of columns, by halving the runs until they are 1 long."""
    out = np.zeros((len(series), len(lengths)))
    out[0] = 1.0
    runs = np.arange(len(lengths))
    while len(runs):
        starts = np.cumsum(lengths) - lengths
        out[:, runs[lengths == 1]] = series.take(starts[lengths == 1], axis=1)
        runs, starts, lengths = (v[lengths > 1] for v in (runs, starts, lengths))
        halves = (lengths + 1) // 2
        ends = np.cumsum(halves)
        left = np.repeat(starts - 2 * (ends - halves), halves)
        left += 2 * np.arange(len(left))
        right = series.take(left + 1, axis=1, mode="clip")
        right[:, ends[lengths % 2 == 1] - 1] = np.eye(len(series), 1)  # no partner
        series, lengths = _multiply(series.take(left, axis=1), right), halves
    return out


@dataclass(frozen=True)
class _ImageSeries:
    """The sum over mirror images, as a series in the products p_i q_i.

    The absorbing kernel is held without its factor ∏ z_i, which normalising cancels.
    """

    log_weights: Array
    ratios: Array  # of consecutive coefficients of cosh(uz), or of sinh(uz) / (uz)
    log_scale: float

    @classmethod
    def build(cls, n_outcomes: int, t: float, absorbing: bool) -> "_ImageSeries":
        """The series for one dimension, time and boundary."""
        # The terms N, N + 2, ... of the sphere's series, which are all that absorbing
        # leaves, are the terms 0, 2, ... for 3N outcomes, times the slowest decay.
        n_effective = 3 * n_outcomes if absorbing else n_outcomes
        log_scale = n_outcomes * np.log(2) - log_volume(n_outcomes)
        if absorbing:
            log_scale += gammaln(n_effective / 2) - gammaln(n_outcomes / 2)
            log_scale += n_outcomes * (np.log(2) - (n_outcomes - 1) * t / 2)
        logs = log_coefficients(n_effective, t)[::2]
        k = 2.0 * np.arange(len(logs))
        unit = max(1.0, k[-1] / np.e)  # keeps unit^k / k! within floating point
        top = k[1:] + absorbing
        log_weights = logs + gammaln(k + 1) - k * np.log(unit)
        return cls(log_weights, unit**2 / (top * (top - 1)), float(log_scale))

    def log_sums(self, P: Table, Q: Table) -> Array:
        """ln of the series, minus `log_scale`, for each row of P with its row of Q."""
        products = sparse.csr_array(P * Q)
        n_terms, bounds = len(self.log_weights), products.indptr
        out = np.empty(products.shape[0])
        batch = (bounds[1:] + np.arange(len(out))) * n_terms // _BATCH_ENTRIES
        cuts = [0, *(np.flatnonzero(np.diff(batch)) + 1), len(out)]
        for start, stop in itertools.pairwise(cuts):
            squares = products.data[bounds[start] : bounds[stop]]
            series = np.ones((n_terms, len(squares)))
            for j, ratio in enumerate(self.ratios):
                np.multiply(series[j], ratio * squares, out=series[j + 1])
            series = _multiply_runs(series, np.diff(bounds[start : stop + 1]))
            with np.errstate(divide="ignore"):
                terms = np.log(series) + self.log_weights[:, None]
            top = terms.max(axis=0)
            out[start:stop] = top + np.log(np.exp(terms - top).sum(axis=0))
        return out


def _log_root_products(P: Table) -> Array:
    """ln ∏ √p_i for each row: minus infinity on the boundary."""
    stored = sparse.csr_array(P)
    logs = np.add.reduceat(np.log(stored.data), stored.indptr[:-1]) / 2
    return np.where(np.diff(stored.indptr) == P.shape[1], logs, -np.inf)


def series_flops(P: Table, Q: Table, t: float, absorbing: bool) -> float:
    """The mean cost of a pair: a product of two series for each outcome shared."""
    n_terms = len(_ImageSeries.build(P.shape[1], t, absorbing).log_weights)
    shared = (P > 0).mean(axis=0) @ (Q > 0).mean(axis=0)
    return matching_flops(P, Q) + shared * n_terms * (15 * n_terms + 500)


def image_flops(n_outcomes: int) -> float:
    return 1000.0 * 2**n_outcomes


def by_series(
    P: Table, Q: Table, t: float, absorbing: bool, normalize: bool, progress: bool
) -> Array:
    """Either kernel, for any number of outcomes."""
    series = _ImageSeries.build(P.shape[1], t, absorbing)

    def log_factors(points: Table) -> Array:
        if normalize:
            return -series.log_sums(points, points) / 2
        logs = np.full(points.shape[0], series.log_scale / 2)
        return logs + _log_root_products(points) if absorbing else logs

    logs = all_pairs(series.log_sums, P, Q, series_flops(P, Q, t, absorbing), progress)
    left = log_factors(P)
    right = left if Q is P else log_factors(Q)
    return exponentiate(logs, left, right, normalized=normalize)


def by_images(P: Table, Q: Table, t: float, normalize: bool, progress: bool) -> Array:
    """The reflecting kernel, image by image: for few outcomes and a very short time.

    The time must be so short that the sphere's kernel underflows a quarter of a
    circle from its source, because images beyond that are treated as lying there.
    """
    n_outcomes = P.shape[1]
    signs = np.array(list(itertools.product((1.0, -1.0), repeat=n_outcomes)))
    polynomial = rate_polynomial(n_outcomes, t)

    def image(gap: Array) -> Array:
        return sphere_profile(polynomial, 0.0, np.minimum(gap, 1.0))

    def tile(A: Table, B: Table) -> Array:
        R, S = square_root(A), square_root(B)
        with np.errstate(divide="ignore"):
            return np.log(sum(image(gaps(scale_columns(R, s), S)) for s in signs))

    def log_factors(points: Table) -> Array:
        if normalize:
            return -np.log(sum(image(points @ (1 - s)) for s in signs)) / 2
        return np.full(points.shape[0], log_peak(n_outcomes, t) / 2)

    logs = pairwise(P, Q, tile, pair_flops=image_flops(n_outcomes), progress=progress)
    return exponentiate(logs, log_factors(P), log_factors(Q), normalized=normalize)
