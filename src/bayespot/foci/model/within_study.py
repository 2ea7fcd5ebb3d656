"""Within-study clustering of foci: sub-peaks, and the same peak in several contrasts.

As in a self-exciting process, any focus but a study's first may be the offspring of an earlier one.
If all foci were independent, two or three within-study clusters that coincide by chance would be
reported as a cluster. Results save the fraction of offspring as `echo_share`.
"""

import math

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit

OFFSPRING_SDS_MM = (4.0, 10.0)  # about the parent focus; equally probable
_MAX_PARENT_COUNT = 200  # preceding foci that can be the parent, which keeps the cost linear


def compute_offspring_density(points: ndarray, study_indices: ndarray) -> ndarray:
    """Return each focus's density as the offspring of an earlier one; 0 for a study's first.

    The order within a study is a fixed permutation, so the result does not depend on the row order.
    """
    sort_keys = np.zeros(len(points))
    sort_keys[np.lexsort(points.T)] = np.random.default_rng(0).random(len(points))
    order = np.lexsort((sort_keys, study_indices))
    density = np.zeros(len(points))
    density[order] = _compute_ordered_density(
        points[order], study_indices[order], np.array(OFFSPRING_SDS_MM)
    )
    return density


@jit
def _compute_ordered_density(points: ndarray, study_indices: ndarray, sds: ndarray) -> ndarray:
    density, first_parent = np.zeros(len(points)), 0
    for i in range(len(points)):
        is_same_study = study_indices[i] == study_indices[first_parent]
        first_parent = max(first_parent, i - _MAX_PARENT_COUNT) if is_same_study else i
        for parent in range(first_parent, i):
            squared_distance = 0.0
            for axis in range(3):
                squared_distance += (points[i, axis] - points[parent, axis]) ** 2
            for sd in sds:
                term = math.exp(-squared_distance / (2 * sd**2)) / (2 * math.pi * sd**2) ** 1.5
                density[i] += term / (len(sds) * (i - first_parent))
    return density
