"""The sites that regions cover, given the regions in the sampler's coordinates."""

import numpy as np
from numpy import ndarray
from scipy import sparse

from bayespot.regions.geometry.coverage import (
    Boundaries,
    compute_boundary_coverage,
    list_boundary_sites,
)
from bayespot.regions.geometry.matching import RegionMatch, match_by_overlap
from bayespot.regions.model.parameters import CENTRE, RADIUS, constrain_region_parameters
from bayespot.regions.model.shapes import Geometry


def convert_to_boundaries(geometry: Geometry, regions: ndarray) -> Boundaries:
    first_harmonic = CENTRE + geometry.sites.ndim
    radii = constrain_region_parameters(geometry.priors, regions)[RADIUS]
    coefficients = radii[:, None] * geometry.harmonic_sds * regions[:, first_harmonic:]
    return Boundaries(regions[:, CENTRE:first_harmonic], radii, coefficients)


def list_covered_sites(geometry: Geometry, regions: ndarray) -> tuple[ndarray, ndarray]:
    """Return the concatenated site indices of the regions, and the number in each."""
    return list_boundary_sites(geometry.rasteriser, convert_to_boundaries(geometry, regions))


def compute_coverage(geometry: Geometry, regions: ndarray) -> sparse.csr_array:
    """Return a row for each region, with ones at its sites."""
    boundaries = convert_to_boundaries(geometry, regions)
    return compute_boundary_coverage(geometry.sites, geometry.basis, boundaries)


def count_coverage(geometry: Geometry, regions: ndarray) -> ndarray:
    """Return the number of these regions that cover each site."""
    return np.ones(len(regions)) @ compute_coverage(geometry, regions)


def match_regions(
    geometry: Geometry, regions: ndarray, is_active: ndarray, min_existence: float
) -> list[RegionMatch]:
    """Apply `match_by_overlap` to `regions` of shape (draw, slot, coordinate)."""
    coverage = compute_coverage(geometry, regions[is_active])
    return match_by_overlap(coverage, is_active, min_existence)
