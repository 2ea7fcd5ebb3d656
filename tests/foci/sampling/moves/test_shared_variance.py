import numpy as np
import pytest
from scipy import stats

from bayespot.foci.model.draws import MOVE_NAMES
from bayespot.foci.model.state import recompute_intensity
from bayespot.foci.sampling.moves import conjugate
from bayespot.foci.sampling.moves.allocation import update_labels
from bayespot.foci.sampling.moves.shared_variance import (
    _marginalise_centre,
    update_isotropic_base,
    update_shared_variance,
)
from bayespot.mcmc.move_statistics import allocate_outcome_counts
from reference_models import foci_toy as toy
from tests.foci.sampling.harness import MAX_Z_SCORE, run_geweke_test


def update_variance_with_zero_sums(state, noise_prior, counts, sums, scatter, rng):
    update_shared_variance(state, noise_prior, counts, 0 * sums, scatter, rng)


def update_base_with_tripled_counts(state, slot, counts, sums, rng):
    return update_isotropic_base(state, slot, 3 * counts, 3 * sums, rng)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function_name", "replacement", "is_correct"),
    [
        ("update_shared_variance", update_shared_variance, True),
        ("update_shared_variance", update_variance_with_zero_sums, False),
        ("update_isotropic_base", update_base_with_tripled_counts, False),
    ],
)
def test_geweke_test_detects_wrong_updates(function_name, replacement, is_correct, monkeypatch):
    def apply_step(state, birth_proposal, rng):
        update_labels(state, rng)
        outcome_counts = allocate_outcome_counts(len(MOVE_NAMES))
        conjugate.update_components.py_func(state, toy.NOISE_PRIOR, outcome_counts, rng)
        recompute_intensity(state)

    monkeypatch.setattr(conjugate, function_name, replacement)
    # With one step, the log posterior is compared on the same foci.
    z_score = run_geweke_test(apply_step, ndim=3, run_count=1500, step_count=1, preset="paper")
    assert (z_score < MAX_Z_SCORE) == is_correct


@pytest.mark.slow
def test_marginal_likelihood_of_base_variance_matches_multivariate_normal():
    """A normal prior on the centre with variance 1e6 approximates the uniform prior."""
    points, noise_sd = np.random.default_rng(0).normal(2, 1, (6, 3)), 0.5
    indicators = np.eye(4)[[0, 0, 0, 2, 3, 3]]  # (focus, atom)
    counts, sums = indicators.sum(axis=0), indicators.T @ points
    actual, expected = [], []
    for base_variance in (0.01, 0.3, 4.0):
        actual.append(_marginalise_centre(3, base_variance, noise_sd, counts, sums)[0])
        covariance = 1e6 + base_variance * indicators @ indicators.T + noise_sd**2 * np.eye(6)
        expected.append(stats.multivariate_normal.logpdf(points.T, cov=covariance).sum())
    np.testing.assert_allclose(np.diff(actual), np.diff(expected), atol=1e-3)
