"""The result of `compare`: its scores, and the ranking that they give."""

from dataclasses import KW_ONLY, dataclass, field
from itertools import combinations
from typing import Any

from itlbook._core.pickles import Versioned
from itlbook._core.report import as_table, settings

_SHARES = "fidelity", "coverage", "copied"


@dataclass(frozen=True)
class Interval(Versioned):
    """A score, and a 95% interval for its mean over samples of that size."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class Comparison(Versioned):
    """What :func:`compare` found. It prints as a table, with the best sample first.

    Attributes
    ----------
    excess : dict
        For each pair of names, in either order, ``.value`` is the excess divergence in
        bits, and ``.low`` and ``.high`` are the ends of its 95% interval.
    fidelity, coverage, copied : dict
        These shares, for each name except the reference. Empty without a reference.
    diversity : dict
        For each name, the effective number of points, with a 95% interval as above.
    divergence : dict
        For the same pairs, their plain :func:`divergence` in bits.
    reference : object
        The reference's name, or None.
    n : int
        The number of rows scored in each sample; the largest, if the numbers differ.
    alpha : float
        The order.
    params : dict
        The kernel's parameters, with the shared bandwidth.

    Examples
    --------
    >>> import itlbook as itl
    >>> found = itl.compare({"two": [0, 1] * 20, "four": [0, 1, 2, 3] * 10}, "label")
    >>> round(found.diversity["four"].value, 6), found.divergence["two", "four"]
    (4.0, 0.311...)
    """

    diversity: dict[Any, Interval]
    divergence: dict[tuple[Any, Any], float]
    n: int
    alpha: float
    params: dict[str, Any]
    _: KW_ONLY
    excess: dict[tuple[Any, Any], Interval] = field(default_factory=dict)
    fidelity: dict[Any, float] = field(default_factory=dict)
    coverage: dict[Any, float] = field(default_factory=dict)
    copied: dict[Any, float] = field(default_factory=dict)
    reference: Any = None
    # For each pair, the rows that were scored and the faults that were found.
    _notes: dict[tuple[Any, Any], tuple[int, str]] = field(default_factory=dict)

    def to_frame(self) -> Any:
        """The ranking as a pandas frame, with a row for each sample or pair."""
        import pandas

        ranking = self._ranking()
        return pandas.DataFrame(list(ranking.values()), index=list(ranking))

    def plot(self) -> Any:
        """A matplotlib ``Figure`` of the ranking, with its intervals and shares."""
        from itlbook.plotting._ranking import draw_ranking

        if not self._notes:
            raise ValueError("To plot a ranking, compare two or more samples.")
        return draw_ranking(self._ranking(), _SHARES if self.fidelity else ())

    def _ranking(self) -> dict[Any, dict[str, Any]]:
        def rank(pair: tuple[Any, Any]) -> tuple[int, int, float]:
            excess, faults = self.excess[pair], self._notes[pair][1]
            tier = (faults != "none") + faults.startswith("copies")
            # An excess that is significantly below 0 is as bad as one above 0.
            bits = -excess.value if excess.high < 0 else excess.value
            return list(self.diversity).index(pair[0]), tier, bits

        ranking = {}
        for a, b in sorted(self._notes, key=rank):
            excess, (rows, faults) = self.excess[a, b], self._notes[a, b]
            row = {"excess": excess.value, "low": excess.low, "high": excess.high}
            if self.fidelity:
                row |= {share: getattr(self, share)[b] for share in _SHARES}
                row["diversity"] = self.diversity[b].value
            rest = {"divergence": self.divergence[a, b], "rows": rows, "faults": faults}
            ranking[b if self.fidelity else f"{a}, {b}"] = row | rest
        return ranking

    def __repr__(self) -> str:
        ranking, shares = self._ranking(), _SHARES if self.fidelity else ()
        title = [f"{self.n:,} rows each", f"alpha = {self.alpha:g}"]
        parts = [", ".join(title + settings(self.params))]
        if ranking:
            against = f"Against {self.reference}" if shares else "Pair"
            lines = [(against, "excess", "95% interval", *shares, "faults")]
            for name, row in ranking.items():
                bits = f"{row['excess']:.4f}", f"{row['low']:.4f} to {row['high']:.4f}"
                own = (f"{row[share]:.2f}" for share in shares)
                lines.append((name, *bits, *own, row["faults"]))
            parts.append(as_table(lines))
        elif pairs := list(combinations(self.diversity, 2)):  # pickled before 0.2
            apart = [(f"{a}, {b}", f"{self.divergence[a, b]:.3f}") for a, b in pairs]
            parts.append(as_table([("Divergence", "bits"), *apart]))
        scores = [
            (name, f"{d.value:.2f}", f"{d.low:.2f} to {d.high:.2f}")
            for name, d in self.diversity.items()
        ]
        parts.append(as_table([("Diversity", "points", "95% interval"), *scores]))
        if fewer := {k: r["rows"] for k, r in ranking.items() if r["rows"] < self.n}:
            parts.append(
                f"Scored on fewer rows, so faults are harder to detect: {fewer}. "
                f"Pass n={min(fewer.values())} to rank all at one size."
            )
        return "\n".join(parts)
