import numpy as np
import pytest
from scipy import stats

from bayespot.foci.model.within_study import OFFSPRING_SDS_MM, compute_offspring_density


def test_exactly_one_of_two_foci_in_a_study_has_offspring_density():
    points = np.array([[0.0, 0, 0], [1, 1, 1], [3, 4, 0]])
    density = compute_offspring_density(points, study_indices=np.array([0, 1, 0]))
    expected = np.mean(
        [stats.multivariate_normal.pdf(points[2], cov=sd**2 * np.eye(3)) for sd in OFFSPRING_SDS_MM]
    )
    assert density[1] == 0 and sorted(density[[0, 2]]) == pytest.approx([0, expected])


def test_offspring_density_is_independent_of_row_order():
    rng = np.random.default_rng(0)
    points, study_indices = rng.normal(0, 10, (600, 3)), rng.integers(0, 2, 600)
    order = rng.permutation(600)
    density = compute_offspring_density(points, study_indices)
    permuted_density = compute_offspring_density(points[order], study_indices[order])
    np.testing.assert_allclose(permuted_density, density[order])
    assert (density == 0).sum() == 2
