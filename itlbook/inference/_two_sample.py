"""A permutation test of whether two samples come from one source."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from itlbook._core.frames import common_index, row_labels
from itlbook._core.memory import row_chunks
from itlbook._core.options import check_count, check_rng
from itlbook._core.parallel import Workers
from itlbook._core.roundoff import merge_round_off
from itlbook._core.tables import dense
from itlbook._core.types import Array, Indices, Seed, Singles, Table
from itlbook.inference._drift import Frames
from itlbook.inference._engine import rank_largest
from itlbook.inference._forms import block_side, powers_to_try, quadratic_forms
from itlbook.inference._plan import Plan
from itlbook.inference._study import plan_study
from itlbook.inference._two_sample_result import TwoSampleResult
from itlbook.inference._units import FEW_COLUMNS
from itlbook.kernels._factors import Labels
from itlbook.kernels._kernel import KERNELS
from itlbook.kernels._pool import Pool

_BANDWIDTHS = 6  # that are tried if none is given; half as many for a table
# A shift widens its column's spread in the pool, and so is shrunk with it. The widest
# discrepancy, which sees shifts best, gains so many standard deviations in return.
_SHIFT_BONUS = 0.2
_SAMPLED = 2048  # rows, from which spreads and bandwidths are taken
# An embedding is also tried as it is, if its columns' spreads have a larger coefficient
# of variation than this.
_UNEVEN = 0.25
_VOCABULARY = 1000  # more sparse columns than this are words, which share a unit


def two_sample_test(
    X: Any,
    Y: Any,
    kernel: Any = None,
    *,
    given: Any = None,
    groups: Any = None,
    block_size: int | None = None,
    n_permutations: int = 999,
    n_jobs: int | None = None,
    progress: bool = False,
    random_state: Seed = None,
    **params: Any,
) -> TwoSampleResult:
    r"""Test whether two samples come from the same distribution, and say what changed.

    Parameters
    ----------
    X, Y : array-like or sparse matrices of shapes (n, d) and (m, d)
        One row per sample. Data frames are matched by the names of their columns, and
        may hold labels, dates and gaps. Memory maps and Dask arrays are read in parts.
    kernel : str or callable, optional
        As in :func:`gram`, with the same k(x, x) for every row. The default is
        ``"table"`` for frames with labels or gaps, and otherwise ``"gaussian"``.
    given : pair of array-like, optional
        ``(Zx, Zy)``: labels, numbers or tables to hold fixed. The test then asks if
        rows with the same Z differ between the samples.
    groups : pair of array-like, optional
        ``(gx, gy)``: the subject of each row. A subject with rows in both samples is
        compared with itself, as in a paired test. The others trade places as wholes.
    block_size : int, optional
        For two time series, the fewest consecutive rows that move together. By default
        it is chosen from the data; 1 declares the rows independent.
    n_permutations : int, default=999
        M. The smallest possible p-value is 1 / (1 + M).
    n_jobs : int, optional
        Blocks of a large pool run at once, through joblib. The result does not depend
        on it.
    progress : bool, default=False
        Show a progress bar on standard error.
    random_state : int, Generator, RandomState or None
        Draws the permutations.
    **params
        The kernel's parameters. If ``sigma`` is left out, each column is divided by
        its spread, and several bandwidths are tried; so are several ``t`` of
        ``"table"``, ``"geodesic"`` and ``"hellinger"``. The p-value allows for that.

    Returns
    -------
    TwoSampleResult
        With ``pvalue``, and for frames the p-values of the ``columns``.

    Warns
    -----
    UserWarning
        If no shuffle suits the data, as with random walks. A small p-value is then nan.
        In a frame, only the columns concerned are left untested.

    See Also
    --------
    modes : What the difference between two sets of embeddings is.

    Notes
    -----
    Let K be the Gram matrix of both samples together. Let :math:`s_i` say which sample
    row i came from, as a 0 or 1 less its mean. The test computes statistics
    :math:`\sum_{i \ne j} s_i M_{ij} s_j`, and ranks them among their values after
    shuffles of s.

    - :math:`M = K` gives the maximum mean discrepancy (Gretton et al., 2012), which
      detects a shift or a stretch.
    - The squared entries of :math:`K (K + I)^{-1}` detect fine differences of shape.
      Such matrices make up the second-order Taylor term of :func:`divergence`.

    Beyond 4,096 rows the first is approximated at low rank and the second in blocks,
    which makes the cost linear in the rows.

    **Frames** are also tested by column, unless a kernel other than ``"table"`` or
    ``"gaussian"`` is named, or the Gaussian's ``sigma``. The statistics look at each
    column's location, spread, shares, gaps and extreme values, and at its residuals in
    a regression on the others. All are ranked together (Westfall and Young, 1993). Row
    numbers and identifiers are left out, and named.

    The p-value is exact at any sizes, ties included, for independent rows or groups and
    given labels. It is approximate for series, and given numbers. Rows that the samples
    share make it too large, unless ``groups`` pairs them.

    Examples
    --------
    These two have the same mean and variance.

    >>> import itlbook as itl
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X, Y = rng.normal(size=80), rng.choice([-1, 1], 80) + rng.normal(0, 0.1, 80)
    >>> itl.two_sample_test(X, Y, random_state=0).pvalue
    0.001

    With pandas, it names the column of a table that has changed.

    >>> import itlbook as itl
    >>> import numpy as np
    >>> import pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> x, town = rng.normal(size=80), rng.choice(["Oslo", "Lima"], 80)
    >>> old = pd.DataFrame({"x": x, "town": town})
    >>> itl.two_sample_test(old, old.assign(x=x + 1), random_state=0).columns
    {'x': 0.001, 'town': 1.0}
    """
    count, rng = check_count(n_permutations, "n_permutations"), check_rng(random_state)
    workers, samples = Workers(n_jobs, progress), {"X": X, "Y": Y}
    frames = Frames.of(samples, kernel, params)
    kernel = frames.kernel if frames else "gaussian" if kernel is None else kernel
    plan = free = None
    if frames and given is None and groups is None and block_size is None:
        labels = _labels(frames.members)
        free = Plan.free(len(labels))
        plan = frames.notice_order(free, labels)
    pools, n_powers = _pools(frames, samples, kernel, params, rng)
    side = block_side(pools[0].factor, count, n_powers * len(pools))
    plan = plan or _plan(pools[0], samples, given, groups, block_size, rng)
    origins = _origins(pools[0], plan, count, rng)

    forms, round_off, tried = [], [], []
    for pool in pools:
        powers, degree = [1.0], pool.kernel.degree
        if n_powers > 1:
            sample = pool.factor.take(_some_rows(len(pool.factor), rng))
            powers = powers_to_try(sample, degree, n_powers)
        found = quadratic_forms(pool.factor, powers, origins, side, rng, workers)
        forms.append(found[0])
        round_off.append(found[1])
        tried += [_narrowed(pool, r) for r in powers]
    scores = np.hstack(forms)
    penalties = np.zeros(scores.shape[1])
    penalties[forms[0].shape[1] - 2] = -_SHIFT_BONUS * (n_powers == _BANDWIDTHS)
    ranking = rank_largest(scores, np.concatenate(round_off), penalties)
    result = TwoSampleResult(
        float(ranking.scores[0]),
        plan.reported(ranking.pvalue),
        tried[ranking.best // 2],
        shuffles=plan.description,
    )
    if not frames:
        return result
    freely = (
        _origins(pools[0], free, count, rng)
        if free and frames.serial and plan.variance_lost
        else origins
    )
    return frames.explain(result, ranking.scores, origins, freely, plan)


def _pools(
    frames: Frames | None,
    samples: dict[str, Any],
    kernel: Any,
    params: dict[str, Any],
    rng: np.random.Generator,
) -> tuple[list[Pool], int]:
    """The pool under each scaling of its columns, and how many powers to try."""
    pool_of = frames.pool if frames else partial(Pool.of, samples, kernel)
    kind = KERNELS.get(kernel) if isinstance(kernel, str) else None
    if not (kind and kind.degree and params.get(kind.bandwidth) is None):
        (pool := pool_of(params)).require_constant_diagonal()
        return [pool], 1
    if kind.bandwidth == "t":
        return [pool_of(params | {"t": 1.0})], _BANDWIDTHS // (1 + (kernel == "table"))
    pools = [pool_of(params | {"sigma": partial(_spreads, kind.degree, rng)})]
    spreads = np.asarray(pools[0].params["sigma"])
    if spreads.size > FEW_COLUMNS and spreads.std() > _UNEVEN * spreads.mean():
        pools.append(pool_of(params))
    return pools, _BANDWIDTHS


def _spreads(degree: int, rng: np.random.Generator, table: Table) -> Array | None:
    """A bandwidth for each column, in proportion to its spread; None if one will do.

    The spread is that of the distinct values, so a rare flag is not magnified, and a
    code such as -9999 counts once.
    """
    n, d = table.shape
    if d == 1 or (sparse.issparse(table) and d > _VOCABULARY):
        return None
    spreads = np.zeros(d)
    for j, column in enumerate(merge_round_off(dense(table[_some_rows(n, rng)])).T):
        low, high = np.quantile(values := np.unique(column), [0.1, 0.9])
        # One constant may have been stored in two precisions.
        if len(values) > 2 or np.float32(values[0]) != np.float32(values[-1]):
            spreads[j] = high - low
    if not spreads.any():
        return None
    spreads[spreads == 0] = np.median(spreads[spreads > 0])
    return spreads * d ** (1 / degree)


def _some_rows(n: int, rng: np.random.Generator) -> Indices:
    return np.arange(n) if n <= _SAMPLED else rng.choice(n, _SAMPLED, replace=False)


def _narrowed(pool: Pool, power: float) -> dict[str, Any]:
    """The parameters of a Hadamard power of the pool's kernel."""
    if power == 1:
        return pool.params
    params = vars(pool.kernel.narrowed(power ** (1 / pool.kernel.degree)))
    return {
        k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in params.items()
    }


def _plan(
    pool: Pool,
    samples: dict[str, Any],
    given: Any,
    groups: Any,
    block_size: Any,
    rng: np.random.Generator,
) -> Plan:
    """The samples differ exactly if a row of the pool depends on its origin."""

    def pooled(pair: Any, name: str, kernel: str, **params: Any) -> Any:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError(
                f"{name} must be a pair, as in {name}=(old['site'], new['site']): one "
                "for the rows of X, and one for the rows of Y."
            )
        found = Pool.of({f"{name}[0]": pair[0], f"{name}[1]": pair[1]}, kernel, params)
        for k, (sample, data) in enumerate(samples.items()):
            if (n := len(pool.members[k])) != len(found.members[k]):
                raise ValueError(
                    f"{name}[{k}] must describe each of the {n} rows of {sample}; got "
                    f"{len(found.members[k])}."
                )
            common_index(
                {sample: row_labels(data), f"{name}[{k}]": row_labels(pair[k])}
            )
        return found.factor

    given = None if given is None else pooled(given, "given", "table", t=1.0)
    groups = None if groups is None else pooled(groups, "groups", "label").codes
    labels = _labels(pool.members)
    return plan_study(pool.factor, labels, given, groups, block_size, rng, paired=True)


def _labels(members: list[Indices]) -> Labels:
    return Labels(np.repeat([0, 1], list(map(len, members))))


def _origins(pool: Pool, plan: Plan, count: int, rng: np.random.Generator) -> Singles:
    """The rows' centred origins as they were observed, and after each shuffle."""
    n = len(pool.factor)
    labels = _labels(pool.members).codes.astype(np.float64)
    origins = np.empty((1 + count, n), np.float32, order="F")  # for reading blocks
    origins[0] = plan.contrasts(labels, np.arange(n)[None])
    if not origins[0].any():
        raise ValueError(
            "given tells X from Y, so no rows of the two can be compared. Hold fixed "
            "only what takes the same values in both samples."
        )
    for rows in row_chunks(count, n):
        shuffles = plan.design.draw(rows.stop - rows.start, rng)
        origins[1:][rows] = plan.contrasts(labels, shuffles)
    return origins
