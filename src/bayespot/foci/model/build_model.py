"""Building the model from the input's rows."""

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.foci.model.domain import Domain
from bayespot.foci.model.intensity import find_sort_order
from bayespot.foci.model.priors import make_brain_priors, make_plain_priors
from bayespot.foci.model.state import Model
from bayespot.foci.model.within_study import compute_offspring_density
from bayespot.spatial.mni import VOXEL_VOLUME, convert_voxels_to_mni, load_brain_mask

# As a fraction of the longest range. A larger gap between values is not due to rounding.
_MAX_ROUNDING_STEP = 0.1


def find_distinct_rows(points: ndarray, study_indices: ndarray | None) -> ndarray:
    """Return the rows to fit, omitting those that repeat coordinates within a study."""
    if study_indices is None:
        return np.arange(len(points))
    return np.sort(np.unique(np.c_[points, study_indices], axis=0, return_index=True)[1])


def make_model(
    domain: Domain, points: ndarray, study_indices: ndarray | None, rows: ndarray, rng: Generator
) -> Model:
    """Return the model of `rows`. `points` are in fitted units; `study_indices` start at 0."""
    has_studies = study_indices is not None
    if study_indices is None:
        study_indices = np.zeros(len(points), int)
    study_count = int(study_indices.max()) + 1
    points, study_indices = points[rows], study_indices[rows]
    focus_count, has_shifts = len(points), study_count > 1
    offspring_density, offspring_candidate_count = np.zeros(focus_count), 0
    if domain.stratum_map is None:
        # Rounded values are jittered, or each distinct value would be a cluster.
        points = points + _estimate_rounding_steps(points) * rng.uniform(-0.5, 0.5, points.shape)
        typical_density = np.exp(domain.evaluate_background(np.zeros((1, 3)))[1].item())
        half_ranges = abs(points).max(axis=0)
        priors = make_plain_priors(
            domain.ndim, half_ranges, focus_count, has_shifts, typical_density
        )
    else:
        if has_studies:
            offspring_density = compute_offspring_density(points, study_indices)
            offspring_candidate_count = focus_count - study_count
        brain_points = convert_voxels_to_mni(np.argwhere(load_brain_mask()))
        bounding_box = np.array([brain_points.min(axis=0), brain_points.max(axis=0)])
        typical_density = 1 / (len(brain_points) * VOXEL_VOLUME)
        priors = make_brain_priors(
            bounding_box, domain.stratum_count, focus_count, has_shifts, typical_density
        )
    order = find_sort_order(points)
    stratum_indices, log_stratum_density = domain.evaluate_background(points[order])
    return Model(
        priors=priors,
        points=points[order],
        study_indices=study_indices[order],
        stratum_indices=stratum_indices,
        stratum_density=np.exp(log_stratum_density),
        offspring_density=offspring_density[order],
        offspring_candidate_count=offspring_candidate_count,
        study_count=study_count,
    )


def _estimate_rounding_steps(points: ndarray) -> ndarray:
    """Return each axis's smallest gap between values, or 0 if it is constant or has no ties."""
    steps = np.zeros(points.shape[1])
    for axis, values in enumerate(points.T):
        distinct_values = np.unique(values)
        if 1 < len(distinct_values) < len(values):
            steps[axis] = min(np.diff(distinct_values).min(), _MAX_ROUNDING_STEP)
    return steps
