"""Every kernel, order and transformation, against finite differences in NumPy.

PyTorch runs in deterministic mode, and on CUDA if there is one. What is traced on some
data is then run on others.
"""

from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import itlbook as itl
import itlbook.differentiable as itd

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning",  # torch.jit
    "ignore:Converting a tensor to a Python",  # which warns of each check of a shape,
    "ignore:torch.as_tensor results",  # and of each constant
)

rng = np.random.default_rng(0)
X, OTHER, DIRECTION = rng.uniform(0.2, 1, size=(3, 5, 2))
ORDERS = (0.5, 1, 1.01, 2, 3, np.inf)


def _cut(m, x):
    """Two classes, and a last row that is padding."""
    if m is itl:
        return m.gram(x[:4], sigma=0.5) * m.gram(x[:4, 0] > 0.5, "label")
    return m.gram(x, sigma=0.5, mask=[1, 1, 1, 1, 0]) * m.gram(x[:, 0] > 0.5, "label")


# Each gives a matrix and its weights. Widths and weights move with x too.
KERNELS = {
    "gaussian": lambda m, x: (m.gram(x, sigma=x[0] / 2), None),
    "median": lambda m, x: (m.gram(x), None),
    "laplacian": lambda m, x: (m.gram(x * x, "laplacian"), None),
    "linear": lambda m, x: (m.gram(x, "linear"), x[:, 1]),
    "cosine": lambda m, x: (m.gram(x - 0.5, "cosine"), None),
    "hellinger": lambda m, x: (m.gram(x, "hellinger", t=x[0, 0] / 50), None),
    "label": lambda m, x: (m.gram(x[:, 0] > 0.5, "label"), x[:, 1]),
    "product": lambda m, x: (_cut(m, x), None),
    "singular": lambda m, x: (x @ x.T, None),
}
each_kernel = pytest.mark.parametrize("kernel", KERNELS)
# A kernel makes the matrix and an order reads its spectrum, in separate code. So the
# slow transformations meet every kernel and every order, but not every pair of them.
ORDERS_OF = {
    "gaussian": (0.5,),
    "median": (np.inf,),
    "laplacian": (1,),
    "linear": (0.5,),
    "cosine": (1.01,),
    "hellinger": (3,),
    "label": (np.inf,),
    "product": (1, 2, 3),
    "singular": (1.01,),
}


def loss(m, kernel, orders, x):
    """A sum over the orders. Order 2 alone takes a route of its own."""
    K, weights = KERNELS[kernel](m, x)
    groups = [[a for a in orders if a != 2], [a for a in orders if a == 2]]
    return sum(m.entropy(K, alpha=a, sample_weight=weights).sum() for a in groups if a)


@cache
def expected(kernel, orders):
    """The loss at X, and its first two derivatives along DIRECTION."""
    h = 2e-5
    low, mid, high = (loss(itl, kernel, orders, X + s * DIRECTION) for s in (-h, 0, h))
    return mid, (high - low) / (2 * h), (high - 2 * mid + low) / h**2


def check(fw, found, kernel, orders, derivative):
    wanted, tolerance = expected(kernel, orders)[derivative], [1e-9, 1e-6, 1e-4]
    assert_allclose(fw.numpy(found), wanted, *[tolerance[derivative]] * 2)


def reverse(fw, f):
    return lambda x: (fw.grad(f)(x) * fw.array(DIRECTION)).sum()


def forward(fw, f):
    return lambda x: fw.func.jvp(f, (x,), (fw.array(DIRECTION),))[1]


def tape(fw, f, create_graph=True):
    def slope(x):
        x = x if x.requires_grad else x.clone().requires_grad_()
        (gradient,) = fw.lib.autograd.grad(f(x), x, create_graph=create_graph)
        return (gradient * fw.array(DIRECTION)).sum()

    return slope


def dual(fw, f):
    def slope(x):
        ad = fw.lib.autograd.forward_ad
        with ad.dual_level():
            return ad.unpack_dual(f(ad.make_dual(x, fw.array(DIRECTION)))).tangent

    return slope


def jacobian(fw, f):
    """Reverse mode on several cotangents at once."""
    twice = fw.func.jacrev(lambda x: f(x) * fw.array([2.0, 1.0]))
    return lambda x: (twice(x)[1] * fw.array(DIRECTION)).sum()


def vmap(fw, f):
    return lambda x: fw.vmap(f)(x * fw.array([[[0.9]], [[1.0]]]))[1]


def same(fw, f):
    return f


SECOND = [(a, b) for a in (reverse, forward) for b in (reverse, forward)]


@pytest.fixture
def pt(torch_only):
    torch = torch_only.lib
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True)
    yield torch_only
    torch.use_deterministic_algorithms(before)


@each_kernel
@pytest.mark.parametrize("alpha", ORDERS)
def test_pytorch_at_each_order(pt, kernel, alpha):
    f, x = partial(loss, itd, kernel, (alpha,)), pt.array(X)
    checkpoint = partial(pt.lib.utils.checkpoint.checkpoint, f, use_reentrant=False)
    with pt.lib.inference_mode():
        check(pt, f(x), kernel, (alpha,), 0)
    for slope in tape(pt, f), tape(pt, checkpoint), dual(pt, f), reverse(pt, f):
        check(pt, slope(x), kernel, (alpha,), 1)


@pytest.mark.parametrize(
    ("kernel", "alpha"),
    [(kernel, alpha) for kernel in KERNELS for alpha in (ORDERS_OF[kernel][0], 2)],
)
def test_pytorch_in_each_mode(pt, kernel, alpha):
    f, x = partial(loss, itd, kernel, (alpha,)), pt.array(X)
    for mode in tape, dual, reverse, forward, jacobian:
        check(pt, mode(pt, f)(x), kernel, (alpha,), 1)
        check(pt, mode(pt, vmap(pt, f))(x), kernel, (alpha,), 1)
    for mode in reverse, forward:
        check(pt, vmap(pt, mode(pt, f))(x), kernel, (alpha,), 1)
    for outer, inner in [*SECOND, (tape, tape)]:
        for g in f, vmap(pt, f):
            if alpha == 2:
                check(pt, outer(pt, inner(pt, g))(x), kernel, (2,), 2)
            else:
                with pytest.raises(NotImplementedError, match="alpha=2"):
                    outer(pt, inner(pt, g))(x)


@pytest.mark.parametrize(
    ("kernel", "orders"),
    [(kernel, (2,)) for kernel in KERNELS]
    + [("gaussian", (1,)), ("linear", (0.5, 3)), ("product", (0.5, np.inf))],
    ids=str,
)
@pytest.mark.parametrize("tracer", ["make_fx", "jit.trace", "export"])
def test_a_saved_graph_in_pytorch(pt, kernel, orders, tracer):
    x = pt.array(X)
    graph = pt.trace(tracer, partial(loss, itd, kernel, orders), pt.array(OTHER))
    check(pt, graph(x), kernel, orders, 0)
    for mode in tape, dual:
        check(pt, mode(pt, graph)(x), kernel, orders, 1)
    second = tape(pt, tape(pt, graph))(x)
    if orders == (2,):
        check(pt, second, kernel, orders, 2)
    else:  # a graph cannot raise
        assert second.isnan()


@each_kernel
def test_torch_compile(pt, kernel):
    orders = ORDERS_OF[kernel]
    compiled = pt.trace("aot_eager", partial(loss, itd, kernel, orders))
    compiled(pt.array(OTHER).requires_grad_())
    x = pt.array(X).requires_grad_()
    check(pt, compiled(x), kernel, orders, 0)
    check(pt, tape(pt, compiled, create_graph=False)(x), kernel, orders, 1)


@pytest.mark.parametrize("tracer", ["make_fx", "aot_eager"])
def test_derivatives_inside_a_pytorch_trace(pt, tracer):
    f, other = partial(loss, itd, "laplacian", (1,)), pt.array(OTHER)
    direction = pt.array(DIRECTION)

    def slope(x):
        return (pt.grad(f)(x) * direction).sum()

    def both(x):
        return (slope(x) + pt.func.jvp(f, (x,), (direction,))[1]) / 2

    check(pt, pt.trace(tracer, both, other)(pt.array(X)), "laplacian", (1,), 1)
    with pytest.raises(RuntimeError, match="alpha=2"):
        pt.trace(tracer, pt.grad(slope), other)(other)


def lax_map(jx, f):
    return lambda x: jx.lib.lax.map(f, x[None])[0]


def scan(jx, f):
    """A loop that closes over x, with its body recomputed and in a branch."""
    jax = jx.lib

    def looped(x):
        def step(total, is_on):
            bits = jax.lax.cond(is_on, jax.checkpoint(f), lambda x: 0.0, x)
            return total + bits, None

        return jax.lax.scan(step, 0.0, jx.array([False, True]))[0]

    return looped


def nested(jx, f):
    return vmap(jx, lax_map(jx, scan(jx, f)))


# Between them, these use every loop, checkpoint and custom rule that the package has.
LOOPED = "laplacian", "product"


@pytest.mark.parametrize(
    ("kernel", "orders", "wrap"),
    [
        *((k, ORDERS_OF[k], same) for k in KERNELS if k not in LOOPED),
        *((k, ORDERS_OF[k], nested) for k in LOOPED),
        ("singular", ORDERS, lax_map),
    ],
)
def test_jax_under_jit(jax_only, kernel, orders, wrap):
    jx, x = jax_only, jax_only.array(X)
    # The inner jit has each loss traced once, however often it is transformed.
    f, two = (
        wrap(jx, jx.lib.jit(partial(loss, itd, kernel, each)))
        for each in (orders, (2,))
    )
    calls = f, reverse(jx, f), forward(jx, f), forward(jx, reverse(jx, two))
    found = jx.lib.jit(lambda x: [call(x) for call in calls])(x)
    for value, derivative in zip(found, [0, 1, 1, 2], strict=True):
        check(jx, value, kernel, (2,) if derivative == 2 else orders, derivative)
    for outer, inner in SECOND if kernel == "singular" else [(forward, reverse)]:
        with pytest.raises(NotImplementedError, match="alpha=2"):
            jx.lib.eval_shape(outer(jx, inner(jx, f)), x)


@pytest.mark.parametrize("wrap", [same, lax_map])
def test_the_value_that_comes_with_a_gradient_is_no_constant(jax_only, wrap):
    jx, x = jax_only, jax_only.array(X)
    f = jx.lib.value_and_grad(wrap(jx, partial(loss, itd, "singular", (1,))))
    with pytest.raises(NotImplementedError, match="alpha=2"):
        jx.lib.eval_shape(jx.grad(lambda x: f(x)[0]), x)
