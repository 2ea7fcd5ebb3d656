from functools import partial

import numpy as np
import pytest

from bayespot.foci.sampling.moves import split_merge
from bayespot.foci.sampling.moves.split_merge import attempt_split_or_merge
from tests.foci.sampling.harness import MAX_Z_SCORE, check_move_results, run_geweke_test


def apply_moves(state, birth_proposal, rng, move=attempt_split_or_merge):
    for _ in range(10):
        move(state, rng)


@pytest.mark.slow
@pytest.mark.parametrize("ndim", [2, 3])
def test_split_merge_passes_geweke_test(ndim):
    assert run_geweke_test(apply_moves, ndim, run_count=2500) < MAX_Z_SCORE


@pytest.mark.slow
def test_geweke_test_detects_wrong_jacobian(monkeypatch):
    compute_log_density = split_merge.compute_log_split_density

    def compute_wrong_log_density(state, parent, first, second):
        return compute_log_density(state, parent, first, second) + np.log(state.weight[parent])

    apply_step = partial(apply_moves, move=attempt_split_or_merge.py_func)
    assert run_geweke_test(apply_step, ndim=2, run_count=500) < MAX_Z_SCORE
    monkeypatch.setattr(split_merge, "compute_log_split_density", compute_wrong_log_density)
    assert run_geweke_test(apply_step, ndim=2, run_count=500) > MAX_Z_SCORE


def test_move_is_accepted_exactly_when_component_count_changes():
    skipped_counts = check_move_results(
        lambda state, _, rng: attempt_split_or_merge(state, rng),
        lambda state: state.component_count[0],
    )
    assert skipped_counts == {0, 1, 4}  # the toy model has at most 4 components
