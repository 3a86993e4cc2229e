"""Two tables: which columns can be tested, and which of them changed."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from itlbook._core.errors import warn
from itlbook._core.fields import Field, read_field, stack_tables
from itlbook._core.frames import Column, column_labels
from itlbook._core.types import Array, Indices, Singles
from itlbook.inference._columns import (
    Evidence,
    conditional,
    identifies_rows,
    marginal,
)
from itlbook.inference._plan import BLOCK_SIZE_HINT, Plan
from itlbook.inference._series import plan_columns
from itlbook.inference._two_sample_result import LEVEL, TwoSampleResult, shares_of
from itlbook.kernels._columns import GAP, Columns
from itlbook.kernels._factors import Labels
from itlbook.kernels._named import make_kernel
from itlbook.kernels._pool import Pool
from itlbook.kernels._table import table_factor

_PANELS = 6  # the most columns in a plot
# The shares of the level that go to the columns by themselves, and given the others.
# The kernel has the rest.
_MARGINAL, _CONDITIONAL = 0.6, 0.2
_TIE = 1e-3  # in -log p; far above the round-off of sums in single precision
_WIDEST_IN_ORDER = 100  # columns, beyond which their order is judged together
_IDENTIFIER, _WANDERS = "identifier", "not tested"
_REASONS = {
    _IDENTIFIER: "Left out, as row numbers or identifiers: {}.",
    _WANDERS: "Not tested, since their values wander with the order of the rows: {}. "
    + BLOCK_SIZE_HINT,
}


@dataclass
class Frames:
    """The columns of two tables, laid end to end."""

    columns: list[Column]
    fields: list[Field]
    members: list[Indices]
    kernel: str
    left_out: dict[Any, str] = field(default_factory=dict)  # and why
    serial: list[Any] = field(default_factory=list)  # whose order matters

    @classmethod
    def of(
        cls, samples: dict[str, Any], kernel: Any, params: dict[str, Any]
    ) -> "Frames | None":
        """None if the samples are no tables, or the kernel is to be used by itself."""
        named = all(column_labels(X) is not None for X in samples.values())
        if kernel != "table" and not (named and kernel in (None, "gaussian")):
            return None
        columns, (n, m) = stack_tables(samples)
        fields = [read_field(column, "X and Y") for column in columns]
        if len({f.name for f in fields}) < len(fields):
            raise ValueError("X has several columns of one name; rename them.")
        plain = all(
            f.numbers is not None and np.isfinite(f.numbers).all() for f in fields
        )
        kernel = kernel or ("gaussian" if plain and "t" not in params else "table")
        if kernel == "gaussian" and (not plain or params.get("sigma") is not None):
            return None
        self = cls(columns, fields, [np.arange(n), np.arange(n, n + m)], kernel)
        self._leave_out([identifies_rows(f, self.members) for f in fields], _IDENTIFIER)
        return self

    def _leave_out(self, which: Any, why: str) -> None:
        """Make these columns constant, so that no statistic sees them."""
        for j in np.flatnonzero(which):
            values, name = self.columns[j][:2]
            self.left_out[name] = why
            self.columns[j] = Column(np.zeros(len(values)), name)
            self.fields[j] = read_field(self.columns[j], "X")

    def notice_order(self, free: Plan, origins: Labels) -> Plan | None:
        """Judge the order of the rows by column; None if that leaves nothing to test.

        One wandering column then does not cost the others their answer or their power.
        """
        if len(self.fields) > _WIDEST_IN_ORDER:
            return None
        values = [f.codes if f.numbers is None else f.numbers for f in self.fields]
        is_label = np.array([f.is_labels for f in self.fields])
        table = Columns.of(np.nan_to_num(np.transpose(values), nan=GAP), is_label, 1.0)
        plan, lags = plan_columns(free, table, origins)
        if (wanders := np.isinf(lags)).any():
            if wanders[[f.codes.any() for f in self.fields]].all():
                return None
            self._leave_out(wanders, _WANDERS)
            warn(self._why(_WANDERS))
        self.serial = [
            self.fields[j].name for j in np.flatnonzero((lags > 0) & ~wanders)
        ]
        return plan

    def _why(self, reason: str) -> str:
        names = [repr(name) for name, why in self.left_out.items() if why == reason]
        return _REASONS[reason].format(", ".join(names))

    def pool(self, params: dict[str, Any]) -> Pool:
        if self.kernel == "gaussian":
            numbers: Any = [f.numbers for f in self.fields]
            X, Y = np.split(np.column_stack(numbers), [len(self.members[0])])
            return Pool.of({"X": X, "Y": Y}, self.kernel, params)
        kernel: Any = make_kernel(self.kernel, params)
        kernel.sigma, kernel.t, factor = table_factor(
            self.columns, kernel.sigma, kernel.t
        )
        return Pool(kernel, vars(kernel), factor, self.members)

    def explain(
        self,
        result: TwoSampleResult,
        joint: Array,
        origins: Singles,
        free: Singles,
        plan: Plan,
    ) -> TwoSampleResult:
        """The result once the columns' statistics are ranked with the kernel's.

        Columns that are no series are scored on the `free` origins.
        """
        alone = [
            found
            for f in self.fields
            for found in marginal(f, origins if f.name in self.serial else free)
        ]
        related = conditional(self.fields, origins)
        # The largest of a few standardised quadratic forms is about -log p - 1/2.
        share = 1 - _MARGINAL - _CONDITIONAL * bool(related)
        alone, related = _weighted(alone, _MARGINAL), _weighted(related, _CONDITIONAL)
        every = [joint + 0.5 + np.log(share), *(e.scores for e in alone + related)]
        largest = np.max(every, axis=0)

        def pvalue(scores: Array, null: Array = largest) -> float:
            return plan.reported(float(np.mean(null >= scores[0] - _TIE)))

        clearest = {e.column: e for e in reversed(alone)}
        names = list(dict.fromkeys([e.column for e in alone]))
        columns = {name: pvalue(clearest[name].scores) for name in names}
        # Any change moves the shares of some bins, so a more telling one comes first.
        telling = [
            e for e in alone if e.change != "shares" and pvalue(e.scores) <= LEVEL
        ]
        clearest |= {e.column: e for e in reversed(telling)}
        changes = {name: clearest[name].change for name in names}
        shown = [name for name in names[:_PANELS] if columns[name] <= LEVEL]
        remarks = []
        if pvalue(largest) <= LEVEL and not shown:
            total = np.sum([e.scores for e in alone], axis=0)
            moved = [e for e in related if pvalue(e.scores) <= LEVEL]
            remarks.append(_without_a_column(moved, pvalue(total, total)))
        if free is not origins:
            serial = ", ".join(map(repr, self.serial))
            remarks.append(f"The columns were shuffled freely, apart from {serial}.")
        remarks += map(self._why, dict.fromkeys(self.left_out.values()))
        for f in self.fields:
            why = changes.setdefault(f.name, self.left_out.get(f.name, "none"))
            columns.setdefault(
                f.name, plan.reported(np.nan if why == _WANDERS else 1.0)
            )
        by_name = {
            f.name: (c, f) for c, f in zip(self.columns, self.fields, strict=True)
        }
        return replace(
            result,
            statistic=float((largest[0] - largest.mean()) / max(largest.std(), _TIE)),
            pvalue=pvalue(largest),
            columns=columns,
            _changes=changes,
            _shares={
                name: shares_of(*by_name[name], self.members)
                for name in shown or names[:1]
            },
            _remarks=tuple(remarks),
        )


def _weighted(found: list[Evidence], share: float) -> list[Evidence]:
    """With Bonferroni's correction for their weights, and the strongest first."""
    total = sum(e.weight for e in found) / share
    found = [e._replace(scores=e.scores + np.log(e.weight / total)) for e in found]
    return sorted(found, key=lambda e: -e.scores[0])


def _without_a_column(related: list[Evidence], pvalue_of_sum: float) -> str:
    """What changed, if the tables differ and no column can be shown to."""
    start = "No column differs clearly by itself"
    if pvalue_of_sum <= LEVEL:
        return f"{start}, but small changes in several add up."
    names = " and ".join(list(dict.fromkeys(repr(e.column) for e in related))[:2])
    if related and related[0].change == "location":
        return f"{start}, but {names} shifted relative to the others."
    which = f", most of all for {names}" if related else ""
    return f"{start}. Only the relation between the columns changed{which}."
