"""The overview figure of a 2-D regions result."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from numpy import ndarray

from bayespot.regions.data import RegionData
from bayespot.regions.report.text import format_headline
from bayespot.report.style import (
    COLOURS,
    OUTSIDE_MASK_COLOUR,
    OUTSIDE_MASK_OPACITY,
    draw_count_posterior,
    draw_title,
)
from bayespot.spatial.grid import Grid

_BAND_OPACITY = 0.35
_MIN_VISIBLE_PROBABILITY = 0.1  # the probability panel includes every pixel above this
_IMAGE_MARGIN, _PROBABILITY_MARGIN = 0.05, 0.15  # fractions of the displayed extent
_TOTAL_MARKER_AREA, _MAX_MARKER_AREA = 60_000, 200  # pt², for scattered points
_LABEL_LIMITS = (0.03, 0.95)  # axes coordinates, which keep a region's label inside the panel


def draw_overview(
    figure: Figure, result: RegionData, image: ndarray, mask: ndarray, probability: ndarray
) -> None:
    """Draw the image, the probability map around the regions, and the count's posterior."""
    figure.set_size_inches(13, 5.2)
    figure.set_layout_engine("constrained")
    image_axes, probability_axes, count_axes = figure.subplots(1, 3, width_ratios=(1, 1, 0.42))

    draw_image(image_axes, result.grid, image, mask)
    _draw_regions(image_axes, result)
    _draw_probability(probability_axes, result, probability, mask)
    _draw_regions(probability_axes, result)
    draw_count_posterior(count_axes, result.count_probabilities, "regions")

    draw_title(figure, format_headline(result), result.converged)
    if result.regions:
        handles = [
            Line2D([], [], color=COLOURS[0], label="mean boundary"),
            Patch(color=COLOURS[0], alpha=_BAND_OPACITY, label="simultaneous 95% band"),
        ]
        figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)


def draw_image(axes: Axes, grid: Grid, image: ndarray, mask: ndarray) -> None:
    """Draw the image in greyscale, cropped to `mask` and faded outside it."""
    opacity, positions = np.where(mask, 1.0, OUTSIDE_MASK_OPACITY), _compute_positions(grid)
    low, high = image[mask].min(), image[mask].max()
    mappable = draw_map(axes, grid, image, opacity, cmap="gray", vmin=low, vmax=high)
    _set_limits(axes, grid, positions[mask.ravel()], positions, _IMAGE_MARGIN)
    axes.figure.colorbar(mappable, shrink=0.7)
    axes.set_title("Image")


def draw_map(
    axes: Axes, grid: Grid, values: ndarray, opacity: ndarray, **style: Any
) -> ScalarMappable:
    """Draw `values` as pixels, or as markers if the grid has scattered points."""
    axes.set(facecolor=OUTSIDE_MASK_COLOUR, aspect="equal")
    if grid.spacing is None:
        marker_area = min(_TOTAL_MARKER_AREA / len(values), _MAX_MARKER_AREA)
        x, y = _compute_positions(grid).T
        style.update(alpha=opacity, linewidths=0)
        return axes.scatter(x, y, s=marker_area, c=values, **style)
    axis_order = (grid.row_axis, 1 - grid.row_axis)
    dy, dx = np.take(grid.spacing, axis_order)
    row_count, column_count = np.take(grid.shape, axis_order)
    return axes.imshow(
        values.transpose(axis_order),
        alpha=opacity.transpose(axis_order),
        extent=(-dx / 2, (column_count - 0.5) * dx, -dy / 2, (row_count - 0.5) * dy),
        origin="lower",
        interpolation="nearest",
        **style,
    )


def to_plot_coordinates(grid: Grid, local_points: ndarray) -> ndarray:
    """Reorder the columns of `local_points` as (horizontal, vertical)."""
    return local_points[:, [1 - grid.row_axis, grid.row_axis]]


def _compute_positions(grid: Grid) -> ndarray:
    """Return the plot coordinates of every pixel or point, in flat order."""
    if grid.points is not None:
        return to_plot_coordinates(grid, grid.points)
    indices = np.indices(grid.shape).reshape(2, -1).T
    return to_plot_coordinates(grid, indices * np.array(grid.spacing))


def _draw_probability(axes: Axes, result: RegionData, probability: ndarray, mask: ndarray) -> None:
    grid, positions = result.grid, _compute_positions(result.grid)
    mappable = draw_map(axes, grid, probability, mask.astype(float), cmap="bone", vmin=0, vmax=1)
    if result.regions:
        boundaries = [
            to_plot_coordinates(grid, grid.to_local(region.outer_boundary))
            for region in result.regions
        ]
        is_probable = probability.ravel() > _MIN_VISIBLE_PROBABILITY
        visible_points = np.concatenate([*boundaries, positions[is_probable]])
    else:
        visible_points = positions[mask.ravel()]
    _set_limits(axes, grid, visible_points, positions, _PROBABILITY_MARGIN)
    axes.figure.colorbar(mappable, shrink=0.7)
    axes.set_title("Probability of lying in a region")


def _set_limits(
    axes: Axes, grid: Grid, visible_points: ndarray, image_points: ndarray, margin_fraction: float
) -> None:
    """Fit the axes to `visible_points` and a margin, clipped to the image, and label them."""
    half_pixel = to_plot_coordinates(grid, np.array([grid.spacing or (0, 0)]))[0] / 2
    margin = margin_fraction * np.ptp(visible_points, axis=0).max() + half_pixel
    low = np.maximum(visible_points.min(axis=0) - margin, image_points.min(axis=0) - half_pixel)
    high = np.minimum(visible_points.max(axis=0) + margin, image_points.max(axis=0) + half_pixel)
    axes.set_xlim(low[0], high[0])
    axes.set_ylim((low[1], high[1]) if grid.is_y_up else (high[1], low[1]))
    # A medical image's axes may be oblique, so these are not its world coordinates.
    label = f"{grid.unit} from the first pixel" if len(grid.origin) > grid.ndim else grid.unit
    axes.set(xlabel=label, ylabel=label)


def _draw_regions(axes: Axes, result: RegionData) -> None:
    """Draw each region's band and mean boundary, with its label above them."""
    grid = result.grid
    for index, region in enumerate(result.regions):
        colour = COLOURS[index % len(COLOURS)]
        inner, mean, outer = (
            to_plot_coordinates(grid, grid.to_local(np.r_[boundary, boundary[:1]]))
            for boundary in (region.inner_boundary, region.boundary, region.outer_boundary)
        )
        axes.fill(*np.r_[outer, inner[::-1]].T, color=colour, alpha=_BAND_OPACITY, linewidth=0)
        axes.plot(*mean.T, color=colour, linewidth=1.3)
        axes_points = np.clip(axes.transLimits.transform(outer), *_LABEL_LIMITS)
        x, y = axes_points[axes_points[:, 1].argmax()]
        label = axes.text(x, y, f"{index + 1}", color=colour, transform=axes.transAxes)
        label.set(ha="center", va="bottom", path_effects=[withStroke(linewidth=2, foreground="k")])
