"""Sweeps leave the target invariant, and count the outcomes of their moves."""

import numpy as np
import pytest

from bayespot.mcmc.move_statistics import ACCEPTED, REJECTED, SKIPPED
from bayespot.regions.sampling.draws import MOVE_NAMES
from bayespot.regions.sampling.sweep import PIECEWISE_SCHEDULES, SOFT_SCHEDULES
from reference_models.regions_toy import SHAPES, PaperToy, Toy
from tests.regions.sampling.invariance import (
    MAX_Z_SCORE,
    SINGLE_MOVE_SCHEDULES,
    compute_max_z_score,
    make_single_move_schedule,
)

GRADIENT_MOVES = ("hmc",)  # the piecewise likelihood has no gradient
DIMENSION_DEPENDENT_MOVES = ("hmc", "boundary_walk", "mode_jump", "birth_death", "split_merge")
WHOLE_STATE_MOVES = ("birth_death", "split_merge", "replace", "background_pcn")  # not per region


def get_full_schedule(ndim, piecewise):
    """Return the sampler's schedule, with fewer boundary walks to save time."""
    schedule = (PIECEWISE_SCHEDULES if piecewise else SOFT_SCHEDULES)[ndim]
    return schedule._replace(boundary_walk_count=min(schedule.boundary_walk_count, 8))


INVARIANCE_CASES = [
    *(
        pytest.param(2, False, schedule, id=f"soft-{name}")
        for name, schedule in SINGLE_MOVE_SCHEDULES.items()
    ),
    *(
        pytest.param(2, True, schedule, id=f"piecewise-{name}", marks=pytest.mark.slow)
        for name, schedule in SINGLE_MOVE_SCHEDULES.items()
        if name not in GRADIENT_MOVES
    ),
    *(
        pytest.param(
            3, False, SINGLE_MOVE_SCHEDULES[name], id=f"volume-{name}", marks=pytest.mark.slow
        )
        for name in DIMENSION_DEPENDENT_MOVES
    ),
    *(
        pytest.param(ndim, piecewise, get_full_schedule(ndim, piecewise), id=f"{name}-{ndim}d-all")
        for name, piecewise in (("soft", False), ("piecewise", True))
        for ndim in (2, 3)
    ),
]
MODEL_VARIANTS = {
    "splines": lambda rng: Toy(rng, basis=("spline", 5)),
    "wavelets": lambda rng: Toy(rng, basis=("wavelet", 7)),
    "piecewise-wavelets": lambda rng: Toy(rng, basis=("wavelet", 3), piecewise=True),
    "two-harmonics": lambda rng: Toy(rng, basis=("fourier", 2), kernel="wendland"),
    "paper-priors": PaperToy,
}


def compute_full_sweep_z_score(toy, sweep_count=3, **options):
    schedule = get_full_schedule(toy.ndim, toy.model.priors.piecewise)
    return compute_max_z_score(toy, lambda: toy.run_sweeps(schedule, sweep_count), **options)


@pytest.mark.parametrize(("ndim", "piecewise", "schedule"), INVARIANCE_CASES)
def test_moves_leave_prior_invariant(ndim, piecewise, schedule):
    toy = Toy(np.random.default_rng(4), SHAPES[ndim], piecewise=piecewise)
    assert (
        compute_max_z_score(toy, lambda: toy.run_sweeps(schedule, 3), has_data=False) < MAX_Z_SCORE
    )


@pytest.mark.slow
@pytest.mark.parametrize(("ndim", "piecewise", "schedule"), INVARIANCE_CASES)
def test_moves_pass_geweke_test(ndim, piecewise, schedule):
    toy = Toy(np.random.default_rng(5), SHAPES[ndim], piecewise=piecewise)
    assert (
        compute_max_z_score(toy, lambda: toy.run_sweeps(schedule, 3), has_data=True) < MAX_Z_SCORE
    )


@pytest.mark.slow
def test_sweep_passes_geweke_test_with_one_region_on_scattered_points():
    toy = Toy(np.random.default_rng(6), scattered=True, min_regions=1, max_regions=1)
    assert compute_full_sweep_z_score(toy, sweep_count=2, has_data=True) < MAX_Z_SCORE


@pytest.mark.slow
@pytest.mark.parametrize("has_data", [False, True])
@pytest.mark.parametrize("variant", MODEL_VARIANTS)
def test_sweep_leaves_each_model_variant_invariant(variant, has_data):
    toy = MODEL_VARIANTS[variant](np.random.default_rng(10))
    assert compute_full_sweep_z_score(toy, has_data=has_data) < MAX_Z_SCORE


@pytest.mark.slow
@pytest.mark.parametrize("parameter", PaperToy.PAPER_PRIORS._fields[1:])
def test_invariance_test_detects_wrong_paper_prior(parameter):
    toy = PaperToy(np.random.default_rng(11))
    wrong_value = 0.65 * getattr(toy.PAPER_PRIORS, parameter)
    toy.PAPER_PRIORS = toy.PAPER_PRIORS._replace(**{parameter: wrong_value})
    assert compute_full_sweep_z_score(toy, has_data=False, replicate_count=2000) > MAX_Z_SCORE


@pytest.mark.slow
def test_geweke_test_detects_squared_likelihood():
    toy = Toy(np.random.default_rng(9))
    toy.posterior.inverse_temperature[0] = 2
    assert compute_full_sweep_z_score(toy, has_data=True) > MAX_Z_SCORE


@pytest.mark.parametrize("move_name", MOVE_NAMES)
def test_outcome_counts_match_observed_state_changes(move_name):
    toy = Toy(np.random.default_rng(14), min_regions=1)
    toy.posterior.inverse_temperature[0] = 0
    # A mode jump from a component to itself would be accepted without changing the state.
    transitions = toy.tuning.proposal_mixture.transition_probabilities[1:]
    np.fill_diagonal(transitions[:, 1:], 0)
    transitions /= transitions.sum(axis=1, keepdims=True)
    toy.sample_prior_state()
    while len(toy.regions) != 2:
        toy.sample_prior_state()
    draws = toy.run_sweeps(make_single_move_schedule(move_name, 1), thinning=1, draw_count=2000)

    change_counts = np.diff(draws.regions, axis=0).any(axis=2).sum(axis=1)
    change_counts += np.diff(draws.field, axis=0).any(axis=1)
    attempt_count = 2
    if move_name in WHOLE_STATE_MOVES:
        change_counts, attempt_count = change_counts > 0, 1
    outcome_counts = draws.outcome_counts[1:, MOVE_NAMES.index(move_name)]
    np.testing.assert_array_equal(outcome_counts[:, ACCEPTED], change_counts)
    assert outcome_counts[:, ACCEPTED].any() and outcome_counts[:, REJECTED].any()
    assert (outcome_counts.sum(axis=1) == attempt_count).all()
    assert (draws.outcome_counts.sum(axis=(1, 2)) == attempt_count).all()  # none for other moves


@pytest.mark.parametrize("move_name", ["birth_death", "split_merge", "mode_jump"])
def test_move_with_no_possible_proposal_is_counted_as_skipped(move_name):
    toy = Toy(np.random.default_rng(15), min_regions=1, max_regions=1)
    transitions = toy.tuning.proposal_mixture.transition_probabilities
    transitions[:] = transitions[0]  # the prior component's row, which has no target
    toy.sample_prior_state()
    draws = toy.run_sweeps(make_single_move_schedule(move_name, 5), thinning=10)
    assert draws.outcome_counts[..., SKIPPED].sum() == draws.outcome_counts.sum() == 50


def test_thinned_draw_counts_outcomes_of_all_sweeps_since_previous_draw():
    unthinned = Toy(np.random.default_rng(16)).run_sweeps(
        SOFT_SCHEDULES[2], thinning=1, draw_count=12
    )
    thinned = Toy(np.random.default_rng(16)).run_sweeps(SOFT_SCHEDULES[2], thinning=4, draw_count=3)
    expected = np.add.reduceat(unthinned.outcome_counts, [0, 4, 8])
    np.testing.assert_array_equal(thinned.outcome_counts, expected)
    np.testing.assert_array_equal(thinned.lp, unthinned.lp[3::4])
