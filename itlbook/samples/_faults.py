"""Why a sample falls short of a reference: copies, junk, repeats, missing kinds.

Each is counted in the sample, and compared with the same count in the reference.
"""

import numpy as np
from scipy.special import bdtrc

from itlbook._core.types import Indices
from itlbook._operator.matrix import Operator
from itlbook.kernels._factors import Factor
from itlbook.samples._neighbours import ROUND_OFF, nearest
from itlbook.samples._novelty import unexplained

# The level of each test. About 2% of samples from the reference's distribution get a
# named fault. That does not count `differs` and `too close`, from the 95% interval.
LEVEL = 0.005
_USUAL = 0.95  # the share of the reference's own rows that count as typical
_NEIGHBOURS = 5  # for the coverage, as in Naeem et al. (2020)
_SHUFFLES = 999
# Ratios of squared distances. In few dimensions the first is often met by chance, and
# the second still shows exact copies.
_NEAR, _EXACT = 1 / 3**2, 1 / 1000**2
_SUSPECT = 3  # exact copies, which are too few for the test, but worth a mention


def copying(
    C: Operator, rows: Indices, source: Indices, peers: Indices
) -> tuple[float, list[str]]:
    """The share of rows that copy the source, and a fault if `peers` copy it less."""
    counts = _count_copies(C, rows, source)
    usual = _count_copies(C, peers, source) if counts[0] >= _SUSPECT else counts
    some = ["some copies"] if counts[1] >= _SUSPECT and not usual[1] else []
    return int(counts[0]) / len(rows), ["copies"] if _exceeds(counts, usual) else some


def _count_copies(C: Operator, rows: Indices, source: Indices) -> Indices:
    gaps, originals = nearest(C, rows, source)
    originals, places = np.unique(originals[:, 0], return_inverse=True)
    spacings, others = (part[places] for part in nearest(C, originals, source, 2))
    spacing = np.where(others[:, 0] == rows, spacings[:, 1], spacings[:, 0])
    return np.sum(gaps < np.outer(spacing, [_NEAR, _EXACT]), axis=0)


def diagnose(both: Factor, rng: np.random.Generator) -> tuple[float, float, list[str]]:
    """The fidelity, coverage and faults of the second half, against the first."""
    C = Operator.of(both, "the pool").correlations()[0]
    pool, n = np.arange(len(C)), len(C) // 2
    scores = unexplained(C, n, pool).reshape(2, n)
    usual, junk = np.sum(scores > np.quantile(scores[0], _USUAL) + ROUND_OFF, axis=1)
    fidelity = min(1.0, float(n - junk) / n / _USUAL)

    # A repeat is far nearer to a row of its own sample than to any of the other.
    gaps = np.hstack([nearest(C, pool, half)[0] for half in (pool[:n], pool[n:])])
    repeats = int(np.sum(gaps[n:, 1] < _NEAR * gaps[n:, 0]))
    natural = int(np.sum(gaps[:n, 0] < _NEAR * gaps[:n, 1]))
    repetitive = _exceeds(repeats // 2, natural // 2)  # they come in twos at least

    # A row is uncovered if its nearest neighbours in the pool are all real as well.
    neighbours = nearest(C, pool, pool, count := min(_NEIGHBOURS, n - 1))[1]
    real = np.vstack([pool < n, [rng.permutation(pool < n) for _ in range(_SHUFFLES)]])
    uncovered = np.sum(real & real[:, neighbours].all(axis=2), axis=1)
    # Junk and repeats leave fewer useful rows, which by itself uncovers some more.
    useful = fidelity * (1 - repetitive * (repeats - natural) / n)
    pvalue = np.mean(uncovered >= uncovered[0] * ((1 + useful) / 2) ** count)
    missing = pvalue <= LEVEL
    found = {"junk": _exceeds(junk, usual), "repeats": repetitive, "missing": missing}
    faults = [fault for fault, shown in found.items() if shown]
    return fidelity, 1 - int(uncovered[0]) / n, faults


def _exceeds(count: Indices | int, usual: Indices | int) -> bool:
    """The exact binomial test that one count has a higher mean than another."""
    return bool(np.any(bdtrc(count - 1, count + usual, 0.5) <= LEVEL))
