"""The coordinates that CEML works in, and the bandwidth and start that they suggest."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from itlbook._core.memory import require_memory, row_chunks
from itlbook._core.tables import dense, inner_products, scale_columns
from itlbook._core.types import Array, Indices, Table
from itlbook.kernels._distances import squared_distances
from itlbook.learning._ceml.objectives import class_blocks
from itlbook.learning._optimize import inverse_root

_MAX_DECOMPOSED = 1024  # rows or columns; a larger table is not decomposed in full
_LEADING_AXES = 256  # that are kept of such a table
_SCATTER_ROWS = 8192  # from which the whitening and the start are read
_RUN_LENGTH = 8  # rows of one class that stay together in the random order
_CLASSMATES = 5  # the nearest neighbours of the same class that whitening uses
_WHOLE_CLASS_SHARE = 0.1  # the weight of the within-class covariance in whitening
_BANDWIDTH_FACTOR = 1.25  # chosen on eight of the accuracy benchmark's data sets
_TIED = 1e-9  # distances that differ by less, relatively, differ by round-off
_COPIES = 1e-6  # rows that are closer, relative to the data's spread, are one row


@dataclass
class Space:
    """Coordinates ``table @ basis``, where `table` is ``X @ lift`` up to a shift.

    The product is never formed for all rows, so a sparse table stays sparse. Samples of
    the rows are taken from the front of `order`.
    """

    table: Table
    lift: Table
    basis: Table
    classes: Indices
    order: Indices

    def sample(self, stop: int = _SCATTER_ROWS, start: int = 0) -> Indices:
        """A slice of `order`, sorted by class."""
        rows = self.order[start:stop]
        return rows[np.argsort(self.classes[rows], kind="stable")]

    def from_input_units(self, A: Array, X: Table) -> Array:
        """The map of the coordinates that sends the rows of X where A does."""
        if sparse.issparse(self.basis):
            selection = self.lift.tocsc()
            return A[selection.indices] / selection.data[:, None]
        rows = self.sample()
        Z, Y = self.table[rows] @ self.basis, X[rows] @ A
        return np.linalg.lstsq(Z - Z.mean(axis=0), Y - Y.mean(axis=0), rcond=1e-10)[0]

    def whiten(self) -> None:
        """Make the differences between neighbours of the same class isotropic.

        The new unit is the root mean variance within classes.
        """
        rows = self.sample()
        Z = dense(self.table[rows] @ self.basis)
        (n, r), scatter = Z.shape, np.zeros(())
        for block in class_blocks(self.classes[rows]):
            Z[block] -= Z[block].mean(axis=0)
            scatter = scatter + _neighbour_scatter(Z[block])
        if not scatter.any():
            return
        # Without its second term, this would blow up a discrete feature on which
        # neighbours always agree.
        within = Z.T @ Z
        C = scatter / np.trace(scatter) + _WHOLE_CLASS_SHARE * within / np.trace(within)
        values, vectors = np.linalg.eigh(r * C)
        # The fewer rows there are for each dimension, the less C is trusted. A power
        # shrinks it towards the identity without hiding its smallest eigenvalues.
        doubt = r / (r + n)
        ridge = max(4 * doubt**4, 1e-8)
        W = vectors * (values.clip(0) + ridge) ** ((doubt - 1) / 2) @ vectors.T
        self.basis = self.basis @ (W / np.sqrt(np.mean((Z @ W) ** 2)))

    def bandwidth(self, p: int) -> float:
        """A multiple of the distance from a typical row to its nearest 2% (at least 5).

        Under the trace constraint, p of r components keep p/r of a squared distance.
        """
        Z = self.table[self.sample(_MAX_DECOMPOSED)] @ self.basis
        reach = neighbour_distances(Z, max(5, Z.shape[0] // 50))
        # Capped, so that a few outliers do not set the width for all.
        typical = np.sqrt(np.mean(np.minimum(reach, 3 * np.median(reach)) ** 2))
        return float(_BANDWIDTH_FACTOR * typical * np.sqrt(p / Z.shape[1])) or 1.0

    def leading_directions(self, p: int, rng: np.random.Generator) -> Array:
        """The identity, or the p directions that best spread the class means."""
        if p >= (r := self.basis.shape[1]):
            return np.eye(r, p)
        rows = self.sample()
        Z, classes = self.table[rows] @ self.basis, self.classes[rows]
        span = _leading_span(Z, classes, rng) if r > _MAX_DECOMPOSED else None
        Z = dense(Z if span is None else Z @ span)
        Z -= Z.mean(axis=0)
        for block in class_blocks(classes):
            mean = Z[block].mean(axis=0)
            Z[block] = mean + 0.1 * (Z[block] - mean)
        A = np.linalg.eigh(Z.T @ Z)[1][:, ::-1] @ np.eye(Z.shape[1], p)
        return A if span is None else span @ A


def feature_space(
    X: Table, classes: Indices, *, rescale: bool, rng: np.random.Generator
) -> tuple[Table, Table, Table]:
    """The table, lift and basis for all features, or for the rows' span if smaller.

    With `rescale`, the columns are standardised first, and a table with many rows and
    many columns is reduced to its leading directions.
    """
    n, d = X.shape
    low, high = (dense(extreme(axis=0)).ravel() for extreme in (X.min, X.max))
    size = np.maximum(abs(low), abs(high))
    varies = high - low > 4 * np.finfo(float).eps * size
    if not varies.any():
        raise ValueError(
            "X has the same values in every row, so no metric can tell its classes "
            "apart; give features that vary."
        )
    if not rescale and not 1e-100 < size.max() < 1e100:
        raise ValueError(
            f"X has values of size {size.max():.0e}, whose squares overflow or "
            "underflow; rescale X, or use whiten=True."
        )
    columns = np.flatnonzero(varies) if rescale or d >= n else np.arange(d)
    table = X[:, columns]
    if not sparse.issparse(table):
        table -= table.mean(axis=0)
    factors = np.ones(len(columns))
    if rescale:
        # In two steps, so that no square overflows.
        table = scale_columns(table, 1 / size[columns])
        widths = _widths(table)
        table = scale_columns(table, 1 / widths)
        factors = 1 / size[columns] / widths
    positions = (columns, np.arange(len(columns)))
    lift = sparse.csr_array((factors, positions), shape=(d, len(columns)))
    if n <= min(len(columns), _MAX_DECOMPOSED):
        # A map in the span is a mixture of rows, and acts through their products.
        products = inner_products(table, table)
        centring = np.eye(n) - 1 / n
        mixtures = centring @ inverse_root(centring @ products @ centring)
        return products, lift @ table.T, mixtures
    if rescale and len(columns) > _MAX_DECOMPOSED:
        return table, lift, _leading_span(table, classes, rng)
    return table, lift, sparse.eye_array(len(columns), format="csr")


def _leading_span(table: Table, classes: Indices, rng: np.random.Generator) -> Array:
    """An orthonormal basis for the class means and the leading principal axes."""
    n, d = table.shape
    largest = np.argsort(-np.bincount(classes), kind="stable")[:_LEADING_AXES]
    require_memory(
        3 * (n + d) * (_LEADING_AXES + len(largest)),
        f"Finding the leading directions of a {n:,} x {d:,} table",
        "Drop rare features, or reduce X with TruncatedSVD first.",
    )

    def span(mixtures: Array) -> Array:
        vectors = table.T @ (mixtures - mixtures.mean(axis=0))
        return vectors @ inverse_root(vectors.T @ vectors)

    # Randomised subspace iteration, with the class indicators joining at the end.
    mixtures = table @ span(rng.standard_normal((n, _LEADING_AXES)))
    mixtures = np.column_stack([table @ span(mixtures), classes[:, None] == largest])
    return span(mixtures / np.linalg.norm(mixtures, axis=0))


def _widths(table: Table) -> Array:
    """Each column's variance over its mean absolute deviation.

    For a bell-shaped column that is about the standard deviation. For a column of two
    values it is half their gap, where z-scores would magnify a rare value.
    """
    if not sparse.issparse(table):
        return np.einsum("ij,ij->j", table, table) / abs(table).sum(axis=0)
    n, d = table.shape
    means = table.sum(axis=0) / n
    zeros = n - np.bincount(table.indices, minlength=d)
    gaps = abs(table.data - means[table.indices])
    first, second = (
        np.bincount(table.indices, gaps**k, d) + zeros * abs(means) ** k for k in (1, 2)
    )
    return second / first


def _neighbour_scatter(Z: Array) -> Array:
    """Σ vvᵀ/|v| over the steps v from each row to its nearest distinct rows."""
    scatter, degrees = np.zeros((Z.shape[1], Z.shape[1])), np.zeros(len(Z))
    for rows in row_chunks(len(Z), len(Z)):
        squares = squared_distances(Z[rows], Z)
        squares[squares < _COPIES**2] = np.inf
        # All that tie with the last neighbour count, so the order of rows does not.
        near = squares <= _kth_smallest(squares, _CLASSMATES)[:, None] * (1 + _TIED)
        weights = near / np.sqrt(squares)
        cross = Z[rows].T @ (weights @ Z)
        scatter -= cross + cross.T
        degrees += weights.sum(axis=0)
        degrees[rows] += weights.sum(axis=1)
    return scatter + (Z.T * degrees) @ Z


def neighbour_distances(Z: Table, k: int) -> Array:
    """From each row to its k-th nearest distinct row, or to the farthest if fewer."""
    squares = squared_distances(Z, Z)
    farthest = squares.max(axis=1)
    squares[squares <= _COPIES**2 * farthest.min()] = np.inf
    return np.sqrt(np.minimum(_kth_smallest(squares, k), farthest))


def _kth_smallest(table: Array, k: int) -> Array:
    column = min(k, table.shape[1]) - 1
    return np.partition(table, column, axis=1)[:, column]


def shuffle_in_runs(classes: Indices, rng: np.random.Generator) -> Indices:
    """A random order of rows in which a few rows of one class stay together.

    Any slice of it then holds pairs of one class, however many classes there are.
    """
    rows = rng.permutation(len(classes))
    rows = rows[np.argsort(classes[rows], kind="stable")]
    run_numbers = rng.permutation(len(rows) // _RUN_LENGTH + 1)
    keys = run_numbers[np.arange(len(rows)) // _RUN_LENGTH]
    return rows[np.argsort(keys, kind="stable")]
