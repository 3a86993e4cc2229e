"""A plan: a design, with its description and what the statistics must allow for."""

from dataclasses import dataclass, replace

import numpy as np

from itlbook._core.errors import warn
from itlbook._core.labels import join_codes
from itlbook._core.types import Array, Indices
from itlbook.inference._conditioning import Condition
from itlbook.inference._designs import Design, Exchangeable
from itlbook.inference._features import centre

OVERRULE = "If the rows are independent, and only sorted, pass block_size=1."


@dataclass
class Plan:
    """How a test shuffles its second variable, and what the statistics need.

    Cutting a series into blocks loses the share `loss` of a statistic's variance. It is
    made up for each cut by `gains`; or, if the variable that moves is constant in some
    `runs`, once for all by `stretched`, which leaves a real effect as it is.
    """

    design: Design
    shuffles: str  # in words, for the result
    strata: Indices  # no row leaves its stratum, so statistics centre within each
    condition: Condition
    cells: Indices | None = None  # the sets of rows that move within a group
    inflation: float = 1.0  # of the residuals' covariance; see `_conditioning`
    weights: Array | float = 1.0  # a column: how much each row counts
    loss: float = 0.0
    runs: Indices | None = None
    answers: bool = True  # if not, no shuffle is valid, and a warning has said why

    def gains(self, permutations: Indices) -> Array:
        """A column with, for each shuffle, the factor for a squared statistic."""
        cuts = np.sum(np.diff(permutations) != 1, axis=1, keepdims=True)
        return 1 + self.loss * cuts * (self.runs is None)

    def stretched(self, features: Array) -> Array:
        """Features with their deviations from each run's mean enlarged."""
        if self.runs is None:
            return features
        deviations = centre(features, join_codes([self.runs, self.strata]))
        return features + ((1 + self.loss) ** 0.5 - 1) * deviations

    def contrasts(self, values: Array, permutations: Indices) -> Array:
        """For each shuffle of one column, the weights w for statistics such as wᵀKw.

        They sum to zero, and hold every adjustment that the plan needs.
        """
        residuals = centre(self.condition.residuals(values[:, None] * 1.0), self.strata)
        weights = residuals[:, 0].take(permutations)
        if isinstance(self.design, Exchangeable):
            return weights
        # Regressing the weights on the condition has the effect of regressing the data.
        weights = self.condition.residuals(
            self.weights * centre(weights.T, self.strata)
        )
        weights *= np.linalg.norm(residuals) / np.linalg.norm(weights, axis=0).clip(
            1e-9
        )
        if self.runs is not None:
            weights = self.condition.residuals(self.stretched(weights))
        return weights.T * self.gains(permutations) ** 0.5

    def reported(self, pvalue: float) -> float:
        """Data that lie below the median shuffle are no evidence in any design."""
        return pvalue if self.answers or pvalue > 0.5 else float("nan")

    def refused(self, reason: str) -> "Plan":
        words = f"The test cannot answer, so any p-value up to 0.5 is nan: {reason}"
        warn(words)
        return replace(self, shuffles=words, answers=False)
