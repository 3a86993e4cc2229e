import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.utils.estimator_checks import parametrize_with_checks

import itlbook as itl

each_search = pytest.mark.parametrize("search", ["full", "screened"])


def hidden_xor(kind, seed, n=100):
    """22 features, of which a random two decide y, though neither does alone."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 22))
    i, j = rng.choice(22, 2, replace=False)
    y = X[:, i] * X[:, j] if kind == "real target" else (X[:, i] > 0) ^ (X[:, j] > 0)
    if kind == "binary":
        X = X > 0
    elif kind == "binary among continuous":
        X[:, [i, j]] = X[:, [i, j]] > 0
    return X, y, {i, j}


def additive(n=80):
    X = np.random.default_rng(0).normal(size=(n, 5))
    return X, 2 * X[:, 3] + X[:, 1] > 0


@parametrize_with_checks(
    [itl.EntropySelector(n_permutations=1, search=s) for s in ("full", "screened")]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "kind", ["binary", "continuous", "binary among continuous", "real target"]
)
@each_search
def test_xor_pair_is_found_among_noise(kind, search):
    for seed in range(4):
        X, y, pair = hidden_xor(kind, seed)
        assert set(itl.EntropySelector(2, search=search).fit(X, y).selected_) == pair


def test_defaults_put_the_xor_pair_first_and_credit_noise_with_little():
    X, y, pair = hidden_xor("continuous", 0)
    selector = itl.EntropySelector().fit(X, y)
    assert selector.transform(X).shape == (100, 10)
    assert set(selector.selected_[:2]) == pair
    assert selector.gains_[2:].max() < selector.gains_[0] / 3


@each_search
def test_pair_is_found_behind_stronger_single_features(search):
    X = np.random.default_rng(0).normal(size=(300, 10))
    y = 2 * X[:, 0] + 2 * X[:, 1] + 1.5 * np.sign(X[:, 8] * X[:, 9])
    assert set(itl.EntropySelector(4, search=search).fit(X, y).selected_) == {
        0,
        1,
        8,
        9,
    }


@pytest.mark.parametrize("alpha", [1, 2])
def test_gain_is_information_less_its_mean_under_permutation(alpha):
    X, y = additive(n=30)
    selector = itl.EntropySelector(1, alpha=alpha, n_permutations=500).fit(X, y)
    K = itl.gram(stats.zscore(stats.rankdata(X[:, 3])), sigma=1.0)
    test = itl.independence_test(K, itl.gram(y, "label"), alpha=alpha, random_state=0)
    assert selector.selected_.tolist() == [3]
    assert selector.gains_[0] == pytest.approx(test.statistic, abs=0.01)


@each_search
def test_copies_and_constants_come_last(search):
    X, y = additive()
    X = np.column_stack([X, np.exp(X[:, 3]), -X[:, 1], np.ones(len(X))])
    selector = itl.EntropySelector(8, search=search).fit(X, y)
    original = np.array([0, 1, 2, 3, 4, 3, 1, -1])[selector.selected_]
    assert set(original[:2]) == {1, 3}
    assert set(original[:5]) == set(range(5))
    assert sorted(selector.selected_) == list(range(8))
    assert selector.gains_[5:].tolist() == [0, 0, 0]


@each_search
@pytest.mark.parametrize("seed", range(3))
def test_a_copy_of_an_idle_column_comes_last_too(search, seed):
    X = np.random.default_rng(seed).normal(size=(60, 5))
    original = np.array([0, 1, 2, 3, 4, 1])
    selector = itl.EntropySelector(5, search=search).fit(X[:, original], X[:, 0] > 0)
    assert sorted(original[selector.selected_]) == list(range(5))


def test_choice_depends_on_neither_units_nor_containers_nor_jobs():
    X, y = additive(n=40)
    X.flags.writeable = False
    expected = itl.EntropySelector(3).fit(X, y)
    for table, labels, n_jobs in [
        (X * [1e-200, 1, 1e6, -3, 1e200] + [0, 1e4, 0, 0, 0], y, None),
        (np.exp(5 * X), np.where(y, "yes", "no"), None),
        (sparse.coo_array(X), np.where(y, 1, -1), None),
        (X.tolist(), pd.Series(y, dtype="category"), 2),
    ]:
        selector = itl.EntropySelector(3, n_jobs=n_jobs).fit(table, labels)
        assert selector.selected_.tolist() == expected.selected_.tolist()
        np.testing.assert_allclose(selector.gains_, expected.gains_, atol=1e-9)


def test_a_screen_changes_who_is_scored_and_not_the_score():
    X, y = additive()
    full, screened = (
        itl.EntropySelector(2, search=search).fit(X, y)
        for search in ("full", "screened")
    )
    assert (full.search_, screened.search_) == ("full", "screened")
    assert screened.selected_names_ == full.selected_names_ == ["x3", "x1"]
    np.testing.assert_allclose(screened.gains_, full.gains_)


def test_the_screen_finds_faint_bends_and_a_partner_behind_strong_slopes():
    X = np.random.default_rng(0).normal(size=(1500, 40))
    X[:, 30:35] = X[:, :5] + 0.3 * X[:, 30:35]
    y = X[:, :5].sum(axis=1) + abs(X[:, 5:7]).sum(axis=1) + X[:, 0] * X[:, 7]
    selector = itl.EntropySelector(8, search="screened", n_permutations=1).fit(X, y)
    assert set(selector.selected_ % 30) == set(range(8))


@each_search
def test_the_order_of_columns_does_not_break_ties(search):
    X, y = additive()
    frame = pd.DataFrame({"b": X[:, 3], "a": X[:, 3], "c": X[:, 1]})
    for table in frame, frame[["c", "a", "b"]]:
        selector = itl.EntropySelector(3, search=search).fit(table, y)
        assert selector.selected_names_ == ["a", "c", "b"]


def test_column_names_are_kept():
    X, y = additive()
    selector = itl.EntropySelector(2).set_output(transform="pandas")
    kept = selector.fit_transform(pd.DataFrame(X, columns=list("abcde")), y)
    assert kept.columns.tolist() == ["b", "d"]


@pytest.mark.parametrize(
    ("make_y", "target"),
    [
        (lambda x: x, "real"),
        (lambda x: np.round(100 * x).astype(int), "real"),
        (lambda x: np.maximum(x, 0).astype(object), "real"),
        (lambda x: np.where(x > 1, x, 0), "real"),
        (np.round, "classes"),
        (lambda x: np.round(x).astype(str), "classes"),
    ],
)
def test_kind_of_target_is_recognised(make_y, target):
    X, _ = additive()
    selector = itl.EntropySelector(1).fit(X, make_y(X[:, 2]))
    assert (selector.target_, selector.selected_.tolist()) == (target, [2])


@each_search
def test_wide_data_with_duplicate_rows_and_a_class_of_one_give_a_finite_fit(search):
    X = np.random.default_rng(0).normal(size=(6, 30))[[0, 0, 1, 2, 3, 4, 5]]
    selector = itl.EntropySelector(8, search=search).fit(X, [0, 0, 0, 1, 1, 1, 2])
    assert np.isfinite(selector.gains_).all()
    assert selector.get_support().sum() == 8


def test_memory_is_linear_in_the_rows_and_refused_beyond_the_budget(monkeypatch):
    X, y = additive(n=3000)
    monkeypatch.setenv("ITLBOOK_MAX_MEMORY", "12MB")  # a sixth of one Gram matrix
    assert itl.EntropySelector(1, n_permutations=1).fit(X, y).selected_.tolist() == [3]
    monkeypatch.setenv("ITLBOOK_MAX_MEMORY", "1MB")
    with pytest.raises(MemoryError, match="sample of the rows"):
        itl.EntropySelector(1).fit(X, y)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"n_features_to_select": 6}, None, "n_features_to_select=6 exceeds"),
        ({"n_features_to_select": 0.5}, None, "n_features_to_select"),
        ({"search": "quick"}, None, "search"),
        ({"sigma": 0}, None, "sigma"),
        ({"alpha": -1}, None, "alpha"),
        ({"target": "count"}, None, "target"),
        ({"target": "classes"}, np.linspace(0, 1, 80), "continuous"),
        ({"target": "classes"}, np.arange(80), "a class of its own"),
        ({}, np.zeros(80), "one class"),
        ({}, [0, 1] * 30, "y has 60 labels and X has 80"),
        ({}, [0.5, np.nan] * 40, "y has a missing label"),
        ({}, ["a", None] * 40, "y has a missing label"),
    ],
)
def test_bad_input_is_named(options, y, message):
    X, classes = additive()
    with pytest.raises((TypeError, ValueError), match=message):
        itl.EntropySelector(**options).fit(X, classes if y is None else y)


def test_the_default_finds_a_pair_in_a_table_with_few_rows():
    found = []
    for seed in range(8):
        X = np.random.default_rng(seed).normal(size=(40, 60))
        selector = itl.EntropySelector(2).fit(X, X[:, 3] * X[:, 7] > 0)
        found.append(set(selector.selected_) == {3, 7})
    assert np.mean(found) > 0.5  # the screened search finds about one in eight
