import numpy as np
import pytest

from bayespot.foci.model.intensity import find_sort_order
from bayespot.foci.model.state import Model, get_active_slots, make_state
from bayespot.foci.sampling.moves.allocation import update_labels
from bayespot.foci.sampling.moves.birth_death import attempt_birth_or_death
from bayespot.foci.sampling.moves.split_merge import attempt_split_or_merge
from bayespot.foci.sampling.moves.subclusters import update_subclusters
from bayespot.mcmc.move_statistics import ACCEPTED
from reference_models import foci_toy as toy
from tests.foci.sampling.harness import count_sweep_outcomes


@pytest.mark.parametrize("ndim", [2, 3])
def test_incrementally_updated_intensity_equals_exact_intensity(ndim):
    rng, focus_count, study_count = np.random.default_rng(ndim), 300, 7
    priors = toy.make_toy_priors(
        ndim, intensity_cutoff=1e-7, wishart_scales=np.array([0.03, 0.3]), max_components=8
    )
    points = np.zeros((focus_count, 3))
    points[:, :ndim] = rng.uniform(-1, 1, (5, ndim)).repeat(focus_count // 5, axis=0)
    points[:, :ndim] += rng.normal(0, 0.1, (focus_count, ndim))
    model = Model(
        priors=priors,
        points=points[find_sort_order(points)],
        study_indices=np.arange(focus_count) % study_count,
        stratum_indices=np.arange(focus_count) % 2,
        stratum_density=np.full(focus_count, 0.1),
        offspring_density=rng.random(focus_count) / 10,
        offspring_candidate_count=focus_count - study_count,
        study_count=study_count,
    )
    state, birth_proposal = make_state(model), toy.make_toy_birth_proposal(priors, rng)
    update_labels(state, rng)
    # This draws the shifts but adds no component, so that many of the later jumps are accepted.
    count_sweep_outcomes(state, birth_proposal, rng, jump_count=0, sweep_count=1)
    accepted_count, min_neighbour_count = 0, focus_count
    for _ in range(3000):
        accepted_count += attempt_birth_or_death(state, birth_proposal, rng).outcome == ACCEPTED
        accepted_count += attempt_split_or_merge(state, rng).outcome == ACCEPTED
        update_subclusters(state, rng)
        neighbour_counts = state.neighbour_count[get_active_slots(state)]
        min_neighbour_count = neighbour_counts.min(initial=min_neighbour_count)
    assert accepted_count > 5 and min_neighbour_count < 250
    np.testing.assert_allclose(state.intensity, toy.compute_exact_intensity(state), rtol=1e-4)
