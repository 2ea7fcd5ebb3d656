"""A Metropolis–Hastings update of a component's sub-clusters, with the labels marginalised out.

Conditional on the labels of thousands of foci, the sub-clusters mix very slowly.
"""

from numpy.random import Generator

from bayespot.foci.model.component import (
    compute_log_component_prior,
    sample_subclusters,
    set_moments,
)
from bayespot.foci.model.posterior import compute_log_intensity_change
from bayespot.foci.model.state import (
    State,
    add_component_intensity,
    evaluate_component_intensity,
    subtract_component_intensity,
    swap_slots,
)
from bayespot.jit.compiler import jit
from bayespot.mcmc.metropolis import accept_proposal, sample_index
from bayespot.mcmc.move_statistics import MoveResult, make_move_result, make_skipped_result


@jit
def update_subclusters(state: State, rng: Generator) -> MoveResult:
    """Propose a random component's sub-clusters from the prior, keeping its weight and moments."""
    count = state.component_count[0]
    if not count:
        return make_skipped_result()
    index = sample_index(count, rng)
    current, proposed = state.slots[index], state.slots[count]
    sample_subclusters(state, proposed, rng)
    set_moments(
        state,
        proposed,
        state.weight[current],
        state.mean[current],
        state.covariance_cholesky[current],
    )
    evaluate_component_intensity(state, proposed)
    subtract_component_intensity(state, current)
    log_ratio = (
        compute_log_intensity_change(state, proposed)
        + compute_log_component_prior(state, proposed)
        - compute_log_intensity_change(state, current)
        - compute_log_component_prior(state, current)
    )
    is_accepted = accept_proposal(log_ratio, rng)
    if is_accepted:
        swap_slots(state, index, count)
    add_component_intensity(state, state.slots[index])
    return make_move_result(is_accepted, log_ratio)
