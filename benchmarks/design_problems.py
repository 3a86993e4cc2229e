"""Data from many designs of study, for both tests: with no effect, or with one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import signal

import itlbook as itl

Array = np.ndarray


@dataclass
class Sample:
    """Two variables. If y is boolean, it also says which of two samples a row is in."""

    x: Array
    y: Array
    given: Array | None = None  # text, if it is a label
    groups: Array | None = None

    def independence(self, **options: Any) -> float:
        A, B, C = (
            v
            if v is None
            else itl.gram(v, "label" if v.dtype.kind in "bU" else "gaussian")
            for v in (self.x, self.y, self.given)
        )
        return itl.independence_test(
            A, B, given=C, groups=self.groups, **options
        ).pvalue

    def two_sample(self, **options: Any) -> float:
        data, given, groups = (
            v if v is None else (v[~self.y], v[self.y])
            for v in (self.x, self.given, self.groups)
        )
        return itl.two_sample_test(*data, given=given, groups=groups, **options).pvalue


def series(n: int, rng: Generator, rho: float = 0.9, d: int = 1, lag: int = 1) -> Array:
    """Columns of a stationary autoregression with unit variance."""
    shocks = np.sqrt(1 - rho**2) * rng.normal(size=(300 + n, d))
    return signal.lfilter([1], [1, *[0] * (lag - 1), -rho], shocks, axis=0)[300:]


def walk(n: int, rng: Generator) -> Array:
    return rng.normal(size=(n, 1)).cumsum(axis=0) / np.sqrt(n / 6)


def trend(n: int, rng: Generator) -> Array:
    return np.linspace(-1, 1, n)[:, None] + 0.6 * rng.normal(size=(n, 1))


def volatile(n: int, rng: Generator) -> Array:
    """Uncorrelated values, whose spread changes slowly."""
    return np.exp(series(n, rng) - 1) * rng.normal(size=(n, 1))


def repeated(groups: Array, rng: Generator, noise: float = 0.5, d: int = 1) -> Array:
    """Each subject's own level, measured again and again."""
    levels = rng.normal(size=(groups.max() + 1, d))
    return levels[groups] + noise * rng.normal(size=(len(groups), d))


def _subjects(sizes: Any) -> Array:
    return np.repeat(np.arange(len(sizes)), sizes)


def _pair_of_series(
    draw: Callable[..., Array], n: int, e: float, rng: Generator
) -> Sample:
    x = draw(n, rng)
    return Sample(x, draw(n, rng) + e * x)


def _two_series(draw: Callable[..., Array], n: int, e: float, rng: Generator) -> Sample:
    return Sample(np.r_[draw(n, rng), draw(n, rng) + e], np.arange(2 * n) >= n)


def _independent_rows(e: float, rng: Generator) -> Sample:
    x, noise = rng.normal(size=(2, 60))
    return Sample(np.c_[x, 1e4 * rng.normal(size=60)], e * x + noise)


def _sorted_by_x(e: float, rng: Generator) -> Sample:
    x = np.sort(rng.normal(size=60))
    return Sample(x, e * x + rng.normal(size=60))


def _independent_samples(e: float, rng: Generator) -> Sample:
    origin = np.arange(80) >= 40
    return Sample(rng.normal(size=80) + e * origin, origin)


def _sorted_samples(e: float, rng: Generator) -> Sample:
    X = np.sort(rng.normal(size=(2, 40)), axis=1).ravel()
    origin = np.arange(80) >= 40
    return Sample(np.c_[X + e * origin, X + rng.normal(size=80)], origin)


def _treated(sizes: Callable[[Generator], Any], e: float, rng: Generator) -> Sample:
    groups = _subjects(np.concatenate(both := sizes(rng)))
    treated = groups >= len(both[0])
    return Sample(repeated(groups, rng) + e * treated[:, None], treated, groups=groups)


def _before_and_after(e: float, rng: Generator, missing: float = 0.0) -> Sample:
    rows = np.flatnonzero(rng.random(60) >= missing)
    groups, after = rows % 30, rows >= 30
    x = repeated(groups, rng, 0.3) + e * after[:, None]
    return Sample(x, after, groups=groups)


def _sessions(e: float, rng: Generator) -> Sample:
    """Three rows before and three after, which share the error of their session."""
    session = _subjects([3] * 24)
    groups, after = session % 12, session >= 12
    x = repeated(groups, rng, 0) + 0.3 * repeated(session, rng, 1) + e * after[:, None]
    return Sample(x, after, groups=groups)


def _adjusted_series(e: float, rng: Generator) -> Sample:
    later = np.arange(160)[:, None] >= 80
    z = series(160, rng, 0.8) + later
    return Sample(2 * z + series(160, rng, 0.6) + e * later, later[:, 0], z)


def _visits(rho: float, e: float, rng: Generator) -> Sample:
    groups, visit = np.divmod(np.arange(90), 6)
    x = repeated(groups, rng, 0)[:, 0] + 0.5 * series(6, rng, rho, 15).T.ravel()
    return Sample(x + e * visit / 5, visit * 1.0, groups=groups)


def _both_vary(sizes: Any, within: bool, e: float, rng: Generator) -> Sample:
    groups = _subjects(sizes)
    level, change = repeated(groups, rng, 0), 0.5 * rng.normal(size=(len(groups), 1))
    y = repeated(groups, rng) + e * (change if within else level)
    return Sample(level + change, y, groups=groups)


def _panel(e: float, rng: Generator) -> Sample:
    groups = _subjects([10] * 10)
    a, b = (series(10, rng, 0.8, 10).T.reshape(-1, 1) for _ in "ab")
    x, y = repeated(groups, rng, 0) + a, repeated(groups, rng, 0) + b + e * a
    return Sample(x, y, groups=groups)


def _nests(e: float, rng: Generator) -> Sample:
    """Pairs of one species and both sexes, each of which moves both variables."""
    groups, sex = np.divmod(np.arange(80), 2)
    species = rng.integers(3, size=40)[groups]
    a, cause = repeated(groups, rng), (2 * species + sex)[:, None]
    y = cause + repeated(groups, rng) + e * a
    return Sample(cause + a, y, (2 * species + sex).astype(str), groups)


def _adjusted(sizes: Any, e: float, rng: Generator) -> Sample:
    """Older subjects are treated more often, and age also moves the outcome."""
    groups, age = _subjects(sizes), rng.normal(size=len(sizes))
    treated = (rng.logistic(size=len(age)) < 1.2 * age)[groups]
    x = 1.5 * age[groups] + repeated(groups, rng)[:, 0] + e * treated
    return Sample(x, treated, age[groups], groups if max(sizes) > 1 else None)


def _stratified(e: float, rng: Generator) -> Sample:
    site = rng.integers(3, size=80)
    treated = rng.random(80) < 0.2 + 0.3 * site
    return Sample(
        2 * site + rng.normal(size=80) + e * treated, treated, site.astype(str)
    )


def _mixed_units(e: float, rng: Generator) -> Sample:
    flag, (a, b) = rng.integers(2, size=100), rng.normal(size=(2, 100))
    given = np.c_[flag, 1.7e9 + rng.uniform(0, 3e7, 100)]
    return Sample(2 * flag + a, 2 * flag + b + e * a, given)


def _groups_and_numbers(e: float, rng: Generator) -> Sample:
    groups = _subjects([4] * 25)
    z, a, b = (repeated(groups, rng) for _ in "zab")
    return Sample(2 * z + a, 2 * z + b + e * a, z, groups)


def _series_given(clock: bool, e: float, rng: Generator) -> Sample:
    z = np.linspace(-2, 2, 150)[:, None] if clock else series(150, rng)
    a, b = series(150, rng, 0.8), series(150, rng, 0.8)
    return Sample(z + a, z + b + e * a, z)


def _common_cause(
    effect: Callable[[Array], Array], d: int, e: float, rng: Generator
) -> Sample:
    z, (a, b) = rng.uniform(-2, 2, (200, d)), 0.3 * rng.normal(size=(2, 200))
    return Sample(effect(z) + a, effect(z) + b + e * a, z)


def _given(effect: Callable[[Array], Array], d: int = 2) -> Callable[..., Sample]:
    return partial(_common_cause, effect, d)


def _fine_effect(
    effect: Callable[[Array], Array], rho: float, e: float, rng: Generator
) -> Sample:
    """A common cause in three normal columns, under noise that may be a series."""
    z, (a, b) = rng.normal(size=(300, 3)), 0.7 * series(300, rng, rho, 2).T
    return Sample(effect(z) + a, effect(z) + b + e * a, z)


def _slanting_ripple(z: Array) -> Array:
    return np.sin(5 * z.sum(axis=1))


def _lattice(z: Array) -> Array:
    return 3 * np.sin(3 * z).prod(axis=1)


def _rippled_risk(e: float, rng: Generator) -> Sample:
    """Those at risk are treated, and the risk also moves the outcome."""
    z, (a, b) = rng.normal(size=(200, 2)), 0.3 * rng.normal(size=(2, 200))
    risk = np.sin(5 * z).sum(axis=1)
    treated = risk + 2 * b > 0
    return Sample(risk + a + e * treated, treated, z)


def _clusters(e: float, rng: Generator) -> Sample:
    """Each subject's rows lie together, but the test is not told whose they are."""
    groups = _subjects(rng.integers(1, 9, 30))
    x = repeated(groups, rng)
    return Sample(x, repeated(groups, rng) + e * x)


def _random_sizes(rng: Generator) -> Any:
    return rng.integers(1, 8, size=(2, 12))


class Problem(NamedTuple):
    draw: Callable[[float, Generator], Sample]  # from the size of the effect
    effect: float  # at which power is measured; 0 if the test cannot answer
    peer: str = ""  # the test that a statistician might choose


def _ar(rho: float, **options: int) -> Callable[..., Array]:
    return partial(series, rho=rho, **options)


# These have a boolean y, and so suit both tests.
TWO_SAMPLES = {
    "Independent rows": Problem(_independent_samples, 0.65, "t-test"),
    "Each sample sorted by a column": Problem(_sorted_samples, 0.65, "dCor"),
    "12 + 12 subjects of 1 to 7 rows": Problem(
        partial(_treated, _random_sizes), 1.3, "t-test"
    ),
    "8 subjects of 6 rows, 30 of 2": Problem(
        partial(_treated, lambda _: ([6] * 8, [2] * 30)), 1.3, "t-test"
    ),
    "30 subjects, before and after": Problem(_before_and_after, 0.25, "paired t"),
    "The same, a fifth of the rows lost": Problem(
        partial(_before_and_after, missing=0.2), 0.3, "paired t"
    ),
    "12 subjects, two sessions of 3 rows": Problem(_sessions, 0.5, "paired t"),
    "Given three sites": Problem(_stratified, 0.75, "KCI"),
    "Given age": Problem(partial(_adjusted, [1] * 100), 0.8, "KCI"),
    "Given age, 40 subjects of 1 to 4 rows": Problem(
        partial(_adjusted, [1, 2, 3, 4] * 10), 1.3, "KCI"
    ),
    "Given two columns, ripples": Problem(_rippled_risk, 0.25, "KCI"),
    "Two series of 150 steps, AR(0.9)": Problem(partial(_two_series, series, 150), 1.7),
    "Two series of 50 steps, AR(0.5)": Problem(partial(_two_series, _ar(0.5), 50), 1.2),
    "Two series with five columns, AR(0.7)": Problem(
        partial(_two_series, _ar(0.7, d=5), 70), 0.9
    ),
    "Two series, given a covariate": Problem(_adjusted_series, 1.5),
    "Two random walks": Problem(partial(_two_series, walk, 80), 0),
}
TWO_VARIABLES = {
    "Columns in mixed units": Problem(_independent_rows, 0.45, "dCor"),
    "Sorted by a tested variable": Problem(_sorted_by_x, 0.4, "dCor"),
    "14 subjects of 2 to 15 rows, linked between": Problem(
        partial(_both_vary, range(2, 16), False), 1.5, "means"
    ),
    "The same, linked within": Problem(
        partial(_both_vary, range(2, 16), True), 0.35, "slopes"
    ),
    "15 subjects, six visits each": Problem(partial(_visits, 0.0), 0.5, "slopes"),
    "The same, AR(0.8) from visit to visit": Problem(
        partial(_visits, 0.8), 0.5, "slopes"
    ),
    "10 subjects, each a pair of series": Problem(_panel, 0.5, "slopes"),
    "40 nests, given species and sex": Problem(_nests, 0.45, "KCI"),
    "25 subjects, given a number": Problem(_groups_and_numbers, 0.45, "KCI"),
    "Given a flag and a timestamp": Problem(_mixed_units, 0.35, "KCI"),
    "Given three columns, ripples": Problem(
        _given(lambda z: np.sin(5 * z).sum(axis=1), 3), 0.4, "KCI"
    ),
    "Given three columns, a slanting ripple": Problem(
        partial(_fine_effect, _slanting_ripple, 0), 0.2, "KCI"
    ),
    "The slanting ripple, AR(0.8) noise": Problem(
        partial(_fine_effect, _slanting_ripple, 0.8), 0.5, "KCI"
    ),
    "Given three columns, a lattice too fine to fit": Problem(
        partial(_fine_effect, _lattice, 0), 0, "KCI"
    ),
    "The lattice, AR(0.8) noise": Problem(
        partial(_fine_effect, _lattice, 0.8), 0, "KCI"
    ),
    "Given two columns, a threshold in one": Problem(
        _given(lambda z: 2 * (z[:, 0] > 0.3)), 0.25, "KCI"
    ),
    "The same, a slanting edge on a slope": Problem(
        _given(lambda z: 2 * (z @ [1, 0.6] > 0.2) + z[:, 1]), 0.25, "KCI"
    ),
    "The same, a circular edge": Problem(
        _given(lambda z: 2 * (np.hypot(*z.T) < 1.4)), 0.4, "KCI"
    ),
    "30 clusters, and no `groups`": Problem(_clusters, 0.6, "DcorrX"),
    "200 steps, AR(0.9)": Problem(partial(_pair_of_series, series, 200), 0.7, "DcorrX"),
    "50 steps, AR(0.6)": Problem(partial(_pair_of_series, _ar(0.6), 50), 0.7, "DcorrX"),
    "Five columns each, AR(0.8)": Problem(
        partial(_pair_of_series, _ar(0.8, d=5), 80), 0.6, "DcorrX"
    ),
    "Seasonal, AR(0.7) at lag 12": Problem(
        partial(_pair_of_series, _ar(0.7, lag=12), 120), 0.5, "DcorrX"
    ),
    "Changing volatility": Problem(
        partial(_pair_of_series, volatile, 120), 0.3, "DcorrX"
    ),
    "Series, given a third": Problem(partial(_series_given, False), 0.6, "KCI"),
    "Series with trends, given the time": Problem(
        partial(_series_given, True), 0.4, "KCI"
    ),
    "Two trends with noise": Problem(
        partial(_pair_of_series, trend, 100), 0.4, "DcorrX"
    ),
    "Random walks": Problem(partial(_pair_of_series, walk, 100), 0, "DcorrX"),
}
