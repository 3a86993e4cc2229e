"""Thousands of small SVMs on one corpus, sharing their kernel values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.svm import SVC

from itlbook._core.memory import row_chunks
from itlbook._core.tables import inner_products
from itlbook._core.types import Array, Indices, Table
from itlbook.simplex._series import time_of_concentration
from itlbook.simplex._sphere import rate_polynomial, sphere_profile

_WIDTHS = (10.0, 7.0, 5.0, 4.0, 3.0, 2.0, 1.0, 0.5)
_HEAT_WIDTHS = (10.0, 4.0, 2.0, 1.0)
_FOLDS = 5
_TILE_ENTRIES = 2**17  # a megabyte of kernel values, which stays in the cache


class Draw(NamedTuple):
    """One shuffle of some documents. A training set is the head of `order`."""

    order: Indices
    positives: NDArray[np.bool_]  # a row for each task, a column for each document


def widths(kernel: str) -> tuple[float, ...]:
    """The grid of σ (Gaussian) or of 2√t (diffusion), widest first.

    The heat kernel is run at the times at which it falls off as fast as the diffusion
    kernel of these widths. The other kernels have no width, and get one run.
    """
    grids = {"gaussian": _WIDTHS, "diffusion": _WIDTHS, "heat": _HEAT_WIDTHS}
    return grids.get(kernel, (np.inf,))


def heat_time(width: float, n_words: int) -> float:
    """When the heat kernel is about exp(-8(1 - x) / width²), as θ² ≈ 2(1 - x)."""
    return time_of_concentration(n_words, 8 / width**2)


def _kernel_matrices(
    kernels: Sequence[str], products: Array, n_words: int
) -> Iterator[Array]:
    """Each kernel at each of its widths in turn, from products of unit vectors."""
    for kernel in kernels:
        if kernel == "gaussian":
            exponent = products - 1
        elif kernel == "diffusion":
            exponent = -4 * np.arccos(np.minimum(products, 1.0)) ** 2
        for width in widths(kernel):
            if kernel in ("gaussian", "diffusion"):
                yield np.exp(exponent * width**-2)
            elif kernel == "heat":
                polynomial = rate_polynomial(n_words, heat_time(width, n_words))
                yield sphere_profile(polynomial, 0.0, 1 - products)
            else:
                yield products


def _gram_matrices(kernels: Sequence[str], vectors: Table) -> Iterator[Array]:
    return _kernel_matrices(kernels, inner_products(vectors, vectors), vectors.shape[1])


def _fit(K: Array, positive: NDArray[np.bool_], C: float) -> tuple[Array, float]:
    """Weights w and an intercept b, such that K @ w + b > 0 predicts `positive`."""
    svm = SVC(kernel="precomputed", C=C, shrinking=False, random_state=0)
    # On matrices this small, scikit-learn's checks take longer than the fit.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svm.fit(K, positive)
    weights = np.zeros(len(K))
    weights[svm.support_] = svm.dual_coef_[0]
    return weights, svm.intercept_[0]


def _fit_all(
    kernels: Sequence[str],
    vectors: Table,
    draws: Sequence[Draw],
    sizes: Sequence[int],
    C: float,
) -> list[tuple[Table, Array]]:
    """For each kernel and width, weights on the documents and a column of intercepts.

    Both have a row for each draw, task and size.
    """
    n_matrices = sum(len(widths(kernel)) for kernel in kernels)
    fits: list[list[tuple[Array, float]]] = [[] for _ in range(n_matrices)]
    heads = []
    for order, positives in draws:
        matrices = _gram_matrices(kernels, vectors[order[: max(sizes)]])
        heads += [order[:n] for _ in positives for n in sizes]
        for K, found in zip(matrices, fits, strict=True):
            found += [
                _fit(K[:n, :n], p[order[:n]], C) for p in positives for n in sizes
            ]
    places = np.concatenate(heads), np.cumsum([0, *map(len, heads)])
    shape = len(heads), vectors.shape[0]
    models = []
    for found in fits:
        weights, intercepts = zip(*found, strict=True)
        W = sparse.csr_array((np.concatenate(weights), *places), shape, copy=True)
        W.eliminate_zeros()
        models.append((W, np.array(intercepts)[:, None]))
    return models


def held_out_errors(
    kernels: Sequence[str],
    vectors: Table,
    draws: Sequence[Draw],
    sizes: Sequence[int],
    C: float,
) -> Array:
    """Error rates, of shape (tasks of all the draws, sizes, widths of all the kernels).

    An SVM learns from the head of its draw, and is tested on all the rest of it. All
    are fitted first, so that each kernel value is computed once to test them all.
    """
    models = _fit_all(kernels, vectors, draws, sizes, C)
    everyone = np.arange(vectors.shape[0])
    tests = [(o[n:], p) for o, positives in draws for p in positives for n in sizes]
    unseen = np.array([np.isin(everyone, rows, kind="table") for rows, _ in tests])
    truth = np.array([positive for _, positive in tests])
    used = np.unique(np.concatenate([W.indices for W, _ in models]))
    models = [(W[:, used], b) for W, b in models]
    pool = vectors[used].tocsc()  # by word, so a tile reads only the words that it has
    tested = np.flatnonzero(unseen.any(axis=0))
    wrong = np.zeros((len(models), len(tests)))
    for tile in row_chunks(len(tested), len(used), _TILE_ENTRIES):
        rows = tested[tile]
        products = np.ascontiguousarray(inner_products(vectors[rows], pool).T)
        matrices = _kernel_matrices(kernels, products, vectors.shape[1])
        labels, counted = truth[:, rows], unseen[:, rows]
        for K, (W, b), count in zip(matrices, models, wrong, strict=True):
            count += np.sum(((W @ K + b > 0) != labels) & counted, axis=1)
    return (wrong / unseen.sum(axis=1)).T.reshape(-1, len(sizes), len(models))


def validation_errors(
    kernels: Sequence[str], vectors: Table, draws: Sequence[Draw], size: int, C: float
) -> Array:
    """Cross-validated errors in the head of each draw, of shape (tasks, widths)."""
    errors = [
        [
            [_cross_validate(K, positive, C) for positive in positives[:, order[:size]]]
            for K in _gram_matrices(kernels, vectors[order[:size]])
        ]
        for order, positives in draws
    ]
    return np.hstack(errors).T


def _cross_validate(K: Array, positive: NDArray[np.bool_], C: float) -> float:
    if min(positive.sum(), (~positive).sum()) < 2:
        raise ValueError(
            f"tuning_size={len(K)} leaves a class with one document, which cannot be "
            "both learnt from and held out. Choose a larger size."
        )
    folds = np.argsort(np.argsort(positive, kind="stable")) % _FOLDS  # stratified
    guesses = np.empty_like(positive)
    for fold in range(_FOLDS):
        held = folds == fold
        columns = K[:, ~held]
        weights, b = _fit(columns[~held], positive[~held], C)
        guesses[held] = columns[held] @ weights + b > 0
    return float(np.mean(guesses != positive))
