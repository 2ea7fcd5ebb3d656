"""The sampler's data: sites about one cell apart, their values, and their Vecchia graph."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy import ndimage

from bayespot.regions.geometry.sites import Sites, index_sites
from bayespot.regions.model.likelihoods.vecchia import (
    VecchiaGraph,
    build_exact_graph,
    build_lattice_graph,
    build_scattered_graph,
)
from bayespot.regions.preprocessing.binning import bin_image

_VORONOI_NEIGHBOUR_COUNT = 6  # the distance to the last of these bounds a Voronoi cell
_SAMPLES_PER_ORTHANT = 16  # of quasi-Monte Carlo, for the volume of each Voronoi cell
_MAX_BUCKETS_PER_SITE = 16  # so that outlying points do not inflate the spatial index
_TIE_BREAKER = 1e-6 * np.array([np.pi, np.e, 1])  # perpendicular to no lattice vector


class Observations(NamedTuple):
    sites: Sites  # in cells
    values: ndarray  # in the image's units
    cell_length: float  # the sampler's unit of length, in the image's units
    bin_widths: tuple[float, ...]  # in voxels, along each axis
    point_indices: ndarray | None  # each site's index among scattered points; None on a lattice


def extract_lattice_observations(
    values: ndarray, mask: ndarray, spacing: ndarray, coarsening: float
) -> Observations:
    """Bin the bounding box of `mask`, and return a site for each non-empty bin."""
    box = ndimage.find_objects(mask.view(np.uint8))[0]
    means, voxel_counts = bin_image(np.where(mask[box], values[box], np.nan), spacing, coarsening)
    bin_widths = np.divide(mask[box].shape, means.shape)
    cell_length = float(np.prod(spacing * bin_widths) ** (1 / values.ndim))
    spacing_in_cells, is_occupied = spacing / cell_length, voxel_counts > 0
    box_corner = [axis_slice.start for axis_slice in box]
    bin_centres = box_corner + np.argwhere(is_occupied) * bin_widths + (bin_widths - 1) / 2
    sites, order = index_sites(
        bin_centres * spacing_in_cells,
        voxel_counts[is_occupied] * spacing_in_cells.prod(),
        spacing_in_cells * bin_widths,
    )
    site_values = means[is_occupied][order]
    return Observations(
        sites, site_values, cell_length, tuple(bin_widths.tolist()), point_indices=None
    )


def extract_point_observations(values: ndarray, mask: ndarray, points: ndarray) -> Observations:
    """Return a site for each point in `mask`. A cell has the median Voronoi volume."""
    points, ndim = points[mask], points.shape[1]
    volumes = _estimate_voronoi_volumes(points)
    cell_length = float(np.median(volumes) ** (1 / ndim))
    max_buckets_per_axis = (_MAX_BUCKETS_PER_SITE * len(points)) ** (1 / ndim)
    bucket_size = max(1.0, np.ptp(points, axis=0).max() / cell_length / max_buckets_per_axis)
    sites, order = index_sites(
        points / cell_length, volumes / cell_length**ndim, np.full(ndim, bucket_size)
    )
    point_indices = np.flatnonzero(mask)[order]
    site_values = values[point_indices].astype(float)
    return Observations(sites, site_values, cell_length, (1.0,) * ndim, point_indices)


def build_graph(observations: Observations, neighbours: int | str) -> VecchiaGraph:
    """Return Vecchia's conditioning sets, of size `neighbours`, or complete if that is "all"."""
    sites = observations.sites
    direction = _compute_ordering_direction(sites, observations.values)
    if isinstance(neighbours, str):
        return build_exact_graph(sites, direction)
    if observations.point_indices is None:
        return build_lattice_graph(sites, direction, neighbours)
    return build_scattered_graph(sites, direction, neighbours)


def _compute_ordering_direction(sites: Sites, values: ndarray) -> ndarray:
    """Return the direction along which Vecchia's factorisation orders the sites.

    Any direction is valid, but each gives a slightly different likelihood. This one points towards
    the most extreme values, so the likelihood is invariant to transposing or flipping the image.
    """
    deviations = np.abs(values - np.median(values))
    deviations = deviations / (deviations.max() or 1.0) + 1e-9  # weights must not sum to 0
    quadratic_centroid, quartic_centroid = (
        np.average(sites.positions, axis=0, weights=deviations**exponent) for exponent in (2, 4)
    )
    return quartic_centroid - quadratic_centroid + _TIE_BREAKER


def _estimate_voronoi_volumes(points: ndarray) -> ndarray:
    """Estimate the volume of each point's Voronoi cell by quasi-Monte Carlo.

    Each cell is clipped to a cube about its point, and to the padded bounding box of `points`.
    """
    from scipy.spatial import KDTree
    from scipy.stats import qmc

    tree, ndim = KDTree(points), points.shape[1]
    half_widths = tree.query(points, k=[min(_VORONOI_NEIGHBOUR_COUNT + 1, len(points))])[0]
    low = np.maximum(points - half_widths, points.min(axis=0) - half_widths / 4)
    high = np.minimum(points + half_widths, points.max(axis=0) + half_widths / 4)
    samples = qmc.Halton(ndim, scramble=False).random(_SAMPLES_PER_ORTHANT * 2**ndim)
    indices = np.arange(len(points))
    hit_counts = sum(tree.query(low + sample * (high - low))[1] == indices for sample in samples)
    return np.maximum(hit_counts, 0.5) / len(samples) * (high - low).prod(axis=1)
