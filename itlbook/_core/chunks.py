"""Rows that lie in a file or with Dask, checked each time that they are read.

A call reads such rows many times. If they changed in between, it would mix two data
sets and give a number that belongs to neither.
"""

import mmap
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itlbook._core.memory import row_chunks
from itlbook._core.types import Rows, Table

ByRows = Callable[[Table], Table]  # treats each row by itself


def file_of(X: Any) -> mmap.mmap | None:
    """The file behind a memory map. A copy, as from `astype`, has none."""
    base: Any = X if isinstance(X, np.memmap) else None
    while isinstance(base, np.ndarray):
        base = base.base
    return base if isinstance(base, mmap.mmap) else None


@dataclass(frozen=True, eq=False)
class Reader:
    """What is known of one chunk, without its data: this is what goes to a worker."""

    name: str
    shape: tuple[int, int]
    as_numbers: ByRows  # which refuses masks and text
    rows: Rows | None = None  # None for all
    checksums: NDArray[Any] | None = None  # of those rows, when they were first read

    def of_rows(self, rows: Rows) -> "Reader":
        checksums = None if self.checksums is None else self.checksums[rows]
        return replace(self, rows=rows, checksums=checksums)

    def __call__(self, chunk: Any) -> NDArray[Any]:
        if (found := np.shape(chunk)) != self.shape:
            raise ValueError(
                f"A chunk of {self.name} has shape {found}, but Dask expects "
                f"{self.shape}. Give map_blocks the right chunks=, or call "
                f"{self.name}.compute_chunk_sizes()."
            )
        file = file_of(chunk)
        # Reading past the end of a file would kill the process.
        cut_short = file is not None and file.size() < len(file) + (
            chunk.offset - chunk.offset % mmap.ALLOCATIONGRANULARITY
        )
        if not cut_short:
            rows = self.as_numbers(chunk[self.rows])
            if self.checksums is None or _agree(rows, self.checksums):
                return rows
        cause = (
            "Dask computes different rows each time, as after a random step, or their "
            f"source has changed. Store them first, with {self.name}.persist()."
            if file is None
            else "its file has changed. Open it again, and make a new Gram."
        )
        raise ValueError(f"{self.name} differs from when it was first read: {cause}")

    def per_row(self, function: ByRows, chunk: Any) -> NDArray[Any]:
        """``function`` of all the rows, a few at a time."""
        parts = list(row_chunks(*self.shape, 2**18)) or [slice(0)]
        return np.concatenate([function(self.of_rows(rows)(chunk)) for rows in parts])


def checksums(rows: NDArray[Any]) -> NDArray[Any]:
    """Each row's projection on a fixed direction: NaN or inf if the row has any."""
    with np.errstate(invalid="ignore"):
        return rows @ _direction(rows.shape[1], rows.dtype)


def _agree(rows: NDArray[Any], expected: NDArray[Any]) -> bool:
    """Whether rows have these checksums, apart from the round-off of a sum."""
    found = checksums(rows)
    if not (differ := found != expected).any():
        return True
    direction = _direction(rows.shape[1], rows.dtype)
    round_off = (16 + 4 * len(direction) ** 0.5) * np.finfo(direction.dtype).eps
    allowed = round_off * (abs(rows[differ].astype(direction.dtype)) @ abs(direction))
    close = abs(found - expected)[differ] <= allowed
    return bool(close.all() and np.isfinite(found).all())


@lru_cache(16)
def _direction(n_columns: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """No entry is near zero, and a projection cannot overflow."""
    rng = np.random.default_rng(0)
    entries = rng.uniform(0.5, 1, n_columns) * rng.choice([-1, 1], n_columns)
    return (entries / n_columns).astype(np.float32 if dtype == np.float32 else float)
