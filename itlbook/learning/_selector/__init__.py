"""Feature selection by joint information.

`encoding` turns the columns into points, and the target into classes. `search` adds
the best feature or pair at each step, from the candidates that `screen` proposes.
"""

from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from itlbook._core import options
from itlbook._core.duration import warn_if_slow
from itlbook._core.fields import Field, read_field, table_columns
from itlbook._core.frames import Column, as_frame, column_labels, plain, row_labels
from itlbook._core.labels import encode_column, is_number
from itlbook._core.memory import require_memory
from itlbook._core.parallel import Workers
from itlbook._core.tables import as_dense
from itlbook._core.types import Array, Indices, Seed
from itlbook.learning._base import Estimator, are_names, check_classes
from itlbook.learning._selector import encoding, screen, search

# With fewer rows, least squares misses pairs that the full search finds, and with so
# few columns the full search takes well under a second a step.
_FEW_ROWS, _FEW_COLUMNS = 100, 200
_USE_SAMPLE, _USE_SCREEN = "Fit on a sample of the rows.", " Or use search='screened'."
_USE_FRAME = "For a table with text or categories, pass a pandas or polars frame."


class EntropySelector(SelectorMixin, Estimator):
    r"""Select the columns that jointly carry most information about a target.

    A set of features is represented by the Hadamard product K of their Gaussian Gram
    matrices, and the target by the label kernel L. The score of the set is

    .. math:: I_\alpha(K; L) - \operatorname{mean}_\pi I_\alpha(K; L_\pi),

    where :math:`\pi` permutes the labels. The second term removes what any features
    would score by chance. Each step of the forward selection adds the feature, or pair
    of features, with the largest gain per feature. Pairs detect interactions, such as
    an XOR, that no single feature shows.

    X may be a data frame straight from ``read_csv``. Each column is one feature, and
    may hold numbers, dates, categories or text, with missing values.

    Parameters
    ----------
    n_features_to_select : int, optional
        By default half of the features, and at most 10.
    target : {"auto", "classes", "real"}, default="auto"
        A real-valued target is cut at its quartiles into four classes. Before that, a
        value shared by over a quarter of the rows gets its own class. The lowest or
        highest values also get their own class if some feature separates them from the
        rest. ``"auto"`` treats numbers as real if some are not integers, or if they
        take more than 10 and more than :math:`2\sqrt{n}` distinct values. A categorical
        dtype always means classes, and text is parsed as in X. Several outputs are
        combined into one target, as long as its classes have ten rows on average. If
        that gives several targets, their scores are averaged.
    alpha : float, default=1.0
        The order of the entropy. At orders other than 1, information can be negative.
    sigma : float, default=1.0
        The bandwidth for the first two features, in standard deviations of their ranks;
        "auto" and None mean 1. For the k-th feature, or a pair that starts there, it is
        multiplied by :math:`\sqrt{k/2}`, so that the kernel does not saturate.
    n_permutations : int, default=3
        The number of permutations. All candidates share them, so a few are enough.
    search : {"auto", "full", "screened"}, default="auto"
        ``"screened"`` scores at each step the three features or pairs that a
        least-squares fit rates highest. ``"full"`` scores every feature, which is far
        slower on a large table. ``"auto"`` uses the full search only with under 100
        rows, under 200 columns and no column of three or more categories. On such
        tables the full search finds more pairs.
    n_jobs : int, optional
        The number of parallel workers, as in joblib. It does not change the result.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the permutations, and the blocks described in the notes.
    progress : bool, default=False
        Show a progress bar on standard error.

    Attributes
    ----------
    selected_ : ndarray of shape (n_features_to_select,)
        Column numbers, in the order in which they were chosen.
    selected_names_ : list
        Their names, in that order: ``"x0"``, ``"x1"`` and so on for an array.
    gains_ : ndarray of shape (n_features_to_select,)
        The increase in the score from each feature, in bits; a pair's gain is shared
        equally. A new feature also dilutes the earlier ones, so an irrelevant feature
        has a gain near or below zero. So may a useful feature that is much weaker than
        the earlier ones.
    search_ : str
        ``"full"`` or ``"screened"``: the search that was run.
    target_ : str
        ``"classes"`` or ``"real"``: how ``y`` was interpreted.
    n_features_in_, feature_names_in_
        As elsewhere in scikit-learn.

    Notes
    -----
    Numbers are replaced by their ranks, so units, outliers and increasing
    transformations have no effect. A missing value counts as a separate value.
    Categories become points that are equally far apart (approximately, with over 32
    categories), so their coding has no effect. Each candidate is regressed linearly on
    the chosen features, and only its residual is scored, so a copy of a chosen feature
    gains nothing. Copies, constants and columns of unique identifiers are chosen last.

    Column order does not matter in a data frame. In an array, it breaks ties.

    Every row is used, but a class of more than 100 rows is cut at random into blocks
    that act as classes of their own. Time and memory are therefore linear in n. Both
    searches rank all pairs by a cheap interaction statistic, and the full search then
    scores the best eight. The search does not look for interactions of three or more
    features in which no single feature or pair has an effect.

    The criterion is that of Sanchez Giraldo and Principe (2013), "Information
    theoretic learning with infinitely divisible kernels".

    Examples
    --------
    >>> import itlbook as itl
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 22))
    >>> y = (X[:, 4] > 0) ^ (X[:, 17] > 0)
    >>> itl.EntropySelector(2).fit(X, y).get_support(indices=True).tolist()
    [4, 17]

    Given a data frame, the selector reports column names. This example needs pandas.

    >>> import itlbook as itl
    >>> import numpy as np
    >>> import pandas as pd
    >>> X = np.random.default_rng(0).normal(size=(200, 22))
    >>> frame = pd.DataFrame({"id": [f"no. {k}" for k in range(200)], "a": X[:, 0]})
    >>> frame["size"] = pd.cut(X[:, 1], [-1, 0, 9], labels=["S", "L"])  # some missing
    >>> itl.EntropySelector(3).fit(frame, X[:, 1] + X[:, 0] / 2).selected_names_
    ['size', 'a', 'id']
    """

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        target: str = "auto",
        alpha: float = 1.0,
        sigma: float | str | None = 1.0,
        n_permutations: int = 3,
        search: str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = 0,
        progress: bool = False,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.target = target
        self.alpha = alpha
        self.sigma = sigma
        self.n_permutations = n_permutations
        self.search = search
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        """Choose columns of ``X``, (n, d), for labels or values ``y``.

        ``X`` is a data frame with columns of any type, or an array of numbers. Both may
        have missing values. A sparse ``X`` is copied to a dense array.
        """
        options.check_choice(self.search, "search", ("auto", "full", "screened"))
        options.check_choice(self.target, "target", ("auto", "classes", "real"))
        alpha = options.check_order(self.alpha)
        sigma = options.positive_or_auto(self.sigma, "sigma") or 1.0
        n_permutations = options.check_count(self.n_permutations, "n_permutations")
        workers = Workers(self.n_jobs, self.progress)
        fields = self._read_fields(X := plain(X))
        n, d = len(fields[0].codes), len(fields)
        outputs = self._read_target(X, y, n)
        k = self._check_size("n_features_to_select", min(max(1, d // 2), 10))

        # The order breaks ties, so a data frame's columns are sorted by name.
        names = column_labels(X) or [""] * d
        order = sorted(range(d), key=lambda j: str(names[j]))
        fields = [fields[j] for j in order]
        labels = {j: field.codes for j, field in enumerate(fields) if field.is_labels}
        two_valued = all(codes.max() < 2 for codes in labels.values())
        small = n < _FEW_ROWS and d < _FEW_COLUMNS and two_valued
        full = self.search == "full" or (self.search == "auto" and small)
        targets = self._target_classes(outputs, [])  # the tails add little to the cost
        floats, flops = search.step_cost(fields, targets, n_permutations, full=full)
        work = f"Selecting {k} of {d:,} features from {n:,} rows"
        require_memory(floats, work, _USE_SAMPLE)
        warn_if_slow(k * flops / workers.count, work, _USE_SAMPLE + _USE_SCREEN * full)

        columns = [encoding.coordinates(field) for field in fields]
        targets = self._target_classes(outputs, columns)
        rng = options.check_rng(self.random_state)
        criterion = search.Criterion(targets, alpha, sigma, n_permutations, rng)
        proposer = screen.Screen(columns, labels, targets, full=full)
        gains = search.forward_selection(columns, criterion, proposer, k, workers)
        self.selected_ = np.array([order[j] for j in gains])
        self.gains_ = np.array(list(gains.values()))
        self.search_ = "full" if full else "screened"
        return self

    @property
    def selected_names_(self) -> list[Any]:
        check_is_fitted(self, "selected_")
        names = self._fitted_labels()
        return [f"x{j}" if names is None else names[j] for j in self.selected_]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the chosen columns, in their order in ``X``."""
        # Older versions of scikit-learn do not keep the names of every kind of frame.
        if input_features is None and are_names(self._columns):
            input_features = self._columns
        return super().get_feature_names_out(input_features)

    def transform(self, X: Any) -> Any:
        """The chosen columns of ``X``, in their order in ``X``.

        The result is an array, unless the fitted data frame had text, dates or
        categories. Then it is a data frame with the types and missing values of ``X``.
        """
        check_is_fitted(self, "selected_")
        X, kept = plain(X), self.get_support(indices=True)
        if column_labels(X) is None or (frame := as_frame(X)) is None:
            return super().transform(_masked_as_nan(X))
        order = np.arange(self.n_features_in_)[self._match_columns(X, reset=False)]
        if self._keeps_types:
            return _take_columns(X, order[kept])
        if len({kind == nw.Duration for kind in frame.schema.values()}) > 1:
            # Durations have no type in common with numbers until they are seconds.
            return self._read_numbers(X, _USE_FRAME, reset=False)[:, kept]
        return super().transform(_take_columns(X, order))

    def _read_fields(self, X: Any) -> list[Field]:
        if column_labels(X) is not None:
            self._match_columns(X, reset=True)
        else:
            X = self._read_numbers(_masked_as_nan(X), _USE_FRAME, reset=True)
        remedy = "Keep fewer columns first, for example with SelectKBest(chi2)."
        columns = table_columns(as_dense(X, remedy), "X")
        self._keeps_types = not all(map(_holds_numbers, columns))
        return [read_field(column, "X") for column in columns]

    def _target_classes(self, y: list[Column], columns: list[Array]) -> list[Indices]:
        outputs, self.target_ = [], "classes"
        for output in y:
            if (values := encoding.real_values(output, self.target)) is None:
                outputs.append(encode_column(output, "y"))
            else:
                outputs.append(encoding.quartile_classes(values, columns))
                self.target_ = "real"
        groups = encoding.join_outputs(outputs)
        return [check_classes(group, "use target='real'") for group in groups]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "selected_")
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


def _holds_numbers(column: Column) -> bool:
    numeric = column.values.dtype.kind in "biufm" or all(map(is_number, column.values))
    return numeric and not column.is_category


def _masked_as_nan(X: Any) -> Any:
    return X.astype(float).filled(np.nan) if np.ma.is_masked(X) else X


def _take_columns(frame: Any, places: Indices) -> Any:
    if row_labels(frame) is not None:  # pandas, whose labels may repeat
        return frame.take(places, axis=1)
    return nw.from_native(frame)[:, places.tolist()].to_native()
