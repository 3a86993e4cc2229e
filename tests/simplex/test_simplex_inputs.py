"""Every function takes the same kinds of input, and refuses the same faults."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from itlbook import simplex

COUNTS = np.array([[2, 1, 0], [0, 0, 3], [4, 1, 1], [2, 1, 0]])
TIMED = {
    "heat": simplex.heat_kernel,
    "reflecting": partial(simplex.heat_kernel, boundary="reflecting"),
    "absorbing": partial(simplex.heat_kernel, boundary="absorbing"),
    "diffusion": simplex.diffusion_kernel,
    "parametrix": simplex.parametrix_kernel,
    "geodesic": simplex.geodesic_kernel,
    "hellinger": simplex.hellinger_kernel,
}
UNIT_DIAGONAL = {name: partial(kernel, t=0.5) for name, kernel in TIMED.items()} | {
    "bhattacharyya": simplex.bhattacharyya_kernel,
    "mutual information": simplex.mutual_information_kernel,
}
PAIRWISE = UNIT_DIAGONAL | {
    "distance": simplex.fisher_distance,
    "kl": simplex.kl_divergence,
    "j": simplex.j_divergence,
    "fisher": partial(simplex.fisher_kernel, p=[1, 2, 3]),
}
ALL = PAIRWISE | {
    "tf": simplex.tf_embedding,
    "tfidf": simplex.tfidf_embedding,
    "sphere": simplex.to_sphere,
    "laplacian": partial(simplex.laplace_beltrami, lambda P: P[:, 0] ** 2),
}


def each(functions):
    return pytest.mark.parametrize("f", functions.values(), ids=functions)


def as_array(result):
    return result.toarray() if sparse.issparse(result) else result


@each(ALL)
def test_containers_give_the_same_result_and_are_left_unchanged(f):
    frozen = np.asfortranarray(COUNTS, dtype=float)
    frozen.flags.writeable = False
    stored = sparse.csr_array(frozen)
    rows, cols = np.indices(COUNTS.shape).reshape(2, -1).repeat(2, axis=1)
    split_with_zeros = sparse.coo_matrix((COUNTS[rows, cols] / 2, (rows, cols)))
    others = [COUNTS.tolist(), COUNTS.astype(np.float16), pd.DataFrame(COUNTS)]
    for X in [frozen, stored, split_with_zeros, *others]:
        assert_allclose(as_array(f(X)), f(COUNTS), atol=1e-9)
    assert np.array_equal(stored.toarray(), COUNTS)


@each(PAIRWISE)
def test_blocks_match_the_whole(f):
    whole = f(COUNTS)
    assert_allclose(
        f(sparse.csr_array(COUNTS[:1]), COUNTS[1:]), whole[:1, 1:], atol=1e-13
    )
    assert_allclose(f(COUNTS, pd.Series(COUNTS[2])), whole[:, 2:3], atol=1e-13)


@each(UNIT_DIAGONAL)
def test_equal_rows_give_one(f):
    X = np.random.default_rng(0).random((30, 5))
    assert_allclose(f(X, sparse.csr_array(X)).diagonal(), 1, rtol=1e-13)


@each(ALL)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_bad_rows_are_named(f, container):
    for row, cause in [
        ([0, 0, 0], "all zero"),
        ([1, -1, 3], "negative"),
        ([1, np.nan, 0], "NaN"),
    ]:
        with pytest.raises(ValueError, match=f"X .*{cause}.* row 1"):
            f(container(np.array([[1, 2, 0], row])))
    with pytest.raises(ValueError, match="X is empty"):
        f(container(np.empty((0, 3))))


@each(PAIRWISE)
def test_second_table_is_checked(f):
    with pytest.raises(ValueError, match="Y is all zero in row 0"):
        f(COUNTS, [0, 0, 0])
    with pytest.raises(ValueError, match=r"X has 3 outcomes.* Y has 2"):
        f(COUNTS, [1, 1])


@each(TIMED)
def test_time_must_be_positive_and_finite(f):
    for t in (0, -1, np.nan, np.inf):
        with pytest.raises(ValueError, match="t must be"):
            f(COUNTS, t=t)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simplex.heat_kernel(COUNTS, t=1, boundary="neumann"), "boundary must"),
        (lambda: simplex.heat_kernel(COUNTS, t=1, normalize="no"), "normalize must"),
        (lambda: simplex.heat_kernel([[0.2], [0.7]], t=1), "X has one column"),
        (lambda: simplex.useful_times(1), "n_outcomes must"),
        (lambda: simplex.parametrix_kernel(COUNTS, t=1, corrections=3), "corrections"),
        (lambda: simplex.tfidf_embedding([[1, 0], [1, 1]]), "weight 0 in row 0"),
        (lambda: simplex.tfidf_embedding(COUNTS, [1, 1]), "weights must hold"),
        (lambda: simplex.tfidf_embedding(COUNTS, [1, 1, -1]), "weights must be"),
        (lambda: simplex.tfidf_embedding(COUNTS, [1, 1, np.inf]), "weights has NaN"),
        (lambda: simplex.idf_weights([[1, -1]]), "negative value in row 0"),
        (lambda: simplex.fisher_metric([1, 0, 1]), "p lies on the boundary"),
        (lambda: simplex.geodesic(COUNTS, [1, 1, 1], 0.5), "p must be one point"),
        (lambda: simplex.geodesic([1, 0], [0, 1], [0.5, 1.5]), "s must be"),
        (lambda: simplex.kl_divergence(COUNTS, base=1), "base must be"),
        (lambda: simplex.fisher_kernel(COUNTS, p=[1, 1, 0]), "rows 1, 2 of X"),
        (lambda: simplex.mutual_information_kernel(COUNTS, prior=[1, 0, 1]), "prior"),
        (lambda: simplex.laplace_beltrami(lambda P: P, COUNTS), "f must return"),
        (lambda: simplex.laplace_beltrami(np.sum, COUNTS, step=1), "step must be"),
    ],
)
def test_errors_name_the_argument(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("scale", [1e-310, 4e307])
def test_the_scale_of_counts_does_not_matter(scale):
    assert_allclose(simplex.tf_embedding(COUNTS * scale), simplex.tf_embedding(COUNTS))


def test_a_minute_time_gives_the_identity_without_warnings():
    assert np.array_equal(simplex.diffusion_kernel(COUNTS[:3], t=1e-320), np.eye(3))


def test_work_beyond_the_memory_budget_is_refused(monkeypatch):
    monkeypatch.setenv("ITLBOOK_MAX_MEMORY", "1MB")
    with pytest.raises(MemoryError, match=r"8\.0 MB.*blocks of rows"):
        simplex.fisher_distance(np.ones((1000, 2)))
    with pytest.raises(MemoryError, match="1,001 outcomes"):
        simplex.fisher_metric(np.ones(1001))


def test_sparse_counts_are_never_made_dense():
    n, n_outcomes = 100, 100_000
    words = np.arange(3 * n) % 200
    X = sparse.csr_array((np.ones(3 * n), words, 3 * np.arange(n + 1)), (n, n_outcomes))
    calls = [partial(TIMED[name], t=5e-4) for name in TIMED if name != "parametrix"]
    calls += [
        ALL[name] for name in ("mutual information", "j", "tf", "tfidf", "sphere")
    ]
    calls += [partial(simplex.fisher_kernel, p=np.ones(n_outcomes))]
    tracemalloc.start()
    try:
        for call in calls:
            call(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n * n_outcomes / 4
