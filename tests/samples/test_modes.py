import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from sklearn.metrics.pairwise import rbf_kernel

import itlbook as itl
from itlbook.samples import _modes

IRIS = itl.datasets.load_iris().data
V, G = IRIS[50:100], IRIS[100:]


@pytest.fixture
def few_landmarks(monkeypatch):
    monkeypatch.setattr(_modes, "_MOST_EXACT", 100)
    monkeypatch.setattr(_modes, "LANDMARKS", 100)


def excess(X, Y, gamma):
    """The eigenvalues of C_X - C_Y, from the matrix of signed weights."""
    weights = np.repeat([1 / len(X), -1 / len(Y)], [len(X), len(Y)])
    values = linalg.eigvals(rbf_kernel(np.r_[X, Y], gamma=gamma) * weights)
    return np.sort(values.real)[::-1]


def test_the_reference_values():
    found = itl.modes(V, reference=G, n_modes=50, sigma=1.0)
    assert_allclose(found.weights[:3], [0.52109571, 0.13294385, 0.04671372], atol=1e-8)
    assert found.weights.sum() == pytest.approx(0.770247170, abs=1e-8)
    assert (found.exact, found.captured) == (True, 1)


def test_unequal_samples_weigh_alike():
    found = itl.modes(V[:13], reference=G, sigma=1.0)
    assert_allclose(found.weights, excess(V[:13], G, 0.5)[:5], atol=1e-10)


def test_without_a_reference_they_are_the_eigenvectors_of_the_gram_matrix():
    found, A = itl.modes(IRIS, sigma=1.0), rbf_kernel(IRIS, gamma=0.5) / 150
    assert_allclose(found.weights, linalg.eigvalsh(A)[:-6:-1])
    assert_allclose(A @ found.scores, found.scores * found.weights, atol=1e-10)
    assert_allclose(np.mean(found.scores**2, axis=0), found.weights)
    tops = np.take_along_axis(found.scores.T, found.examples, axis=1)
    assert_allclose(tops, np.sort(found.scores.T)[:, :-21:-1])


def test_under_the_cosine_kernel_they_are_those_of_the_features_at_any_size():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(5000, 4)) * [3, 2, 1, 1], rng.normal(size=(900, 4))
    U, W = (Z / np.linalg.norm(Z, axis=1, keepdims=True) for Z in (X, Y))
    values, vectors = linalg.eigh(U.T @ U / len(U) - W.T @ W / len(W))
    found = itl.modes(X, "cosine", reference=Y, n_modes=6)
    assert found.exact
    assert_allclose(found.weights, np.r_[values[::-1].clip(min=0), 0, 0], atol=1e-12)
    assert_allclose(abs(found.scores[:, 0]), abs(U @ vectors[:, -1]), atol=1e-10)


@pytest.mark.parametrize("kernel", ["gaussian", "cosine", "table"])
def test_identical_samples_have_no_mode_of_weight(kernel):
    found = itl.modes(V, kernel, reference=V[::-1])
    assert not found.weights.any()
    assert not found.scores.any()
    assert "none" in repr(found)


@pytest.mark.usefixtures("few_landmarks")
def test_an_approximation_says_so_and_errs_low():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(2, 300, 5))
    X[::10] += 4  # a period that evenly spaced landmarks could miss
    found, true = itl.modes(X, reference=Y, sigma=2.0), excess(X, Y, 1 / 8)[:5]
    assert not found.exact
    assert 0.9 < found.captured < 1
    assert "approximate" in repr(found)
    assert np.all(found.weights <= true)
    assert found.weights[0] > 0.95 * true[0]
    assert not any(found.examples[0] % 10)


@pytest.mark.usefixtures("few_landmarks")
def test_identical_large_samples_have_no_mode_of_weight():
    assert not itl.modes(IRIS, reference=IRIS[::-1]).weights.any()


def test_a_topic_taken_from_real_embeddings_is_the_first_mode():
    X, y = itl.datasets.load_definitions(return_X_y=True)
    found = itl.modes(X[:3000], "cosine", reference=X[3000:][y[3000:] != 0])
    assert not y[found.examples[0]].any()


def test_more_modes_than_rows_are_refused():
    with pytest.raises(ValueError, match="n_modes is 5, but X has only 3 rows"):
        itl.modes(V[:3])


def pvalues(draw, trials):
    rng = np.random.default_rng(0)
    pairs = (draw(rng) for _ in range(trials))
    return [itl.modes(X, reference=Y, random_state=rng).pvalues for X, Y in pairs]


def near_copies(rng):
    return rng.normal(size=(15, 6)).repeat(4, 0) + 0.003 * rng.normal(size=(60, 6))


ONE_SOURCE = {
    "plain": lambda rng: (rng.normal(size=(60, 6)), rng.normal(size=(30, 6))),
    "near-copies": lambda rng: (near_copies(rng), near_copies(rng)),
    "favourites": lambda rng: (
        rng.normal(size=(60, 6)),
        rng.normal(size=(40, 6))[np.r_[:40, [0, 1] * 20]],
    ),
    "counts": lambda rng: (rng.poisson(3, 40), rng.poisson(3, 80)),
}


@pytest.mark.parametrize("draw", ONE_SOURCE.values(), ids=ONE_SOURCE)
def test_modes_of_one_source_are_chance(draw):
    assert np.mean(np.min(pvalues(draw, 30), axis=1) <= 0.05) < 0.2


def test_a_class_that_is_more_common_is_not_taken_for_repeats():
    X, Y = np.repeat([0, 1, 2], [40, 40, 40]), np.repeat([0, 1, 2], [60, 58, 2])
    found = itl.modes(X, "label", reference=Y, n_modes=2, random_state=0)
    assert found.pvalues.tolist() == [0.001, 1]
    assert ["chance" in line for line in repr(found).splitlines()[2:]] == [False, True]


def test_a_topic_of_fifteen_percent_is_real_and_the_seed_moves_nothing_else():
    X, y = itl.datasets.load_definitions(return_X_y=True)
    real, narrow = np.r_[X[y == 0][:150], X[y > 0][:850]], X[y > 0][850:1850]
    found, again = (
        itl.modes(real, "cosine", reference=narrow, random_state=k) for k in (0, 1)
    )
    assert max(found.pvalues[0], again.pvalues[0]) < 0.01
    assert np.mean(found.examples[0] < 150) > 0.8
    assert_allclose(found.scores, again.scores)
    assert itl.modes(V).pvalues is None
