"""Information-theoretic metric learning."""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.neighbors import KNeighborsClassifier

from itlbook._core.duration import warn_if_slow
from itlbook._core.memory import require_memory
from itlbook._core.options import check_count, check_rng, positive_or_auto
from itlbook._core.types import Array, Indices, Seed
from itlbook.learning._itml_solver import Pairs, solve_path
from itlbook.learning._mahalanobis import (
    FullMetricLearner,
    leading_components,
    span_coordinates,
)
from itlbook.learning._optimize import Tick, warn_unconverged

_GAMMAS = [10.0**power for power in range(-4, 5)]
_ROWS_FOR_PERCENTILES = 1000  # whose distances give the bounds
_NEIGHBOURS = 4  # of the classifier that chooses gamma
_TEST_ROWS = 10_000  # the most in each fold on which that classifier is tested
_PAIR_FLOPS = 700  # of a fit, for each pair and each entry of the metric
_SEARCH_COST = 30  # of the search for gamma, in units of one fit
_FEWEST_OF_A_KIND = 10  # pairs within classes, and against each class


def _draw_rows(classes: Indices, n_pairs: int, rng: np.random.Generator) -> Indices:
    """The two ends of each pair: at random, except that no kind of pair is left out."""
    n, sizes = len(classes), np.bincount(classes)
    if n_pairs >= n * (n - 1) // 2:
        return np.array(np.triu_indices(n, 1))
    ends = rng.integers(n, size=(2, n_pairs))
    unlike = classes[ends[0]] != classes[ends[1]]
    least = min(_FEWEST_OF_A_KIND, n_pairs // (2 * len(sizes) + 2))
    met = np.bincount(classes[ends[:, unlike]].ravel(), minlength=len(sizes))
    wanted = []
    for label in np.flatnonzero((met < least) & (sizes > 0) & (sizes < n)):
        sides = np.flatnonzero(classes == label), np.flatnonzero(classes != label)
        wanted.append([rng.choice(rows, least) for rows in sides])
    alike = np.count_nonzero(~unlike & (ends[0] != ends[1]))
    if alike < (least := min(_FEWEST_OF_A_KIND, n_pairs // 4)):
        rows = np.lexsort((rng.random(n), classes))
        if len(starts := np.flatnonzero(np.diff(classes[rows]) == 0)):
            starts = rng.choice(starts, least)
            wanted.append([rows[starts], rows[starts + 1]])
    return np.hstack([*wanted, ends])[:, :n_pairs]


def draw_pairs(
    Z: Array, classes: Indices, n_pairs: int, rng: np.random.Generator
) -> Pairs:
    """Random pairs of distinct points, with percentiles of the distances as bounds."""
    first, second = _draw_rows(classes, n_pairs, rng)
    differences = Z[first] - Z[second]
    similar = classes[first] == classes[second]
    distances = pdist(Z[rng.permutation(len(Z))[:_ROWS_FOR_PERCENTILES]], "sqeuclidean")
    # No metric can separate copies of a point, whose distance is only round-off.
    negligible = 1e-20 * distances.max(initial=0)
    distances = distances[distances > negligible]
    if not len(distances):
        return Pairs(differences[:0], similar[:0])
    near, far = np.percentile(distances, [5, 95])
    kept = np.square(differences).sum(axis=1) > negligible
    differences /= np.sqrt(np.where(similar, near, far))[:, None]
    return Pairs(differences[kept], similar[kept])


class ITML(FullMetricLearner):
    r"""Information-theoretic metric learning, from constraints on pairs of samples.

    ITML finds the metric closest to the Euclidean one under these constraints: a random
    pair of the same class should be closer than the 5th percentile of the squared
    distances, and a pair of different classes further apart than the 95th. With those
    bounds :math:`b_c`, slack variables :math:`\xi_c` and the pairs' differences
    :math:`v_c`, it solves the convex problem

    .. math::
        \min_{M \succ 0,\ \xi}\ D(M, I) + \gamma \sum_c D(\xi_c, b_c), \qquad
        D(M, N) = \operatorname{tr} MN^{-1} - \ln\det MN^{-1} - \dim M,

    subject to :math:`v_c^\top M v_c \le \xi_c` for pairs of one class and
    :math:`v_c^\top M v_c \ge \xi_c` for the others.

    Parameters
    ----------
    n_components : int or None, default=None
        The dimension p of the output; None gives min(n, d). A smaller p keeps the
        principal axes of the mapped training samples.
    gamma : float, "auto" or None, default="auto"
        The penalty for violating a bound. By default it is chosen from 1e-4, 1e-3, ...,
        1e4 by two-fold cross-validation of a 4-nearest-neighbour classifier on the
        training data. A tie goes to the smallest value.
    n_pairs : int or None, default=None
        The number of pairs to draw. None gives 40c(c - 1) for c classes, or all pairs
        if fewer exist. Every class, however rare, is paired with other classes. Pairs
        of equal points give no constraint, and are left out.
    max_iter : int, default=500
        The limit on Newton steps for one ``gamma``. Reaching it in the final fit gives
        a ``ConvergenceWarning``.
    tol : float, default=1e-8
        Stop when a step's predicted gain is below this fraction of the objective.
    random_state : int, Generator, RandomState or None
        Seeds the choice of pairs and of folds.
    robust : bool, default=True
        Before learning, clip outliers, and standardise the columns if they have
        different units: see :ref:`api-robust`. False uses X unchanged.
    progress : bool, default=False
        Show a progress bar on standard error.

    Attributes
    ----------
    components_ : ndarray of shape (p, d)
        The map, in the input's units: M is ``components_.T @ components_``.
    gamma_ : float
        The value of ``gamma`` used.
    n_iter_ : int
        The number of Newton steps at ``gamma_``, without those at smaller values.

    Notes
    -----
    The cost depends on the number of pairs and on d, and hardly on n if ``gamma`` is
    given. The number of pairs grows as c², so with dozens of classes and hundreds of
    features, lower ``n_pairs`` or give ``gamma``.

    References
    ----------
    Davis, Kulis, Jain, Sra and Dhillon, "Information-theoretic metric learning", ICML
    2007. They sweep over the pairs with Bregman projections, which converge to the
    same solution as Newton's method does here.

    Examples
    --------
    >>> import itlbook as itl
    >>> X, y = itl.datasets.load_iris(return_X_y=True)
    >>> itml = itl.ITML(gamma=1.0, random_state=0).fit(X, y)
    >>> [round(float(spread), 1) for spread in itml.transform(X).std(axis=0)]
    [2.2, 0.1, 0.1, 0.1]
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        gamma: float | str | None = "auto",
        n_pairs: int | None = None,
        max_iter: int = 500,
        tol: float = 1e-8,
        random_state: Seed = None,
        robust: bool = True,
        progress: bool = False,
    ) -> None:
        self.n_components = n_components
        self.gamma = gamma
        self.n_pairs = n_pairs
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.robust = robust
        self.progress = progress

    def _check_cost(self, classes: Indices, width: int) -> None:
        n_pairs = self._count_pairs(classes)
        work = f"ITML with {n_pairs:,} pairs of {width:,} features"
        remedy = "Lower n_pairs, give gamma, or reduce the features with PCA first."
        require_memory(n_pairs * (6 * width + 100), work, remedy)
        flops = n_pairs * (width + 30) ** 2 * _PAIR_FLOPS
        if positive_or_auto(self.gamma, "gamma") is None:
            distances = len(_GAMMAS) * len(classes) * min(len(classes), _TEST_ROWS)
            flops = _SEARCH_COST * flops + distances * (2 * width + 100)
        warn_if_slow(flops, work, remedy)

    def _count_pairs(self, classes: Indices) -> int:
        n, c = len(classes), int(classes.max()) + 1
        wanted = 40 * c * (c - 1) if self.n_pairs is None else self.n_pairs
        return min(check_count(wanted, "n_pairs"), n * (n - 1) // 2)

    def _learn(self, X: Array, classes: Indices, p: int, tick: Tick) -> Array:
        rng = check_rng(self.random_state)
        Z, axes = span_coordinates(X)
        pairs = draw_pairs(Z, classes, self._count_pairs(classes), rng)
        gamma = positive_or_auto(self.gamma, "gamma")
        self.gamma_ = gamma or self._search_gamma(Z, classes, rng, tick)
        path = solve_path(pairs, [self.gamma_], self.max_iter, self.tol, tick)
        [(L, losses, converged)] = path
        self.n_iter_ = len(losses)
        if not converged:
            warn_unconverged("ITML", self.max_iter)
        return leading_components(L, Z, p) @ axes

    def _search_gamma(
        self, Z: Array, classes: Indices, rng: np.random.Generator, tick: Tick
    ) -> float:
        halves = np.array_split(rng.permutation(len(Z)), 2)
        mistakes, n_pairs = np.zeros(len(_GAMMAS)), self._count_pairs(classes)
        for train, others in (halves, halves[::-1]):
            pairs = draw_pairs(Z[train], classes[train], n_pairs, rng)
            judge = KNeighborsClassifier(min(_NEIGHBOURS, len(train)))
            test = others[:_TEST_ROWS]
            path = solve_path(pairs, _GAMMAS, self.max_iter, self.tol, tick)
            for i, solution in enumerate(path):
                Y = Z @ solution.A.T
                guesses = judge.fit(Y[train], classes[train]).predict(Y[test])
                mistakes[i] += np.sum(guesses != classes[test])
        return _GAMMAS[mistakes.argmin()]
