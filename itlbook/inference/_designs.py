"""Designs: the reorderings of the rows that the null hypothesis leaves as likely.

A design knows nothing of the data or the statistics. `_study` chooses one.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from itlbook._core.errors import warn
from itlbook._core.types import Array, Indices

_FEWEST_ORDERS = 20  # with fewer, no p-value reaches 0.05


class Design(Protocol):
    n: int

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        """`count` shuffles. Each lists, for the n places, the row that moves there.

        Only `Groups` may repeat a row, and so give something that is no permutation.
        """


@dataclass
class Exchangeable:
    """Independent samples, which may come in any order."""

    n: int

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        return rng.permuted(np.tile(np.arange(self.n), (count, 1)), axis=1)


class PairSwaps(Exchangeable):
    """Random pairs trade places. Each such permutation is its own inverse."""

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        orders = super().draw(count, rng)
        return np.take_along_axis(orders[:, ::-1], orders.argsort(axis=1), axis=1)


class WithinStrata:
    """Samples trade places only with others of their stratum."""

    def __init__(self, strata: Indices) -> None:
        self.n, self.strata = len(strata), strata
        self.places = np.argsort(strata, kind="stable")

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        return self.sorted_by(rng.random((count, self.n)))

    def sorted_by(self, keys: Array) -> Indices:
        """The permutations that sort each stratum by keys between 0 and 1."""
        permutations = np.empty(keys.shape, np.intp)
        permutations[:, self.places] = np.argsort(self.strata + keys / 2, axis=1)
        return permutations


class Groups:
    """Whole groups trade places with others of their kind, and rows move within them.

    This is the multi-level block permutation of Winkler et al. (2015). Rows move within
    their `cells`: at random, or else each group stays as it is or becomes its `mirror`.

    Groups of one kind may differ in size only if the variable that moves is constant
    within them. A small group then repeats its rows to fill a large one's places.
    """

    def __init__(
        self, groups: Indices, kinds: Indices, cells: Indices, mirror: Indices | None
    ) -> None:
        self.n, self.groups, self.mirror = len(groups), groups, mirror
        self.between, self.within = WithinStrata(kinds), WithinStrata(cells)
        self.sizes = np.bincount(groups)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.members = np.lexsort([cells, groups])
        self.places = np.argsort(self.members) - self.starts[groups]

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        keys = rng.random((count, self.n + len(self.sizes)))
        donors = self.between.sorted_by(keys[:, self.n :])[:, self.groups]
        if self.mirror is None:
            rows = self.within.sorted_by(keys[:, : self.n])
        else:
            rows = np.where(keys[:, self.groups] < 0.5, np.arange(self.n), self.mirror)
        taken = self.members[self.starts[donors] + self.places % self.sizes[donors]]
        return np.take_along_axis(rows, taken, axis=1)


@dataclass
class Blocks:
    """Circular block permutation: the series, as a ring, is cut and then reordered.

    Every cut loses the autocorrelation across it, which makes the null distribution
    too narrow. So only the shortest block is fixed, and few cuts are favoured.
    """

    shortest: int
    n: int

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        return np.array([self._one(rng) for _ in range(count)])

    def _one(self, rng: np.random.Generator) -> Indices:
        n, shortest = self.n, self.shortest
        n_blocks = int((n // shortest + 1) ** rng.random())
        spare = np.sort(rng.integers(n - n_blocks * shortest + 1, size=n_blocks - 1))
        cuts = spare + shortest * np.arange(1, n_blocks)
        blocks = np.split((np.arange(n) - rng.integers(n)) % n, cuts)
        ring = np.concatenate([blocks[k] for k in rng.permutation(n_blocks)])
        return ring[np.arange(n) - rng.integers(n)]


def check_freedom(
    counts: Indices, stuck: NDArray[np.bool_], cause: str, remedy: str
) -> None:
    """Refuse a design in which nothing can move, and warn if too little can.

    Sets of `counts` things are shuffled apart, and the `stuck` rows never move.
    """
    log_orders = gammaln(counts + 1).sum()
    if not log_orders:
        raise ValueError(f"Nothing can be shuffled, since all rows {cause}. {remedy}")
    if log_orders < np.log(_FEWEST_ORDERS):
        warn(
            f"The samples can be shuffled in only {np.exp(log_orders):.0f} ways, so "
            f"no data could give a p-value near 0.05. More are needed. {remedy}"
        )
    elif stuck.mean() > 0.5:
        warn(
            f"{stuck.sum():,} of the {len(stuck):,} rows {cause}, so they never move, "
            f"and the test loses power. {remedy}"
        )
