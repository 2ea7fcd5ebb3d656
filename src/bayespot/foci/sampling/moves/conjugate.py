"""Gibbs steps for the weights and each component's parameters, conditional on the labels."""

import math

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.foci.model import linalg3 as la
from bayespot.foci.model.component import (
    compute_log_centre_prior,
    evaluate_covariance_prior,
    sample_base,
    sample_subclusters,
    set_base,
    set_remainder,
)
from bayespot.foci.model.draws import COMPONENT_BASE
from bayespot.foci.model.priors import NoisePrior
from bayespot.foci.model.state import BACKGROUND, State, compute_total_weight
from bayespot.foci.model.wishart import sample_inverse_wishart
from bayespot.foci.sampling.moves.shared_variance import (
    update_isotropic_base,
    update_shared_variance,
)
from bayespot.foci.sampling.moves.truncation import make_truncation_result
from bayespot.jit.compiler import jit
from bayespot.jit.linalg import add_scaled_vector
from bayespot.mcmc.metropolis import normalise_log_weights, sample_categorical
from bayespot.mcmc.move_statistics import MoveResult


@jit
def update_components(
    state: State, noise_prior: NoisePrior | None, outcome_counts: ndarray, rng: Generator
) -> None:
    """Draw all parameters but the shifts and the component count. Intensities become stale.

    `noise_prior` is an argument so that Numba compiles only the branches of the model in use.
    """
    priors, slot_count = state.priors, len(state.slots)
    labels, atom_labels = state.component_labels, state.atom_labels
    coordinates, centre = state.sorted_points.coordinates, state.centre
    # Sufficient statistics of the foci's offsets from their component's centre.
    counts = np.zeros((slot_count, priors.stick_count + 1))
    sums = np.zeros((slot_count, priors.stick_count + 1, 3))
    scatter = np.zeros((slot_count, 3, 3))  # the lower triangle
    stratum_values, offset = priors.stratum_concentrations.copy(), la.make_zero_vector()
    stratum_indices, background_count, offspring_count = state.stratum_indices, 0, 0
    background, offspring_density = state.background_intensity, state.offspring_density
    for i in range(len(labels)):
        slot = labels[i]
        if slot == BACKGROUND:
            if rng.random() * background[i] < state.offspring_weight[0] * offspring_density[i]:
                offspring_count += 1
            else:
                stratum_values[stratum_indices[i]] += 1
                background_count += 1
            continue
        counts[slot, atom_labels[i]] += 1
        precision = 1.0 if atom_labels[i] == priors.stick_count else 1 / priors.within_fraction
        for a in range(3):
            offset[a] = coordinates[a, i] - centre[slot, a]
            sums[slot, atom_labels[i], a] += offset[a]
            for b in range(a + 1):
                scatter[slot, a, b] += precision * offset[a] * offset[b]

    # Replace the strata's Dirichlet parameters with a draw.
    for stratum in range(len(stratum_values)):
        stratum_values[stratum] = math.log(rng.standard_gamma(stratum_values[stratum]))
    normalise_log_weights(stratum_values)
    for stratum in range(len(stratum_values)):
        state.stratum_weights[stratum] = stratum_values[stratum]

    if noise_prior is not None:
        update_shared_variance(state, noise_prior, counts, sums, scatter, rng)

    background_gamma = rng.standard_gamma(priors.background_concentration + background_count)
    for k in range(state.component_count[0]):
        slot, member_count = state.slots[k], 0.0
        for count in counts[slot]:
            member_count += count
        gamma = rng.standard_gamma(priors.component_concentration + member_count)
        state.weight[slot] = gamma / background_gamma
        if member_count:
            _update_stick_weights(state, slot, counts[slot], member_count, rng)
            if noise_prior is None:
                result = _update_base(state, slot, counts[slot], sums[slot], scatter[slot], rng)
            else:
                result = update_isotropic_base(state, slot, counts[slot], sums[slot], rng)
            outcome_counts[COMPONENT_BASE, result.outcome] += 1
        else:
            sample_subclusters(state, slot, rng)
            new_centre, base_cholesky = sample_base(state, rng)
            set_base(state, slot, new_centre, base_cholesky)

    if state.offspring_candidate_count:
        offspring_gamma = rng.standard_gamma(1.0 + offspring_count)
        other_gamma = rng.standard_gamma(1.0 + state.offspring_candidate_count - offspring_count)
        state.offspring_weight[0] = offspring_gamma / other_gamma * compute_total_weight(state)


@jit
def _update_stick_weights(
    state: State, slot: int, counts: ndarray, member_count: float, rng: Generator
) -> None:
    """Draw the stick weights, and then the concentration conditional on them."""
    priors, remainder, tail_count = state.priors, 1.0, member_count
    for j in range(priors.stick_count):
        tail_count -= counts[j]
        stick_gamma = rng.standard_gamma(1 + counts[j])
        tail_gamma = rng.standard_gamma(state.dp_concentration[slot] + tail_count)
        state.stick_weights[slot, j], remainder = (
            remainder * stick_gamma / (stick_gamma + tail_gamma),
            remainder * tail_gamma / (stick_gamma + tail_gamma),
        )
    set_remainder(state, slot, remainder)
    probabilities = priors.dp_concentrations.copy()
    for i, alpha in enumerate(priors.dp_concentrations):
        probabilities[i] = priors.stick_count * math.log(alpha) + alpha * math.log(remainder)
    normalise_log_weights(probabilities)
    state.dp_concentration[slot] = priors.dp_concentrations[sample_categorical(probabilities, rng)]


@jit
def _update_base(
    state: State, slot: int, counts: ndarray, sums: ndarray, scatter: ndarray, rng: Generator
) -> MoveResult:
    """Draw Σ with the centre and atoms integrated out, then the centre, then the atoms.

    Σ and the centre are rejected if the centre is outside its prior's bounds.
    """
    priors = state.priors
    ndim, within_fraction = priors.ndim, priors.within_fraction
    scale_probabilities = evaluate_covariance_prior(priors, state.base_cholesky[slot])[0]
    prior_scale = priors.wishart_scales[sample_categorical(scale_probabilities, rng)]
    posterior_scale = la.make_diagonal(prior_scale, ndim)
    for a in range(3):
        add_scaled_vector(posterior_scale[a], 1.0, scatter[a])
    # A sub-cluster's mean has as much information on the centre as this number of independent foci.
    effective_counts = counts.copy()
    weighted_sum, effective_total, member_count = la.make_zero_vector(), 0.0, 0.0
    for j in range(len(counts)):
        if counts[j]:
            if j < priors.stick_count:
                effective_counts[j] = 1 / (1 - within_fraction + within_fraction / counts[j])
                correction = (effective_counts[j] - counts[j] / within_fraction) / counts[j] ** 2
                la.add_outer_product(posterior_scale, correction, sums[j])
            add_scaled_vector(weighted_sum, effective_counts[j] / counts[j], sums[j])
            effective_total += effective_counts[j]
            member_count += counts[j]
    la.add_outer_product(posterior_scale, -1 / effective_total, weighted_sum)
    cholesky = sample_inverse_wishart(
        priors.degrees_of_freedom + member_count - 1,
        la.compute_cholesky(posterior_scale),
        ndim,
        rng,
    )
    centre = la.offset_vector(state.centre[slot], 1 / effective_total, weighted_sum)
    add_scaled_vector(
        centre, effective_total**-0.5, la.apply_matrix(cholesky, la.sample_normal_vector(ndim, rng))
    )
    is_in_bounds = compute_log_centre_prior(priors, centre) != -math.inf
    if not is_in_bounds:
        centre, cholesky = state.centre[slot], state.base_cholesky[slot]
    inverse = la.invert_lower(cholesky)
    old_centre_offset = la.offset_vector(state.centre[slot], -1.0, centre)
    for j in range(priors.stick_count):
        whitened_mean = la.apply_matrix(
            inverse, la.offset_vector(old_centre_offset, 1 / max(counts[j], 1.0), sums[j])
        )
        data_weight = (1 - within_fraction) * effective_counts[j]
        for a in range(ndim):
            noise = math.sqrt((1 - within_fraction) * (1 - data_weight)) * rng.standard_normal()
            state.atoms[slot, j, a] = data_weight * whitened_mean[a] + noise
    set_base(state, slot, centre, cholesky)
    return make_truncation_result(is_in_bounds)
