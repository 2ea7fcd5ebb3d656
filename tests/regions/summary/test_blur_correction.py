"""The correction is compared with the shrinkage of balls that SciPy blurs."""

import numpy as np
import pytest
from scipy import ndimage, special

from bayespot.regions.model.parameters import RADIUS, WIDTH, constrain_region_parameters
from bayespot.regions.sampling.draws import Draws
from bayespot.regions.summary.blur_correction import correct_blur
from tests.regions.discs import make_disc, make_toy

DRAW_COUNT = 2000
SHAPES = {2: (30, 30), 3: (6, 6, 6)}


def measure_blurred_ball(ndim, radius, blur_sd, step=0.2):
    """Return the half-height radius of a blurred ball, and the width of the ramp that fits it."""
    axis = np.arange(-60, 61) * step
    distances = np.sqrt(sum(x**2 for x in np.meshgrid(*[axis] * ndim, sparse=True)))
    ball = np.clip(0.5 + (radius - distances) / step, 0, 1)
    profile = ndimage.gaussian_filter(ball, blur_sd / step)[(60,) * (ndim - 1)][60:]
    half_height_radius = np.interp(0.5, profile[::-1], axis[60:][::-1])
    widths = np.linspace(1, 10, 400)[:, None]
    ramps = np.clip(0.5 + (half_height_radius - axis[60:]) / widths, 0, 1)
    errors = ((3 * ramps**2 - 2 * ramps**3 - profile) ** 2).sum(axis=1)
    return half_height_radius, widths[errors.argmin(), 0]


def sample_corrected_radii(ndim, radius, widths, **priors):
    """Return (draw, region) radii, for regions of this radius with each of these edge widths."""
    toy = make_toy(SHAPES[ndim], **priors)
    priors, count = toy.model.priors, len(widths)
    regions = np.tile(make_disc(toy, 3, radius), (DRAW_COUNT, count, 1))
    max_width = priors.max_relative_edge_width * radius
    fractions = np.log(np.divide(widths, priors.min_edge_width))
    regions[..., WIDTH] = special.logit(fractions / np.log(max_width / priors.min_edge_width)) / 1.7
    sizes, counts = np.zeros((DRAW_COUNT, count)), np.full(DRAW_COUNT, count)
    draws = Draws(None, None, regions, sizes, counts, None)
    corrected = correct_blur(toy.geometry, draws, toy.rng).regions.reshape(DRAW_COUNT * count, -1)
    return constrain_region_parameters(priors, corrected)[RADIUS].reshape(DRAW_COUNT, count)


@pytest.mark.parametrize(("ndim", "radius", "blur_sd"), [(2, 6, 1.5), (3, 6, 1.0), (3, 5, 1.2)])
def test_correction_restores_radius_of_blurred_ball(ndim, radius, blur_sd):
    fitted_radius, width = measure_blurred_ball(ndim, radius, blur_sd)
    shrinkage = radius - fitted_radius
    radii = sample_corrected_radii(ndim, fitted_radius, [width])
    assert shrinkage > 0.15
    assert radii.mean() == pytest.approx(radius, abs=shrinkage / 4)
    assert np.quantile(radii, 0.25) < radius < np.quantile(radii, 0.75)


def test_sharpest_edge_in_a_draw_bounds_the_blur():
    alone = sample_corrected_radii(2, 6, [8])[:, 0].mean() - 6
    beside_sharp_edge = sample_corrected_radii(2, 6, [8, 1.5])[:, 0].mean() - 6
    assert beside_sharp_edge < alone / 10


def test_sharp_edge_gets_a_small_error_in_both_directions():
    low, high = np.quantile(sample_corrected_radii(2, 6, [1.01]) - 6, (0.025, 0.975))
    assert -0.5 < low < -0.05 and 0.05 < high < 0.5  # under half a cell


def test_radius_stays_above_its_minimum():
    assert sample_corrected_radii(2, 1.01, [1.01]).min() > 1


def test_piecewise_radius_is_unchanged():
    assert sample_corrected_radii(2, 6, [8], piecewise=True) == pytest.approx(6)
