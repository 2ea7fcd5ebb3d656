from functools import partial

import pytest

from bayespot.foci.sampling.moves import birth_death
from bayespot.foci.sampling.moves.birth_death import attempt_birth_or_death
from tests.foci.sampling.harness import MAX_Z_SCORE, check_move_results, run_geweke_test


def apply_moves(state, birth_proposal, rng, move=attempt_birth_or_death):
    for _ in range(10):
        move(state, birth_proposal, rng)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "ndim", "run_count"),
    [("default", 2, 2500), ("default", 3, 2500), ("paper", 3, 2000)],
)
def test_birth_death_passes_geweke_test(preset, ndim, run_count):
    assert run_geweke_test(apply_moves, ndim, run_count, preset=preset) < MAX_Z_SCORE


@pytest.mark.slow
def test_geweke_test_detects_wrong_birth_ratio_in_paper_model(monkeypatch):
    compute_log_ratio = birth_death._compute_log_birth_ratio
    monkeypatch.setattr(
        birth_death, "_compute_log_birth_ratio", lambda *args: compute_log_ratio(*args) + 0.5
    )
    apply_step = partial(apply_moves, move=attempt_birth_or_death.py_func)
    assert run_geweke_test(apply_step, ndim=3, run_count=500, preset="paper") > MAX_Z_SCORE


def test_move_is_accepted_exactly_when_component_count_changes():
    skipped_counts = check_move_results(
        attempt_birth_or_death, lambda state: state.component_count[0]
    )
    assert skipped_counts == {0, 4}  # the toy model has at most 4 components
