"""Which shuffles are drawn, and which are chosen. `test_levels` has the error rates."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import itlbook as itl
from itlbook.inference._designs import Blocks, Groups, PairSwaps, WithinStrata
from itlbook.inference._study import plan_study
from itlbook.kernels._factors import Labels


def run(x, y, **options):
    A, B = (itl.gram(v, "label" if v.dtype == bool else "gaussian") for v in (x, y))
    options = {"n_permutations": 99, "random_state": 0} | options
    return itl.independence_test(A, B, **options)


def series(rho, *shape):
    shocks = np.random.default_rng(0).normal(size=shape)
    return signal.lfilter([1], [1, -rho], shocks)


def assert_uniform_over(permutations, count):
    seen = Counter(map(tuple, permutations))
    assert len(seen) == count
    assert stats.chisquare(list(seen.values())).pvalue > 0.01


def test_every_order_within_strata_is_as_likely():
    strata = np.array([1, 0, 1, 2, 0, 1])
    permutations = WithinStrata(strata).draw(1000, np.random.default_rng(0))
    assert np.all(strata[permutations] == strata)
    assert_uniform_over(permutations, 3 * 2 * 2)


def test_every_pairing_is_as_likely_and_undoes_itself():
    swaps = PairSwaps(6).draw(1000, np.random.default_rng(0))
    assert np.all(np.take_along_axis(swaps, swaps, axis=1) == np.arange(6))
    assert_uniform_over(swaps, 5 * 3)


@pytest.mark.parametrize(("mirror", "count"), [(None, 72), ([4, 5, 2, 3, 0, 1, 6], 8)])
def test_groups_move_whole_and_only_to_their_own_kind(mirror, count):
    groups = np.array([0, 1, 0, 1, 0, 1, 2])
    design = Groups(groups, np.array([0, 0, 1]), groups, mirror)
    permutations = design.draw(3000, np.random.default_rng(0))
    assert_uniform_over(permutations, count)
    assert set(map(tuple, groups[permutations])) == {tuple(groups), (1, 0) * 3 + (2,)}


def test_blocks_are_never_shorter_than_asked():
    n, counts = 53, set()
    for order in Blocks(10, n).draw(300, np.random.default_rng(0)):
        assert sorted(order) == list(range(n))
        cuts = np.flatnonzero((order - np.roll(order, 1)) % n != 1)
        assert np.all(np.diff(np.r_[cuts, cuts[:1] + n]) >= 10)
        counts.add(len(cuts))
    assert counts == {0, 3, 4, 5}


@pytest.mark.parametrize("method", ["adaptive", "information"])
def test_pairs_of_labels_give_mcnemars_exact_test(method):
    before = np.repeat([False, True, False, True], [9, 2, 4, 4])
    after = np.repeat([True, False, False, True], [9, 2, 4, 4])
    options = {"groups": np.arange(38) % 19, "method": method, "n_permutations": 1999}
    result = run(np.r_[before, after], np.arange(38) >= 19, **options)
    assert result.pvalue == pytest.approx(stats.binomtest(2, 11).pvalue, abs=0.02)
    assert "within their groups" in result.shuffles


def test_subjects_of_any_sizes_exchange_their_treatment():
    groups = np.repeat(np.arange(8), [3, 9, 5, 7, 8, 4, 10, 6])
    x = (groups >= 4) + 0.01 * np.random.default_rng(0).normal(size=len(groups))
    for pair in (x, groups >= 4), (groups >= 4, x):
        result = run(*pair, groups=groups, n_permutations=1999)
        assert result.pvalue == pytest.approx(2 / 70, abs=0.012)
        assert result.shuffles == "8 whole groups trade places."


def test_a_series_gets_blocks_unless_that_is_overruled():
    x, y = series(0.8, 2, 150)
    assert "as in a series" in repr(run(x, y)).replace("\n", " ")
    assert "block_size=1" in run(x, y, method="information").shuffles
    assert run(x, y, block_size=30).shuffles.startswith("Blocks of at least 30 ")
    assert run(x, y, block_size=1).shuffles == "Rows move freely."
    assert (
        run(x, np.random.default_rng(1).permutation(y)).shuffles == "Rows move freely."
    )
    # Neither a clock among the columns nor a change of regime is a mere sorting.
    assert run(np.c_[np.arange(150), x], y).shuffles.startswith("Blocks")
    assert run(np.arange(150) < 75, y).shuffles.startswith("Blocks")


def test_rows_that_are_sorted_by_a_tested_column_move_freely():
    x, w, noise = np.random.default_rng(0).normal(size=(3, 100))
    y = x + 0.3 * noise
    for A, keys in [
        (x, [x]),
        (np.c_[w, x], [-x]),
        (x.round(), [x.round()]),
        (x > 0, [x > 0]),
        (x > 0, [y, x > 0]),
    ]:
        order = np.lexsort(keys)
        result = run(A[order], y[order])
        assert (result.pvalue, result.shuffles) == (0.01, "Rows move freely.")


def test_samples_that_are_shifted_sorted_or_odd_in_one_stretch_are_no_series():
    x, y = np.random.default_rng(0).normal(size=(2, 200))
    for second in x + 1, np.sort(y) + 1, y + 5 * (np.arange(200) < 50):
        result = run(np.r_[x, second], np.arange(400) >= 200)
        assert (result.pvalue, result.shuffles) == (0.01, "Rows move freely.")


def test_classes_that_take_turns_are_no_season():
    turn = np.arange(120) % 6
    result = run(turn, turn + np.random.default_rng(0).normal(size=120))
    assert (result.pvalue, result.shuffles) == (0.01, "Rows move freely.")


def test_random_walks_get_no_pvalue_but_their_steps_do():
    x, y = series(1, 2, 200)
    with pytest.warns(UserWarning, match="cannot answer.*random walk.*differences"):
        assert np.isnan(run(x, y).pvalue)
    assert run(np.diff(x), np.diff(x + y)).pvalue == 0.01


def test_rows_sorted_by_a_third_column_are_compared_with_their_neighbours():
    a, b = np.random.default_rng(0).normal(size=(2, 120))
    level = 3 * (np.arange(120) // 40)
    with pytest.warns(UserWarning, match="slow drift fixed.*block_size=1"):
        found = [run(level + a, level + b + link * a).pvalue for link in (0, 1)]
    assert found[0] > found[1] == run(level + a, level + b, block_size=1).pvalue == 0.01


def test_the_coding_of_groups_changes_nothing():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    codes = np.arange(30) % 10
    names = [f"s{9 - code}" for code in codes]
    codings = codes, names, pd.Series(names, dtype="category")
    assert len({run(x, y, groups=groups) for groups in codings}) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [0, 1]}, "each of the 6 samples; got 2"),
        ({"groups": [0, 0, 1, 1, 2, None]}, "groups has a missing label in row 5"),
        ({"groups": list("abbccc"), "alpha": 1}, "must also have equal sizes"),
        ({"block_size": 4}, "6 samples do not make two blocks"),
        ({"block_size": 0}, "block_size must be at least 1"),
        ({"block_size": 2.5}, "block_size must be a whole number"),
        ({"groups": range(6), "block_size": 2}, "groups and block_size cannot be"),
        ({"given": np.ones((6, 6)), "alpha": 2}, "cannot be combined with given"),
        ({"given": np.ones((6, 6)), "method": "information"}, "combined with given"),
        ({"method": "adaptive", "alpha": 2}, "have no order"),
        ({"given": [itl.gram(range(6))] * 2}, "one matrix.* multiply"),
        ({"method": "hsic"}, "method must be one of"),
    ],
)
def test_bad_options_are_named(options, message):
    x = np.array([0, 1, 1, 2, 2, 2])
    with pytest.raises((TypeError, ValueError), match=message):
        run(x, x, **options)


def test_groups_that_can_hardly_be_shuffled_warn():
    groups = np.arange(12) // 4
    with pytest.warns(UserWarning, match="only 6 ways"):
        run(np.arange(12), groups, groups=groups)


def test_groups_in_another_order_than_the_data_are_refused():
    x = pd.Series(np.arange(12.0))
    with pytest.raises(ValueError, match="indexes of the matrices and groups differ"):
        run(x, x, groups=(x // 2)[::-1])


def test_samples_that_agree_have_a_pvalue_though_their_order_is_unexplained():
    X = itl.datasets.load_iris().data  # sorted by species, which is not a column
    with pytest.warns(UserWarning, match="cannot answer.*block_size=1"):
        found = itl.two_sample_test(X[::2], X[1::2], n_permutations=99, random_state=0)
    assert found.pvalue > 0.5


def test_blocks_that_were_only_asked_for_do_not_excuse_a_missed_condition():
    rng = np.random.default_rng(0)
    z, (a, b) = rng.uniform(-2, 2, (200, 3)), 0.3 * rng.normal(size=(2, 200))
    wave = 2 * np.sin(3 * z).prod(axis=1)
    with pytest.warns(UserWarning, match="more detail than the regression"):
        assert np.isnan(run(wave + a, wave + b, given=itl.gram(z), block_size=2).pvalue)


def test_a_drift_whose_windows_hold_one_row_of_each_class_is_refused():
    day, noise = np.arange(700), np.random.default_rng(0).normal(size=(2, 700))
    x = day / 100 + noise[0]
    with pytest.warns(UserWarning, match="cannot answer"):
        assert np.isnan(run(x, x + noise[1], given=itl.gram(day % 7, "label")).pvalue)


def test_no_row_leaves_its_class_when_groups_differ_in_their_shares_of_classes():
    rng = np.random.default_rng(0)
    classes = np.array([0, 0, 1] * 10 + [1, 0, 1] * 10)
    A, B = (itl.gram(x)._factor for x in rng.normal(size=(2, 60)))
    plan = plan_study(A, B, Labels(classes), np.arange(60) // 3, None, rng)
    assert np.all(classes[plan.design.draw(20, rng)] == classes)


def test_rows_that_blocks_leave_out_are_reported():
    X, Y = np.split(np.random.default_rng(0).normal(size=1100), [100])
    found = itl.two_sample_test(X, Y, block_size=60, n_permutations=19, random_state=0)
    assert "rows are left out" in found.shuffles
