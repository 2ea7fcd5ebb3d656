"""The intersection of a closed triangle mesh with an axis-aligned plane."""

import numpy as np
from numpy import ndarray
from scipy.spatial import KDTree

from bayespot.report.planes import Plane


def compute_cross_section(triangles: ndarray, plane: Plane, position: float) -> list[ndarray]:
    """Return the closed polylines in which the mesh meets `plane` at `position`, as (x, y).

    `triangles` has the shape (triangle, vertex, 3), with consistent winding. The segments are
    joined because a dash pattern would restart on each separate one.
    """
    segments = _intersect_triangles(triangles, plane.normal_axis, position)
    return _join_segments(segments[..., plane.display_axes])


def _intersect_triangles(triangles: ndarray, normal_axis: int, position: float) -> ndarray:
    """Return a consistently oriented segment for each triangle that crosses the plane."""
    is_above = triangles[..., normal_axis] > position
    next_vertices, is_next_above = np.roll(triangles, -1, axis=1), np.roll(is_above, -1, axis=1)
    endpoints = []
    for is_crossing in (is_above & ~is_next_above, ~is_above & is_next_above):
        start, stop = triangles[is_crossing], next_vertices[is_crossing]
        fraction = (position - start[:, normal_axis]) / (stop - start)[:, normal_axis]
        endpoints.append(start + fraction[:, None] * (stop - start))
    return np.stack(endpoints, axis=1)


def _join_segments(segments: ndarray) -> list[ndarray]:
    _, successors = KDTree(segments[:, 0]).query(segments[:, 1])
    unvisited, polylines = set(range(len(segments))), []
    while unvisited:
        path = [min(unvisited)]
        while path[-1] in unvisited:
            unvisited.remove(path[-1])
            path.append(successors[path[-1]])
        polylines.append(segments[path, 0])
    return polylines
