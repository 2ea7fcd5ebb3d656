"""The simulation of Ray et al."""

from typing import NamedTuple

import numpy as np

# The translation of the paper keeps the design, but none of these values.
VARIANCES = {
    "normal": 0.002,
    "skewed": 0.002,
    "large1": 0.01,
    "large2": 0.05,
    "large3": 0.1,
    "large4": 0.2,
}
CENTRES = np.array([1.0, 2.0, 4.0])  # on every axis
GROUP_SHIFTS = np.array([0.1, 0.4])

STUDY_COUNT = 50
FOCI_PER_STUDY = (3, 3, 4)  # in each cluster, which makes 150, 150 and 200
SKEWED_DEGREES_OF_FREEDOM = 4


class Simulation(NamedTuple):
    points: np.ndarray
    study: np.ndarray | None
    cluster: np.ndarray  # from 0


def simulate_points(setting, seed, shifts_known):
    """Simulate section 3.1. With `shifts_known`, the shifts and the study labels are omitted."""
    rng = np.random.default_rng([seed, list(VARIANCES).index(setting)])
    sizes = STUDY_COUNT * np.array(FOCI_PER_STUDY)
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    study = np.concatenate([np.arange(size) % STUDY_COUNT for size in sizes])
    points = rng.normal(CENTRES[cluster, None], VARIANCES[setting] ** 0.5, (len(cluster), 3))
    if setting == "skewed":
        points[-sizes[-1] :] = rng.chisquare(SKEWED_DEGREES_OF_FREEDOM, (sizes[-1], 3))
    order = rng.permutation(len(cluster))
    points, study, cluster = points[order], study[order], cluster[order]
    if shifts_known:
        return Simulation(points, None, cluster)
    return Simulation(points + GROUP_SHIFTS[study % 2, None], study, cluster)
