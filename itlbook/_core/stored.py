"""Tables that stay where they are: in a memory map, or in a Dask array's chunks."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from array_api_compat import is_dask_array
from numpy.typing import NDArray
from scipy import sparse

from itlbook._core.chunks import ByRows, Reader, checksums, file_of
from itlbook._core.frames import is_of
from itlbook._core.memory import row_chunks
from itlbook._core.types import Indices, Rows, Table


def in_storage(X: Any, name: str) -> Any:
    """The memory map or Dask array that X is, or wraps; None if there is none."""
    X = X.data if is_of(X, "xarray", "DataArray") else X
    if is_dask_array(X) and np.isnan(X.shape).any():
        raise ValueError(
            f"The chunks of {name} are of unknown size; call "
            f"{name}.compute_chunk_sizes() first."
        )
    return X if is_dask_array(X) or file_of(X) is not None else None


@dataclass(frozen=True, eq=False)
class Chunk:
    """A memory map, or the Dask task that gives one chunk; and how to check it."""

    data: Any
    reader: Reader

    def task(self, rows: Rows) -> Any:
        return self._run(self.reader.of_rows(rows))

    def per_row(self, function: ByRows) -> Any:
        return self._run(partial(self.reader.per_row, function))

    def _run(self, function: Callable[[Any], Any]) -> Any:
        remote = not isinstance(self.data, np.ndarray)
        return _lazily(partial(function), remote)(self.data)


@dataclass(frozen=True, eq=False)
class Stored:
    """Chunks of rows laid end to end, each row taken through `steps` when it is read.

    A chunk is a `Chunk`, an array or another such table. Indexing by rows gives an
    ndarray. A pickle holds the rows, so that it opens without the file or the cluster.
    """

    chunks: Sequence[Any]
    starts: Indices  # of each chunk, and then the end of the last
    n_columns: int
    dtype: Any  # before the steps
    remote: bool  # whether any rows lie with Dask
    steps: tuple[ByRows, ...] = ()

    @classmethod
    def of(cls, X: Any, name: str, as_numbers: ByRows) -> "Stored":
        """A 2-D memory map or Dask array, of which nothing is read yet."""
        parts, sizes, remote = [X], [len(X)], is_dask_array(X)
        if remote:
            parts = X.rechunk({1: -1}).to_delayed(optimize_graph=False)[:, 0]
            sizes = X.chunks[0]
        chunks = [
            Chunk(part, Reader(name, (size, X.shape[1]), as_numbers))
            for part, size in zip(parts, sizes, strict=True)
        ]
        return cls(chunks, np.cumsum([0, *sizes]), X.shape[1], X.dtype, remote)

    def with_checksums(self) -> "Stored | None":
        """Read every row, and keep checksums to compare with later readings.

        None if a row has NaN or inf.
        """
        if not np.isfinite(found := per_row(self, checksums)).all():
            return None
        parts = zip(self.chunks, np.split(found, self.starts[1:-1]), strict=True)
        chunks = [Chunk(c.data, replace(c.reader, checksums=sums)) for c, sums in parts]
        return replace(self, chunks=chunks)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_columns

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, rows: Rows) -> Any:
        found = self.task(rows)
        return compute(found)[0] if self.remote else found

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:],)

    def task(self, rows: Rows) -> Any:
        """These rows: as a Dask task if they are remote, which reads nothing yet."""
        if len(self.chunks) == 1 and not self.remote:
            return _through(self.steps, self.chunks[0].task(rows))
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        homes = np.searchsorted(self.starts, rows, "right") - 1
        order, pieces = np.argsort(homes, kind="stable"), []
        for share in np.split(order, np.flatnonzero(np.diff(homes[order])) + 1):
            home = homes[share[0]] if len(share) else 0
            chunk, own = self.chunks[home], rows[share] - self.starts[home]
            in_memory = isinstance(chunk, np.ndarray)
            pieces.append(chunk[own] if in_memory else chunk.task(own))
        assemble = partial(_assemble, self.steps, np.argsort(order))
        return _lazily(assemble, self.remote)(*pieces)

    def per_row(self, function: ByRows) -> Any:
        """As `per_row`, but as a Dask task if the rows are remote."""
        whole = partial(_through, (*self.steps, function))
        found = [
            per_row(c, whole) if isinstance(c, np.ndarray) else c.per_row(whole)
            for c in self.chunks
        ]
        return _lazily(np.concatenate, self.remote)(found)


def _lazily(function: Callable[..., Any], remote: bool) -> Callable[..., Any]:
    if not remote:
        return function
    from dask.delayed import delayed

    return delayed(function)


def compute(*tasks: Any) -> Sequence[Any]:
    """The results of Dask tasks."""
    with large_graphs():
        return sys.modules["dask"].compute(*tasks)


def large_graphs() -> AbstractContextManager[Any]:
    """Let data travel inside Dask's tasks without a warning.

    Dask advises scattering data instead, but those are lost with their worker.
    """
    # Were `distributed` first imported inside, leaving would erase its own settings.
    if "distributed" not in sys.modules:
        return nullcontext()
    limit = "distributed.admin.large-graph-warning-threshold"
    return sys.modules["dask"].config.set({limit: "2GB"})


def is_remote(table: Table) -> bool:
    """Whether any of the rows lie with Dask."""
    return isinstance(table, Stored) and table.remote


def stacked(tables: Sequence[Table]) -> Table:
    """Tables laid end to end. Stored ones stay unread, unless another is sparse."""
    if len(tables) == 1:
        return tables[0]
    if any(map(sparse.issparse, tables)):
        return sparse.vstack([sparse.csr_array(table[:]) for table in tables])
    if not any(isinstance(table, Stored) for table in tables):
        return np.concatenate(tables)
    starts = np.cumsum([0, *map(len, tables)])
    dtype = np.result_type(*(table.dtype for table in tables))
    remote = any(map(is_remote, tables))
    return Stored(tables, starts, tables[0].shape[1], dtype, remote)


def transformed(table: Table, step: ByRows) -> Table:
    """``step(table)``: now, or for a `Stored` table as each row is read."""
    if isinstance(table, Stored):
        return replace(table, steps=(*table.steps, step))
    return step(table)


def per_row(table: Table, function: ByRows) -> NDArray[Any]:
    """``function(table)``, one value for each row, with no large temporary."""
    if isinstance(table, Stored):
        found = table.per_row(function)
        return compute(found)[0] if table.remote else found
    if not isinstance(table, np.ndarray):
        return function(table)
    return np.concatenate([function(table[rows]) for rows in row_chunks(*table.shape)])


def _through(steps: tuple[ByRows, ...], rows: Table) -> Table:
    for step in steps:
        rows = step(rows)
    return rows


def _assemble(steps: tuple[ByRows, ...], order: Indices, *pieces: Table) -> Table:
    return _through(steps, np.concatenate(pieces)[order])
