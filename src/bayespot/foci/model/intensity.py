"""A component's intensity at the points near it. This is the sampler's hot loop.

Throughout, (u, v, w) are the coordinates (x, y, z) whitened by the component's base measure.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, ndarray

from bayespot.foci.model.linalg3 import LOG_TWO_PI, compute_determinant, invert_lower
from bayespot.jit.compiler import jit
from bayespot.jit.structs import make_struct

MIN_STICK_WEIGHT = 1e-14  # a smaller weight adds only subnormal numbers, which are slow


class SortedPoints(NamedTuple):
    """Points sorted along one axis, so that a component scans only a contiguous range of them."""

    sort_axis: int
    sort_keys: ndarray  # the original coordinates on `sort_axis`, ascending
    coordinates: ndarray  # (3, n), as of the last `subtract_shifts`
    max_displacement: ndarray  # (1,), between `coordinates` and `sort_keys`
    workspace: ndarray  # (4, n)


def find_sort_order(points: ndarray) -> ndarray:
    """Return the indices that sort `points` along the axis with the longest range."""
    return np.argsort(points[:, _find_longest_axis(points)], kind="stable")


def make_sorted_points(points: ndarray) -> SortedPoints:
    """Return the struct for (n, 3) `points` that are in the order of `find_sort_order`."""
    sort_axis = _find_longest_axis(points)
    coordinates = np.ascontiguousarray(points.T, float32)
    fields = SortedPoints(
        sort_axis=sort_axis,
        sort_keys=coordinates[sort_axis].astype(float),
        coordinates=coordinates,
        max_displacement=np.zeros(1),
        workspace=np.zeros((4, len(points)), float32),
    )
    return make_struct(fields)


def _find_longest_axis(points: ndarray) -> int:
    return int(np.ptp(points, axis=0).argmax())


@jit
def subtract_shifts(
    sorted_points: SortedPoints,
    points: ndarray,
    study_indices: ndarray,
    study_groups: ndarray,
    group_shifts: ndarray,
) -> None:
    """Set `sorted_points.coordinates` to each point minus its study's shift."""
    coordinates, sort_keys = sorted_points.coordinates, sorted_points.sort_keys
    max_displacement = 0.0
    for i in range(len(points)):
        group = study_groups[study_indices[i]]
        for axis in range(3):
            coordinates[axis, i] = points[i, axis] - group_shifts[group, axis]
        displacement = abs(coordinates[sorted_points.sort_axis, i] - sort_keys[i])
        max_displacement = max(max_displacement, displacement)
    sorted_points.max_displacement[0] = max_displacement


@jit
def approximate_exp(x: float32) -> float32:
    """Return exp(x) for x ≤ 0, to 5 digits unless it is negligible.

    It is a Taylor polynomial at x / 64, squared six times. Unlike `math.exp`, it vectorises.
    """
    t = max(x, float32(-60)) * float32(1 / 64)
    y = float32(1 / 120) + t * float32(1 / 720)
    y = float32(1 / 6) + t * (float32(1 / 24) + t * y)
    y = float32(1) + t * (float32(1) + t * (float32(1 / 2) + t * y))
    for _ in range(6):
        y *= y
    return y


@jit
def compute_peak_intensity(weight: float, cholesky: ndarray, ndim: int) -> float:
    """Return the intensity at the centre of a normal component."""
    return weight * math.exp(-ndim / 2 * LOG_TWO_PI) / compute_determinant(cholesky)


@jit
def evaluate_intensity(
    sorted_points: SortedPoints,
    weight: float,
    centre: ndarray,
    base_cholesky: ndarray,
    stick_weights: ndarray,
    atoms: ndarray,
    ndim: int,
    within_fraction: float,
    intensity_cutoff: float,
    indices: ndarray,
    values: ndarray,
) -> int:
    """Fill `indices` and `values` where a component is not negligible, and return the count.

    `atoms` are whitened by `base_cholesky`. The last is the remainder, at the origin.
    """
    base_peak = compute_peak_intensity(weight, base_cholesky, ndim)
    atom_peak_ratio, radius = within_fraction ** (-ndim / 2), 0.0
    for j in range(len(stick_weights)):
        is_stick = j < len(stick_weights) - 1
        variance, peak_ratio = (within_fraction, atom_peak_ratio) if is_stick else (1.0, 1.0)
        log_range = max(math.log(base_peak * peak_ratio * stick_weights[j] / intensity_cutoff), 0.0)
        atom_norm = math.sqrt(atoms[j, 0] ** 2 + atoms[j, 1] ** 2 + atoms[j, 2] ** 2)
        radius = max(radius, atom_norm + math.sqrt(2 * variance * log_range))
    count = _find_neighbours(sorted_points, centre, base_cholesky, radius, indices)
    workspace = sorted_points.workspace
    u, v, w = workspace[0], workspace[1], workspace[2]
    for i in range(count):
        values[i] = 0
    for j in range(len(stick_weights)):
        if stick_weights[j] < MIN_STICK_WEIGHT:
            continue
        is_stick = j < len(stick_weights) - 1
        variance, peak_ratio = (within_fraction, atom_peak_ratio) if is_stick else (1.0, 1.0)
        peak, rate = float32(base_peak * peak_ratio * stick_weights[j]), float32(-0.5 / variance)
        u0, v0, w0 = float32(atoms[j, 0]), float32(atoms[j, 1]), float32(atoms[j, 2])
        for i in range(count):
            du, dv, dw = u[i] - u0, v[i] - v0, w[i] - w0
            values[i] += peak * approximate_exp(rate * (du * du + dv * dv + dw * dw))
    return count


@jit
def _find_neighbours(
    sorted_points: SortedPoints, centre: ndarray, cholesky: ndarray, radius: float, indices: ndarray
) -> int:
    """Fill `indices` with the points within a Mahalanobis `radius`, and return their count.

    Their whitened coordinates are written to the first three rows of the workspace.
    """
    axis, inverse = sorted_points.sort_axis, invert_lower(cholesky)
    axis_sd = math.sqrt(cholesky[axis, 0] ** 2 + cholesky[axis, 1] ** 2 + cholesky[axis, 2] ** 2)
    half_width = radius * axis_sd + sorted_points.max_displacement[0]
    start = _search_sorted(sorted_points.sort_keys, centre[axis] - half_width)
    stop = _search_sorted(sorted_points.sort_keys, centre[axis] + half_width)
    coordinates, workspace = sorted_points.coordinates, sorted_points.workspace
    x, y, z = coordinates[0, start:stop], coordinates[1, start:stop], coordinates[2, start:stop]
    u, v, w, squared_distances = workspace[0], workspace[1], workspace[2], workspace[3]
    x0, y0, z0 = float32(centre[0]), float32(centre[1]), float32(centre[2])
    ux, vx, vy = float32(inverse[0, 0]), float32(inverse[1, 0]), float32(inverse[1, 1])
    wx, wy, wz = float32(inverse[2, 0]), float32(inverse[2, 1]), float32(inverse[2, 2])
    for i in range(len(x)):
        dx, dy, dz = x[i] - x0, y[i] - y0, z[i] - z0
        du, dv, dw = ux * dx, vx * dx + vy * dy, wx * dx + wy * dy + wz * dz
        squared_distances[i] = du * du + dv * dv + dw * dw
    count, squared_radius = np.uint64(0), float32(radius * radius)
    for i in range(len(x)):  # branchless, because the branch would be unpredictable
        indices[count] = i
        count += np.uint64(squared_distances[i] < squared_radius)
    for i in range(count):
        dx, dy, dz = x[indices[i]] - x0, y[indices[i]] - y0, z[indices[i]] - z0
        u[i], v[i], w[i] = ux * dx, vx * dx + vy * dy, wx * dx + wy * dy + wz * dz
        indices[i] += start
    return np.int64(count)  # type: ignore[return-value]


@jit
def _search_sorted(sorted_values: ndarray, value: float) -> int:
    """Return `np.searchsorted(sorted_values, value)`, which takes Numba a second to compile."""
    low, high = 0, len(sorted_values)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if sorted_values[middle] < value else (low, middle)
    return low
