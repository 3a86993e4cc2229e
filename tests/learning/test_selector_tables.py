"""The selector on frames of numbers, dates, categories, text and gaps."""

import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import itlbook as itl

each_search = pytest.mark.parametrize("search", ["auto", "full"])
each_library = pytest.mark.parametrize("library", [pd, pl])
USEFUL = {"shop", "day", "score"}


def orders(seed=0, n=300, shops=8):
    """y depends on the shop, on the day, and on whether a score was given."""
    rng = np.random.default_rng(seed)
    shop, day = rng.integers(shops, size=n), rng.integers(365, size=n)
    unscored = rng.random(n) < 0.4
    y = 3 * (shop % 2) + day / 100 + 2 * unscored + rng.normal(size=n) / 2
    columns = {
        "id": [f"order {k}" for k in rng.permutation(n)],
        "note": [f"see ticket {k}" for k in rng.integers(3 * n, size=n)],
        "shop": [f"shop {k}" for k in shop],
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
        "score": np.where(unscored, np.nan, rng.normal(size=n).round(3)),
        "weight": rng.lognormal(size=n).round(3),
        "colour": rng.choice(np.array(["red", "green", "blue", None]), n),
        "gift": rng.random(n) < 0.3,
    }
    return pd.DataFrame(columns), y > np.median(y)


def from_csv(library, frame, gap=""):
    text = frame.to_csv(index=False, na_rep=gap)
    return library.read_csv(io.BytesIO(text.encode()))


@each_search
@pytest.mark.parametrize("seed", range(3))
def test_whole_columns_are_ranked_by_name_and_identifiers_last(search, seed):
    names = itl.EntropySelector(8, search=search).fit(*orders(seed)).selected_names_
    assert names[0] == "shop"
    assert set(names[:3]) == USEFUL
    assert names[-2:] == ["note", "id"]


def test_a_category_of_many_labels_is_found_and_its_copy_is_not():
    X, y = orders(n=1000, shops=100)
    X["shop code"] = X["shop"].str.upper()
    selector = itl.EntropySelector(4, n_permutations=1).fit(X, y)
    assert selector.search_ == "screened"
    assert set(selector.selected_names_[:3]) == USEFUL
    assert "shop code" not in selector.selected_names_


@each_search
def test_two_categories_that_matter_only_together_are_found(search):
    X, _ = orders()
    y = (X["shop"] < "shop 4") ^ X["colour"].isin(["red", "blue"])
    selector = itl.EntropySelector(2, search=search).fit(X, y)
    assert set(selector.selected_names_) == {"shop", "colour"}


@pytest.fixture(scope="module")
def unchanged():
    return itl.EntropySelector(6).fit(*orders(n=120))


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f[f.columns[::-1]],
        lambda f: f.assign(score=f["score"] * -1e9 + 7, weight=np.log(f["weight"])),
        lambda f: f.assign(day=f["day"].dt.day_of_year),
        lambda f: f.assign(
            shop=f["shop"].map(lambda s: int(s[-1]) * 3 % 8).astype(str)
        ),
        lambda f: f.assign(shop=pd.Categorical(pd.factorize(f["shop"])[0] * -1.5)),
        lambda f: f.assign(gift=f["gift"].map({True: "no", False: "yes"})),
        lambda f: f.assign(gift=f["gift"].astype(int)),
        lambda f: f.convert_dtypes(),
        *(
            lambda f, library=library, gap=gap: from_csv(library, f, gap)
            for library in (pd, pl)
            for gap in ("", "NA")
        ),
    ],
)
def test_units_order_coding_and_library_change_nothing(change, unchanged):
    X, y = orders(n=120)
    found = itl.EntropySelector(6).fit(change(X), y)
    assert found.selected_names_ == unchanged.selected_names_
    assert_allclose(found.gains_, unchanged.gains_, atol=1e-9)


def test_a_label_has_the_gain_of_a_gaussian_on_its_indicators():
    X, y = orders(n=40, shops=4)
    gain = itl.EntropySelector(1, n_permutations=500).fit(X[["shop"]], y).gains_[0]
    indicators = pd.get_dummies(X["shop"]).to_numpy(float)
    K = itl.gram(indicators, sigma=indicators.var(axis=0).sum() ** 0.5)
    test = itl.independence_test(K, itl.gram(y, "label"), alpha=1, random_state=0)
    assert gain == pytest.approx(test.statistic, abs=0.01)


@each_library
def test_transform_keeps_the_frame_and_its_types(library):
    X, y = orders()
    X = from_csv(library, X)
    selector = itl.EntropySelector(3).fit(X, y)
    assert selector.transform(X[:9]).equals(X[:9][["shop", "day", "score"]])
    assert set(selector.get_feature_names_out()) == USEFUL
    selector.set_output(transform=library.__name__)
    assert selector.transform(X).equals(X[["shop", "day", "score"]])
    with pytest.raises(ValueError, match="feature names should match"):
        selector.transform(X[list(X.columns)[::-1]])


def test_it_leads_a_pipeline_on_categories_and_gaps():
    X, y = orders()
    X = X.drop(columns="day").astype({"shop": "category", "colour": "category"})
    trees = HistGradientBoostingClassifier(max_iter=10)
    model = make_pipeline(itl.EntropySelector(2), trees)
    assert cross_val_score(model, X, y, cv=2).mean() > 0.75


def test_an_array_may_have_gaps_but_not_text():
    X, y = orders()
    numbers = X[["weight", "score"]].to_numpy()
    assert_allclose(itl.EntropySelector(1).fit_transform(numbers, y), numbers[:, 1:])
    with pytest.raises(ValueError, match="pass a pandas or polars frame"):
        itl.EntropySelector(1).fit(X.to_numpy(), y)


def test_a_target_of_text_is_read_as_quantities_or_refused():
    birds = pl.read_csv(itl.datasets.penguins_path()).filter(pl.col("Sex") != "NA")
    X, length = birds["Sex", "Island"], birds["Culmen Length (mm)"]
    assert length.dtype == pl.String
    selector = itl.EntropySelector(1)
    assert selector.fit(X, length).target_ == "real"
    assert selector.fit(X, birds["Individual ID"]).target_ == "classes"
    assert selector.set_params(target="classes").fit(X, length).target_ == "classes"


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series])
def test_prices_as_text_are_refused_with_lines_that_work(container):
    X = np.random.default_rng(0).normal(size=(200, 5))
    y = container([f"${price:,.0f}" for price in 5000 + 500 * X[:, 3]])
    selector = itl.EntropySelector(1)
    with pytest.raises(ValueError, match="looks like numbers") as refusal:
        selector.fit(X, y)
    convert, declare = re.findall("`(.*?)`", str(refusal.value))
    names = {"y": y, "pd": pd, "pl": pl}
    selector.fit(X, eval(convert, names))
    assert (selector.target_, selector.selected_.tolist()) == ("real", [3])
    assert selector.fit(X, eval(declare, names)).target_ == "classes"


def test_transform_keeps_a_pyarrow_table():
    pa = pytest.importorskip("pyarrow")
    X, y = orders()
    table = pa.Table.from_pandas(X)
    selector = itl.EntropySelector(3).fit(table, y)
    assert selector.transform(table).equals(table.select(["shop", "day", "score"]))
    with pytest.raises(ValueError, match="'gift' in the place of 'id'"):
        selector.transform(table.select(table.column_names[::-1]))


def test_a_masked_cell_is_a_gap_in_fit_and_in_transform():
    X, y = orders()
    gappy = X[["weight", "score"]].to_numpy()
    masked = np.ma.masked_equal(np.nan_to_num(gappy, nan=-9999), -9999)
    assert_allclose(itl.EntropySelector(1).fit_transform(masked, y), gappy[:, 1:])


def test_a_linear_map_says_what_it_needs_of_a_mixed_frame():
    X, y = orders()
    with pytest.raises(TypeError, match=r"'shop' of X .* OneHotEncoder"):
        itl.CEML().fit(X[["weight", "shop"]], y)


@pytest.mark.parametrize("target", ["Species", "Sex", "Body Mass (g)"])
def test_a_real_file_ranks_alike_however_it_is_read_and_coded(target):
    path = itl.datasets.penguins_path()
    birds = pd.read_csv(path).dropna(subset=target)
    typed = pl.read_csv(path, null_values="NA", try_parse_dates=True)
    recoded = birds.iloc[:, ::-1].copy()
    recoded["Body Mass (g)"] /= 453.6
    recoded["Island"] = pd.Categorical(-birds["Island"].factorize()[0])
    ranked = [
        itl.EntropySelector(4).fit(X[[c for c in X.columns if c != target]], X[target])
        for X in (birds, typed.drop_nulls(target), recoded)
    ]
    for selector in ranked:
        assert selector.selected_names_ == ranked[0].selected_names_
        assert_allclose(selector.gains_, ranked[0].gains_, atol=1e-9)
    idle = {"Individual ID", "Sample Number", "Comments"}
    assert not idle & set(ranked[0].selected_names_)
