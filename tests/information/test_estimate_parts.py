"""The mathematics inside the estimates, each piece against its definition."""

import numpy as np
import pytest
from scipy import linalg

import itlbook as itl
from itlbook._core.parallel import Workers
from itlbook._operator.matrix import Operator
from itlbook._operator.products import Multiplier
from itlbook.information._estimate.bounds import extreme_entropies
from itlbook.information._estimate.interval import Interval, direct_sum, total
from itlbook.information._estimate.subspace import Subspace

ORDERS = [0.5, 1, 1.005, 2.5, np.inf]
N = 150
K = itl.gram(np.random.default_rng(0).normal(size=(N, 4)), sigma=1.5)
A = np.asarray(K) / N


@pytest.mark.parametrize("alpha", ORDERS)
def test_the_extreme_spectra_are_those_worked_by_hand(alpha):
    peaked, flat = [0.7, 0.2, 0.1], [0.5, 0.2, 0.15, 0.15]
    wanted = [itl.entropy(np.diag(p), alpha=alpha) for p in (peaked, flat)]
    found = extreme_entropies(np.array([0.5, 0.2, 0.1]), 4, alpha)
    assert found == pytest.approx(wanted, abs=1e-12)


@pytest.mark.parametrize("alpha", ORDERS)
def test_any_way_of_adding_the_missing_mass_lies_between_the_extremes(alpha):
    rng = np.random.default_rng(0)
    for _ in range(40):
        p = np.sort(rng.dirichlet(np.full(6, 0.5)))[::-1]
        known = np.sort(p * rng.random(6) ** 0.1)[::-1][: rng.integers(7)]
        low, high = extreme_entropies(known, 6, alpha)
        assert low <= itl.entropy(np.diag(p), alpha=alpha) <= high


@pytest.mark.parametrize("alpha", [0.5, 1, 1.5, 2.5, 4.5])
def test_gauss_and_radau_close_in_from_opposite_sides(alpha):
    def f(x):
        x = np.maximum(x, 1e-300)
        return x * np.log(x) if alpha == 1 else x**alpha

    rng = np.random.default_rng(0)
    probes = rng.choice([-1.0, 1.0], (3, N))
    values, vectors = np.linalg.eigh(A)
    truth = (probes @ vectors) ** 2 @ f(values)
    lanczos, gaps = Subspace(lambda V: V @ A, probes, 18, rng, krylov=True), []
    for steps in range(1, 7):
        lanczos.lanczos_step()
        gauss, radau = (weights @ f(nodes) for nodes, weights in lanczos.rules())
        if steps > alpha / 2:
            assert np.all((gauss - truth) * (radau - truth) < 0)
            gaps.append(np.abs(gauss - radau))
    assert np.all(np.diff(gaps, axis=0) < 0)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("spare", [0, 6000, 10**6])
def test_kept_and_recomputed_tiles_give_the_same_product(spare, dtype):
    operator = Operator.of(K._factor, "K", workers=Workers(2), floats=5e4)
    V = np.random.default_rng(0).normal(size=(3, N))
    product = Multiplier(operator, dtype, spare)(V)
    assert product == pytest.approx(V @ A, abs=4 * float(np.finfo(dtype).eps))


@pytest.mark.parametrize("alpha", ORDERS)
def test_block_entropies_recombine_to_that_of_the_block_diagonal(alpha):
    blocks, shares = [np.asarray(K)[:9, :9] / 9, np.eye(4) / 4], np.array([0.7, 0.3])
    whole = linalg.block_diag(*(s * B for s, B in zip(shares, blocks, strict=True)))
    bits = [itl.entropy(B, alpha=alpha) for B in blocks]
    found = direct_sum([Interval(b, b + 0.1, "bounds") for b in bits], shares, alpha)
    exact = itl.entropy(whole, alpha=alpha)
    assert (found.low, found.high) == pytest.approx((exact, exact + 0.1), abs=1e-12)


def test_bounds_add_and_margins_add_in_squares():
    first = Interval(5, 6, "quadrature", margin_below=0.3, margin_above=0.5)
    second = Interval(1, 3, "quadrature", margin_below=1.2, margin_above=0.4)
    found = total([first, Interval(1, 1, "exact"), -second])
    assert (found.low, found.high) == pytest.approx((3 - 0.5, 6 + 1.3))
    assert found.method == "quadrature"
