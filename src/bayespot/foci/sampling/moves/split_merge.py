"""Split and merge: reversible jumps that preserve the total weight, mean and covariance.

The labels are marginalised out. A split draws the first child's weight fraction, a separation in
the whitened unit ball, and a matrix-beta partition of the remaining covariance. Every new
component's sub-clusters are drawn from the prior.
"""

import math

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.foci.model import linalg3 as la
from bayespot.foci.model.component import (
    compute_log_component_prior,
    sample_subclusters,
    set_moments,
)
from bayespot.foci.model.posterior import (
    compute_log_count_weight_terms,
    compute_log_intensity_change,
)
from bayespot.foci.model.state import (
    State,
    add_component_intensity,
    compute_total_weight,
    evaluate_component_intensity,
    subtract_component_intensity,
    swap_slots,
)
from bayespot.foci.model.wishart import compute_log_wishart_constant, sample_wishart
from bayespot.jit.compiler import jit
from bayespot.jit.linalg import compute_squared_norm
from bayespot.mcmc.metropolis import (
    accept_proposal,
    normalise_log_weights,
    sample_categorical,
    sample_index,
)
from bayespot.mcmc.move_statistics import MoveResult, make_move_result, make_skipped_result

# Divided between the children by weight. A larger value proposes more similar covariances.
_SPLIT_DEGREES_OF_FREEDOM = 24.0


@jit
def attempt_split_or_merge(state: State, rng: Generator) -> MoveResult:
    """Propose a split or a merge, with equal probability.

    The move is skipped if there are too few components, or a split would exceed `max_components`.
    """
    count, slots = state.component_count[0], state.slots
    is_split = rng.random() < 0.5
    # Both directions arrange `slots` as the `n` unaffected components, two children and the parent.
    n = count - 1 if is_split else count - 2
    if n < 0 or n + 2 > state.priors.max_components:
        return make_skipped_result()
    total_weight = compute_total_weight(state)
    swap_slots(state, sample_index(count, rng), count - 1)
    if is_split:
        swap_slots(state, n, n + 2)
        _propose_children(state, slots[n + 2], slots[n], slots[n + 1], rng)
    else:
        partner = sample_categorical(_compute_partner_probabilities(state, count - 1, count), rng)
        swap_slots(state, partner, n)
        _propose_parent(state, slots[n + 2], slots[n], slots[n + 1], rng)
    first, second, parent = slots[n], slots[n + 1], slots[n + 2]

    # The proposal and prior terms of the split's ratio.
    pair_probability = (
        _compute_partner_probabilities(state, n, n + 2)[n + 1]
        + _compute_partner_probabilities(state, n + 1, n + 2)[n]
    )
    log_split_ratio = (
        math.log(pair_probability * (n + 1) / (n + 2))
        - compute_log_split_density(state, parent, first, second)
        + compute_log_component_prior(state, first)
        + compute_log_component_prior(state, second)
        - compute_log_component_prior(state, parent)
        + compute_log_count_weight_terms(state, n + 2, total_weight)
        - compute_log_count_weight_terms(state, n + 1, total_weight)
    )

    # Its likelihood terms, relative to the intensity without any of the three.
    if is_split:
        subtract_component_intensity(state, parent)
        evaluate_component_intensity(state, first)
        evaluate_component_intensity(state, second)
    else:
        subtract_component_intensity(state, first)
        subtract_component_intensity(state, second)
        evaluate_component_intensity(state, parent)
    log_split_ratio += compute_log_intensity_change(state, first)
    log_split_ratio -= compute_log_intensity_change(state, parent)
    add_component_intensity(state, first)
    log_split_ratio += compute_log_intensity_change(state, second)

    log_ratio = log_split_ratio if is_split else -log_split_ratio
    is_accepted = accept_proposal(log_ratio, rng)
    if is_accepted == is_split:  # an accepted split or a rejected merge
        add_component_intensity(state, second)
        state.component_count[0] = n + 2
    else:
        subtract_component_intensity(state, first)
        add_component_intensity(state, parent)
        swap_slots(state, n, n + 2)
        state.component_count[0] = n + 1
    return make_move_result(is_accepted, log_ratio)


@jit
def _compute_partner_probabilities(state: State, index: int, count: int) -> ndarray:
    """Return the probability that component `index` selects each of the first `count` to merge."""
    probabilities, slot = np.zeros(count), state.slots[index]
    mean, cholesky = state.mean, state.covariance_cholesky
    for k in range(count):
        other_slot, squared_distance, total_variance = state.slots[k], 0.0, 0.0
        for a in range(state.priors.ndim):
            squared_distance += (mean[slot, a] - mean[other_slot, a]) ** 2
            for b in range(a + 1):
                total_variance += cholesky[slot, a, b] ** 2 + cholesky[other_slot, a, b] ** 2
        probabilities[k] = -math.inf if k == index else -squared_distance / total_variance
    normalise_log_weights(probabilities)
    return probabilities


@jit
def _propose_children(state: State, parent: int, first: int, second: int, rng: Generator) -> None:
    ndim, parent_cholesky = state.priors.ndim, state.covariance_cholesky[parent]
    first_gamma, second_gamma = rng.standard_gamma(2.0), rng.standard_gamma(2.0)
    first_fraction = first_gamma / (first_gamma + second_gamma)  # Beta(2, 2)
    # The separation's direction favours the parent's major axis. Its squared length is uniform.
    direction = la.apply_matrix(
        la.transpose_matrix(parent_cholesky), la.sample_normal_vector(ndim, rng)
    )
    separation = la.offset_vector(
        la.make_zero_vector(), math.sqrt(rng.random() / compute_squared_norm(direction)), direction
    )
    remaining_covariance = la.make_diagonal(1.0, ndim)
    la.add_outer_product(remaining_covariance, -1.0, separation)
    fractions = (first_fraction, 1 - first_fraction)
    wishart_choleskys = (
        sample_wishart(ndim + _SPLIT_DEGREES_OF_FREEDOM * fractions[0], ndim, rng),
        sample_wishart(ndim + _SPLIT_DEGREES_OF_FREEDOM * fractions[1], ndim, rng),
    )
    wishart_sum = la.make_diagonal(0.0, ndim)
    for wishart_cholesky in wishart_choleskys:
        la.add_gram_matrix(wishart_sum, 1.0, wishart_cholesky, ndim)
    transform = la.multiply_matrices(
        la.multiply_matrices(parent_cholesky, la.compute_cholesky(remaining_covariance)),
        la.invert_lower(la.compute_cholesky(wishart_sum)),
    )
    for child, slot in enumerate((first, second)):
        fraction = fractions[child]
        multiplier = (1 - 2 * child) * math.sqrt((1 - fraction) / fraction)
        mean = la.offset_vector(
            state.mean[parent], multiplier, la.apply_matrix(parent_cholesky, separation)
        )
        cholesky = la.multiply_matrices(
            la.multiply_matrices(transform, wishart_choleskys[child]),
            la.make_diagonal(fraction**-0.5, ndim),
        )
        sample_subclusters(state, slot, rng)
        set_moments(state, slot, fraction * state.weight[parent], mean, cholesky)


@jit
def _propose_parent(state: State, parent: int, first: int, second: int, rng: Generator) -> None:
    weight = state.weight[first] + state.weight[second]
    first_fraction = state.weight[first] / weight
    difference = la.offset_vector(state.mean[first], -1.0, state.mean[second])
    covariance = _compute_pooled_covariance(state, first, second, first_fraction)
    la.add_outer_product(covariance, first_fraction * (1 - first_fraction), difference)
    sample_subclusters(state, parent, rng)
    mean = la.offset_vector(state.mean[second], first_fraction, difference)
    set_moments(state, parent, weight, mean, la.compute_cholesky(covariance))


@jit
def _compute_pooled_covariance(
    state: State, first: int, second: int, first_fraction: float
) -> ndarray:
    ndim = state.priors.ndim
    covariance = la.make_diagonal(0.0, ndim)
    la.add_gram_matrix(covariance, first_fraction, state.covariance_cholesky[first], ndim)
    la.add_gram_matrix(covariance, 1 - first_fraction, state.covariance_cholesky[second], ndim)
    return covariance


@jit
def compute_log_split_density(state: State, parent: int, first: int, second: int) -> float:
    """Return the log proposal density of the children, in either order, minus the log Jacobian."""
    ndim, choleskys = state.priors.ndim, state.covariance_cholesky
    first_fraction = state.weight[first] / state.weight[parent]
    fraction_product = first_fraction * (1 - first_fraction)
    inverse = la.invert_lower(choleskys[parent])
    log_determinant = math.log(la.compute_determinant(choleskys[parent]))
    # Two orders of the children, each with the fraction's Beta(2, 2) density.
    log_density = math.log(2 * 6 * fraction_product)
    # The separation is √fraction_product × `difference`. Its direction is angular Gaussian.
    difference = la.apply_matrix(
        inverse, la.offset_vector(state.mean[first], -1.0, state.mean[second])
    )
    quadratic_form = fraction_product * compute_squared_norm(
        la.apply_matrix(la.transpose_matrix(inverse), difference)
    )
    log_density += math.log(fraction_product * compute_squared_norm(difference))
    log_density += math.lgamma(ndim / 2) - ndim / 2 * math.log(math.pi * quadratic_form)
    log_density -= log_determinant
    # The matrix beta's density is a ratio of Wishart densities.
    pooled = la.compute_cholesky(_compute_pooled_covariance(state, first, second, first_fraction))
    log_density -= _compute_wishart_term(2 * ndim + _SPLIT_DEGREES_OF_FREEDOM, 1.0, pooled, ndim)
    for fraction, slot in ((first_fraction, first), (1 - first_fraction, second)):
        degrees_of_freedom = ndim + _SPLIT_DEGREES_OF_FREEDOM * fraction
        log_density += _compute_wishart_term(degrees_of_freedom, fraction, choleskys[slot], ndim)
    log_jacobian = math.log(state.weight[parent]) + log_determinant
    log_jacobian -= ndim * (ndim + 2) / 2 * math.log(fraction_product)
    return log_density - log_jacobian


@jit
def _compute_wishart_term(
    degrees_of_freedom: float, weight: float, cholesky: ndarray, ndim: int
) -> float:
    """Return the Wishart log density at weight × cholesky choleskyᵀ, without its trace term.

    The trace terms cancel in the matrix beta's density.
    """
    log_determinant = ndim * math.log(weight) + 2 * math.log(la.compute_determinant(cholesky))
    log_constant = compute_log_wishart_constant(degrees_of_freedom, ndim)
    return log_constant + (degrees_of_freedom - ndim - 1) / 2 * log_determinant
