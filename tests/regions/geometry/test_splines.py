import numpy as np

from bayespot.regions.geometry.basis import make_basis
from bayespot.regions.geometry.splines import evaluate_b_splines


def test_splines_are_cubic_between_knots():
    series = make_basis(2, "spline", 4).splines
    values = evaluate_b_splines(9, np.linspace(0, 2 * np.pi / 9, 8)) @ series
    assert series.shape == (9, 6) and np.abs(np.diff(values, 4, axis=0)).max() < 1e-12
    assert np.linalg.matrix_rank(make_basis(2, "spline", 4).table) == 8


def test_wavelets_are_orthogonal_local_and_rotated_copies():
    values = (
        evaluate_b_splines(32, np.arange(512) * 2 * np.pi / 512)
        @ make_basis(2, "wavelet", 15).splines
    )
    np.testing.assert_allclose(values.T @ values / 256, np.eye(1 + 4 + 8 + 16), atol=1e-9)
    np.testing.assert_allclose(np.roll(values[:, -2], 32), values[:, -1], atol=1e-9)
    assert np.sort(values[:, -1] ** 2)[-128:].sum() > 0.95 * 256
