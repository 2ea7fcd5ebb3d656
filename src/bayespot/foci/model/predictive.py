"""Posterior mean densities, by cluster, at arbitrary points."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.foci.model.domain import Domain
from bayespot.foci.model.draws import stack_snapshots
from bayespot.foci.model.intensity import (
    SortedPoints,
    evaluate_intensity,
    find_sort_order,
    make_sorted_points,
    subtract_shifts,
)
from bayespot.foci.model.priors import Priors
from bayespot.jit.compiler import jit
from bayespot.parallel.threads import map_in_threads

# Points are evaluated in blocks, on threads.
_MIN_BLOCK_COUNT, _MAX_BLOCK_SIZE = 4, 30_000
_MIN_LOG_BACKGROUND = -600.0  # prevents underflow to 0 at distant points


class Mixture(NamedTuple):
    """Fields of `Snapshot`, stacked over draws. Components that are padding have weight 0."""

    cluster_labels: ndarray  # of the reported clusters, from 1; otherwise 0
    weight: ndarray  # relative to the background's
    centre: ndarray
    base_cholesky: ndarray
    dp_concentration: ndarray
    stick_weights: ndarray
    atoms: ndarray
    stratum_weights: ndarray
    new_study_shift: ndarray


class StudyShifts(NamedTuple):
    study_indices: ndarray  # of each point
    study_groups: ndarray  # (draw, study)
    group_shifts: ndarray  # (draw, group, 3)


class Kernel(NamedTuple):
    """The fields of `Priors` that evaluating a component needs."""

    ndim: int
    within_fraction: float
    intensity_cutoff: float


def make_kernel(priors: Priors) -> Kernel:
    return Kernel(priors.ndim, priors.within_fraction, priors.intensity_cutoff)


def stack_mixture(snapshots: ndarray) -> Mixture:
    return Mixture(
        cluster_labels=stack_snapshots(snapshots, lambda draw: draw.cluster_labels),
        weight=stack_snapshots(snapshots, lambda draw: draw.weight),
        centre=stack_snapshots(snapshots, lambda draw: draw.centre),
        base_cholesky=stack_snapshots(snapshots, lambda draw: draw.base_cholesky),
        dp_concentration=stack_snapshots(snapshots, lambda draw: draw.dp_concentration),
        stick_weights=stack_snapshots(snapshots, lambda draw: draw.stick_weights),
        atoms=stack_snapshots(snapshots, lambda draw: draw.atoms),
        stratum_weights=stack_snapshots(snapshots, lambda draw: draw.stratum_weights),
        new_study_shift=stack_snapshots(snapshots, lambda draw: draw.new_study_shift),
    )


def stack_study_shifts(study_indices: ndarray, snapshots: ndarray) -> StudyShifts:
    """Return the shifts of points that belong to the fitted studies."""
    return StudyShifts(
        study_indices,
        study_groups=stack_snapshots(snapshots, lambda draw: draw.study_groups),
        group_shifts=stack_snapshots(snapshots, lambda draw: draw.group_shifts),
    )


def make_common_shifts(points: ndarray, shifts: ndarray) -> StudyShifts:
    """Apply each row of (draw, 3) `shifts` to all the points."""
    return StudyShifts(
        study_indices=np.zeros(len(points), int),
        study_groups=np.zeros((len(shifts), 1), np.uint8),
        group_shifts=shifts[:, None],
    )


def compute_log_predictive_density(
    mixture: Mixture, kernel: Kernel, domain: Domain, points: ndarray
) -> ndarray:
    """Return the log density of a new study's foci, at `points` in the input's units."""
    if not len(points):
        return np.empty(0)
    fitted_points = domain.to_fitted(points)
    unlabelled = mixture._replace(cluster_labels=np.zeros_like(mixture.cluster_labels))
    shifts = make_common_shifts(fitted_points, mixture.new_study_shift)
    density = average_mixture(
        unlabelled, kernel, domain, fitted_points, shifts, as_probabilities=False
    )[:, 0]
    # At distant points only the background contributes, and `density` may underflow.
    stratum_indices, log_stratum_density = domain.evaluate_background(fitted_points)
    stratum_weights = (mixture.stratum_weights.T / (1 + mixture.weight.sum(axis=1))).mean(axis=1)
    with np.errstate(divide="ignore"):
        log_background = np.log(stratum_weights[stratum_indices]) + log_stratum_density
        log_density = np.maximum(np.log(density.astype(float)), log_background)
    return log_density - np.log(domain.scales).sum()


def average_mixture(
    mixture: Mixture,
    kernel: Kernel,
    domain: Domain,
    points: ndarray,
    shifts: StudyShifts,
    as_probabilities: bool,
) -> ndarray:
    """Return (point, cluster) means over the draws. Cluster 0 is everything that is not reported.

    The values are densities or, with `as_probabilities`, the membership probabilities of a focus
    at each point.
    """
    means = np.zeros((len(points), int(mixture.cluster_labels.max()) + 1), np.float32)
    # Use the sampler's types, so that `evaluate_intensity` is not compiled a second time.
    mixture = Mixture(mixture.cluster_labels, *(field.astype(float) for field in mixture[1:]))
    order = find_sort_order(points)

    def evaluate_block(rows: ndarray) -> None:
        rows = rows[find_sort_order(points[rows])]
        stratum_indices, log_density = domain.evaluate_background(points[rows])
        block_shifts = shifts._replace(
            study_indices=shifts.study_indices[rows], group_shifts=shifts.group_shifts.astype(float)
        )
        sums = _sum_over_draws(
            mixture,
            kernel,
            make_sorted_points(points[rows]),
            points[rows],
            block_shifts,
            stratum_indices,
            np.exp(np.maximum(log_density, _MIN_LOG_BACKGROUND)),
            as_probabilities,
        )
        means[rows] = sums.T / len(mixture.weight)

    blocks = np.array_split(order, max(_MIN_BLOCK_COUNT, len(order) // _MAX_BLOCK_SIZE + 1))
    map_in_threads(evaluate_block, [rows for rows in blocks if len(rows)])
    return means


@jit
def _sum_over_draws(
    mixture: Mixture,
    kernel: Kernel,
    sorted_points: SortedPoints,
    points: ndarray,
    shifts: StudyShifts,
    stratum_indices: ndarray,
    stratum_density: ndarray,
    as_probabilities: bool,
) -> ndarray:
    point_count, component_count = len(points), mixture.weight.shape[1]
    sums = np.zeros((int(mixture.cluster_labels.max()) + 1, point_count))
    total = np.zeros(point_count)  # the intensity, and then the factor that normalises it
    neighbours = np.empty((component_count, point_count), np.uint32)
    values = np.empty((component_count, point_count), np.float32)
    neighbour_count, stratum_weights = np.zeros(component_count, np.int64), mixture.stratum_weights
    for draw in range(len(mixture.weight)):
        subtract_shifts(
            sorted_points,
            points,
            shifts.study_indices,
            shifts.study_groups[draw],
            shifts.group_shifts[draw],
        )
        for i in range(point_count):
            total[i] = stratum_weights[draw, stratum_indices[i]] * stratum_density[i]
        for k in range(component_count):
            neighbour_count[k] = mixture.weight[draw, k] > 0 and evaluate_intensity(
                sorted_points,
                mixture.weight[draw, k],
                mixture.centre[draw, k],
                mixture.base_cholesky[draw, k],
                mixture.stick_weights[draw, k],
                mixture.atoms[draw, k],
                kernel.ndim,
                kernel.within_fraction,
                kernel.intensity_cutoff,
                neighbours[k],
                values[k],
            )
            for i in range(neighbour_count[k]):
                total[neighbours[k, i]] += values[k, i]
        total_weight = 1 + mixture.weight[draw].sum()
        for i in range(point_count):
            total[i] = 1 / (total[i] if as_probabilities else total_weight)
            sums[0, i] += stratum_weights[draw, stratum_indices[i]] * stratum_density[i] * total[i]
        for k in range(component_count):
            cluster_sums = sums[mixture.cluster_labels[draw, k]]
            for i in range(neighbour_count[k]):
                cluster_sums[neighbours[k, i]] += values[k, i] * total[neighbours[k, i]]
    return sums
