"""Warnings and errors that more than one subpackage raises."""

import os
import warnings
from inspect import currentframe
from pathlib import Path
from traceback import walk_stack
from typing import Any

_PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"

NO_SECOND_DERIVATIVE = (
    "itlbook.differentiable has no second derivative at this alpha, since that needs "
    "the derivatives of eigenvectors. Use alpha=2, which has every derivative."
)


class SaturationWarning(UserWarning):
    """A kernel is so narrow that every sample resembles only itself.

    The Gram matrix is then nearly the identity, and its entropy nearly
    ``log2(n)``, whatever the data are. Widen the kernel.

    Examples
    --------
    >>> import warnings
    >>> import itlbook as itl
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     bits = itl.entropy(itl.gram(range(32), sigma=0.01))
    >>> round(bits, 6), caught[0].category is itl.SaturationWarning
    (5.0, True)
    """


class TooLargeError(MemoryError, ValueError):
    """Work refused before allocating: both a lack of memory and a bad argument."""


class NotNumericError(TypeError, ValueError):
    """Data that are not numbers: either their type or their values may be at fault."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's line, however deep in the package the cause was met."""
    # Past the package's outermost frame: decorators and joblib stand between its own.
    files = [frame.f_code.co_filename for frame, _ in walk_stack(currentframe())]
    ours = (i for i, file in enumerate(files) if file.startswith(_PACKAGE))
    warnings.warn(message, category, stacklevel=2 + max(ours, default=0))


def check_not_empty(shape: tuple[int, ...], name: str) -> None:
    if 0 in shape:
        raise ValueError(f"{name} is empty (shape {shape}); it needs rows and columns.")


def name_rows(rows: Any) -> str:
    """``"row 3"`` or ``"rows 1, 4, 7 and 12 more"``, for an error message."""
    listed = ", ".join(str(row) for row in rows[:5])
    rest = f" and {len(rows) - 5} more" if len(rows) > 5 else ""
    return f"row{'s' if len(rows) > 1 else ''} {listed}{rest}"
