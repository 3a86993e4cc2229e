"""The paper's figures, drawn from plain numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from itlbook._core.types import Array, Indices
from itlbook.plotting._style import COLORS, new_figure

# The paper's two fixed metrics are grey.
_METHOD_COLORS = (*COLORS[:5], "0.75", "0.45", COLORS[5], COLORS[7], "#8C510A")
_CLASS_MARKERS = "o^sDvP<X>*"
_WIDTH = 7.4  # inches: that of a page


def errors(
    datasets: Sequence[str], methods: Sequence[str], mean: Array, margin: Array
) -> Figure:
    """Fig. 2(a): a panel for each data set, with a labelled bar for each method."""
    columns = min(2, len(datasets))
    rows = -(-len(datasets) // columns)
    # Narrower than a page, so that the names can still be read on a phone.
    width = 3.4 + 0.08 * max(map(len, methods))
    figure = new_figure(width, 0.3 + rows * (0.6 + 0.23 * len(methods)))
    axes = np.ravel(figure.subplots(rows, columns, sharex=True, sharey=True))
    look = {"color": np.resize(_METHOD_COLORS, len(methods)), "error_kw": {"lw": 0.9}}
    for ax, name, error, half in zip(axes, datasets, mean, margin, strict=False):
        ax.barh(methods, 100 * error, xerr=100 * half, **look)
        ax.set_title(name)
        ax.tick_params(axis="x", labelbottom=True)
        ax.tick_params(axis="y", length=0, labelsize="large")
        ax.grid(axis="x")
    for ax in axes[len(datasets) :]:
        ax.remove()
    axes[0].set_xlim(left=0)
    axes[0].invert_yaxis()
    figure.supxlabel("4-NN test error (%)", fontsize="medium")
    return figure


def differences(
    datasets: Sequence[str],
    methods: Sequence[str],
    reference: str,
    gaps: Array,
    margins: Array,
) -> Figure:
    """Each difference with its interval, as a filled dot if that excludes zero."""
    others = [j for j, method in enumerate(methods) if method != reference]
    figure = new_figure(max(_WIDTH, 1.5 * len(datasets)), 1.1 + 0.3 * len(others))
    axes = figure.subplots(1, len(datasets), sharex=True, sharey=True, squeeze=False)[0]
    for i, ax in enumerate(axes):
        ax.axvline(0, color="0.3", linewidth=1)
        for row, j in enumerate(others):
            gap, margin = 100 * gaps[i, j], 100 * margins[i, j]
            color = _METHOD_COLORS[j % len(_METHOD_COLORS)]
            fill = "black" if abs(gap) > margin else "white"
            look = {"ecolor": color, "mec": "black", "mfc": fill}
            ax.errorbar(gap, row, xerr=margin, fmt="o", **look)
        ax.set_title(datasets[i])
        ax.grid(axis="x")
    axes[0].set_yticks(range(len(others)), [methods[j] for j in others])
    axes[0].invert_yaxis()
    label = f"Error minus that of {reference} (percentage points)"
    figure.supxlabel(label, fontsize="medium")
    return figure


def projection(
    title: str,
    points: Array,
    classes: Indices,
    names: Sequence[Any],
    K: Array,
    L: Array,
) -> Figure:
    """Fig. 2(b): the projected samples, and their Gram matrix beside the labels'."""
    figure = new_figure(_WIDTH, 4.9)
    axes = figure.subplot_mosaic("PK;PL", width_ratios=[2.2, 1])
    for label, name in enumerate(names):
        shape, color = divmod(label, len(COLORS))
        axes["P"].scatter(
            points[classes == label, 0],
            points[classes == label, 1],
            s=16,
            color=COLORS[color],
            marker=_CLASS_MARKERS[shape % len(_CLASS_MARKERS)],
            edgecolors="0.25",
            linewidths=0.3,
            label=str(name),
        )
    if len(names) <= len(COLORS):
        axes["P"].legend()
    axes["P"].set(title=title, xlabel="First component", ylabel="Second component")
    axes["P"].set_aspect("equal", adjustable="datalim")
    for key, name, matrix in [("K", "Gram matrix", K), ("L", "Label kernel", L)]:
        image = axes[key].imshow(matrix, vmin=0, vmax=1)
        axes[key].set(title=f"{name} ${key}$", ylabel="Samples, by class")
        axes[key].set(xticks=[], yticks=[])
    figure.colorbar(
        image, ax=[axes["K"], axes["L"]], label="Similarity", shrink=0.6, aspect=25
    )
    return figure


def stripes(X: Array, y: Indices) -> Figure:
    """Fig. 3: the sample, with each class's histogram along each axis."""
    figure = new_figure(5.6, 4.6)
    axes = figure.subplot_mosaic("T.;SR", width_ratios=[5, 1], height_ratios=[1, 4.5])
    scatter, top, right = axes["S"], axes["T"], axes["R"]
    top.sharex(scatter)
    right.sharey(scatter)
    spans = [(column.min(), column.max()) for column in X.T]
    for label in (0, 1):
        points, color = X[y == label], COLORS[label]
        scatter.scatter(
            points[:, 0],
            points[:, 1],
            s=16,
            color=color,
            marker=_CLASS_MARKERS[label],
            label=f"Class {label}",
        )
        top.hist(points[:, 0], 45, range=spans[0], color=color, alpha=0.6)
        right.hist(
            points[:, 1],
            14,
            range=spans[1],
            color=color,
            alpha=0.6,
            orientation="horizontal",
        )
    top.set_axis_off()
    right.set_axis_off()
    scatter.set(xlabel="Horizontal feature", ylabel="Vertical feature")
    figure.legend(loc="upper right", handletextpad=0.1)
    return figure


def shares(computed: Mapping[float, float], published: Mapping[float, float]) -> Figure:
    """Table I: the share of starts that end horizontal, against the order."""
    figure = new_figure(6.4, 3.2)
    ax = figure.subplots()
    curves = [("This sample", computed, "o-"), ("Published", published, "s--")]
    for (label, curve, line), color in zip(curves, COLORS, strict=False):
        orders = sorted(curve)
        heights = [100 * curve[alpha] for alpha in orders]
        ax.semilogx(orders, heights, line, color=color, label=label)
    ticks = sorted({*computed, *published})
    ax.set_xticks(ticks, [f"{alpha:g}" for alpha in ticks])
    ax.minorticks_off()
    ax.set(xlabel=r"Order $\alpha$", ylabel="Starts that end horizontal (%)")
    ax.legend()
    return figure
