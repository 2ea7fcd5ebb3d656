"""One component, which is a Dirichlet process: its sub-clusters, its moments and its prior.

Jumps are parameterised by a component's weight, mean and covariance. Its sub-clusters (the
concentration, stick weights and whitened atoms) can then be proposed from the prior with little
loss of likelihood. In the paper's model the sub-clusters determine the covariance, so jumps are
parameterised by the weight and mean only.
"""

import math

from numpy import ndarray
from numpy.random import Generator

from bayespot.foci.model import linalg3 as la
from bayespot.foci.model.priors import Priors
from bayespot.foci.model.state import State
from bayespot.foci.model.wishart import compute_log_wishart_constant, sample_inverse_wishart
from bayespot.jit.compiler import jit
from bayespot.jit.linalg import add_scaled_vector, copy_vector
from bayespot.mcmc.metropolis import normalise_log_weights, sample_index


@jit
def sample_subclusters(state: State, slot: int, rng: Generator) -> None:
    """Draw the concentration, stick weights and whitened atoms of `slot` from their prior."""
    priors, remainder = state.priors, 1.0
    concentration = priors.dp_concentrations[sample_index(len(priors.dp_concentrations), rng)]
    state.dp_concentration[slot] = concentration
    atom_sd = math.sqrt(1 - priors.within_fraction)
    if state.noise_sd[0]:
        scale = priors.wishart_scales[sample_index(len(priors.wishart_scales), rng)]
        atom_sd = math.sqrt(scale / priors.degrees_of_freedom) / state.noise_sd[0]
    for j in range(priors.stick_count):
        next_remainder = remainder * (1 - rng.random()) ** (1 / concentration)
        state.stick_weights[slot, j], remainder = remainder - next_remainder, next_remainder
        for axis in range(priors.ndim):
            state.atoms[slot, j, axis] = atom_sd * rng.standard_normal()
    set_remainder(state, slot, remainder)


@jit
def set_remainder(state: State, slot: int, weight: float) -> None:
    """Store the weight that remains after stick-breaking.

    The paper's model adds it to the last stick, so that every focus has the variance σ².
    """
    if state.noise_sd[0]:
        state.stick_weights[slot, state.priors.stick_count - 1] += weight
    else:
        state.stick_weights[slot, state.priors.stick_count] = weight


@jit
def _compute_whitened_moments(state: State, slot: int) -> tuple[ndarray, ndarray]:
    """Return the mean and the covariance's Cholesky factor, in the base's whitened coordinates."""
    priors, stick_weights, atoms = state.priors, state.stick_weights[slot], state.atoms[slot]
    mean = la.make_zero_vector()
    covariance = la.make_diagonal(
        priors.within_fraction + (1 - priors.within_fraction) * stick_weights[-1], priors.ndim
    )
    for j in range(priors.stick_count):
        add_scaled_vector(mean, stick_weights[j], atoms[j])
        la.add_outer_product(covariance, stick_weights[j], atoms[j])
    la.add_outer_product(covariance, -1.0, mean)
    return mean, la.compute_cholesky(covariance)


@jit
def set_base(state: State, slot: int, centre: ndarray, base_cholesky: ndarray) -> None:
    """Set the base measure, and derive the moments from it and the sub-clusters."""
    whitened_mean, whitened_cholesky = _compute_whitened_moments(state, slot)
    copy_vector(state.centre[slot], centre)
    la.copy_matrix(state.base_cholesky[slot], base_cholesky)
    mean = la.offset_vector(centre, 1.0, la.apply_matrix(base_cholesky, whitened_mean))
    copy_vector(state.mean[slot], mean)
    la.copy_matrix(
        state.covariance_cholesky[slot], la.multiply_matrices(base_cholesky, whitened_cholesky)
    )


@jit
def set_moments(
    state: State, slot: int, weight: float, mean: ndarray, covariance_cholesky: ndarray
) -> None:
    """Set the weight and moments, and derive the base measure from them and the sub-clusters.

    The paper's model ignores `covariance_cholesky`, which its sub-clusters determine.
    """
    whitened_mean, whitened_cholesky = _compute_whitened_moments(state, slot)
    if state.noise_sd[0]:
        base_cholesky = la.make_diagonal(state.noise_sd[0], state.priors.ndim)
        covariance_cholesky = la.multiply_matrices(base_cholesky, whitened_cholesky)
    else:
        base_cholesky = la.multiply_matrices(
            covariance_cholesky, la.invert_lower(whitened_cholesky)
        )
    state.weight[slot] = weight
    copy_vector(state.mean[slot], mean)
    la.copy_matrix(state.covariance_cholesky[slot], covariance_cholesky)
    centre = la.offset_vector(mean, -1.0, la.apply_matrix(base_cholesky, whitened_mean))
    copy_vector(state.centre[slot], centre)
    la.copy_matrix(state.base_cholesky[slot], base_cholesky)


@jit
def sample_base(state: State, rng: Generator) -> tuple[ndarray, ndarray]:
    """Draw a base measure's centre and Cholesky factor from their prior."""
    priors, centre = state.priors, la.make_zero_vector()
    low, high = priors.centre_min, priors.centre_max
    for axis in range(priors.ndim):
        centre[axis] = low[axis] + rng.random() * (high[axis] - low[axis])
    if state.noise_sd[0]:
        return centre, la.make_diagonal(state.noise_sd[0], priors.ndim)
    scale = priors.wishart_scales[sample_index(len(priors.wishart_scales), rng)]
    scale_cholesky = la.make_diagonal(math.sqrt(scale), priors.ndim)
    return centre, sample_inverse_wishart(
        priors.degrees_of_freedom, scale_cholesky, priors.ndim, rng
    )


@jit
def compute_log_centre_prior(priors: Priors, centre: ndarray) -> float:
    volume = 1.0
    for axis in range(priors.ndim):
        if not priors.centre_min[axis] <= centre[axis] <= priors.centre_max[axis]:
            return -math.inf
        volume *= priors.centre_max[axis] - priors.centre_min[axis]
    return -math.log(volume)


@jit
def evaluate_covariance_prior(priors: Priors, base_cholesky: ndarray) -> tuple[ndarray, float]:
    """Return the probability of each Wishart scale conditional on Σ, and Σ's log prior density."""
    ndim, degrees_of_freedom = priors.ndim, priors.degrees_of_freedom
    probabilities = priors.wishart_scales.copy()
    precision_trace = la.sum_squares(la.invert_lower(base_cholesky), ndim)
    for i, scale in enumerate(priors.wishart_scales):
        probabilities[i] = (
            degrees_of_freedom * ndim * math.log(scale) - scale * precision_trace
        ) / 2
    log_density = (
        normalise_log_weights(probabilities)
        - math.log(len(probabilities))
        + compute_log_wishart_constant(degrees_of_freedom, ndim)
    )
    log_determinant = math.log(la.compute_determinant(base_cholesky))
    return probabilities, log_density - (degrees_of_freedom + ndim + 1) * log_determinant


@jit
def compute_log_moments_prior(state: State, slot: int) -> float:
    """Return the log prior density of the mean and covariance, conditional on the sub-clusters."""
    priors, base_cholesky = state.priors, state.base_cholesky[slot]
    log_density = compute_log_centre_prior(priors, state.centre[slot])
    if state.noise_sd[0]:
        return log_density
    log_density += evaluate_covariance_prior(priors, base_cholesky)[1]
    for i in range(priors.ndim):  # the Jacobian from the base's covariance to the component's
        ratio = base_cholesky[i, i] / state.covariance_cholesky[slot, i, i]
        log_density += 2 * (priors.ndim - i) * math.log(ratio)
    return log_density


@jit
def compute_log_component_prior(state: State, slot: int) -> float:
    """Return the log prior terms of a component's weight and moments.

    `compute_log_count_weight_terms` has the remaining terms, apart from the sub-clusters'.
    """
    weight_term = (state.priors.component_concentration - 1) * math.log(state.weight[slot])
    return weight_term + compute_log_moments_prior(state, slot)
