"""Choosing the candidates that are worth scoring, by forward stepwise regression.

Scoring a candidate solves an eigenproblem for every block, and pairs are far too many
for that. A least-squares fit of the class indicators is cheap, and since it uses all
the rows at once, it also sees effects that are too faint for one block.

Regressors are the rows of an array, in float32. A rating is the sum of squares that a
candidate would explain, minus what the best of many irrelevant ones explains by chance.
"""

from typing import TypeAlias

import numpy as np

from itlbook._core.tables import inner_products
from itlbook._core.types import Array, Indices
from itlbook.kernels._factors import Labels
from itlbook.learning._optimize import inverse_root
from itlbook.learning._selector.encoding import MOST_COORDINATES, corners

Candidate: TypeAlias = tuple[int, ...]  # one feature, or a pair
Features: TypeAlias = dict[int, Array]  # coordinates, by column number

FINALISTS = 3  # the candidates that the screened search scores at each step
_SCORED_PAIRS = 8  # at each step of the full search
_PAIR_COORDINATES = 8  # the most of one feature that enter products with another
_RATED_PAIRS = 32  # at each step
_NEAR_BEST = 0.5  # the share of the best rating that a finalist needs
_FALSE_ALARMS = 0.05  # how often some irrelevant feature may have a positive rating
_DEGREE = 4  # of the polynomial in a feature's ranks
_COLLINEAR = 1e-3  # a regressor with a smaller share of its variance left adds nothing


class Screen:
    """A regression of the classes on the chosen features, which rates the others.

    `labels` has the codes of the columns that hold labels. One with more labels than
    coordinates is also rated by a one-way analysis of variance.
    """

    def __init__(
        self,
        columns: list[Array],
        labels: dict[int, Indices],
        targets: list[Indices],
        *,
        full: bool,
    ) -> None:
        self.regressors = [_polynomial(Z) for Z in columns]
        self.labels = {j: c for j, c in labels.items() if c.max() >= MOST_COORDINATES}
        self.targets, self.full = targets, full
        self.chosen: Features = {}
        self.residual = np.vstack([_indicators(t) for t in targets], dtype="f")
        self.basis = self.residual[:0]  # of the fit, as orthonormal rows

    def add(self, j: int, Z: Array) -> None:
        """Extend the fit to feature j, which has been chosen with coordinates Z."""
        self.chosen[j], V = Z, self.regressors[j]
        if j in self.labels:
            V = np.vstack([V, self._label_means(j)], dtype="f")
        V = _unit_rows(V)
        V -= V @ self.basis.T @ self.basis
        new = inverse_root(V @ V.T, _COLLINEAR).T @ V
        self.basis = np.vstack([self.basis, new])
        self.residual -= self.residual @ new.T @ new

    def propose(self, free: Features, *, allow_pair: bool) -> list[Candidate]:
        """The few best candidates; in the full search, every feature and some pairs."""
        ratings = self._rate_all(free, allow_pair)
        ranked = sorted(ratings, key=lambda c: -ratings[c])
        if self.full:
            pairs = [c for c in ranked if len(c) == 2]
            return [*((j,) for j in free), *pairs[:_SCORED_PAIRS]]
        best = [c for c in ranked if len(c) == 1 or ratings[c] > 0][:FINALISTS]
        if ratings[best[0]] > 0:
            best = [c for c in best if ratings[c] >= _NEAR_BEST * ratings[best[0]]]
        return sorted(best)

    def _rate_all(self, free: Features, allow_pair: bool) -> dict[Candidate, float]:
        """The rating per feature of each free feature, and of the likeliest pairs."""
        freedom = max(1, self.residual.shape[1] - len(self.basis))
        self.variances = np.linalg.eigvalsh(self.residual @ self.residual.T) / freedom
        one_in = len(free) / _FALSE_ALARMS  # Bonferroni's correction
        ratings: dict[Candidate, float] = {}
        for j in free:
            ratings[j,] = self._rate(self.regressors[j], one_in)
            if j in self.labels:
                explained = float(np.sum(self._label_means(j) ** 2))
                rating = explained - self._by_chance(self.labels[j].max(), one_in)
                ratings[j,] = max(ratings[j,], rating)

        points = {j: _with_radius(Z) for j, Z in sorted((free | self.chosen).items())}
        for i, j in self._interacting(points):
            # A feature may also matter through its products with a chosen one.
            new = tuple(k for k in (i, j) if k in free)
            if len(new) == 1 or (new and allow_pair):
                products = points[i][:, None] * points[j]
                with_main_effects = np.vstack(
                    [*products, *(self.regressors[k] for k in new)]
                )
                # With fewer regressors, the allowance for chance is smaller.
                products_alone = np.vstack([*products[:-1, :-1]])
                models = with_main_effects, products_alone
                rating = max(self._rate(V, len(points) ** 2) for V in models)
                if len(new) == 2 or rating > max(0, ratings[new]):
                    ratings[new] = rating / len(new)
        return ratings

    def _interacting(self, points: Features) -> list[Candidate]:
        """The pairs of features whose covariance varies most between the classes."""
        features, stacked = list(points), np.vstack(list(points.values()))
        spread = np.zeros((len(stacked), len(stacked)))
        for classes in self.targets:
            pooled = np.zeros_like(spread)
            for members in Labels(classes).classes():
                if len(members) > 1:
                    P = stacked.take(members, axis=1)
                    P -= P.mean(axis=1, keepdims=True)
                    moment = inner_products(P, P)
                    pooled += moment
                    spread += np.square(moment, out=moment) / len(members)
            spread -= np.square(pooled) / len(classes)
        # Add up the coordinates of each feature.
        firsts = np.cumsum([0, *map(len, points.values())])[:-1]
        scores = np.add.reduceat(np.add.reduceat(spread, firsts), firsts, axis=1)
        chosen = [j in self.chosen for j in features]
        scores[np.ix_(chosen, chosen)] = -np.inf
        i, j = np.triu_indices(len(features), 1)
        best = np.argsort(-scores[i, j], kind="stable")[:_RATED_PAIRS]
        return [(features[i[k]], features[j[k]]) for k in best]

    def _rate(self, V: Array, one_in: float) -> float:
        """The rating of the regressors V, at the level 1 / `one_in`."""
        V = _unit_rows(V)
        known = V @ self.basis.T
        mixing = inverse_root(V @ V.T - known @ known.T, _COLLINEAR).T
        explained = np.sum(np.square(mixing @ (V @ self.residual.T)))
        return float(explained) - self._by_chance(len(mixing), one_in)

    def _by_chance(self, freedom: float, one_in: float) -> float:
        """What noise explains with probability 1 / `one_in` at most.

        This is the bound of Laurent and Massart (2000) on a weighted sum of χ².
        """
        v, x = self.variances, np.log(one_in)
        deviation = np.sqrt(freedom * x) * np.linalg.norm(v) + x * v.max()
        return float(freedom * v.sum() + 2 * deviation)

    def _label_means(self, j: int) -> Array:
        """For each row, the mean residual of the rows with its label in column j."""
        codes = self.labels[j]
        sums = np.array([np.bincount(codes, row) for row in self.residual])
        return (sums / np.bincount(codes))[:, codes]


def _indicators(classes: Indices) -> Array:
    """The classes as points. A rare one weighs more, as it does in an entropy."""
    Y, shares = corners(classes), np.bincount(classes) / len(classes)
    return Y * np.sqrt(-np.log(shares))[:, None] if len(Y) == len(shares) else Y


def _polynomial(Z: Array) -> Array:
    """A feature's coordinates, and powers of the first, made orthonormal."""
    powers = np.cumprod(np.broadcast_to(Z[0], (_DEGREE, Z.shape[1])), axis=0)[1:]
    V = _unit_rows(np.vstack([Z, powers]))
    return (inverse_root(V @ V.T, _COLLINEAR).T @ V).astype("f")


def _with_radius(Z: Array) -> Array:
    """A feature's leading coordinates, and then its distance from its centre.

    Products of the distances show an interaction that is symmetric, such as a ring.
    """
    radius = np.sqrt(np.square(Z).sum(axis=0))
    return np.vstack([Z[:_PAIR_COORDINATES], radius - radius.mean()], dtype="f")


def _unit_rows(V: Array) -> Array:
    """The rows centred and of length 1, without those that are constant."""
    V = V - V.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ij,ij->i", V, V))
    kept = lengths > 1e-4
    return V[kept] / lengths[kept, None]
