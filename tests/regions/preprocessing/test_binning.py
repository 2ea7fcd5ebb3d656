import numpy as np
import pytest
from scipy import ndimage

from bayespot.regions.preprocessing import binning


def bin_image(image, spacing=None, coarsening=1.0):
    return binning.bin_image(image, np.array(spacing or [1.0] * image.ndim), coarsening)


def test_white_noise_is_not_binned():
    noise = np.random.default_rng(0).standard_normal((50, 40))
    values, counts = bin_image(noise)
    assert np.array_equal(values, noise) and (counts == 1).all()


def test_binning_inverts_nearest_neighbour_upsampling():
    noise = np.random.default_rng(0).standard_normal((30, 20))
    values, counts = bin_image(np.kron(noise, np.ones((3, 2))))
    np.testing.assert_allclose(values, noise)
    assert (counts == 6).all()


@pytest.mark.parametrize("seed", range(8))
def test_binning_counts_each_voxel_once_and_commutes_with_scaling_and_transposition(seed):
    rng = np.random.default_rng(seed)
    image = ndimage.gaussian_filter(rng.standard_normal(rng.integers(80, 160, 2)), 2)
    image[rng.random(image.shape) < 0.05] = np.nan
    image[:20, :30] = np.nan
    values, counts = bin_image(image)
    assert values.size < image.size / 4
    assert counts.sum() == pytest.approx(np.isfinite(image).sum())
    assert np.array_equal(np.isnan(values), counts == 0) and np.isnan(values[0, 0])
    np.testing.assert_allclose(bin_image(5 + 3 * image)[0], 5 + 3 * values)
    np.testing.assert_allclose(bin_image(image.T)[0], values.T, atol=1e-12)


def test_binning_preserves_amplitude_and_integral_of_gaussian_peak():
    image = np.exp(-(((np.indices((201, 201)) - 100) / 9) ** 2).sum(axis=0) / 2)
    values, counts = bin_image(image)
    assert counts.min() > 16
    assert values.max() > 0.8
    assert (values * counts).sum() == pytest.approx(image.sum())


def test_coarsening_widens_shortest_sides_first():
    noise = np.random.default_rng(0).standard_normal((60, 60, 40))
    assert bin_image(noise, spacing=(0.5, 0.5, 3), coarsening=4)[0].shape == (30, 30, 40)
    assert bin_image(noise, spacing=(1, 1, 1), coarsening=8)[0].shape == (30, 30, 20)


def test_straight_edge_does_not_prevent_binning_along_one_axis_of_volume():
    image = ndimage.gaussian_filter(np.random.default_rng(0).random((90, 90, 14)), (4, 4, 0))
    image[:20] = 0
    row_count, column_count, slice_count = bin_image(image, spacing=(0.5, 0.5, 3))[0].shape
    assert row_count == column_count < 45 and slice_count == 14


def test_bin_count_is_capped(monkeypatch):
    monkeypatch.setattr(binning, "_MAX_BINS", {3: 8000})
    monkeypatch.setattr(binning, "_MAX_ROUGHNESS_VOXELS", 8000)
    noise = np.random.default_rng(0).standard_normal((60, 60, 60))
    assert bin_image(noise)[0].shape == (20, 20, 20)
