"""The same calls on a Dask cluster give the same results, and really run there."""

import os
import signal
from dataclasses import astuple

import joblib
import numpy as np
import pytest

import itlbook as itl
from itlbook.experiments._running import run_tasks

distributed = pytest.importorskip("distributed")

X = np.random.default_rng(0).normal(size=(4200, 6))


@pytest.fixture(scope="module")
def client(cluster):
    with cluster(n_workers=1, threads_per_worker=2) as client:
        yield client


def on_cluster(client, call):
    """The call's result under the Dask backend, once it is seen to be shared out."""
    scheduler = client.cluster.scheduler
    before = scheduler.n_tasks
    with joblib.parallel_config(backend="dask"):
        result = call(n_jobs=2)
    assert scheduler.n_tasks >= before + 2
    return result


def tiles(n_jobs):
    return itl.entropy(itl.gram(X, sigma=2.0), alpha=2, n_jobs=n_jobs)


def chunks(n_jobs):
    wide = np.tile(np.float32(X), (20, 20))  # over two chunks of 2²² numbers
    return itl.entropy(itl.gram(wide, "cosine"), n_jobs=n_jobs)


def bounds(n_jobs):
    K, L = itl.gram(X[:, :2], sigma=3.0), itl.gram(X[:, 0] > 0, "label")
    S = itl.estimate_mutual_information(K, L, n_jobs=n_jobs, random_state=0)
    assert S.method == "bounds"
    return astuple(S)


def quadrature(n_jobs):
    K = itl.gram(X[:1800], sigma=1.0)
    S = itl.estimate_entropy(K, tol=0.2, n_jobs=n_jobs, random_state=0)
    assert S.method == "quadrature"
    return astuple(S)


def batches(n_jobs):
    model = itl.CEML(1, solver="minibatch", tol=0.01, n_jobs=n_jobs, random_state=0)
    return model.fit(X[:600], X[:600, 0] > 0).loss_curve_


@pytest.mark.parametrize("call", [tiles, chunks, bounds, quadrature, batches])
def test_a_cluster_gives_the_local_result(client, call):
    assert on_cluster(client, call) == pytest.approx(call(n_jobs=1), abs=1e-9)


def test_repetitions_run_in_order_in_another_process(client):
    def repeat(function, arguments):
        options = {"progress": False, "description": ""}
        return on_cluster(
            client,
            lambda n_jobs: run_tasks(function, arguments, n_jobs=n_jobs, **options),
        )

    assert repeat(pow, [(2, k) for k in range(5)]) == [1, 2, 4, 8, 16]
    assert os.getpid() not in repeat(os.getpid, [(), ()])


def test_a_lost_workers_tasks_run_again(client, tmp_path):
    killed, home = tmp_path / "killed", os.getpid()

    class KillsItsFirstWorker(distributed.WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing" and os.getpid() != home and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(KillsItsFirstWorker(), "killer")
    assert on_cluster(client, tiles) == pytest.approx(tiles(n_jobs=1), abs=1e-9)
    assert killed.exists()
