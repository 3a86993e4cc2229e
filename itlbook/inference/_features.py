"""A variable as a few feature vectors: the Nyström method, from random landmarks."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from itlbook._core.tables import LARGEST_EXPONENT, decay
from itlbook._core.types import Array, Indices
from itlbook._operator.dense import eigenpairs, pivoted_cholesky, second_moment
from itlbook.inference._curvature import curvature
from itlbook.inference._separation import separations
from itlbook.kernels._factors import Factor

MOST_LANDMARKS = 768  # rows; the cost is their square times n
# The share of the diagonal that features may leave out: in float64, and in float32.
_FINE, _COARSE = 1e-9, 1e-4


@dataclass
class Landmarks:
    """A variable, as the squared distances D from every sample to some landmarks.

    The methods give features F, with F Fᵀ ≈ a kernel of D (Williams and Seeger, 2001).
    """

    distances: Array
    rows: Indices  # the landmarks: all the samples, if they are few

    @classmethod
    def of(cls, factor: Factor, rng: np.random.Generator) -> "Landmarks":
        # Each variable draws its own: shared landmarks would look like dependence.
        rows = np.arange(len(factor))
        if len(factor) > MOST_LANDMARKS:
            rows = rng.choice(rows, MOST_LANDMARKS, replace=False)
        return cls(separations(factor, rows), rows)

    def linear(self) -> Array:
        """Coordinates whose squared distances are D: classical scaling."""
        from_first = self.distances[:, :1]
        products = (from_first + from_first[self.rows].T - self.distances) / 2
        return self._root(products, _FINE)

    def gaussian(self, power: float) -> Array:
        """Features of exp(-power D), which at power 1 has the median bandwidth."""
        return self._root(self._entries(power), _FINE)

    def laplacian(self, power: float) -> Array:
        """Features of exp(-power √D), which at a low power is linear in distance."""
        return self._root(decay(np.sqrt(self.distances), power), _COARSE)

    def curvature(self, power: float) -> Array:
        """Features of the second derivative of that Gaussian kernel's entropy."""
        values, vectors = principal_basis(self.gaussian(power))
        columns = curvature(values / len(vectors), vectors, self.rows)
        return self._root(columns.astype(np.float64), _COARSE)

    def neighbour_count(self, power: float) -> float:
        """How many samples the Gaussian finds near a typical one, itself included."""
        return float(np.median(self._entries(power).sum(axis=0)))

    def _entries(self, power: float) -> Array:
        return decay(np.minimum(self.distances, LARGEST_EXPONENT / power), power)

    def _root(self, columns: Array, tolerance: float) -> Array:
        """Nyström's root, from the landmarks that pivoted Cholesky finds it needs."""
        if len(self.rows) == len(columns):
            return pivoted_cholesky(columns, tolerance * columns.diagonal().max())[0]
        square = columns[self.rows]
        root, pivots = pivoted_cholesky(square, tolerance * square.diagonal().max())
        needed = columns[:, pivots].T
        return linalg.solve_triangular(
            root[pivots], needed, lower=True, check_finite=False
        ).T


def means(features: Array, strata: Indices) -> Array:
    """The mean of the features in each stratum."""
    n, sizes = len(strata), np.bincount(strata)
    return sparse.csc_array((1 / sizes[strata], strata, np.arange(n + 1))) @ features


def centre(features: Array, strata: Indices) -> Array:
    """Features less their mean in each stratum; exactly zero if that is all of them."""
    mean = means(features, strata)[strata] if strata.any() else features.mean(axis=0)
    centred = features - mean
    return centred * (np.linalg.norm(centred) > 1e-7 * np.linalg.norm(features))


def unit_norm(features: Array) -> Array:
    return features / (np.linalg.norm(features) or 1)


def linked(features: list[Array]) -> Array:
    """Two variables as a column each: the directions in which they covary most."""
    F, G = features
    if not F.size or not G.size:
        return np.zeros((len(F), 2))
    left, _, right = np.linalg.svd(F.T @ G, full_matrices=False)
    return np.column_stack([unit_norm(F @ left[:, 0]), unit_norm(G @ right[0])])


def places(groups: Indices) -> Indices:
    """For each row, how many rows of its group come before it."""
    starts = np.r_[0, np.bincount(groups).cumsum()]
    return np.argsort(np.argsort(groups, kind="stable")) - starts[groups]


def principal_components(features: Array) -> tuple[Array, Array]:
    """Eigenvalues of F Fᵀ above round-off, largest first; and F along those axes."""
    if not features.size:
        return np.zeros(0), features
    wide = features.shape[1] > len(features)
    values, axes = eigenpairs(second_moment(features.T if wide else features))
    kept = np.flatnonzero(values > 1e-12 * values.max())[::-1]
    values, axes = values[kept], axes[:, kept]
    return values, axes * np.sqrt(values) if wide else features @ axes


def principal_basis(features: Array) -> tuple[Array, Array]:
    """The same eigenvalues, and their eigenvectors: the components at length 1."""
    values, components = principal_components(features)
    return values, components / np.sqrt(values)
