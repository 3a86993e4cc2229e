"""Both tests' default calls on each design of study: false alarms, and power."""

import os
import warnings
import zlib
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import stats
from threadpoolctl import threadpool_limits

from benchmarks.design_problems import TWO_SAMPLES, TWO_VARIABLES, Problem, Sample
from benchmarks.harness import NOTHING, Mode, Row, Table, Work

SEED = 2028  # not used while the designs were worked out
_LEVEL = 0.05
# Permutations and trials: with no effect, with one, and for a peer.
_NULL, _EFFECT, _PEER_TRIALS = (39, 1000), (99, 100), 100
Test = Callable[[Sample, int, Generator], float]


def works(mode: Mode) -> list[Work]:
    return []


def tables(mode: Mode) -> Iterator[Table]:
    if mode.tiny:  # compiling hyppo would take longer than all the rest
        os.environ["NUMBA_DISABLE_JIT"] = "1"
    both = {"Two-sample": Sample.two_sample, "Independence": Sample.independence}
    one = {"Independence": Sample.independence}
    for title, problems, tests in [
        ("Two samples", TWO_SAMPLES, both),
        ("Two variables", TWO_VARIABLES, one),
    ]:
        calls = [partial(_ours, test) for test in tests.values()]
        rows = (_row(*item, calls, mode) for item in problems.items())
        yield Table(rows, (title, *tests, "Peer"))


def _row(name: str, problem: Problem, tests: list[Test], mode: Mode) -> Row:
    """Each cell has the false alarms and the power, and the share left unanswered."""

    def pvalues(test: Test, effect: float, permutations: int, count: int) -> np.ndarray:
        count = mode.size(count if mode.slow else count // 5, 1)
        seeds = np.random.SeedSequence([SEED, zlib.crc32(name.encode()), effect > 0])
        rngs = map(np.random.default_rng, seeds.spawn(count))  # every test's samples
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            return np.array(
                [test(problem.draw(effect, r), permutations, r) for r in rngs]
            )

    def cell(test: Test, trials: int) -> str:
        null = pvalues(test, 0, _NULL[0], trials)
        text = f"{np.mean(null <= _LEVEL):.1%}"
        if problem.effect:
            text += (
                f", {np.mean(pvalues(test, problem.effect, *_EFFECT) <= _LEVEL):.2f}"
            )
        if (silent := np.isnan(null).mean()) >= 0.02:
            text += f" ({silent:.0%} `nan`)"
        return text

    peer = NOTHING
    if problem.peer:
        peer = f"{problem.peer}: {cell(_PEERS[problem.peer], _PEER_TRIALS)}"
    return name, *(cell(test, _NULL[1]) for test in tests), peer


def _ours(
    test: Callable[..., float], sample: Sample, count: int, rng: Generator
) -> float:
    return test(sample, n_permutations=count, random_state=rng)


def _subjects(sample: Sample) -> list[tuple[np.ndarray, np.ndarray]]:
    x, y = sample.x.ravel(), sample.y.ravel() * 1.0
    groups = np.arange(len(x)) if sample.groups is None else sample.groups
    return [(x[groups == g], y[groups == g]) for g in np.unique(groups)]


def _means(sample: Sample, *_: object) -> float:
    """The correlation of the subjects' means. For two samples, it is the t-test."""
    return stats.pearsonr(*np.array([np.mean(s, axis=1) for s in _subjects(sample)]).T)[
        1
    ]


def _slopes(sample: Sample, *_: object) -> float:
    """The t-test of the subjects' own slopes. For two samples, it is the paired one."""
    slopes = [np.polyfit(y, x, 1)[0] for x, y in _subjects(sample) if np.ptp(y)]
    return stats.ttest_1samp(slopes, 0).pvalue


def _columns(v: np.ndarray) -> np.ndarray:
    if v.dtype.kind == "U":
        return 1.0 * (v[:, None] == np.unique(v))
    return stats.zscore(v.reshape(len(v), -1) * 1.0)


def _hyppo(in_time: bool, sample: Sample, count: int, rng: Generator) -> float:
    from hyppo.independence import Dcorr
    from hyppo.time_series import DcorrX

    np.random.seed(rng.integers(2**32))  # noqa: NPY002, as hyppo draws from it
    x, y = _columns(sample.x), _columns(sample.y)
    if in_time:
        return DcorrX(max_lag=0).test(x, y, reps=count)[1]
    return Dcorr().test(x, y, reps=count, auto=False).pvalue


def _kci(sample: Sample, *_: object) -> float:
    from causallearn.utils.cit import CIT

    data = np.hstack([_columns(v) for v in (sample.x, sample.y, sample.given)])
    return CIT(data, "kci")(0, 1, range(2, data.shape[1]))


_PEERS: dict[str, Test] = {
    "t-test": _means,
    "means": _means,
    "paired t": _slopes,
    "slopes": _slopes,
    "dCor": partial(_hyppo, False),
    "DcorrX": partial(_hyppo, True),
    "KCI": _kci,
}
