"""What the order of the rows says: are they independent, only sorted, or a series?

Free shuffles are valid if the rows of either variable are exchangeable. So the order
matters only if neighbouring rows resemble each other in both.
"""

from dataclasses import dataclass
from itertools import product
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
_LANDMARKS, _COMPONENTS = 32, 8  # that describe a variable with many columns
_RETURNS = 4  # of each value, on average, for it to count as a recurring class
WINDOW = 5  # consecutive rows, over which a slow drift is nearly constant
# For a random walk, the 95% quantile both of the effective sample size n / Σr² and of
# Dickey and Fuller's statistic n (1 - r₁): in one segment, and in two or more.
_WALK_LIMITS = (17, 30)
_EXTRA_ERRORS = 2.5  # standard errors, beyond significance, that a refusal needs


@dataclass
class Ranks:
    """A variable as a few columns, in which the order of its rows is examined."""

    keys: Array  # the columns' own values, in which sorting shows; NaN in a gap
    values: Array  # their ranks

    @classmethod
    def of(cls, factor: Factor) -> "Ranks":
        keys: list[NDArray[Any]] = []
        values = []
        for column in columns(scalings(factor)[0]):
            if isinstance(column, Labels):
                keys.append(first_seen(column.codes)[:, None])
                # Scrambled, since the order of first appearance looks like a trend.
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

    def constant_runs(self) -> Indices:
        """Codes that go up by one wherever a row differs from the one before it."""
        return np.r_[0, np.diff(self.values, axis=0).any(axis=1).cumsum()]

    def codes(self) -> Indices:
        """A code for each distinct row."""
        return first_seen(
            np.unique(self.values, axis=0, return_inverse=True)[1].ravel()
        )

    def recurring_classes(self) -> Indices:
        """The codes, if each value keeps returning as a weekday does; or else zeros."""
        codes = self.codes()
        return codes * (_RETURNS * (1 + codes.max()) <= self.constant_runs()[-1])


def variability(variable: Factor, groups: Indices | None) -> tuple[int, int]:
    """In how many groups a variable varies, and how often from one row to the next."""
    ranks = Ranks.of(variable)
    in_groups = 0 if groups is None else ranks.varies_in(groups).sum()
    return in_groups, ranks.constant_runs()[-1]


def leading_coordinates(points: Array) -> Array:
    """The few principal components that matter, with equal points kept equal."""
    variances, components = principal_components(points - points.mean(axis=0))
    count = min(_COMPONENTS, np.sum(variances > 0.05 * variances.max(initial=0)))
    return (components[:, :count] / np.sqrt(variances[:count])).round(9)


def location_and_scale(coordinates: Array) -> Array:
    """Ranks, and beside them their distances from the middle, which show the spread."""
    ranks = stats.rankdata(coordinates, axis=0) / (1 + len(coordinates)) - 0.5
    return np.hstack([ranks, abs(ranks)])


def split_at_sorting(variables: list[Ranks], segments: Indices) -> Indices:
    """The segments of rows, cut wherever a column that is sorted in them changes.

    Only the order within the new segments is left to explain. A sorted column is passed
    over if it is the clock of a series: its values mostly differ, and the variable's
    other columns are autocorrelated.
    """
    windows = np.arange(len(segments)) // WINDOW
    for _, variable in product(range(_SORT_KEYS), variables):
        for key in variable.keys.T:
            long = np.bincount(segments) > WINDOW
            rows = (_is_sorted(key, segments) & long)[segments]
            cuts = rows[1:] & (abs(np.diff(key)) > 0) & (np.diff(segments) == 0)
            if WINDOW * cuts.sum() > rows.sum():
                others = _unsorted(variable.values[rows], segments[rows])
                if is_serial(others, windows[rows], _FALSE_CLOCK):
                    continue
            segments = segments + np.r_[0, cuts.cumsum()]
    return segments


def _is_sorted(key: Array, segments: Indices) -> NDArray[np.bool_]:
    """For each segment, whether the key only rises or only falls in it."""
    steps = np.diff(key) * (np.diff(segments) == 0)
    rises, falls = (np.bincount(segments, np.r_[0, s * steps > 0]) for s in (1, -1))
    return rises * falls == 0


def _unsorted(coordinates: Array, segments: Indices) -> Array:
    return coordinates[:, [not _is_sorted(x, segments).all() for x in coordinates.T]]


def is_serial(coordinates: Array, groups: Indices, level: float = 0.05) -> bool:
    """Whether successive rows of a group are more alike than its other rows.

    This is the serial correlation test of Wald and Wolfowitz (1943), over all groups.
    """
    order = np.argsort(groups, kind="stable")
    x, groups = centre(location_and_scale(coordinates), groups)[order], groups[order]
    m = np.bincount(groups)[groups, None]
    excess = (np.diff(groups) == 0) @ (x[1:] * x[:-1]) + np.sum(x**2 / m, axis=0)
    variances = (
        means(x**2, groups)[groups] ** 2 * (m - 2) ** 2 / m / np.maximum(m - 1, 1)
    )
    threshold = -special.ndtri(level / max(1, x.shape[1]))
    return bool(np.any(excess > threshold * np.sqrt(variances.sum(axis=0)) + 1e-9))


def jump_together(x: Array, y: Array) -> bool:
    """Whether both variables make large jumps at the same rows, as clusters do.

    The linear relation between their first differences is removed beforehand, since
    any two related series have one.
    """
    dx, dy = np.diff(x, axis=0), np.diff(y, axis=0)
    dy -= dx @ np.linalg.lstsq(dx, dy, rcond=None)[0]
    a, b = (size - size.mean() for size in (abs(d).sum(axis=1) for d in (dx, dy)))
    spread = np.linalg.norm(a) * np.linalg.norm(b) / np.sqrt(len(a))
    return bool(a @ b > -special.ndtri(_FALSE_CLUSTERS) * spread)


def correlation_time(
    coordinates: Array, segments: Indices, strata: Indices, level: float
) -> float:
    """Twice the sum of the squared autocorrelations, relative to the largest of them.

    They are taken within the segments, after removing the strata's means. The result is
    0 if none is significant at this `level`, and infinite if they do not fade within
    the sample, as those of a random walk do not.
    """
    x = location_and_scale(_unsorted(coordinates, segments))
    x = centre(x, join_codes([segments, strata]))
    x = x[:, np.square(x).sum(axis=0) > 1e-9]
    if not x.size:
        return 0.0
    x /= np.linalg.norm(x, axis=0)
    n, r = len(x), _lagged_products(x, segments)
    # The variance of r for independent rows. The second term serves a rare flag, whose
    # equal rows agree at every lag that misses its few odd ones.
    variances = np.maximum(
        _lagged_products(x**2, segments) + 1e-12,
        _lagged_products(np.ones((n, 1)) / n, segments),
    )
    # A season shows at a single lag, and a weak drift in the sum over many.
    z = np.maximum(r / variances**0.5, r.cumsum(0) / variances.cumsum(0) ** 0.5)
    lags = np.arange(1, len(r) + 1)[:, None]
    # Bonferroni's correction, over the columns and the lags: Σ 1 / k (k + 1) = 1.
    margins = np.max(z + special.ndtri(level / x.shape[1] / lags / (lags + 1)), axis=0)
    if not np.any(serial := margins > 0):
        return 0.0
    r, variances = r[:, serial], variances[:, serial]
    clearly = margins[serial] > _EXTRA_ERRORS

    # How many lags are as correlated as the strongest: 1 / (1 - φ²) for AR(1).
    spans = np.maximum(1, np.sum(r**2 - variances, axis=0) / np.max(r**2, axis=0))
    # The longest span among many columns is too long by chance. A rule of thumb:
    selection = max(1, serial.sum() / 2) ** np.sqrt(spans / n)
    spans = np.maximum(1, spans / selection)
    limit = np.interp(n / np.bincount(segments).max(), [1, 2], _WALK_LIMITS)
    unit_root = (n * (1 - r[0]) * selection < limit) & (n / spans < 2 * limit)
    if np.any(clearly & (unit_root | (n / spans < limit))):
        return np.inf
    # The correlated lags of a seasonal series lie a period apart.
    periods = np.where(clearly, 1 + r.argmax(axis=0), 1)
    return float(2 * np.max(np.maximum(spans, periods * (spans - 1))))


def _lagged_products(x: Array, segments: Indices) -> Array:
    """Σᵢ x[i] x[i + lag] within the segments, for each lag up to half the rows."""
    total = np.zeros((len(x) // 2, x.shape[1]))
    for part in np.split(x, 1 + np.flatnonzero(np.diff(segments))):
        size, lags = fft.next_fast_len(2 * len(part)), min(len(part) - 1, len(total))
        if lags:
            power = np.abs(fft.rfft(part, size, axis=0)) ** 2
            total[:lags] += fft.irfft(power, size, axis=0)[1 : lags + 1]
    return total
