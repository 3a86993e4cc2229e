import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

import itlbook as itl

INDEX = np.arange(1.0, 9)
X = np.random.default_rng(0).normal(size=(60, 6))
GAUSSIAN = np.exp(-cdist(X, X, "sqeuclidean") / 4)
LABELS = itl.gram(np.arange(60) % 3, "label")


@pytest.mark.parametrize(
    "A",
    [
        linalg.hilbert(8),
        linalg.pascal(8),
        np.minimum.outer(INDEX, INDEX),
        np.minimum.outer(INDEX, INDEX) / np.maximum.outer(INDEX, INDEX),
        GAUSSIAN,
        GAUSSIAN.astype(np.float32),
        GAUSSIAN * LABELS,
        sparse.csr_array(linalg.block_diag(0, np.ones((2, 2)), 3)),
        np.zeros((2, 2)),
        itl.gram(np.arange(60), sigma=1),
    ],
)
def test_classical_divisible_matrices_pass(A):
    verdict = itl.divisibility(A)
    assert verdict
    assert verdict.reason is verdict.power is None


@pytest.mark.parametrize(
    ("A", "reason"),
    [
        (1 + np.outer(INDEX[:4], INDEX[:4]), "-ln A"),
        ([[1, 0.8, 0.3], [0.8, 1, 0.8], [0.3, 0.8, 1]], "-ln A"),
        ([[1, 2], [2, 1]], "-ln A"),
        ([[1, 0.01, 0], [0.01, 1, 0.01], [0, 0.01, 1]], "zeros"),
        ([[0, 1], [1, 1]], "zeros"),
        (itl.gram([[1, 0], [1, 1], [0, 1]], "bhattacharyya"), "zeros"),
    ],
)
def test_the_witness_power_really_is_indefinite(A, reason):
    verdict = itl.divisibility(A)
    assert not verdict
    assert reason in verdict.reason
    assert linalg.eigvalsh(np.asarray(A, float) ** verdict.power)[0] < -1e-5


def test_the_verdict_turns_exactly_at_the_triangle_inequality():
    def with_long_side(length):
        return np.exp(-np.square([[0, 1, length], [1, 0, 1], [length, 1, 0]]))

    assert itl.divisibility(with_long_side(2))
    assert not itl.divisibility(with_long_side(2 + 1e-9))


def test_asymmetry_and_negative_entries_are_reasons():
    assert "not symmetric" in itl.divisibility([[1, 0.5], [0.2, 1]]).reason
    assert itl.divisibility([[1, -2], [-2, 1]]).power == 1
    with pytest.raises(ValueError, match="data table"):
        itl.divisibility(X)


def test_embedding_recovers_the_points_whatever_the_diagonal():
    scales = np.exp(X[:, 0])
    Z = itl.hilbert_embedding(GAUSSIAN * np.outer(scales, scales))
    assert Z.shape == X.shape
    assert_allclose(cdist(Z, Z), cdist(X, X) / 2, atol=1e-10)


def test_embedding_refuses_what_has_none():
    with pytest.raises(ValueError, match="positive entries"):
        itl.hilbert_embedding(LABELS)
    with pytest.raises(ValueError, match="not infinitely divisible"):
        itl.hilbert_embedding(1 + np.outer(INDEX, INDEX))


def test_normalising_inner_products_gives_cosines():
    cosines = 1 - cdist(X, X, "cosine")
    assert_allclose(itl.normalize_gram(X @ X.T), cosines)
    for G in (itl.gram(X, "linear"), itl.Gram(X @ X.T)):
        normalized = itl.normalize_gram(G * LABELS)
        assert isinstance(normalized, itl.Gram)
        assert_allclose(normalized, cosines * np.asarray(LABELS))
    with pytest.raises(ValueError, match=r"positive diagonal.*row 1"):
        itl.normalize_gram(np.diag([1, 0]))
