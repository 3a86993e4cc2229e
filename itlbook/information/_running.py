"""The entropy of rows that arrive in batches."""

from functools import reduce
from operator import iadd
from typing import Any, Self

import numpy as np

from itlbook._core.arrays import in_memory
from itlbook._core.frames import column_labels, matching_order
from itlbook._core.memory import require_memory, row_chunks
from itlbook._core.options import check_choice
from itlbook._core.pickles import Versioned
from itlbook._core.types import Array, Rows
from itlbook._operator.dense import second_moment
from itlbook.information._entropy import entropy
from itlbook.kernels._named import make_kernel

_FINITE = ("cosine", "linear", "bhattacharyya")


class RunningEntropy(Versioned):
    r"""The exact entropy of all the rows seen so far, without keeping them.

    For a kernel with d features :math:`\phi`, it stores only the d x d sum of
    :math:`\phi \phi^\top`. So batches can come in any order, and objects that were
    updated on different machines can be pickled and merged.

    Parameters
    ----------
    kernel : {"cosine", "linear", "bhattacharyya"}, default="cosine"
        As in :func:`gram`. For the others, use :func:`estimate_entropy`.

    Attributes
    ----------
    n : int
        The number of rows so far.

    Examples
    --------
    >>> import itlbook as itl
    >>> here = itl.RunningEntropy().update([[1, 0, 0], [0, 2, 0]])
    >>> there = itl.RunningEntropy().update([[0, 0, 3]]).update([[0, 0, -1]])
    >>> here.merge(there).n, here.entropy()
    (4, 1.5)
    """

    def __init__(self, kernel: str = "cosine") -> None:
        check_choice(kernel, "kernel, which must have finitely many features,", _FINITE)
        self._kernel, self.n = kernel, 0
        self._moment: Array = np.zeros((0, 0))
        self._columns: list[Any] | None = None

    def __repr__(self) -> str:
        return f"<RunningEntropy of {self.n:,} rows, {self._kernel} kernel>"

    def update(self, batch: Any) -> Self:
        """Add a batch of shape (m, d). If it raises an error, nothing is added.

        Data frames are matched by the names of their columns.
        """
        batch = in_memory(batch, "batch")
        kernel, columns = make_kernel(self._kernel, {}), column_labels(batch)
        table = kernel.read(batch, "batch")
        if np.ndim(batch) == 1:
            raise ValueError(
                "batch is a vector, which could be one row or one column. For one "
                "row, pass [batch]."
            )
        n, d = table.shape
        order = self._order(d, columns, "batch")
        require_memory(3 * d**2, f"A sum over {d:,} columns", "Use fewer columns.")
        _, factor = kernel.bind(table)
        with np.errstate(over="ignore"):
            chunks = map(factor.vectors, row_chunks(n, d, 2**22))
            moment = reduce(iadd, map(second_moment, chunks))
        return self._add(moment[order][:, order], n, columns)

    def merge(self, other: "RunningEntropy") -> Self:
        """Add the rows that ``other`` has seen, and leave ``other`` as it is."""
        if not isinstance(other, RunningEntropy):
            raise TypeError("other must be a RunningEntropy; to add rows, use update.")
        if other._kernel != self._kernel:
            raise ValueError(
                f"other uses the {other._kernel} kernel, but this object uses the "
                f"{self._kernel} kernel. Give all the parts the same one."
            )
        if not other.n:
            return self
        order = self._order(len(other._moment), other._columns, "other")
        return self._add(other._moment[order][:, order], other.n, other._columns)

    def entropy(self, alpha: Any = 1.0) -> Any:
        """The :func:`itlbook.entropy` of all the rows so far, in bits."""
        if not self._moment.any():
            raise ValueError("No nonzero row has been added yet; call update first.")
        return entropy(self._moment, alpha=alpha)

    def _order(self, width: int, columns: list[Any] | None, name: str) -> Rows:
        if self.n and width != len(self._moment):
            raise ValueError(
                f"{name} has {width:,} columns, but the rows so far have "
                f"{len(self._moment):,}. Embed them all with the same model."
            )
        return matching_order(columns, self._columns, name, "the rows so far")

    def _add(self, moment: Array, n: int, columns: list[Any] | None) -> Self:
        with np.errstate(over="ignore"):  # a sum is new, so parts may share an array
            total = self._moment + moment if self.n else moment
        if not np.isfinite(total).all():
            raise ValueError("The rows are so large that their sum overflows; rescale.")
        self._moment, self.n = total, self.n + n
        self._columns = self._columns or columns
        return self
