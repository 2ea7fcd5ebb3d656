import numpy as np
import pytest
from scipy import stats

from bayespot.foci.model.draws import GROUP_SHIFT, NEW_GROUP, TRANSLATION
from bayespot.foci.sampling.moves.allocation import update_labels
from bayespot.mcmc.move_statistics import summarise_outcomes
from reference_models import foci_toy as toy
from tests.foci.sampling.harness import count_sweep_outcomes


@pytest.mark.parametrize("ndim", [2, 3])
def test_acceptance_rates_equal_normal_mass_within_shift_limit(ndim):
    """With one study and no components, each step proposes from the untruncated prior."""
    rng, priors = np.random.default_rng(ndim), toy.make_toy_priors(ndim)
    state = toy.make_toy_state(priors, focus_count=5, study_count=1)
    update_labels(state, rng)
    outcome_counts = count_sweep_outcomes(
        state, toy.make_toy_birth_proposal(priors, rng), rng, jump_count=0, sweep_count=5000
    )
    rates = summarise_outcomes(outcome_counts).acceptance_rates
    expected = (1 - 2 * stats.norm.sf(priors.shift_limit, scale=priors.shift_sd)) ** ndim
    np.testing.assert_allclose(rates[[NEW_GROUP, GROUP_SHIFT, TRANSLATION]], expected, atol=0.02)
