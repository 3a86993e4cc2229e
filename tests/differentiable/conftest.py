"""One fixture that runs a test on each real framework, on a GPU if it has one."""

import os
from functools import partial

import numpy as np
import pytest

# cuBLAS is deterministic only with this, which it reads when it starts.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")


class Torch:
    def __init__(self):
        self.lib = pytest.importorskip("torch")
        self.device = "cuda" if self.lib.cuda.is_available() else "cpu"
        self.func = self.lib.func
        self.vmap, self.grad = self.func.vmap, self.func.grad

    def array(self, values, dtype=None):
        tensor = self.lib.tensor(np.array(values), device=self.device)
        return tensor.to(getattr(self.lib, dtype)) if dtype else tensor

    def numpy(self, tensor):
        return tensor.detach().cpu().numpy()

    def run(self, function, *arrays):
        return self.numpy(function(*arrays))

    def trace(self, tracer, function, *examples):
        """A graph of the function. Any other tracer is a backend of torch.compile."""
        from torch.fx.experimental.proxy_tensor import make_fx

        torch = self.lib

        class Module(torch.nn.Module):
            def forward(self, *arrays):
                return function(*arrays)

        if tracer == "make_fx":
            return make_fx(Module())(*examples)
        if tracer == "jit.trace":
            return torch.jit.trace(Module(), examples, check_trace=False)
        if tracer == "export":
            return torch.export.export(Module(), examples).module()
        torch.compiler.reset()
        return torch.compile(Module(), backend=tracer, fullgraph=True)

    def differentiate(self, function, *arrays):
        """The value, and the gradients of its sum."""
        arrays = [x.detach().requires_grad_() for x in arrays]
        value = function(*arrays)
        grads = self.lib.autograd.grad(value.sum(), arrays)
        return self.numpy(value), *(self.numpy(g.double()) for g in grads)


class Jax:
    def __init__(self):
        self.lib = pytest.importorskip("jax")
        self.device = self.lib.default_backend()
        self.func = self.lib
        self.vmap, self.grad = self.lib.vmap, self.lib.grad
        self.jit = self.lib.jit

    def use_default_code_generator(self):
        """In place of the quicker one that tests/conftest.py chooses."""
        if (option := "xla_cpu_use_fusion_emitters") in os.getenv("XLA_FLAGS", ""):
            self.jit = partial(self.lib.jit, compiler_options={option: True})

    def array(self, values, dtype=None):
        return self.lib.numpy.asarray(np.array(values), dtype=dtype)

    def numpy(self, array):
        return np.asarray(array)

    def run(self, function, *arrays):
        return self.numpy(self.jit(function)(*arrays))

    def differentiate(self, function, *arrays):
        def both(*arrays):
            value, pull_back = self.lib.vjp(function, *arrays)
            return value, *pull_back(self.lib.numpy.ones_like(value))

        value, *grads = self.jit(both)(*arrays)
        return self.numpy(value), *(np.asarray(g, dtype=float) for g in grads)


@pytest.fixture
def torch_only():
    return Torch()


@pytest.fixture
def jax_only():
    framework = Jax()
    # Compiling is most of the time here, and the arrays are small.
    flag = "jax_disable_most_optimizations"
    framework.lib.config.update(flag, True)
    with framework.lib.enable_x64(True):
        yield framework
    framework.lib.config.update(flag, False)


@pytest.fixture
def jax_single(jax_only):
    """JAX as it comes, without float64."""
    with jax_only.lib.enable_x64(False):
        yield jax_only


@pytest.fixture(params=["torch_only", "jax_only"], ids=["torch", "jax"])
def fw(request):
    return request.getfixturevalue(request.param)
