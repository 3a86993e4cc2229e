"""The same data give the same result in any container, column order and type."""

import re
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import itlbook as itl
from itlbook import normal, simplex

pa = pytest.importorskip("pyarrow")
xr = pytest.importorskip("xarray")
dd = pytest.importorskip("dask.dataframe")
da = pytest.importorskip("dask.array")

N, NAMES = 24, ["a", "b", "c"]
rng = np.random.default_rng(0)
X, Y = (pd.DataFrame(rng.integers(1, top, (N, 3)), columns=NAMES) for top in (30, 50))
y = pd.Series(np.arange(N) % 3)
SEED = {"random_state": 0}


def in_arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


FRAMES = {
    "pandas": lambda frame: frame,
    "pandas on arrow": lambda f: in_arrow(f).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "pyarrow": in_arrow,
    "record batch": lambda frame: in_arrow(frame).combine_chunks().to_batches()[0],
    "dask": lambda frame: dd.from_pandas(frame, 2),
    "dataset": lambda frame: frame.to_xarray(),
}
LABELLED = FRAMES | {
    "xarray": lambda frame: xr.DataArray(frame.astype(float)),
    "xarray on dask": lambda frame: xr.DataArray(frame.astype(float)).chunk(10),
}
ARRAYS = {
    "list": lambda array: array.tolist(),
    "masked": np.ma.array,
    "masked rows": lambda array: list(np.ma.array(array)),
    "dask": lambda array: da.from_array(array, chunks=10),
    "xarray": xr.DataArray,
}
SERIES = ARRAYS | {
    "pandas": pd.Series,
    "index": pd.Index,
    "extension": pd.array,
    "polars": pl.Series,
    "pyarrow": pa.array,
    "chunked": lambda values: pa.chunked_array([values[:5], values[5:]]),
    "dask series": lambda values: dd.from_pandas(pd.Series(values), 2),
}
del SERIES["masked rows"]


def learnt(model):
    return lambda A, B: model.fit(A, y.to_numpy()).transform(B)


# Each call takes two tables, and the second may have its columns in another order.
CALLS = {
    **{
        name: lambda A, B, name=name: itl.gram(B, name)
        for name in ("gaussian", "laplacian", "cosine", "label", "table")
    },
    "function": lambda A, B: itl.gram(B, lambda P, Q: P @ Q.T),
    "median_bandwidth": lambda A, B: itl.median_bandwidth(B),
    "entropy_bandwidth": lambda A, B: itl.entropy_bandwidth(B),
    **{
        f"divergence, {name}": lambda A, B, name=name: itl.divergence(A, B, name)
        for name in ("gaussian", "bhattacharyya", "label", "table")
    },
    "compare": lambda A, B: itl.compare({0: A, 1: B}, n=20, **SEED).divergence[0, 1],
    "modes": lambda A, B: itl.modes(A, reference=B, n_modes=2).weights,
    "two_sample_test": lambda A, B: (
        itl.two_sample_test(A, B, "gaussian", n_permutations=19, **SEED).pvalue
    ),
    "running": lambda A, B: itl.RunningEntropy().update(A).update(B).entropy(),
    "fisher_distance": itl.fisher_distance,
    "heat_kernel": lambda A, B: itl.heat_kernel(A, B, t=0.5),
    "kl_divergence": simplex.kl_divergence,
}
ESTIMATORS = {
    "CEML": learnt(itl.CEML(1, **SEED)),
    "LMNN": learnt(itl.LMNN()),
    "selector": learnt(itl.EntropySelector(2)),
    "TfEmbedding": learnt(itl.TfEmbedding()),
    "SimplexKernel": learnt(itl.SimplexKernel()),
}
CALLS |= ESTIMATORS
each_call = pytest.mark.parametrize("name", CALLS)


def result(name, A, B):
    return np.asarray(CALLS[name](A, B), float)


@cache
def result_of_arrays(name):
    return result(name, X.to_numpy(), Y.to_numpy())


@each_call
def test_every_container_gives_the_result_of_arrays(name):
    expected = result_of_arrays(name)
    for kind, wrap in LABELLED.items():
        assert_allclose(
            result(name, wrap(X), wrap(Y)), expected, 1e-7, 1e-9, err_msg=kind
        )
    for kind, wrap in ARRAYS.items():
        found = result(name, wrap(X.to_numpy()), wrap(Y.to_numpy()))
        assert_allclose(found, expected, 1e-7, 1e-9, err_msg=kind)


TYPES = ["int64", "uint8", "float32", "float64", "Int32", "Float64"]


@each_call
@settings(max_examples=10)
@given(
    first=st.sampled_from(list(LABELLED)),
    second=st.sampled_from(list(LABELLED)),
    order=st.permutations(NAMES),
    types=st.fixed_dictionaries(dict.fromkeys(NAMES, st.sampled_from(TYPES))),
)
def test_containers_orders_and_types_may_be_mixed(name, first, second, order, types):
    A, B = LABELLED[first](X), LABELLED[second](Y[order].astype(types))
    if name in ESTIMATORS and order != NAMES:
        with pytest.raises(ValueError, match="names should match"):
            result(name, A, B)
    else:
        assert_allclose(result(name, A, B), result_of_arrays(name), 1e-6, 1e-6)


@pytest.mark.parametrize(
    "name", [name for name in CALLS if not re.search("table|selector", name)]
)
def test_a_gap_is_refused_in_every_container(name):
    gappy = Y.astype("Int64")
    gappy.loc[:, "b"] = gappy["b"].mask(y == 1)
    masked = np.ma.array(Y.to_numpy(), mask=gappy.isna().to_numpy())
    for wrap in LABELLED.values():
        with pytest.raises(ValueError, match=r"[Cc]olumn 'b'"):
            result(name, wrap(X), wrap(gappy))
    for B in masked, list(masked), da.ma.masked_array(masked.data, masked.mask):
        with pytest.raises(ValueError, match="masked"):
            result(name, X.to_numpy(), B)


MIXED = pd.DataFrame(
    {
        "mass": pd.array(rng.normal(size=N), "Float64"),
        "id": pd.array(2**60 + rng.integers(5, size=N), "Int64"),
        "town": pd.Categorical(rng.choice(list("abc"), N)),
        "code": rng.choice(["1", "5", "9"], N),
        "paid": pd.array(rng.random(N) < 0.5, "boolean"),
        "day": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(99, size=N), "D"),
    }
).mask(rng.random((N, 6)) < 0.2)


@pytest.mark.parametrize("kind", FRAMES)
def test_a_mixed_table_with_gaps_is_the_same_in_every_library(kind):
    short_ids = MIXED.assign(id=(MIXED["id"] - 2**60).astype(float))
    expected = itl.gram(short_ids.astype({"town": object}), "table")
    assert_allclose(itl.gram(FRAMES[kind](MIXED), "table"), expected, atol=1e-9)


def test_a_mask_is_a_gap_in_a_table():
    values = np.where(y.to_numpy()[:, None] == [0, 1, 9], np.nan, X)
    for masked in np.ma.masked_invalid(values), da.ma.masked_invalid(values):
        assert_allclose(itl.gram(masked, "table"), itl.gram(values, "table"))


K = itl.gram(X)
ONE_COLUMN = {
    "gaussian": itl.gram,
    "label": lambda v: itl.gram(v, "label"),
    "table": lambda v: itl.gram(v, "table"),
    "weights": lambda v: itl.entropy(K, sample_weight=v),
    "groups": lambda v: itl.independence_test(K, itl.gram(Y), groups=v, **SEED).pvalue,
    "target": lambda v: itl.EntropySelector(2).fit(X, v).gains_,
    "counts": lambda v: itl.fisher_distance(v, np.ones(N)),
    "lorenz_curve": itl.lorenz_curve,
    "compare": lambda v: itl.compare({0: v}, n=20, **SEED).diversity[0].value,
}


@pytest.mark.filterwarnings("ignore:Only one of")
@pytest.mark.parametrize("call", ONE_COLUMN.values(), ids=ONE_COLUMN)
def test_every_kind_of_series_gives_the_result_of_an_array(call):
    values = np.arange(N) // 2 + 1
    for kind, wrap in SERIES.items():
        assert_allclose(call(wrap(values)), call(values), atol=1e-9, err_msg=kind)


@pytest.mark.parametrize(
    "wrap", [xr.DataArray, lambda s: dd.from_pandas(s, 1, sort=False)]
)
def test_the_labels_of_any_series_are_aligned(wrap):
    p, q = pd.Series([9.0, 1], ["x", "y"]), pd.Series([9.0, 1], ["y", "x"])
    assert itl.fisher_distance(wrap(p), wrap(q)) == pytest.approx(2 * np.arccos(0.6))
    with pytest.raises(ValueError, match=r"indexes of .* differ"):
        itl.gram(wrap(p)) * itl.gram(wrap(q))


@pytest.mark.parametrize("kind", LABELLED)
def test_normal_distributions_and_square_matrices_are_read_by_name(kind):
    wrap, P = LABELLED[kind], X[["a", "b"]].set_axis(["mean", "std"], axis=1)
    found = normal.fisher_distance(wrap(P), wrap(P[["std", "mean"]]))
    assert_allclose(found, normal.fisher_distance(P.to_numpy()), atol=1e-7)
    square = pd.DataFrame(np.asarray(itl.gram(X[:3])), columns=NAMES)
    assert itl.entropy(wrap(square)) == pytest.approx(itl.entropy(square.to_numpy()))


def test_a_column_of_vectors_is_a_table():
    rows = X.to_numpy(float)
    for column in pa.array(list(rows)), pd.Series(list(rows)), pl.Series(list(rows)):
        assert_allclose(itl.gram(column), K)


@pytest.mark.parametrize(
    "wrap", [pd.Categorical, lambda v: pa.array(v).dictionary_encode()]
)
def test_categories_are_never_read_as_quantities(wrap):
    codes = wrap(y.to_numpy())
    assert itl.entropy(itl.gram(codes, "table")) == pytest.approx(np.log2(3))
    with pytest.raises(TypeError, match="categorical, so its numbers are codes"):
        itl.gram(codes)


def test_long_integers_keep_their_differences_or_are_refused():
    assert_allclose(itl.gram(X + 2**60, "table"), itl.gram(X, "table"), atol=1e-9)
    with pytest.raises(ValueError, match="Column 'a' of X holds whole numbers so long"):
        itl.gram(X.assign(a=X["a"] + 2**60, b=0.5))
    nanoseconds = 2**60 + 10**12 * X
    assert_allclose(itl.gram(nanoseconds), K, atol=1e-6)


@each_call
def test_a_lazy_query_is_told_to_run(name):
    with pytest.raises(TypeError, match=r"\.collect\(\)"):
        result(name, pl.from_pandas(X).lazy(), pl.from_pandas(Y).lazy())
