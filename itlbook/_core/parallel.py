"""The one way in which loops are shared out, and show their progress."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice, starmap
from numbers import Integral
from typing import Any, Literal, TypeAlias, TypeVar

import scipy
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from itlbook._core.stored import large_graphs

Result = TypeVar("Result")
Tasks: TypeAlias = Iterable[Sequence[Any]]
# joblib.parallel_config overrides a preference, but not a requirement.
_HINTS = {
    "threads": {"prefer": "threads"},
    "processes": {"prefer": "processes"},
    "shared": {"require": "sharedmem"},
}


@lru_cache(1)
def _pools(n_modules: int) -> ThreadpoolController:
    """The thread pools. The search is slow, and only an import can add a pool."""
    return ThreadpoolController()


@contextmanager
def one_thread(when: bool = True) -> Iterator[None]:
    """Hold OpenMP to one thread; and BLAS too, if called from the main thread.

    OpenMP has a setting for each thread, and BLAS one for the whole process. Other
    threads leave that alone: they would slow their neighbours, and overlapping limits
    cannot be undone in order.
    """
    if not when:
        yield
        return
    pools = _pools(len(sys.modules))
    if threading.current_thread() is not threading.main_thread():
        pools = pools.select(user_api="openmp")
    with pools.limit(limits=1):
        yield


@contextmanager
def one_pool() -> Iterator[None]:
    """Leave the threads to NumPy's BLAS, for a loop that also calls SciPy's.

    Each library has its own BLAS, and the idle one's threads occupy the cores that the
    other needs. On two cores, that is two to seven times slower.
    """
    pools, home = _pools(len(sys.modules)), os.path.realpath(scipy.__path__[0])
    on_main = threading.current_thread() is threading.main_thread()  # as above
    paths = (pool.filepath for pool in pools.lib_controllers)
    held = [path for path in paths if on_main and path.startswith(home)]
    with pools.select(filepath=held).limit(limits=1):
        yield


@dataclass(frozen=True)
class Workers:
    """A call's ``n_jobs`` and ``progress``. Results come in order, on any backend."""

    n_jobs: int | None = None
    progress: bool = False
    kind: Literal["threads", "processes", "shared"] = "threads"

    def __post_init__(self) -> None:
        if self.n_jobs == 0 or not isinstance(self.n_jobs, Integral | None):
            raise ValueError(
                "n_jobs must be None, a number of workers, or -1 for one on each core; "
                f"got {self.n_jobs!r}."
            )

    @property
    def count(self) -> int:
        backend, configured = get_active_backend(**_HINTS[self.kind])
        wanted = self.n_jobs or configured or backend.default_n_jobs
        offered = backend.effective_n_jobs(wanted)  # Dask offers all that it has
        return min(offered, wanted) if wanted > 0 else offered

    def at_most(self, count: float) -> "Workers":
        """No more workers than this, and at least one."""
        return replace(self, n_jobs=int(max(1, min(self.count, count))))

    def bar(self, title: str, items: Any = None, total: int | None = None) -> tqdm:
        """A progress bar on standard error, to iterate over or to update."""
        return tqdm(items, title, total, leave=False, disable=not self.progress)

    def map(
        self, function: Callable[..., Result], tasks: Tasks, title: str
    ) -> list[Result]:
        """``function(*task)`` for each task."""
        results: list[Result] = []
        self.for_each(function, list(tasks), results.append, title, hold=None)
        return results

    def for_each(
        self,
        function: Callable[..., Result],
        tasks: Tasks,
        receive: Callable[[Result], object],
        title: str,
        total: int | None = None,
        hold: int | None = 4,
    ) -> None:
        """As `map`, but memory holds only `hold` tasks and results for each worker."""
        count, total = self.count, len(tasks) if isinstance(tasks, list) else total
        results: Iterable[Result] = starmap(function, tasks)
        if count > 1:
            results = self._in_waves(function, tasks, hold and hold * count)
        with one_thread(count > 1), self.bar(title, total=total) as bar:
            for result in results:
                receive(result)
                bar.update()

    def _in_waves(
        self, function: Callable[..., Result], tasks: Tasks, wave: int | None
    ) -> Iterator[Result]:
        # joblib's Dask backend scatters large arguments, and scattered data are lost
        # with their worker. Inside the function they are not, so Dask can run it again.
        calls = (delayed(partial(function, *task))() for task in tasks)
        hints = _HINTS[self.kind]
        streams = get_active_backend(**hints)[0].supports_return_generator
        mode = "generator" if streams else "list"
        with large_graphs(), Parallel(self.count, return_as=mode, **hints) as parallel:
            while some := list(islice(calls, wave)):
                yield from parallel(some)
