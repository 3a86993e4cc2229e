"""Greedy forward selection, by the information of a set of features about a target."""

import numpy as np

from itlbook._core.fields import Field
from itlbook._core.parallel import Workers
from itlbook._core.tables import LARGEST_EXPONENT, decay
from itlbook._core.types import DOUBLE, Array, Indices
from itlbook.information._renyi import denoised_entropies
from itlbook.kernels._distances import squared_distances
from itlbook.learning._selector.encoding import MOST_COORDINATES, residuals
from itlbook.learning._selector.screen import FINALISTS, Candidate, Features, Screen

_BLOCK_ROWS = 100  # larger blocks cost more per row, and found no better features
_ENTRY_FLOPS = 2500.0  # to score a candidate, for each entry of the blocks


class Criterion:
    """I(K; L) minus its mean under permutation of the labels L, in bits.

    K is the Gaussian Gram matrix of the features added so far. The marginal entropies
    cancel, which leaves S(K∘L) for permuted labels minus that for the true ones. K∘L is
    block diagonal, so only the squared distances within those blocks are kept.
    """

    def __init__(
        self,
        targets: list[Indices],
        alpha: float,
        sigma: float,
        n_permutations: int,
        rng: np.random.Generator,
    ) -> None:
        self.alpha, self.sigma, self.n_added = alpha, sigma, 0
        self.n_targets, self.n_rows = len(targets), len(targets[0])
        self.blocks = [b for t in targets for b in _blocks(t, n_permutations, rng)]
        self.distances = [np.zeros((*b.shape, b.shape[1])) for b in self.blocks]

    def add(self, Z: Array) -> None:
        """Include a feature, given by its coordinates."""
        for rows, distances in zip(self.blocks, self.distances, strict=True):
            distances += _block_distances(Z, rows)
        self.n_added += 1

    def score(self, *extra: Array) -> float:
        """The criterion if up to two more features were added."""
        if len(extra) == 2:
            extra = (extra[0], *residuals([extra[1]], extra[0]))
        # The bandwidth widens as the features grow in number, or K would saturate.
        rate = 1 / (self.sigma**2 * max(2, self.n_added + 1))
        spectra = []
        for rows, known in zip(self.blocks, self.distances, strict=True):
            distances = sum((_block_distances(Z, rows) for Z in extra), known)
            K = decay(distances.clip(0, LARGEST_EXPONENT / rate), rate)
            spectra.append(np.linalg.eigvalsh(K) / self.n_rows)
        # A row for each labelling and target, whose blocks hold every sample once.
        pooled = np.hstack(spectra).reshape(-1, self.n_rows)
        bits = denoised_entropies(pooled, _BLOCK_ROWS, DOUBLE, self.alpha)
        true, *permuted = bits.reshape(-1, self.n_targets).mean(axis=1)
        return float(np.mean(permuted) - true)


def forward_selection(
    columns: list[Array],
    criterion: Criterion,
    screen: Screen,
    wanted: int,
    workers: Workers,
) -> dict[int, float]:
    """The chosen columns, in order, each with its gain.

    At each step the screen proposes features and pairs, the criterion scores them, and
    the one that gains most per feature is taken. Every column is then replaced by its
    residual from that one, so that a copy has nothing left to add.
    """
    gains: dict[int, float] = {}
    with workers.bar("Features", total=wanted) as bar:
        while len(gains) < wanted:
            free = {j: Z for j, Z in enumerate(columns) if j not in gains and Z.any()}
            if not free:
                break
            candidates = screen.propose(free, allow_pair=wanted - len(gains) > 1)
            candidates = [_without_copy(c, free) for c in candidates]
            tasks = [tuple(free[j] for j in features) for features in [(), *candidates]]
            before, *after = workers.map(criterion.score, tasks, "Candidates")
            per_feature = np.subtract(after, before) / [len(c) for c in candidates]
            for j in candidates[per_feature.argmax()]:
                gains[j] = per_feature.max()
                criterion.add(columns[j])
                screen.add(j, free[j])
                columns = residuals(columns, columns[j])
                bar.update()
    # Any that are still wanted are constants, or copies of chosen features.
    rest = [j for j in range(len(columns)) if j not in gains]
    return gains | dict.fromkeys(rest[: wanted - len(gains)], 0.0)


def _without_copy(candidate: Candidate, free: Features) -> Candidate:
    """A feature with its copy is no pair: it would win by halving a negative gain."""
    points = [free[j] for j in candidate]
    is_pair = len(points) == 2 and residuals(points[1:], points[0])[0].any()
    return candidate if is_pair else candidate[:1]


def step_cost(
    fields: list[Field], targets: list[Indices], n_permutations: int, *, full: bool
) -> tuple[float, float]:
    """The numbers that the search holds in memory, and the operations of one step."""
    n, d = len(targets[0]), len(fields)
    m = sum(min(f.codes.max(), MOST_COORDINATES) if f.is_labels else 1 for f in fields)
    counts = np.concatenate([np.bincount(classes) for classes in targets])
    entries = (1 + n_permutations) * counts @ np.minimum(counts, _BLOCK_ROWS)
    scoring = (d if full else FINALISTS + 2) * _ENTRY_FLOPS * entries
    screening = counts.sum() * (d + m) * (d + m + 1e4)
    return entries + 4 * m * (n + m), scoring + screening


def _blocks(classes: Indices, count: int, rng: np.random.Generator) -> list[Indices]:
    """Each class, cut at random into blocks of row numbers.

    A block's first line has the true members. Each other line has the rows that one of
    `count` permutations puts in their place.
    """
    orders = np.array([rng.permutation(len(classes)) for _ in range(1 + count)])
    orders[0] = orders[0, np.argsort(classes[orders[0]], kind="stable")]
    return [
        block
        for rows in np.split(orders, np.cumsum(np.bincount(classes))[:-1], axis=1)
        for block in np.array_split(rows, -(-rows.shape[1] // _BLOCK_ROWS), axis=1)
    ]


def _block_distances(Z: Array, rows: Indices) -> Array:
    """The squared distances among the points Z on each line of a block."""
    return np.array([squared_distances(P, P, repair=False) for P in Z.T[rows]])
