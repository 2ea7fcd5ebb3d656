"""The Metropolis–Hastings step that the moves on a single region have in common."""

import math

from numpy import ndarray
from numpy.random import Generator

from bayespot.jit.compiler import FALSE, jit
from bayespot.mcmc.metropolis import accept_proposal
from bayespot.mcmc.move_statistics import MoveResult, make_move_result
from bayespot.regions.model.posterior import (
    Posterior,
    commit_or_rollback,
    compute_log_posterior_change,
)
from bayespot.regions.model.state import put_region


@jit
def apply_metropolis_step(
    posterior: Posterior, slot: int, proposal: ndarray, log_correction: float, rng: Generator
) -> MoveResult:
    """Accept or reject `proposal` as the region in `slot`.

    `log_correction` is the log of the Hastings ratio times the Jacobian: 0 for a symmetric move.
    """
    log_ratio = -math.inf
    if put_region(posterior.state, slot, proposal):
        log_ratio = compute_log_posterior_change(posterior, FALSE) + log_correction
    is_accepted = accept_proposal(log_ratio, rng)
    commit_or_rollback(posterior, is_accepted)
    return make_move_result(is_accepted, log_ratio)
