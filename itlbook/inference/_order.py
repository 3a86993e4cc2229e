"""What the order of the rows says: are they independent, only sorted, or a series?

Free shuffles are valid if the rows of either variable are exchangeable. So the order
matters only if neighbouring rows resemble each other in both.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special, stats

from itlbook._core.labels import first_seen, join_codes
from itlbook._core.types import Array, Indices
from itlbook.inference._features import centre, means, principal_components
from itlbook.inference._separation import separations
from itlbook.inference._units import columns, scalings
from itlbook.kernels._columns import GAP
from itlbook.kernels._factors import Factor, Labels, Radial

_SORT_KEYS = 3  # the most columns by which rows are found to be sorted in turn
_FALSE_CLOCK = 1e-3  # the chance of taking a column that is only sorted for a clock
_FALSE_CLUSTERS = 0.15  # the chance of seeing shared clusters in two plain series
_LANDMARKS, _COMPONENTS = 32, 8  # that describe a variable that has no few columns
_RETURNS = 4  # of each value, on average, for it to count as a recurring class
RUN = 5  # consecutive rows, over which a slow drift is nearly constant
# For 19 in 20 random walks, the rows divided by the sum of squared autocorrelations
# are fewer than this, and so is Dickey and Fuller's n (1 - r): for one walk, and two.
_WALK_LIMITS = (17, 30)
_DOUBT = 2.5  # standard errors, beyond significance, that a refusal needs


@dataclass
class Ranks:
    """A variable as the ranks of a few coordinates, which may be sorted or not."""

    keys: Array  # in which a sorted column rises or falls
    values: Array  # the same, but classes are numbered regardless of their order

    @classmethod
    def of(cls, factor: Factor) -> "Ranks":
        keys: list[NDArray[Any]] = []
        values = []
        for column in columns(scalings(factor)[0]):
            if isinstance(column, Labels):
                keys.append(first_seen(column.codes)[:, None])
                values.append(np.sin((1.0 + keys[-1]) ** 2))
            elif isinstance(column, Radial) and column.points.shape[1] == 1:
                values.append(column.points[:] @ np.ones((1, 1)))
                keys.append(np.where(abs(values[-1]) < GAP, values[-1], np.nan))
            else:
                rows = np.arange(0, len(column), 1 + len(column) // _LANDMARKS)
                distances = separations(column, rows)
                keys.append(distances[:, :1].round(9))  # from the first row
                values.append(leading_coordinates(distances))
        return cls(np.hstack(keys), stats.rankdata(np.hstack(values), axis=0))

    def varies_in(self, groups: Indices) -> NDArray[np.bool_]:
        """For each group, whether its rows differ."""
        first = np.unique(groups, return_index=True)[1]
        differs = np.any(self.values != self.values[first[groups]], axis=1)
        return np.bincount(groups, differs) > 0

    def runs(self) -> Indices:
        """Codes that go up by one wherever a row differs from the one before it."""
        return np.r_[0, np.diff(self.values, axis=0).any(axis=1).cumsum()]

    def codes(self) -> Indices:
        """A code for each distinct row."""
        return first_seen(self.values @ np.sin(1.0 + np.arange(self.values.shape[1])))

    def recurring_classes(self) -> Indices:
        """The codes, if they keep coming back; otherwise zeros."""
        codes = self.codes()
        return codes * (_RETURNS * (1 + codes.max()) <= self.runs()[-1])


def changes(variable: Factor, groups: Indices | None) -> tuple[int, int]:
    """In how many groups a variable varies, and how often from one row to the next."""
    ranks = Ranks.of(variable)
    return 0 if groups is None else ranks.varies_in(groups).sum(), ranks.runs()[-1]


def leading_coordinates(points: Array) -> Array:
    """The few principal components that matter, with equal points kept equal."""
    variances, components = principal_components(points - points.mean(axis=0))
    count = min(_COMPONENTS, np.sum(variances > 0.05 * variances.max(initial=0)))
    return (components[:, :count] / np.sqrt(variances[:count])).round(9)


def with_spreads(coordinates: Array) -> Array:
    """Ranks, and beside them their distances from the middle, which show the spread."""
    ranks = stats.rankdata(coordinates, axis=0) / (1 + len(coordinates)) - 0.5
    return np.hstack([ranks, abs(ranks)])


def split_at_sorting(variables: list[Ranks], runs: Indices) -> Indices:
    """The runs of rows, cut wherever a column by which one is sorted changes its value.

    Only the order within the pieces is left to explain. A sorted column explains
    nothing if it is the clock of a series, whose other columns are serial.
    """
    n = len(runs)
    for variable in variables * _SORT_KEYS:
        for key in variable.keys.T:
            rows = (_is_sorted(key, runs) & (np.bincount(runs) > RUN))[runs]
            cuts = rows[1:] & (abs(np.diff(key)) > 0) & (np.diff(runs) == 0)
            if RUN * cuts.sum() > rows.sum():
                others = _unsorted(variable.values[rows], runs[rows])
                if is_serial(others, np.arange(n)[rows] // RUN, _FALSE_CLOCK):
                    continue
            runs = runs + np.r_[0, cuts.cumsum()]
    return runs


def _is_sorted(key: Array, runs: Indices) -> NDArray[np.bool_]:
    """For each run, whether the key only rises or only falls in it."""
    steps = np.diff(key) * (np.diff(runs) == 0)
    rises, falls = (np.bincount(runs, np.r_[0, s * steps > 0]) for s in (1, -1))
    return rises * falls == 0


def _unsorted(coordinates: Array, runs: Indices) -> Array:
    return coordinates[:, [not _is_sorted(x, runs).all() for x in coordinates.T]]


def is_serial(coordinates: Array, groups: Indices, chance: float = 0.05) -> bool:
    """Whether successive rows of a group are more alike than its other rows.

    This is the serial correlation test of Wald and Wolfowitz (1943), over all groups.
    It says yes for independent rows with at most this `chance`.
    """
    order = np.argsort(groups, kind="stable")
    x, groups = centre(with_spreads(coordinates), groups)[order], groups[order]
    m = np.bincount(groups)[groups, None]
    excess = (np.diff(groups) == 0) @ (x[1:] * x[:-1]) + np.sum(x**2 / m, axis=0)
    terms = means(x**2, groups)[groups] ** 2 * (m - 2) ** 2 / m / np.maximum(m - 1, 1)
    threshold = -special.ndtri(chance / max(1, x.shape[1]))
    return bool(np.any(excess > threshold * np.sqrt(terms.sum(axis=0)) + 1e-9))


def jump_together(x: Array, y: Array) -> bool:
    """Whether large steps fall at the same rows in both, as at the ends of clusters.

    Steps that only follow each other, as those of related series do, do not count.
    """
    dx, dy = np.diff(x, axis=0), np.diff(y, axis=0)
    dy -= dx @ np.linalg.lstsq(dx, dy, rcond=None)[0]
    a, b = (size - size.mean() for size in (abs(d).sum(axis=1) for d in (dx, dy)))
    spread = np.linalg.norm(a) * np.linalg.norm(b) / np.sqrt(len(a))
    return bool(a @ b > -special.ndtri(_FALSE_CLUSTERS) * spread)


def memory(coordinates: Array, runs: Indices, strata: Indices, chance: float) -> float:
    """The lag at which autocorrelation fades in the runs, less the strata's means.

    It is infinite if it does not fade in the sample, and 0 if none is significant.
    Independent rows give a memory with at most this `chance`.
    """
    x = centre(with_spreads(_unsorted(coordinates, runs)), join_codes([runs, strata]))
    x = x[:, np.square(x).sum(axis=0) > 1e-9]
    if not x.size:
        return 0.0
    x /= np.linalg.norm(x, axis=0)
    r, noise = _lagged_products(x, runs), _lagged_products(x**2, runs) + 1e-12
    # The equal rows of a rare flag agree at every lag that misses its few odd ones.
    noise = np.maximum(noise, _lagged_products(np.ones((len(x), 1)) / len(x), runs))
    # A season shows at a single lag, and a weak drift in the sum over many.
    scores = np.maximum(r / noise**0.5, r.cumsum(axis=0) / noise.cumsum(axis=0) ** 0.5)
    lags = np.arange(1, len(r) + 1)[:, None]
    chances = chance / x.shape[1] / (lags * (lags + 1))
    margins = np.max(scores + special.ndtri(chances), axis=0)
    if not np.any(serial := margins > 0):
        return 0.0
    r, noise, sure = r[:, serial], noise[:, serial], margins[serial] > _DOUBT
    # How many lags are as correlated as the strongest: 1 / (1 - φ²) for AR(1).
    spans = np.maximum(1, np.sum(r**2 - noise, axis=0) / np.max(r**2, axis=0))
    n = len(x)
    luck = max(1, serial.sum() / 2) ** np.sqrt(spans / n)  # of the slowest among many
    spans = np.maximum(1, spans / luck)
    limit = np.interp(n / np.bincount(runs).max(), [1, 2], _WALK_LIMITS)
    wanders = (n * (1 - r[0]) * luck < limit) & (n / spans < 2 * limit)
    if np.any(sure & (wanders | (n / spans < limit))):
        return np.inf
    periods = np.where(sure, 1 + r.argmax(axis=0), 1)
    return float(2 * np.max(np.maximum(spans, periods * (spans - 1))))


def _lagged_products(x: Array, runs: Indices) -> Array:
    """Σᵢ x[i] x[i + lag] within the runs, for each lag up to half the rows."""
    total = np.zeros((len(x) // 2, x.shape[1]))
    for part in np.split(x, 1 + np.flatnonzero(np.diff(runs))):
        size, lags = fft.next_fast_len(2 * len(part)), min(len(part) - 1, len(total))
        if lags:
            power = np.abs(fft.rfft(part, size, axis=0)) ** 2
            total[:lags] += fft.irfft(power, size, axis=0)[1 : lags + 1]
    return total
