"""Measures of several variables: signed sums of entropies of Hadamard products."""

from collections.abc import Sequence
from typing import Any

from itlbook._core.arrays import check_weights
from itlbook._core.frames import common_index
from itlbook._core.options import check_orders
from itlbook._core.parallel import Workers
from itlbook.information._entropy import Term, measure, warn_saturated
from itlbook.kernels._algebra import multiply
from itlbook.kernels._columns import hold_labels
from itlbook.kernels._factors import Factor
from itlbook.kernels._gram import as_gram, check_constant_diagonal


def joint_entropy(
    *As: Any,
    alpha: Any = 1.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    r"""The entropy of variables taken together, in bits.

    .. math:: S_\alpha(A, B, \dots) = S_\alpha(A \circ B \circ \cdots)

    This is eq. (8) of Sanchez Giraldo and Principe (2013). The joint entropy is never
    below the entropy of any one of the variables.

    Parameters
    ----------
    *As : Gram or array-like of shape (n, n)
        Matrices of the same samples in the same order, each with a constant diagonal
        (see :func:`normalize_gram`).
    alpha, sample_weight, n_jobs, progress
        As in :func:`entropy`. Weights are applied once, to the product.

    Returns
    -------
    float or ndarray
        An array if ``alpha`` is a sequence.

    Examples
    --------
    >>> import itlbook as itl
    >>> A, B = itl.gram([0, 0, 1, 1], "label"), itl.gram([0, 1, 0, 1], "label")
    >>> itl.joint_entropy(A, B)
    2.0
    """
    named, workers = _numbered(As), Workers(n_jobs, progress)
    return _signed_sum(named, [list(named)], [], alpha, sample_weight, workers)


def conditional_entropy(
    A: Any,
    *,
    given: Any,
    alpha: Any = 1.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    r"""What remains unknown of one variable once another is known, in bits.

    .. math:: S_\alpha(A \mid B) = S_\alpha(A \circ B) - S_\alpha(B)

    This is eq. (10) of Sanchez Giraldo and Principe (2013). It is nonnegative at every
    order, up to round-off. The bound :math:`S_\alpha(A \mid B) \le S_\alpha(A)` is
    guaranteed only at α = 1.

    Parameters
    ----------
    A, given : Gram or array-like of shape (n, n)
        Matrices of the same samples, each with a constant diagonal. To condition on
        several variables, pass their product. If ``given`` uses the ``"table"`` kernel,
        its labels and missing values are compared exactly, as at ``t=0``.
    alpha, sample_weight, n_jobs, progress
        As in :func:`entropy`.

    Returns
    -------
    float or ndarray
        An array if ``alpha`` is a sequence.

    Examples
    --------
    >>> import itlbook as itl
    >>> L = itl.gram(["a", "a", "b", "b"], "label")
    >>> K = itl.gram([0.0, 0.1, 2.0, 2.1], sigma=1.0)
    >>> round(itl.conditional_entropy(L, given=K), 3)
    0.015
    """
    named, workers = {"A": A, "given": given}, Workers(n_jobs, progress)
    return _signed_sum(named, [list(named)], [["given"]], alpha, sample_weight, workers)


def mutual_information(
    A: Any,
    B: Any,
    *,
    given: Any = None,
    alpha: Any = 1.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    r"""The information that two variables share, in bits.

    .. math::
        I_\alpha(A; B) &= S_\alpha(A) + S_\alpha(B) - S_\alpha(A, B) \\
        I_\alpha(A; B \mid C) &= S_\alpha(A \mid C) - S_\alpha(A \mid B, C)

    It is nonnegative at α = 1. At other orders it can be negative, and is never
    clipped. Independent samples give a positive value, which is large when the kernels
    are narrow; :func:`independence_test` corrects for that.

    Parameters
    ----------
    A, B : Gram or array-like of shape (n, n)
        Matrices of the same samples, each with a constant diagonal.
    given : Gram or array-like of shape (n, n), optional
        A third variable, C, to condition on, as in :func:`conditional_entropy`.
    alpha, sample_weight, n_jobs, progress
        As in :func:`entropy`.

    Returns
    -------
    float or ndarray
        An array if ``alpha`` is a sequence.

    Warns
    -----
    SaturationWarning
        If a matrix, or the product, is nearly the identity.

    Examples
    --------
    Two independent bits share no information, until their exclusive or is known.

    >>> import itlbook as itl
    >>> A, B = itl.gram([0, 0, 1, 1], "label"), itl.gram([0, 1, 0, 1], "label")
    >>> itl.mutual_information(A, B)
    0.0
    >>> itl.mutual_information(A, B, given=itl.gram([0, 1, 1, 0], "label"))
    1.0
    """
    if given is None:
        named, added, taken = {"A": A, "B": B}, [["A"], ["B"]], [["A", "B"]]
    else:
        named = {"A": A, "B": B, "given": given}
        added, taken = [["A", "given"], ["B", "given"]], [["given"], list(named)]
    workers = Workers(n_jobs, progress)
    return _signed_sum(named, added, taken, alpha, sample_weight, workers)


def total_correlation(
    *As: Any,
    alpha: Any = 1.0,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    r"""The redundancy among any number of variables, in bits.

    .. math:: \sum_k S_\alpha(A_k) - S_\alpha(A_1 \circ A_2 \circ \cdots)

    For two variables it equals :func:`mutual_information`. It is not clipped at 0.

    Parameters
    ----------
    *As : Gram or array-like of shape (n, n)
        Matrices of the same samples, each with a constant diagonal.
    alpha, sample_weight, n_jobs, progress
        As in :func:`entropy`.

    Returns
    -------
    float or ndarray
        An array if ``alpha`` is a sequence.

    Examples
    --------
    >>> import itlbook as itl
    >>> bit = itl.gram([0, 1], "label")
    >>> itl.total_correlation(bit, bit, bit)
    2.0
    """
    named, workers = _numbered(As), Workers(n_jobs, progress)
    singles = [[name] for name in named]
    return _signed_sum(named, singles, [list(named)], alpha, sample_weight, workers)


def check_variables(named: dict[str, Any]) -> tuple[dict[str, Factor], Any]:
    """Matrices of the same samples, each with a constant diagonal; and their index."""
    grams = {name: as_gram(A, name) for name, A in named.items()}
    if len({len(G) for G in grams.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(G)}" for name, G in grams.items())
        raise ValueError(f"The matrices need the same samples, but {sizes} rows.")
    for name, G in grams.items():
        check_constant_diagonal(G._factor, name, "Apply normalize_gram to it first.")
    index = common_index({name: G._index for name, G in grams.items()})
    factors = {name: G._factor for name, G in grams.items()}
    if "given" in factors:
        factors["given"] = hold_labels(factors["given"])
    return factors, index


def signed_terms(
    factors: dict[str, Factor], added: list[list[str]], taken: list[list[str]]
) -> list[Term]:
    """The Hadamard product of each group of variables, with its sign and its name."""
    return [
        (sign, " * ".join(group), multiply(*(factors[name] for name in group)))
        for sign, groups in ((1, added), (-1, taken))
        for group in groups
    ]


def _numbered(As: Sequence[Any]) -> dict[str, Any]:
    if not As:
        raise TypeError("As is empty; pass one Gram matrix for each variable.")
    return {f"As[{index}]": A for index, A in enumerate(As)}


def _signed_sum(
    named: dict[str, Any],
    added: list[list[str]],
    taken: list[list[str]],
    alpha: Any,
    sample_weight: Any,
    workers: Workers,
) -> Any:
    """The entropies of the `added` groups of variables, minus those of `taken`."""
    orders = check_orders(alpha)
    factors, index = check_variables(named)
    weights = check_weights(sample_weight, len(next(iter(factors.values()))), index)
    hidden = {name: A for name, A in factors.items() if [name] not in added + taken}
    terms = signed_terms(factors, added, taken)
    bits, saturated = measure(terms, orders, weights, workers, hidden)
    if saturated:
        warn_saturated(min(saturated, key=len))
    return bits
