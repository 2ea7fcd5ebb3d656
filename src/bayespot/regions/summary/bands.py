"""The paper's section 4: a region's mean boundary and its simultaneous credible band."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.spatial import ConvexHull, KDTree

from bayespot.jit.compiler import jit
from bayespot.mcmc.intervals import CREDIBLE_LEVEL
from bayespot.regions.geometry.basis import make_uniform_directions
from bayespot.regions.geometry.boundary import (
    BLOCK_SIZE,
    compute_offset_depths,
    compute_radius_bounds,
)
from bayespot.regions.geometry.sites import Sites, embed_in_3d
from bayespot.regions.model.parameters import CENTRE
from bayespot.regions.model.shapes import Geometry, get_centre, load_shape, map_row_chunks

RAY_COUNTS = {2: 256, 3: 1000}
_BISECTION_STEPS = 7  # along each ray: its two ends, then bisections
_MIN_HALF_WIDTH = 0.3  # cells, for detail that is finer than the bins and harmonics


class Band(NamedTuple):
    """Radii from a common centre along uniformly distributed directions."""

    centre: ndarray
    directions: ndarray
    inner: ndarray
    mean: ndarray
    outer: ndarray
    draws: ndarray  # (draw, direction)

    def compute_boundary(self, radii: ndarray) -> ndarray:
        return self.centre + radii[..., None] * self.directions


def compute_credible_band(geometry: Geometry, regions: ndarray) -> Band:
    """Return mean ± q sd, with 95% of the draws inside in all directions, widened slightly."""
    ndim = geometry.sites.ndim
    centre = embed_in_3d(regions[:, CENTRE : CENTRE + ndim].mean(axis=0))
    directions = make_uniform_directions(ndim, RAY_COUNTS[ndim])
    radii = np.empty((len(regions), len(directions)))
    map_row_chunks(
        lambda chunk_geometry, rows: _trace_rays(
            chunk_geometry, regions[rows], centre, directions, radii[rows]
        ),
        geometry,
        len(regions),
    )
    mean, sd = radii.mean(axis=0), radii.std(axis=0) + 1e-12
    half_width = sd * np.quantile((np.abs(radii - mean) / sd).max(axis=1), CREDIBLE_LEVEL)
    half_width = np.hypot(half_width, _MIN_HALF_WIDTH)
    return Band(
        centre, directions, np.maximum(mean - half_width, 0), mean, mean + half_width, radii
    )


def find_sites_in_band(band: Band, sites: Sites) -> tuple[ndarray, ndarray]:
    """Return masks of the sites inside the band's inner edge, and inside its outer edge."""
    offsets = sites.positions - band.centre
    distances = np.linalg.norm(offsets, axis=1)
    nearby = np.flatnonzero(distances < band.outer.max())
    unit_offsets = offsets[nearby] / (distances[nearby, None] + 1e-12)
    ray_distances, rays = KDTree(band.directions).query(unit_offsets, k=sites.ndim)
    is_within = np.zeros((2, len(offsets)), bool)
    for side, radii in enumerate((band.inner, band.outer)):
        is_within[side, nearby] = distances[nearby] < np.average(
            radii[rays], 1, 1 / (ray_distances + 1e-12)
        )
    return is_within[0], is_within[1]


def triangulate_surface() -> ndarray:
    """Return the rays at the corners of each triangle of a surface, anticlockwise from outside."""
    directions = make_uniform_directions(3, RAY_COUNTS[3])
    triangles = ConvexHull(directions).simplices
    return np.where(
        np.linalg.det(directions[triangles])[:, None] > 0, triangles, triangles[:, ::-1]
    )


@jit
def _trace_rays(
    geometry: Geometry, regions: ndarray, origin: ndarray, directions: ndarray, radii: ndarray
) -> None:
    """Fill `radii` with the distance at which each ray leaves each region, or 0 if it misses."""
    rasteriser, ndim = geometry.rasteriser, geometry.sites.ndim
    offsets, depths = rasteriser.offsets, rasteriser.block_depths
    inner_depths, outer_depths = np.empty(BLOCK_SIZE), np.empty(BLOCK_SIZE)  # at a bracket's ends
    for row in range(len(regions)):
        radius = load_shape(geometry, regions[row])
        max_radius = compute_radius_bounds(rasteriser, radius)[1]
        centre = get_centre(regions[row], ndim)
        for first_ray in range(0, len(directions), BLOCK_SIZE):
            rays = directions[first_ray : first_ray + BLOCK_SIZE]
            lengths = radii[row, first_ray : first_ray + BLOCK_SIZE]
            for j in range(len(rays)):  # start where the ray passes nearest to the region's centre
                projection = 0.0
                for axis in range(3):
                    projection += rays[j, axis] * (centre[axis] - origin[axis])
                lengths[j] = max(projection, 0.0)
            step = 0.0
            for iteration in range(_BISECTION_STEPS):
                step = max_radius / 2 ** (iteration - 1) if iteration else 0.0
                for axis in range(3):
                    offset, start = offsets[axis], origin[axis] - centre[axis]
                    for j in range(len(rays)):
                        offset[j] = start + (lengths[j] + step) * rays[j, axis]
                compute_offset_depths(rasteriser, radius, len(rays))
                for j in range(len(rays)):
                    is_inside = depths[j] > 0
                    inner_depths[j] = depths[j] if is_inside or not iteration else inner_depths[j]
                    outer_depths[j] = outer_depths[j] if is_inside else depths[j]
                    lengths[j] += step * is_inside
            for j in range(len(rays)):
                fraction = inner_depths[j] / (inner_depths[j] - outer_depths[j])
                lengths[j] = lengths[j] + step * fraction if inner_depths[j] > 0 else 0.0
