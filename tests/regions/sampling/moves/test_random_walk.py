import numpy as np

from bayespot.regions.model.state import copy_current_region
from bayespot.regions.sampling.moves.metropolis_step import apply_metropolis_step
from bayespot.regions.sampling.moves.random_walk import perturb_boundary
from reference_models.regions_toy import SHAPES, Toy
from tests.regions.sampling.invariance import (
    MAX_Z_SCORE,
    compute_max_z_score,
    parametrise_control,
    repeat_active_slots,
)


@parametrise_control
def test_invariance_test_detects_boundary_walk_without_jacobian(ndim, piecewise, has_data):
    toy = Toy(np.random.default_rng(7), SHAPES[ndim], piecewise=piecewise)

    def update_boundaries():
        for slot in repeat_active_slots(toy, 12):
            region = copy_current_region(toy.posterior.state, slot)
            if perturb_boundary(toy.posterior, region, step_size=1.0, rng=toy.rng) > -np.inf:
                apply_metropolis_step(toy.posterior, slot, region, log_correction=0.0, rng=toy.rng)

    assert compute_max_z_score(toy, update_boundaries, has_data=has_data) > MAX_Z_SCORE
