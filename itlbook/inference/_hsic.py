"""The statistics of the adaptive test: HSIC under several pairs of kernels.

The Hilbert-Schmidt independence criterion (Gretton et al., 2005) of matrices F Fᵀ and
G Gᵀ, with centred features, is ‖FᵀG‖². A permutation only reorders the rows of G.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from itlbook._core.types import Array, Indices
from itlbook.inference._engine import BATCH_ENTRIES
from itlbook.inference._features import Landmarks, centre, principal_components
from itlbook.inference._plan import Plan
from itlbook.kernels._factors import Labels

_MOST_FEATURES = 160  # principal components that are kept of each matrix
_NEGLIGIBLE = 1e-5  # of the sum of squared eigenvalues, and so of the null variance
_FEWEST_NEIGHBOURS = 10  # of a typical sample, for the finest kernel to be tried
# Given numbers, classes are halved into regions of this many rows, or a third of n.
_REGION_ROWS, _MOST_REGIONS = 40, 32
# The cap on `Plan.inflation_within`, for kernels that are not centred within cells.
# Above it, the groups' levels dominate such a statistic, which then needs no more.
_MOST_INFLATION = 1.2


class _Kernel(NamedTuple):
    features: Callable[[Landmarks, float], Array]
    power: float  # 1 is the median bandwidth
    penalty: float = 0.0  # standard deviations subtracted, to favour coarse kernels
    diagonal: bool = True  # whether each sample's similarity to itself counts
    cells: Indices | None = None  # to centre within, in place of the strata


def _kernels(variables: list[Landmarks], plan: Plan) -> list[_Kernel]:
    """From the coarsest kernel to the finest that the sample supports."""
    # Nearly linear, so that on pairs this is close to the paired t-test.
    within = _Kernel(Landmarks.gaussian, 1 / 16, cells=plan.cells)
    kernels = [] if plan.cells is None else [within]
    if plan.condition.smoother is not None:
        # Narrower kernels would detect what C still explains among neighbours.
        return [*kernels, *(_Kernel(Landmarks.gaussian, r) for r in (1 / 16, 1))]
    # A curvature's diagonal is large for outlying samples. It would hide a shape, such
    # as a diamond, in which one variable is outlying only where the other is not.
    kernels += [
        _Kernel(Landmarks.laplacian, 1 / 16),
        _Kernel(Landmarks.gaussian, 1, 0.5),
        _Kernel(Landmarks.curvature, 1, 0.5, diagonal=False),
        _Kernel(Landmarks.curvature, 8, 1, diagonal=False),
    ]
    if all(v.neighbour_count(64) >= _FEWEST_NEIGHBOURS for v in variables):
        kernels.append(_Kernel(Landmarks.curvature, 64, 1, diagonal=False))
    return kernels


class HSIC:
    """A statistic for each kernel, or two if the condition has several regions.

    The second is the sum of the regions' own criteria, which sees a dependence that
    changes its sign from one region to another.
    """

    def __init__(self, views: Iterable[list[Landmarks]], plan: Plan) -> None:
        largest = max(_REGION_ROWS, plan.design.n // 3)
        regions = plan.condition.neighbourhoods(largest) % _MOST_REGIONS  # merging some
        self.plan, self.regions = plan, Labels(regions).classes()
        self.pairs, self.diagonals, penalties, inflations = [], [], [], []
        for variables in views:
            for k in _kernels(variables, plan):
                strata = plan.strata if k.cells is None else k.cells
                F, G = (_leading(k.features(v, k.power), strata) for v in variables)
                F = (plan.weights * plan.inflated_within_runs(F)).astype(
                    np.float32, copy=False
                )
                self.pairs.append((F, G))
                self.diagonals.append(None if k.diagonal else _diagonals(F, G))
                penalties.append(k.penalty)
                most = _MOST_INFLATION if k.cells is None else np.inf
                inflations.append(max(plan.inflation, min(plan.inflation_within, most)))
        self.penalties = np.repeat(penalties, min(2, len(self.regions)))
        self.inflations = np.repeat(inflations, min(2, len(self.regions)))
        # Each score's mean for independent rows. Only the excess is corrected for cuts.
        iid_means = [np.vdot(F, F) * np.vdot(G, G) / len(F) for F, G in self.pairs]
        self.iid_means = np.repeat(iid_means, min(2, len(self.regions)))
        self.batch_size = BATCH_ENTRIES // max(1, *(G.size for _, G in self.pairs))

    def __call__(self, permutations: Indices) -> Array:
        columns = []
        for (F, G), diagonals in zip(self.pairs, self.diagonals, strict=True):
            pooled = np.zeros((len(permutations), F.shape[1], G.shape[1]), np.float32)
            local = np.zeros(len(permutations))
            for rows in self.regions:
                covariances = F[rows].T @ G.take(permutations[:, rows], axis=0)
                pooled += covariances
                local += _squared_norms(covariances)
            own = 0 if diagonals is None else diagonals[1][permutations] @ diagonals[0]
            # With one region, the two statistics are the same.
            columns += [_squared_norms(pooled) - own, local - own][: len(self.regions)]
        scores = np.column_stack(columns)
        restored = self.plan.variance_factors(permutations) - 1
        return scores + restored * (scores - self.iid_means)

    def deflated(self, scores: Array) -> Array:
        """The scores, with the observed excess over the mean divided by inflation."""
        observed, expected = scores[0], scores[1:].mean(axis=0)
        observed = observed - (observed - expected) * (1 - 1 / self.inflations)
        return np.vstack([observed, scores[1:]])

    @staticmethod
    def round_off(scores: Array) -> Array:
        """By how much two values of each column may differ, and still be a tie."""
        return 1e-5 * scores.max(axis=0) + 1e-13

    def flops(self) -> float:
        """The cost of one permutation, at half price for single precision."""
        return float(sum(F.size * G.shape[1] + 40 * G.size for F, G in self.pairs))


def _leading(features: Array, strata: Indices) -> Array:
    """The leading principal components within the strata, at trace 1."""
    values, components = principal_components(centre(features, strata))
    tails = np.cumsum(values[::-1] ** 2)[::-1]
    needed = np.count_nonzero(tails > _NEGLIGIBLE * tails.max(initial=0))
    leading = components[:, : min(needed, _MOST_FEATURES)] / np.sqrt(values.sum())
    return np.ascontiguousarray(leading, np.float32)


def _diagonals(F: Array, G: Array) -> tuple[Array, Array]:
    """Those of F Fᵀ and G Gᵀ; centred, so a statistic keeps the size of its errors."""
    a, b = (np.square(X, dtype=np.float64).sum(axis=1) for X in (F, G))
    return a - a.mean(), b


def _squared_norms(stack: NDArray[Any]) -> Array:
    return np.square(stack).sum(axis=(1, 2)).astype(np.float64)
