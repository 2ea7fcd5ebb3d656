import numpy as np

from bayespot.mcmc.intervals import compute_interval, summarise_draws


def test_quantiles_of_normal_draws_ignore_nan():
    draws = np.random.default_rng(0).normal([0, 10], [1, 2], (100_000, 2))
    draws[::2, 1] = np.nan
    expected = np.array([[0, -1.96, 1.96], [10, 6.08, 13.92]])
    np.testing.assert_allclose(summarise_draws(draws), expected, atol=0.06)
    np.testing.assert_allclose(compute_interval(draws), expected[:, 1:].T, atol=0.06)


def test_interval_keeps_its_axes_without_any_cluster():
    assert compute_interval(np.empty((50, 0, 3))).shape == (2, 0, 3)
