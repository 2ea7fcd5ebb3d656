"""A region's shape: its boundary under the priors, the prior's support, and its size."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.jit.structs import make_struct
from bayespot.parallel.threads import Output, map_in_threads
from bayespot.regions.geometry.basis import Basis
from bayespot.regions.geometry.boundary import (
    Rasteriser,
    compute_radius_bounds,
    make_rasteriser,
    rasterise_boundary,
)
from bayespot.regions.geometry.coverage import split_rows
from bayespot.regions.geometry.sites import Point, Sites
from bayespot.regions.model.parameters import CENTRE, compute_radius
from bayespot.regions.model.priors import Priors


class Geometry(NamedTuple):
    """What one thread needs to rasterise regions that are given in the sampler's coordinates."""

    priors: Priors
    sites: Sites
    basis: Basis
    harmonic_sds: ndarray  # relative to the radius
    rasteriser: Rasteriser


def make_geometry(priors: Priors, sites: Sites, basis: Basis) -> Geometry:
    rasteriser = make_rasteriser(sites, basis)
    decaying_sds = priors.roughness / basis.degrees**priors.smoothness
    harmonic_sds = np.where(basis.degrees > 1, decaying_sds, priors.first_harmonic_sd)
    return make_struct(
        Geometry(make_struct(priors), rasteriser.sites, rasteriser.basis, harmonic_sds, rasteriser)
    )


def map_row_chunks(
    function: Callable[[Geometry, slice], Output], geometry: Geometry, row_count: int
) -> list[Output]:
    """Apply `function` to chunks of rows on threads, each with its own copy of `geometry`."""

    def process_chunk(rows: slice) -> Output:
        return function(make_geometry(geometry.priors, geometry.sites, geometry.basis), rows)

    return map_in_threads(process_chunk, split_rows(row_count))


def count_region_coordinates(geometry: Geometry) -> int:
    return CENTRE + geometry.sites.ndim + len(geometry.harmonic_sds)


@jit
def get_centre(region: ndarray, ndim: int) -> Point:
    last = CENTRE + ndim - 1
    return region[last - 2] if ndim > 2 else 0.0, region[last - 1], region[last]


@jit
def compute_overhang(geometry: Geometry, region: ndarray, coordinate: int) -> float:
    """Return the signed distance of a coordinate of the centre beyond the sites' bounding box."""
    sites, axis = geometry.sites, coordinate + 3 - geometry.sites.ndim
    offset = region[CENTRE + coordinate] - sites.corner[axis]
    return min(offset, 0.0) + max(offset - sites.bucket_size[axis] * sites.bucket_counts[axis], 0.0)


@jit
def load_shape(geometry: Geometry, region: ndarray) -> float:
    """Set the rasteriser's coefficients to the region's, and return its radius."""
    radius = compute_radius(geometry.priors, region)
    coefficients, sds = geometry.rasteriser.coefficients, geometry.harmonic_sds
    standardised = region[CENTRE + geometry.sites.ndim :]
    for k in range(len(coefficients)):
        coefficients[k] = radius * sds[k] * standardised[k]
    return radius


@jit
def compute_max_radii(geometry: Geometry, regions: ndarray) -> ndarray:
    """Return an upper bound on each region's extent from its centre."""
    radii = np.empty(len(regions))
    for row in range(len(regions)):
        radius = load_shape(geometry, regions[row])
        radii[row] = compute_radius_bounds(geometry.rasteriser, radius)[1]
    return radii


@jit
def rasterise_region(geometry: Geometry, region: ndarray, margin: float) -> tuple[int, bool]:
    """Apply `rasterise_boundary`. Return the number of sites, and whether the prior allows it."""
    priors, sites, radius = geometry.priors, geometry.sites, load_shape(geometry, region)
    extent = rasterise_boundary(geometry.rasteriser, get_centre(region, sites.ndim), radius, margin)
    is_allowed = extent.min_radius >= priors.min_relative_radius * radius
    is_allowed &= extent.contains_site or not priors.must_contain_site
    is_allowed &= extent.nearest_site_distance < priors.max_centre_distance * (radius + 1)
    squared_diagonal = 0.0
    for axis in range(1, sites.ndim + 1):
        is_allowed &= abs(compute_overhang(geometry, region, axis - 1)) <= priors.max_overhang
        squared_diagonal += (sites.bucket_size[-axis] * sites.bucket_counts[-axis]) ** 2
    is_allowed &= 2 * radius < math.sqrt(squared_diagonal)
    return extent.covered_count, is_allowed


@jit
def compute_size(geometry: Geometry, region: ndarray) -> float:
    """Return the region's observed area or volume. Sites on its edge count in part."""
    count, _ = rasterise_region(geometry, region, 0.5)
    covered, depths = geometry.rasteriser.covered, geometry.rasteriser.depths
    # More of the unit ramp lies outside a curved edge than inside, so it is shifted inwards.
    edge_weight = 0.5 - (geometry.sites.ndim - 1) / (24 * compute_radius(geometry.priors, region))
    size, volumes = 0.0, geometry.sites.volumes
    for k in range(count):
        size += volumes[covered[k]] * min(max(edge_weight + depths[k], 0.0), 1.0)
    return size


@jit
def compute_sizes(geometry: Geometry, regions: ndarray) -> ndarray:
    sizes = np.empty(len(regions))
    for row in range(len(regions)):
        sizes[row] = compute_size(geometry, regions[row])
    return sizes
