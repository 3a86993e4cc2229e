"""`gram`, and the kernels that it knows by name."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from itlbook._core.arrays import check_table, in_memory
from itlbook._core.frames import plain, row_labels
from itlbook._core.options import check_choice
from itlbook._core.types import Array, Table
from itlbook.kernels._factors import Factor, Pairwise
from itlbook.kernels._gram import Gram
from itlbook.kernels._kernel import KERNELS, Kernel


def gram(X: Any, kernel: str | Callable[..., Any] = "gaussian", **params: Any) -> Gram:
    r"""The Gram matrix of a sample, :math:`K_{ij} = \kappa(x_i, x_j)`, built lazily.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d) or (n,)
        One row per sample. Most kernels take numbers. ``"label"`` takes classes of any
        type, ``"table"`` any data frame, the kernels on the simplex counts or
        probabilities, and ``"normal"`` a mean and a standard deviation.
    kernel : str or callable, default="gaussian"
        A name from the table below, or a function ``f(X, Y, **params)`` that returns
        the kernel's values between two batches of rows. Its values are not normalised.
    **params
        The kernel's parameters. An unknown parameter is an error.

    Returns
    -------
    Gram
        Later changes to ``X`` do not affect it. But a memory map or a Dask array is not
        copied, so reading a row that has changed raises an error.

    Notes
    -----
    With :math:`\theta = \arccos \sum_k \sqrt{p_k q_k}` on the simplex:

    ================== ====================================== ===================
    Kernel             Value                                  Parameters
    ================== ====================================== ===================
    ``gaussian``       :math:`\exp(-\|x-y\|^2 / 2\sigma^2)`   ``sigma``
    ``laplacian``      :math:`\exp(-\|x-y\|_1 / \sigma)`      ``sigma``
    ``linear``         :math:`x \cdot y`
    ``cosine``         :math:`x \cdot y / \|x\| \|y\|`
    ``label``          1 if :math:`x = y`, else 0
    ``table``          :math:`\exp(-\sum_j (1 - k_j) / t)`    ``t``, ``sigma``
    ``heat``           :func:`heat_kernel`                    ``t``, ``boundary``
    ``diffusion``      :math:`\exp(-\theta^2 / t)`            ``t``
    ``geodesic``       :math:`\exp(-\theta / t)`              ``t``
    ``hellinger``      :math:`\exp(-(1 - \cos\theta) / t)`    ``t``
    ``bhattacharyya``  :math:`\cos\theta`
    ``normal``         :func:`itlbook.normal.heat_kernel`     ``t``
    ================== ====================================== ===================

    All but ``linear`` have unit diagonal, and all but ``diffusion`` are positive
    semidefinite.

    ``sigma`` is a number, or one for each column. It defaults to
    :func:`median_bandwidth` in the kernel's own distance, which follows the scale of
    the data: **samples compared for diversity need one shared** ``sigma``.

    ``table`` is the heat kernel on the product of the columns (Kondor and Lafferty,
    2002). For numbers, dates and durations, :math:`k_j` is Gaussian. Its bandwidth is
    the median distance between the column's distinct values, and is robust to codes
    such as -9999. For other columns, and those with only two numbers, :math:`k_j` is
    the label kernel. A missing value counts as one more label. ``.params`` shows each
    bandwidth, in seconds for times and as 0 for labels. ``sigma`` either sets some by
    name, as in ``{"zip": 0, "day": timedelta(7)}``, or is a factor for all of them.

    At ``t=0``, only equal rows of a table are alike. The default is the smallest ``t``
    that gives at most :math:`\sqrt n` effective points of order 2 at the default
    bandwidths, and is at least 1/4 if any column is Gaussian. So one column of labels
    always has Shannon's entropy, and a few often do. When a table is passed as
    ``given``, its labels and missing values are compared exactly, at any ``t``.

    The named kernels on vectors read a memory map or a Dask array a few thousand rows
    at a time, and do not copy it. A pickle of the result contains all the rows.

    Examples
    --------
    >>> import itlbook as itl
    >>> import numpy as np
    >>> K = itl.gram([0.0, 1.0, 3.0])
    >>> K.params
    {'sigma': 2.0}
    >>> np.asarray(K).round(2)
    array([[1.  , 0.88, 0.32],
           [0.88, 1.  , 0.61],
           [0.32, 0.61, 1.  ]])

    With pandas, which is installed separately, it reads a table of mixed columns.

    >>> import itlbook as itl
    >>> import numpy as np
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"age": [30, 40, 60, None], "town": list("abaa")})
    >>> K = itl.gram(frame, "table")
    >>> K.params
    {'t': 2.0437, 'sigma': {'age': 20.0, 'town': 0.0}}
    >>> np.asarray(K)[0].round(2)
    array([1.  , 0.58, 0.72, 0.61])
    """
    if isinstance(X, Gram):
        raise TypeError("X is a Gram already; pass it to a measure such as entropy.")
    X = in_memory(X, "X")
    resolved, factor = make_kernel(kernel, params).bind(X)
    name = getattr(kernel, "__name__", "function") if callable(kernel) else kernel
    params = params if callable(kernel) else vars(resolved)
    return Gram._of(factor, name, params, row_labels(X))


def make_kernel(kernel: str | Callable[..., Any], params: dict[str, Any]) -> Kernel:
    """The kernel that a name or a function stands for."""
    if callable(kernel):
        return _Custom(partial(_call_checked, kernel, params))
    check_choice(kernel, "kernel", KERNELS)
    accepted = KERNELS[kernel].__match_args__  # torch.compile cannot trace fields()
    if unknown := [name for name in params if name not in accepted]:
        raise TypeError(
            f"The {kernel} kernel has no parameter {unknown[0]!r}; it takes "
            f"{' and '.join(accepted) or 'none'}."
        )
    # "auto" is the estimators' word for a default that the data decide.
    given = {
        k: v for k, v in params.items() if not (isinstance(v, str) and v == "auto")
    }
    return KERNELS[kernel](**given)


@dataclass
class _Custom(Kernel):
    function: Callable[[Any, Any], Array]

    def read(self, X: Any, name: str = "X") -> Table:
        if _is_numeric(X := plain(X, name)):
            return check_table(X, name).copy()
        # Strings, sets, graphs: whatever the function understands.
        return np.fromiter(deepcopy(X), dtype=object)

    def bind(self, X: Any) -> tuple[Self, Factor]:
        return self, Pairwise(self.read(X), self.function).tried()


def _is_numeric(X: Any) -> bool:
    if hasattr(X, "shape") and len(X.shape) != 1:
        return True
    try:
        return np.asarray(X).dtype.kind in "biuf"
    except ValueError:  # samples of different lengths
        return False


def _call_checked(
    kernel: Callable[..., Any], params: dict[str, Any], X: Any, Y: Any
) -> Array:
    values = kernel(X.copy(), Y.copy(), **params)
    if np.shape(values) != (X.shape[0], Y.shape[0]):
        raise ValueError(
            "kernel(X, Y) must return one value for each pair of rows, shape "
            f"{(X.shape[0], Y.shape[0])}; got {np.shape(values)}."
        )
    values = check_table(values, "The result of kernel(X, Y)")
    return values.toarray() if sparse.issparse(values) else values.copy()
