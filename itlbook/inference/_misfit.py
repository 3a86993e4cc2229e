"""The check of a regression on C: do the residuals of both variables still follow C?

This is Moran's test (Cliff and Ord, 1972) of whether neighbours in C have similar
residuals. Its null distribution is a wild bootstrap: each group's residuals get a
random sign, and are regressed again.
"""

import numpy as np

from itlbook._core.tables import LARGEST_EXPONENT, decay
from itlbook._core.types import Array, Indices
from itlbook.inference._features import Landmarks, centre, linked
from itlbook.inference._fit import Fit

_SIMULATIONS = 100
_BANDWIDTHS = (0.15, 0.5, 0.9)  # quantiles of the distance to the nearest neighbour
# A pattern that both variables share is clearest in their sum. Chance takes its score
# over this limit in one or two samples of a hundred.
_LIMIT = 2.5
# A rough fit absorbs much of the evidence against it, so the limit falls by this much
# times its roughness.
_DISCOUNT = 2.0
# A pattern in one variable alone does no harm. So the lower of their own two scores
# must reach this share of the higher one, or be clear by itself.
_SHARE, _CLEAR = 0.3, 1.9


def lacks_fit(fit: Fit, C: Landmarks, serial: bool, rng: np.random.Generator) -> bool:
    """Whether the fit has missed an effect of C on both variables.

    If C is `serial`, as a clock is, its neighbours also tend to be neighbours in time.
    """
    classes, groups = fit.classes, fit.groups
    signs = rng.choice([-1.0, 1.0], (groups.max() + 1, _SIMULATIONS))[groups]
    x, y = (_with_replicas(r, signs, fit) for r in np.hsplit(linked(fit.residuals), 2))
    limit = _LIMIT - _DISCOUNT * fit.roughness

    same_group = groups[:, None] == groups[C.rows]
    comparable = (classes[:, None] == classes[C.rows]) & ~same_group
    distances = np.where(comparable, C.distances, 1e6)
    for bandwidth in np.quantile(distances.min(axis=0), _BANDWIDTHS) + 1e-12:
        weights = decay(np.minimum(distances / bandwidth, LARGEST_EXPONENT), 1.0)
        if serial:
            weights = _centred_at_each_lag(weights, C.rows)
        low, high = sorted(_moran(values, weights, C.rows) for values in (x, y))
        if low > min(_SHARE * high, _CLEAR) and _moran(x + y, weights, C.rows) > limit:
            return True
    return False


def _with_replicas(residuals: Array, signs: Array, fit: Fit) -> Array:
    """One column of residuals, and beside it the bootstrap's; each of length 1."""
    noise = centre(signs * residuals, fit.classes)
    values = np.hstack([residuals, noise - fit.undersmoothed.fitted(noise)])
    return values / (1e-300 + np.linalg.norm(values, axis=0))


def _centred_at_each_lag(weights: Array, landmarks: Indices) -> Array:
    """Weights under which autocorrelation adds nothing to the statistic, on average."""
    lags = abs(np.arange(len(weights))[:, None] - landmarks)
    sums, counts = np.bincount(lags.ravel(), weights.ravel()), np.bincount(lags.ravel())
    return weights - sums[lags] / counts[lags]


def _moran(values: Array, weights: Array, landmarks: Indices) -> float:
    """The first column's statistic, in standard deviations of the other columns'."""
    moran = np.sum(values[landmarks] * (weights.T @ values), axis=0)
    return float((moran[0] - moran[1:].mean()) / (moran[1:].std() + 1e-9))
