"""Warm-up reaches the true regions, and leaves proposals that sample them efficiently."""

import numpy as np
import pytest

from bayespot.errors import InputError
from bayespot.mcmc.draws import concatenate_draws
from bayespot.mcmc.move_statistics import summarise_outcomes
from bayespot.parallel.threads import run_jobs
from bayespot.regions.sampling.draws import BOUNDARY_WALK, HMC, REPLACE
from tests.regions.sampling.phantoms import (
    TWO_BALLS,
    Ball,
    assert_regions_match,
    initialise_chains,
    make_phantom,
)


def warm_up_chains(toy, start=None):
    chains = initialise_chains(toy, chain_count=2, start=start)
    for jobs in chains[0].restart_mode_search(chains, has_failed=False):
        run_jobs(jobs)
    adaptation_state = chains[0].pool_adaptation(chains)
    run_jobs([chain.adapt_proposals(adaptation_state, thinning=1) for chain in chains])
    return chains


@pytest.mark.parametrize(
    ("balls", "options"),
    [
        pytest.param([], {}, id="empty"),
        pytest.param(TWO_BALLS, {}, id="soft"),
        pytest.param(TWO_BALLS, {"piecewise": True}, id="piecewise"),
        pytest.param([Ball((14, 10), 5, 4), Ball((14, 21), 6, 1.8)], {}, id="adjacent"),
        pytest.param(
            [Ball((8, 7, 8), radius=4.5)],
            {"shape": (11, 16, 15)},
            id="volume",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_warm_up_brings_every_chain_to_true_regions(balls, options):
    toy = make_phantom(balls, **options)
    for chain in warm_up_chains(toy):
        assert_regions_match(toy, chain.posterior, balls)


def test_warm_up_reaches_true_regions_from_start_in_background():
    toy = make_phantom(TWO_BALLS)
    for chain in warm_up_chains(toy, start=np.array([[22.0, 6.0, 3.0]])):
        assert_regions_match(toy, chain.posterior, TWO_BALLS)


def test_sampling_after_warm_up_accepts_proposals_with_fixed_tuning():
    chain, _ = warm_up_chains(make_phantom(TWO_BALLS))
    tuning = chain.tuning
    adapted_arrays = tuning.step_sizes, tuning.leapfrog_step_sizes, tuning.trajectory_lengths
    expected = np.concatenate(adapted_arrays)
    draws = concatenate_draws(list(chain.sample_draws(100, thinning=1)))
    assert len(draws.lp) == 100 and chain.tuning is tuning
    np.testing.assert_array_equal(np.concatenate(adapted_arrays), expected)
    acceptance_rates = summarise_outcomes(draws.outcome_counts.sum(axis=0)).acceptance_rates
    assert 0.45 < acceptance_rates[HMC] < 0.9
    assert 0.1 < acceptance_rates[BOUNDARY_WALK] < 0.4
    # An independent draw of a whole region is accepted only if the mixture fits the posterior.
    assert acceptance_rates[REPLACE] > 0.03


def test_initialisation_rejects_min_regions_that_cannot_fit():
    toy = make_phantom([], shape=(2, 2), min_regions=5)
    with pytest.raises(InputError, match="min_regions=5 non-overlapping"):
        initialise_chains(toy, chain_count=1)
