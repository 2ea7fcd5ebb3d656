"""The sweep: one iteration of the sampler (the paper's section 3.2).

After each move, the sweep counts its outcome and passes its statistics to the adaptation step.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import copy_vector
from bayespot.jit.structs import make_struct
from bayespot.regions.model.posterior import Posterior, compute_log_posterior
from bayespot.regions.model.shapes import compute_size
from bayespot.regions.model.state import CURRENT
from bayespot.regions.sampling.draws import (
    BACKGROUND_PCN,
    BIRTH_DEATH,
    BOUNDARY_WALK,
    CENTRE_WALK,
    HMC,
    MODE_JUMP,
    PROFILE_WALK,
    REPLACE,
    SPLIT_MERGE,
    Draws,
)
from bayespot.regions.sampling.moves.background import update_background_pcn
from bayespot.regions.sampling.moves.hamiltonian import sample_metric_component, update_region_hmc
from bayespot.regions.sampling.moves.mode_jump import jump_between_modes
from bayespot.regions.sampling.moves.random_walk import (
    update_boundary_random_walk,
    update_centre_random_walk,
    update_profile_random_walk,
)
from bayespot.regions.sampling.moves.reversible_jump import (
    BIRTH_DEATH_SIZES,
    REPLACE_SIZES,
    SPLIT_MERGE_SIZES,
    exchange_regions,
)
from bayespot.regions.sampling.proposal_mixture import ProposalMixture, get_move_probability
from bayespot.regions.sampling.step_sizes import (
    INITIAL_LEAPFROG_STEP_SIZE,
    MAX_TRAJECTORY_LENGTH,
    adapt_hmc_parameters,
    adapt_step_size,
)


class MoveSchedule(NamedTuple):
    """How many times a sweep attempts each move. The fields are in the order of `MOVE_NAMES`."""

    birth_death_count: int = 0
    split_merge_count: int = 0
    replace_count: int = 0

    # For each region.
    hmc_count: int = 0
    mode_jump_count: int = 0
    boundary_walk_count: int = 0
    centre_walk_count: int = 0
    profile_walk_count: int = 0

    background_pcn_count: int = 0


# By the number of dimensions.
SOFT_SCHEDULES = {
    2: MoveSchedule(
        birth_death_count=25,
        split_merge_count=2,
        replace_count=4,
        hmc_count=1,
        mode_jump_count=8,
        boundary_walk_count=8,
        profile_walk_count=1,
        background_pcn_count=1,
    ),
    3: MoveSchedule(
        birth_death_count=6,
        split_merge_count=2,
        replace_count=2,
        hmc_count=1,
        mode_jump_count=3,
        boundary_walk_count=5,
        profile_walk_count=1,
        background_pcn_count=3,
    ),
}
# The piecewise likelihood has no gradient, so random walks replace HMC.
PIECEWISE_SCHEDULES = {
    2: MoveSchedule(
        birth_death_count=25,
        split_merge_count=2,
        replace_count=4,
        mode_jump_count=6,
        boundary_walk_count=80,
        centre_walk_count=8,
        profile_walk_count=3,
        background_pcn_count=1,
    ),
    3: MoveSchedule(
        birth_death_count=6,
        split_merge_count=2,
        replace_count=2,
        mode_jump_count=3,
        boundary_walk_count=80,
        centre_walk_count=8,
        profile_walk_count=3,
        background_pcn_count=2,
    ),
}


class Tuning(NamedTuple):
    """The proposal parameters that warm-up adapts. They are fixed while draws are kept."""

    proposal_mixture: ProposalMixture
    # The reference Gaussian of the pCN move: its mean, and the Cholesky factor of its precision.
    field_mean: ndarray
    field_precision_factor: ndarray
    step_sizes: ndarray  # (move,)
    leapfrog_step_sizes: ndarray  # (component,)
    trajectory_lengths: ndarray  # (component,)


def make_tuning(
    mixture: ProposalMixture,
    field_mean: ndarray,
    field_precision_factor: ndarray,
    step_sizes: ndarray,
) -> Tuning:
    """Return a tuning with the initial HMC parameters. Sweeps adapt `step_sizes` in place."""
    component_count = len(mixture.means)
    return make_struct(
        Tuning(
            mixture,
            field_mean,
            field_precision_factor,
            step_sizes,
            leapfrog_step_sizes=np.full(component_count, INITIAL_LEAPFROG_STEP_SIZE),
            trajectory_lengths=np.full(component_count, MAX_TRAJECTORY_LENGTH),
        )
    )


@jit
def _record_draw(posterior: Posterior, draws: Draws, draw_index: int) -> None:
    state, region_count = posterior.state, 0
    for slot in range(len(state.is_edited)):
        if state.is_active[CURRENT, slot]:
            region = state.regions[CURRENT, slot]
            copy_vector(draws.regions[draw_index, region_count], region)
            draws.sizes[draw_index, region_count] = compute_size(state.geometry, region)
            region_count += 1
    draws.lp[draw_index], draws.counts[draw_index] = compute_log_posterior(posterior), region_count
    copy_vector(draws.field[draw_index], state.field)


@jit
def run_sweeps(
    posterior: Posterior,
    tuning: Tuning,
    schedule: MoveSchedule,
    draws: Draws,
    thinning: int,
    adaptation_rate: float,
    rng: Generator,
) -> None:
    """Fill newly allocated `draws`, recording one draw after every `thinning` sweeps.

    `tuning` adapts in place, unless `adaptation_rate` is 0.
    """
    mixture, step_sizes = tuning.proposal_mixture, tuning.step_sizes
    leapfrog_step_sizes, trajectory_lengths = tuning.leapfrog_step_sizes, tuning.trajectory_lengths
    is_active = posterior.state.is_active[CURRENT]
    exchanges = (
        (BIRTH_DEATH, BIRTH_DEATH_SIZES, schedule.birth_death_count),
        (SPLIT_MERGE, SPLIT_MERGE_SIZES, schedule.split_merge_count),
        (REPLACE, REPLACE_SIZES, schedule.replace_count),
    )
    for sweep_index in range(len(draws.lp) * thinning):
        draw_index = sweep_index // thinning
        outcome_counts = draws.outcome_counts[draw_index]

        for move, sizes, attempt_count in exchanges:
            for _ in range(attempt_count):
                result = exchange_regions(posterior, mixture, sizes, rng)
                outcome_counts[move, result.outcome] += 1

        for slot in range(len(is_active)):
            if not is_active[slot]:
                continue

            for _ in range(schedule.hmc_count):
                component, responsibility = sample_metric_component(posterior, mixture, slot, rng)
                for _ in range(mixture.trajectory_counts[component]):
                    hmc_result = update_region_hmc(
                        posterior,
                        mixture,
                        slot,
                        component,
                        responsibility,
                        leapfrog_step_sizes[component],
                        trajectory_lengths[component],
                        rng,
                    )
                    responsibility = hmc_result.responsibility
                    outcome_counts[HMC, hmc_result.outcome] += 1
                    if adaptation_rate:
                        adapt_hmc_parameters(
                            leapfrog_step_sizes,
                            trajectory_lengths,
                            component,
                            hmc_result,
                            adaptation_rate,
                        )

            for _ in range(schedule.mode_jump_count):
                result = jump_between_modes(posterior, mixture, slot, rng)
                outcome_counts[MODE_JUMP, result.outcome] += 1

            # A boundary walk does not move the centre, so the number of them may depend on it.
            fraction = get_move_probability(mixture, posterior.state.regions[CURRENT, slot])
            for _ in range(math.ceil(schedule.boundary_walk_count * fraction)):
                step_size = step_sizes[BOUNDARY_WALK]
                result = update_boundary_random_walk(posterior, slot, step_size, rng)
                outcome_counts[BOUNDARY_WALK, result.outcome] += 1
                rate_per_attempt = adaptation_rate / schedule.boundary_walk_count
                adapt_step_size(step_sizes, BOUNDARY_WALK, result, rate_per_attempt)

            for _ in range(schedule.centre_walk_count):
                step_size = step_sizes[CENTRE_WALK]
                result = update_centre_random_walk(posterior, mixture, slot, step_size, rng)
                outcome_counts[CENTRE_WALK, result.outcome] += 1
                rate_per_attempt = adaptation_rate / schedule.centre_walk_count
                adapt_step_size(step_sizes, CENTRE_WALK, result, rate_per_attempt)

            for _ in range(schedule.profile_walk_count):
                result = update_profile_random_walk(posterior, slot, step_sizes[PROFILE_WALK], rng)
                outcome_counts[PROFILE_WALK, result.outcome] += 1
                adapt_step_size(step_sizes, PROFILE_WALK, result, adaptation_rate)

        for _ in range(schedule.background_pcn_count):
            step_size = step_sizes[BACKGROUND_PCN]
            result = update_background_pcn(
                posterior, tuning.field_mean, tuning.field_precision_factor, step_size, rng
            )
            outcome_counts[BACKGROUND_PCN, result.outcome] += 1
            adapt_step_size(step_sizes, BACKGROUND_PCN, result, adaptation_rate)

        if (sweep_index + 1) % thinning == 0:
            _record_draw(posterior, draws, draw_index)
