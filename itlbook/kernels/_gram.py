"""The lazy Gram matrix."""

from copy import deepcopy
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from itlbook._core.duration import check_cost
from itlbook._core.frames import common_index, row_labels
from itlbook._core.options import check_positive
from itlbook._core.parallel import Workers
from itlbook._core.pickles import Versioned
from itlbook._core.types import Array, Indices
from itlbook.kernels._algebra import multiply, power
from itlbook.kernels._factors import Factor, Matrix
from itlbook.kernels._square import (
    TILE,
    check_square,
    check_symmetric,
    panel_side,
    slack,
    upper_tiles,
)


class Gram(Versioned):
    """A lazy Gram matrix, which stores the data and the kernel.

    :func:`gram` makes one from data. It computes entries only on demand, so the
    measures can often avoid the n x n matrix altogether.

    - ``np.asarray(G)`` is the matrix.
    - ``G * H`` is the Hadamard (entrywise) product, which describes two variables
      jointly. Either side may be a square array.
    - ``G ** r``, for r ≥ 0, is the Hadamard power, which sets a variable's weight.
      Zeros stay zero, and a fractional power of a negative entry is an error.

    Parameters
    ----------
    A : array-like or sparse matrix of shape (n, n)
        A symmetric matrix that you already have. It is copied.

    Examples
    --------
    >>> import itlbook as itl
    >>> import numpy as np
    >>> G = itl.Gram([[1, 0.25, 0], [0.25, 1, 0], [0, 0, 1]])
    >>> np.asarray(G**0.5 * itl.gram(["a", "a", "b"], "label"))
    array([[1. , 0.5, 0. ],
           [0.5, 1. , 0. ],
           [0. , 0. , 1. ]])
    """

    _factor: Factor
    _params: dict[str, Any]
    _name: str
    _index: Any  # the row labels of the data, if they had any
    __pandas_priority__ = 5000  # so that frame * G is left to __rmul__

    def __init__(self, A: Any) -> None:
        vars(self).update(vars(as_gram(A, "A", copy=True)))

    @classmethod
    def _of(
        cls, factor: Factor, name: str, params: dict[str, Any], index: Any
    ) -> "Gram":
        self = cls.__new__(cls)
        self._factor, self._name = factor, name
        self._params, self._index = params, index
        return self

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_index": None}  # to open without pandas

    @property
    def params(self) -> dict[str, Any]:
        """The kernel's parameters, with defaults filled in, as in ``{"sigma": 1.5}``.

        A product has the key ``"factors"``, with the parameters of both. A power has
        the keys ``"base"``, with the parameters of the base, and ``"power"``.
        """
        return deepcopy(self._params)

    @property
    def shape(self) -> tuple[int, int]:
        """``(n, n)``, for n samples."""
        return len(self), len(self)

    def __len__(self) -> int:
        return len(self._factor)

    def __repr__(self) -> str:
        return f"<Gram of {len(self)} samples: {self._name}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("A Gram is lazy, so copy=False fails; use np.asarray(G).")
        n, remedy = len(self), "Pass the Gram itself to entropy or estimate_entropy."
        flops = n**2 / 2 * self._factor.cost().per_entry()
        check_cost(n**2, flops, f"The {n:,} x {n:,} matrix", remedy)
        return to_matrix(self._factor).astype(dtype or np.float64, copy=False)

    def __mul__(self, other: Any) -> "Gram":
        if np.isscalar(other):
            self._refuse()
        other = as_gram(other, "The other side of *", copy=True)
        if len(other) != len(self):
            raise ValueError(
                "Both sides of * must describe the same samples, but they have "
                f"{len(self)} and {len(other)} rows."
            )
        return Gram._of(
            multiply(self._factor, other._factor),
            f"{self._name} * {other._name}",
            {"factors": (self._params, other._params)},
            common_index({"one side of *": self._index, "the other": other._index}),
        )

    __rmul__ = __mul__

    def __pow__(self, exponent: float) -> "Gram":
        r = check_positive(exponent, "The power r in G ** r", allow_zero=True)
        return Gram._of(
            power(self._factor, r),
            f"({self._name}) ** {r:g}",
            {"base": self._params, "power": r},
            self._index,
        )

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kw: Any) -> Any:
        if ufunc is not np.multiply or method != "__call__" or kw:
            self._refuse()
        return self * inputs[1 if inputs[0] is self else 0]

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError(
            "A Gram supports only the Hadamard product (G * H) and power (G ** r). "
            "For anything else, take the matrix with np.asarray(G)."
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __neg__ = __pos__ = __abs__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __rpow__ = _refuse
    __mod__ = __rmod__ = __matmul__ = __rmatmul__ = __getitem__ = _refuse


def as_gram(A: Any, name: str, *, copy: bool = False) -> Gram:
    """A `Gram` as it is, or one around a square array, once that is checked."""
    if isinstance(A, Gram):
        return A
    entries, precision = check_square(A, name)
    check_symmetric(entries, precision, name)
    if copy and not sparse.issparse(entries):
        entries = entries.copy()
    return Gram._of(Matrix(entries, precision), "matrix", {}, row_labels(A))


def check_constant_diagonal(factor: Factor, name: str, remedy: str) -> None:
    diagonal = factor.diagonal()
    if np.ptp(diagonal) > 2 * slack(factor.precision) * abs(diagonal).max():
        raise ValueError(
            f"{name} must have a constant diagonal, but its diagonal runs from "
            f"{diagonal.min():.6g} to {diagonal.max():.6g}. {remedy}"
        )


def to_matrix(
    factor: Factor, progress: bool = False, samples: Indices | None = None
) -> Array:
    """The matrix of all the samples, or of some. Only one triangle is computed."""
    n, cost = len(factor if samples is None else samples), factor.cost()
    matrix = np.empty((n, n))
    tiles = list(upper_tiles(n, panel_side(cost.columns) if cost.remote else TILE))
    for rows, cols in Workers(progress=progress).bar("Entries", tiles):
        at = (rows, cols) if samples is None else (samples[rows], samples[cols])
        tile = factor.block(*at)
        if rows == cols:
            # Only a user's function can fail this, and mirroring would hide it.
            if not factor.psd:
                check_symmetric(tile, factor.precision, "The kernel")
            tile = np.where(np.tri(len(tile), dtype=bool), tile.T, tile)
        matrix[rows, cols] = tile
        matrix[cols, rows] = tile.T
    if samples is None:
        np.fill_diagonal(matrix, factor.diagonal())
    return matrix
