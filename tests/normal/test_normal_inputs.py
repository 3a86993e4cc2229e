"""How rows of a mean and a standard deviation are read, and refused."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from itlbook import normal

P = np.array([[1.0, 2.0], [3.0, 1.0], [5.0, 4.0]])


@pytest.fixture(
    params=[normal.fisher_distance, partial(normal.heat_kernel, t=2)],
    ids=["distance", "heat"],
)
def function(request):
    return request.param


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def frame(request):
    return lambda *names: request.param(dict(zip(names, P.T, strict=True)))


@pytest.mark.parametrize(
    "convert", [np.ndarray.tolist, np.uint8, np.float32, sparse.csr_array, pd.DataFrame]
)
def test_any_table_gives_the_same_answer(function, convert):
    assert_array_equal(function(convert(P)), function(P), strict=True)
    assert_array_equal(function(P, convert(P)), function(P), strict=True)


def test_a_vector_is_one_distribution_and_inputs_are_only_read(function):
    frozen = P.copy()
    frozen.flags.writeable = False
    assert_array_equal(function(frozen[1], frozen), function(P)[1:2], strict=True)


@pytest.mark.parametrize("sigma", [0.0, -0.0, -1.0])
def test_a_standard_deviation_must_be_positive(function, sigma):
    bad = [[0, 1], [0, sigma]]
    with pytest.raises(ValueError, match=r"P has a standard dev.*positive in row 1\."):
        function(bad)
    with pytest.raises(ValueError, match=r"Q has a standard dev.*positive in row 1\."):
        function(P, bad)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (P.T, r"shape \(2, 3\)\. Pass two columns"),
        (P[:, :1], "Pass two columns"),
        (np.ones((0, 2)), "P is empty"),
        (np.ones((3, 2, 2)), "one row per sample"),
        ([[0, 1], [np.nan, 1]], "NaN or inf in row 1"),
        ([[0, np.inf]], "NaN or inf in row 0"),
        ([["low", "wide"]], "numbers only.*Pass two columns"),
    ],
)
def test_other_tables_are_refused(function, bad, message):
    with pytest.raises(ValueError, match=message):
        function(bad)


@pytest.mark.parametrize(
    "names",
    [("mean", "std"), ("a", "b"), ("var_1", "var_2"), ("mean of sd", "sd of sd")],
)
def test_the_columns_of_two_frames_are_matched_by_name(function, frame, names):
    table = frame(*names)
    assert_array_equal(function(table, table[list(names[::-1])]), function(P))


def test_a_series_is_matched_by_name_too(function):
    table = pd.DataFrame(P, columns=["mean", "std"])
    assert_array_equal(function(table, table.iloc[0, ::-1]), function(P, P[0]))
    assert_array_equal(function(table.iloc[0], table), function(P[0], P))


def test_frames_with_different_names_are_refused(function, frame):
    with pytest.raises(ValueError, match="cannot be matched"):
        function(frame("mean", "std"), frame("mean", "sem"))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("std", "mean"), "mean must come first"),
        (("std", "height"), "mean must come first"),
        (("radius error", "mean"), "mean must come first"),
        (("mean", "var"), "not a variance"),
    ],
)
def test_names_that_contradict_the_order_are_refused(function, frame, names, message):
    for tables in [(frame(*names),), (P, frame(*names))]:
        with pytest.raises(ValueError, match=message):
            function(*tables)


def test_summaries_by_pandas_are_read_only_the_right_way_round(function):
    data = pd.DataFrame({"x": [1.0, 2, 4, 8], "y": [3.0, 5, 6, 9]})
    summary = data.agg(["mean", "std"])
    assert_array_equal(function(summary.T), function(summary.to_numpy().T))
    with pytest.raises(ValueError, match=r"Pass P\.T"):
        function(summary)
    with pytest.raises(ValueError, match="mean must come first"):
        function(data.groupby([0, 0, 1, 1]).agg({"x": ["std", "mean"]}))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"t": 0}, ValueError, "t must be"),
        ({"t": np.inf}, ValueError, "t must be"),
        ({"t": "1"}, TypeError, "t must be"),
        ({"t": 1, "normalize": "no"}, ValueError, "normalize must be"),
        ({"t": 1e-320, "normalize": False}, ValueError, "overflows.*normalize=True"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        normal.heat_kernel(P, **options)


def test_work_too_large_is_refused_and_the_remedy_works(function, monkeypatch):
    monkeypatch.setenv("ITLBOOK_MAX_MEMORY", "1MB")
    many = np.ones((1000, 2))
    with pytest.raises(MemoryError, match=r"8\.0 MB.*blocks of rows"):
        function(many)
    assert function(many[:100], many).shape == (100, 1000)
