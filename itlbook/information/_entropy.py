"""The entropy of one Gram matrix."""

from typing import Any, TypeAlias

import numpy as np

from itlbook._core.arrays import check_weights
from itlbook._core.errors import SaturationWarning, warn
from itlbook._core.options import check_orders
from itlbook._core.parallel import Workers
from itlbook._core.types import Array
from itlbook._operator.matrix import Operator
from itlbook._operator.spectrum import Blocks, check_affordable, check_psd
from itlbook.information._renyi import renyi
from itlbook.kernels._factors import Factor, Labels
from itlbook.kernels._gram import as_gram

Term: TypeAlias = tuple[int, str, Factor]  # a sign, a name and a matrix
# Below this size, a matrix near the identity is a worked example and no accident.
_FEWEST_TO_SATURATE = 16
_FEWEST_CHECKED = 2000  # rows; checking that they are PSD takes under a second


def spectrum(
    A: Any,
    *,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Array:
    """The eigenvalues of ``A / tr A``, largest first: a probability vector.

    Parameters
    ----------
    A : Gram or array-like of shape (n, n)
        A positive semidefinite matrix.
    sample_weight, n_jobs, progress
        As in :func:`entropy`.

    Returns
    -------
    ndarray of shape (n,)
        Nonnegative, with sum 1.

    Notes
    -----
    Eigenvalues small enough to be round-off are set to zero. The threshold depends on n
    and on the precision of ``A``. Negative eigenvalues are set to zero if
    single-precision round-off can explain them, and otherwise raise an error.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.spectrum(itl.gram(["a", "b", "a", "a"], "label"))
    array([0.75, 0.25, 0.  , 0.  ])
    """
    workers, G = Workers(n_jobs, progress), as_gram(A, "A")
    weights = check_weights(sample_weight, len(G), G._index)
    blocks = Blocks.of(Operator.of(G._factor, "A", weights, workers)).with_low_rank()
    check_affordable([blocks])
    values = blocks.eigenvalues()
    return np.pad(values, (0, len(G) - len(values)))


def entropy(
    A: Any,
    *,
    alpha: Any = 1.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    r"""The exact matrix entropy of order α, in bits.

    .. math::
        S_\alpha(A) = \frac{1}{1 - \alpha} \log_2 \sum_i \lambda_i^\alpha,

    where λ is the spectrum of ``A / tr A``: eq. (5) of Sanchez Giraldo and Principe
    (2013). It lies between 0 and :math:`\log_2 n`, and :math:`2^S` is an effective
    number of distinct samples. **To compare that number between samples, build their
    Gram matrices with one shared** ``sigma``.

    Parameters
    ----------
    A : Gram or array-like of shape (n, n)
        A positive semidefinite matrix, of any trace.
    alpha : float or sequence of float, default=1
        The order, in [0, inf]. Orders 0, 1 and inf are defined as limits. For a
        sequence of orders, the eigenvalues are computed only once.
    sample_weight : array-like of shape (n,), optional
        Nonnegative weights, applied as :math:`\sqrt{w_i w_j}`. At a given bandwidth,
        a weight of 2 is the same as listing the sample twice.
    n_jobs : int, optional
        The number of parallel joblib workers; -1 means one for each core.
    progress : bool, default=False
        Show a progress bar on standard error. It cannot advance during a single
        eigendecomposition.

    Returns
    -------
    float or ndarray
        An array if ``alpha`` is a sequence.

    Warns
    -----
    SaturationWarning
        If the bandwidth is so narrow that the matrix is nearly the identity.
    UserWarning
        In advance, if the computation may take more than five minutes.

    See Also
    --------
    estimate_entropy : For matrices that are too large to diagonalise.

    Notes
    -----
    In general this takes O(n³) time and 8n² bytes. It raises an error if that exceeds
    ``$ITLBOOK_MAX_MEMORY`` (by default 80% of the machine's memory). For a ``Gram``, it
    uses these exact shortcuts:

    - Labels are counted, and a product with labels is solved class by class.
    - ``linear``, ``cosine`` and ``bhattacharyya`` use a d x d matrix if d < n.
    - Equal rows are merged.
    - Order 2 needs only constant memory, with any named kernel but ``diffusion``.
    - If the numerical rank r is at most about 3,000, the time is O(nr²). This holds for
      a Gaussian kernel on a few columns, or a product of kernels with few features.

    The arithmetic is in float64, with one exception. For α ≥ 1 under ``linear`` or
    ``cosine``, a very long float32 table is multiplied in float32, if a trial on a few
    thousand rows shows that the entropy changes by less than 1e-6 bit.

    Orders near 0 count tiny eigenvalues almost as much as large ones, so they depend
    on the threshold that :func:`spectrum` describes.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.entropy(itl.gram(["a", "a", "b", "c"], "label"))
    1.5
    >>> K = [[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]]
    >>> (2 ** itl.entropy(K, alpha=[0, 1, 2])).round(3)
    array([3.   , 2.157, 1.948])
    """
    orders, workers = check_orders(alpha), Workers(n_jobs, progress)
    G = as_gram(A, "A")
    factor, weights = G._factor, check_weights(sample_weight, len(G), G._index)
    bits, saturated = measure([(1, "A", factor)], orders, weights, workers)
    if saturated and factor.has_width:
        warn_saturated("A")
    return bits


def measure(
    terms: list[Term],
    orders: Array,
    weights: Array | None,
    workers: Workers,
    hidden: dict[str, Factor] | None = None,
) -> tuple[Any, list[str]]:
    """A signed sum of entropies, and the names of the saturated terms, labels aside.

    `hidden` matrices occur only in products, which can be PSD though they are not. They
    are checked on a spread of rows that costs no more than the sum itself.
    """
    order_two = bool(np.all(orders == 2))
    operators = (Operator.of(K, name, weights, workers) for _, name, K in terms)
    matrices = [Blocks.of(A, order_two).with_low_rank() for A in operators]
    check_affordable(matrices)
    checked = max(_FEWEST_CHECKED, *(blocks.side for blocks in matrices))
    for name, factor in (hidden or {}).items():
        if not factor.psd and len(factor) > checked:
            factor = factor.take(np.linspace(0, len(factor) - 1, checked, dtype=int))
        check_psd(factor, name)
    n = len(terms[0][2]) if weights is None else 1 / float(weights @ weights)
    total, saturated = 0.0, []
    for (sign, name, factor), blocks in zip(terms, matrices, strict=True):
        bits, squares = entropy_of(blocks, orders)
        total += sign * bits
        if is_saturated(squares, n) and not isinstance(factor, Labels):
            saturated.append(name)
    return total, saturated


def entropy_of(A: Blocks, orders: Array) -> tuple[Any, float]:
    """The bits at each order, and the sum of the squared eigenvalues."""
    if A.order_two:
        squares = A.purity()
        collision = np.clip(-np.log2(squares), 0, np.log2(len(A.whole))) + 0.0
        bits = np.full(orders.shape, collision)
    else:
        # Orders below 1 give weight to eigenvalues that are too small for float32.
        values = A.eigenvalues(single=bool(orders.min() >= 1))
        squares = float(values @ values)
        bits = np.reshape([renyi(values, a) for a in orders.flat], orders.shape)
    return bits if orders.ndim else float(bits), squares


def is_saturated(squares: float, n: float) -> bool:
    """Whether a matrix of trace 1, with this sum of squares, is nearly I / n."""
    return bool(n >= _FEWEST_TO_SATURATE and n * squares < 1.1)


def warn_saturated(name: str) -> None:
    """Say that the result reflects the sample size, and not the data."""
    warn(
        f"The kernel of {name} is saturated: each sample resembles only itself, so "
        "its entropy is near log2(n) whatever the data. Use a larger sigma (or t); "
        "to judge dependence, use independence_test.",
        SaturationWarning,
    )
