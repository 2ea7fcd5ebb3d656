"""Gibbs steps for the Dirichlet process of study shifts, conditional on the labels.

Each step draws from the untruncated normal base, and rejects a draw beyond `shift_limit`.
"""

import math

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.foci.model import linalg3 as la
from bayespot.foci.model.component import compute_log_centre_prior
from bayespot.foci.model.draws import GROUP_SHIFT, NEW_GROUP, TRANSLATION
from bayespot.foci.model.intensity import subtract_shifts
from bayespot.foci.model.priors import Priors
from bayespot.foci.model.state import BACKGROUND, State
from bayespot.foci.sampling.moves.truncation import make_truncation_result
from bayespot.jit.compiler import jit
from bayespot.jit.linalg import (
    add_scaled_vector,
    compute_squared_norm,
    copy_vector,
    solve_lower_triangular,
    solve_upper_triangular,
)
from bayespot.mcmc.metropolis import normalise_log_weights, sample_categorical, sample_index
from bayespot.mcmc.move_statistics import MoveResult


@jit
def update_shifts(state: State, outcome_counts: ndarray, rng: Generator) -> None:
    """Draw the study groups, their shifts and αₚ, and then translate all shifts and centres."""
    information_matrices, information_vectors = _compute_shift_likelihoods(state)
    _update_study_groups(state, information_matrices, information_vectors, outcome_counts, rng)
    group_count = state.group_count[0]
    group_matrices, group_vectors = np.zeros((group_count, 3, 3)), np.zeros((group_count, 3))
    for study, group in enumerate(state.study_groups):
        for a in range(3):
            group_vectors[group, a] += information_vectors[study, a]
            for b in range(3):
                group_matrices[group, a, b] += information_matrices[study, a, b]
    for group in range(group_count):
        precision_cholesky, whitened_mean = _compute_shift_posterior(
            state.priors, group_matrices[group], group_vectors[group]
        )
        shift = _sample_shift(state.priors, precision_cholesky, whitened_mean, rng)
        is_in_bounds = _is_within_limit(state.priors, shift)
        if is_in_bounds:
            copy_vector(state.group_shifts[group], shift)
        outcome_counts[GROUP_SHIFT, make_truncation_result(is_in_bounds).outcome] += 1
    _update_shift_concentration(state, rng)
    result = _translate_shifts_and_centres(state, rng)
    outcome_counts[TRANSLATION, result.outcome] += 1
    subtract_shifts(
        state.sorted_points,
        state.points,
        state.study_indices,
        state.study_groups,
        state.group_shifts,
    )


@jit
def sample_new_study_shift(state: State, rng: Generator) -> ndarray:
    """Draw a new study's shift from the Pólya urn. The result may be a view of the state."""
    priors, study_count = state.priors, len(state.study_groups)
    if rng.random() * (study_count + state.shift_concentration[0]) < study_count:
        return state.group_shifts[state.study_groups[sample_index(study_count, rng)]]
    while True:
        shift = la.offset_vector(
            la.make_zero_vector(), priors.shift_sd, la.sample_normal_vector(priors.ndim, rng)
        )
        if _is_within_limit(priors, shift):
            return shift


@jit
def _compute_shift_likelihoods(state: State) -> tuple[ndarray, ndarray]:
    """Return each study's information matrix Λ and information vector h.

    The study's log likelihood of a shift p is hᵀ p − pᵀ Λ p / 2, up to a constant.
    """
    priors, study_count, slot_count = state.priors, len(state.study_groups), len(state.slots)
    base_precisions = np.zeros((slot_count, 3, 3))
    unwhitened_atoms = np.zeros((slot_count, priors.stick_count + 1, 3))
    for k in range(state.component_count[0]):
        slot = state.slots[k]
        cholesky = state.base_cholesky[slot]
        la.add_gram_matrix(
            base_precisions[slot], 1.0, la.transpose_matrix(la.invert_lower(cholesky)), priors.ndim
        )
        for j in range(priors.stick_count + 1):
            for a in range(3):
                unwhitened_atoms[slot, j, a] = state.centre[slot, a]
                for b in range(3):
                    unwhitened_atoms[slot, j, a] += cholesky[a, b] * state.atoms[slot, j, b]
    matrices, vectors = np.zeros((study_count, 3, 3)), np.zeros((study_count, 3))
    labels, atom_labels = state.component_labels, state.atom_labels
    study_indices, points = state.study_indices, state.points
    for i in range(len(labels)):
        if labels[i] != BACKGROUND:
            multiplier = 1.0 if atom_labels[i] == priors.stick_count else 1 / priors.within_fraction
            for b in range(3):
                residual = points[i, b] - unwhitened_atoms[labels[i], atom_labels[i], b]
                for a in range(3):
                    precision = multiplier * base_precisions[labels[i], b, a]
                    matrices[study_indices[i], b, a] += precision
                    vectors[study_indices[i], a] += precision * residual
    return matrices, vectors


@jit
def _update_study_groups(
    state: State,
    information_matrices: ndarray,
    information_vectors: ndarray,
    outcome_counts: ndarray,
    rng: Generator,
) -> None:
    """Draw each study's group by Neal's algorithm 2. Only a new group can be rejected."""
    priors, shifts, study_groups = state.priors, state.group_shifts, state.study_groups
    group_sizes, probabilities = np.zeros(len(shifts) + 1), np.zeros(len(shifts) + 1)
    for group in study_groups:
        group_sizes[group] += 1
    mass_in_bounds = math.erf(priors.shift_limit / priors.shift_sd / math.sqrt(2.0))  # per axis
    log_new_group_weight = math.log(
        state.shift_concentration[0] / (mass_in_bounds * priors.shift_sd) ** priors.ndim
    )
    for study in range(len(study_groups)):
        old_group, group_count = study_groups[study], state.group_count[0]
        group_sizes[old_group] -= 1
        for group in range(group_count):
            log_weight = math.log(group_sizes[group])
            for a in range(3):
                log_weight += information_vectors[study, a] * shifts[group, a]
                for b in range(3):
                    log_weight -= (
                        information_matrices[study, a, b] * shifts[group, a] * shifts[group, b] / 2
                    )
            probabilities[group] = log_weight
        precision_cholesky, whitened_mean = _compute_shift_posterior(
            priors, information_matrices[study], information_vectors[study]
        )
        probabilities[group_count] = (
            log_new_group_weight
            + compute_squared_norm(whitened_mean) / 2
            - math.log(la.compute_determinant(precision_cholesky))
        )
        if group_count == len(shifts) and group_sizes[old_group]:
            probabilities[group_count] = -math.inf
        normalise_log_weights(probabilities[: group_count + 1])
        new_group = sample_categorical(probabilities[: group_count + 1], rng)
        if new_group == group_count:
            shift = _sample_shift(priors, precision_cholesky, whitened_mean, rng)
            is_in_bounds = _is_within_limit(priors, shift)
            outcome_counts[NEW_GROUP, make_truncation_result(is_in_bounds).outcome] += 1
            # A study that was alone in its group reuses that group's index.
            if not (is_in_bounds and group_sizes[old_group]):
                new_group = np.int64(old_group)  # type: ignore[assignment]
            if is_in_bounds:
                copy_vector(shifts[new_group], shift)
                state.group_count[0] += new_group == group_count
        study_groups[study] = new_group
        group_sizes[new_group] += 1
        if not group_sizes[old_group]:  # move the last group to the empty group's index
            last_group = state.group_count[0] = state.group_count[0] - 1
            copy_vector(shifts[old_group], shifts[last_group])
            group_sizes[old_group] = group_sizes[last_group]
            group_sizes[last_group] = 0
            for other_study in range(len(study_groups)):
                if study_groups[other_study] == last_group:
                    study_groups[other_study] = old_group


@jit
def _compute_shift_posterior(
    priors: Priors, information_matrix: ndarray, information_vector: ndarray
) -> tuple[ndarray, ndarray]:
    """Return the Cholesky factor of a shift's posterior precision, and its whitened mean."""
    precision = la.make_diagonal(priors.shift_sd**-2, priors.ndim)
    for a in range(3):
        for b in range(3):
            precision[a, b] += information_matrix[a, b]
    precision_cholesky, whitened_mean = la.compute_cholesky(precision), information_vector.copy()
    solve_lower_triangular(precision_cholesky, whitened_mean)
    return precision_cholesky, whitened_mean


@jit
def _sample_shift(
    priors: Priors, precision_cholesky: ndarray, whitened_mean: ndarray, rng: Generator
) -> ndarray:
    shift = la.offset_vector(whitened_mean, 1.0, la.sample_normal_vector(priors.ndim, rng))
    solve_upper_triangular(precision_cholesky, shift)
    return shift


@jit
def _is_within_limit(priors: Priors, shift: ndarray) -> bool:
    return max(abs(shift[0]), abs(shift[1]), abs(shift[2])) <= priors.shift_limit


@jit
def _update_shift_concentration(state: State, rng: Generator) -> None:
    concentrations = state.priors.shift_concentrations
    probabilities = concentrations.copy()
    for i, alpha in enumerate(concentrations):
        probabilities[i] = state.group_count[0] * math.log(alpha) + math.lgamma(alpha)
        probabilities[i] -= math.lgamma(alpha + len(state.study_groups))
    normalise_log_weights(probabilities)
    state.shift_concentration[0] = concentrations[sample_categorical(probabilities, rng)]


@jit
def _translate_shifts_and_centres(state: State, rng: Generator) -> MoveResult:
    """Add one vector to all shifts and subtract it from all centres.

    The likelihood is invariant to this, so the vector is drawn from the shifts' prior.
    """
    priors, group_count = state.priors, state.group_count[0]
    translation = la.make_zero_vector()
    add_scaled_vector(
        translation,
        priors.shift_sd / math.sqrt(group_count),
        la.sample_normal_vector(priors.ndim, rng),
    )
    for group in range(group_count):
        add_scaled_vector(translation, -1 / group_count, state.group_shifts[group])
    is_in_bounds = True
    for group in range(group_count):
        shift = la.offset_vector(state.group_shifts[group], 1.0, translation)
        is_in_bounds &= _is_within_limit(priors, shift)
    for k in range(state.component_count[0]):
        centre = la.offset_vector(state.centre[state.slots[k]], -1.0, translation)
        is_in_bounds &= compute_log_centre_prior(priors, centre) != -math.inf
    if is_in_bounds:
        for group in range(group_count):
            add_scaled_vector(state.group_shifts[group], 1.0, translation)
        for k in range(state.component_count[0]):
            add_scaled_vector(state.centre[state.slots[k]], -1.0, translation)
            add_scaled_vector(state.mean[state.slots[k]], -1.0, translation)
    return make_truncation_result(is_in_bounds)
