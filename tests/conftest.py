import gc
import multiprocessing
import os
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# With PyTorch and JAX loaded, every full collection walks a very large heap.
gc.set_threshold(20_000)

# XLA's older code generator compiles four times as fast. XLA aborts on a flag that it
# does not know, so only the release that is known to have these gets them.
if find_spec("jaxlib") and version("jaxlib").startswith("0.10."):
    os.environ.setdefault(
        "XLA_FLAGS",
        "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1",
    )


@pytest.fixture(autouse=True, scope="session")
def _single_thread():
    """On matrices this small, threads cost more than they save."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def forked_workers():
    """Fork Dask's workers from one process, so that the slow imports are made once."""
    dask, _ = map(pytest.importorskip, ("dask", "distributed"))
    method = "spawn"
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context(method := "forkserver")
        context.set_forkserver_preload(["itlbook", "dask.array", "distributed"])
        # The first process starts the server, whose environment all will inherit.
        environment = dask.config.get("distributed.nanny.pre-spawn-environ")
        with mock.patch.dict(os.environ, {k: str(v) for k, v in environment.items()}):
            (first := context.Process()).start()
        first.join()
    with dask.config.set({"distributed.worker.multiprocessing-method": method}):
        yield


@pytest.fixture(scope="session")
def cluster(forked_workers, tmp_path_factory):
    """A context manager that starts a local Dask cluster, and gives its client."""
    from distributed import Client, LocalCluster

    @contextmanager
    def start(**options):
        workers = LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,
            # Without this, the scheduler's own HTTP server takes a fixed port.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("workers"),
            **options,
        )
        with workers, Client(workers) as client:
            yield client

    return start


def pytest_configure():
    optional = "dask", "distributed", "jax", "optax", "torch", "transformers"
    missing = [name for name in optional if not find_spec(name)]
    if missing and os.environ.get("ITLBOOK_REQUIRE_ALL"):
        raise pytest.UsageError(f"Tests would be skipped for want of {missing}.")


def pytest_collection_modifyitems(items):
    if find_spec("jax") and find_spec("torch"):
        return
    for item in items:
        if item.name.startswith("itlbook.differentiable."):
            item.add_marker(pytest.mark.skip("The example needs JAX and PyTorch."))
