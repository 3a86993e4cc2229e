"""Two tables: which columns differ, and how."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from scipy import stats

import itlbook as itl

quick = partial(itl.two_sample_test, n_permutations=199, random_state=0)


def tables(n=150, m=150, seed=0):
    rng = np.random.default_rng(seed)
    x, noise, pay = rng.normal(size=(3, n + m))
    frame = pd.DataFrame(
        {
            "x": x,
            "twin": x + 0.5 * noise,
            "pay": 5e4 + 1e4 * pay,
            "coded": np.where(rng.random(n + m) < 0.4, -9999, rng.normal(size=n + m)),
            "gappy": np.where(rng.random(n + m) < 0.25, np.nan, rng.normal(size=n + m)),
            "day": np.datetime64("2024-01-01")
            + rng.integers(300, size=n + m).astype("m8[D]"),
            **{f"c{j}": rng.choice(list("abc"), n + m) for j in range(5)},
        }
    )
    return frame[:n], frame[n:].reset_index(drop=True)


def changed(result):
    return [name for name, pvalue in result.columns.items() if pvalue <= 0.05]


@pytest.mark.parametrize(
    ("name", "change", "new"),
    [
        ("pay", "location", lambda v: v + 7e3),
        ("pay", "spread", lambda v: 2 * v - 5e4),
        ("pay", "gaps", lambda v: v.mask(v.index < 20)),
        ("coded", "location", lambda v: v.mask(v > -9999, v + 0.8)),
        ("gappy", "location", lambda v: v + 0.8),
        ("day", "location", lambda v: v + pd.Timedelta(days=60)),
        ("c0", "shares", lambda v: v.mask(v.index < 20, "new")),
    ],
)
def test_the_column_and_its_change_are_named(name, change, new):
    X, Y = tables()
    found = quick(X, Y.assign(**{name: new(Y[name])}))
    assert changed(found) == [name]
    assert found.pvalue <= found.columns[name]
    assert set(found.columns) == set(X)
    assert found.to_frame().iloc[0].tolist() == [found.columns[name], change]
    assert repr(found).split()[-len(change.split()) - 2] == name


def test_a_few_values_in_cents_are_found_in_a_small_batch():
    X, Y = tables(400, 100)
    found = quick(X, Y.assign(pay=Y.pay.mask(Y.index < 6, 100 * Y.pay)))
    assert changed(found) == ["pay"]
    assert found.to_frame().change["pay"] == "extreme values"


def test_a_change_of_relation_alone_is_called_so():
    X, _ = tables()
    found = quick(X, X.assign(twin=X.twin.to_numpy()[::-1]))
    assert found.pvalue <= 0.01
    assert not changed(found)
    text = " ".join(repr(found).split())
    assert "relation between the columns" in text
    assert "'twin'" in text


def test_a_shift_that_shows_only_beside_another_column_is_called_so():
    X, _ = tables()
    X = X.assign(twin=X.x + 0.2 * X.twin)
    found = quick(X, X.assign(twin=X.twin + 0.15), block_size=1)
    assert not changed(found)
    assert "shifted relative to the others" in " ".join(repr(found).split())


def test_many_small_shifts_are_not_called_a_relation():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 30)))
    assert "small changes" in repr(quick(X, X + 0.28, block_size=1))


@pytest.mark.parametrize("columns", [["x", "c0"], ["x", "pay"], []])
@pytest.mark.parametrize(
    "ids",
    [
        np.arange(300),
        np.r_[149:-1:-1, 150:300] * 3.0,
        [f"order-{i:x}-zz" for i in range(300)],
    ],
    ids=["counted", "with steps", "text"],
)
def test_a_column_that_numbers_the_rows_is_named_and_left_out(columns, ids):
    X, Y = (table[columns] for table in tables())
    found = quick(X.assign(row=ids[:150]), Y.assign(row=ids[150:]))
    assert found.pvalue > 0.05
    assert "row numbers or identifiers: 'row'" in repr(found)


def test_a_wandering_column_or_a_series_does_not_hide_a_change_in_another():
    X, Y = (
        table.assign(walk=table.x.cumsum(), twin=table.twin.ewm(alpha=0.4).mean())
        for table in tables(seed=1)
    )
    with pytest.warns(UserWarning, match="wander.*'walk'"):
        found = quick(X, Y.assign(pay=Y.pay + 6e3))
    assert changed(found) == ["pay"]
    assert np.isnan(found.columns["walk"])
    assert "freely, apart from 'twin'." in repr(found)


def test_two_seasons_of_penguins_are_compared_as_the_file_has_them():
    birds = pd.read_csv(itl.datasets.penguins_path())
    found = quick(*(birds[birds.studyName == name] for name in ("PAL0708", "PAL0910")))
    assert "Delta 13 C (o/oo)" in changed(found)
    assert found.columns["Body Mass (g)"] > 0.05


def test_rare_flags_are_not_taken_for_series():
    X, Y = np.random.default_rng(0).random((2, 150, 30)) < 0.005
    assert "freely" in quick(X, Y).shuffles


def test_whole_numbers_that_happen_to_differ_are_tested():
    X, Y = (table[["pay"]].mul(100).round() for table in tables())
    assert X.pay.is_unique
    assert changed(quick(X, Y + 1e6)) == ["pay"]


def test_unchanged_columns_are_seldom_named_beside_a_changed_one():
    alarms = []
    for seed in range(40):
        X, Y = tables(40, 15, seed)
        found = quick(X, Y.assign(pay=Y.pay + 3e4), n_permutations=39, block_size=1)
        alarms.append(bool(set(changed(found)) - {"pay"}))
    assert stats.binom.sf(sum(alarms) - 1, 40, 0.05) > 0.01


def test_the_library_of_the_frames_changes_nothing():
    X, Y = (table.drop(columns="day") for table in tables(40, 40))
    other = pl.read_csv(Y[Y.columns[::-1]].to_csv(index=False).encode())
    assert quick(X, other).columns == quick(X, Y).columns


def test_the_plot_shows_each_samples_shares():
    X, Y = tables()
    Y = Y.assign(c0=Y.c0.mask(Y.index < 30))
    figure = pickle.loads(pickle.dumps(quick(X, Y))).plot()
    (ax,) = figure.axes
    names = [label.get_text() for label in ax.get_yticklabels()]
    for bars, table in zip(ax.containers, (X, Y), strict=True):
        shares = table.c0.fillna("(gap)").value_counts(normalize=True)
        assert bars.datavalues == pytest.approx(shares.reindex(names, fill_value=0))
    pyplot.close(figure)
    with pytest.raises(ValueError, match="two data frames"):
        quick(X.x.to_numpy(), Y.x.to_numpy()).plot()
