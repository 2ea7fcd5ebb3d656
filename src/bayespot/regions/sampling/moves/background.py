"""A preconditioned Crank–Nicolson (pCN) move on the background field's parameters."""

import math

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import (
    add_scaled_vector,
    compute_squared_norm,
    copy_vector,
    multiply_upper_triangular,
    solve_upper_triangular,
)
from bayespot.mcmc.metropolis import accept_proposal, fill_standard_normal
from bayespot.mcmc.move_statistics import MoveResult, make_move_result
from bayespot.regions.model.posterior import (
    Posterior,
    commit_or_rollback_field,
    compute_field_log_posterior_change,
)

MAX_PCN_STEP_SIZE = 1.0  # at which a pCN proposal is independent of the current state
# The other proposals are random walks, which still mix when a reversible jump has moved the
# posterior away from the reference Gaussian.
_PCN_PROBABILITY = 0.6


@jit
def _compute_log_reference_density(
    mean: ndarray, precision_factor: ndarray, field: ndarray
) -> float:
    """Return the log density of the reference Gaussian at `field`, up to a constant."""
    offset = np.empty(len(field))
    copy_vector(offset, field)
    add_scaled_vector(offset, -1.0, mean)
    multiply_upper_triangular(precision_factor, offset)
    return -compute_squared_norm(offset) / 2


@jit
def update_background_pcn(
    posterior: Posterior, mean: ndarray, precision_factor: ndarray, step_size: float, rng: Generator
) -> MoveResult:
    """Update the field by a pCN or random-walk step, preconditioned by a reference Gaussian.

    The reference has this `mean`, and `precision_factor` is the Cholesky factor of its precision.
    Where it approximates the posterior well, `step_size` adapts up to 1 and successive draws are
    nearly independent.
    """
    field = posterior.state.field
    jittered_step_size = min(step_size * (0.5 + rng.random()), MAX_PCN_STEP_SIZE)
    proposal = np.empty(len(field))
    fill_standard_normal(proposal, rng)
    solve_upper_triangular(precision_factor, proposal)
    is_pcn = rng.random() < _PCN_PROBABILITY
    correlation = math.sqrt(1 - jittered_step_size**2) if is_pcn else 1.0
    for i in range(len(field)):
        proposal[i] = (
            mean[i] + correlation * (field[i] - mean[i]) + jittered_step_size * proposal[i]
        )
    log_ratio = compute_field_log_posterior_change(posterior, proposal)
    if is_pcn:
        current_log_density = _compute_log_reference_density(mean, precision_factor, field)
        proposed_log_density = _compute_log_reference_density(mean, precision_factor, proposal)
        log_ratio += current_log_density - proposed_log_density
    is_accepted = accept_proposal(log_ratio, rng)
    commit_or_rollback_field(posterior, proposal, is_accepted)
    return make_move_result(is_accepted, log_ratio)
