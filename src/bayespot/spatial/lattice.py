"""Fitting a regular lattice to points, allowing for missing points and rounded coordinates."""

import math
from typing import NamedTuple

import numpy as np

_MAX_ROUNDING_ERROR = 0.1  # in lattice steps: a coordinate's distance from its lattice line
# As a fraction of an axis's extent, so that 0.3 and 0.30000001 are on the same lattice line.
_EQUALITY_TOLERANCE = 1e-6
# Rounded scattered points also lie on a lattice, but on a nearly empty one. This limit also keeps
# the lattice's memory proportional to the number of points.
_MIN_OCCUPIED_FRACTION = 0.2
_MAX_SINGLE_STEP_RATIO = 1.5  # to the smallest gap; a larger gap spans two or more steps


class Lattice(NamedTuple):
    shape: tuple[int, ...]
    affine: np.ndarray  # 4 × 4, from lattice indices to the points' coordinates
    cells: np.ndarray  # each point's flat index into `shape`


def fit_lattice(points: np.ndarray) -> Lattice | None:
    """Return the axis-aligned lattice of (n, 3) `points`, or None if they are scattered."""
    origin = points.min(axis=0)
    steps = np.array([_estimate_step(coordinates) for coordinates in points.T])
    fractional_indices = (points - origin) / steps
    indices = np.rint(fractional_indices).astype(np.int64)
    shape = tuple((indices.max(axis=0) + 1).tolist())
    is_off_lattice = np.abs(fractional_indices - indices).max() > _MAX_ROUNDING_ERROR
    if is_off_lattice or len(points) < _MIN_OCCUPIED_FRACTION * math.prod(shape):
        return None
    affine = np.diag([*steps, 1.0])
    affine[:3, 3] = origin
    return Lattice(shape, affine, cells=np.ravel_multi_index(tuple(indices.T), shape))


def _estimate_step(coordinates: np.ndarray) -> float:
    """Return the lattice step along one axis, or 1 if `coordinates` are constant."""
    extent = np.ptp(coordinates)
    gaps = np.diff(np.unique(coordinates))
    gaps = gaps[gaps > _EQUALITY_TOLERANCE * extent]
    if not gaps.size:
        return 1.0
    # Each gap has a rounding error, so divide the extent by the total number of steps.
    approximate_step = gaps[gaps < _MAX_SINGLE_STEP_RATIO * gaps.min()].mean()
    return extent / np.rint(gaps / approximate_step).sum()
