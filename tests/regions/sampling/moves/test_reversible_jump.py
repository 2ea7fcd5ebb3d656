from types import SimpleNamespace

import numpy as np
import pytest

from bayespot.regions.sampling.moves import reversible_jump
from reference_models.regions_toy import SHAPES, Toy
from tests.regions.sampling.invariance import (
    MAX_Z_SCORE,
    SINGLE_MOVE_SCHEDULES,
    compute_max_z_score,
    parametrise_control,
)


@parametrise_control
@pytest.mark.parametrize("move_name", ["birth_death", "split_merge"])
def test_invariance_test_detects_jacobian_wrong_by_factor_of_two(
    ndim, piecewise, has_data, move_name
):
    toy = Toy(np.random.default_rng(8), SHAPES[ndim], piecewise=piecewise)
    z_score = compute_max_z_score(
        toy,
        lambda: toy.run_sweeps(SINGLE_MOVE_SCHEDULES[move_name], 3),
        has_data=has_data,
        count_penalty_error=np.log(2),
    )
    assert z_score > MAX_Z_SCORE


@pytest.mark.slow
def test_invariance_test_detects_replacement_without_move_probability_ratio(monkeypatch):
    toy = Toy(np.random.default_rng(12))

    def replace_regions():
        for _ in range(12):
            reversible_jump.exchange_regions.py_func(
                toy.posterior, toy.tuning.proposal_mixture, reversible_jump.REPLACE_SIZES, toy.rng
            )

    assert compute_max_z_score(toy, replace_regions, has_data=False) < MAX_Z_SCORE
    # That ratio is the only argument of `math.log` in the module.
    monkeypatch.setattr(reversible_jump, "math", SimpleNamespace(log=lambda _: 0.0, inf=np.inf))
    assert compute_max_z_score(toy, replace_regions, has_data=False) > MAX_Z_SCORE
