"""The conditional entropy S(L | Y) of labels given points, with its gradient in Y.

The kernel is exp(-|y - y'|²/2), so the bandwidth is folded into the points. The
rows are sorted by class, which makes K∘L block diagonal.
"""

from itertools import accumulate, pairwise

import numpy as np
from scipy.linalg import solve_triangular

from itlbook._core.memory import require_memory, row_chunks
from itlbook._core.parallel import Workers
from itlbook._core.types import Array, Indices
from itlbook._operator.dense import low_rank_root, pivoted_cholesky, second_moment
from itlbook.information._renyi import renyi, slopes
from itlbook.kernels._distances import gaussian
from itlbook.learning._optimize import pull_back

MAX_LANDMARKS = 1024
_RESIDUAL = 1e-4  # the share of a candidate's kernel value that may go unexplained
_RIDGE = 1e-6  # added to the diagonal of the landmarks' matrix
_FLOOR = 1e-9  # eigenvalues of the approximate K, at trace n, that count as zero
_CHUNK_ENTRIES = 2**18  # of the kernel to the landmarks, which fit in the cache
_MOST_TASKS = 32  # for the moments; each task returns a rank x rank matrix


def class_blocks(classes: Indices) -> list[slice]:
    """The rows of each class, given sorted class codes."""
    edges = [0, *(np.flatnonzero(np.diff(classes)) + 1), len(classes)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _entropy_and_slopes(
    spectra: list[Array], alpha: float, floor: float
) -> tuple[float, list[Array], float]:
    """The entropy of pooled spectra, and its slope in each eigenvalue and at `floor`.

    Eigenvalues below `floor` add no entropy, and take the slope at `floor`.
    """
    values = np.concatenate([*spectra, [floor]])
    kept = values[values > floor]
    total = kept.sum()
    bits = float(renyi(kept / total, alpha))
    rates = slopes(np.maximum(values, floor) / total, bits, alpha) / total
    edges = accumulate(map(len, spectra), initial=0)
    return bits, [rates[start:stop] for start, stop in pairwise(edges)], rates[-1]


def exact(
    Y: Array, classes: Indices, alpha: float, floor: float = 1e-10
) -> tuple[float, Array]:
    """Eqs. (17) to (19): S(K∘L) - S(K) in bits, and its gradient.

    Eigenvalues of K (trace n) below `floor` count as zero, which moves both results
    by about `floor` when alpha is 1 or more, and is quicker the higher it is.
    """
    Y = Y - Y.mean(axis=0)
    K = gaussian(Y, Y)
    np.fill_diagonal(K, 1)
    blocks = class_blocks(classes)
    values, vectors = _eigenpairs(K, floor)
    # The diagonal of P cancels, so a constant may be subtracted from all the slopes. If
    # that is the slope of the null space, its eigenvectors are not needed.
    marginal, (rates,), null_slope = _entropy_and_slopes([values], alpha, floor)
    P = (vectors * (null_slope - rates)) @ vectors.T

    pairs = [_eigenpairs(K[rows, rows], floor) for rows in blocks]
    joint, each, null_slope = _entropy_and_slopes([v for v, _ in pairs], alpha, floor)
    for rows, (_, vectors), rates in zip(blocks, pairs, each, strict=True):
        P[rows, rows] += (vectors * (rates - null_slope)) @ vectors.T
    P *= K
    np.fill_diagonal(P, 0)
    return joint - marginal, 2 * (P @ Y - P.sum(axis=1)[:, None] * Y)


def _eigenpairs(K: Array, floor: float) -> tuple[Array, Array]:
    """Eigenvalues and vectors of K, without those of its numerical null space."""
    root = low_rank_root(K, floor, (4 * len(K) - 1) // 5) if len(K) > 32 else None
    if root is not None:
        values, vectors = np.linalg.eigh(second_moment(root))
        return values, root @ (vectors / np.sqrt(values.clip(floor)))
    return np.linalg.eigh(K)


def minibatch(
    Y: Array, classes: Indices, alpha: float, edges: Indices, workers: Workers
) -> tuple[float, Array]:
    """The mean of `exact` over the batches between `edges`, each sorted by class."""
    tasks = [(Y[a:b], classes[a:b], alpha) for a, b in pairwise(edges)]
    losses, gradients = zip(*workers.map(exact, tasks, "Batches"), strict=True)
    return float(np.mean(losses)), np.concatenate(gradients) / len(tasks)


def lowrank(
    Y: Array, classes: Indices, alpha: float, landmarks: Indices, workers: Workers
) -> tuple[float, Array]:
    """The objective under Nyström's approximation of K, and its exact gradient.

    With C the kernel from points to landmarks and W = RRᵀ that among landmarks,
    K ≈ ΦΦᵀ for Φ = CR⁻ᵀ. Then K has the spectrum of the small matrix ΦᵀΦ, and K∘L the
    pooled spectra of each class's share of that sum. C is never held whole.
    """
    Y = Y - Y.mean(axis=0)
    Z, rank, blocks = Y[landmarks], len(landmarks), class_blocks(classes)
    require_memory(
        5 * len(blocks) * rank**2,
        f"CEML's low-rank solver, with {len(blocks):,} classes at rank {rank},",
        "Use solver='minibatch'.",
    )
    span = max(_CHUNK_ENTRIES // rank, len(Y) // _MOST_TASKS)
    tasks = [(Y[b][rows], Z) for b in blocks for rows in row_chunks(len(Y[b]), 1, span)]
    firsts = np.cumsum([0, *(-(-len(Y[b]) // span) for b in blocks[:-1])])
    moments = np.add.reduceat(workers.map(_moment, tasks, "Moments"), firsts)
    inverse = _inverse_factor(Z)
    shares = inverse @ moments @ inverse.T
    joint, rates = _entropy_and_gradients(shares, alpha)
    marginal, common = _entropy_and_gradients(shares.sum(axis=0)[None], alpha)
    rates -= common

    # The chain rule: through W to the landmarks, through C to them and to all points.
    P = -inverse.T @ (rates @ shares).sum(axis=0) @ inverse * gaussian(Z, Z)
    chunks = [
        (Y[block][rows], Z, weights)
        for block, weights in zip(blocks, 2 * inverse.T @ rates @ inverse, strict=True)
        for rows in row_chunks(len(Y[block]), rank, _CHUNK_ENTRIES)
    ]
    own, shared = zip(*workers.map(_forces, chunks, "Forces"), strict=True)
    gradient = np.concatenate(own)
    gradient[landmarks] += sum(pull_back(P, Z, Z)) + sum(shared)
    return joint - marginal, gradient


def choose_landmarks(Y: Array) -> Indices:
    """Rows that explain the others, by pivoting among evenly spaced candidates."""
    count = min(len(Y), MAX_LANDMARKS)
    candidates = np.arange(count) * len(Y) // count
    Z = Y[candidates] - Y.mean(axis=0)
    return candidates[pivoted_cholesky(gaussian(Z, Z), _RESIDUAL)[1]]


def missed_trace(Y: Array) -> float:
    """The share of the trace of K that the approximation leaves out."""
    Y = Y - Y.mean(axis=0)
    Z = Y[choose_landmarks(Y)]
    inverse = _inverse_factor(Z)
    return float(1 - np.vdot(inverse @ _moment(Y, Z), inverse) / len(Y))


def _inverse_factor(Z: Array) -> Array:
    """R⁻¹, with a ridge on W in case landmarks have drifted together."""
    identity = np.eye(len(Z))
    R = np.linalg.cholesky(gaussian(Z, Z) + _RIDGE * identity)
    return solve_triangular(R, identity, lower=True)


def _entropy_and_gradients(stack: Array, alpha: float) -> tuple[float, Array]:
    """The entropy of a block-diagonal matrix, and its gradient in each block."""
    values, vectors = np.linalg.eigh(stack)
    bits, rates, _ = _entropy_and_slopes(list(values), alpha, _FLOOR)
    return bits, (vectors * np.array(rates)[:, None]) @ vectors.transpose(0, 2, 1)


def _moment(Y: Array, Z: Array) -> Array:
    chunks = row_chunks(len(Y), len(Z), _CHUNK_ENTRIES)
    return sum((second_moment(gaussian(Y[rows], Z)) for rows in chunks), np.zeros(()))


def _forces(Y: Array, Z: Array, weights: Array) -> tuple[Array, Array]:
    C = gaussian(Y, Z)
    C *= C @ weights
    return pull_back(C, Y, Z)
