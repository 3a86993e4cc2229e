import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import itlbook as itl
from itlbook.inference._regression import Smoother


def pvalue(x, y, C, kernel="gaussian", **options):
    options = {"n_permutations": 99, "random_state": 0} | options
    A, B = itl.gram(x, kernel), itl.gram(y, kernel)
    return itl.independence_test(A, B, given=C, **options).pvalue


def test_labels_give_the_exact_test_of_the_one_stratum_that_varies():
    a = np.r_[np.repeat([0, 1], 8), [0] * 20]
    b = np.r_[np.repeat([0, 1, 0, 1], [6, 2, 2, 6]), [0] * 20]
    C = itl.gram(np.arange(36) < 16, "label")
    exact = stats.fisher_exact([[6, 2], [2, 6]]).pvalue
    for given in C, np.asarray(C):
        found = pvalue(a, b, given, "label", n_permutations=1999)
        assert found == pytest.approx(exact, abs=0.025)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "table"])
def test_additive_ripples_are_resolved(kernel):
    rng, pvalues = np.random.default_rng(0), []
    for link in 0, 0, 0, 0, 1:
        z, (a, b) = rng.uniform(-2, 2, (150, 2)), 0.3 * rng.normal(size=(2, 150))
        x, y = np.sin(5 * z).sum(axis=1) + np.array([a, b + link * a])
        C = itl.gram(pd.DataFrame(z), "table") if kernel == "table" else itl.gram(z)
        pvalues.append(pvalue(x, y, C, kernel))
    assert min(pvalues[:4]) > pvalues[4] == 0.01


def test_a_condition_that_the_regression_misses_gets_no_pvalue():
    rng = np.random.default_rng(0)
    z = rng.uniform(-2, 2, (200, 3))
    x, y = 2 * np.sin(3 * z).prod(axis=1) + 0.3 * rng.normal(size=(2, 200))
    with pytest.warns(UserWarning, match="cannot answer.* follow given in more detail"):
        assert np.isnan(pvalue(x, y, itl.gram(z)))


def test_a_fine_effect_on_one_variable_alone_gets_a_pvalue():
    rng = np.random.default_rng(0)
    z = rng.uniform(-2, 2, (200, 2))
    x, _ = 2 * np.sin(7 * z).prod(axis=1) + 0.3 * rng.normal(size=(2, 200))
    assert pvalue(x, z[:, 0] + rng.normal(size=200), itl.gram(z)) > 0.01


@pytest.mark.filterwarnings("ignore:The test cannot answer")
def test_one_variable_that_the_regression_captures_is_usually_enough():
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(8):
        z, (a, b) = rng.uniform(-2, 2, (200, 3)), rng.normal(size=(2, 200))
        missed = 2 * np.sin(3 * z).prod(axis=1) + 0.3 * a
        pvalues.append(pvalue(missed, z[:, 0] + b, itl.gram(z)))
    assert np.sum(np.array(pvalues) > 0.01) >= 5


def series(rng, shape):
    return signal.lfilter([0.6], [1, -0.8], rng.normal(size=shape), axis=0)


@pytest.mark.parametrize("design", ["series", "sorted", "groups", "idle columns"])
def test_no_design_hides_a_missed_condition(design):
    rng, groups = np.random.default_rng(0), None
    z, noise = rng.uniform(-2, 2, (300, 3)), rng.normal(size=(300, 2))
    if design == "series":
        z, noise = series(rng, (300, 3)), series(rng, (300, 2))
    elif design == "sorted":
        z = z[z[:, 0].argsort()]
    elif design == "groups":
        groups = np.arange(300) // 4
        noise += rng.normal(size=(75, 2))[groups]
    x, y = 2 * np.sin(3 * z).prod(axis=1) + 0.3 * noise.T
    if design == "idle columns":
        x, y = (np.c_[rng.normal(size=(300, 3)), v] for v in (x, y))
    with pytest.warns(UserWarning, match="follow given in more detail"):
        assert np.isnan(pvalue(x, y, itl.gram(z), groups=groups))


@pytest.mark.filterwarnings("ignore:.*no blocks are long enough")
def test_autocorrelation_along_a_clock_is_no_missed_condition():
    rng, time = np.random.default_rng(0), np.arange(150.0)
    for _ in range(8):
        a, b = series(rng, (150, 2)).T
        assert pvalue(time / 40 + a, time / 40 + a + b / 2, itl.gram(time)) <= 0.05


@pytest.mark.filterwarnings("ignore:The test cannot answer")
def test_a_ripple_along_any_direction_is_resolved():
    rng, pvalues = np.random.default_rng(0), []
    for link in [0] * 5 + [1] * 3:
        z, (a, b) = rng.normal(size=(200, 3)), 0.3 * rng.normal(size=(2, 200))
        wave = np.sin(6 * z @ stats.uniform_direction.rvs(3, random_state=rng))
        pvalues.append(pvalue(wave + a, wave + b + link * a, itl.gram(z)))
    assert np.sum(np.array(pvalues[:5]) > 0.05) >= 3
    assert pvalues[5:].count(0.01) >= 2


@pytest.mark.filterwarnings("ignore:The test cannot answer")
def test_samples_that_differ_only_in_a_rippled_risk_do_not_differ_given_it():
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(10):
        z, (a, b) = rng.normal(size=(200, 3)), 0.3 * rng.normal(size=(2, 200))
        risk = np.sin(3 * z).sum(axis=1)
        x, given = ((v[risk > b], v[risk <= b]) for v in (risk + a, z))
        test = itl.two_sample_test(*x, given=given, n_permutations=39, random_state=0)
        pvalues.append(test.pvalue)
    assert np.sum(np.array(pvalues) > 0.05) >= 6


def test_dependence_under_a_far_stronger_common_cause_is_found():
    z, w, a, b = np.random.default_rng(0).normal(size=(4, 150))
    C = itl.gram(np.c_[z, w])
    assert pvalue(z + w + 0.1 * a, z + w + 0.1 * (a + b), C) == 0.01
    assert pvalue(z + w + 0.1 * a, z + w + 0.1 * (a**2 + b), C) == 0.01


def test_dependence_that_changes_sign_with_the_third_variable_is_found():
    z, x, noise = np.random.default_rng(0).normal(size=(3, 120))
    y = np.sign(z) * x + noise
    frame = pd.DataFrame({"idle": noise[::-1], "side": np.where(z > 0, "a", "b")})
    for C in itl.gram(z), itl.gram(z > 0, "label"), itl.gram(frame, "table"):
        assert pvalue(x, y, C) == 0.01


def test_dependence_in_a_small_and_distant_class_is_found():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    rare = np.arange(100) % 5 == 0
    x, y = 1000 * rare + a, 1000 * rare + np.where(rare, a, b)
    assert pvalue(x, y, itl.gram(rare, "label")) == 0.01


def test_a_function_of_a_discrete_variable_depends_on_nothing_given_it():
    rng = np.random.default_rng(0)
    z = rng.integers(4, size=60)
    for C in itl.gram(z, "label"), itl.gram(z):
        assert pvalue(z**2, z + rng.normal(size=60), C) == 1


def test_a_constant_holds_nothing_fixed():
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    assert pvalue(x, x + noise, itl.gram(np.ones(60))) == 0.01


def test_no_bandwidth_matters():
    z, a, b = np.random.default_rng(0).normal(size=(3, 80))
    results = [
        itl.independence_test(
            itl.gram(z + a, sigma=s),
            itl.gram(z + b, sigma=1 / s),
            given=itl.gram(z, sigma=s),
            n_permutations=99,
            random_state=0,
        )
        for s in (0.01, 3.0)
    ]
    assert results[0].statistic == pytest.approx(results[1].statistic, abs=0.01)
    assert results[0].method == "adaptive"


def test_inflation_is_the_ratio_of_variances():
    rng, n = np.random.default_rng(0), 30
    vectors = np.linalg.qr(np.c_[np.ones(n), rng.normal(size=(n, 15))])[0][:, 1:]
    smoother = Smoother(vectors, np.linspace(0.5, 1, 15))
    noise = rng.normal(size=(2, n, 20_000))
    a, b = (e - e.mean(axis=0) - smoother.fitted(e) for e in noise)
    shuffled = rng.permuted(b, axis=0)
    ratio = (a * b).sum(axis=0).var() / (a * shuffled).sum(axis=0).var()
    assert smoother.inflation(np.zeros(n, int)) == pytest.approx(ratio, rel=0.05)


def test_strata_of_one_sample_each_are_refused_and_many_such_warn():
    x = np.arange(30.0)
    names = itl.gram(x, "label")
    for C in names, np.eye(30), names * itl.gram(x), itl.gram(x) * np.eye(30):
        with pytest.raises(ValueError, match="all rows are alone in their class"):
            pvalue(x, x, C)
    with pytest.warns(UserWarning, match="20 of the 30 rows are alone"):
        pvalue(x, x, itl.gram(np.minimum(x, 20), "label"))


def test_given_is_checked_like_the_others():
    x = np.arange(3.0)
    with pytest.raises(ValueError, match="given has 4"):
        pvalue(x, x, np.eye(4))
    with pytest.raises(ValueError, match=r"given must be a square.*gram\(X\)"):
        pvalue(x, x, x)
    with pytest.raises(ValueError, match="given is not positive semidefinite"):
        pvalue(x, x, [[1, 1, 0], [1, 1, 1], [0, 1, 1]])


def pvalue_given(x, y, z):
    A, B, C = map(itl.gram, (x, y, z))
    return itl.independence_test(
        A, B, given=C, n_permutations=39, random_state=0
    ).pvalue


@pytest.mark.filterwarnings("ignore:The test cannot answer")
@pytest.mark.parametrize("normal", [[1, 0], [1, -0.7]])
def test_an_edge_that_both_variables_follow_is_no_dependence(normal):
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(5):
        z, (a, b) = rng.uniform(-2, 2, (200, 2)), 0.1 * rng.normal(size=(2, 200))
        cause = 2 * (z @ normal > 0.3) + z[:, 1]
        pvalues.append(pvalue_given(cause + a, cause + b, z))
    assert np.sum(np.array(pvalues) > 0.05) >= 3


def test_rare_events_that_occur_together_are_no_missed_pattern():
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(5):
        z, shared, own = rng.normal(size=(3, 200))
        x, y = shared + 0.3 * z > 1.8, shared + 0.5 * own + 0.3 * z > 1.8
        pvalues.append(pvalue_given(x, y, z))
    assert np.median(pvalues) <= 0.05
