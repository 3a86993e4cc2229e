"""The working tree beside an earlier commit, on itlbook's own calls."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

import itlbook
from benchmarks.harness import Row, Table, Work, duration, fresh_process, ratio

ROOT = Path(__file__).parent.parent
# Every call runs twice in each version; a quick one goes on until it has had its time.
# With fewer rounds, the noise of a shared machine hides a change of a fifth.
MIN_ROUNDS, MAX_ROUNDS, ENOUGH_SECONDS = 2, 15, 20.0


def table(commit: str, works: list[Work]) -> Table:
    return Table(_rows(commit, works), ("Work", "Working tree", commit, "Ratio"))


def _rows(commit: str, works: list[Work]) -> Iterator[Row]:
    archive = subprocess.check_output(["git", "archive", commit, "itlbook"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as export:
        subprocess.run(["tar", "-x", "-C", export], input=archive, check=True)
        with _process_in(ROOT) as new, _process_in(Path(export)) as old:
            for work in works:
                if not Path(export, "itlbook", work.needs).exists():
                    print(f"Left out, as {commit} lacks it: {work}", file=sys.stderr)
                    continue
                now, then = _best_times(work, [new, old])
                yield str(work), duration(now), duration(then), ratio(now, then)


@contextmanager
def _process_in(tree: Path) -> Iterator[Executor]:
    """A process that imports itlbook from `tree`, and the benchmarks from here."""
    with fresh_process() as process:
        sys.path.insert(0, str(tree))  # the process copies the path as it starts
        imported = process.submit(_imported_tree).result()
        sys.path.pop(0)
        if not imported.samefile(tree):
            raise RuntimeError(f"itlbook came from {imported}, and not from {tree}.")
        yield process


def _imported_tree() -> Path:
    return Path(itlbook.__file__).parent.parent


def _best_times(work: Work, processes: list[Executor]) -> list[float]:
    times: dict[Executor, list[float]] = {process: [] for process in processes}
    for done in range(MAX_ROUNDS):
        if done >= MIN_ROUNDS and min(map(sum, times.values())) >= ENOUGH_SECONDS:
            break
        # Each goes first in turn, so that a drift in the machine's speed hits both.
        for process in processes[:: (-1) ** done]:
            times[process].append(process.submit(work.seconds).result())
    return [min(seconds) for seconds in times.values()]
