"""Finding sharp edges, such as an age limit, which a smooth regression would blur.

Every threshold along a direction gets the score test for adding a step to the
regression, as in the search for a structural break (Andrews, 1993).
"""

import numpy as np

from itlbook._core.tables import squared_norms
from itlbook._core.types import Array, Indices
from itlbook.inference._features import places
from itlbook.inference._pursuit import best_projection
from itlbook.inference._regression import Smoother

# The χ² score that both variables must reach. Noise seldom reaches it in either, and an
# edge that is not there only costs a degree of freedom.
_SIGNIFICANT = 16.0
_CONES = dict.fromkeys([1.0, 0.4, 0.15, 0.05, 0.02], 16)  # for `best_projection`
_NEGLIGIBLE = 1e-3  # an eigenvalue of the hat matrix


class Edges:
    """The jumps in all the `targets` that a smoother within classes has not fitted."""

    def __init__(
        self, targets: list[Array], smoother: Smoother, classes: Indices
    ) -> None:
        # A root of the hat matrix, without the many directions that it hardly fits.
        kept = smoother.eigenvalues > _NEGLIGIBLE
        self.root = smoother.vectors[:, kept] * np.sqrt(smoother.eigenvalues[kept])
        self.classes = classes
        residuals = [(F, F - smoother.fitted(F)) for F in targets]
        self.residuals = [
            R / np.sqrt(np.vdot(F, R) / len(F) + 1e-12) for F, R in residuals
        ]

    def axis_aligned(self, columns: Array) -> list[Indices]:
        """For each column that has an edge, the side of it on which each row lies."""
        found = map(self._best_step, columns.T)
        return [sides for score, sides in found if score > _SIGNIFICANT]

    def oblique(self, points: Array, rng: np.random.Generator) -> list[Indices]:
        """The same for the clearest edge that is any plane or sphere."""
        if points.shape[1] < 2:
            return []
        # A sphere is a plane, once the squared length is a coordinate too.
        squares = np.square(points).sum(axis=1)
        lifted = np.column_stack([points, squares / (squares.std() + 1e-9)])
        found = [
            best_projection(P, self._score, _CONES, _SIGNIFICANT / 4, rng)
            for P in (points, lifted)
        ]
        score, sides = self._best_step(max(found, key=self._score))
        return [sides] if score > _SIGNIFICANT else []

    def _score(self, x: Array) -> float:
        return self._best_step(x)[0]

    def _best_step(self, x: Array) -> tuple[float, Indices]:
        order = np.argsort(x := x.round(9))
        classes = self.classes[order]
        # Each step's squared length, less what the classes and the smoother fit of it.
        variances = np.cumsum(
            1 - (2 * places(classes) + 1) / np.bincount(classes)[classes]
        )
        variances -= squared_norms(self.root[order].cumsum(axis=0))
        jumps = [squared_norms(R[order].cumsum(axis=0)) for R in self.residuals]
        scores = (np.min(jumps, axis=0) / variances.clip(1e-6))[:-1]
        scores[np.diff(x[order]) == 0] = 0
        return scores.max(), (x > x[order[scores.argmax()]]).astype(np.intp)
