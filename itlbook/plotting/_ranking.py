"""The picture of a `Comparison`."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from itlbook.plotting._style import COLORS, new_figure

_FAITHFUL = {"excess": 0, "fidelity": 1, "coverage": 1 - 2**-5, "copied": 0}


def draw_ranking(ranking: dict[Any, dict[str, Any]], shares: Sequence[str]) -> Figure:
    """A panel for each score, with a line at the score of a faithful sample."""
    figure = new_figure(7.2, 0.9 + 0.4 * len(ranking))
    widths = [2.4] + [1] * len(shares)
    grid = figure.add_gridspec(1, len(widths), width_ratios=widths)
    axes = grid.subplots(sharey=True, squeeze=False)[0]
    for ax, score in zip(axes, ["excess", *shares], strict=True):
        ax.axvline(_FAITHFUL[score], color="black", linestyle=":", linewidth=1)
        ax.set_xlabel(score if score in shares else "excess divergence (bits)")
        ax.margins(x=0.15)
        for place, row in enumerate(ranking.values()):
            color = COLORS[row["faults"] != "none"]
            ax.plot(row[score], place, "o", color=color, markersize=4)
            if score == "excess":
                ax.hlines(place, row["low"], row["high"], color)
    labels = [f"{k}: {r['faults']}".removesuffix(": none") for k, r in ranking.items()]
    axes[0].set_yticks(range(len(ranking)), labels)
    axes[0].set_ylim(len(ranking) - 0.5, -0.5)
    return figure
