"""What some rows cannot explain of another: the next pivot of a Cholesky factor."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from itlbook._core.arrays import in_memory
from itlbook._core.duration import warn_if_slow
from itlbook._core.memory import row_chunks
from itlbook._core.parallel import Workers, one_pool
from itlbook._core.tables import squared_norms
from itlbook._core.types import Array, Indices, Singles
from itlbook._operator.copies import fingerprints
from itlbook._operator.dense import cholesky, indefinite_error
from itlbook._operator.matrix import Operator
from itlbook._operator.roots import Nystrom, Root, random_pivots
from itlbook._operator.spectrum import check_psd
from itlbook.kernels._algebra import power
from itlbook.kernels._factors import Factor
from itlbook.kernels._pool import Pool
from itlbook.samples._neighbours import nearest

Mask = NDArray[np.bool_]

_RIDGE = 0.01  # λ: the variance of the noise on each row
_MOST_EXACT = 4096  # rows, which take a second or two
_CELL, _TREES = 2048, 3  # beyond that, the most rows in a cell; and the partitions
_RANK = 128  # of the coordinates in which the cells are cut
_PILOT = 500  # random rows that choose the default bandwidth
_DISTINCT = 5 * _RIDGE  # what nine in ten distinct rows should score


def novelty(
    X: Any,
    kernel: Any = "gaussian",
    *,
    reference: Any = None,
    progress: bool = False,
    **params: Any,
) -> Array:
    r"""How much of each row the other rows, or a reference, cannot explain.

    Near-duplicates score lowest, and outliers highest. With K the Gram matrix of the
    other rows, and k the row's kernel values against them, the score is

    .. math::
        1 - k^\top (K + \lambda I)^{-1} k, \qquad \lambda = 0.01.

    This is the next pivot of a Cholesky factorisation, and the posterior variance of a
    Gaussian process. A row with an exact copy scores less than λ.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d) or (n,)
        One row per sample. A memory map or a Dask array is read in parts.
    kernel : str or callable, default="gaussian"
        As in :func:`gram`, scaled to k(x, x) = 1. To find near-duplicates, keep the
        default: under ``"cosine"``, any d rows explain all the others.
    reference : array-like or sparse matrix of shape (m, d), optional
        The rows that each row of X is compared with. By default, each row of X is
        compared with the other rows of X.
    progress : bool, default=False
        Show a progress bar on standard error.
    **params
        The kernel's parameters. The default ``sigma`` starts at the median distance in
        the reference, or else in X. It is divided by √2 until 90% of the distinct rows
        score at least 5λ, since a wider kernel cannot tell them from copies. A table's
        ``t`` is halved in the same way. To compare two calls, set it yourself.

    Returns
    -------
    ndarray of shape (n,)
        From 0 to 1, in the order of the rows.

    Notes
    -----
    The scores are exact when compared with up to 4,096 rows, or for a kernel with up to
    4,096 features. Otherwise each row is compared with three sets of up to 2,048 nearby
    rows, in linear time, and gets the lowest of the three scores. That is never below
    the exact score. On 12,000 sentence embeddings, the median was 1.6 times the exact
    one, and the rank correlation was 0.93.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.novelty([0.0, 0.0, 1.0, 9.0], sigma=1.0).round(2)
    array([0.01, 0.01, 0.63, 1.  ])
    >>> itl.novelty([0.0, 9.0], reference=[0.0, 1.0], sigma=1.0).round(2)
    array([0.01, 1.  ])
    """
    lead = {"X": X}
    if reference is not None:
        lead = {"reference": in_memory(reference, "reference")}
    pool = Pool.of(lead, kernel, params)
    given, exponent = params.get(pool.kernel.bandwidth), 1.0
    if pool.factor.has_width and (given is None or isinstance(given, str)):
        exponent = _sharpness(pool.factor)
    if reference is not None:
        pool = Pool.of(lead | {"X": X}, kernel, pool.params)
    A = Operator.of(power(pool.factor, exponent), "X", None, Workers(progress=progress))
    return unexplained(A.correlations()[0], len(pool.members[0]), pool.members[-1])


def _sharpness(factor: Factor) -> float:
    """The least Hadamard power of 2 at which distinct rows score well above copies."""
    C, every = Operator.of(factor, "X").correlations()[0], np.arange(len(factor))
    rows = np.random.default_rng(0).permutation(every)[:_PILOT]
    # Half of the pilot is one neighbourhood, which is as crowded as the whole table.
    near = np.argsort(nearest(C, every, rows[:1])[0][:, 0], kind="stable")
    K = C.take(np.r_[rows, near[~np.isin(near, rows)][:_PILOT]]).fetched().matrix()
    # Rows under a tenth of the typical distance apart are near-copies, and count once.
    close = np.median(1 - K) / 100 >= 1 - K
    kept, exponent = np.flatnonzero(~np.triu(close, 1).any(axis=0)), 1.0
    K = K[np.ix_(kept, kept)]
    while np.quantile(_left_out(_whitening(K**exponent)), 0.1) < _DISTINCT:
        exponent *= 2
    return exponent


@one_pool()
def unexplained(C: Operator, n_known: int, asked: Indices) -> Array:
    """The novelty of the `asked` rows against the first `n_known`, leaving each out."""
    known, most = np.arange(len(C)) < n_known, min(_MOST_EXACT, np.sqrt(C.floats / 4))
    if C.factor.width() < min(n_known, most):
        root = Root.of_features(C)
        parts = root.times(_whitening(root.moment(known.astype(float))).T, asked)
        leverages = np.concatenate(list(map(squared_norms, parts)))
        return (_RIDGE * leverages / (1 - known[asked] * leverages)).clip(0, 1)
    cells, side = [np.arange(len(C))], n_known
    if n_known > most:
        side = int(min(_CELL, most))
        flops = _TREES * len(C) * side * (side + C.entry_flops)
        warn_if_slow(flops, f"The novelty of {len(C):,} rows", "Score them in parts.")
        cells = _partitions(C, known, side)
    scores, wanted = np.ones(len(C)), np.isin(np.arange(len(C)), asked)
    for cell in C.workers.bar("Cells", [c for c in cells if wanted[c].any()]):
        own, others = cell[known[cell]], cell[~known[cell] & wanted[cell]]
        if not C.factor.psd:
            check_psd(C.factor.take(C.samples[own]), "The Gram matrix")
        W = _whitening(C.take(own).fetched().matrix())
        # More rows can only explain more, so the least score is the nearest to exact.
        scores[own] = np.minimum(scores[own], _left_out(W))
        for rows in (others[part] for part in row_chunks(len(others), side)):
            left = C.diagonal[rows] - squared_norms(C.block(rows, own) @ W.T)
            scores[rows] = np.minimum(scores[rows], left)
    return scores[asked].clip(min=0)


def _whitening(K: Array) -> Array:
    """L⁻¹, where LLᵀ = K + λI. K is overwritten."""
    K.flat[:: len(K) + 1] += _RIDGE
    try:
        return linalg.lapack.dtrtri(cholesky(K), lower=1, overwrite_c=1)[0]
    except linalg.LinAlgError:
        raise indefinite_error("The Gram matrix") from None


def _left_out(whitening: Array) -> Array:
    """Each row's novelty against the others (Rasmussen and Williams, 2006, §5.4.2)."""
    return 1 / squared_norms(whitening.T) - _RIDGE


def _partitions(C: Operator, known: Mask, most: int) -> list[Indices]:
    """The leaves of a few random projection trees (Dasgupta and Freund, 2008).

    The coordinates are those of a partial Cholesky factor, so any kernel will do.
    """
    rng, points = np.random.default_rng(0), np.zeros((_RANK, len(C)), np.float32)
    Nystrom.start(C).grown(random_pivots, _RANK, rng, hold=points)

    def leaves(rows: Indices) -> Iterator[Indices]:
        if (count := known[rows].sum()) <= most:
            yield np.sort(rows)
            return
        weights = rng.standard_normal(len(rows), np.float32)
        own: Singles = points[:, rows]
        keys = (own @ (weights - weights.mean())) @ own
        del own
        rows = rows[np.argsort(keys, kind="stable")]
        for half in np.split(rows, [np.searchsorted(known[rows].cumsum(), count / 2)]):
            yield from leaves(half)

    # Equal rows start side by side, in case the coordinates tell no rows apart.
    order = np.argsort(fingerprints(C.factor)[C.samples], kind="stable")
    return [cell for _ in range(_TREES) for cell in leaves(order)]
