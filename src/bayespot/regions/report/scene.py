"""The viewer's scene for a regions result: the image, the probability map and the boundaries."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from bayespot.io.images.resampling import find_bounding_box
from bayespot.io.images.source import reshape_to_3d
from bayespot.regions.data import Region, RegionData
from bayespot.report.planes import Volume, make_grid_planes, to_volume
from bayespot.report.viewer import Layer, Scene, encode_array, encode_layers, make_scene

# The limit applies to the overview layer, and again to all detail layers together. Noise
# compresses to 1.3 bytes per voxel.
MAX_VOXEL_COUNT = 2_500_000
_MARGIN_FRACTION = 0.25  # of the mask's extent, on each side
_RELATIVE_HALF_WIDTH = 0.85  # of a region's zoomed view, as a fraction of the region's extent
_MIN_HALF_WIDTH_VOXELS = 8  # along the axis with the smallest spacing
_BOUNDARY_NAMES = ("inner_boundary", "boundary", "outer_boundary")


def build_scene(result: RegionData, image: ndarray, mask: ndarray, probability: ndarray) -> Scene:
    """Return an overview layer and, if it is downsampled, finer layers around the regions."""
    grid = result.grid
    lattice = to_volume(grid, np.asarray(image), mask)
    overlay = reshape_to_3d(to_volume(grid, probability, mask).values)
    spacing = np.r_[lattice.spacing, lattice.spacing.min()][:3]
    volume = Volume(
        reshape_to_3d(lattice.values), reshape_to_3d(lattice.mask), spacing, origin=np.zeros(3)
    )

    def to_scene(world_points: ndarray) -> ndarray:
        return np.pad(grid.to_local(world_points) - lattice.origin, [(0, 0), (0, 3 - grid.ndim)])

    start, stop = find_bounding_box(volume.mask)
    margin = np.ceil(_MARGIN_FRACTION * (stop - start)).astype(int)
    start, stop = np.maximum(start - margin, 0), np.minimum(stop + margin, volume.values.shape)
    overview = _crop_layer(volume, overlay, start, stop, MAX_VOXEL_COUNT)
    layers = [overview]
    items = [_build_item(region, to_scene, spacing) for region in result.regions]
    for item in items:
        first, last = (
            np.rint((item["centre"] + offset) / spacing).clip(start, stop - 1).astype(int)
            for offset in (-item["half_width"], item["half_width"])
        )
        detail = _crop_layer(volume, overlay, first, last + 1, MAX_VOXEL_COUNT // len(items))
        item["window"] = _compute_window([detail])
        if detail.spacing.prod() < overview.spacing.prod():
            layers.append(detail)
    triangles = result.regions[0].triangles if items else None
    return make_scene(
        planes=make_grid_planes(grid),
        bounds=(np.array([start, stop]) - 0.5) * spacing,
        directions=grid.directions,
        origin=grid.to_world(lattice.origin),
        unit=grid.unit,
        step=spacing,
        has_slice_indices=grid.points is None,
        is_downsampled=bool((overview.spacing > spacing).any()),
        window=_compute_window(layers),
        items=items,
        triangles=None if triangles is None else encode_array(triangles, "u4"),
        **encode_layers(layers),
    )


def _build_item(
    region: Region, to_scene: Callable[[ndarray], ndarray], spacing: ndarray
) -> dict[str, Any]:
    boundary = to_scene(region.boundary)
    has_centroid = np.isfinite(region.centre).all()  # false if the region contains no voxel
    extent = np.ptp(boundary, axis=0).max()
    return {
        "centre": to_scene(region.centre[None])[0] if has_centroid else boundary.mean(axis=0),
        "half_width": max(_RELATIVE_HALF_WIDTH * extent, _MIN_HALF_WIDTH_VOXELS * spacing.min()),
        "boundaries": [
            encode_array(to_scene(getattr(region, name)), "f4") for name in _BOUNDARY_NAMES
        ],
    }


def _crop_layer(
    volume: Volume, overlay: ndarray, start: ndarray, stop: ndarray, max_voxel_count: int
) -> Layer:
    """Crop to [start, stop), and downsample the finest axes to at most `max_voxel_count` voxels."""
    strides = np.ones(3, int)
    while (shape := np.ceil((stop - start) / strides)).prod() > max_voxel_count:
        strides[np.where(shape > 1, strides * volume.spacing, np.inf).argmin()] += 1
    box = tuple(map(slice, start, stop, strides))
    return Layer(
        origin=start * volume.spacing,
        spacing=strides * volume.spacing,
        values=volume.values[box],
        mask=volume.mask[box],
        overlay=overlay[box],
    )


def _compute_window(layers: list[Layer]) -> list[float] | None:
    """Return the display window: the range of the analysed values, or None if there are none."""
    values = np.concatenate([layer.values[layer.mask] for layer in layers])
    return [float(values.min()), float(values.max())] if values.size else None
