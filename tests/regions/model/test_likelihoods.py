import numpy as np
import pytest
from scipy.stats import multivariate_normal

from bayespot.regions.model.derivatives import fill_gradient
from bayespot.regions.model.parameters import constrain_field
from bayespot.regions.model.posterior import commit_or_rollback, compute_log_posterior_change
from bayespot.regions.model.state import CURRENT, put_region
from bayespot.regions.sampling.sweep import PIECEWISE_SCHEDULES, SOFT_SCHEDULES
from reference_models import regions_density as reference
from reference_models.regions_toy import Toy

both_likelihoods = pytest.mark.parametrize("piecewise", [False, True], ids=["soft", "piecewise"])
both_layouts = pytest.mark.parametrize("scattered", [False, True], ids=["lattice", "scattered"])
both_dimensions = pytest.mark.parametrize("shape", [(14, 12), (4, 7, 6)], ids=["plane", "volume"])


@both_likelihoods
@both_layouts
@both_dimensions
def test_incremental_likelihood_equals_full_recomputation(piecewise, scattered, shape):
    toy = Toy(np.random.default_rng(1), shape, scattered, piecewise=piecewise)
    counts = set()
    for stage in range(100):
        # A field move recomputes every term, and would hide a stale one.
        schedule = (PIECEWISE_SCHEDULES if piecewise else SOFT_SCHEDULES)[len(shape)]
        toy.run_sweeps(schedule._replace(background_pcn_count=stage % 2), 10)
        expected = reference.compute_log_likelihood(toy.model, toy.regions, toy.field)
        assert toy.posterior.log_likelihood[CURRENT] == pytest.approx(expected, abs=1e-7)
        counts.add(len(toy.regions))
    assert len(counts) >= 3


@both_likelihoods
@both_layouts
@pytest.mark.parametrize("shape", [(4, 5), (2, 2, 3)], ids=["plane", "volume"])
@pytest.mark.parametrize(
    ("neighbours", "kernel"),
    [(50, "exponential"), (50, "matern32"), ("all", "matern52"), ("all", "wendland")],
)
def test_vecchia_with_all_neighbours_equals_dense_cholesky(
    piecewise, scattered, shape, neighbours, kernel
):
    options = {
        "neighbours": neighbours,
        "kernel": kernel,
        "min_edge_discrepancy_sd": 0.0,
        "max_edge_discrepancy_sd": 0.0,
        "min_regions": 1,
    }
    toy = Toy(np.random.default_rng(2), shape, scattered, piecewise=piecewise, **options)
    for _ in range(20):
        toy.sample_prior_state()
        field = constrain_field(toy.model.priors, toy.field)
        signal, sd, nugget, owner = reference.compute_marginals(toy.model, toy.regions, field)
        covariance = reference.compute_correlation(toy.model, field, nugget, owner) * np.outer(
            sd, sd
        )
        dense = multivariate_normal(field.level + signal, covariance).logpdf(toy.model.values)
        assert toy.posterior.log_likelihood[CURRENT] == pytest.approx(dense, abs=1e-7)


@both_likelihoods
def test_incremental_exact_likelihood_equals_full_recomputation(piecewise):
    toy = Toy(np.random.default_rng(4), neighbours="all", piecewise=piecewise, basis=("spline",))
    for stage in range(10):
        schedule = (PIECEWISE_SCHEDULES if piecewise else SOFT_SCHEDULES)[2]
        toy.run_sweeps(schedule._replace(background_pcn_count=stage % 2), 3)
        expected = reference.compute_log_likelihood(toy.model, toy.regions, toy.field)
        assert toy.posterior.log_likelihood[CURRENT] == pytest.approx(expected, abs=1e-7)


@both_layouts
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((14, 12), {}),
        ((4, 7, 6), {}),
        ((4, 7, 6), {"basis": ("fourier", 8)}),
        ((14, 12), {"basis": ("fourier", 1)}),
        ((14, 12), {"basis": ("spline", 6)}),
        ((14, 12), {"basis": ("wavelet", 15), "neighbours": "all"}),
    ],
)
def test_gradient_matches_finite_differences(scattered, shape, options):
    toy = Toy(np.random.default_rng(3), shape, scattered, min_regions=2, **options)
    posterior = toy.posterior

    def compute_change_and_gradient(region):
        gradient = np.empty(len(region))
        put_region(posterior.state, 0, region)
        change = compute_log_posterior_change(posterior, True)
        fill_gradient(posterior, 0, gradient)
        commit_or_rollback(posterior, False)
        return change, gradient

    for _ in range(10):
        toy.sample_prior_state()
        region = toy.regions[0]
        differences = [
            (
                compute_change_and_gradient(region + step)[0]
                - compute_change_and_gradient(region - step)[0]
            )
            / 2e-6
            for step in 1e-6 * np.eye(len(region))
        ]
        np.testing.assert_allclose(compute_change_and_gradient(region)[1], differences, 1e-4, 1e-5)
