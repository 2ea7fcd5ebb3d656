import numpy as np
import pytest

from bayespot.regions.geometry.sites import index_sites
from bayespot.regions.model.parameters import CONTRAST, RADIUS, constrain_region_parameters
from bayespot.regions.sampling.warmup.initialisation import (
    find_bright_patches,
    find_inscribed_ball,
    fit_region_to_hull,
)
from tests.regions.sampling.phantoms import TWO_BALLS, compute_depths, compute_dice, make_phantom


def test_bright_patches_include_each_true_region_with_most_significant_first():
    toy = make_phantom(TWO_BALLS)
    patches = find_bright_patches(toy.geometry, toy.model.values, max_count=5, rng=toy.rng)
    assert len(patches) <= 5
    assert compute_dice(toy, TWO_BALLS[0], patches[0]) > 0.8
    assert max(compute_dice(toy, TWO_BALLS[1], patch) for patch in patches) > 0.8


def test_region_fitted_to_ring_is_enclosing_disc():
    toy, ball = make_phantom([]), TWO_BALLS[0]
    depths = compute_depths(toy, ball)
    region = fit_region_to_hull(toy.geometry, np.flatnonzero((depths > 0) & (depths < 2)), 2.0)
    parameters = constrain_region_parameters(toy.model.priors, region[None])[:, 0]
    assert region[toy.centre_slice] == pytest.approx(ball.centre, abs=0.3)
    assert parameters[RADIUS] == pytest.approx(ball.radius, abs=0.5)
    assert parameters[CONTRAST] == pytest.approx(2.0)


@pytest.mark.parametrize("ndim", [2, 3])
def test_inscribed_ball_avoids_hole_in_patch(ndim):
    points = np.argwhere(np.ones((30,) * ndim)).astype(float)
    sites, _ = index_sites(points, np.ones(len(points)), np.ones(ndim))
    positions = sites.positions[:, -ndim:]
    offsets = positions - positions.mean(axis=0)
    is_in_patch = (np.linalg.norm(offsets, axis=1) < 14) & (np.linalg.norm(offsets - 3, axis=1) > 5)
    ball = offsets[find_inscribed_ball(sites, np.flatnonzero(is_in_patch))]
    radius = np.linalg.norm(ball - ball.mean(axis=0), axis=1).max()
    assert radius == pytest.approx((14 + 3 * ndim**0.5 - 5) / 2, abs=0.8)
    assert (ball.mean(axis=0) < 0).all()
