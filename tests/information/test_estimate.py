import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import itlbook as itl
from itlbook.information._estimate import quadrature

N = 400
RNG = np.random.default_rng(0)
PLANE, CLOUD = RNG.normal(size=(N, 2)), RNG.normal(size=(N, 8))
CLASSES = np.digitize(PLANE[:, 0] + RNG.normal(size=N), [0.5])
SMOOTH, ROUGH = itl.gram(PLANE, sigma=2.0), itl.gram(CLOUD, sigma=2.0)
LABELS = itl.gram(CLASSES, "label")


def estimate(A, **options):
    return itl.estimate_entropy(A, **{"random_state": 0} | options)


def holds(S, exact, tol=0.02):
    return S.low <= exact <= S.high and max(S.high - S.value, S.value - S.low) <= tol


def nearly_holds(S, exact, tol=0.02):
    """For one 95% interval, which may miss: coverage has a test of its own."""
    return abs(S.value - exact) <= S.high - S.low <= 2 * tol


@pytest.mark.parametrize("alpha", [0, 0.5, 1, 2, np.inf])
def test_small_matrices_are_solved_exactly(alpha):
    K3 = [[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]]
    for A in K3, [[2.0]], sparse.eye_array(20), SMOOTH * LABELS:
        bits = itl.entropy(A, alpha=alpha)
        assert estimate(A, alpha=alpha) == itl.Estimate(bits, bits, bits, 1.0, "exact")


def test_exact_shortcuts_serve_large_matrices():
    rng = np.random.default_rng(1)
    X, classes = rng.normal(size=(20_000, 5)), rng.integers(400, size=20_000)
    L = itl.gram(classes, "label")
    for A in L, itl.gram(X, "cosine"), itl.gram(X, sigma=2.0) * L:
        S = estimate(A)
        assert (S.value, S.method) == (itl.entropy(A), "exact")


@pytest.mark.parametrize("alpha", [0, 1, 2])
def test_the_exact_value_is_the_last_resort(alpha):
    K = itl.gram(np.random.default_rng(1).normal(size=(1001, 8)), sigma=2.0)
    assert estimate(K, alpha=alpha, tol=1e-9).method == "exact"


@pytest.mark.parametrize(("columns", "method"), [(2, "bounds"), (8, "quadrature")])
def test_the_route_follows_the_decay_of_the_spectrum(columns, method):
    K = itl.gram(np.random.default_rng(1).normal(size=(1800, columns)), sigma=2.0)
    S, exact = estimate(K, tol=0.1), estimate(K, method="exact")
    assert (S.method, exact.method) == (method, "exact")
    assert exact.value == pytest.approx(itl.entropy(np.asarray(K)), abs=1e-10)
    assert nearly_holds(S, exact.value, 0.1)


def test_the_exact_route_is_refused_beyond_the_limits():
    with pytest.raises(MemoryError, match=r"method='exact' takes .* Raise max_flops"):
        estimate(ROUGH, method="exact", max_memory="1MB")


def test_bounds_hold_the_closed_form_of_a_product_grid():
    # The Gram matrix of a grid is a Kronecker square, and entropy adds over those.
    x = np.linspace(0, 3, 150)
    grid = np.stack(np.meshgrid(x, x), axis=-1).reshape(-1, 2)
    values = np.linalg.eigvalsh(np.exp(-((x[:, None] - x) ** 2) / 2)) / len(x)
    values = values[values > 1e-15]
    S = estimate(itl.gram(grid, sigma=1.0), tol=1e-4)
    assert (S.method, S.confidence) == ("bounds", 1.0)
    assert holds(S, -2 * values @ np.log2(values), 1e-4)


class TestEachRoute:
    """By name, on matrices so small that the truth is cheap."""

    @pytest.mark.parametrize("alpha", [0.5, 1 - 1e-14, 1, 1.01, 2, 5, 2000, np.inf])
    def test_fast_decay_gives_proved_bounds(self, alpha):
        linear = itl.gram(CLOUD * np.arange(N)[:, None], "linear")
        for A in SMOOTH, SMOOTH * LABELS, SMOOTH**1.5, linear:
            S = estimate(A, alpha=alpha, method="bounds")
            assert (S.method, S.confidence) == ("bounds", 1.0)
            assert holds(S, itl.entropy(A, alpha=alpha))

    @pytest.mark.parametrize("alpha", [0.3, 0.5, 1 + 1e-14, 1, 1.01, 2, 5, 30])
    def test_slow_decay_gives_quadrature(self, alpha):
        S = estimate(ROUGH, alpha=alpha, tol=0.03, method="quadrature")
        assert (S.method, S.confidence) == ("quadrature", 0.95)
        assert nearly_holds(S, itl.entropy(ROUGH, alpha=alpha), 0.03)

    @pytest.mark.parametrize("alpha", [2000, np.inf])
    def test_the_highest_orders_come_from_the_largest_eigenvalue(self, alpha):
        S = estimate(ROUGH, alpha=alpha, method="quadrature")
        assert (S.method, S.confidence) == ("lanczos", 0.95)
        assert holds(S, itl.entropy(ROUGH, alpha=alpha))

    def test_quadrature_covers_the_exact_value_about_as_often_as_it_says(self):
        K = itl.gram(CLOUD[:250], sigma=1.5)
        exact = itl.entropy(K)
        runs = [
            estimate(K, tol=0.1, method="quadrature", random_state=seed)
            for seed in range(50)
        ]
        assert {S.method for S in runs} == {"quadrature"}
        assert sum(holds(S, exact, 0.1) for S in runs) >= 45

    @pytest.mark.parametrize("alpha", [0.5, 1, 1.01, 3, np.inf])
    def test_blocks_of_a_product_with_labels_are_recombined(self, alpha):
        S = estimate(ROUGH * LABELS, alpha=alpha, tol=0.1, method="quadrature")
        assert nearly_holds(S, itl.entropy(ROUGH * LABELS, alpha=alpha), 0.1)

    @pytest.mark.parametrize("alpha", [0.1, 0.5, 1, 3, np.inf])
    def test_bounds_hold_where_only_round_off_is_left(self, alpha):
        twins = np.repeat(PLANE[:8], N // 8, axis=0)
        for X in np.zeros(N), twins, twins + 1e-9 * PLANE, PLANE[:, 0] / 100:
            K = itl.gram(X, sigma=1.0)
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                S = estimate(K, alpha=alpha, tol=1e-15, method="bounds", max_flops=3e7)
            assert S.confidence == 1.0
            assert holds(S, itl.entropy(K, alpha=alpha), np.inf if alpha < 1 else 1e-6)

    def test_nothing_is_proved_of_a_matrix_not_known_to_be_psd(self):
        array = np.asarray(SMOOTH)
        custom = itl.gram(PLANE, lambda X, Y: np.exp(-cdist(X, Y, "sqeuclidean") / 8))
        for A in array, 1e200 * array, array.astype(np.float32), custom:
            S = estimate(A, method="bounds")
            assert (S.method, S.confidence) == ("unproved bounds", 0.95)
            assert holds(S, itl.entropy(SMOOTH))

    def test_quadrature_survives_running_out_of_directions(self):
        ones = np.ones((N, N))
        for A in ones, np.kron(np.eye(4), ones[:100, :100]), sparse.eye_array(N):
            S = estimate(A, alpha=0.5, tol=1e-3, method="quadrature")
            assert S.value == pytest.approx(itl.entropy(A, alpha=0.5), abs=1e-3)

    @pytest.mark.parametrize("method", ["bounds", "quadrature"])
    def test_an_indefinite_matrix_is_refused(self, method):
        hidden = np.eye(N)
        hidden[:3, :3] = [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
        for A in hidden, np.asarray(SMOOTH) ** 0.5 - 0.3 * np.asarray(ROUGH):
            with pytest.raises(ValueError, match="A is not positive semidefinite"):
                estimate(A, method=method)

    @pytest.mark.parametrize("alpha", [1, 1.5, 10])
    def test_single_precision_errs_by_less_than_its_allowance(self, alpha, monkeypatch):
        monkeypatch.setattr(
            quadrature.Quadrature, "flops", lambda *_: 1e8
        )  # one sketch
        single = estimate(ROUGH, alpha=alpha, tol=0.1, method="quadrature")
        allowance = quadrature.single_precision_error(N, 0)
        monkeypatch.setattr(quadrature, "single_precision_error", lambda *_: np.inf)
        double = estimate(ROUGH, alpha=alpha, tol=0.1, method="quadrature")
        assert single.low < double.low < double.high < single.high
        assert abs(single.value - double.value) < allowance / 10

    def test_order_zero_is_refused(self):
        with pytest.raises(ValueError, match=r"alpha=0 .* cannot be estimated"):
            estimate(ROUGH, alpha=0, max_memory="1MB")

    @pytest.mark.parametrize(("flops", "method"), [(1, "bounds"), (4e8, "quadrature")])
    def test_an_unreachable_tol_gives_a_wider_interval(self, flops, method):
        with pytest.warns(UserWarning, match="tol=1e-06 was not reached"):
            S = estimate(ROUGH, tol=1e-6, method="quadrature", max_flops=flops)
        assert S.method == method
        assert nearly_holds(S, itl.entropy(ROUGH), np.log2(N))

    def test_a_saturated_kernel_warns(self):
        K = itl.gram(CLOUD, sigma=0.01)
        with pytest.warns(itl.SaturationWarning):
            assert holds(estimate(K, method="quadrature"), np.log2(N), 1e-3)
        with pytest.warns(itl.SaturationWarning, match="kernel of B"):
            itl.estimate_mutual_information(SMOOTH, K, random_state=0)

    def test_the_seed_alone_fixes_the_result(self):
        options = {"tol": 0.1, "method": "quadrature", "max_memory": "2MB"}
        S = estimate(ROUGH, **options)
        assert pickle.loads(pickle.dumps(S)) == estimate(ROUGH, **options)
        assert estimate(ROUGH, **options, random_state=1) != S
        del options["max_memory"]
        assert estimate(ROUGH, **options, n_jobs=2) == estimate(ROUGH, **options)

    def test_progress_is_shown_only_on_request(self, capsys):
        estimate(ROUGH, tol=0.1, method="quadrature")
        assert capsys.readouterr().err == ""
        estimate(ROUGH, tol=0.1, method="quadrature", progress=True)
        assert "Lanczos step" in capsys.readouterr().err

    @pytest.mark.parametrize("alpha", [1, 1.01, 3])
    def test_mutual_information_is_proved_if_every_term_is(self, alpha):
        for B in LABELS, itl.gram(PLANE[:, 0] ** 2, sigma=8.0):
            S = itl.estimate_mutual_information(
                SMOOTH, B, alpha=alpha, method="bounds", random_state=0
            )
            assert (S.method, S.confidence) == ("bounds", 1.0)
            assert holds(S, itl.mutual_information(SMOOTH, B, alpha=alpha))

    def test_mutual_information_covers_the_sum_of_three_errors(self):
        A, B = itl.gram(CLOUD[:200, :6], sigma=2), itl.gram(CLOUD[:200, 2:], sigma=2)
        exact = itl.mutual_information(A, B)
        runs = [
            itl.estimate_mutual_information(
                A, B, tol=0.2, method="quadrature", random_state=seed
            )
            for seed in range(10)
        ]
        assert {S.confidence for S in runs} == {0.95}
        assert sum(holds(S, exact, 0.2) for S in runs) >= 9


@pytest.mark.parametrize(
    ("n", "d", "size", "method"),
    [(1100, 12, 7e6, "quadrature"), (20_000, 2, 4e6, "bounds"), (500, 5, 7e6, "exact")],
)
def test_max_memory_is_respected(n, d, size, method):
    K = itl.gram(np.random.default_rng(0).normal(size=(n, d)), sigma=2.0)
    tracemalloc.start()
    try:
        S = estimate(K, tol=0.1, max_memory=size, n_jobs=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert S.method == method
    assert peak <= size


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("alpha", -1),
        ("alpha", [1, 2]),
        ("tol", 0),
        ("method", "quick"),
        ("method", "sampling"),
        ("tol", np.nan),
        ("max_memory", "plenty"),
        ("max_memory", "1kB"),
        ("max_flops", -1),
        ("n_jobs", 0),
        ("random_state", "seed"),
    ],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises((TypeError, ValueError), match=option):
        estimate(SMOOTH, **{option: value})
    with pytest.raises((TypeError, ValueError), match=option):
        itl.estimate_mutual_information(SMOOTH, LABELS, **{option: value})


def test_bad_matrices_are_refused():
    with pytest.raises(ValueError, match="data table"):
        estimate(PLANE)
    with pytest.raises(ValueError, match="same samples"):
        itl.estimate_mutual_information(SMOOTH, np.eye(3))
    with pytest.raises(ValueError, match="normalize_gram"):
        itl.estimate_mutual_information(SMOOTH, itl.gram(PLANE, "linear"))


@pytest.mark.filterwarnings("ignore:tol=.* was not reached")
def test_a_random_interval_has_width_though_few_samples_decide_the_entropy():
    K = itl.gram(np.repeat(np.arange(548.0), [3] + [2] * 50 + [1] * 497), sigma=0.1)
    exact = np.log2((3**12 + 50 * 2**12 + 497) / 600**12) / -11
    found = [
        estimate(K, alpha=12, tol=0.3, max_memory="2.8MB", random_state=seed)
        for seed in range(50, 56)
    ]
    assert exact == pytest.approx(8.2959, abs=1e-4)
    assert all(S.method == "quadrature" and S.high - S.low > 1e-3 for S in found)
    assert sum(S.low <= exact <= S.high for S in found) >= 5


@pytest.mark.parametrize("kernel", ["hellinger", "heat"])
def test_max_memory_overrides_the_general_budget(kernel, monkeypatch):
    K = itl.gram(np.abs(CLOUD), kernel, t=0.5)
    exact = itl.entropy(K)
    monkeypatch.setenv("ITLBOOK_MAX_MEMORY", "100kB")
    assert itl.estimate_entropy(K, max_memory="2GB").value == exact
    with pytest.raises(MemoryError, match="max_memory"):
        itl.estimate_entropy(K)
