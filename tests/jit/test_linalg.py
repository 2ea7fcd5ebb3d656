"""The small dense routines, compared with NumPy's."""

import numpy as np
import pytest

from bayespot.jit.linalg import (
    factorise_cholesky,
    multiply_upper_triangular,
    solve_lower_triangular,
    solve_upper_triangular,
)


@pytest.mark.parametrize("size", [1, 4, 25])
def test_cholesky_products_and_solves_match_numpy(size):
    rng = np.random.default_rng(size)
    square_root, vector = rng.standard_normal((size, size + 3)), rng.standard_normal(size)
    factor = square_root @ square_root.T
    expected_factor = np.linalg.cholesky(factor)
    factorise_cholesky(factor, size)  # leaves the upper triangle, which the routines must not read
    for routine, expected in (
        (multiply_upper_triangular, expected_factor.T @ vector),
        (solve_upper_triangular, np.linalg.solve(expected_factor.T, vector)),
        (solve_lower_triangular, np.linalg.solve(expected_factor, vector)),
    ):
        actual = vector.copy()
        routine(factor, actual)
        np.testing.assert_allclose(actual, expected, rtol=1e-8)
