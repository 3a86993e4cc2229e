"""A score of dependence that can be compared between pairs of variables."""

from typing import Any

import numpy as np

from itlbook._core.duration import warn_if_slow
from itlbook._core.options import check_count, check_rng
from itlbook._core.types import Seed
from itlbook._operator.spectrum import check_psd
from itlbook.inference._designs import PairSwaps
from itlbook.inference._joint_entropy import Information, Variable
from itlbook.inference._separation import separations
from itlbook.inference._units import scalings
from itlbook.information._joint import check_variables
from itlbook.information._resolution import (
    SEARCH_STEPS,
    most_effective_points,
    sharpness_for,
)
from itlbook.kernels._factors import Factor, Matrix

_EFFECTIVE_POINTS = 4.0  # 2 ** entropy, at which every variable is compared
_MOST_OF_THE_ENTROPY = 0.8  # all of it would take an infinite power
_LARGEST_BATCH = 500  # rows
_NO_BITS = 1e-10  # a variable with less corrected information in itself is constant


def dependence(
    A: Any, B: Any, *, n_permutations: int = 20, random_state: Seed = None
) -> float:
    r"""A score of dependence: near 0 for independent variables, and 1 for equal ones.

    Mutual information depends on the bandwidths, and is positive for noise. So each
    matrix is first raised to the Hadamard power at which it has four effective points.
    With c the mutual information less its mean under permutation, the score is

    .. math::
        \frac{c(A, B)}{\sqrt{c(A, A) \, c(B, B)}}.

    Parameters
    ----------
    A, B : Gram or array-like of shape (n, n)
        Matrices of the same samples, each with a constant diagonal. The bandwidth of
        a Gaussian or Laplacian kernel cancels, and so do the units of up to ten
        columns. More may be an embedding, and keep their proportions.
    n_permutations : int, default=20
        How many estimate each mean.
    random_state : int, Generator, RandomState or None
        Draws the permutations. With the same seed, the score is symmetric.

    Returns
    -------
    float
        For independent variables, as likely as not a little negative. It is 0 if
        either is constant, or is the identity: labels that all differ, or an array
        made with a bandwidth so narrow that its other entries have underflowed.

    See Also
    --------
    independence_test : Whether a score is more than chance.

    Notes
    -----
    The score compares coarse geometry. A variable and a function of it can score well
    below 1, and a pattern too fine for four effective points scores near 0. Noise
    scatters more widely about 0 when the rows are few, or a few outliers dominate.

    Labels have no bandwidth, so their zeros are first raised to a constant. A variable
    with too few values for four effective points is taken at 80% of its entropy.
    A matrix K that is not infinitely divisible is replaced by exp(K - 1), which is.

    Beyond 500 rows, each c is summed over random batches of at most 500, which share
    the permutations. So the time is linear in the rows.

    Examples
    --------
    >>> import itlbook as itl
    >>> import numpy as np
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> for y in 1000 * x, x + noise, noise:
    ...     score = itl.dependence(itl.gram(x), itl.gram(y), random_state=0)
    ...     print(f"{abs(score):.1f}")
    1.0
    0.2
    0.0
    """
    count, rng = check_count(n_permutations, "n_permutations"), check_rng(random_state)
    factors, _ = check_variables({"A": A, "B": B})
    factors = {name: scalings(factor)[-1] for name, factor in factors.items()}
    n = len(factors["A"])
    batches = np.array_split(rng.permutation(n), -(-n // _LARGEST_BATCH))
    count = -(-count // len(batches))
    solves = len(batches) * (3 * (1 + count) + 2 * SEARCH_STEPS)
    warn_if_slow(
        solves * 4.0 * len(batches[0]) ** 3,
        f"The dependence of {n:,} rows",
        "Use a random sample of the rows; a few thousand are enough.",
    )
    bits = np.zeros(3)
    for rows in batches:
        a, b = (_resolved(factor.take(rows), name) for name, factor in factors.items())
        # A swap does to A what it would do to B, so the score is symmetric.
        swaps = [np.arange(len(rows)), *PairSwaps(len(rows)).draw(count, rng)]
        pairs = Information(a, b), Information(a, a), Information(b, b)
        scores = [np.array([pair(swap[None]) for swap in swaps]) for pair in pairs]
        bits += [np.mean(found[0] - found[1:]) for found in scores]
    shared, own = bits[0], bits[1:]
    return float(shared / np.sqrt(own.prod())) if own.min() > _NO_BITS else 0.0


def _resolved(factor: Factor, name: str) -> Variable:
    """The variable at the Hadamard power that gives it `_EFFECTIVE_POINTS`."""
    check_psd(factor, name)
    distances = separations(factor, np.arange(len(factor)))
    most = most_effective_points(Matrix((distances == 0) * 1.0))
    wanted = min(_EFFECTIVE_POINTS, most**_MOST_OF_THE_ENTROPY)

    def at(power: float) -> Factor:
        return Matrix(np.exp(-power * distances))

    power = sharpness_for(at, wanted, 1e-4) if distances.any() else None
    return Variable(at(power or 1.0), name)
