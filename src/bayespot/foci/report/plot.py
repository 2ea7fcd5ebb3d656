"""The overview figure of a foci result."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy import ndarray

from bayespot.foci.data import FociData
from bayespot.foci.report.text import format_headline
from bayespot.report.style import COLOURS, MAX_ASPECT_RATIO, draw_count_posterior, draw_title

# The horizontal and vertical axes of the projection along each direction.
_DISPLAY_AXES = {"x": [1, 2], "y": [0, 2], "z": [0, 1]}
_BACKGROUND_COLOUR = "#C4C4C4"
_TOTAL_MARKER_AREA, _MIN_MARKER_AREA, _MAX_MARKER_AREA = 25_000, 1, 16  # pt²
_ELLIPSE_VERTEX_COUNT = 60


def draw_overview(
    figure: Figure, result: FociData, points: ndarray, centres: ndarray, covariances: ndarray
) -> None:
    """Draw projections of the foci and clusters, and the count's posterior."""
    is_3d = points.shape[1] == 3
    directions = "xyz" if is_3d else "z"
    figure.set_size_inches((16, 5.4) if is_3d else (9, 6))
    figure.set_layout_engine("constrained")
    widths = (1.2, 1, 1) if is_3d else (1.5,)
    *panels, count_axes = figure.subplots(1, len(directions) + 1, width_ratios=(*widths, 0.5))
    for axes, direction in zip(panels, directions, strict=True):
        display_axes = _DISPLAY_AXES[direction]
        if result.in_brain:
            _draw_glass_brain(axes, direction)
        _draw_foci(axes, result, points[:, display_axes])
        for label, (centre, covariance) in enumerate(zip(centres, covariances, strict=True), 1):
            marginal_covariance = covariance[np.ix_(display_axes, display_axes)]
            _draw_cluster(axes, label, centre[display_axes], marginal_covariance)
        unit = " (MNI, mm)" if result.in_brain else ""
        x_label, y_label = ("xyz"[axis] + unit for axis in display_axes)
        axes.set(xlabel=x_label, ylabel=y_label)
        extent = np.ptp(points[:, display_axes], axis=0)
        if result.in_brain or extent.max() < MAX_ASPECT_RATIO * extent.min():
            axes.set_aspect("equal", adjustable="box" if result.in_brain else "datalim")
        axes.spines[["top", "right"]].set_visible(False)
    draw_count_posterior(count_axes, result.count_probabilities, "clusters")
    draw_title(figure, format_headline(result), result.converged)
    figure.supxlabel("Rings are one standard deviation. Grey foci are in no cluster.", fontsize=10)


def _draw_foci(axes: Axes, result: FociData, points: ndarray) -> None:
    """Draw the foci in their clusters' colours, with background foci underneath."""
    palette = np.array([_BACKGROUND_COLOUR, *np.resize(COLOURS, result.count)])
    order = np.argsort(result.labels > 0, kind="stable")
    marker_area = np.clip(_TOTAL_MARKER_AREA / len(points), _MIN_MARKER_AREA, _MAX_MARKER_AREA)
    x, y = points[order].T
    axes.scatter(x, y, s=marker_area, c=palette[result.labels[order]], linewidths=0)


def _draw_cluster(axes: Axes, label: int, centre: ndarray, covariance: ndarray) -> None:
    """Draw the cluster's label and its ellipse at one standard deviation."""
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTEX_COUNT)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    ellipse = eigenvectors * np.sqrt(np.abs(eigenvalues)) @ [np.cos(angles), np.sin(angles)]
    axes.plot(*(ellipse + centre[:, None]), color="k", linewidth=0.6)
    x, y = centre
    text = axes.text(x, y, str(label), ha="center", va="center", fontsize=9)
    text.set_path_effects([withStroke(linewidth=2, foreground="w")])


def _draw_glass_brain(axes: Axes, direction: str) -> None:
    from nilearn.plotting.glass_brain import plot_brain_schematics

    plot_brain_schematics(axes, direction, alpha=0.5)
    if direction != "x":  # the sagittal projection has no left-right axis
        for hemisphere, x in (("L", 0.03), ("R", 0.95)):
            axes.text(x, 0.95, hemisphere, transform=axes.transAxes)
