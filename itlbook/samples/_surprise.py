"""Each sample's share of the entropy."""

from typing import Any

import numpy as np
from scipy.special import entr

from itlbook._core.types import Array
from itlbook._operator.matrix import Operator
from itlbook._operator.spectrum import Blocks
from itlbook.information._entropy import is_saturated, warn_saturated
from itlbook.information._renyi import LN2
from itlbook.kernels._gram import as_gram


def surprise(A: Any) -> Array:
    r"""Each sample's contribution to the entropy, in bits. Isolated ones give most.

    .. math::
        s_i = -n \, (A \log_2 A)_{ii},

    where ``A`` is scaled to trace 1. The mean is :func:`entropy` at order 1. For
    labels, :math:`s_i` is Shannon's :math:`-\log_2 p` of the sample's class.

    Parameters
    ----------
    A : Gram or array-like of shape (n, n)
        A positive semidefinite matrix.

    Returns
    -------
    ndarray of shape (n,)
        In the order of the samples. With a constant diagonal, it lies between 0 and
        :math:`\log_2 n`, which a sample reaches by resembling no other.

    See Also
    --------
    novelty : The score for finding near-duplicates and outliers.

    Notes
    -----
    It needs the eigenvectors, which take about twice the time of :func:`entropy` and
    four times the memory. It uses the same shortcuts, for labels, few features, equal
    rows and low rank. Under ``"linear"``, a row with a large norm has a large surprise.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.surprise(itl.gram([0.0, 0.0, 0.1, 9.0], sigma=1.0)).round(2)
    array([0.43, 0.43, 0.46, 2.  ])
    """
    factor = as_gram(A, "A")._factor
    n, parts = len(factor), Blocks.of(Operator.of(factor, "A")).with_low_rank()
    remedy = "Score the rows in parts, or use 'cosine', whose time is linear in n."
    parts.check_vectors(1, f"The surprise of {n:,} rows", remedy)
    bits, masses = np.zeros(n), parts.lone.diagonal.clip(min=0)
    bits[parts.lone.samples], squares = entr(masses) / LN2, masses @ masses
    for samples, values, chunks in parts.principal_scores():
        bits[samples] = np.concatenate([F**2 @ -np.log2(values) for F in chunks])
        squares += values @ values
    if factor.has_width and is_saturated(squares, n):
        warn_saturated("A")
    return n * parts.shares * bits[parts.originals].clip(min=0) + 0.0
