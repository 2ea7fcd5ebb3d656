import numpy as np
import pytest

from bayespot.mcmc.move_statistics import summarise_outcomes
from bayespot.regions.sampling.draws import BACKGROUND_PCN, HMC, MOVE_NAMES
from bayespot.regions.sampling.sweep import MoveSchedule
from reference_models.regions_toy import Toy
from tests.regions.sampling.invariance import make_single_move_schedule

ALL_MOVES = MoveSchedule(*[1] * len(MOVE_NAMES))


def make_one_region_toy(**prior_overrides):
    toy = Toy(np.random.default_rng(0), min_regions=1, max_regions=1, **prior_overrides)
    toy.sample_prior_state()
    return toy


def copy_tuning_arrays(tuning):
    attributes = vars(tuning) | vars(tuning.proposal_mixture)
    return {name: value.copy() for name, value in attributes.items() if type(value) is np.ndarray}


def adapt_move(toy, move):
    """Adapt one move at a decreasing rate, and return its acceptance rate afterwards."""
    schedule = make_single_move_schedule(MOVE_NAMES[move], 1)
    toy.run_sweeps(schedule, thinning=200, adaptation_rate=0.2)
    toy.run_sweeps(schedule, thinning=1000, adaptation_rate=0.01)
    draws = toy.run_sweeps(schedule, thinning=1000)
    return summarise_outcomes(draws.outcome_counts[0]).acceptance_rates[move]


@pytest.mark.parametrize(
    ("adaptation_rate", "expected"),
    [(0.0, set()), (0.2, {"step_sizes", "leapfrog_step_sizes", "trajectory_lengths"})],
)
def test_only_adaptation_changes_tuning(adaptation_rate, expected):
    toy = make_one_region_toy()
    before = copy_tuning_arrays(toy.tuning)
    toy.run_sweeps(ALL_MOVES, thinning=50, adaptation_rate=adaptation_rate)
    after = copy_tuning_arrays(toy.tuning)
    assert {name for name in before if before[name].tobytes() != after[name].tobytes()} == expected


@pytest.mark.parametrize("initial_step_size", [0.01, 30.0])
@pytest.mark.parametrize(
    ("move_name", "expected_rate"),
    [
        ("boundary_walk", 0.25),
        ("centre_walk", 0.35),
        ("profile_walk", 0.35),
        ("background_pcn", 0.35),
    ],
)
def test_adaptation_reaches_target_acceptance_rate(move_name, expected_rate, initial_step_size):
    toy, move = make_one_region_toy(), MOVE_NAMES.index(move_name)
    toy.tuning.step_sizes[:] = initial_step_size
    assert adapt_move(toy, move) == pytest.approx(expected_rate, abs=0.07)
    assert (np.delete(toy.tuning.step_sizes, move) == initial_step_size).all()


def test_pcn_step_size_stops_at_one_when_reference_equals_target():
    toy = make_one_region_toy()
    toy.posterior.inverse_temperature[0] = 0
    toy.tuning.field_mean[:], toy.tuning.field_precision_factor[:] = 0, np.eye(len(toy.field))
    adapt_move(toy, BACKGROUND_PCN)
    assert 0.95 < toy.tuning.step_sizes[BACKGROUND_PCN] <= 1


def test_hmc_adaptation_reduces_step_size_for_narrow_target():
    toy = make_one_region_toy()
    toy.posterior.inverse_temperature[0] = 0
    # The prior's sds are about a tenth of those that the mass matrices assume.
    toy.tuning.proposal_mixture.precision_factors[:] /= 10
    assert adapt_move(toy, HMC) > 0.25
    assert (toy.tuning.leapfrog_step_sizes < 0.2).all()


def test_hmc_adaptation_shortens_trajectories_only_in_narrow_support():
    wide, narrow = make_one_region_toy(), make_one_region_toy(min_relative_radius=0.82)
    for toy in (wide, narrow):
        toy.posterior.inverse_temperature[0] = 0
        adapt_move(toy, HMC)
    assert wide.tuning.trajectory_lengths.min() > 1
    assert narrow.tuning.trajectory_lengths.mean() < 0.8
