"""Long calls say so before they start, and every long loop can show its progress."""

import faulthandler
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from scipy import sparse

import itlbook as itl
from itlbook.simplex import mutual_information_kernel


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def cloud(n, d=5):
    return itl.gram(normal(n, d), sigma=1.0)


def classes(n, count=2):
    return np.arange(n) % count


def points(n):
    return np.random.default_rng(0).dirichlet(np.ones(50), n)


def narrow(n):
    return itl.gram(points(n), "heat", t=0.0015, boundary="reflecting")


@contextmanager
def deadline(capfd, seconds=120):
    """End the process with a traceback, since LAPACK can be stopped in no other way."""
    with capfd.disabled():
        faulthandler.dump_traceback_later(seconds, exit=True, file=sys.__stderr__)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()


# Warnings are errors here, so each call ends as it warns.
SLOW = {
    "entropy": (lambda: itl.entropy(cloud(50_000)), "estimate_entropy"),
    "spectrum": (lambda: itl.spectrum(cloud(50_000)), "estimate_entropy"),
    "order 2": (lambda: itl.entropy(cloud(10**6), alpha=2), "estimate_entropy"),
    "three terms": (
        lambda: itl.mutual_information(cloud(15_000), cloud(15_000)),
        "estimate_mutual_information",
    ),
    "gradient": (lambda: itl.entropy_gradient(cloud(20_000)), "subset"),
    "divisibility": (lambda: itl.divisibility(cloud(20_000)), "subset"),
    "test": (
        lambda: itl.independence_test(cloud(300), cloud(300), n_permutations=10**8),
        "n_permutations",
    ),
    "estimate": (
        lambda: itl.estimate_entropy(cloud(30_000), alpha=0, max_flops=1e15),
        "max_flops",
    ),
    "divergence": (
        lambda: itl.divergence(normal(20_000, 5), normal(20_000, 5)),
        "estimate",
    ),
    "compare": (lambda: itl.compare({0: normal(30_000, 5)}, n=30_000), "Lower n"),
    "two samples": (
        lambda: itl.two_sample_test(*[normal(9000, 5)] * 2, n_permutations=10**5),
        "random sample",
    ),
    "surprise": (lambda: itl.surprise(cloud(30_000)), "in parts"),
    "subset": (lambda: itl.diverse_subset(cloud(10**6), 10**6), "Pick fewer"),
    "bandwidth": (lambda: itl.entropy_bandwidth(normal(15_000, 5)), "random sample"),
    "LMNN": (lambda: itl.LMNN().fit(normal(300_000, 20), classes(300_000)), "CEML"),
    "MCML": (lambda: itl.MCML().fit(normal(10**5, 2), classes(10**5)), "CEML"),
    "ITML": (
        lambda: itl.ITML().fit(normal(1000, 200), classes(1000, 40)),
        "n_pairs",
    ),
    "CEML": (
        lambda: itl.CEML(solver="lbfgs").fit(normal(9000, 2), classes(9000)),
        "solver='auto'",
    ),
    "selector": (
        lambda: itl.EntropySelector(20, search="full").fit(
            normal(20_000, 40), classes(20_000)
        ),
        "search='screened'",
    ),
    "reflecting": (
        lambda: itl.heat_kernel(points(500), t=0.0015, boundary="reflecting"),
        "larger t",
    ),
    "reflecting Gram": (lambda: itl.entropy(narrow(500)), "estimate_entropy"),
    "mutual-information kernel": (
        lambda: mutual_information_kernel(sparse.csr_array(points(30_000))),
        "fewer rows",
    ),
}


@pytest.mark.parametrize("name", SLOW)
def test_a_long_call_warns_first_and_names_the_quicker_way(name, monkeypatch, capfd):
    call, remedy = SLOW[name]
    if name != "entropy":  # the others would repeat its search for a low rank
        monkeypatch.setattr("itlbook._operator.roots._LARGEST_POOL", 256)
    monkeypatch.setenv("ITLBOOK_MAX_MEMORY", "100GB")
    warning = rf"may take about \d+ (min|hour).*{remedy}"
    with deadline(capfd), pytest.raises(UserWarning, match=warning):
        call()


X, Y = normal(40, 3), classes(40)
K, L = itl.gram(X), itl.gram(Y, "label")
LOOPS = {
    "entropy": lambda **o: itl.entropy(K, **o),
    "order 2": lambda **o: itl.entropy(K, alpha=2, **o),
    "spectrum": lambda **o: itl.spectrum(itl.gram(X, "cosine"), **o),
    "joint": lambda **o: itl.joint_entropy(K, L, **o),
    "conditional": lambda **o: itl.conditional_entropy(L, given=K, **o),
    "mutual": lambda **o: itl.mutual_information(K, L, **o),
    "total": lambda **o: itl.total_correlation(K, L, **o),
    "test": lambda **o: itl.independence_test(K, L, random_state=0, **o).pvalue,
    "compare": lambda **o: itl.compare({0: X, 1: -X}, **o).divergence[0, 1],
    "two samples": lambda **o: itl.two_sample_test(X, -X, random_state=0, **o).pvalue,
    "modes": lambda **o: itl.modes(X, **o).scores,
    "novelty": lambda **o: itl.novelty(X, **o),
    "subset": lambda **o: itl.diverse_subset(K, 5, **o),
    "heat": lambda **o: itl.heat_kernel(points(3), t=0.1, **o),
    "reflecting": lambda **o: itl.heat_kernel(
        points(3), t=0.1, boundary="reflecting", **o
    ),
    "mutual-information kernel": lambda **o: mutual_information_kernel(points(3), **o),
    "ITML": lambda **o: itl.ITML(random_state=0, **o).fit_transform(X, Y),
    **{
        kind.__name__: lambda kind=kind, **o: kind(**o).fit_transform(X, Y)
        for kind in (itl.CEML, itl.LMNN, itl.MCML, itl.EntropySelector)
    },
}


@pytest.mark.parametrize("call", LOOPS.values(), ids=LOOPS)
def test_progress_is_shown_on_request_and_changes_nothing(call, capsys):
    quiet = call()
    assert capsys.readouterr() == ("", "")
    np.testing.assert_array_equal(call(progress=True), quiet)
    shown = capsys.readouterr()
    assert "it/s" in shown.err
    assert not shown.out


def test_a_warning_from_deep_inside_points_at_the_callers_line(monkeypatch):
    monkeypatch.setattr("itlbook._core.duration._PATIENCE", 0.0)
    K = itl.gram(normal(1500, 20))
    with pytest.warns(UserWarning, match="may take about") as caught:
        itl.estimate_entropy(K, tol=0.1, max_memory="12MB", random_state=0)
    assert any("Quadrature" in str(warning.message) for warning in caught)
    assert {warning.filename for warning in caught} == {__file__}
