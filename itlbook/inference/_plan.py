"""A plan: a design, with its description and what the statistics must allow for."""

from dataclasses import dataclass, replace

import numpy as np

from itlbook._core.errors import warn
from itlbook._core.labels import join_codes
from itlbook._core.types import Array, Indices
from itlbook.inference._conditioning import Condition
from itlbook.inference._designs import Design, Exchangeable
from itlbook.inference._features import centre

BLOCK_SIZE_HINT = "If the rows are independent, and only sorted, pass block_size=1."


@dataclass
class Plan:
    """How a test shuffles its second variable, and what the statistics need.

    An approximate design gives shuffled statistics that vary less than the observed
    one, which would raise false alarms. Each of two causes has a correction:

    - Residuals of one regression, or shared clusters, multiply the variance of the
      observed covariances by `inflation`. `HSIC.deflated` divides their squares by it.
    - Blocks break the autocorrelation at each cut, which takes the share
      `variance_lost` from the shuffled variance. `variance_factors` restores it for
      each cut. If the variable that moves is piecewise constant, the share is for all
      the cuts together, and `inflated_within_runs` restores it.
    """

    design: Design
    description: str  # of the shuffles, for the result
    strata: Indices  # within which the statistics centre their features
    condition: Condition
    cells: Indices | None = None  # the sets of rows that move within a group
    inflation: float = 1.0  # the observed covariances' variance, over the shuffles'
    inflation_within: float = 1.0  # the same, for a statistic within the cells
    weights: Array | float = 1.0  # a column: how much each row counts
    variance_lost: float = 0.0
    constant_runs: Indices | None = None  # of a piecewise constant variable
    left_out: int = 0  # rows, so that groups or blocks are alike in size
    is_valid: bool = True  # if not, a warning has said why

    @classmethod
    def free(cls, n: int) -> "Plan":
        strata = np.zeros(n, np.intp)
        return cls(Exchangeable(n), "Rows move freely.", strata, Condition(strata))

    def variance_factors(self, permutations: Indices) -> Array:
        """A column with, for each shuffle, the factor for a squared statistic."""
        cuts = np.sum(np.diff(permutations) != 1, axis=1, keepdims=True)
        return 1 + self.variance_lost * cuts * (self.constant_runs is None)

    def inflated_within_runs(self, features: Array) -> Array:
        """Features with their deviations from each run's mean enlarged.

        The differences between the runs, where a real effect lies, stay as they are.
        """
        if self.constant_runs is None:
            return features
        deviations = centre(features, join_codes([self.constant_runs, self.strata]))
        return features + ((1 + self.variance_lost) ** 0.5 - 1) * deviations

    def contrasts(self, values: Array, permutations: Indices) -> Array:
        """For each shuffle of one column, the vector w for statistics such as wᵀKw.

        Each sums to zero, and includes the rows' weights and the correction for cuts.
        It needs no `inflation`, since each shuffle is regressed on the condition again.
        """
        residualise = self.condition.residualise
        residuals = centre(residualise(values[:, None] * 1.0), self.strata)
        w = residuals[:, 0].take(permutations)
        if isinstance(self.design, Exchangeable):
            return w
        # Regressing w on the condition has the effect of regressing the data.
        w = residualise(self.weights * centre(w.T, self.strata))
        if self.condition.prognosis:
            # A kernel also sees nonlinear functions of the data's predicted mean.
            w -= self.condition.prognosis.fitted(w)
        w *= np.linalg.norm(residuals) / np.linalg.norm(w, axis=0).clip(1e-9)
        if self.constant_runs is not None:
            w = residualise(self.inflated_within_runs(w))
        return w.T * self.variance_factors(permutations) ** 0.5

    def reported(self, pvalue: float) -> float:
        """The p-value, or nan if the plan is not valid.

        One above 0.5 is no evidence under any design, and is always kept.
        """
        return pvalue if self.is_valid or pvalue > 0.5 else float("nan")

    def refused(self, reason: str) -> "Plan":
        words = f"The test cannot answer, so any p-value up to 0.5 is nan: {reason}"
        warn(words)
        return replace(self, description=words, is_valid=False)
