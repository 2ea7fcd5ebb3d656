"""Geweke's joint-distribution test, and other helpers that run moves on the toy model."""

import numpy as np
import pytest
from scipy import stats

from bayespot.foci.model.draws import MOVE_NAMES
from bayespot.foci.model.posterior import compute_log_posterior
from bayespot.foci.model.state import get_active_slots
from bayespot.foci.sampling.moves.allocation import update_labels
from bayespot.foci.sampling.sweep import run_sweeps
from bayespot.mcmc.move_statistics import ACCEPTED, SKIPPED, allocate_outcome_counts
from reference_models import foci_toy as toy

MAX_Z_SCORE = 4.0


def compute_test_statistics(state):
    ndim, slots = state.priors.ndim, get_active_slots(state)
    log_sds = np.log(np.einsum("kii->ki", state.covariance_cholesky[slots])[:, :ndim])
    shifts, total_weight = state.group_shifts[state.study_groups], 1 + state.weight[slots].sum()
    return [
        len(slots),
        len(slots) == 0,
        1 / total_weight,
        np.log(state.weight[slots]).sum(),
        (state.centre[slots] ** 2).sum(),
        (log_sds[:, 0] + 0.7).sum(),
        (log_sds[:, -1] + 0.7).sum(),
        ((log_sds + 0.7) ** 2).sum(),
        abs(state.base_cholesky[slots, 1, 0]).sum(),
        (state.dp_concentration[slots] - 2.5).sum(),
        (state.stick_weights[slots, 0] - 0.35).sum(),
        ((state.atoms[slots, :-1, :ndim] ** 2) - 0.5).sum(),
        state.stratum_weights[0],
        state.offspring_weight[0] / (state.offspring_weight[0] + total_weight),
        state.group_count[0],
        state.shift_concentration[0],
        (shifts**2).sum(),
        shifts[0] @ shifts[1],
        state.noise_sd[0],
        compute_log_posterior(state),  # the only statistic that depends on the foci
        ((state.mean[slots] - state.centre[slots]) ** 2).sum(),
    ]


def make_toy_sampler(ndim, preset="default"):
    """Return a state with five foci, a birth proposal and a seeded generator."""
    rng = np.random.default_rng(ndim)
    priors = toy.make_toy_priors(ndim, **toy.PRESET_OVERRIDES[preset])
    state = toy.make_toy_state(
        priors,
        focus_count=5,
        study_count=3,
        offspring_candidate_count=2 if ndim == 3 else 0,
        noise_prior=toy.NOISE_PRIOR if preset == "paper" else None,
    )
    return state, toy.make_toy_birth_proposal(priors, rng), rng


def run_geweke_test(apply_step, ndim, run_count, step_count=4, preset="default", min_varying=8):
    """Return the largest z-score of the statistics' changes over runs from the joint prior.

    Alternating `apply_step(state, birth_proposal, rng)` with new foci must leave the parameters'
    distribution invariant. At least `min_varying` statistics must change.
    """
    state, birth_proposal, rng = make_toy_sampler(ndim, preset)
    changes = []
    for _ in range(run_count):
        toy.sample_parameters(state, rng)
        toy.sample_foci(state, rng)
        initial = compute_test_statistics(state)
        apply_step(state, birth_proposal, rng)
        for _ in range(step_count - 1):
            toy.sample_foci(state, rng)
            apply_step(state, birth_proposal, rng)
        changes.append(np.subtract(compute_test_statistics(state), initial, dtype=float))
    changes = np.array(changes)
    varying = changes[:, changes.std(axis=0) > 1e-9]
    assert varying.shape[1] >= min_varying
    return abs(varying.mean(axis=0) / stats.sem(varying)).max()


def count_sweep_outcomes(state, birth_proposal, rng, jump_count, sweep_count):
    """Run sweeps on a state whose labels are up to date, and return the (move, outcome) counts."""
    outcome_counts = allocate_outcome_counts(len(MOVE_NAMES))
    noise_prior = toy.get_noise_prior(state)
    run_sweeps(state, noise_prior, birth_proposal, jump_count, sweep_count, outcome_counts, rng)
    return outcome_counts


def apply_sweeps(state, birth_proposal, rng):
    update_labels(state, rng)
    count_sweep_outcomes(state, birth_proposal, rng, jump_count=2, sweep_count=3)


def check_move_results(apply_move, get_parameter):
    """Assert that a move's results agree with its effect on `get_parameter(state)`.

    Return the component counts at which the move was skipped.
    """
    state, birth_proposal, rng = make_toy_sampler(ndim=2)
    proposal_results, skipped_counts = [], set()
    for _ in range(100):
        toy.sample_parameters(state, rng)
        toy.sample_foci(state, rng)
        for _ in range(20):
            initial = get_parameter(state)
            result = apply_move(state, birth_proposal, rng)
            assert (result.outcome == ACCEPTED) == (get_parameter(state) != initial)
            if result.outcome == SKIPPED:
                assert result.log_ratio == -np.inf
                skipped_counts.add(state.component_count[0])
            else:
                proposal_results.append(result)
    outcomes, log_ratios = np.array(proposal_results).T
    is_accepted = outcomes == ACCEPTED
    assert 0.02 < is_accepted.mean() < 0.98 and is_accepted[log_ratios >= 0].all()
    assert is_accepted.mean() == pytest.approx(np.exp(np.minimum(log_ratios, 0)).mean(), abs=0.03)
    return skipped_counts
