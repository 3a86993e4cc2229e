"""Running an experiment's repetitions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from sklearn.base import clone

from itlbook._core.parallel import Workers, one_thread
from itlbook._core.types import Array, Indices

Result = TypeVar("Result")


def _on_one_thread(function: Callable[..., Result], arguments: Sequence[Any]) -> Result:
    # The number of threads changes the order of sums, and so the last digits.
    with one_thread():
        return function(*arguments)


def run_tasks(
    function: Callable[..., Result],
    argument_tuples: Iterable[Sequence[Any]],
    *,
    n_jobs: int | None,
    progress: bool = False,
    description: str = "",
) -> list[Result]:
    """``function(*arguments)`` for each tuple, in order, on joblib's current backend.

    Each task has one thread, so that the results do not depend on `n_jobs`. The
    progress bar, if any, goes to standard error.
    """
    tasks = [(function, arguments) for arguments in argument_tuples]
    workers = Workers(n_jobs, progress, "processes")
    with one_thread():  # for backends that use threads
        return workers.map(_on_one_thread, tasks, description)


def fold_accuracy(
    model: Any, X: Array, y: Indices, train: Indices, test: Indices
) -> float:
    """The accuracy on the `test` rows, after fitting a copy to the `train` rows."""
    return clone(model).fit(X[train], y[train]).score(X[test], y[test])
