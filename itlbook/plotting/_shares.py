"""The figure of a two-sample test of tables."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from itlbook.plotting._style import COLORS, new_figure


def draw_shares(
    titles: Sequence[str], panels: Sequence[Sequence[tuple[str, float, float]]]
) -> Figure:
    """A panel for each column, with each bin's share of the two samples."""
    across, down = min(2, len(panels)), (len(panels) + 1) // 2
    figure = new_figure(1 + 3 * across, 0.4 + 2.6 * down)
    for k, (title, panel) in enumerate(zip(titles, panels, strict=True)):
        ax = figure.add_subplot(down, across, k + 1)
        names, x, y = zip(*panel, strict=True)
        places = np.arange(len(names))
        ax.barh(places - 0.2, x, 0.4, color=COLORS[0], label="first sample")
        ax.barh(places + 0.2, y, 0.4, color=COLORS[1], label="second sample")
        ax.set_yticks(places, names, parse_math=False)
        ax.set_title(title, parse_math=False)
        ax.set(xlabel="share of the rows", ylim=(len(names) - 0.4, -0.6))
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure
