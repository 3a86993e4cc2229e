"""A fair comparison of collections: which is nearest to the real one, and why."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from itlbook._core.arrays import in_memory, row_count, take_rows
from itlbook._core.duration import warn_if_slow
from itlbook._core.options import check_count, check_order, check_rng
from itlbook._core.parallel import Workers, one_pool
from itlbook._core.types import Indices, Seed
from itlbook._operator.matrix import Operator
from itlbook._operator.spectrum import Blocks
from itlbook.information._entropy import is_saturated, warn_saturated
from itlbook.kernels._gram import Gram
from itlbook.kernels._pool import Pool
from itlbook.samples._comparison import Comparison, Interval
from itlbook.samples._divergence import information_of_origin
from itlbook.samples._faults import LEVEL, copying, diagnose
from itlbook.samples._jackknife import Jackknife, excess_interval, n_shuffles

_MOST_BY_DEFAULT = 2000  # rows of each sample, at which a pair takes some seconds


@one_pool()
def compare(
    samples: Mapping[Any, Any],
    kernel: Any = "gaussian",
    *,
    reference: Any = None,
    alpha: float = 1.0,
    n: int | None = None,
    progress: bool = False,
    random_state: Seed = None,
    **params: Any,
) -> Comparison:
    """Rank samples by their distance from a reference, and name the faults of each.

    The score is the **excess divergence**: the :func:`divergence` of two samples, minus
    its mean over random permutations of their pooled rows. It is 0 on average for a
    sample from the reference's distribution, and below 0 for one that copies the
    reference. Samples with no fault rank first, and samples that copy rank last.

    Parameters
    ----------
    samples : dict
        Maps names to tables with the same columns, and any numbers of rows. Except for
        the reference, only the drawn rows of a memory map or a Dask array are read.
    kernel : str or callable, default="gaussian"
        As in :func:`gram`, with the same k(x, x) for every row.
    reference : optional
        The name of the real sample. Each other sample is compared only with it, and
        does not affect the scores of the rest. All its rows are searched for copies.
        With no reference, all pairs are compared, and copying is the only fault named.
    alpha : float, default=1
        The order of the entropy.
    n : int, optional
        How many rows to draw from each sample, without replacement. The default is the
        size of the smallest sample (with a reference, of each pair), up to 2,000.
    progress : bool, default=False
        Show a progress bar on standard error.
    random_state : int, Generator, RandomState or None
        Seeds the permutations, and the draws from samples with more than ``n`` rows.
    **params
        The kernel's parameters. ``sigma`` defaults to the median distance in the
        reference or, with no reference, among all the rows that are drawn.

    Returns
    -------
    Comparison
        With the scores, ``plot()`` and ``to_frame()``.

    Warns
    -----
    SaturationWarning
        If a score reflects ``n``, and not the data.

    Notes
    -----
    Each of these faults is reported if its test is significant at the 0.5% level:

    ``copies``
        A row is a copy if its distance to a reference row is under a third of that
        row's distance to its nearest neighbour. *Copied* is the share of such rows. The
        test needs at least eight. Three or more exact copies that it does not detect
        are reported as ``some copies``, which ranks like the faults below.
    ``junk``
        *Fidelity* is the share of rows whose :func:`novelty` is at most the 95th
        percentile of the reference's novelty, divided by 0.95 and capped at 1.
    ``missing``
        *Coverage* is the share of reference rows with a row of the sample among their
        five nearest neighbours (Naeem et al., 2020). With no fault, it is about 0.97.
    ``repeats``
        Many rows are over three times closer to each other than to the reference.
    ``narrow``
        The diversity is below the reference's, and repeats do not explain it.

    If no fault is found, the table says ``differs`` if the interval lies above 0, and
    ``too close`` if it lies below 0, as for noisy copies or matched samples.

    An interval is for the *mean score of n independent rows from each source, at this
    bandwidth*. It comes from the jackknife, and is reliable from about 50 rows.

    Examples
    --------
    >>> import itlbook as itl
    >>> real, new = itl.datasets.load_definitions().data[:400].reshape(2, 200, -1)
    >>> samples = {"real": real, "copier": real, "shrunk": 0.7 * new, "new": new}
    >>> found = itl.compare(samples, reference="real", random_state=0)
    >>> found.to_frame()["faults"].to_dict()  # this line needs pandas
    {'new': 'none', 'shrunk': 'narrow', 'copier': 'copies'}
    >>> found.excess["real", "new"].low < 0 < found.excess["real", "shrunk"].low
    True
    """
    if not isinstance(samples, Mapping) or not samples:
        raise (ValueError if isinstance(samples, Mapping) else TypeError)(
            "samples must map at least one name to a table, as in "
            "{'real': X, 'generated': Y}."
        )
    if reference is not None and not (reference.__hash__ and reference in samples):
        raise ValueError(
            f"reference must be one of the names in samples, {list(samples)}. Put the "
            "real data there, as in compare({'real': X, 'new': Y}, reference='real')."
        )
    order, seed = check_order(alpha), int(check_rng(random_state).integers(2**63))
    tables = {name: in_memory(X, _label(name)) for name, X in samples.items()}
    draws, workers = _Draws(tables, n, seed), Workers(progress=progress)
    if reference is None:
        pairs, size = list(combinations(samples, 2)), draws.size(*samples)
        sizes: dict[Any, int | None] = dict.fromkeys(samples, size)
    else:
        pairs = [(reference, name) for name in samples if name != reference]
        size = max((draws.size(*pair) for pair in pairs), default=draws.size(reference))
        sizes = {reference: None}
    pool = draws.pool(sizes, kernel, params)
    _check_cost(pool, size, len(samples), len(pairs))

    def sample(name: Any, pool: Pool, every: Indices, size: int) -> _Sample:
        rows = every[draws.rows(len(every), size)]
        fit = Jackknife.of(pool.factor.take(rows), order, _label(name))
        return _Sample(name, rows, every, fit)

    members = workers.bar("Samples", list(zip(sizes, pool.members, strict=True)))
    scored = {name: sample(name, pool, every, size) for name, every in members}
    found = Comparison({}, {}, size, order, pool.params, reference=reference)
    for a, b in workers.bar("Pairs", pairs):
        X = scored[a]
        if reference is not None:  # a pool of their own, which no other sample affects
            m = draws.size(a, b)
            pool = draws.pool({a: None, b: m}, kernel, found.params)
            scored[b] = sample(b, pool, pool.members[1], m)
            X = X if m == size else sample(a, pool, X.every, m)
        _score_pair(found, pool, X, scored[b], np.random.default_rng([seed, 1]))
    for name in samples:
        found.diversity[name] = _diversity(scored[name].fit, _label(name))
        found.divergence[name, name], found.excess[name, name] = 0.0, Interval(0, 0, 0)
    return found


def _label(name: Any) -> str:
    return f"samples[{name!r}]"


class _Sample(NamedTuple):
    name: Any
    rows: Indices  # of the pool, that are scored
    every: Indices  # among which copies are sought
    fit: Jackknife


@dataclass
class _Draws:
    """The rows to score. Those of one sample do not depend on what others there are."""

    tables: dict[Any, Any]
    n: int | None
    seed: int

    def size(self, *names: Any) -> int:
        return _common_size(self.n, {k: row_count(self.tables[k]) for k in names})

    def rows(self, count: int, size: int) -> Indices:
        return np.sort(np.random.default_rng(self.seed).choice(count, size, False))

    def pool(self, sizes: dict[Any, int | None], kernel: Any, params: Any) -> Pool:
        """Pool the given number of rows from each sample; None means all of them."""
        drawn = {}
        for name, size in sizes.items():
            X, label = self.tables[name], _label(name)
            if size and not isinstance(X, Gram) and size < row_count(X):
                X = take_rows(X, self.rows(row_count(X), size), label)
                label = f"The draw from {label}"
            drawn[label] = X
        pool = Pool.of(drawn, kernel, params)
        pool.require_constant_diagonal()
        # Under a kernel on the simplex, a vector turns out to be one row.
        _common_size(None, dict(zip(sizes, map(len, pool.members), strict=True)))
        return pool


def _common_size(n: int | None, sizes: dict[Any, int]) -> int:
    name = min(sizes, key=sizes.__getitem__)
    if (fewest := sizes[name]) < 2:
        rows = "one row" if fewest else "no rows"
        raise ValueError(f"{_label(name)} has {rows}, and an interval needs 2 or more.")
    if n is not None and check_count(n, "n", minimum=2) > fewest:
        raise ValueError(
            f"n is {n:,}, but {_label(name)} has only {fewest:,} rows. Lower n: "
            "rows are not drawn twice, since copies would lower the score."
        )
    return min(fewest, _MOST_BY_DEFAULT) if n is None else int(n)


def _check_cost(pool: Pool, size: int, n_samples: int, n_pairs: int) -> None:
    A = Operator.of(pool.factor.take(slice(size)), "samples")
    # A pair has two halves for each shuffle, and a pool that costs as much as three.
    times = n_samples + n_pairs * (3 + 2 * n_shuffles(size))
    work = f"Comparing {n_samples} samples of {size:,} rows"
    Blocks.of(A).with_low_rank().check_vectors(times, work, "Lower n.")
    flops = 2 * n_pairs * size * len(pool.members[0]) * A.entry_flops
    warn_if_slow(flops, "Searching the whole reference for copies", "Lower n.")


def _score_pair(
    found: Comparison, pool: Pool, X: _Sample, Y: _Sample, rng: np.random.Generator
) -> None:
    """Enter the scores of Y against X."""
    a, b, both = X.name, Y.name, pool.factor.take(np.r_[X.rows, Y.rows])
    excess = Interval(*excess_interval([X.fit, Y.fit], both, found.alpha, rng))
    bits, _ = information_of_origin(both, len(X.rows), np.array(found.alpha))
    found.excess[a, b] = found.excess[b, a] = excess
    found.divergence[a, b] = found.divergence[b, a] = bits
    C = Operator.of(pool.factor, "the pool").correlations()[0]
    share, copies = copying(C, Y.rows, X.every, X.rows)
    faults: list[str] = []
    if found.reference is None:
        copies = copies or copying(C, X.rows, Y.every, Y.rows)[1]
    else:
        found.copied[b] = share
        found.fidelity[b], found.coverage[b], faults = diagnose(both, rng)
        error = np.hypot(X.fit.standard_error(), Y.fit.standard_error())
        lower = Y.fit.bits - X.fit.bits < ndtri(LEVEL) * error - 1e-9
        faults += ["narrow"] * bool(lower and "repeats" not in faults)
    other = "differs" if excess.low > 0 else "too close" if excess.high < 0 else "none"
    found._notes[a, b] = len(X.rows), ", ".join(copies + faults) or other


def _diversity(fit: Jackknife, name: str) -> Interval:
    n = len(fit.factor)
    if fit.factor.has_width and is_saturated(fit.overlaps.sum(), n):
        warn_saturated(name)
    margin = stdtrit(n - 1, 0.975) * fit.standard_error()
    ends = np.clip([fit.bits, fit.bits - margin, fit.bits + margin], 0, np.log2(n))
    return Interval(*(2**ends).tolist())
