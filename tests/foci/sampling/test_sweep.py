from collections import Counter

import numpy as np
import pytest

from bayespot.foci.model.draws import BIRTH_DEATH, SPLIT_MERGE, SUBCLUSTERS
from bayespot.foci.sampling.moves.allocation import update_labels
from bayespot.mcmc.move_statistics import ACCEPTED
from reference_models import foci_toy as toy
from tests.foci.sampling.enumeration import (
    POINTS,
    PRIORS,
    compute_partition_probabilities,
    to_partition,
)
from tests.foci.sampling.harness import (
    MAX_Z_SCORE,
    apply_sweeps,
    count_sweep_outcomes,
    make_toy_sampler,
    run_geweke_test,
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "ndim", "run_count"),
    [
        ("default", 2, 2500),
        ("default", 3, 2500),
        ("paper", 2, 2000),
        ("paper", 3, 2000),
        ("normal", 3, 2000),
    ],
)
def test_sweeps_pass_geweke_test(preset, ndim, run_count):
    assert run_geweke_test(apply_sweeps, ndim, run_count, preset=preset) < MAX_Z_SCORE


def test_partition_frequencies_match_exact_enumeration():
    rng, draw_count = np.random.default_rng(0), 40_000
    state = toy.make_toy_state(PRIORS, focus_count=len(POINTS), study_count=1)
    birth_proposal = toy.make_toy_birth_proposal(PRIORS, rng)
    toy.set_foci(state, POINTS)
    update_labels(state, rng)
    frequencies = Counter()
    for _ in range(draw_count):
        count_sweep_outcomes(state, birth_proposal, rng, jump_count=3, sweep_count=2)
        frequencies[to_partition(state.component_labels.tolist())] += 1
    probabilities = compute_partition_probabilities(state)
    expected = draw_count * np.array(list(probabilities.values()))
    observed = np.array([frequencies[partition] for partition in probabilities])
    is_frequent = expected > 20
    assert is_frequent.sum() > 100
    # The reduced chi-squared would be 1 for independent draws; these are slightly autocorrelated.
    assert ((observed - expected) ** 2 / expected)[is_frequent].mean() < 1.5


def test_accepted_jump_counts_account_for_change_in_component_count():
    """Each accepted jump changes the count by 1 or -1."""
    state, birth_proposal, rng = make_toy_sampler(ndim=2)
    toy.sample_foci(state, rng)
    update_labels(state, rng)
    component_counts, outcome_counts = [0], []
    for _ in range(1000):
        outcome_counts.append(
            count_sweep_outcomes(state, birth_proposal, rng, jump_count=1, sweep_count=1)
        )
        component_counts.append(state.component_count[0])
    accepted_counts = np.array(outcome_counts)[..., ACCEPTED]
    excess = accepted_counts[:, [BIRTH_DEATH, SPLIT_MERGE]].sum(1) - abs(np.diff(component_counts))
    assert set(excess) == {0, 2}
    assert accepted_counts[:, [BIRTH_DEATH, SPLIT_MERGE, SUBCLUSTERS]].any(axis=0).all()
