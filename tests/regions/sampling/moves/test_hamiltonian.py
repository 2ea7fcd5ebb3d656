import numpy as np
import pytest

from bayespot.mcmc.move_statistics import ACCEPTED, DIVERGED
from bayespot.regions.sampling.draws import HMC
from bayespot.regions.sampling.sweep import MoveSchedule
from reference_models.regions_toy import Toy


@pytest.fixture
def toy():
    toy = Toy(np.random.default_rng(0), min_regions=1, max_regions=1)
    toy.sample_prior_state()
    return toy


def count_hmc_outcomes(toy, step_size, trajectory_length):
    """Return the outcome counts of 100 HMC moves."""
    toy.tuning.leapfrog_step_sizes[:] = step_size
    toy.tuning.trajectory_lengths[:] = trajectory_length
    return toy.run_sweeps(MoveSchedule(hmc_count=1), thinning=100).outcome_counts[0, HMC]


def test_huge_step_size_diverges_and_leaves_state_unchanged(toy):
    initial_regions = toy.regions
    outcome_counts = count_hmc_outcomes(toy, step_size=1000, trajectory_length=1000)
    assert outcome_counts[DIVERGED] == outcome_counts.sum() == 100
    np.testing.assert_array_equal(toy.regions, initial_regions)


def test_small_step_size_is_accepted_without_divergences(toy):
    outcome_counts = count_hmc_outcomes(toy, step_size=0.005, trajectory_length=0.02)
    assert outcome_counts[DIVERGED] == 0
    assert outcome_counts[ACCEPTED] > 90


def test_each_trajectory_of_one_move_is_counted(toy):
    toy.tuning.proposal_mixture.trajectory_counts[:] = 3
    assert count_hmc_outcomes(toy, step_size=0.1, trajectory_length=0.2).sum() == 300
