"""Kernels between count vectors that are built from the multinomial likelihood."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from itlbook._core.arrays import check_vector
from itlbook._core.errors import name_rows
from itlbook._core.frames import entry_labels
from itlbook._core.options import check_choice, check_positive
from itlbook._core.tables import dense, inner_products, scale_columns
from itlbook._core.types import Array, Table
from itlbook.simplex._pairwise import all_pairs, exponentiate, matching_flops, pairwise
from itlbook.simplex._points import check_counts, check_pair, check_point, match


def fisher_kernel(X: Any, Y: Any = None, *, p: Any) -> Array:
    r"""The Fisher kernel between documents, under the multinomial model p.

    .. math:: K(x, y) = \nabla \ell(x)^\top G^{-1} \, \nabla \ell(y)
        = \sum_i \frac{x_i y_i}{p_i} - \sum_i x_i \sum_j y_j

    Here :math:`\nabla \ell` is the gradient of the log-likelihood, and G the Fisher
    information of one word. Without :math:`G^{-1}` the value would depend on the
    coordinates. The kernel is positive semidefinite, and its entries can be negative.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Word counts, with a document in each row. The kernel depends on the lengths of
        the documents, so do not normalise them. A 1-D input is one document.
    Y : array-like or sparse matrix of shape (n', N), optional
        By default, ``X``.
    p : array-like of shape (N,)
        The model, as counts or probabilities: usually the sum of the training
        documents. It must be positive for every word that occurs in ``X`` or ``Y``.

    Returns
    -------
    ndarray of shape (n, n')

    References
    ----------
    Jaakkola and Haussler (1998), Exploiting generative models in discriminative
    classifiers, NIPS 11.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.simplex.fisher_kernel([[2, 0], [0, 1]], p=[0.5, 0.5]).round(6).tolist()
    [[4.0, -2.0], [-2.0, 1.0]]
    """
    A, B = check_pair(X, Y, check_counts)
    model = dense(match(A, check_point(p, "p"), X=X, p=p)[1])[0]
    for table, name in ((A, "X"), (B, "Y")):
        impossible = np.flatnonzero(table @ (model == 0).astype(np.float64))
        if len(impossible):
            raise ValueError(
                f"p gives probability 0 to a word in {name_rows(impossible)} of "
                f"{name}. Add a small count to every entry of p."
            )
    inverse = np.divide(1.0, model, out=np.zeros_like(model), where=model > 0)

    def tile(A: Table, B: Table) -> Array:
        lengths = np.outer(A.sum(axis=1), B.sum(axis=1))
        return inner_products(scale_columns(A, inverse), B) - lengths

    return pairwise(A, B, tile)


def _log_evidence(prior: Array, A: Table, B: Table) -> Array:
    """ln B(prior + a + b) / B(prior), for each row of A with its row of B."""
    pooled = sparse.csr_array(A + B)
    lengths, start = pooled.sum(axis=1), prior[pooled.indices]
    words = np.add.reduceat(
        gammaln(start + pooled.data) - gammaln(start), pooled.indptr[:-1]
    )
    return words - (gammaln(prior.sum() + lengths) - gammaln(prior.sum()))


def mutual_information_kernel(
    X: Any,
    Y: Any = None,
    *,
    prior: Any = 0.5,
    normalize: bool = True,
    progress: bool = False,
) -> Array:
    r"""The probability of two documents under one multinomial drawn from a prior.

    .. math:: K(x, y) = \int \Pr(x \mid p) \Pr(y \mid p) \,
        \mathrm{Dir}(p \mid a) \, dp = \frac{B(a + x + y)}{B(a)}

    B is the multivariate beta function, and :math:`\Pr(x \mid p) = \prod_i p_i^{x_i}`
    is the probability of one sequence of words with counts x. The kernel is positive
    semidefinite. For long documents it is nearly diagonal, and entries may underflow to
    0. Each pair takes a few microseconds.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Word counts, with a document in each row. The kernel depends on the lengths of
        the documents, so do not normalise them. A 1-D input is one document.
    Y : array-like or sparse matrix of shape (n', N), optional
        By default, ``X``.
    prior : float or array-like of shape (N,), default=0.5
        The Dirichlet parameters a, above 0. The default is Jeffreys' prior, which is
        uniform in the Fisher volume.
    normalize : bool, default=True
        True gives :math:`K(x, y) / \sqrt{K(x, x) K(y, y)}`.
    progress : bool, default=False
        Show a progress bar on standard error.

    Returns
    -------
    ndarray of shape (n, n')

    References
    ----------
    Seeger (2001), Covariance kernels from Bayesian generative models, NIPS 14.

    Examples
    --------
    Two tosses of a coin whose bias is uniformly distributed:

    >>> import itlbook as itl
    >>> tosses = [[1, 0], [0, 1]]
    >>> K = itl.simplex.mutual_information_kernel(tosses, prior=1, normalize=False)
    >>> K.round(4).tolist()
    [[0.3333, 0.1667], [0.1667, 0.3333]]
    """
    check_choice(normalize, "normalize", (True, False))
    A, B = check_pair(X, Y, check_counts)
    if np.ndim(prior) == 0:
        prior = np.full(A.shape[1], check_positive(prior, "prior"))
    prior = check_vector(prior, "prior", A.shape[1], "outcomes", entry_labels(X))
    check_positive(prior.min(), "Every entry of prior")
    evidence = partial(_log_evidence, prior)
    left, right = (
        -evidence(T, T) / 2 if normalize else np.zeros(T.shape[0]) for T in (A, B)
    )
    logs = all_pairs(evidence, A, B, 3 * matching_flops(A, B), progress)
    return exponentiate(logs, left, right, normalized=normalize)
