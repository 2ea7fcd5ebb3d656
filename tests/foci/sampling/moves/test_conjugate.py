import numpy as np
import pytest

from bayespot.foci.model.draws import COMPONENT_BASE
from bayespot.foci.sampling.moves.allocation import update_labels
from bayespot.mcmc.move_statistics import ACCEPTED
from reference_models import foci_toy as toy
from tests.foci.sampling.harness import count_sweep_outcomes


@pytest.mark.parametrize("preset", ["default", pytest.param("paper", marks=pytest.mark.slow)])
def test_base_update_is_accepted_exactly_when_centre_changes(preset):
    """The foci are on the boundary of the centre's prior, so many proposals are outside it."""
    rng = np.random.default_rng(0)
    priors = toy.make_toy_priors(2, shift_sd=0.0, **toy.PRESET_OVERRIDES[preset])
    noise_prior = toy.NOISE_PRIOR if preset == "paper" else None
    state = toy.make_toy_state(priors, focus_count=50, study_count=1, noise_prior=noise_prior)
    birth_proposal = toy.make_toy_birth_proposal(priors, rng)
    while state.component_count[0] != 1:
        toy.sample_parameters(state, rng)
    state.weight[0], state.centre[0] = 1000.0, (0.9, 0.0, 0.0)
    toy.set_foci(state, rng.normal((1.0, 0.0), 0.3, (50, 2)))
    update_labels(state, rng)
    has_moved, is_accepted = [], []
    for _ in range(200):
        initial_centre = state.centre[0].copy()
        counts = count_sweep_outcomes(state, birth_proposal, rng, jump_count=0, sweep_count=1)
        has_moved.append((state.centre[0] != initial_centre).any())
        is_accepted.append(counts[COMPONENT_BASE, ACCEPTED] > 0)
    assert is_accepted == has_moved and 0.1 < np.mean(is_accepted) < 0.95
