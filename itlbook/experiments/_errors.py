"""The result of Fig. 2(a): cross-validated errors, and how far to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from itlbook._core.options import check_choice
from itlbook._core.types import Array
from itlbook.experiments import _figures
from itlbook.experiments._result import PAPER, Result
from itlbook.experiments._saving import Sheet


def corrected_margin(folds: Array) -> Array:
    """Half the width of a 95% interval for the mean over the last two axes.

    Those are runs and their two folds. Training sets overlap, so Nadeau and Bengio
    (2003) multiply the variance of J folds by 1/J + n_test/n_train, and not by 1/J.
    """
    # One run cannot give a variance, and an old pickle has only each run's mean.
    if min(folds.shape[-2:]) < 2:
        return np.full(folds.shape[:-2], np.nan)
    count, ratio = folds.shape[-2] * folds.shape[-1], 1  # halves are of one size
    variance = folds.var(axis=(-2, -1), ddof=1) * (1 / count + ratio)
    return stats.t.ppf(0.975, count - 1) * np.sqrt(variance)


@dataclass(frozen=True, repr=False, eq=False)
class Errors(Result):
    """Test errors. The axes of `folds` are data set, method, run and fold."""

    datasets: list[str]
    methods: list[str]
    folds: Array
    settings: dict[str, Any]

    @property
    def errors(self) -> Array:
        """The mean of each run's folds, by data set, method and run."""
        return self.folds.mean(axis=3)

    @property
    def mean(self) -> Array:
        """The mean over runs, by data set and method."""
        return self.errors.mean(axis=2)

    @property
    def stderr(self) -> Array:
        """The standard error of the mean over random splits of the same data."""
        if self.errors.shape[2] == 1:
            return np.full_like(self.mean, np.nan)
        return stats.sem(self.errors, axis=2)

    @property
    def margin(self) -> Array:
        """Half the width of the mean's 95% interval, which allows for new samples."""
        return corrected_margin(self.folds)

    def minus(self, method: str) -> tuple[Array, Array]:
        """Each mean error minus that of `method`, and the margin of that difference."""
        check_choice(method := str(method), "method", self.methods)
        gaps = self.folds - self.folds[:, [self.methods.index(method)]]
        return gaps.mean(axis=(2, 3)), corrected_margin(gaps)

    def summary(self) -> tuple[str, list[list[str]]]:
        columns = [self.methods, [f"{e:.1f}" for e in 100 * self.mean.mean(axis=0)]]
        for i, best in enumerate(self.mean.argmin(axis=1)):
            gap, margin = self.minus(self.methods[best])
            marks = np.where(gap[i] > margin[i], " †", "")
            cells = zip(100 * self.mean[i], 100 * self.margin[i], marks, strict=True)
            texts = (f"{e:.1f} ± {m:.1f}{mark}" for e, m, mark in cells)
            columns.append([text.removesuffix(" ± nan") for text in texts])
        caption = (
            f"Test errors in per cent, over {self.folds.shape[2]} runs, with 95% "
            "intervals.\nA † marks an error that a paired test finds to be above the "
            "lowest on its data set."
        )
        if np.isnan(self.margin).all():
            caption = "Test errors in per cent. Intervals need two runs or more."
        rows = map(list, zip(*columns, strict=True))
        return caption, [["Method", "Mean", *self.datasets], *rows]

    def sheet(self) -> Sheet:
        mean, stderr, margin = self.mean, self.stderr, self.margin
        return Sheet(
            "fig2a",
            f"The experiment of Fig. 2(a) in {PAPER}: test errors of a nearest-"
            "neighbour classifier, over runs of two-fold cross-validation.",
            self.settings,
            columns={
                "dataset": "the data set",
                "method": "the metric, or the method that learnt it",
                "error": "the mean test error over the runs",
                "stderr": "its standard error, which reflects the splits alone",
                "margin": "half the width of its 95% interval, which allows for "
                "overlapping training sets (Nadeau and Bengio, 2003)",
            },
            units=dict.fromkeys(
                ["error", "stderr", "margin"], "fraction of the test samples"
            ),
            rows=[
                (self.datasets[i], self.methods[j], error, stderr[i, j], margin[i, j])
                for (i, j), error in np.ndenumerate(mean)
            ],
        )

    def plot(self) -> Figure:
        """A bar for each method and data set, with its 95% interval."""
        return _figures.errors(self.datasets, self.methods, self.mean, self.margin)

    def plot_differences(self, method: str) -> Figure:
        """The other methods' errors minus that of `method`, with 95% intervals."""
        gaps, margins = self.minus(method)
        return _figures.differences(
            self.datasets, self.methods, str(method), gaps, margins
        )

    def pooled_with(self, others: Sequence["Errors"]) -> "Errors":
        """The runs of this experiment under several seeds, as one result."""
        results = [self, *others]
        folds = np.concatenate([result.folds for result in results], axis=2)
        seeds = {"seed": [result.settings["seed"] for result in results]}
        return Errors(self.datasets, self.methods, folds, self.settings | seeds)
