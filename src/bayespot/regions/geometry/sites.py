"""Sites: the positions at which the image is observed, with a spatial index.

Compiled code gives every point three coordinates. With fewer dimensions the leading ones are 0.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit

Point = tuple[float, float, float]


class Sites(NamedTuple):
    """Sites in the raster order of a grid of buckets. On a lattice, a bucket has at most one."""

    ndim: int
    positions: ndarray  # (sites, 3)
    volumes: ndarray  # the area or volume that each site represents
    corner: ndarray  # the grid's low corner
    bucket_size: ndarray
    bucket_counts: ndarray
    bucket_starts: ndarray  # each bucket's first site, then the number of sites


def embed_in_3d(points: ndarray, fill: float = 0.0) -> ndarray:
    padded = np.full((*points.shape[:-1], 3), fill)
    padded[..., 3 - points.shape[-1] :] = points
    return padded


def index_sites(points: ndarray, volumes: ndarray, bucket_size: ndarray) -> tuple[Sites, ndarray]:
    """Return the sites, and each one's row in `points`."""
    positions, size = embed_in_3d(points), embed_in_3d(bucket_size, 1.0)
    corner = positions.min(axis=0) - size / 2
    bucket_coordinates = ((positions - corner) / size).astype(np.int64)
    counts = bucket_coordinates.max(axis=0) + 1
    buckets = np.ravel_multi_index(tuple(bucket_coordinates.T), counts)
    order = np.argsort(buckets, kind="stable")
    starts = np.r_[0, np.bincount(buckets, minlength=counts.prod()).cumsum()]
    sites = Sites(points.shape[1], positions[order], volumes[order], corner, size, counts, starts)
    return sites, order


@jit
def compute_squared_distance(a: Point, b: Point) -> float:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2


@jit
def _find_bucket_range(
    coordinate: float, radius: float, corner: float, size: float, count: int
) -> tuple[int, int]:
    low = min(max((coordinate - radius - corner) / size, 0.0), count)
    high = min(max((coordinate + radius - corner) / size + 1, 0.0), count)
    return int(low), int(high)


@jit
def find_site_ranges(sites: Sites, centre: Point, radius: float, ranges: ndarray) -> int:
    """Fill `ranges` with (start, end) rows of the sites within `radius`, and a few beyond it.

    Return the number of rows, none of which is empty.
    """
    if not radius < math.inf:
        return 0
    corner, size, counts = sites.corner, sites.bucket_size, sites.bucket_counts
    starts = sites.bucket_starts
    planes = _find_bucket_range(centre[0], radius, corner[0], size[0], counts[0])
    rows = _find_bucket_range(centre[1], radius, corner[1], size[1], counts[1])
    range_count = 0
    for plane in range(planes[0], planes[1]):
        plane_distance = max(
            abs(corner[0] + (plane + 0.5) * size[0] - centre[0]) - size[0] / 2, 0.0
        )
        for row in range(rows[0], rows[1]):
            row_distance = max(
                abs(corner[1] + (row + 0.5) * size[1] - centre[1]) - size[1] / 2, 0.0
            )
            half_chord = math.sqrt(
                max(
                    radius * radius - plane_distance * plane_distance - row_distance * row_distance,
                    0.0,
                )
            )
            low, high = _find_bucket_range(centre[2], half_chord, corner[2], size[2], counts[2])
            first = (plane * counts[1] + row) * counts[2]
            ranges[range_count, 0], ranges[range_count, 1] = (
                starts[first + low],
                starts[first + high],
            )
            range_count += starts[first + high] > starts[first + low]
    return range_count


def select_sites(sites: Sites, indices: ndarray) -> Sites:
    """Return a subset of the sites. `indices` must be ascending."""
    return sites._replace(
        positions=sites.positions[indices],
        volumes=sites.volumes[indices],
        bucket_starts=np.searchsorted(indices, sites.bucket_starts),
    )


def get_bucket_indices(sites: Sites) -> ndarray:
    """Return each site's bucket, as a flat index."""
    return np.repeat(np.arange(len(sites.bucket_starts) - 1), np.diff(sites.bucket_starts))


def rasterise_values(sites: Sites, values: ndarray) -> ndarray:
    """Return the mean value in each bucket, with NaN in empty ones."""
    counts = np.diff(sites.bucket_starts)
    sums = np.bincount(get_bucket_indices(sites), values, len(counts))
    means = np.divide(sums, counts, out=np.full(len(counts), np.nan), where=counts > 0)
    return means.reshape(sites.bucket_counts[3 - sites.ndim :])
