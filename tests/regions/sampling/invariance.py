"""A test of whether a move leaves its target invariant.

Each replicate starts from an exact draw, so a correct move changes no statistic's mean, however
slowly it mixes. Replicates are independent, so the standard errors are valid.
"""

import numpy as np
import pytest

from bayespot.regions.model.parameters import CENTRE
from bayespot.regions.model.state import CURRENT
from bayespot.regions.sampling.draws import MOVE_NAMES
from bayespot.regions.sampling.sweep import MoveSchedule
from reference_models import regions_density as reference

MAX_Z_SCORE = 4.5


def make_single_move_schedule(move_name, attempt_count):
    return MoveSchedule(*(attempt_count * (name == move_name) for name in MOVE_NAMES))


SINGLE_MOVE_SCHEDULES = {name: make_single_move_schedule(name, 4) for name in MOVE_NAMES} | {
    # Most births and deaths in a persistent region are skipped.
    "birth_death": MoveSchedule(birth_death_count=16),
    # Splits and merges are seldom accepted, so an error takes more attempts to detect.
    "split_merge": MoveSchedule(split_merge_count=400),
}


def parametrise_control(test):
    """Run a control, in which an incorrect sampler must fail, on each model and target."""
    test = pytest.mark.parametrize("has_data", [False, True])(test)
    test = pytest.mark.parametrize(("ndim", "piecewise"), [(2, False), (2, True), (3, False)])(test)
    return pytest.mark.slow(test)


def repeat_active_slots(toy, repeat_count):
    return np.flatnonzero(toy.posterior.state.is_active[CURRENT]).repeat(repeat_count).tolist()


def compute_statistics(toy):
    """Return moments of the state, with the tempered log likelihood last."""
    regions, field = toy.regions, toy.field
    parameters, harmonics = regions[:, :CENTRE], regions[:, toy.centre_slice.stop :]
    centres = regions[:, toy.centre_slice] - toy.box_extents / 2
    return np.r_[
        np.arange(4) == len(regions),
        *(values.sum(axis=0) for values in (parameters, parameters**2, centres, centres**2)),
        harmonics.sum(),
        (harmonics**2).sum(),
        field,
        field**2,
        toy.posterior.inverse_temperature[0] * toy.posterior.log_likelihood[CURRENT],
    ]


def compute_max_z_score(toy, apply_move, *, has_data, replicate_count=1000, **prior_errors):
    """Return the largest z-score of a statistic's mean change. With data, this is Geweke's test."""
    toy.posterior.inverse_temperature[0] *= has_data

    def simulate_data():
        if has_data:
            toy.set_observed_values(
                reference.simulate_values(toy.model, toy.regions, toy.field, toy.rng)
            )

    changes = []
    for _ in range(replicate_count):
        toy.sample_prior_state(**prior_errors)
        simulate_data()
        initial_statistics = compute_statistics(toy)
        apply_move()
        simulate_data()
        apply_move()
        changes.append(compute_statistics(toy) - initial_statistics)
    changes = np.array(changes)
    assert changes[:, :-1].any(axis=1).mean() > 0.1, "the state changed in too few replicates"
    standard_errors = (changes.std(axis=0) + 1e-9) / replicate_count**0.5
    return np.max(np.abs(changes.mean(axis=0)) / standard_errors)
