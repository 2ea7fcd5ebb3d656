"""The moves' step sizes, and their adaptation from the statistics that the moves return."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.mcmc.adaptation import compute_step_multiplier
from bayespot.mcmc.move_statistics import MoveResult
from bayespot.regions.sampling.draws import (
    BACKGROUND_PCN,
    BOUNDARY_WALK,
    CENTRE_WALK,
    MOVE_NAMES,
    PROFILE_WALK,
)
from bayespot.regions.sampling.moves.background import MAX_PCN_STEP_SIZE
from bayespot.regions.sampling.moves.hamiltonian import HmcResult


class _StepSizeRule(NamedTuple):
    initial: float
    target_acceptance: float = 0.35
    maximum: float = math.inf


# The moves that have one step size for all regions.
_STEP_SIZE_RULES = {
    # Its target is lower because only a large perturbation reaches another edge in the image.
    BOUNDARY_WALK: _StepSizeRule(initial=1.0, target_acceptance=0.25),
    CENTRE_WALK: _StepSizeRule(initial=0.7),
    PROFILE_WALK: _StepSizeRule(initial=0.5),
    BACKGROUND_PCN: _StepSizeRule(initial=0.7, maximum=MAX_PCN_STEP_SIZE),
}
# The same as arrays by move index, which compiled code can read.
_INITIAL_STEP_SIZES, _TARGET_ACCEPTANCES, _MAX_STEP_SIZES = np.column_stack(
    [_STEP_SIZE_RULES.get(move, _StepSizeRule(math.nan)) for move in np.arange(len(MOVE_NAMES))]
)

# HMC has a step size and a trajectory length for each mixture component, in that component's sds.
INITIAL_LEAPFROG_STEP_SIZE = 0.5
MAX_TRAJECTORY_LENGTH = 1.6  # about a quarter period for a standard normal target
_HMC_TARGET_ACCEPTANCE = 0.7
# The fraction of trajectories that should end within the prior's support. It shortens them near
# the boundary of the support.
_TARGET_ALLOWED_FRACTION = 0.55


def make_initial_step_sizes() -> ndarray:
    """Return a step size for each move index, with NaN where a move has no single step size."""
    return _INITIAL_STEP_SIZES.copy()


@jit
def adapt_step_size(
    step_sizes: ndarray, move: np.integer, result: MoveResult, adaptation_rate: float
) -> None:
    """Adjust `step_sizes[move]` towards the move's target acceptance rate."""
    multiplier = compute_step_multiplier(
        result.log_ratio, _TARGET_ACCEPTANCES[move], adaptation_rate
    )
    step_sizes[move] = min(step_sizes[move] * multiplier, _MAX_STEP_SIZES[move])


@jit
def adapt_hmc_parameters(
    step_sizes: ndarray,
    trajectory_lengths: ndarray,
    component: int,
    result: HmcResult,
    adaptation_rate: float,
) -> None:
    """Adjust the leapfrog step size and the trajectory length of `component`.

    The step size responds only to the energy error, and the length only to whether the trajectory
    ended within the prior's support.
    """
    step_multiplier = compute_step_multiplier(
        result.log_energy_ratio, _HMC_TARGET_ACCEPTANCE, adaptation_rate
    )
    length_multiplier = compute_step_multiplier(
        0.0 if result.is_end_allowed else -math.inf, _TARGET_ALLOWED_FRACTION, adaptation_rate
    )
    step_sizes[component] = min(step_sizes[component] * step_multiplier, MAX_TRAJECTORY_LENGTH)
    trajectory_lengths[component] = min(
        trajectory_lengths[component] * length_multiplier, MAX_TRAJECTORY_LENGTH
    )
