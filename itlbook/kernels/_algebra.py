"""Hadamard products, powers and normalisation of factors, keeping their structure."""

from collections.abc import Sequence
from dataclasses import replace
from operator import getitem

import numpy as np

from itlbook._core.duration import warn_if_slow
from itlbook._core.labels import join_codes
from itlbook._core.types import Array, Rows, Table
from itlbook.kernels._factors import Cost, Factor, Features, Labels, Radial, Reader
from itlbook.kernels._square import upper_tiles


class Product(Factor):
    """The entrywise product of several factors, of which at most one is `Labels`."""

    def __init__(self, factors: Sequence[Factor]) -> None:
        self.factors = tuple(factors)
        self.psd = all(factor.psd for factor in factors)
        self.divisible = all(factor.divisible for factor in factors)
        self.has_width = any(factor.has_width for factor in factors)
        self.precision = max(factor.precision for factor in factors)

    def __len__(self) -> int:
        return len(self.factors[0])

    def block(self, rows: Rows, cols: Rows) -> Array:
        entries = self.factors[0].block(rows, cols)
        for factor in self.factors[1:]:
            entries *= factor.block(rows, cols)
        return entries

    def take(self, rows: Rows, read: Reader = getitem) -> "Product":
        return Product([factor.take(rows, read) for factor in self.factors])

    def diagonal(self) -> Array:
        return np.prod([factor.diagonal() for factor in self.factors], axis=0)

    def cost(self) -> Cost:
        *counts, remote = zip(*(f.cost() for f in self.factors), strict=True)
        return Cost._make([*map(sum, counts), any(remote)])

    def tables(self) -> list[Table]:
        each = [factor.tables() for factor in self.factors]
        return [table for tables in each for table in tables] if all(each) else []


class _Derived(Factor):
    base: Factor

    def __len__(self) -> int:
        return len(self.base)

    def cost(self) -> Cost:
        return self.base.cost()

    def tables(self) -> list[Table]:
        return self.base.tables()


class _Power(_Derived):
    def __init__(self, base: Factor, exponent: float) -> None:
        self.base, self.exponent = base, exponent
        whole = exponent >= 1 and exponent.is_integer()
        self.psd, self.has_width = base.psd and whole, base.has_width
        # A power multiplies each entry's relative error by its exponent.
        self.precision = base.precision * max(1, exponent)

    def block(self, rows: Rows, cols: Rows) -> Array:
        return entrywise_power(self.base.block(rows, cols), self.exponent)

    def take(self, rows: Rows, read: Reader = getitem) -> "_Power":
        return _Power(self.base.take(rows, read), self.exponent)

    def diagonal(self) -> Array:
        return entrywise_power(self.base.diagonal(), self.exponent)


class _Normalized(_Derived):
    def __init__(self, base: Factor, norms: Array) -> None:
        self.base, self.norms = base, norms
        self.psd = base.psd
        self.has_width, self.precision = base.has_width, base.precision

    def block(self, rows: Rows, cols: Rows) -> Array:
        return self.base.block(rows, cols) / self.norms[rows, None] / self.norms[cols]

    def take(self, rows: Rows, read: Reader = getitem) -> "_Normalized":
        return _Normalized(self.base.take(rows, read), self.norms[rows])


def entrywise_power(entries: Array, exponent: float) -> Array:
    """``entries ** exponent``, with 0 ** 0 taken as its limit, 0."""
    return entries**exponent if exponent else (entries != 0).astype(np.float64)


def parts_of(factor: Factor) -> tuple[Factor, ...]:
    return factor.factors if isinstance(factor, Product) else (factor,)


def multiply(*factors: Factor) -> Factor:
    """The Hadamard product, with all labels joined into one set of classes."""
    parts = [part for factor in factors for part in parts_of(factor)]
    codes = [part.codes for part in parts if isinstance(part, Labels)]
    if len(codes) > 1:
        parts = [part for part in parts if not isinstance(part, Labels)]
        parts.append(Labels(join_codes(codes)))
    return parts[0] if len(parts) == 1 else Product(parts)


def split_labels(factor: Factor) -> tuple[Labels | None, Factor | None]:
    """The labels in a product, and the product of everything else."""
    labels = [part for part in parts_of(factor) if isinstance(part, Labels)]
    others = [part for part in parts_of(factor) if not isinstance(part, Labels)]
    return labels[0] if labels else None, multiply(*others) if others else None


def power(factor: Factor, exponent: float) -> Factor:
    """The Hadamard power, for an exponent of 0 or more."""
    if exponent == 1 or isinstance(factor, Labels):
        return factor
    if isinstance(factor, Radial):
        # Through the exponent, so that entries which underflow are not lost.
        return replace(factor, rate=factor.rate * exponent)
    whole = exponent.is_integer()
    if isinstance(factor, Product) and (
        whole or not any(_has_negative(part) for part in factor.factors)
    ):
        return multiply(*(power(part, exponent) for part in factor.factors))
    if not whole and _has_negative(factor):
        raise ValueError(
            f"The fractional power {exponent} of a matrix with negative entries is "
            "not real. Use a whole power, or a nonnegative kernel such as 'gaussian'."
        )
    return _Power(factor, exponent)


def _has_negative(factor: Factor) -> bool:
    if factor.divisible:
        return False
    flops = len(factor) ** 2 / 2 * factor.cost().per_entry()
    remedy = "An infinitely divisible kernel, such as 'gaussian', needs no such check."
    warn_if_slow(flops, "Checking a fractional power for negative entries", remedy)
    return any(factor.block(*tile).min() < 0 for tile in upper_tiles(len(factor)))


def normalize(factor: Factor) -> Factor:
    """The factor with unit diagonal; its own diagonal must be positive."""
    if isinstance(factor, Features):
        return replace(factor, unit=True)
    if isinstance(factor, Product) and factor.psd:
        return multiply(*map(normalize, factor.factors))
    diagonal = factor.diagonal()
    return factor if np.all(diagonal == 1) else _Normalized(factor, np.sqrt(diagonal))
