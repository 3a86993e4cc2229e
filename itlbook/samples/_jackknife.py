"""Sampling errors of entropies, from leaving out each row in turn.

The jackknife counts twice the variance that comes from pairs of rows (Efron and Stein,
1981). That is most of it where there is no first-order effect, as between two samples
of one source, so both intervals here estimate that part and take it off once.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import logsumexp, softmax, stdtrit

from itlbook._core.memory import require_memory
from itlbook._core.types import Array
from itlbook._operator.matrix import Operator
from itlbook._operator.spectrum import Blocks, side_of
from itlbook.information._renyi import LN2, renyi
from itlbook.kernels._factors import Factor

_NODES = 64  # on the contour, which give three digits or more from order 0.5 up
_ORDERS = 0.1, 50.0  # beyond these, the errors are those of the nearer end
_MOST_PAIRED = 1000  # rows whose pairs are looked at
# Both were set by simulation, so that the intervals hold 95% of the time even in two
# or three dimensions, where the estimates are far from normal.
_FLOOR_POWER, _SLOPE_MARGIN = 0.4, 1.2


@dataclass
class Jackknife:
    """A sample's entropy, and how it changes without each row."""

    factor: Factor
    bits: float
    changes: Array  # less their mean
    overlaps: Array  # each row's sum of squared entries, at trace 1

    @classmethod
    def of(cls, factor: Factor, alpha: float, name: str) -> "Jackknife":
        A = Blocks.of(Operator.of(factor, name)).with_low_rank()
        values, squares = _principal_scores(A)
        bits = float(renyi(values / values.sum(), alpha))
        changes = leave_one_out(values, squares, alpha)
        return cls(factor, bits, changes, squares @ values)

    def standard_error(self) -> float:
        """The standard error of the entropy. The share due to pairs is order 2's."""
        n, factor = len(self.factor), self.factor
        variance, quadratic = (n - 1) * self.changes.var(), self.overlaps.var()
        if n < 4 or not quadratic:
            return float(np.sqrt(variance))
        rows = np.arange(0, n, -(-n // _MOST_PAIRED))
        Q, m = np.square(factor.block(rows, rows) / factor.diagonal()[0]), len(rows)
        np.fill_diagonal(Q, 0)
        sums = Q.sum(axis=1)
        centred = np.vdot(Q, Q) - 2 * sums @ sums / (m - 2)
        centred += sums.sum() ** 2 / (m - 1) / (m - 2)
        pairs = max(centred, 0) * (n - 2) ** 2 / (2 * m * (m - 3) * n**5 * quadratic)
        share = max(1 - pairs, (2 * pairs) ** _FLOOR_POWER / 2)
        return float(np.sqrt(variance * share))


def leave_one_out(values: Array, squares: Array, alpha: float) -> Array:
    """The entropy without each row, minus the mean of those. `squares` is U²Λ.

    Leaving out row i multiplies det(z - A) by h(z) = z Σₖ Uᵢₖ² / (z - λₖ). So by the
    argument principle, tr f(A) changes by the integral of -f'(z) log h(z) / 2πi around
    the spectrum. It is taken in w = log z, on the contour of Talbot (1979).
    """
    alpha, p = float(np.clip(alpha, *_ORDERS)), values / values[0]
    t = (np.arange(_NODES) + 0.5) * np.pi / _NODES
    w = (t / np.tan(t) + 1j * t) / max(alpha, 1)
    dw = (1 / np.tan(t) - t / np.sin(t) ** 2 + 1j) / max(alpha, 1) / _NODES
    U2, z = squares / values, np.exp(w)
    null = 1 - U2.sum(axis=1, keepdims=True)  # a row's weight on the eigenvalue 0
    h = (U2 @ (z / (z - p[:, None])).view(float)).view(complex) + null * (null > 1e-9)
    if abs(alpha - 1) < 0.01:
        bits = (np.log(h) @ ((w + 1) * z * dw)).imag * values[0] / LN2
        bits /= 1 - 1 / len(bits)
    else:
        lost = (np.log(h) @ (alpha * np.exp(alpha * w) * dw)).imag / np.sum(p**alpha)
        bits = np.log2(np.maximum(1 - lost, 1e-9)) / (1 - alpha)
    return bits - bits.mean()


def excess_interval(
    observed: list[Jackknife], pool: Factor, alpha: float, rng: np.random.Generator
) -> tuple[float, float, float]:
    """The excess divergence between the pool's halves, and its 95% interval.

    The pool's own entropy cancels. The variance is that of the shuffles if the true
    excess is 0, and grows in proportion to it. The interval holds each excess that
    lies within about two of *its own* standard errors, as that of Wilson (1927) does.
    """
    n, count = len(pool) // 2, n_shuffles(len(pool) // 2)
    orders = [np.arange(2 * n), *(rng.permutation(2 * n) for _ in range(count))]
    splits, rate = np.reshape(orders, (-1, 2, n)), (1 - min(alpha, 1e9)) * LN2
    within, changes = np.empty(count + 1), np.empty((count + 1, 2 * n))
    for k, split in enumerate(splits):
        fits = (Jackknife.of(pool.take(rows), alpha, "the pool") for rows in split)
        first, second = fits if k else observed
        bits = np.array([first.bits, second.bits])
        within[k] = logsumexp(rate * bits, b=0.5) / rate if rate else bits.mean()
        shares = softmax(rate * bits)[:, None]
        changes[k, split] = shares * [first.changes, second.changes]
    usual = changes[1:].mean(axis=0)
    for row, split in zip(changes, splits, strict=True):
        row[split] += usual[split].mean(axis=1, keepdims=True)  # undo the centring
    changes -= changes[1:].mean(axis=0)
    variances = (n - 1) * np.take_along_axis(changes[:, None], splits, 2).var(2).sum(1)
    variances[1:] *= (count + 1) / (count - 1)  # each is part of its own mean
    excesses, null = within[1:].mean() - within, variances[1:].mean() / 2
    # The shuffles together count for two points, and set the slope for a small excess.
    weighted = np.r_[1, np.full(count, 2 / count)] * excesses
    slope = weighted @ (variances - 2 * null) / (weighted @ excesses + 1e-20)
    value, t = excesses[0], stdtrit(2 * n - 2, 0.975)
    shift, margin = t**2 * _SLOPE_MARGIN * max(slope, 0) / 2, t * np.sqrt(null)
    reach = np.sqrt(max(shift**2 + 2 * shift * value + margin**2, 0))
    low = value + shift - reach if value > margin else value - margin
    high = value + shift + reach if value > -margin else value + margin
    return tuple((np.round([value, low, high], 12) + 0.0).tolist())


def n_shuffles(n: int) -> int:
    """Each costs two eigenproblems. Eight widen the interval by 6%, and four by 12%."""
    return 8 if n <= 500 else 4


def _principal_scores(A: Blocks) -> tuple[Array, Array]:
    """The positive eigenvalues Λ of all the blocks, largest first, and U²Λ."""
    masses, n = A.lone.diagonal, len(A.whole)
    rank = len(masses) + sum(map(side_of, A.blocks)) + sum(F.width for F in A.roots)
    require_memory(4 * n * rank, f"The interval for {n:,} rows", "Lower n.")
    lone = A.lone.samples, masses, [np.diag(np.sqrt(masses))]
    samples, spectra, chunks = zip(lone, *A.principal_scores(), strict=True)
    values, places = np.concatenate(spectra), np.empty(len(A.whole), np.intp)
    places[np.concatenate(samples)] = np.arange(sum(map(len, samples)))
    root = linalg.block_diag(*(np.vstack(list(block)) for block in chunks))
    order = np.argsort(-values, kind="stable")
    root = root[np.ix_(places[A.originals], order)]
    return values[order], np.square(root) * A.shares[:, None]
