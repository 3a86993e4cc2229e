"""Documents as distributions over words."""

from typing import Any

import numpy as np

from itlbook._core.arrays import check_vector
from itlbook._core.errors import name_rows
from itlbook._core.frames import entry_labels
from itlbook._core.tables import scale_columns
from itlbook._core.types import Array, Table
from itlbook.simplex._points import check_nonnegative, check_points, proportions


def tf_embedding(X: Any) -> Table:
    r"""Term frequencies: the maximum-likelihood multinomial of each document.

    .. math:: p_i = \frac{x_i}{\sum_j x_j}

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Nonnegative counts of N outcomes. A 1-D input is one document. A row of
        zeros is an error.

    Returns
    -------
    ndarray or scipy.sparse.csr_array of shape (n, N)
        Rows that sum to 1, sparse if ``X`` is.

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.simplex.tf_embedding([[2, 1, 1], [0, 5, 0]]).tolist()
    [[0.5, 0.25, 0.25], [0.0, 1.0, 0.0]]
    """
    return check_points(X, "X")


def idf_weights(X: Any) -> Array:
    r"""Inverse document frequencies.

    .. math:: w_i = \ln \frac{D}{\mathrm{df}_i}

    Of the D documents, :math:`\mathrm{df}_i` contain word i. A word found in every
    document has weight 0, and so does a word found in none. These weights differ from
    scikit-learn's, which add 1.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (D, N)
        Nonnegative counts. Empty documents are allowed, and count towards D.

    Returns
    -------
    ndarray of shape (N,)

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.simplex.idf_weights([[2, 1, 0], [3, 0, 0]]).round(4).tolist()
    [0.0, 0.6931, 0.0]
    """
    table = check_nonnegative(X, "X")
    n_documents, containing = table.shape[0], (table > 0).sum(axis=0)
    return np.log(n_documents / np.where(containing > 0, containing, n_documents))


def tfidf_embedding(X: Any, weights: Any = None) -> Table:
    r"""Weighted term frequencies, as points on the simplex.

    .. math:: p_i = \frac{x_i w_i}{\sum_j x_j w_j}

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, N)
        Nonnegative counts. A row with no word of positive weight is an error.
    weights : array-like of shape (N,), optional
        Nonnegative weights, by default ``idf_weights(X)``. For test documents, pass
        the weights of the training documents.

    Returns
    -------
    ndarray or scipy.sparse.csr_array of shape (n, N)
        Rows that sum to 1, sparse if ``X`` is.

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.simplex.tfidf_embedding([[9, 1, 0], [9, 0, 4]]).tolist()
    [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    """
    P = check_points(X, "X")
    if weights is None:
        weights = idf_weights(P)
    weights = check_vector(weights, "weights", P.shape[1], "outcomes", entry_labels(X))
    if weights.min() < 0:
        raise ValueError(f"weights must be nonnegative; got {weights.min()}.")
    P = scale_columns(P, weights)
    weightless = np.flatnonzero(P.sum(axis=1) == 0)
    if len(weightless):
        raise ValueError(
            f"X has only words of weight 0 in {name_rows(weightless)} (idf gives 0 "
            "to a word in every document or in none). Drop those rows, or use "
            "tf_embedding."
        )
    return proportions(P)
