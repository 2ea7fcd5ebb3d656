"""Measures of each draw of a region, so that their intervals reflect the boundary's uncertainty."""

import math

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import copy_vector
from bayespot.regions.geometry.sites import Point, Sites, compute_squared_distance, find_site_ranges
from bayespot.regions.model.shapes import Geometry, rasterise_region


@jit
def accumulate_region_statistics(
    geometry: Geometry, regions: ndarray, features: ndarray
) -> tuple[ndarray, ndarray]:
    """Return the number of regions that cover each site, and a row of statistics per region.

    `features` has a row for each site. The statistics are the mean of each of its columns, then the
    maximum of the first. NaN features are ignored, and a statistic with no values is NaN.
    """
    covered = geometry.rasteriser.covered
    volumes = geometry.sites.volumes
    columns = features.shape[1]
    site_counts, statistics = np.zeros(len(covered)), np.zeros((len(regions), columns + 1))
    weights = np.zeros((len(regions), columns))
    for row in range(len(regions)):
        peak = -math.inf
        for site in covered[: rasterise_region(geometry, regions[row], 0.0)[0]]:
            site_counts[site] += 1
            peak = max(peak, features[site, 0])
            for column in range(columns):
                if not math.isnan(features[site, column]):
                    statistics[row, column] += volumes[site] * features[site, column]
                    weights[row, column] += volumes[site]
        for column in range(columns):
            statistics[row, column] /= weights[row, column]
        statistics[row, columns] = peak if peak > -math.inf else math.nan
    return site_counts, statistics


@jit
def compute_diameters(
    edge_geometry: Geometry,
    sites: Sites,
    regions: ndarray,
    boundaries: ndarray,
    directions: ndarray,
    tolerance: float,
) -> ndarray:
    """Return the maximum width, along any column of `directions`, of each region's analysed part.

    That part is bounded by the points of its boundary within `tolerance` of a site's bucket
    and, where it is cut, by the sites of `edge_geometry` that it covers.
    """
    diameters, ranges = np.empty(len(regions)), np.empty((len(sites.positions) + 1, 2), np.uint32)
    points = np.empty((boundaries.shape[1] + len(edge_geometry.rasteriser.covered), 3))
    for row in range(len(regions)):
        count = 0
        for k in range(boundaries.shape[1]):
            copy_vector(points[count], boundaries[row, k])
            count += find_site_ranges(sites, _get_point(boundaries[row], k), tolerance, ranges) > 0
        edge_count = rasterise_region(edge_geometry, regions[row], 0.0)[0]
        for site in edge_geometry.rasteriser.covered[:edge_count]:
            copy_vector(points[count], edge_geometry.sites.positions[site])
            count += 1
        diameters[row] = compute_max_width(points[:count], directions) if count else 0.0
    return diameters


@jit
def _get_point(points: ndarray, row: int) -> Point:
    return points[row, 0], points[row, 1], points[row, 2]


@jit
def _find_farthest(points: ndarray, origin: Point) -> tuple[Point, float]:
    farthest, max_squared = origin, 0.0
    for row in range(len(points)):
        squared = compute_squared_distance(_get_point(points, row), origin)
        if squared > max_squared:
            farthest, max_squared = _get_point(points, row), squared
    return farthest, math.sqrt(max_squared)


@jit
def compute_max_width(points: ndarray, directions: ndarray) -> float:
    # Only points far from the middle of one long chord can end a longer one.
    start = _find_farthest(points, _find_farthest(points, (0.0, 0.0, 0.0))[0])[0]
    end, chord = _find_farthest(points, start)
    midpoint = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2, (start[2] + end[2]) / 2
    min_squared = max(0.999 * chord - _find_farthest(points, midpoint)[1], 0.0) ** 2
    lows, highs = np.empty(directions.shape[1]), np.empty(directions.shape[1])
    for k in range(len(lows)):
        lows[k], highs[k] = math.inf, -math.inf
    for row in range(len(points)):
        x, y, z = _get_point(points, row)
        if compute_squared_distance((x, y, z), midpoint) >= min_squared:
            for k in range(len(lows)):
                projection = directions[0, k] * x + directions[1, k] * y + directions[2, k] * z
                lows[k], highs[k] = min(lows[k], projection), max(highs[k], projection)
    width = 0.0
    for k in range(len(lows)):
        width = max(width, highs[k] - lows[k])
    return width
