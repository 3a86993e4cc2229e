"""A Dask array that no worker could hold, on a real cluster of processes."""

import os
import signal
from dataclasses import astuple

import numpy as np
import pytest

import itlbook as itl
from itlbook._operator import tasks as sending

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")

LIMIT, CHUNKS, ROWS, COLUMNS = 700e6, 48, 4000, 500


@pytest.fixture(scope="module")
def client(cluster):
    with cluster(
        n_workers=3, threads_per_worker=1, memory_limit=LIMIT, silence_logs=50
    ) as client:
        yield client


def curve(t):
    """Points along a line in many dimensions, so that the bounds close quickly."""
    return t * np.linspace(-1, 1, COLUMNS)


@pytest.fixture
def sent_back(monkeypatch):
    """The bytes of each result that reaches this process."""
    sizes, get = [], distributed.Client.get

    def counted(*args, **options):
        sizes.append(distributed.sizeof.safe_sizeof(results := get(*args, **options)))
        return results

    monkeypatch.setattr(distributed.Client, "get", counted)
    return sizes


def test_the_answer_is_the_local_one_though_a_worker_dies(
    client, sent_back, monkeypatch
):
    t = np.random.default_rng(0).normal(size=(CHUNKS * ROWS, 1))
    X = (da.from_array(t, chunks=ROWS) * np.linspace(-1, 1, COLUMNS)).persist()
    distributed.wait(X)
    assert X.nbytes > LIMIT
    waves, run = [], sending.on_cluster

    def run_and_kill(function, tasks):
        waves.append(function)
        if len(waves) == 2:
            holder = max((held := client.has_what()), key=lambda w: len(held[w]))
            waves.append(pid := client.run(os.getpid, workers=[holder])[holder])
            client.loop.add_callback(
                client.loop.call_later, 0.3, os.kill, pid, signal.SIGKILL
            )
        return run(function, tasks)

    monkeypatch.setattr(sending, "on_cluster", run_and_kill)
    found = itl.estimate_entropy(itl.gram(X, sigma=20.0), random_state=0)
    client.wait_for_workers(3)
    assert waves[2] not in client.run(os.getpid).values()
    assert 0 < sum(sent_back) < X.nbytes / 10
    local = itl.estimate_entropy(itl.gram(curve(t), sigma=20.0), random_state=0)
    assert astuple(found) == pytest.approx(astuple(local), abs=1e-9)


@pytest.mark.parametrize(
    "call",
    [
        lambda X: [itl.entropy(itl.gram(X, "cosine"))],
        lambda X: [itl.entropy(itl.gram(X, sigma=2.0), alpha=2)],
        lambda X: [itl.entropy(itl.gram(X[:, :1], sigma=2.0))],
        lambda X: astuple(itl.estimate_entropy(itl.gram(X), tol=0.05, random_state=0)),
    ],
    ids=["moments", "tiles", "low rank", "quadrature"],
)
def test_each_route_runs_beside_the_chunks(client, call, monkeypatch):
    X, waves, run = (
        np.random.default_rng(0).normal(size=(4500, 16)),
        [],
        sending.on_cluster,
    )
    monkeypatch.setattr(sending, "on_cluster", lambda *a: waves.append(1) or run(*a))
    assert call(da.from_array(X, chunks=1000).persist()) == pytest.approx(
        call(X), abs=1e-5
    )
    assert waves
