"""Low precision, degenerate data, NaN and mistakes."""

from functools import partial

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

import itlbook as itl
import itlbook.differentiable as itd

ORDERS = [1, 1.01, 2, 5, np.inf]
rng = np.random.default_rng(0)
X, y = (
    rng.normal(size=(256, 8)),
    np.minimum(np.arange(256) % 255, 1) + (np.arange(256) == 9),
)
HARD = {
    "ordinary": X,
    "duplicates": X[np.arange(256) % 5],
    "collapsed": np.ones_like(X),
    "nearly collapsed": 1 + 1e-3 * X,
    "rank one": X[:, :1] * X[0],
    "far from the origin": X + 1e4,
    "far from each other": X + 300 * np.sign(X[:, :1]),
    "one wild row": np.vstack([X[1:], 1e6 * X[0]]),
    "saturated": 1e3 * X,
}
STACK = np.array(list(HARD.values()), dtype=np.float32)


@pytest.mark.filterwarnings("ignore::itlbook.SaturationWarning")
@pytest.mark.parametrize(
    ("kernel", "params"),
    [("gaussian", {"sigma": 2.0}), ("gaussian", {}), ("laplacian", {}), ("cosine", {})],
)
@pytest.mark.parametrize("framework", ["torch_only", "jax_single"])
def test_float32_is_within_a_thousandth_of_a_bit(request, framework, kernel, params):
    fw = request.getfixturevalue(framework)
    if framework == "jax_single" and "sigma" in params:
        fw.use_default_code_generator()  # far rows rely on how it rounds

    def bits(m, x, labels):
        K, L = m.gram(x, kernel, **params), m.gram(labels, "label")
        return m.entropy(K, alpha=ORDERS), m.mutual_information(K, L, alpha=ORDERS)

    labels, stack = fw.array(y), getattr(fw.lib, "numpy", fw.lib).hstack
    found, grad = fw.differentiate(
        lambda x: stack(bits(itd, x, labels)), fw.array(STACK)
    )
    assert found.dtype == np.float32
    assert np.isfinite(grad).all()
    for name, x, row in zip(HARD, STACK, found, strict=True):
        assert_allclose(row, np.hstack(bits(itl, x, y)), atol=1e-3, err_msg=name)


@pytest.mark.parametrize("shift", [0, 10, 1e4])
@pytest.mark.parametrize("alpha", [0.5, 1, 5, np.inf])
def test_gradients_in_float32(torch_only, alpha, shift):
    # 256 rows are padded for the solver. Far rows, or two orders, take another route.
    points = (X + shift).astype(np.float32)

    def bits(orders, x, sigma):
        return itd.entropy(itd.gram(x, sigma=sigma), alpha=orders)[0]

    found, expected = (
        torch_only.differentiate(
            partial(bits, orders), *(torch_only.array(a, dtype) for a in (points, 1.5))
        )
        for orders, dtype in (([alpha], "float32"), ([alpha, 3], "float64"))
    )
    for ours, wanted in zip(found, expected, strict=True):
        assert_allclose(ours, wanted, atol=1e-3 * abs(wanted).max())
    K = itl.gram(points.astype(float), sigma=1.5)
    assert_allclose(found[0], itl.entropy(K, alpha=alpha), atol=1e-4)


@pytest.mark.filterwarnings("ignore::itlbook.SaturationWarning")
def test_low_orders_stay_finite(fw):
    found, grad = fw.differentiate(
        lambda x: itd.entropy(itd.gram(x, sigma=2.0), alpha=[0, 0.1, 0.5]),
        fw.array(STACK[:, :32]),
    )
    assert np.isfinite(found).all()
    assert np.isfinite(grad).all()


def test_low_orders_of_float32_data_see_the_small_eigenvalues(fw):
    def bits(m, x):
        joint = m.gram(x[:, 0]) ** 0.5 * m.gram(x[:, 1], sigma=3.0)
        return m.entropy(joint, alpha=[0.25, 0.5])

    x = STACK[0, :, :2]
    found = fw.run(partial(bits, itd), fw.array(x))
    assert found.dtype == np.float32
    assert_allclose(found, bits(itl, x.astype(float)), atol=1e-3)


def test_the_lowest_orders_are_refused_without_float64(jax_single):
    def bits(alpha, kernel):
        return lambda x: itd.entropy(itd.gram(x, kernel), alpha=alpha)

    x = jax_single.array(y[:20], "float32")
    with pytest.raises(ValueError, match="jax_enable_x64"):
        jax_single.run(bits(0.25, "gaussian"), x)
    assert_allclose(jax_single.run(bits(0, "label"), x), np.log2(3), rtol=1e-6)


def test_large_integer_weights_do_not_wrap_round(jax_single):
    counts = np.array([3, 5, 8]) * 10**9
    found = jax_single.run(
        partial(itd.entropy, sample_weight=counts), jax_single.array(np.eye(3))
    )
    assert_allclose(found, scipy.stats.entropy(counts, base=2), rtol=1e-6)


def test_large_integers_keep_their_digits(torch_only):
    seconds = np.array([0, 1, 3, 7])
    found = itd.entropy(itd.gram(torch_only.array(1_700_000_000 + seconds)))
    assert_allclose(float(found), itl.entropy(itl.gram(seconds)))


@pytest.mark.parametrize(
    "params", [{"kernel": "cosine"}, {"kernel": "hellinger", "t": 1}]
)
def test_rows_of_zeros_share_a_direction_of_their_own(fw, params):
    def bits(m, x, labels):
        K, L = m.gram(x, **params), m.gram(labels, "label")
        return m.mutual_information(K, L) + m.entropy(K, alpha=2)

    x = abs(X[:6, :3]) * np.array([[0, 0, 1, 1, 1, 1], [0] * 6])[..., None]
    labels = np.arange(6) % 2
    found, grad = fw.differentiate(
        lambda x: bits(itd, x, fw.array(labels)), fw.array(x)
    )
    lifted = np.c_[x[0], [1, 1, 0, 0, 0, 0]]
    assert_allclose(found, [bits(itl, lifted, labels), 0], atol=1e-9)
    assert np.isfinite(grad).all()
    assert not grad[x == 0].any()


@pytest.mark.parametrize(
    "mask",
    [[0, 0, -np.inf], [0, 0, -1e4], [0, 0, 0], [1, 0.5, 0], [1, 2, 0], [1, 1, np.nan]],
)
def test_a_mask_is_boolean_or_0_and_1(torch_only, mask):
    def bits(mask):
        return itd.entropy(itd.gram(torch_only.array(X[:3]), sigma=1.0, mask=mask))

    assert torch_only.vmap(bits)(torch_only.array([mask])).isnan()
    if torch_only.device == "cpu":
        with pytest.raises(ValueError, match="pass mask == 0"):
            bits(mask)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: itd.divergence(x, x[:4] + 50), "almost no gradient"),
        (lambda x: itd.divergence(x[:4], x[4:8], sigma=0.01, alpha=2), "no gradient"),
        (lambda x: itd.entropy(itd.gram(x, sigma=0.01)), "A is saturated"),
        (
            lambda x: itd.entropy(itd.gram(x, sigma=0.01, mask=np.arange(32) < 20)),
            "A is saturated",
        ),
    ],
)
def test_saturation_is_reported_where_it_can_be_read(torch_only, call, message):
    with pytest.warns(itl.SaturationWarning, match=message):
        call(torch_only.lib.tensor(X[:32], requires_grad=True))


@pytest.mark.filterwarnings("ignore:.*(beta|prototype|invariant)")
@pytest.mark.parametrize(
    "call",
    [
        itd.gram,
        itd.entropy,
        lambda s: itd.gram(s, "label"),
        lambda s: itd.gram(s.new_zeros(3, 3).to_dense(), mask=s),
        lambda s: itd.divergence(s, s),
    ],
)
def test_sparse_tensors_are_refused(torch_only, call):
    with pytest.raises(TypeError, match=r"\.to_dense\(\)"):
        call(torch_only.array(np.eye(3)).to_sparse())


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_is_computed_in_float32(fw, dtype):
    whole = np.round(20 * X[:32])  # exact in both types
    found, grad = fw.differentiate(
        lambda x: itd.entropy(itd.gram(x, sigma=50.0)), fw.array(whole, dtype)
    )
    assert found.dtype == np.float32
    assert_allclose(found, itl.entropy(itl.gram(whole, sigma=50.0)), atol=1e-5)
    assert abs(grad).max() > 0


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "linear", "label"])
def test_nan_comes_out_as_nan_in_its_own_matrix_alone(fw, kernel):
    x = np.array([np.round(X[:6, :2])] * 3)
    x[1, 3, 0], x[2, 3, 0] = np.nan, np.inf
    x = x[..., 0] if kernel == "label" else x
    found = fw.run(
        lambda x: itd.entropy(itd.gram(x, kernel), alpha=[0, *ORDERS]), fw.array(x)
    )
    assert np.isfinite(found[0]).all()
    assert np.isnan(found[1:]).all()


def test_nan_reaches_the_gradient(fw):
    x = fw.array([0, 1, np.nan])
    bits, grad = fw.differentiate(lambda x: itd.entropy(itd.gram(x, sigma=1.0)), x)
    assert np.isnan(bits)
    assert np.isnan(grad).any()


@pytest.mark.parametrize(
    ("call", "values"),
    [
        (itd.entropy, [[1, 0.5], [0, 1]]),
        (itd.entropy, [[1.0, 1, 0], [1, 1, 1], [0, 1, 1]]),
        (partial(itd.entropy, alpha=2), [[1.0, 2], [2, 1]]),
        (lambda x: itd.entropy(itd.gram(x, "linear") ** 0.5), [-1.0, 1]),
        (lambda x: itd.entropy(itd.gram(x, "hellinger", t=1)), [[-1.0, -2], [1, 1]]),
        (lambda x: itd.entropy(itd.gram(x, sigma=-x[1])), [0.0, 1]),
        (lambda x: itd.entropy(itd.gram(x, "label"), sample_weight=x), [-1.0, -2]),
    ],
)
def test_values_that_numpy_refuses_give_nan(fw, call, values):
    assert np.isnan(fw.run(call, fw.array(values)))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (itd.entropy, ValueError, "square"),
        (lambda x: itd.gram(X), TypeError, "PyTorch or JAX"),
        (lambda x: itd.gram(X, "label"), TypeError, "PyTorch or JAX"),
        (lambda x: itd.entropy(itl.gram(X)), TypeError, "differentiable.gram"),
        (lambda x: itd.gram(x[:0]), ValueError, "at least one row"),
        (lambda x: itd.gram(x, "heat"), ValueError, "kernel must be one of"),
        (lambda x: itd.gram(x, "linear", sigma=1), TypeError, "no parameter"),
        (lambda x: itd.gram(x, "hellinger"), TypeError, "t must be"),
        (lambda x: itd.gram(x, sigma=0), ValueError, "sigma must be"),
        (lambda x: itd.gram(x, sigma=[1, 2]), ValueError, "each of the 3 columns"),
        (lambda x: itd.gram(x, mask=[1, 1]), ValueError, r"mask has \(2,\)"),
        (lambda x: itd.entropy(x[:3], alpha=-1), ValueError, "alpha must"),
        (lambda x: itd.entropy(x[:3], sample_weight=[1]), ValueError, "same samples"),
        (lambda x: itd.gram(x, "linear") * x[:3], ValueError, "same samples"),
        (lambda x: itd.divergence(x, x.T), ValueError, "same columns"),
        (
            lambda x: itd.gram(x, "label") * itd.gram(x[:2], "label"),
            ValueError,
            "batch",
        ),
    ],
)
def test_mistakes_are_named(fw, call, error, message):
    with pytest.raises(error, match=message):
        call(fw.array(X[:4, :3]))


def test_a_varying_diagonal_is_refused_where_it_can_be_read(fw):
    def bits(x):
        return itd.mutual_information(itd.gram(x, "linear"), x @ x.T)

    x = fw.array(X[:4, :3])
    assert np.isnan(fw.run(fw.vmap(bits), x[None]))
    if fw.device == "cpu":
        with pytest.raises(ValueError, match="constant diagonal"):
            bits(x)
    else:  # reading it would make the caller wait for the device
        assert np.isnan(fw.numpy(bits(x)))


def test_frameworks_are_not_mixed(torch_only, jax_only):
    a, b = torch_only.array(np.eye(2)), jax_only.array(np.eye(2))
    for call in (itd.joint_entropy, itd.divergence, lambda a, b: itd.gram(a, mask=b)):
        with pytest.raises(TypeError, match=r"from PyTorch, .* from JAX"):
            call(a, b)
