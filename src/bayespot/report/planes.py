"""An analysed image as a regular lattice, and the planes in which it is displayed."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from bayespot.spatial.grid import Grid

# By dimension count: voxels along each axis of the lattice onto which points are resampled.
_POINT_LATTICE_SIZE = {2: 400, 3: 64}
# Each plane's name, its normal axis, and its horizontal and vertical axes, in RAS coordinates.
_ANATOMICAL_PLANES = (("Axial", 2, 0, 1), ("Coronal", 1, 0, 2), ("Sagittal", 0, 1, 2))
_ANATOMICAL_AXIS_LABELS = ("left → right", "posterior → anterior", "inferior → superior")


class Volume(NamedTuple):
    """An image on a regular lattice of two or three dimensions."""

    values: ndarray
    mask: ndarray  # true for analysed voxels
    spacing: ndarray
    origin: ndarray  # the first voxel's local coordinates


class Plane(NamedTuple):
    """A display plane along the grid's axes, which may be oblique in world coordinates.

    Each list has an entry for the horizontal axis, then one for the vertical axis.
    """

    name: str
    normal_axis: int
    display_axes: list[int]
    is_flipped: list[bool]  # whether the coordinate decreases rightwards, or upwards
    axis_labels: list[str]


def to_volume(grid: Grid, image: ndarray, mask: ndarray) -> Volume:
    """Return `image` on a lattice. Scattered points are resampled by nearest neighbour."""
    if grid.points is None:
        return Volume(image, mask, np.array(grid.spacing), origin=np.zeros(grid.ndim))
    size = _POINT_LATTICE_SIZE[grid.ndim]
    origin, spacing = grid.points.min(axis=0), np.ptp(grid.points, axis=0) / (size - 1)
    positions = origin + np.moveaxis(np.indices([size] * grid.ndim), 0, -1) * spacing
    _, nearest_indices = KDTree(grid.points).query(positions)
    return Volume(image[nearest_indices], mask[nearest_indices], spacing, origin)


def make_grid_planes(grid: Grid) -> list[Plane]:
    """Return one plane for a 2-D grid, or three orthogonal planes for a 3-D grid."""
    if grid.ndim == 2:
        return [
            Plane(
                name="",
                normal_axis=2,
                display_axes=[1 - grid.row_axis, grid.row_axis],
                is_flipped=[False, not grid.is_y_up],
                axis_labels=["", ""],
            )
        ]
    if grid.is_anatomical:
        return make_anatomical_planes(grid.directions)
    return [
        Plane(
            name=f"Across axis {normal_axis}",
            normal_axis=normal_axis,
            display_axes=display_axes,
            is_flipped=[False, True],
            axis_labels=[f"axis {axis}" for axis in display_axes],
        )
        for _, normal_axis, *display_axes in _ANATOMICAL_PLANES
    ]


def make_anatomical_planes(directions: ndarray) -> list[Plane]:
    """Return the grid planes closest to axial, coronal and sagittal.

    Each row of `directions` is a grid axis, as a unit vector in RAS coordinates.
    """
    # Both arrays are indexed by world axis.
    _, grid_axes = linear_sum_assignment(np.abs(directions.T), maximize=True)
    is_flipped = directions[grid_axes, range(3)] < 0
    return [
        Plane(
            name=name,
            normal_axis=grid_axes[normal_axis],
            display_axes=list(grid_axes[world_axes]),
            is_flipped=list(is_flipped[world_axes]),
            axis_labels=[_ANATOMICAL_AXIS_LABELS[axis] for axis in world_axes],
        )
        for name, normal_axis, *world_axes in _ANATOMICAL_PLANES
    ]


def make_cartesian_planes(ndim: int) -> list[Plane]:
    """Return the xy plane and, in 3-D, the xz and yz planes."""
    return [
        Plane(
            name="",
            normal_axis=normal_axis,
            display_axes=display_axes,
            is_flipped=[False, False],
            axis_labels=[f"{'xyz'[axis]} →" for axis in display_axes],
        )
        for _, normal_axis, *display_axes in _ANATOMICAL_PLANES[: 1 if ndim == 2 else 3]
    ]
