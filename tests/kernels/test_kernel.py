"""A kernel apart from any sample."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import itlbook as itl
from itlbook.kernels._distances import gaussian
from itlbook.kernels._kernel import KERNELS
from itlbook.kernels._named import make_kernel

POOL = np.random.default_rng(0).integers(1, 3, (20, 3)).astype(float)
TIMED = ("heat", "diffusion", "geodesic", "hellinger", "normal")


@pytest.mark.parametrize("kernel", [*KERNELS, rbf_kernel])
def test_values_between_two_samples_are_a_corner_of_their_pool(kernel):
    params = {"t": 0.5} if kernel in TIMED else {}
    X = POOL[:, :2] if kernel == "normal" else POOL
    expected = np.asarray(itl.gram(X, kernel, **params))[:8, 8:]
    k = make_kernel(kernel, params)
    assert_allclose(k(X[:8], X[8:]), expected, atol=1e-12)
    frame = pd.DataFrame(X).add_prefix("x")
    assert_allclose(k(frame[:8], frame.iloc[8:, ::-1]), expected, atol=1e-12)
    if kernel not in ("label", "table"):
        assert_allclose(k(sparse.csr_array(X[:8]), X[8:]), expected, atol=1e-12)


def test_the_normal_kernel_serves_every_measure():
    rng = np.random.default_rng(0)
    P = np.column_stack([rng.normal(size=40), rng.lognormal(size=40)])
    matrix, K = itl.normal.heat_kernel(P, t=0.7), itl.gram(P, "normal", t=0.7)
    assert_allclose(K, matrix, atol=1e-14)
    assert_allclose(pickle.loads(pickle.dumps(K)), matrix, atol=1e-14)
    p = np.linalg.eigvalsh(matrix / 40).clip(1e-300)
    assert itl.entropy(K) == pytest.approx(-p @ np.log2(p))
    wider = P * [1, 9]
    assert itl.two_sample_test(P, wider, "normal", t=1, random_state=0).pvalue == 0.001
    with pytest.raises(ValueError, match="Y has a standard deviation"):
        itl.divergence(P, -P, "normal", t=1)


def test_a_bandwidth_found_on_one_sample_serves_others():
    k, _ = make_kernel("gaussian", {}).bind(POOL)
    gamma = 0.5 / itl.median_bandwidth(POOL) ** 2
    assert_allclose(k(3 * POOL, POOL[:4]), rbf_kernel(3 * POOL, POOL[:4], gamma=gamma))


@pytest.mark.parametrize("d", [1, 12])
def test_the_gaussian_of_the_inner_loops_is_the_same_kernel(d):
    Y, Z = np.random.default_rng(0).normal(size=(2, 9, d))
    assert_allclose(gaussian(Y, Z), rbf_kernel(Y, Z, gamma=0.5))
