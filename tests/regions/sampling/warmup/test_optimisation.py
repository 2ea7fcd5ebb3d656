import numpy as np
import pytest
from scipy import optimize, stats

from bayespot.regions.model.parameters import compute_radius, constrain_field
from bayespot.regions.model.posterior import compute_log_posterior, set_regions
from bayespot.regions.sampling.warmup.optimisation import (
    compute_log_laplace_volume,
    estimate_field_derivatives,
    optimise_background,
    optimise_region,
)
from tests.regions.sampling.phantoms import NOISE_SD, Ball, make_phantom, make_regions


def test_optimise_region_reaches_posterior_maximum_at_true_boundary():
    ball = Ball((14, 16), radius=6)
    toy = make_phantom([ball])
    assert set_regions(toy.posterior, make_regions(toy, [Ball((15.5, 15), radius=5, contrast=1.5)]))
    precision = optimise_region(toy.posterior, slot=0, max_iterations=25)
    (region,), lp = toy.regions, compute_log_posterior(toy.posterior)
    assert region[toy.centre_slice] == pytest.approx(ball.centre, abs=0.2)
    assert compute_radius(toy.model.priors, region) == pytest.approx(ball.radius, abs=0.2)
    assert np.linalg.eigvalsh(precision).min() > 0

    def compute_loss(candidate):
        is_allowed = set_regions(toy.posterior, [candidate])
        return -compute_log_posterior(toy.posterior) if is_allowed else 1e9

    assert lp == pytest.approx(-optimize.minimize(compute_loss, region).fun, abs=0.3)


def test_optimise_background_recovers_true_level_and_noise_sd():
    toy = make_phantom([], level=1.5)
    optimise_background(toy.posterior)
    field = constrain_field(toy.model.priors, toy.field)
    assert field.level == pytest.approx(1.5, abs=0.05)
    assert field.noise_sd == pytest.approx(NOISE_SD, rel=0.1)


def test_field_derivatives_without_data_are_those_of_standard_normal_prior():
    toy = make_phantom([])
    toy.sample_prior_state()
    toy.posterior.inverse_temperature[0] = 0
    initial_field = toy.field.copy()
    gradient, precision = estimate_field_derivatives(toy.posterior)
    np.testing.assert_allclose(gradient, -initial_field, atol=1e-6)
    np.testing.assert_allclose(precision, np.eye(len(gradient)), atol=1e-6)
    np.testing.assert_array_equal(toy.field, initial_field)


def test_laplace_volume_is_reciprocal_of_gaussian_peak_density():
    precision = np.array([[4.0, 1.0], [1.0, 2.0]])
    log_peak_density = stats.multivariate_normal(cov=np.linalg.inv(precision)).logpdf([0, 0])
    assert compute_log_laplace_volume(precision) == pytest.approx(-log_peak_density)
