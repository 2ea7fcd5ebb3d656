"""Birth and death of a component: reversible jumps with the labels marginalised out."""

import math

from numpy.random import Generator

from bayespot.foci.model.component import compute_log_component_prior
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
from bayespot.foci.sampling.birth_proposal import (
    BirthProposal,
    compute_log_birth_density,
    sample_birth_proposal,
)
from bayespot.jit.compiler import jit
from bayespot.mcmc.metropolis import accept_proposal, sample_index
from bayespot.mcmc.move_statistics import MoveResult, make_move_result, make_skipped_result


@jit
def attempt_birth_or_death(state: State, proposal: BirthProposal, rng: Generator) -> MoveResult:
    """Propose a birth or a death, with equal probability.

    The move is skipped if the count would be negative or exceed `max_components`.
    """
    count = state.component_count[0]
    is_birth = rng.random() < 0.5
    if count == (state.priors.max_components if is_birth else 0):
        return make_skipped_result()
    # In both directions, the ratio is evaluated with the component in the first inactive slot.
    if is_birth:
        slot = state.slots[count]
        sample_birth_proposal(state, slot, proposal, compute_total_weight(state), rng)
        evaluate_component_intensity(state, slot)
    else:
        swap_slots(state, sample_index(count, rng), count - 1)
        slot = state.slots[count - 1]
        subtract_component_intensity(state, slot)
        state.component_count[0] -= 1
    log_birth_ratio = _compute_log_birth_ratio(state, proposal)
    log_ratio = log_birth_ratio if is_birth else -log_birth_ratio
    is_accepted = accept_proposal(log_ratio, rng)
    if is_accepted == is_birth:  # an accepted birth or a rejected death
        add_component_intensity(state, slot)
        state.component_count[0] += 1
    return make_move_result(is_accepted, log_ratio)


@jit
def _compute_log_birth_ratio(state: State, proposal: BirthProposal) -> float:
    """Return the log acceptance ratio of adding the component in the first inactive slot."""
    count, other_weight = state.component_count[0], compute_total_weight(state)
    slot = state.slots[count]
    log_ratio = compute_log_intensity_change(state, slot) + compute_log_component_prior(state, slot)
    log_ratio -= compute_log_count_weight_terms(state, count, other_weight)
    log_ratio += compute_log_count_weight_terms(state, count + 1, other_weight + state.weight[slot])
    log_ratio -= math.log(count + 1.0)
    return log_ratio - compute_log_birth_density(state, slot, proposal, other_weight)
