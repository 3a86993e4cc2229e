import gc
from importlib.util import find_spec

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


@pytest.fixture(autouse=True, scope="session")
def _single_thread():
    """On matrices this small, threads cost more than they save."""
    with threadpool_limits(1):
        yield


def pytest_collection_modifyitems(items):
    for item in items:
        if item.name.startswith("itlbook.differentiable.") and not find_spec("jax"):
            item.add_marker(pytest.mark.skip("The example needs JAX."))
