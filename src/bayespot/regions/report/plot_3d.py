"""The overview figure of a 3-D regions result: projections, then slices through each region."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy import ndarray

from bayespot.regions.data import Region, RegionData
from bayespot.regions.report.cross_section import compute_cross_section
from bayespot.regions.report.text import format_headline, format_region_caption
from bayespot.report.planes import Plane, Volume, make_grid_planes, to_volume
from bayespot.report.style import (
    COLOURS,
    OUTSIDE_MASK_COLOUR,
    OUTSIDE_MASK_OPACITY,
    draw_count_posterior,
    draw_title,
)
from bayespot.spatial.grid import Grid

_ROW_HEIGHT_INCHES = 3.1
_RELATIVE_HALF_WIDTH = 0.85  # of a region's slices, as a fraction of the region's diameter
_MIN_HALF_WIDTH_VOXELS = 5  # along the axis with the smallest spacing
_LINE_STYLES: dict[str, Any] = {"inner_boundary": ":", "boundary": "-", "outer_boundary": "--"}


def draw_overview(figure: Figure, result: RegionData, image: ndarray, mask: ndarray) -> None:
    """Draw a row of projections with the count's posterior, and a row for each region."""
    grid, row_count = result.grid, 1 + result.count
    figure.set_size_inches(12, _ROW_HEIGHT_INCHES * row_count + 0.8)
    figure.set_layout_engine("constrained")
    panels = figure.subplots(row_count, 4, width_ratios=(1, 1, 1, 0.7), squeeze=False)
    volume, planes = to_volume(grid, image, mask), make_grid_planes(grid)
    draw_image_projections(panels[0, :3], result, volume, planes)
    draw_count_posterior(panels[0, 3], result.count_probabilities, "regions")
    for index, region in enumerate(result.regions):
        row, colour = panels[index + 1], COLOURS[index % len(COLOURS)]
        _draw_region_slices(row[:3], grid, region, volume, planes, colour)
        row[3].axis("off")
        row[3].text(0, 0.5, format_region_caption(result, index), va="center", linespacing=1.5)
    draw_title(figure, format_headline(result), result.converged)
    if result.regions:
        labels = ("inner 95% surface", "mean surface", "outer 95% surface")
        handles = [Line2D([], [], color="k", linestyle=style) for style in _LINE_STYLES.values()]
        figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)


def draw_image_projections(
    panels: ndarray, result: RegionData, volume: Volume, planes: list[Plane]
) -> None:
    """Draw labelled maximum intensity projections, or minimum ones for direction="low"."""
    is_bright = result.summary["settings"]["direction"] == "high"
    ufunc, statistic = (np.fmax, "maximum") if is_bright else (np.fmin, "minimum")
    masked_values = np.where(volume.mask, volume.values, np.nan)
    projections = [ufunc.reduce(masked_values, axis=plane.normal_axis) for plane in planes]
    window = min(map(np.nanmin, projections)), max(map(np.nanmax, projections))
    for axes, plane, projection in zip(panels, planes, projections, strict=True):
        mappable = draw_projection(axes, volume, plane, projection, window)
        axes.set_title(f"{plane.name}, {statistic}", fontsize="medium")
        for index, region in enumerate(result.regions):
            position = result.grid.to_local(region.centre)[plane.display_axes]
            label = axes.text(*position, f"{index + 1}", color=COLOURS[index % len(COLOURS)])
            label.set(
                ha="center", va="center", path_effects=[withStroke(linewidth=2, foreground="k")]
            )
    axes.figure.colorbar(mappable, ax=axes, shrink=0.8)


def draw_projection(
    axes: Axes,
    volume: Volume,
    plane: Plane,
    projection: ndarray,
    window: tuple,
    colour_map: Colormap | str = "gray",
) -> ScalarMappable:
    """Draw `projection`, which is NaN outside the mask, cropped to its finite values."""
    is_finite = np.isfinite(projection)
    mappable = _draw_pixels(axes, volume, plane, projection, is_finite.astype(float), window)
    mappable.set_cmap(colour_map)
    positions = _to_plot_coordinates(volume, plane, np.argwhere(is_finite))
    half_pixel = volume.spacing[plane.display_axes] / 2
    _set_limits(axes, plane, positions.min(axis=0) - half_pixel, positions.max(axis=0) + half_pixel)
    return mappable


def _draw_region_slices(
    panels: ndarray, grid: Grid, region: Region, volume: Volume, planes: list[Plane], colour: str
) -> None:
    """Draw three orthogonal slices through the region's centre, with its surfaces."""
    surfaces = {name: grid.to_local(getattr(region, name)) for name in _LINE_STYLES}
    has_centroid = np.isfinite(region.centre).all()  # false if the region contains no voxel
    centre = grid.to_local(region.centre) if has_centroid else surfaces["boundary"].mean(axis=0)
    half_width = max(
        _RELATIVE_HALF_WIDTH * (region.diameter or 0), _MIN_HALF_WIDTH_VOXELS * volume.spacing.min()
    )
    first_voxel, centre_voxel, last_voxel = (
        np.rint((centre + offset - volume.origin) / volume.spacing)
        .clip(0, np.array(volume.values.shape) - 1)
        .astype(int)
        for offset in (-half_width, 0, half_width)
    )
    box = tuple(map(slice, first_voxel, last_voxel + 1))
    cropped = Volume(
        values=volume.values[box],
        mask=volume.mask[box],
        spacing=volume.spacing,
        origin=volume.origin + first_voxel * volume.spacing,
    )
    slices = [
        [
            array.take((centre_voxel - first_voxel)[plane.normal_axis], axis=plane.normal_axis)
            for array in (cropped.values, cropped.mask)
        ]
        for plane in planes
    ]
    analysed_values = np.concatenate([values[mask] for values, mask in slices])
    window = (analysed_values.min(), analysed_values.max()) if len(analysed_values) else (0.0, 1.0)
    slice_positions = volume.origin + centre_voxel * volume.spacing
    for axes, plane, (values, mask) in zip(panels, planes, slices, strict=True):
        opacity = np.where(mask, 1, OUTSIDE_MASK_OPACITY)
        mappable = _draw_pixels(axes, cropped, plane, values, opacity, window)
        for name, style in _LINE_STYLES.items():
            triangles = surfaces[name][region.triangles]
            lines = compute_cross_section(triangles, plane, slice_positions[plane.normal_axis])
            width = 1.4 if name == "boundary" else 0.9
            axes.add_collection(
                LineCollection(lines, colors=colour, linestyles=style, linewidths=width)
            )
        plot_centre = centre[plane.display_axes]
        _set_limits(axes, plane, plot_centre - half_width, plot_centre + half_width)
        suffix = f", index {centre_voxel[plane.normal_axis]}" if grid.points is None else ""
        axes.set_title(plane.name + suffix, fontsize="medium")
    axes.figure.colorbar(mappable, ax=axes, shrink=0.8)


def _to_plot_coordinates(volume: Volume, plane: Plane, indices: ndarray) -> ndarray:
    """Convert indices into a slice, whose axes are in ascending order, to (x, y) coordinates."""
    display_axes = plane.display_axes
    indices = indices if display_axes[0] < display_axes[1] else indices[:, ::-1]
    return volume.origin[display_axes] + indices * volume.spacing[display_axes]


def _draw_pixels(
    axes: Axes, volume: Volume, plane: Plane, values: ndarray, opacity: ndarray, window: tuple
) -> ScalarMappable:
    """Draw a slice or projection of `volume` in greyscale, between the limits in `window`."""
    corners = _to_plot_coordinates(volume, plane, np.array([(0, 0), values.shape]) - 0.5)
    axis_order = (1, 0) if plane.display_axes[0] < plane.display_axes[1] else (0, 1)
    return axes.imshow(
        values.transpose(axis_order),
        alpha=opacity.transpose(axis_order),
        extent=tuple(corners.T.ravel()),
        origin="lower",
        interpolation="nearest",
        cmap="gray",
        vmin=window[0],
        vmax=window[1],
    )


def _set_limits(axes: Axes, plane: Plane, low: ndarray, high: ndarray) -> None:
    """Set the limits in the plane's orientation, and label the axes."""
    x_limits, y_limits = (
        sorted(limits, reverse=bool(is_flipped))
        for *limits, is_flipped in zip(low, high, plane.is_flipped, strict=True)
    )
    axes.set(xlim=x_limits, ylim=y_limits, xticks=[], yticks=[], facecolor=OUTSIDE_MASK_COLOUR)
    axes.set(xlabel=plane.axis_labels[0], ylabel=plane.axis_labels[1])
