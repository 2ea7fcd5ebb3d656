"""Birth, death, split and merge (the paper's section 3.1), as one reversible exchange of regions.

The regions to remove are chosen uniformly. Those to add are drawn from the proposal mixture,
weighted towards the removed ones. Whole regions are drawn, so the Jacobian is 1, and the number of
ways to choose and order regions cancels against the orderings in the prior.
"""

import math

import numpy as np
from numpy.random import Generator

from bayespot.jit.compiler import FALSE, TRUE, jit
from bayespot.jit.linalg import copy_vector
from bayespot.mcmc.metropolis import accept_proposal
from bayespot.mcmc.move_statistics import MoveResult, make_move_result, make_skipped_result
from bayespot.regions.model.posterior import (
    Posterior,
    commit_or_rollback,
    compute_log_posterior_change,
)
from bayespot.regions.model.state import (
    CURRENT,
    count_active_regions,
    put_region,
    remove_region,
    sample_slot,
)
from bayespot.regions.sampling.proposal_mixture import (
    ProposalMixture,
    compute_local_weights,
    compute_log_mixture_density,
    get_birth_death_probability,
    get_move_probability,
    sample_region,
)

# The numbers of regions on the two sides of an exchange.
BIRTH_DEATH_SIZES = (0, 1)
SPLIT_MERGE_SIZES = (1, 2)
REPLACE_SIZES = (1, 1)


@jit
def exchange_regions(
    posterior: Posterior, mixture: ProposalMixture, sizes: tuple[int, int], rng: Generator
) -> MoveResult:
    """Propose to exchange `sizes[0]` regions for `sizes[1]` or, equally often, the reverse."""
    removed_count, added_count = sizes if rng.random() < 0.5 else (sizes[1], sizes[0])
    state, priors = posterior.state, posterior.state.geometry.priors
    kept_count = count_active_regions(state) - removed_count
    if kept_count < 0 or not priors.min_regions <= kept_count + added_count <= priors.max_regions:
        return make_skipped_result()
    removed = np.empty((removed_count, state.regions.shape[2]))
    added = np.empty((added_count, state.regions.shape[2]))
    is_replacement = removed_count == added_count
    is_birth_or_death = removed_count + added_count == 1
    # Each early return below precedes the first edit, so there is nothing to roll back.
    for k in range(removed_count):
        slot = sample_slot(state, TRUE, rng)
        copy_vector(removed[k], state.regions[CURRENT, slot])
        if is_replacement and rng.random() > get_move_probability(mixture, removed[k]):
            return make_skipped_result()
        if is_birth_or_death and rng.random() > get_birth_death_probability(mixture, removed[k]):
            return make_skipped_result()
        remove_region(state, slot)
    forward_weights, is_allowed = compute_local_weights(mixture, removed), True
    for k in range(added_count):
        sample_region(mixture, forward_weights, added[k], rng)
        if is_birth_or_death and rng.random() > get_birth_death_probability(mixture, added[k]):
            return make_skipped_result()
        is_allowed = is_allowed and put_region(state, sample_slot(state, FALSE, rng), added[k])
    log_ratio = -math.inf
    if is_allowed:
        log_ratio = compute_log_posterior_change(posterior, FALSE)
        reverse_weights = compute_local_weights(mixture, added)
        for k in range(removed_count):
            log_ratio += compute_log_mixture_density(mixture, reverse_weights, removed[k])
        for k in range(added_count):
            log_ratio -= compute_log_mixture_density(mixture, forward_weights, added[k])
        if is_replacement:
            log_ratio += math.log(
                get_move_probability(mixture, added[0]) / get_move_probability(mixture, removed[0])
            )
    is_accepted = accept_proposal(log_ratio, rng)
    commit_or_rollback(posterior, is_accepted)
    return make_move_result(is_accepted, log_ratio)
