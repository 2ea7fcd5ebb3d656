"""Adaptation between warm-up stages: the number of jumps per sweep, and the birth proposal.

These functions never change the state. The moves only read their results.
"""

from collections.abc import Sequence

import numpy as np

from bayespot.foci.model.state import Model, State, get_active_slots
from bayespot.foci.sampling.birth_proposal import (
    BirthProposal,
    ComponentSample,
    make_birth_proposal,
)
from bayespot.mcmc.draws import select_evenly_spaced

MIN_JUMP_COUNT = 6  # per sweep
_POOLED_SAMPLES_PER_CHAIN = 10


def adapt_jump_count(state: State) -> int:
    """Return the number of jumps per sweep, which increases with the component count."""
    return MIN_JUMP_COUNT + int(state.component_count[0]) // 2


def record_components(state: State) -> ComponentSample:
    """Copy the active components, for a chain's history."""
    slots = get_active_slots(state)
    return ComponentSample(
        weight_fractions=state.weight[slots] / (1 + state.weight[slots].sum()),
        means=state.mean[slots],
        covariance_choleskys=state.covariance_cholesky[slots],
    )


def pool_histories(histories: Sequence[Sequence[ComponentSample]]) -> ComponentSample:
    """Concatenate evenly spaced samples from the second half of each chain's history."""
    samples = []
    for history in histories:
        second_half = history[len(history) // 2 :]
        indices = select_evenly_spaced(len(second_half), _POOLED_SAMPLES_PER_CHAIN)
        samples += [second_half[index] for index in indices]
    return ComponentSample(*map(np.concatenate, zip(*samples, strict=True)))


def adapt_birth_proposal(
    proposal: BirthProposal, model: Model, components: ComponentSample
) -> BirthProposal:
    """Return a proposal centred on `components`, or the current `proposal` if there are none."""
    if not len(components.means):
        return proposal
    return make_birth_proposal(len(model.points), model.priors.ndim, components)
