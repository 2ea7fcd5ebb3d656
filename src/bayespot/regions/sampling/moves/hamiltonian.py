"""Hamiltonian Monte Carlo (HMC) on all coordinates of one region, under the soft likelihood.

The mass matrix is the precision of one component of the proposal mixture. That component is an
auxiliary variable: `sample_metric_component` draws it given the region, and any number of calls
to `update_region_hmc` then update the region given the component.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayespot.jit.compiler import FALSE, TRUE, jit
from bayespot.jit.linalg import (
    add_scaled_vector,
    compute_squared_norm,
    copy_vector,
    solve_lower_triangular,
    solve_upper_triangular,
)
from bayespot.mcmc.metropolis import accept_proposal, fill_standard_normal, sample_categorical
from bayespot.mcmc.move_statistics import ACCEPTED, DIVERGED, REJECTED
from bayespot.regions.model.derivatives import fill_gradient
from bayespot.regions.model.posterior import (
    Posterior,
    commit_or_rollback,
    compute_log_posterior_change,
)
from bayespot.regions.model.state import copy_current_region, put_region
from bayespot.regions.sampling.proposal_mixture import (
    METRIC_INVERSE_TEMPERATURE,
    ProposalMixture,
    compute_responsibilities,
)

_MAX_LEAPFROG_STEPS = 16
_MAX_ENERGY_ERROR = 1000.0  # nats; a trajectory that reaches it has diverged


class HmcResult(NamedTuple):
    """The fields of a `MoveResult`, followed by those that are specific to HMC."""

    outcome: int
    log_ratio: float
    log_energy_ratio: float  # the term of `log_ratio` from the energy error; -inf if DIVERGED
    is_end_allowed: bool  # the trajectory ended within the prior's support
    responsibility: float  # of the component, for the region after the move


@jit
def sample_metric_component(
    posterior: Posterior, mixture: ProposalMixture, slot: int, rng: Generator
) -> tuple[int, float]:
    """Draw a component that resembles the region in `slot`. Return it and its responsibility."""
    responsibilities = compute_responsibilities(
        mixture, copy_current_region(posterior.state, slot), METRIC_INVERSE_TEMPERATURE
    )
    component = sample_categorical(responsibilities, rng)
    return component, responsibilities[component]


@jit
def update_region_hmc(
    posterior: Posterior,
    mixture: ProposalMixture,
    slot: int,
    component: int,
    responsibility: float,
    step_size: float,
    trajectory_length: float,
    rng: Generator,
) -> HmcResult:
    """Integrate one trajectory from the region in `slot`, and accept or reject its end point.

    `responsibility` is that of `component` for the current region. `step_size` and
    `trajectory_length` are each jittered by a uniform factor between 0.5 and 1.5.
    """
    region = copy_current_region(posterior.state, slot)
    momentum, gradient = np.empty(len(region)), np.empty(len(region))
    precision_factor = mixture.precision_factors[component]
    mean_step = min(step_size, trajectory_length)
    step = mean_step * (0.5 + rng.random())
    step_count = min(
        int(trajectory_length * (0.5 + rng.random()) / mean_step) + 1, _MAX_LEAPFROG_STEPS
    )
    fill_standard_normal(momentum, rng)
    initial_kinetic_energy = compute_squared_norm(momentum) / 2
    log_energy_ratio, is_allowed = -math.inf, True
    for step_index in range(step_count + 1):
        # Only the end point has to be within the prior's support.
        is_allowed = put_region(posterior.state, slot, region)
        log_posterior_change = compute_log_posterior_change(posterior, TRUE)
        fill_gradient(posterior, slot, gradient)
        solve_lower_triangular(precision_factor, gradient)
        add_scaled_vector(momentum, step if 0 < step_index < step_count else step / 2, gradient)
        energy_decrease = (
            log_posterior_change + initial_kinetic_energy - compute_squared_norm(momentum) / 2
        )
        if not abs(energy_decrease) < _MAX_ENERGY_ERROR:  # also if it is NaN
            break
        if step_index == step_count:
            log_energy_ratio = energy_decrease
            break
        commit_or_rollback(posterior, FALSE)
        velocity = gradient  # reuses the buffer
        copy_vector(velocity, momentum)
        solve_upper_triangular(precision_factor, velocity)
        add_scaled_vector(region, step, velocity)
    log_support = 0.0 if is_allowed else -math.inf
    end_responsibilities = compute_responsibilities(mixture, region, METRIC_INVERSE_TEMPERATURE)
    end_responsibility = end_responsibilities[component]
    log_ratio = log_energy_ratio + log_support + math.log(end_responsibility / responsibility)
    is_accepted = accept_proposal(log_ratio, rng)
    commit_or_rollback(posterior, is_accepted)
    outcome = DIVERGED if log_energy_ratio == -math.inf else REJECTED
    if is_accepted:
        outcome, responsibility = ACCEPTED, end_responsibility
    return HmcResult(outcome, log_ratio, log_energy_ratio, is_allowed, responsibility)
