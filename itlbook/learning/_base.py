"""What the estimators share: reading X and y, and remembering the columns of X."""

from itertools import zip_longest
from typing import Any

from scipy import sparse
from sklearn import base
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from itlbook._core import frames
from itlbook._core.arrays import as_numeric, check_finite, check_table
from itlbook._core.labels import encode_column, join_codes, label_columns
from itlbook._core.options import check_count
from itlbook._core.pickles import Versioned
from itlbook._core.roundoff import merge_round_off
from itlbook._core.types import Array, Indices, Table

_ENCODE = (
    "Impute missing values and encode categories first, for example with "
    "OneHotEncoder. EntropySelector can select columns without these steps."
)


class Estimator(Versioned, base.TransformerMixin, base.BaseEstimator):
    """A transformer that validates X, and remembers the labels of its columns."""

    _columns: list[Any] | None  # the labels, unless scikit-learn has kept them
    _in_seconds: bool  # whether durations are converted, or keep their own unit

    def _read_numbers(self, X: Any, remedy: str, *, reset: bool) -> Table:
        """X as numbers of its own dtype. `remedy` is the advice if X holds text."""
        table = X = frames.plain(X)
        if not sparse.issparse(X):
            table = as_numeric(X, "X", seconds=reset or self._in_seconds, remedy=remedy)
        # scikit-learn's tools expect its own error messages for a wrong shape.
        if sparse.issparse(table) or table.ndim != 2 or not table.size:
            table = check_array(
                table, "csr", dtype=None, ensure_all_finite=False, ensure_min_samples=0
            )
        table = check_table(table, convert=False, finite=False)
        labels = frames.column_labels(X)
        order = self._match_columns(X if labels else table, reset=reset)
        if not self.__sklearn_tags__().input_tags.allow_nan:
            check_finite(table, "X", labels)
        return table if isinstance(order, slice) else table[:, order]

    def _match_columns(self, X: Any, *, reset: bool) -> Indices | slice:
        """Record the columns of X, or find the recorded ones in it."""
        labels = frames.column_labels(X)
        if not reset and are_names(labels) and are_names(self._fitted_labels()):
            for found, fitted in zip_longest(labels or [], self._fitted_labels() or []):
                if found != fitted:
                    raise ValueError(
                        "The feature names should match those that were passed during "
                        f"fit, but X has {found!r} in the place of {fitted!r}. Pass "
                        "the same columns as in fit, in the same order."
                    )
        validate_data(self, X, reset=reset, skip_check_array=True)
        if reset:
            self._columns = None if hasattr(self, "feature_names_in_") else labels
            self._in_seconds = True
        return frames.matching_order(labels, self._fitted_labels(), "X", "the fitted X")

    def _fitted_labels(self) -> list[Any] | None:
        return list(getattr(self, "feature_names_in_", self._columns or [])) or None

    def _read_target(self, X: Any, y: Any, n: int) -> list[frames.Column]:
        """The columns of y, which must describe the n rows of X."""
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        columns = label_columns(y)
        if (count := len(columns[0].values)) != n:
            raise ValueError(
                f"y has {count} labels and X has {n} rows; they must match."
            )
        frames.common_index({"X": frames.row_labels(X), "y": frames.row_labels(y)})
        return columns

    def _check_size(self, name: str, default: int) -> int:
        """The number of output columns in parameter `name`, or else `default`."""
        value, d = getattr(self, name), self.n_features_in_
        if value is not None and check_count(value, name) > d:
            raise ValueError(f"{name}={value} exceeds the {d} feature(s) of X.")
        return int(value or default)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearMetricLearner(base.ClassNamePrefixFeaturesOutMixin, Estimator):
    """A map ``x -> components_ @ x``, learnt from class labels."""

    components_: Array

    def transform(self, X: Any) -> Array:
        """Map samples to the space whose Euclidean distance is the learnt metric.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            Samples, in the units of the training data.

        Returns
        -------
        ndarray of shape (n, p)
            ``X @ components_.T``. Outliers are not clipped here. A row with an outlier
            is mapped far from the other rows, and does not affect them.
        """
        check_is_fitted(self, "components_")
        return self._read_numbers(X, _ENCODE, reset=False) @ self.components_.T

    def _read_training_data(self, X: Any, y: Any) -> tuple[Table, Indices]:
        """The samples, and their classes as codes 0, 1, ... by first appearance."""
        table = self._read_numbers(X := frames.plain(X), _ENCODE, reset=True)
        codes = [encode_column(c, "y") for c in self._read_target(X, y, table.shape[0])]
        classes = check_classes(join_codes(codes), "bin it into classes")
        return merge_round_off(table), classes

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def are_names(labels: list[Any] | None) -> bool:
    """Whether these labels are what scikit-learn calls feature names."""
    return labels is not None and all(isinstance(label, str) for label in labels)


def check_classes(classes: Indices, remedy: str) -> Indices:
    """Class codes, if there is something to learn from them."""
    if classes.max() == 0:
        raise ValueError("y holds one class only, and at least two are needed.")
    if classes.max() == len(classes) - 1:
        raise ValueError(
            "y gives every sample a class of its own, but learning needs samples that "
            f"share a class. If y is continuous, {remedy}."
        )
    return classes
