"""Every joblib backend gives the serial result."""

import multiprocessing
import subprocess
import sys

import joblib
import numpy as np
import pytest

import itlbook as itl

X = np.random.default_rng(0).normal(size=(300, 6))
Y = X[:, 0] > 0
CALLS = {
    "chunks": lambda **o: itl.entropy(itl.gram(np.tile(X, (130, 20)), "cosine"), **o),
    "strips": lambda **o: itl.entropy(itl.gram(X) * itl.gram(Y, "label"), alpha=2, **o),
    "test": lambda **o: (
        itl.independence_test(
            itl.gram(X), itl.gram(Y, "label"), n_permutations=9, random_state=0, **o
        ).statistic
    ),
    "CEML": lambda **o: itl.CEML(
        1, solver="lowrank", tol=0.1, random_state=0, **o
    ).fit_transform(X, Y),
    "selector": lambda **o: itl.EntropySelector(1, **o).fit(X, Y).gains_,
    "screened": lambda **o: (
        itl.EntropySelector(2, search="screened", **o).fit(X, Y).gains_
    ),
    "simplex": lambda **_: itl.diffusion_kernel(np.tile(abs(X), (7, 1)), t=1)[-1],
}


def assert_serial_result(call, backend):
    with joblib.parallel_config(backend):
        found = call(n_jobs=2)
    np.testing.assert_allclose(found, call(), atol=1e-9)


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_backend_gives_the_serial_result(call, backend, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert_serial_result(call, backend)


def test_no_process_starts_unasked_and_forked_ones_give_the_serial_result(monkeypatch):
    # In a new interpreter: this one may have started JAX, which must not be forked.
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    strict = ["-Werror::RuntimeWarning", "-Werror::UserWarning"]
    subprocess.run([sys.executable, *strict, __file__], check=True)


if __name__ == "__main__":
    with joblib.parallel_config("loky"):
        CALLS["simplex"]()  # which has no n_jobs
    assert not multiprocessing.active_children()
    for name, call in CALLS.items():
        print(name, flush=True)
        assert_serial_result(call, "multiprocessing")
