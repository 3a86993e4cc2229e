"""A reader's own data and seed, checked before an experiment starts."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from itlbook._core.arrays import check_table
from itlbook._core.frames import common_index, row_labels
from itlbook._core.labels import encode_labels, label_columns
from itlbook._core.options import check_count
from itlbook._core.tables import dense
from itlbook._core.types import Array, Indices


class Labelled(NamedTuple):
    """Samples, their classes as 0, 1, ..., and the label of each class."""

    X: Array
    classes: Indices
    names: list[Any]


def read_labelled(
    X: Any, y: Any, source: str = "", least: tuple[int, int] = (3, 2)
) -> Labelled:
    """Validate X and y. Classes are sorted by label, which breaks tied votes."""
    x_name, y_name = f"X{source}", f"y{source}"
    table = dense(check_table(X, x_name, remedy="Encode or drop that column."))
    if np.less(table.shape, least).any():
        raise ValueError(
            f"{x_name} needs at least {least[0]} rows and {least[1]} columns; got "
            f"shape {table.shape}."
        )
    codes = encode_labels(y, y_name)
    if len(codes) != len(table):
        raise ValueError(
            f"{x_name} has {len(table)} rows and {y_name} has {len(codes)} labels; "
            "give one label for each row."
        )
    if codes.max() == 0:
        raise ValueError(f"{y_name} has only one class; it needs at least two.")
    common_index({x_name: row_labels(X), y_name: row_labels(y)})
    examples = np.unique(codes, return_index=True)[1]
    columns = [column.values[examples].tolist() for column in label_columns(y)]
    names = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
    order = list(range(len(names)))
    with suppress(TypeError):  # labels of mixed types stay in order of appearance
        order = sorted(order, key=names.__getitem__)
    return Labelled(table, np.argsort(order)[codes], [names[i] for i in order])


def check_seed(seed: Any) -> int:
    """A number that can be recorded, and that scikit-learn's splitters take."""
    if check_count(seed, "seed", minimum=0) >= 2**32:
        raise ValueError(f"seed must be less than 2**32; got {seed}.")
    return int(seed)
