"""The exact kernels against the Gegenbauer series in mpmath, and their limits."""

import itertools

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from itlbook.simplex import (
    diffusion_kernel,
    heat_kernel,
    parametrix_kernel,
    useful_times,
)


def gegenbauer_series(x, n_outcomes, t):
    """The sphere's kernel, at mpmath's working precision."""
    m, x, t = n_outcomes - 1, mpmath.mpf(x), mpmath.mpf(t)
    previous, current, count = 1, x, mpmath.mpf(n_outcomes)
    total, peak = mpmath.mpf(1), mpmath.mpf(1)
    for j in itertools.count(1):
        weight = count * mpmath.exp(-j * (j + m - 1) * t / 4)
        total, peak = total + weight * current, peak + weight
        if weight < peak * mpmath.eps:
            break
        following = ((2 * j + m - 1) * x * current - j * previous) / (j + m - 1)
        previous, current = current, following
        count *= mpmath.mpf((2 * j + m + 1) * (j + m - 1)) / ((2 * j + m - 1) * (j + 1))
    half = mpmath.mpf(n_outcomes) / 2
    return total * mpmath.exp(mpmath.loggamma(half)) / (4 * mpmath.pi) ** half


def at_affinities(affinities, n_outcomes):
    """A vertex, and sparse points that have these affinities with it."""
    squares = np.append(1.0, affinities) ** 2
    points = sparse.csr_array(np.column_stack([squares, 1 - squares]))
    points.resize((len(squares), n_outcomes))
    return points[:1], points[1:]


@pytest.mark.parametrize(
    ("n_outcomes", "t"),
    [
        (2, 0.02),
        (3, 1),
        (10, 0.3),
        (199, 0.02),
        (201, 0.1),
        (23_585, 0.0015),
        (100_000, 3e-4),
    ],
)
def test_sphere_kernel_keeps_relative_accuracy(n_outcomes, t):
    affinities = [0, 0.1, 0.5, 0.9, 0.9999]
    with mpmath.workdps(80):
        peak = gegenbauer_series(1, n_outcomes, t)
        expected = [
            float(gegenbauer_series(x, n_outcomes, t) / peak) for x in affinities
        ]
    K = heat_kernel(*at_affinities(affinities, n_outcomes), t=t)
    assert_allclose(K[0], expected, rtol=1e-11)


@pytest.mark.parametrize(("n_outcomes", "t"), [(3, 1), (3, 0.05), (5, 0.4)])
def test_densities_are_sums_over_mirror_images(n_outcomes, t):
    p, q = np.random.default_rng(0).dirichlet(np.ones(n_outcomes), 2)
    signs = list(itertools.product((1, -1), repeat=n_outcomes))
    with mpmath.workdps(40):
        z = [mpmath.sqrt(v) for v in p * q]
        images = [gegenbauer_series(mpmath.fdot(s, z), n_outcomes, t) for s in signs]
        signed = mpmath.fdot(np.prod(signs, axis=1).tolist(), images)
        expected = {None: images[0], "reflecting": sum(images), "absorbing": signed}
    for boundary, value in expected.items():
        K = heat_kernel(p, q, t=t, boundary=boundary, normalize=False)
        assert_allclose(K, float(value), rtol=1e-11)


@pytest.mark.parametrize(("n_outcomes", "t"), [(10_000, 0.003), (100_000, 4e-4)])
def test_reflecting_kernel_of_documents_is_a_binomial_sum_of_images(n_outcomes, t):
    # Two documents of 50 distinct words each, which share 25.
    words = np.concatenate([np.arange(50), np.arange(25, 75)])
    X = sparse.csr_array((np.ones(100), words, [0, 50, 100]), shape=(2, n_outcomes))

    def mean_image(shared):
        return sum(
            mpmath.binomial(shared, k)
            / 2**shared
            * gegenbauer_series(mpmath.mpf(shared - 2 * k) / 50, n_outcomes, t)
            for k in range(shared + 1)
        )

    with mpmath.workdps(30):
        expected = float(mean_image(25) / mean_image(50))
    K = heat_kernel(X, t=t, boundary="reflecting")
    assert_allclose(K, [[1, expected], [expected, 1]], rtol=1e-11)


@pytest.mark.parametrize("n_outcomes", [2, 3, 50, 10_000, 100_000])
def test_useful_times_run_from_narrow_to_flat(n_outcomes):
    low, high = useful_times(n_outcomes)
    vertex, points = at_affinities([0, 0.98], n_outcomes)
    far, near = heat_kernel(vertex, points, t=low)[0]
    assert far < 1e-15
    assert 0.3 < near < 0.5
    assert 0.9 < heat_kernel(vertex, points, t=high)[0, 0] < 0.96


@pytest.mark.parametrize("boundary", [None, "reflecting", "absorbing"])
@pytest.mark.parametrize(
    ("n_outcomes", "t"), [(3, 0.0015), (13, 0.0015), (10_000, 9e-4), (100_000, 1.8e-4)]
)
def test_values_stay_in_range_at_the_shortest_times(n_outcomes, t, boundary):
    points = sparse.vstack(at_affinities([0, 0.7, 0.9999], n_outcomes))
    K = heat_kernel(points, t=t, boundary=boundary)
    assert 0 <= K.min() <= K.max() <= 1
    assert_allclose(K.diagonal(), 1, rtol=1e-12)
    assert 0.1 < K[0, 3] < 1


def test_reflecting_kernel_is_continuous_where_its_method_changes():
    points = [[1, 0, 0], [1, 1e-3, 0], [1, 2e-3, 1e-3], [1, 1, 1], [1, 1.1, 1]]
    change = 2 * np.arcsinh(1 / 1400)
    below, above = (
        heat_kernel(sparse.csr_array(points), t=t, boundary="reflecting")
        for t in (change * (1 - 1e-13), change * (1 + 1e-13))
    )
    assert_allclose(below, above, rtol=1e-9, atol=1e-290)


@pytest.mark.parametrize(
    ("n_outcomes", "t", "boundary"),
    [
        (3, 1e-300, None),
        (10_000, 1e-6, None),
        (3, 1e-6, "reflecting"),
        (13, 1e-3, "reflecting"),
        (3, 1e-3, "absorbing"),
    ],
)
def test_too_short_a_time_is_refused(n_outcomes, t, boundary):
    with pytest.raises(ValueError, match=r"too small.*Useful times"):
        heat_kernel(np.ones(n_outcomes), t=t, boundary=boundary)


@pytest.mark.parametrize(("boundary", "largest"), [(None, 637), ("reflecting", 438)])
def test_overflowing_density_is_refused(boundary, largest):
    options = {"t": 1, "boundary": boundary, "normalize": False}
    assert 1e300 < heat_kernel(np.ones(largest), **options) < np.inf
    with pytest.raises(ValueError, match="normalize=True"):
        heat_kernel(np.ones(largest + 1), **options)


@pytest.mark.parametrize("n_outcomes", [3, 4, 8])
@pytest.mark.parametrize("theta", [0, 0.005, 0.5])
def test_each_parametrix_correction_gains_an_order(n_outcomes, theta):
    pair = at_affinities([np.cos(theta)], n_outcomes)

    def error(t, corrections):
        K = parametrix_kernel(*pair, t=t, corrections=corrections, normalize=False)
        return (K / heat_kernel(*pair, t=t, normalize=False)).item() - 1

    assert_allclose(error(0.02, 1) / error(0.01, 1), 2, rtol=0.02)
    assert_allclose(error(0.02, 2) / error(0.01, 2), 4, rtol=0.03)


def test_uncorrected_parametrix_is_the_diffusion_kernel():
    points = np.random.default_rng(0).dirichlet(np.ones(4), 5)
    K = diffusion_kernel(points, t=0.3)
    assert_allclose(parametrix_kernel(points, t=0.3, corrections=0), K)
    density = parametrix_kernel(points, t=0.3, corrections=0, normalize=False)
    assert_allclose(density, K / (4 * np.pi * 0.3) ** 1.5)
    assert_allclose(parametrix_kernel(points, t=0.3).diagonal(), 1)


def test_slide_16_prefactor_lacks_the_time():
    # On a circle the heat kernel is the Euclidean one until heat has gone round.
    peak = heat_kernel([1, 1], t=0.01, normalize=False)
    assert_allclose(peak / (4 * np.pi) ** -0.5, 10)


def test_parametrix_warns_outside_its_range_and_refuses_overflow():
    with pytest.warns(UserWarning, match="too large"):
        parametrix_kernel(np.ones(50), t=1)
    with (
        pytest.warns(UserWarning, match="too large"),
        pytest.raises(ValueError, match="overflow"),
    ):
        parametrix_kernel(*at_affinities([0], 10_000), t=1)
