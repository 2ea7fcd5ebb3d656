"""Selecting the input's voxels on which draws are rasterised: those near some region."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy import ndimage
from scipy.spatial import Delaunay

from bayespot.io.images.reader import Image
from bayespot.regions.geometry.sites import Sites, index_sites
from bayespot.regions.preprocessing.observations import Observations

_BOX_ALIGNMENT = 4  # voxels: boxes are rounded outwards to this, so that similar ones deduplicate


class Voxels(NamedTuple):
    sites: Sites  # in cells
    indices: ndarray  # flat indices into the grid
    is_on_edge: ndarray  # whether the voxel has a neighbour that is not analysed


def select_voxels(
    image: Image, observations: Observations, centres: ndarray, half_widths: ndarray
) -> Voxels:
    """Return the analysed voxels in the cubes about `centres`, and at least one voxel.

    `centres` and `half_widths` are in cells. For scattered data, return every analysed point.
    """
    point_indices = observations.point_indices
    if point_indices is not None:
        return Voxels(observations.sites, point_indices, _find_edge_points(image)[point_indices])
    spacing, ndim = np.array(image.grid.spacing) / observations.cell_length, image.grid.ndim
    low, high = (
        (centres + sign * half_widths[:, None]) / spacing / _BOX_ALIGNMENT for sign in (-1, 1)
    )
    boxes = np.unique(np.c_[np.floor(low), np.floor(high) + 1].clip(0), axis=0) * _BOX_ALIGNMENT
    is_selected = np.zeros(image.grid.shape, bool)
    for box in boxes.astype(int):
        is_selected[tuple(map(slice, box[:ndim], box[ndim:]))] = True
    is_selected &= image.mask
    if not is_selected.any():
        is_selected.flat[image.mask.argmax()] = True

    coordinates, indices = np.argwhere(is_selected), np.flatnonzero(is_selected)
    volumes = np.full(len(coordinates), spacing.prod())
    sites, order = index_sites(coordinates * spacing, volumes, spacing)
    padded_box = tuple(
        map(slice, np.maximum(coordinates.min(axis=0) - 1, 0), coordinates.max(axis=0) + 2)
    )
    is_on_edge = ~ndimage.binary_erosion(image.mask[padded_box])[is_selected[padded_box]]
    return Voxels(sites, indices[order], is_on_edge[order])


def _find_edge_points(image: Image) -> ndarray:
    """Mark the scattered points on the convex hull, or in a simplex with a masked-out point."""
    points = np.asarray(image.grid.points)
    # Qhull fails on points that lie far from the origin, as geographic coordinates do.
    normalised = (points - points.mean(axis=0)) / np.ptp(points, axis=0).max()
    triangulation = Delaunay(normalised, qhull_options="QJ")
    simplices = triangulation.simplices
    is_on_edge = np.zeros(len(image.mask), bool)
    is_on_edge[triangulation.convex_hull] = True
    is_on_edge[simplices[~image.mask[simplices].all(axis=1)]] = True
    return is_on_edge
