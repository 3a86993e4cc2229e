"""Memory maps and Dask arrays give the answer of an array, and are never read whole."""

import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
from scipy import sparse

import itlbook as itl

da = pytest.importorskip("dask.array")

KERNELS = {
    "gaussian": {},
    "laplacian": {},
    "linear": {},
    "cosine": {},
    "bhattacharyya": {},
    **{name: {"t": 0.5} for name in ("heat", "diffusion", "geodesic", "hellinger")},
}
COUNTS = np.random.default_rng(0).poisson(3.0, size=(150, 6)).astype(np.int16)


@pytest.fixture(params=["memmap", "dask"])
def store(request, tmp_path):
    def stored(X):
        if request.param == "dask":
            return da.from_array(X, chunks=(40, 4, 2)[: X.ndim])
        np.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npy", X)
        return np.load(path, mmap_mode="r")

    return stored


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_named_kernel_gives_the_matrix_of_the_array(kernel, store):
    G, wanted = (
        itl.gram(X, kernel, **KERNELS[kernel]) for X in (store(COUNTS), COUNTS)
    )
    assert G.params == wanted.params
    assert np.asarray(G) == pytest.approx(np.asarray(wanted), abs=1e-13)
    assert b"dask" not in (saved := pickle.dumps(G))
    assert np.array_equal(pickle.loads(saved), G)


@pytest.mark.parametrize("kernel", ["gaussian", "cosine"])
def test_the_measures_take_them(kernel, store):
    L, weights = itl.gram(COUNTS[:, 0] > 2, "label"), np.arange(150) % 3

    def measures(X):
        G = itl.gram(X, kernel)
        return [
            itl.entropy(G**2, alpha=2, sample_weight=weights),
            itl.mutual_information(G, L),
            itl.dependence(G, L, random_state=0),
            itl.independence_test(G, L, random_state=0).pvalue,
            itl.entropy(itl.gram(X[:, 0])),
            *itl.surprise(G)[:3],
            *itl.representative_subset(G, 3),
            *astuple(itl.estimate_entropy(G))[:3],
        ]

    assert measures(store(COUNTS)) == pytest.approx(measures(COUNTS), abs=1e-10)


@pytest.mark.parametrize("kernel", ["gaussian", "cosine", "hellinger"])
def test_two_samples_may_each_be_stored_or_not(kernel, store):
    def measures(X, Y, params=KERNELS[kernel]):
        found = itl.compare({0: X, 1: Y}, kernel, n=40, random_state=0, **params)
        judged = itl.compare(
            {0: X, 1: Y}, kernel, reference=0, n=40, random_state=0, **params
        )
        return [
            itl.divergence(X, Y, kernel, **params),
            *itl.modes(X, kernel, reference=Y, n_modes=2, **params).scores[0],
            *astuple(found.diversity[0]),
            found.divergence[0, 1],
            itl.two_sample_test(X, Y, kernel, n_permutations=19, random_state=0).pvalue,
            *itl.novelty(X, kernel, reference=Y, **params)[:3],
            *judged.to_frame().iloc[0, :-1],
        ]

    X, Y = COUNTS[:90], COUNTS[90:] + np.float32([4, 0, 0, 0, 0, 0])
    expected = measures(X, Y)
    for pair in (store(X), store(Y)), (X, store(Y)), (store(X), sparse.csr_array(Y)):
        assert measures(*pair) == pytest.approx(expected, abs=1e-8)


def test_compare_reads_only_the_rows_that_it_draws():
    read = []

    def chunk(block_id=None):
        read.append(block_id[0])
        return np.random.default_rng(block_id[0]).normal(size=(10, 3))

    X = da.map_blocks(chunk, chunks=((10,) * 500, (3,)), meta=np.empty((0, 3)))
    assert itl.compare({0: X}, n=20, random_state=0).n == 20
    assert 0 < len(read) <= 20


@pytest.mark.parametrize(
    ("value", "kernel", "message"),
    [
        (np.nan, "gaussian", "NaN or inf in row 97"),
        (0, "cosine", "length zero in row 97"),
        (0, "bhattacharyya", "all zero in row 97"),
        (-1, "bhattacharyya", "negative value in row 97"),
    ],
)
def test_a_bad_row_is_named(value, kernel, message, store):
    X = COUNTS.astype(np.float32)
    X[97] = value
    with pytest.raises(ValueError, match=message):
        itl.gram(store(X), kernel)


def test_bad_shapes_and_types_are_refused(store):
    with pytest.raises(ValueError, match="one row per sample"):
        itl.gram(store(np.ones((50, 4, 2))))
    with pytest.raises(ValueError, match="real numbers"):
        itl.gram(store(COUNTS * 1j))


def test_chunks_of_unknown_size_are_refused_until_they_are_measured():
    X = da.from_array(COUNTS, chunks=(2, 6))
    X = X[X[:, 0] > 3]  # which leaves some chunks empty
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        itl.gram(X)
    found = itl.entropy(itl.gram(X.compute_chunk_sizes()))
    assert found == pytest.approx(itl.entropy(itl.gram(COUNTS[COUNTS[:, 0] > 3])))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "large.npy"
    X = np.lib.format.open_memmap(path, "w+", np.float64, (100_000, 200))
    X[:] = 1 + np.random.default_rng(0).random((100_000, 1)) * np.linspace(0, 1, 200)
    return X


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_large_map_is_never_copied(kernel, large):
    options = (
        {"sigma": 100.0} if kernel in ("gaussian", "laplacian") else KERNELS[kernel]
    )
    tracemalloc.start()
    try:
        G = itl.gram(large, kernel, **options)
        if kernel in ("gaussian", "cosine"):
            itl.estimate_entropy(G, max_memory="80MB", random_state=0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < large.nbytes / 2


@pytest.mark.parametrize(
    "call",
    [
        lambda X: itl.surprise(itl.gram(X, "cosine")),
        lambda X: itl.divergence(X[:60_000], X[60_000:], "cosine"),
        lambda X: itl.modes(X[:60_000], "cosine", reference=X[60_000:]),
        lambda X: itl.compare({0: X, 1: X}, n=200),
        lambda X: itl.novelty(X, reference=X[:200]),
    ],
    ids=["surprise", "divergence", "modes", "compare", "novelty"],
)
def test_the_calls_on_collections_read_a_large_map_in_parts(call, large):
    tracemalloc.start()
    try:
        call(large)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < large.nbytes / 2


READERS = {
    "cosine": lambda X: itl.entropy(itl.gram(X, "cosine")),
    "gaussian": lambda X: itl.entropy(itl.gram(X, sigma=3.0)),
    "running": lambda X: itl.RunningEntropy("linear").update(X).entropy(),
    "divergence": lambda X: itl.divergence(COUNTS, X),
    "compare": lambda X: itl.compare({0: X}, n=100),
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: np.r_[rows, rows], r"shape \(\d+, 6\), but Dask expects"),
        (lambda rows: rows[1:], "but Dask expects"),
        (lambda rows: rows[:, 1:], "but Dask expects"),
        (lambda rows: np.ma.masked_equal(rows, 0), "masked"),
    ],
)
def test_a_chunk_that_is_not_what_dask_was_told_is_refused(read, change, message):
    X = da.from_array(COUNTS, chunks=(50, 6)).map_blocks(change, meta=COUNTS[:0])
    with pytest.raises(ValueError, match=message):
        read(X)


@pytest.mark.parametrize("name", list(READERS)[:4])
def test_a_graph_that_gives_other_rows_each_time_is_refused(name):
    shuffle = np.random.default_rng(0).permutation
    X = da.from_array(COUNTS, chunks=(50, 6)).map_blocks(shuffle, meta=COUNTS[:0])
    with pytest.raises(ValueError, match=r"different rows each time.*persist\(\)"):
        READERS[name](X)
    assert READERS[name](X.persist()) == pytest.approx(READERS[name](COUNTS))


def test_a_graph_may_differ_by_round_off_each_time():
    rng, rows = np.random.default_rng(0), np.float32(COUNTS)

    def noisy(chunk):
        return chunk * (
            1 + np.float32(2**-23) * rng.integers(2, size=chunk.shape, dtype="i1")
        )

    X = da.from_array(rows, chunks=(50, 6)).map_blocks(noisy, meta=rows[:0])
    assert READERS["cosine"](X) == pytest.approx(READERS["cosine"](rows))


@pytest.mark.parametrize("kernel", ["gaussian", "cosine", "hellinger"])
@pytest.mark.parametrize(
    "rewritten",
    [
        lambda X: X[::-1],
        lambda X: -X,
        lambda X: X[:, ::-1],
        lambda X: np.where(X.max() == X, np.nan, X),
        lambda X: np.where(X.max() == X, np.inf, X),
        lambda X: X + 1e-9 * (X.max() == X),
        lambda X: X[:2],
    ],
)
def test_a_file_that_was_rewritten_is_refused(kernel, rewritten, tmp_path):
    np.save(path := tmp_path / "rows.npy", X := np.float64(COUNTS))
    K = itl.gram(np.load(path, mmap_mode="r"), kernel, **KERNELS[kernel])
    np.save(path, np.ascontiguousarray(rewritten(X)))
    for use in (
        itl.entropy,
        itl.surprise,
        itl.estimate_entropy,
        np.asarray,
        pickle.dumps,
    ):
        with pytest.raises(ValueError, match="its file has changed"):
            use(K)


def test_a_copy_of_a_map_is_in_memory_and_is_copied(tmp_path):
    np.save(path := tmp_path / "rows.npy", COUNTS)
    X = np.load(path, mmap_mode="r").astype(float)
    K = itl.gram(X, "cosine")
    X[:50] = 1
    assert itl.entropy(K) == pytest.approx(itl.entropy(itl.gram(COUNTS, "cosine")))


def test_a_dask_array_needs_no_earlier_import_of_distributed():
    script = """
import dask.array, itlbook
itlbook.entropy(itlbook.gram(dask.array.eye(20, chunks=10), "cosine"))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
