"""Figures 3 to 5 of Masotti et al."""

import numpy as np
from matplotlib.figure import Figure

from .regions_scores import PIXEL_SCORES

COLOUR_MAP = "coolwarm"  # the paper's blue to red
PANEL_INCHES = 2.1


def plot_score_distributions(rows):
    figure = Figure((12, 4.5), layout="constrained")
    by_method = dict(list(rows.groupby("method", sort=False)))
    names = [f"{method} ({len(method_rows)})" for method, method_rows in by_method.items()]
    for axes, score in zip(figure.subplots(1, 3, sharey=True), PIXEL_SCORES, strict=True):
        axes.boxplot(
            [method_rows[score] for method_rows in by_method.values()], flierprops={"markersize": 3}
        )
        axes.set_xticks(1 + np.arange(len(names)), names, rotation=30, ha="right")
        axes.set(title=score.capitalize(), ylim=(-0.02, 1.02))
    figure.suptitle("Scores on the simulated images, with their number")
    return figure


def plot_average_memberships(rows, truth):
    by_method = rows.groupby("method", sort=False)
    figure, panels = _make_panels(1, len(by_method))
    for axes, (method, method_rows) in zip(panels[0], by_method, strict=True):
        frequencies = _compute_membership(method_rows["found"], truth.shape)
        displayed = axes.imshow(frequencies, COLOUR_MAP, vmin=0, vmax=1, origin="lower")
        _draw_outline(axes, truth)
        axes.set_title(f"{method} ({len(method_rows)})")
    figure.colorbar(displayed, ax=panels, shrink=0.8, label="fraction detected")
    figure.suptitle("Averages over the first setting's images (their number), and the true outline")
    return figure


def plot_partitions(rows, cases):
    """Plot a row for each of `cases`: its image, its truth, and each method's partition."""
    figure, panels = _make_panels(len(cases), 2 + rows["method"].nunique())
    for row, (name, case) in zip(panels, cases.items(), strict=True):
        maps = {"image": case.image, "truth": case.truth}
        for method_rows in rows[rows["case"] == name].itertuples():
            title = f"{method_rows.method}\nDice {method_rows.dice:.2f}"
            maps[title] = _compute_membership([method_rows.found], case.truth.shape)
        indices = np.argwhere(case.mask | case.truth)
        box = tuple(map(slice, indices.min(axis=0), indices.max(axis=0) + 1))
        for axes, (title, values) in zip(row, maps.items(), strict=True):
            is_visible = case.mask | case.truth if title == "truth" else case.mask
            limits = {} if title == "image" else {"vmin": 0, "vmax": 1}
            displayed = np.where(is_visible, values, np.nan)[box]
            axes.imshow(displayed, COLOUR_MAP, aspect=case.spacing[0] / case.spacing[1], **limits)
            _draw_outline(axes, case.truth[box])
            axes.set_title(title, fontsize="medium")
        row[0].set_ylabel(name)
    return figure


def _make_panels(rows, columns):
    figure = Figure(
        (PANEL_INCHES * columns, (PANEL_INCHES + 0.3) * rows + 0.3), layout="constrained"
    )
    no_ticks = {"xticks": [], "yticks": []}
    return figure, figure.subplots(rows, columns, squeeze=False, subplot_kw=no_ticks)


def _compute_membership(index_lists, shape):
    """Return the fraction of these lists of flat indices that contain each pixel."""
    counts = np.bincount(np.concatenate(list(index_lists)).astype(int), minlength=np.prod(shape))
    return counts.reshape(shape) / len(index_lists)


def _draw_outline(axes, truth):
    axes.contour(truth, [0.5], colors="black", linewidths=0.9)
