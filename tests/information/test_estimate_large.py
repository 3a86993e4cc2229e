"""The routes for many samples, tried on few enough that the truth is known."""

import re
import warnings
from dataclasses import astuple

import numpy as np
import pytest
from scipy import sparse

import itlbook as itl
from itlbook._operator.matrix import Operator
from itlbook._operator.products import single_tiles
from itlbook._operator.roots import Root
from itlbook.datasets import load_definitions
from itlbook.information._estimate import quadrature
from itlbook.information._estimate.subspace import Preconditioner, Subspace

X = load_definitions().data[:1200].astype(np.float64)
K = itl.gram(X, sigma=0.7)


@pytest.fixture
def few_are_preconditioned(monkeypatch):
    monkeypatch.setattr(quadrature, "_FEWEST_TO_PRECONDITION", 0)


@pytest.mark.parametrize("alpha", [0.3, 1, 1.5])
def test_the_two_rules_bracket_in_any_subspace_that_holds_the_probes(alpha):
    def f(x):
        x = np.maximum(x, 1e-300)
        return x * np.log(x) if alpha == 1 else x**alpha

    rng, A = np.random.default_rng(0), np.asarray(K)[:100, :100] / 100
    probes, (values, vectors) = rng.normal(size=(3, 100)), np.linalg.eigh(A)
    truth = (probes @ vectors) ** 2 @ f(values)
    space, gaps = Subspace(lambda V: V @ A, probes, 93, rng, krylov=False), []
    space.extend(probes.copy())
    assert space.probe_image() == pytest.approx(probes @ A)
    for _ in range(3):
        space.extend(rng.normal(size=(30, 100)))
        gauss, radau = (weights @ f(nodes) for nodes, weights in space.rules())
        assert np.all((gauss - truth) * (radau - truth) < 0)
        gaps.append(np.abs(gauss - radau))
    assert np.all(np.diff(gaps, axis=0) < 0)


@pytest.mark.parametrize("alpha", [0.5, 1, 1.01, 1.7])
@pytest.mark.usefixtures("few_are_preconditioned")
def test_preconditioned_quadrature_finds_the_entropy_of_embeddings(alpha, monkeypatch):
    guided, start = [], Preconditioner.start
    monkeypatch.setattr(
        Preconditioner, "start", lambda *a: guided.append(1) or start(*a)
    )
    S = itl.estimate_entropy(
        K, alpha=alpha, tol=0.04, method="quadrature", random_state=0
    )
    assert guided
    assert abs(S.value - itl.entropy(K, alpha=alpha)) <= S.high - S.low <= 0.08


@pytest.mark.usefixtures("few_are_preconditioned")
def test_preconditioned_quadrature_covers():
    A = itl.gram(X[:1024, :40])
    exact = itl.entropy(A)
    runs = [
        itl.estimate_entropy(A, tol=0.04, method="quadrature", random_state=s)
        for s in range(15)
    ]
    assert {S.method for S in runs} == {"quadrature"}
    assert sum(S.low <= exact <= S.high for S in runs) >= 13


@pytest.mark.parametrize(
    "G",
    [
        K,
        K**2.5 * itl.gram(X[:, :3] + 1e4, sigma=[0.1, 0.2, 0.3]),
        K * itl.gram(X[:, :9] * 1e30, "linear"),
        itl.gram(np.abs(X), "hellinger", t=0.2),
    ],
)
def test_single_precision_tiles_are_the_correlations(G):
    rows = np.arange(0, 1200, 7)
    wanted = np.asarray(itl.normalize_gram(G))[np.ix_(rows, rows)]
    tile = single_tiles(Operator.of(G._factor, "G").take(rows))(
        slice(100), slice(50, None)
    )
    assert tile == pytest.approx(wanted[:100, 50:], abs=2e-5)


def test_single_precision_tiles_are_refused_where_they_would_be_wrong():
    far = itl.gram(np.vstack([X, X[:1] + 100]), sigma=0.7)
    for G in far, itl.gram(X, "laplacian"), itl.gram(sparse.csr_array(X)):
        assert single_tiles(Operator.of(G._factor, "G")) is None


@pytest.mark.parametrize(
    "G",
    [
        itl.gram(X[:, :50], sigma=0.2),
        itl.gram(np.repeat(X[:200, :9], 3, axis=0), sigma=1e-3),
        itl.gram(X * np.geomspace(1e-2, 1e2, 1200)[:, None], "linear") ** 2,
    ],
)
def test_sampling_covers_order_two(G):
    A = np.asarray(G)
    exact = -np.log2(np.sum(A**2) / np.trace(A) ** 2)
    options = {"alpha": 2, "tol": 0.1, "method": "sampling", "max_memory": "8MB"}
    runs = [itl.estimate_entropy(G, **options, random_state=s) for s in range(20)]
    assert {(S.method, S.confidence) for S in runs} == {("sampling", 0.95)}
    assert max(S.high - S.low for S in runs) <= 0.2
    assert sum(S.low <= exact <= S.high for S in runs) >= 18


def test_a_tol_out_of_reach_is_announced_before_the_work_is_spent(monkeypatch):
    many = itl.gram(np.random.default_rng(0).normal(size=(300_000, 20)), sigma=3.0)
    ranks, sweep = [], Root.sweep
    monkeypatch.setattr(
        Root, "sweep", lambda F, **o: ranks.append(F.width) or sweep(F, **o)
    )
    monkeypatch.setattr(quadrature.Quadrature, "run", None)
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(UserWarning, match=r"tol=0.02 looks out of reach.*max_flops=\d"),
    ):
        itl.estimate_entropy(many, max_flops=1e11)
    assert sum(len(many) * r * (2 * r + 400) for r in ranks) < 1e11 / 4


@pytest.mark.parametrize("limits", [{"max_flops": 1e8}, {"max_memory": "1MB"}])
def test_what_it_says_it_would_take_is_enough(limits):
    G = itl.gram(X[:, :20])
    with pytest.warns(UserWarning, match="To reach that tol, try") as caught:
        itl.estimate_entropy(G, tol=0.05, **limits, random_state=0)
    advised = re.findall(r"(max_\w+)='?([\d.e+]*\d(?: .B)?)", str(caught[0].message))
    limits |= {k: v if v.endswith("B") else float(v) for k, v in advised}
    value, low, high, *_ = astuple(
        itl.estimate_entropy(G, tol=0.05, **limits, random_state=0)
    )
    assert abs(value - itl.entropy(G)) <= high - low <= 0.1
