"""Regions coloured by posterior inclusion probability, as in figure 6 of Masotti et al. (2024)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy import ndarray

from bayespot.regions.data import RegionData
from bayespot.regions.report.plot_2d import draw_image, draw_map, to_plot_coordinates
from bayespot.regions.report.plot_3d import draw_image_projections, draw_projection
from bayespot.regions.report.text import format_headline
from bayespot.regions.summary.candidates import RegionCandidate
from bayespot.report.planes import make_grid_planes, to_volume
from bayespot.report.style import draw_title

# The paper's pale green to red, with decreasing lightness so that it is legible in greyscale.
_COLOUR_MAP = LinearSegmentedColormap.from_list(
    "existence", ["#C7E9C0", "#FDAE61", "#B2182B"]
).with_extremes(under="white")
_BACKGROUND_VALUE = -1.0  # below the colour map's range, so it is drawn in white


class _MappedRegion(NamedTuple):
    annotation: str
    existence: float
    voxels: ndarray  # flat indices into the grid


def draw_existence(
    figure: Figure,
    result: RegionData,
    image: ndarray,
    mask: ndarray,
    labels: ndarray,
    unreported: Sequence[RegionCandidate],
) -> None:
    """Draw the image and the existence map. Reported regions are drawn over `unreported` ones."""
    grid = result.grid
    regions = [
        _MappedRegion(f"({region.existence:.2f})", region.existence, region.voxels)
        for region in unreported
    ]
    regions += [
        _MappedRegion(
            f"{label}: {region.existence:.2f}", region.existence, np.flatnonzero(labels == label)
        )
        for label, region in enumerate(result.regions, 1)
    ]
    existence = np.full(grid.shape, _BACKGROUND_VALUE, np.float32)
    for region in regions:
        existence.flat[region.voxels] = region.existence

    figure.set_layout_engine("constrained")
    draw_panels = _draw_2d_panels if grid.ndim == 2 else _draw_3d_panels
    mappable, last_axes = draw_panels(figure, result, image, mask, existence, regions)
    figure.colorbar(mappable, ax=last_axes, shrink=0.7, label="existence")
    suffix = f"; {len(unreported)} not reported, in brackets" if unreported else ""
    draw_title(figure, format_headline(result) + suffix, result.converged)


def _draw_2d_panels(
    figure: Figure,
    result: RegionData,
    image: ndarray,
    mask: ndarray,
    existence: ndarray,
    regions: list[_MappedRegion],
) -> tuple[ScalarMappable, Axes]:
    grid = result.grid
    figure.set_size_inches(11, 5)
    image_axes, map_axes = figure.subplots(1, 2, sharex=True, sharey=True)
    opacity = mask.astype(float)
    mappable = draw_map(map_axes, grid, existence, opacity, cmap=_COLOUR_MAP, vmin=0, vmax=1)
    draw_image(image_axes, grid, image, mask)
    map_axes.set(title="Fraction of draws that contain each region", xlabel=image_axes.get_xlabel())
    for region in regions:
        positions = to_plot_coordinates(grid, grid.locate_voxels(region.voxels))
        _annotate_region(map_axes, region.annotation, positions)
    return mappable, map_axes


def _draw_3d_panels(
    figure: Figure,
    result: RegionData,
    image: ndarray,
    mask: ndarray,
    existence: ndarray,
    regions: list[_MappedRegion],
) -> tuple[ScalarMappable, Axes]:
    grid, planes = result.grid, make_grid_planes(result.grid)
    figure.set_size_inches(11, 7)
    image_panels, map_panels = figure.subplots(2, 3)
    draw_image_projections(image_panels, result, to_volume(grid, image, mask), planes)
    volume = to_volume(grid, np.where(mask, existence, np.nan), mask)
    for axes, plane in zip(map_panels, planes, strict=True):
        projection = np.fmax.reduce(volume.values, axis=plane.normal_axis)
        mappable = draw_projection(
            axes, volume, plane, projection, window=(0, 1), colour_map=_COLOUR_MAP
        )
        axes.set_title(f"{plane.name}, greatest existence", fontsize="medium")
        for region in regions:
            positions = grid.locate_voxels(region.voxels)[:, plane.display_axes]
            _annotate_region(axes, region.annotation, positions)
    return mappable, axes


def _annotate_region(axes: Axes, text: str, positions: ndarray) -> None:
    """Write `text` above the region, since centred text would hide a small one."""
    if not len(positions):
        return
    top = positions[:, 1].min() if axes.yaxis_inverted() else positions[:, 1].max()
    outline = [withStroke(linewidth=2.5, foreground="white")]
    annotation = axes.annotate(
        text, xy=(positions[:, 0].mean(), top), xytext=(0, 5), textcoords="offset points"
    )
    annotation.set(
        ha="center", va="bottom", fontsize="small", path_effects=outline, in_layout=False
    )
