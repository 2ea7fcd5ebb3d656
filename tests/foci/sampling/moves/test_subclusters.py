import pytest

from bayespot.foci.model.state import get_active_slots
from bayespot.foci.sampling.moves.subclusters import update_subclusters
from tests.foci.sampling.harness import MAX_Z_SCORE, check_move_results, run_geweke_test


def apply_moves(state, birth_proposal, rng):
    for _ in range(10):
        update_subclusters(state, rng)


@pytest.mark.slow
@pytest.mark.parametrize("ndim", [2, 3])
def test_subcluster_update_passes_geweke_test(ndim):
    """The move preserves the count, weights and moments, so fewer statistics vary."""
    assert run_geweke_test(apply_moves, ndim, run_count=2500, min_varying=7) < MAX_Z_SCORE


def test_move_is_accepted_exactly_when_stick_weights_change():
    skipped_counts = check_move_results(
        lambda state, _, rng: update_subclusters(state, rng),
        lambda state: state.stick_weights[get_active_slots(state)].tolist(),
    )
    assert skipped_counts == {0}
