"""The memory budget, and refusing work that would exceed it."""

import math
import os
import re
import sys
from collections.abc import Iterator
from numbers import Real
from pathlib import Path

from itlbook._core.errors import TooLargeError

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_SIZE = re.compile(r"\s*(\d+\.?\d*(?:e\+?\d+)?)\s*([kmgt]?)(i?)b?\s*", re.IGNORECASE)
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_ASSUMED_MEMORY = 16 * 10**9  # bytes, where the system does not say
_CHUNK_ENTRIES = 2**21  # 16 MB: small to hold, yet the overhead of a call is negligible


def parse_size(size: float | str, name: str) -> int:
    """Bytes, from a number of bytes or a string such as ``"500MB"`` or ``"2GiB"``."""
    count = 0.0
    if isinstance(size, str):
        if match := _SIZE.fullmatch(size):
            number, prefix, binary = match.groups()
            step = list(_UNITS).index(prefix.lower())
            count = float(number) * (1024**step if binary else _UNITS[prefix.lower()])
    elif isinstance(size, Real):
        count = float(size)
    if not 1 <= count < float("inf"):
        raise ValueError(
            f"{name} must be a positive number of bytes or a size such as '2GB'; "
            f"got {size!r}."
        )
    return int(count)


def format_size(count: float) -> str:
    """A number of bytes as text, such as ``"1.5 GB"``."""
    prefix = max((p for p in _UNITS if _UNITS[p] <= count), key=_UNITS.__getitem__)
    return f"{count / _UNITS[prefix]:,.1f} {prefix.upper()}B"


def memory_budget(max_memory: float | str | None = None) -> int:
    """A call's own limit, else ``$ITLBOOK_MAX_MEMORY``, else 80% of what is allowed."""
    if max_memory is not None:
        return parse_size(max_memory, "max_memory")
    if setting := os.environ.get("ITLBOOK_MAX_MEMORY"):
        return parse_size(setting, "ITLBOOK_MAX_MEMORY")
    try:
        total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        total = _ASSUMED_MEMORY
    try:
        container = int(_CONTAINER_LIMIT.read_text())
    except (OSError, ValueError):
        container = total
    return int(0.8 * min(total, container, _address_space()))


def _address_space() -> float:
    """What ``ulimit -v`` and ``ulimit -d`` leave to this process, on Linux."""
    if sys.platform != "linux":
        return math.inf
    import resource

    left = math.inf
    for limit, field in (resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5):
        if (most := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY:
            pages = int(Path("/proc/self/statm").read_text().split()[field])
            left = min(left, max(most - pages * resource.getpagesize(), 2))
    return left


def require_memory(n_floats: float, work: str, remedy: str) -> None:
    """Refuse `work` if its `n_floats` float64 numbers exceed the budget."""
    needed, budget = 8 * n_floats, memory_budget()
    if needed > budget:
        raise TooLargeError(
            f"{work} needs {format_size(needed)} of memory, and the budget is "
            f"{format_size(budget)} (ITLBOOK_MAX_MEMORY changes it). {remedy}"
        )


def row_chunks(
    n_rows: int, row_length: int, entries: int = _CHUNK_ENTRIES
) -> Iterator[slice]:
    """Consecutive slices of rows, each holding about `entries` numbers."""
    step = max(1, entries // max(1, row_length))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))
