"""Kernels as objects that hold no data, and the table of their names."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any, ClassVar, Self

import numpy as np

from itlbook._core.arrays import check_finite, open_table
from itlbook._core.errors import name_rows
from itlbook._core.fields import first_labelled, stack_tables
from itlbook._core.frames import column_labels, matching_order
from itlbook._core.labels import encode_column, join_codes, label_columns
from itlbook._core.options import check_positive
from itlbook._core.pickles import Versioned
from itlbook._core.stored import per_row, stacked, transformed
from itlbook._core.tables import squared_norms
from itlbook._core.types import Array, Table
from itlbook.kernels import _distances as distances
from itlbook.kernels._bandwidth import check_sigma, median_distance
from itlbook.kernels._factors import Factor, Features, Labels, Pairwise, Radial
from itlbook.kernels._table import table_factor
from itlbook.normal import heat_kernel as normal_heat_kernel
from itlbook.normal._points import check_normals
from itlbook.simplex import _kernels as closed
from itlbook.simplex._heat import boundary_flops, heat_kernel
from itlbook.simplex._points import check_counts, proportions, square_root


@dataclass
class Kernel(Versioned, ABC):
    """A function of two samples. Its fields are its parameters."""

    bandwidth: ClassVar[str] = ""  # the field that holds it
    # If not 0, dividing the bandwidth by c takes the Hadamard power c ** degree.
    degree: ClassVar[int] = 0

    def read(self, X: Any, name: str = "X") -> Table:
        return open_table(X, name, convert=False)

    @abstractmethod
    def bind(self, X: Any) -> tuple[Self, Factor]:
        """The kernel with its defaults resolved on X, and the matrix of X."""

    def narrowed(self, by: float) -> Self:
        """The kernel with its resolved bandwidth divided by a number."""
        return replace(self, **{self.bandwidth: getattr(self, self.bandwidth) / by})

    def __call__(self, X: Any, Y: Any) -> Array:
        """k(X, Y). A default that is still open is resolved on the two together."""
        _, pool, (n, _) = self.pool({"X": X, "Y": Y})
        return pool.block(slice(n), slice(n, None))

    def pool(self, samples: dict[str, Any]) -> tuple[Self, Factor, list[int]]:
        """As `bind`, on named samples laid end to end; and the size of each."""
        lead, tables = first_labelled(samples), {}
        for name, X in samples.items():
            tables[name], wanted = self.read(X, name), column_labels(samples[lead])
            order = matching_order(column_labels(X), wanted, name, lead)
            if not isinstance(order, slice):
                tables[name] = transformed(tables[name], itemgetter(np.s_[:, order]))
        if len({table.shape[1:] for table in tables.values()}) > 1:
            shapes = ", ".join(f"{name} is {t.shape}" for name, t in tables.items())
            raise ValueError(
                f"The samples must have the same columns, but {shapes}. Describe all "
                "of them by the same features, or embed them with the same model."
            )
        parts = list(tables.values())
        return *self.bind(stacked(parts)), [part.shape[0] for part in parts]


@dataclass
class Gaussian(Kernel):
    sigma: Any = None
    distance: ClassVar[Callable[..., Array]] = distances.squared_distances
    metric, rate = "euclidean", distances.GAUSSIAN_RATE
    bandwidth, degree = "sigma", 2

    def pool(self, samples: dict[str, Any]) -> tuple[Self, Factor, list[int]]:
        kernel, labels = self, column_labels(samples[first_labelled(samples)])
        if labels and np.ndim(self.sigma):  # the pool will have lost them
            kernel = replace(self, sigma=check_sigma(self.sigma, len(labels), labels))
        return Kernel.pool(kernel, samples)

    def bind(self, X: Any) -> tuple[Self, Factor]:
        table, sigma = open_table(X, convert=False), self.sigma
        sigma = sigma(table) if callable(sigma) else sigma  # a rule for choosing it
        sigma = median_distance(table, self.metric) if sigma is None else sigma
        sigma = check_sigma(sigma, table.shape[1], column_labels(X))
        factor = Radial(distances.centred(table, sigma), type(self).distance, self.rate)
        return replace(self, sigma=sigma), factor


class Laplacian(Gaussian):
    metric, distance, rate = "cityblock", distances.cityblock_distances, 1.0
    degree = 1


class Linear(Kernel):
    unit = False

    def read(self, X: Any, name: str = "X") -> Table:
        table = super().read(X, name)
        self._squared_norms(table, name)  # so that an error names the sample's own rows
        return table

    def bind(self, X: Any) -> tuple[Self, Factor]:
        table = open_table(X, convert=False, finite=False)  # the norms will tell
        norms = self._squared_norms(table, "X", column_labels(X))
        if isinstance(table, np.ndarray):
            table = table.copy()
        return self, Features(table, norms, self.unit)

    def _squared_norms(self, table: Table, name: str, labels: Any = None) -> Array:
        with np.errstate(invalid="ignore"):
            norms = per_row(table, squared_norms)
        if not np.isfinite(norms).all():
            check_finite(table, name, labels)
            raise ValueError(f"The squares of {name} overflow; rescale it.")
        if self.unit and not norms.all():
            raise ValueError(
                f"{name} has length zero in {name_rows(np.flatnonzero(norms == 0))}, "
                "where the cosine is undefined. Drop those rows, or use the 'linear' "
                "kernel."
            )
        return norms


class Cosine(Linear):
    unit = True


class Label(Kernel):
    def pool(self, samples: dict[str, Any]) -> tuple[Self, Factor, list[int]]:
        columns, sizes = stack_tables(samples, label_columns)
        codes = [encode_column(column, " or ".join(samples)) for column in columns]
        return self, Labels(join_codes(codes)), sizes

    def bind(self, X: Any) -> tuple[Self, Factor]:
        return self.pool({"X": X})[:2]


@dataclass
class Mixed(Kernel):
    t: Any = None
    sigma: Any = None
    bandwidth, degree = "t", 1

    def pool(self, samples: dict[str, Any]) -> tuple[Self, Factor, list[int]]:
        columns, sizes = stack_tables(samples)
        widths, t, factor = table_factor(columns, self.sigma, self.t)
        return replace(self, t=t, sigma=widths), factor, sizes

    def bind(self, X: Any) -> tuple[Self, Factor]:
        return self.pool({"X": X})[:2]


class OnSimplex(Kernel):
    """A kernel whose values `function`, a public one of `itlbook.simplex`, gives."""

    function: ClassVar[Callable[..., Array]]
    # The time at which documents with no word in common have a similarity near 1/e.
    unit_time: ClassVar[float] = np.nan

    def read(self, X: Any, name: str = "X") -> Table:
        return check_counts(X, name, open_table)

    def __call__(self, X: Any, Y: Any) -> Array:
        return type(self).function(X, Y, **vars(self))


@dataclass
class Diffusion(OnSimplex):
    t: Any = None
    function, unit_time, psd = closed.diffusion_kernel, np.pi**2 / 4, False
    bandwidth = "t"

    def bind(self, X: Any) -> tuple[Self, Pairwise]:
        kernel = replace(self, t=check_positive(self.t, "t"))
        counts = transformed(check_counts(X, "X", open_table), deepcopy)
        factor = Pairwise(counts, kernel, unit=True, psd=self.psd, has_width=True)
        return kernel, factor.tried()


@dataclass
class Heat(Diffusion):
    boundary: str | None = None
    function, unit_time, psd = heat_kernel, np.nan, True  # it depends on N

    def bind(self, X: Any) -> tuple[Self, Pairwise]:
        kernel, factor = super().bind(X)
        if self.boundary is not None:
            some = factor.samples[:: max(1, len(factor) // 512)]
            factor.entry_flops = boundary_flops(some, kernel.t, self.boundary)
        return kernel, factor


@dataclass
class Geodesic(OnSimplex):
    # A Gram needs the distance itself, for its powers, and to more digits than
    # `function` keeps. Those digits take four times as long on points that lie close.
    t: Any = None
    function, unit_time = closed.geodesic_kernel, np.pi / 2
    distance, bandwidth, degree = distances.arc_lengths, "t", 1

    def bind(self, X: Any) -> tuple[Self, Factor]:
        t, counts = check_positive(self.t, "t"), check_counts(X, "X", open_table)
        roots = transformed(transformed(counts, proportions), square_root)
        return replace(self, t=t), Radial(roots, type(self).distance, 1 / t)


class Hellinger(Geodesic):
    function, unit_time = closed.hellinger_kernel, 1.0
    distance = distances.half_squared_distances


class Bhattacharyya(OnSimplex):
    function = closed.bhattacharyya_kernel

    def bind(self, X: Any) -> tuple[Self, Factor]:
        # The cosine of the square roots, which has the shortcuts of any cosine.
        roots = transformed(check_counts(X, "X", open_table), square_root)
        return self, Cosine().bind(roots)[1]


@dataclass
class Normal(Kernel):
    t: Any = None

    def read(self, X: Any, name: str = "X") -> Table:
        return check_normals(X, name)

    def bind(self, X: Any) -> tuple[Self, Factor]:
        t, rows = check_positive(self.t, "t"), self.read(X).copy()
        heat = partial(normal_heat_kernel, t=t)
        factor = Pairwise(rows, heat, unit=True, psd=True, has_width=True)
        return replace(self, t=t), factor


KERNELS: dict[str, type[Kernel]] = {
    "gaussian": Gaussian,
    "laplacian": Laplacian,
    "linear": Linear,
    "cosine": Cosine,
    "label": Label,
    "table": Mixed,
    "heat": Heat,
    "diffusion": Diffusion,
    "geodesic": Geodesic,
    "hellinger": Hellinger,
    "bhattacharyya": Bhattacharyya,
    "normal": Normal,
}
