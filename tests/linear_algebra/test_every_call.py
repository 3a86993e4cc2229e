"""Each call takes each shortcut, and gives what the whole matrix would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from scipy.special import entr

import itlbook as itl
from itlbook._operator import spectrum

N = 1100
RNG = np.random.default_rng(0)
FEW, CLOUD = RNG.binomial(20, 0.4, N) + (np.arange(N) < 300), RNG.normal(size=(N, 40))
CLOUD[:300, 0] += 1
CASES = {
    "labels": (FEW, "label", {}),
    "features": (CLOUD, "cosine", {}),
    "equal rows": (CLOUD[FEW], "gaussian", {"sigma": 6.0}),
    "low rank": (CLOUD[:, 0], "gaussian", {"sigma": 1.0}),
    "classes": (np.c_[FEW % 2, CLOUD[FEW, 0]], "table", {"sigma": {1: 0.5}}),
}
each_case = pytest.mark.parametrize("case", CASES)


@pytest.fixture
def small_counts_as_large(monkeypatch):
    """And the memory is too little for the whole matrix."""
    monkeypatch.setattr(spectrum, "_WORTH_A_LOOK", 1e8)
    monkeypatch.setenv("ITLBOOK_MAX_MEMORY", "9MB")


MATRICES = {
    case: np.asarray(itl.gram(X, kernel, **params))
    for case, (X, kernel, params) in CASES.items()
}


@each_case
@pytest.mark.usefixtures("small_counts_as_large")
def test_surprise_is_the_diagonal_of_a_log_a(case):
    X, kernel, params = CASES[case]
    values, vectors = linalg.eigh(MATRICES[case] / N)
    wanted = N * vectors**2 @ entr(values.clip(0)) / np.log(2)
    assert_allclose(itl.surprise(itl.gram(X, kernel, **params)), wanted, atol=1e-7)


@each_case
@pytest.mark.usefixtures("small_counts_as_large")
def test_modes_are_those_of_the_signed_matrix(case):
    X, kernel, params = CASES[case]
    values, vectors = linalg.eigh(MATRICES[case])
    F = vectors[:, values > 1e-11] * np.sqrt(values[values > 1e-11])
    weights, axes = linalg.eigh(F[:300].T @ F[:300] / 300 - F[300:].T @ F[300:] / 800)
    found = itl.modes(X[:300], kernel, reference=X[300:], n_modes=1, **params)
    assert found.exact
    assert_allclose(found.weights, weights[-1], atol=1e-10)
    assert_allclose(abs(found.scores[:, 0]), abs(F[:300] @ axes[:, -1]), atol=1e-7)


@each_case
def test_compare_gives_the_interval_of_the_whole_matrix(case, monkeypatch):
    X, kernel, params = CASES[case]
    K = MATRICES[case]

    def entries(i, j):
        return K[np.ix_(i[:, 0].astype(int), j[:, 0].astype(int))]

    wanted = itl.compare({0: np.arange(N)}, entries).diversity[0]
    monkeypatch.setattr(spectrum, "_WORTH_A_LOOK", 1e8)
    monkeypatch.setenv("ITLBOOK_MAX_MEMORY", "9MB")
    found = itl.compare({0: X}, kernel, **params).diversity[0]
    assert found.value == pytest.approx(wanted.value, rel=1e-9)
    assert found.high - found.low == pytest.approx(wanted.high - wanted.low, rel=1e-4)


@each_case
def test_no_call_needs_the_matrix_of_many_rows(case, monkeypatch):
    X, kernel, params = CASES[case]
    n, rng = 10_000, np.random.default_rng(1)
    many = rng.normal(size=n) if case == "low rank" else X[rng.integers(N, size=n)]
    monkeypatch.setenv("ITLBOOK_MAX_MEMORY", "200MB")
    K = itl.gram(many, kernel, **params)
    bits, S = itl.entropy(K), itl.estimate_entropy(K, tol=1e-13, random_state=0)
    assert (S.value, S.method) == (pytest.approx(bits, abs=1e-10), "exact")
    assert itl.surprise(K).mean() == pytest.approx(bits, abs=1e-8)
    assert itl.divergence(many, many[::-1], kernel, **params) < 1e-9
    found = itl.modes(many, kernel, n_modes=2, **params)
    assert found.exact
    assert_allclose(found.weights, itl.spectrum(K)[:2], atol=1e-10)
    score = itl.compare({0: many}, kernel, n=n, **params).diversity[0]
    assert score.low < score.value == pytest.approx(2**bits)


def test_modes_of_equal_weight_are_all_found():
    found = itl.modes(np.arange(300) % 30, "label")
    assert_allclose(found.weights, 1 / 30)
    assert_allclose(found.scores.sum(axis=0), 10)


def unit_entropies(X, orders):
    X = X.astype(np.float64)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return itl.entropy(X.T @ X, alpha=orders)


@pytest.mark.parametrize("rows", ["normal", "shifted", "low rank", "copies", "two"])
def test_float32_rows_agree_with_float64_to_a_millionth_of_a_bit(rows):
    rng, n, d = np.random.default_rng(0), 160_000, 256
    # With only two different rows, products in float32 would be off by 1e-4 bit.
    shape = {"low rank": (n, 5), "copies": (320, d), "two": (2, d)}.get(rows, (n, d))
    X = rng.standard_normal(shape, np.float32)
    if rows == "shifted":
        X += 3
    elif rows == "low rank":
        X = X @ rng.standard_normal((5, d), np.float32)
    elif rows in ("copies", "two"):
        X = np.repeat(X, n // len(X), axis=0)
    K, orders = itl.gram(X, "cosine"), [1, 1.01, 2, np.inf]
    low, *others = unit_entropies(X, [0.5, *orders])
    assert_allclose(itl.entropy(K, alpha=orders), others, rtol=0, atol=1e-6)
    assert_allclose(itl.entropy(K, alpha=0.5), low, rtol=0, atol=1e-9)
