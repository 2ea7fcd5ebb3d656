"""Mode jumps: map a region from one mixture component to another, keeping its offset from the mean.

An independent draw from the target component would have to fit the whole boundary by itself. A
mode jump preserves the detail that the two modes have in common.
"""

import math

from numpy import ndarray
from numpy.random import Generator

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import add_scaled_vector, multiply_upper_triangular, solve_upper_triangular
from bayespot.mcmc.metropolis import sample_categorical
from bayespot.mcmc.move_statistics import MoveResult, make_skipped_result
from bayespot.regions.model.posterior import Posterior
from bayespot.regions.model.state import copy_current_region
from bayespot.regions.sampling.moves.metropolis_step import apply_metropolis_step
from bayespot.regions.sampling.proposal_mixture import (
    PRIOR_COMPONENT,
    ProposalMixture,
    compute_responsibilities,
    get_move_probability,
)

_RESCALING_PROBABILITY = 0.35  # rescaling the offset connects wide modes with narrow ones
_SOURCE_INVERSE_TEMPERATURE = 0.7  # of the responsibilities from which the source is drawn


@jit
def _rescale_offset(offset: ndarray, source_factor: ndarray, target_factor: ndarray) -> float:
    """Transform `offset` in place, preserving its whitened value, and return the log Jacobian.

    `source_factor` and `target_factor` are the Cholesky factors of two precisions.
    """
    jacobian = 1.0
    for j in range(len(offset)):
        jacobian *= source_factor[j, j] / target_factor[j, j]
    multiply_upper_triangular(source_factor, offset)
    solve_upper_triangular(target_factor, offset)
    return math.log(jacobian)


@jit
def jump_between_modes(
    posterior: Posterior, mixture: ProposalMixture, slot: int, rng: Generator
) -> MoveResult:
    """Propose to map the region in `slot` from its component to an overlapping component."""
    region = copy_current_region(posterior.state, slot)
    transitions = mixture.transition_probabilities
    move_probability = get_move_probability(mixture, region)
    if rng.random() > move_probability:
        return make_skipped_result()
    responsibilities = compute_responsibilities(mixture, region, _SOURCE_INVERSE_TEMPERATURE)
    source = sample_categorical(responsibilities, rng)
    target = sample_categorical(transitions[source], rng)
    if target == PRIOR_COMPONENT:
        return make_skipped_result()
    add_scaled_vector(region, -1.0, mixture.means[source])
    log_jacobian = 0.0
    if rng.random() < _RESCALING_PROBABILITY:
        factors = mixture.precision_factors
        log_jacobian = _rescale_offset(region, factors[source], factors[target])
    add_scaled_vector(region, 1.0, mixture.means[target])
    forward_probability = move_probability * responsibilities[source] * transitions[source, target]
    reverse_probability = get_move_probability(mixture, region) * transitions[target, source]
    responsibilities = compute_responsibilities(mixture, region, _SOURCE_INVERSE_TEMPERATURE)
    reverse_probability *= responsibilities[target]
    log_correction = log_jacobian + math.log(reverse_probability / forward_probability)
    return apply_metropolis_step(posterior, slot, region, log_correction, rng)
