"""Gibbs steps of the paper's model: one σ² about all atoms, and an isotropic base per component.

A base's variance is redrawn whenever it is needed, so the state does not store it. `counts`, `sums`
and `scatter` are the sufficient statistics that `update_components` accumulates.
"""

import math

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.foci.model import linalg3 as la
from bayespot.foci.model.component import compute_log_centre_prior, set_base
from bayespot.foci.model.priors import NoisePrior
from bayespot.foci.model.state import State
from bayespot.foci.sampling.moves.truncation import make_truncation_result
from bayespot.jit.compiler import jit
from bayespot.jit.linalg import add_scaled_vector
from bayespot.mcmc.metropolis import normalise_log_weights, sample_categorical
from bayespot.mcmc.move_statistics import MoveResult


@jit
def update_shared_variance(
    state: State,
    noise_prior: NoisePrior,
    counts: ndarray,
    sums: ndarray,
    scatter: ndarray,
    rng: Generator,
) -> None:
    """Draw σ² conditional on the unwhitened atoms. The statistics are indexed by slot."""
    priors, old_sd, atoms = state.priors, state.noise_sd[0], state.atoms
    shape, scale = noise_prior.shape, noise_prior.scale
    for slot in state.slots[: state.component_count[0]]:
        for a in range(priors.ndim):
            scale += scatter[slot, a, a] / 2
            for j in range(priors.stick_count):
                atom = old_sd * atoms[slot, j, a]
                shape += counts[slot, j] / 2
                scale += atom * (counts[slot, j] * atom / 2 - sums[slot, j, a])
    state.noise_sd[0] = math.sqrt(scale / rng.standard_gamma(shape))
    for slot in state.slots[: state.component_count[0]]:
        for j in range(priors.stick_count):
            for a in range(priors.ndim):
                atoms[slot, j, a] *= old_sd / state.noise_sd[0]


@jit
def update_isotropic_base(
    state: State, slot: int, counts: ndarray, sums: ndarray, rng: Generator
) -> MoveResult:
    """Draw the base's variance with the centre and atoms integrated out, then those.

    All are rejected if the centre is outside its prior's bounds.
    """
    priors, noise_sd = state.priors, state.noise_sd[0]
    variances = priors.wishart_scales / priors.degrees_of_freedom
    probabilities = np.zeros(len(variances))
    for i, variance in enumerate(variances):
        probabilities[i] = _marginalise_centre(priors.ndim, variance, noise_sd, counts, sums)[0]
    normalise_log_weights(probabilities)
    variance = variances[sample_categorical(probabilities, rng)]
    _, displacement, precision = _marginalise_centre(priors.ndim, variance, noise_sd, counts, sums)
    add_scaled_vector(displacement, precision**-0.5, la.sample_normal_vector(priors.ndim, rng))
    centre = la.offset_vector(state.centre[slot], 1.0, displacement)
    is_in_bounds = compute_log_centre_prior(priors, centre) != -math.inf
    if not is_in_bounds:
        centre = state.centre[slot]
    else:
        for j in range(priors.stick_count):
            atom_variance = 1 / (counts[j] + noise_sd**2 / variance)  # whitened
            for a in range(priors.ndim):
                whitened_sum = (sums[j, a] - counts[j] * displacement[a]) / noise_sd
                state.atoms[slot, j, a] = (
                    atom_variance * whitened_sum + math.sqrt(atom_variance) * rng.standard_normal()
                )
    set_base(state, slot, centre, la.make_diagonal(noise_sd, priors.ndim))
    return make_truncation_result(is_in_bounds)


@jit
def _marginalise_centre(
    ndim: int, base_variance: float, noise_sd: float, counts: ndarray, sums: ndarray
) -> tuple[float, ndarray, float]:
    """Return the log marginal likelihood of `base_variance`, and the centre's posterior.

    The posterior is its mean, as an offset from the current centre, and its precision.
    """
    mean, total_precision, twice_log_likelihood = la.make_zero_vector(), 0.0, 0.0
    for j in range(len(counts)):
        if counts[j]:
            precision = 1 / (base_variance + noise_sd**2 / counts[j])
            total_precision += precision
            twice_log_likelihood += ndim * math.log(precision)
            for a in range(ndim):
                residual = sums[j, a] / counts[j] - mean[a]
                mean[a] += residual * precision / total_precision
                twice_log_likelihood -= (
                    residual * residual * precision * (1 - precision / total_precision)
                )
    return (twice_log_likelihood - ndim * math.log(total_precision)) / 2, mean, total_precision
