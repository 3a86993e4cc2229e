"""Documents as points on the simplex, and kernels between them, for pipelines."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from itlbook._core.errors import name_rows, warn
from itlbook._core.memory import require_memory
from itlbook._core.options import check_choice, check_positive, positive_or_auto
from itlbook._core.types import Array, Table
from itlbook.kernels._kernel import KERNELS, OnSimplex
from itlbook.kernels._named import make_kernel
from itlbook.learning._base import Estimator
from itlbook.simplex._embedding import idf_weights, tf_embedding, tfidf_embedding
from itlbook.simplex._points import COUNT_FIRST, check_nonnegative
from itlbook.simplex._series import time_of_concentration

_KERNELS = {name: k for name, k in KERNELS.items() if issubclass(k, OnSimplex)}


class _CountTransformer(Estimator):
    """A transformer of nonnegative counts, dense or sparse."""

    def _check_counts(self, X: Any, *, reset: bool) -> Table:
        table = self._read_numbers(X, COUNT_FIRST, reset=reset)
        try:
            return check_nonnegative(table, "X")
        except ValueError as error:  # scikit-learn's tools look for these words
            raise ValueError(f"Negative values in data: {error}") from None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _has_words(counts: Table) -> NDArray[np.bool_]:
    return (counts > 0).sum(axis=1) > 0


def _warn_empty(has_words: NDArray[np.bool_], lacking: str, outcome: str) -> None:
    if not has_words.all():
        warn(
            f"X has no {lacking} in {name_rows(np.flatnonzero(~has_words))}. Such a "
            f"document cannot be mapped to the simplex, so it gets {outcome}. "
            "Predictions for it are unreliable; consider dropping it."
        )


class TfEmbedding(OneToOneFeatureMixin, _CountTransformer):
    r"""Convert word counts to points on the simplex: tf or tf-idf frequencies.

    .. math:: p_i = \frac{x_i w_i}{\sum_j x_j w_j}, \qquad
        w_i = 1 \quad \text{or} \quad w_i = \ln \frac{D}{\mathrm{df}_i}

    Of the D training documents, :math:`\mathrm{df}_i` contain word i. These weights
    differ from scikit-learn's: a word that is in every training document, or in none,
    has weight 0.

    A document with no word of positive weight becomes **a row of zeros, with a
    warning**, so that a pipeline continues. :class:`SimplexKernel` accepts such rows.

    Parameters
    ----------
    use_idf : bool, default=False
        Weigh words by their inverse document frequency.

    Attributes
    ----------
    idf_ : ndarray of shape (N,) or None
        The weights, if ``use_idf`` is set.
    n_features_in_, feature_names_in_
        As elsewhere in scikit-learn.

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    >>> import itlbook as itl
    >>> counts = [[2, 1, 1], [3, 0, 1], [1, 0, 0], [1, 1, 0]]
    >>> itl.TfEmbedding().fit(counts).transform([[6, 1, 1]]).tolist()
    [[0.75, 0.125, 0.125]]
    >>> itl.TfEmbedding(use_idf=True).fit(counts).transform([[6, 1, 1]]).tolist()
    [[0.0, 0.5, 0.5]]
    """

    def __init__(self, use_idf: bool = False) -> None:
        self.use_idf = use_idf

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the idf weights, if any, from counts ``X`` with a document per row."""
        check_choice(self.use_idf, "use_idf", (False, True))
        counts = self._check_counts(X, reset=True)
        self.idf_ = idf_weights(counts) if self.use_idf else None
        return self

    def transform(self, X: Any) -> Table:
        """Rows that sum to 1, or zeros for an empty document; sparse if ``X`` is."""
        check_is_fitted(self, "idf_")
        counts = self._check_counts(X, reset=False)
        idf = self.idf_
        kept = _has_words(counts if idf is None else counts[:, idf > 0])
        lacking = "known word" if idf is None else "word of positive idf weight"
        _warn_empty(kept, lacking, "a row of zeros")
        if not kept.any():
            return counts * 0.0
        counts = counts[kept]
        points = tf_embedding(counts) if idf is None else tfidf_embedding(counts, idf)
        return sparse.eye_array(len(kept), format="csr")[:, kept] @ points


class SimplexKernel(ClassNamePrefixFeaturesOutMixin, _CountTransformer):
    r"""Kernel values between documents and the training documents.

    Put it before ``SVC(kernel="precomputed")``, or any other estimator that takes a
    precomputed kernel. Rows are counts or probabilities.

    An empty document, such as one with no known word, gets **a row of zeros, with a
    warning**, and a column of zeros if it is in the training set. It is similar to no
    document, so an SVM predicts from its intercept alone.

    Parameters
    ----------
    kernel : {"diffusion", "heat", "geodesic", "hellinger", "bhattacharyya"}
        As in :func:`gram`; ``"diffusion"`` by default. ``"heat"`` is the exact kernel
        of the whole sphere. ``"bhattacharyya"`` ignores ``t`` and ``t_scale``.
    t : float, "auto" or None, default="auto"
        The diffusion time. With ``"auto"``, documents with no word in common have a
        similarity of about 1/e: :math:`\pi^2/4` for ``"diffusion"``, :math:`\pi/2` for
        ``"geodesic"``, 1 for ``"hellinger"``, and near :math:`4 \ln(N) / N` for
        ``"heat"`` with N words.
    t_scale : float, default=1.0
        A factor on the kernel's width. Tune it from 0.1 to 10 together with the SVM's
        ``C``, because a wider kernel needs a larger ``C``; 1 suits the default ``C=1``.
        It multiplies ``t``, except for the heat kernel with ``t="auto"``. That kernel's
        width grows exponentially with time when N is large, so there ``t_scale``
        multiplies the width :math:`1/\mu` of :func:`~itlbook.simplex.useful_times`.

    Attributes
    ----------
    t_ : float or None
        The time used.
    X_fit_ : ndarray or scipy.sparse.csr_array of shape (n_train, N)
        A copy of the training documents, sparse if they were.
    n_features_in_, feature_names_in_
        As elsewhere in scikit-learn.

    References
    ----------
    Lafferty and Lebanon (2005), Diffusion kernels on statistical manifolds, JMLR 6.

    Examples
    --------
    >>> import itlbook as itl
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> model = make_pipeline(
    ...     CountVectorizer(), itl.SimplexKernel("heat"), SVC(kernel="precomputed")
    ... )
    >>> texts = ["oil price up", "crude oil down", "wheat crop up", "corn crop down"]
    >>> model = model.fit(texts, ["fuel", "fuel", "food", "food"])
    >>> model.predict(["price of crude", "a poor crop"]).tolist()
    ['fuel', 'food']
    """

    def __init__(
        self,
        kernel: str = "diffusion",
        *,
        t: float | str | None = "auto",
        t_scale: float = 1.0,
    ) -> None:
        self.kernel = kernel
        self.t = t
        self.t_scale = t_scale

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the training documents ``X``, (n_train, N), and choose the time."""
        check_choice(self.kernel, "kernel", _KERNELS)
        counts = self._check_counts(X, reset=True)
        if not _has_words(counts).any():
            raise ValueError(
                "X is all zero, so there is no document to compare with. Check the "
                "vocabulary; idf gives no weight to a word that is in every document."
            )
        self.t_ = self._time(counts.shape[1])
        self.X_fit_ = counts.copy()
        return self

    def transform(self, X: Any) -> Array:
        """Kernel values from 0 to 1, (n, n_train), for the documents ``X``, (n, N)."""
        check_is_fitted(self, "X_fit_")
        counts = self._check_counts(X, reset=False)
        rows, columns = _has_words(counts), _has_words(self.X_fit_)
        _warn_empty(rows, "known word", "kernel values of zero")
        none_empty = rows.all() and columns.all()
        require_memory(
            (1 if none_empty else 2) * len(rows) * len(columns),
            f"Comparing {len(rows):,} documents with {len(columns):,}",
            "To predict, transform a block of rows at a time. To train, use the "
            "Bhattacharyya kernel, which needs no matrix: make_pipeline(TfEmbedding(), "
            "FunctionTransformer(np.sqrt), LinearSVC()). See 'Many documents' in the "
            "book's chapter on text.",
        )
        kernel = make_kernel(self.kernel, {} if self.t_ is None else {"t": self.t_})
        if none_empty:
            return kernel(counts, self.X_fit_)
        K = np.zeros((len(rows), len(columns)))
        if rows.any():
            K[np.ix_(rows, columns)] = kernel(counts[rows], self.X_fit_[columns])
        return K

    def _time(self, n_words: int) -> float | None:
        scale = check_positive(self.t_scale, "t_scale")
        t = positive_or_auto(self.t, "t")
        if self.kernel == "heat" and n_words < 2:
            raise ValueError(
                "X has 1 feature(s), but the heat kernel needs at least 2."
            )
        if self.kernel == "heat" and t is None:
            return time_of_concentration(n_words, 1 / scale)
        t = t or _KERNELS[self.kernel].unit_time
        return None if self.kernel == "bhattacharyya" else t * scale

    @property
    def _n_features_out(self) -> int:
        return self.X_fit_.shape[0]
