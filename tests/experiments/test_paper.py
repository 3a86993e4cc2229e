"""The protocols behind the paper's figures and table."""

import json
from datetime import date

import joblib
import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.model_selection import RepeatedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from threadpoolctl import threadpool_info, threadpool_limits

import itlbook as itl
from itlbook import experiments
from itlbook.experiments import faces, order
from itlbook.experiments._running import run_tasks

WINE = itl.datasets.load_wine(return_X_y=True)
PLAIN = {"Euclidean": FunctionTransformer()}
PROCESSES = {"backend": "loky", "inner_max_num_threads": 2}


def test_errors_are_those_of_plain_cross_validation_on_shared_folds():
    methods = PLAIN | {"copy": FunctionTransformer(np.copy)}
    result = experiments.fig2a(methods, n_runs=3, seed=5)
    scores = cross_val_score(
        make_pipeline(StandardScaler(), KNeighborsClassifier(4)),
        *WINE,
        cv=RepeatedKFold(n_splits=2, n_repeats=3, random_state=5),
    )
    runs = 1 - scores.reshape(3, 2).mean(axis=1)
    np.testing.assert_allclose(result.errors[0, 0], runs)
    assert result.stderr[0, 0] == pytest.approx(runs.std(ddof=1) / np.sqrt(3))
    assert not np.any(result.minus("copy"))

    # Nadeau and Bengio's interval is Student's, widened by √(1 + J n_test / n_train).
    low, high = stats.ttest_1samp(scores, 0).confidence_interval()
    assert result.margin[0, 0] == pytest.approx((high - low) / 2 * np.sqrt(1 + 6))


def test_the_interval_finds_no_difference_between_equally_good_methods():
    """Each sees one of two features, which are equally useful in the population."""
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    samples = {i: (rng.normal(size=(60, 2)) + y[:, None], y) for i in range(40)}
    methods = {
        "first": FunctionTransformer(lambda X: X[:, :1]),
        "second": FunctionTransformer(lambda X: X[:, 1:]),
    }
    result = experiments.fig2a(methods, datasets=samples, n_runs=5)
    gap, margin = result.minus("first")
    assert np.sum(abs(gap[:, 1]) > margin[:, 1]) <= 5  # 2 are expected
    naive = stats.ttest_rel(result.errors[:, 0], result.errors[:, 1], axis=1)
    assert np.sum(naive.pvalue < 0.05) >= 12


def test_a_real_difference_is_marked():
    methods = PLAIN | {"line": PCA(1)}
    result = experiments.fig2a(methods, datasets={"Wine": WINE})
    *_, best, worse = repr(result).splitlines()
    assert ("†" in best, "†" in worse) == (False, True)


@pytest.mark.parametrize("count", [1, 8, 23])
def test_any_number_of_methods_is_tabled_drawn_and_saved(count, tmp_path):
    methods = {
        f"m{i}" + " with a long name" * (i % 3): GaussianRandomProjection(2)
        for i in range(count)
    }
    result = experiments.fig2a(methods, datasets={"Mine": WINE}, n_runs=1)
    methods["m0"].set_params(n_components=5)  # too late to be recorded
    assert "±" not in repr(result), "one run gives no interval"
    figure = result.plot()
    figure.draw_without_rendering()
    [ax] = figure.axes
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(
        100 * result.mean[0]
    )
    names = ax.get_yticklabels()
    assert [name.get_text() for name in names] == list(methods)
    assert all(name.get_window_extent().x0 >= 0 for name in names)
    assert len(result.plot_differences("m0").axes[0].get_yticks()) == count - 1
    table, record, _ = result.save(tmp_path)
    assert len(table.read_text().splitlines()) == 1 + count
    settings = json.loads(record.read_bytes())["settings"]
    assert settings["methods"]["m0"]["n_components"] == 2
    assert (settings["n_runs"], settings["datasets"]) == (1, {"Mine": [178, 13]})


def test_the_seed_reaches_a_step_within_a_pipeline():
    methods = {"random": make_pipeline(GaussianRandomProjection(2))}
    first, again = (
        experiments.fig2a(methods, datasets={"Wine": WINE}, n_runs=2) for _ in range(2)
    )
    np.testing.assert_array_equal(first.folds, again.folds)


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b", "c"],
        [-5, 0, 10**20],
        [1, "1", b"1"],
        [date(2020, 1, day) for day in (1, 2, 3)],
    ],
)
def test_labels_of_any_type_give_the_same_result(labels):
    X, y = (part[::4] for part in WINE)
    named = [labels[code] for code in y]
    both = {"codes": (X, y), "names": (X.tolist(), named)}
    result = experiments.fig2a(PLAIN, datasets=both, n_runs=2)
    np.testing.assert_array_equal(*result.folds)
    plane = experiments.fig2b(X, named)
    assert [row[1] for row in plane.sheet().rows] == named


def test_frames_go_in_and_come_out():
    pd = pytest.importorskip("pandas")
    X, y = (part[::-4] for part in WINE)
    frame = pd.DataFrame(X), pd.Series(y + 0.5, dtype="category")
    both = {"array": (X, y), "frame": frame}
    table = experiments.fig2a(PLAIN, datasets=both, n_runs=2).to_frame()
    assert list(table.dataset) == list(both)
    assert table.error[0] == table.error[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: experiments.fig2a([PCA()]), "methods must map"),
        (lambda: experiments.fig2a(datasets=WINE), "datasets must map"),
        (lambda: experiments.fig2a(datasets={"M": (WINE[0], [0, 1])}), "'M' has 178"),
        (lambda: experiments.fig2a(n_runs=0), "n_runs"),
        (lambda: experiments.fig2b(WINE[0]), "both X and y"),
        (lambda: experiments.fig2b(WINE[0], [0] * 178), "only one class"),
        (lambda: experiments.fig2b(WINE[0][:, :1], WINE[1]), "2 columns"),
        (lambda: experiments.fig3(seed=None), "seed"),
        (lambda: experiments.table1(alphas=[]), "alpha"),
        (lambda: experiments.table1(n_starts=0), "n_starts"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("alphas", [[5, 1.5, 1.01], [1.7]])
def test_table1_is_drawn_from_its_own_orders_and_starts(alphas):
    result = experiments.table1(alphas=alphas, n_starts=3, seed=4, n_samples=60)
    X, y = itl.datasets.make_stripes(60, random_state=4)
    counts = []
    for alpha in alphas:
        fits = [
            order.paper_learner(alpha=alpha, random_state=int(start)).fit(X, y)
            for start in np.random.SeedSequence(4).generate_state(3)
        ]
        leading = [np.linalg.svd(fit.components_)[2][0] for fit in fits]
        counts.append(sum(abs(across) > abs(up) for across, up in leading))
    expected = [(a, n, 3 - n) for a, n in zip(alphas, counts, strict=True)]
    assert result.sheet().rows == expected
    assert "seed 4, n_samples=60." in repr(result)
    header, horizontal, vertical, *published = result.summary()[1]
    assert (
        list(zip(map(float, header[1:]), horizontal[1:], vertical[1:], strict=True))
        == expected
    )
    assert [row[1:] for row in published] == ([[1, "", 58]] if 5 in alphas else [])
    drawn = result.plot().axes[0].lines[0].get_xydata()
    np.testing.assert_allclose(drawn, sorted((a, 100 * n / 3) for a, n, _ in expected))


def test_the_plane_takes_many_classes_in_any_order():
    y = np.arange(90) % 45
    result = experiments.fig2b(np.random.default_rng(0).normal(size=(90, 3)), y)
    axes = {ax.get_title(): ax for ax in result.plot().axes}
    assert len(axes["Your data, projected to a plane"].collections) == 45
    shown = axes["Label kernel $L$"].images[0].get_array()
    np.testing.assert_array_equal(shown, np.kron(np.eye(45), np.ones((2, 2))))


def test_the_inverse_covariance_metric_survives_a_constant_column():
    X, _ = itl.datasets.load_ionosphere(return_X_y=True)
    white = experiments.paper_methods()["Inverse covariance"].fit_transform(X)
    gap = X[0] - X[1]
    expected = gap @ np.linalg.pinv(np.cov(X.T)) @ gap
    assert np.sum((white[0] - white[1]) ** 2) == pytest.approx(expected)


@pytest.fixture
def processes():
    """joblib starts new ones whenever their settings change."""
    with joblib.parallel_config(**PROCESSES):
        yield


@pytest.mark.usefixtures("processes")
def test_results_do_not_depend_on_the_number_of_processes():
    alone, shared, reseeded = (
        experiments.table1(n_samples=20, n_starts=1, seed=seed, n_jobs=n_jobs).metrics
        for seed, n_jobs in [(0, 1), (0, 2), (1, 1)]
    )
    np.testing.assert_array_equal(alone, shared)
    assert not np.allclose(alone, reseeded)


@pytest.mark.parametrize(
    ("n_jobs", "config"),
    [(1, {}), (2, {"backend": "threading"}), (2, PROCESSES)],
)
def test_tasks_run_on_one_thread_where_two_are_allowed(n_jobs, config):
    def counts():
        return {pool["num_threads"] for pool in threadpool_info()}

    with threadpool_limits(2), joblib.parallel_config(**config):
        assert counts() == {2}
        seen = run_tasks(
            counts, [(), ()], n_jobs=n_jobs, progress=False, description=""
        )
        assert seen == [{1}, {1}]
        assert counts() == {2}


# A failure ends the processes, so this comes after the tests that share them.
@pytest.mark.usefixtures("processes")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_method_that_fails_is_named_with_its_data_set(n_jobs):
    methods = PLAIN | {"Wide PCA": PCA(5)}  # too wide for Balance Scale and Iris
    with pytest.raises(ValueError, match=r"'Wide PCA' failed on .* '(Balance|Iris)"):
        experiments.fig2a(methods, datasets=None, n_runs=1, n_jobs=n_jobs)


def test_horizontal_means_a_leading_singular_vector_within_45_degrees():
    A = np.random.default_rng(0).normal(size=(50, 1, 2, 2))
    leading = np.linalg.svd(A)[0][..., 0]
    expected = np.sum(abs(leading[..., 0]) > abs(leading[..., 1]), axis=1)
    result = order.Directions([1.0] * 50, A @ A.swapaxes(2, 3), {})
    np.testing.assert_array_equal(result.horizontal, expected)


def test_the_landscape_is_the_objective_that_the_learner_minimises():
    X, y = itl.datasets.make_stripes(40, random_state=0)
    learner = order.paper_learner(alpha=2.0, max_iter=3, random_state=0).fit(X, y)
    u, v = order.disc_coordinates(learner.components_.T @ learner.components_)
    bits = order.landscape(X, y, [1, 2], [0, np.hypot(u, v)], [np.arctan2(v, u) / 2])
    assert bits[1, 1, 0] == pytest.approx(learner.loss_curve_[-1], abs=1e-4)


def test_faces_are_rescaled_without_changing_their_shape():
    X = np.random.default_rng(0).normal(size=(6, 30))
    Z = faces.paper_model()[:-1].fit_transform(X)
    assert Z.shape == (6, 5)
    assert Z.var(axis=0).mean() == pytest.approx(1)
    centred = X - X.mean(axis=0)
    np.testing.assert_allclose(
        Z @ Z.T / np.sum(Z**2), centred @ centred.T / np.sum(centred**2)
    )


def test_no_face_is_tested_on_its_own_copy():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(40, 5)), (8, 1)), np.tile(np.arange(40) % 4, 8)
    assert faces.held_out_accuracy(X, y, PLAIN)["Euclidean"] < 0.5


def test_a_point_is_not_its_own_neighbour():
    points = np.array([[0.0], [1.0], [50.0], [51.0]])
    mixed, clustered = (
        faces.Projection("", points, np.array(classes), [0, 1], {"sigma": 2**0.5})
        for classes in ([0, 1, 0, 1], [0, 0, 1, 1])
    )
    assert mixed.accuracy == 0
    assert (clustered.accuracy, clustered.alignment) == pytest.approx((1, 1))
