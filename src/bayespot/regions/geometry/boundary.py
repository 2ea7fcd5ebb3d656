"""Rasterising a star-shaped boundary, f(direction) = radius + coefficients · basis(direction).

A point's depth is f(direction) − distance from the centre, which is positive inside.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.jit.simd import allocate_aligned
from bayespot.jit.structs import make_struct
from bayespot.regions.geometry.basis import Basis, fill_harmonics
from bayespot.regions.geometry.sites import (
    Point,
    Sites,
    compute_squared_distance,
    find_site_ranges,
)
from bayespot.regions.geometry.splines import fill_splines

BLOCK_SIZE = 128  # points evaluated at a time: few enough to stay in the L1 cache
_UNROLL_WIDTH = 32  # columns in one iteration of a vectorised loop


class Rasteriser(NamedTuple):
    """The sites, the basis and the buffers of one thread."""

    sites: Sites
    basis: Basis
    coefficients: ndarray  # input: the current boundary's, as lengths
    # The output of `rasterise_boundary`.
    covered: ndarray  # site indices
    depths: ndarray  # at each covered site
    # Its work buffers.
    site_ranges: ndarray
    shell_sites: ndarray  # those between the bounds on f, whose depth must be evaluated
    # A column for each point of the last block that was evaluated.
    offsets: ndarray
    harmonics: ndarray
    distances: ndarray
    block_depths: ndarray


def make_rasteriser(sites: Sites, basis: Basis) -> Rasteriser:
    site_count, harmonic_count = len(sites.positions), len(basis.degrees)
    return make_struct(
        Rasteriser(
            make_struct(sites),
            make_struct(basis),
            coefficients=np.empty(harmonic_count),
            covered=np.empty(site_count, np.uint32),
            depths=np.empty(site_count),
            site_ranges=np.empty((site_count + 1, 2), np.uint32),
            shell_sites=np.empty(site_count, np.uint32),
            offsets=allocate_aligned(3, BLOCK_SIZE),
            harmonics=allocate_aligned(harmonic_count + 1, BLOCK_SIZE),
            distances=allocate_aligned(BLOCK_SIZE),
            block_depths=allocate_aligned(BLOCK_SIZE),
        )
    )


@jit
def compute_radius_bounds(rasteriser: Rasteriser, radius: float) -> tuple[float, float]:
    """Return a lower and an upper bound on f over all directions."""
    coefficients, basis = rasteriser.coefficients, rasteriser.basis
    # Between the tabulated directions, f can deviate only as far as its curvature allows.
    degrees, table, max_curvature, squared_norm = basis.degrees, basis.table, 0.0, 0.0
    for k in range(len(coefficients)):
        squared_norm += coefficients[k] ** 2
        if k + 1 == len(degrees) or degrees[k + 1] > degrees[k]:
            max_curvature += basis.max_curvatures[k] * math.sqrt(squared_norm)
            squared_norm = 0.0
    low = high = 0.0
    for direction in range(len(table)):
        value = 0.0
        for k in range(len(coefficients)):
            value += table[direction, k] * coefficients[k]
        low, high = min(low, value), max(high, value)
    error_bound = max_curvature * basis.covering_angle**2 / 2
    return radius + low - error_bound, radius + high + error_bound


@jit
def compute_offset_depths(rasteriser: Rasteriser, radius: float, count: int) -> None:
    """Fill `block_depths` for the points whose offsets from the centre are in `offsets`."""
    offsets, harmonics = rasteriser.offsets, rasteriser.harmonics
    distances, depths = rasteriser.distances, rasteriser.block_depths
    coefficients, basis, ndim = rasteriser.coefficients, rasteriser.basis, rasteriser.sites.ndim
    xs, ys, zs = offsets[0], offsets[1], offsets[2]
    count += -count % _UNROLL_WIDTH  # stale columns cost less than a loop's scalar tail
    for j in range(count):
        distances[j] = math.sqrt(xs[j] * xs[j] + ys[j] * ys[j] + zs[j] * zs[j] + 1e-200)
        depths[j] = radius - distances[j]
    for axis in range(3 - ndim, 3):
        offset, direction = offsets[axis], harmonics[axis + ndim - 3]
        for j in range(count):
            direction[j] = offset[j] / distances[j]
    fill_harmonics(basis.parents, basis.factors, count, harmonics)
    if len(basis.splines):
        fill_splines(basis.splines, count, harmonics)
    for k in range(len(coefficients)):
        coefficient, harmonic = coefficients[k], harmonics[k]
        for j in range(count):
            depths[j] += coefficient * harmonic[j]


@jit
def compute_site_depths(
    rasteriser: Rasteriser, centre: Point, radius: float, block: ndarray
) -> None:
    """Fill `block_depths` for at most `BLOCK_SIZE` site indices."""
    positions, offsets = rasteriser.sites.positions, rasteriser.offsets
    for j in range(len(block)):
        offsets[0, j] = positions[block[j], 0] - centre[0]
        offsets[1, j] = positions[block[j], 1] - centre[1]
        offsets[2, j] = positions[block[j], 2] - centre[2]
    compute_offset_depths(rasteriser, radius, len(block))


class BoundaryExtent(NamedTuple):
    covered_count: int
    min_radius: float  # a lower bound on f
    nearest_site_distance: float  # from the centre
    contains_site: bool


@jit
def rasterise_boundary(
    rasteriser: Rasteriser, centre: Point, radius: float, margin: float
) -> BoundaryExtent:
    """List the sites whose depth exceeds −`margin`. A depth over `margin` may be infinite."""
    sites, covered, depths = rasteriser.sites, rasteriser.covered, rasteriser.depths
    positions, shell, ranges = sites.positions, rasteriser.shell_sites, rasteriser.site_ranges
    min_radius, max_radius = compute_radius_bounds(rasteriser, radius)
    inner_squared, outer_squared = max(min_radius - margin, 0.0) ** 2, (max_radius + margin) ** 2
    count, shell_count = np.uint64(0), np.uint64(0)  # unsigned indices skip the wraparound test
    min_squared = math.inf
    for row in range(find_site_ranges(sites, centre, max_radius + margin, ranges)):
        for site in range(np.uint64(ranges[row, 0]), np.uint64(ranges[row, 1])):
            squared = compute_squared_distance(
                centre, (positions[site, 0], positions[site, 1], positions[site, 2])
            )
            min_squared = min(min_squared, squared)
            # Writing to both lists, and advancing one, avoids an unpredictable branch.
            covered[count], depths[count], shell[shell_count] = site, math.inf, site
            count += np.uint64(squared < inner_squared)
            shell_count += np.uint64((squared >= inner_squared) & (squared < outer_squared))
    contains_site, block_depths = bool(count > 0), rasteriser.block_depths
    for start in range(0, np.int64(shell_count), BLOCK_SIZE):
        block = shell[start : min(start + BLOCK_SIZE, np.int64(shell_count))]
        compute_site_depths(rasteriser, centre, radius, block)
        for j in range(len(block)):
            covered[count], depths[count] = block[j], block_depths[j]
            count += np.uint64(block_depths[j] > -margin)
            contains_site |= block_depths[j] > 0
    return BoundaryExtent(np.int64(count), min_radius, math.sqrt(min_squared), contains_site)  # type: ignore[arg-type]
