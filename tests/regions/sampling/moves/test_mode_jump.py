from types import SimpleNamespace

import numpy as np
import pytest

from bayespot.regions.sampling.moves import mode_jump
from reference_models.regions_toy import Toy
from tests.regions.sampling.invariance import MAX_Z_SCORE, compute_max_z_score, repeat_active_slots


@pytest.mark.slow
@pytest.mark.parametrize("omitted_term", ["jacobian", "hastings_ratio"])
def test_invariance_test_detects_mode_jump_with_omitted_term(monkeypatch, omitted_term):
    toy = Toy(np.random.default_rng(13))
    mixture = toy.tuning.proposal_mixture
    mixture.precision_factors[1:3] *= 1.2  # so that the Jacobian is far from 1

    def apply_mode_jumps():
        for slot in repeat_active_slots(toy, 12):
            mode_jump.jump_between_modes.py_func(toy.posterior, mixture, slot, toy.rng)

    options = {"has_data": False, "replicate_count": 2000}
    assert compute_max_z_score(toy, apply_mode_jumps, **options) < MAX_Z_SCORE
    if omitted_term == "jacobian":
        rescale_offset = mode_jump._rescale_offset
        monkeypatch.setattr(mode_jump, "_rescale_offset", lambda *args: 0 * rescale_offset(*args))
    else:
        monkeypatch.setattr(mode_jump, "math", SimpleNamespace(log=lambda _: 0.0))
    assert compute_max_z_score(toy, apply_mode_jumps, **options) > MAX_Z_SCORE
