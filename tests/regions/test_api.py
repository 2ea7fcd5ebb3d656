"""End-to-end tests of `find_regions` on 2-D images."""

import os
import warnings

import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from scipy import ndimage

from bayespot import ConvergenceWarning, InputError, find_regions
from bayespot.mcmc import runner
from bayespot.simulate import lesion_image
from tests.regions.overlap import compute_dice


@pytest.fixture(scope="module")
def simulation():
    """A non-square image with two lesions, and their mask."""
    image, true_labels = lesion_image(48, 2, rng=3)
    return image[:, :46], true_labels[:, :46] > 0


@pytest.fixture(scope="module")
def image(simulation):
    return simulation[0]


@pytest.fixture(scope="module")
def true_mask(simulation):
    return simulation[1]


@pytest.fixture(scope="module")
def baseline(image):
    """The result with the default settings."""
    return find_regions(image, rng=0)


@pytest.mark.parametrize("count", range(5))
def test_simulated_lesions_are_counted_and_segmented(count):
    image, true_labels = lesion_image(56, count, rng=10 + count)
    result = find_regions(image, rng=count)
    assert result.converged
    assert result.count == len(result.regions) == result.count_probabilities.argmax() == count
    assert result.count_probabilities.sum() == pytest.approx(1)
    for label, region in enumerate(result.regions, 1):
        region_mask = result.labels == label
        true_mask = true_labels == np.bincount(true_labels[region_mask]).argmax()
        assert compute_dice(region_mask, true_mask) > 0.9
        assert region.size == pytest.approx(true_mask.sum(), rel=0.12)
        assert region.size_interval[0] < region.size < region.size_interval[1]
        assert region.centre == pytest.approx(ndimage.center_of_mass(true_mask), abs=0.6)
        assert 3 < region.contrast < 7
        assert region.inner.sum() < region_mask.sum() < region.outer.sum()
        assert region_mask[region.inner].all() and region.outer[region_mask].all()
        assert result.probability[region_mask].min() >= 0.45
        assert not region.touches_edge
    sort_keys = [(round(region.existence, 2), region.contrast) for region in result.regions]
    assert sort_keys == sorted(sort_keys, reverse=True)


def test_piecewise_model_segments_step_edge():
    true_mask = np.hypot(*np.indices((24, 24)) - 11.3) < 6
    image = 3 * true_mask + np.random.default_rng(0).standard_normal(true_mask.shape)
    result = find_regions(image, model="piecewise", rng=0)
    assert result.count == 1
    assert compute_dice(result.labels > 0, true_mask) > 0.95
    assert not result.to_datatree()["shapes"]["edge_width"].any()


@pytest.mark.parametrize("seed", range(2))
def test_piecewise_model_finds_no_regions_in_correlated_noise(seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(32, 32)), 2, mode="wrap")
    image = field / field.std() + rng.normal(0, 0.4, field.shape)
    assert find_regions(image, model="piecewise", rng=0).count == 0


def test_equal_min_and_max_regions_fix_count(image, true_mask):
    unequal_lesions = np.where(ndimage.label(true_mask)[0] == 1, image + 2, image)
    result = find_regions(unequal_lesions, min_regions=1, max_regions=1, rng=0)
    assert list(result.count_probabilities) == [0, 1]
    noise = np.random.default_rng(0).standard_normal((20, 20))
    assert find_regions(noise, min_regions=1, max_regions=1, rng=0).count_probabilities[1] == 1


def test_count_probabilities_end_at_max_regions(image):
    result = find_regions(image, max_regions=2, rng=0)
    assert result.count_probabilities == pytest.approx([0, 0, 1], abs=0.05)


def test_infeasible_min_regions_is_rejected():
    with pytest.raises(InputError, match="min_regions=5"):
        find_regions(np.eye(2), min_regions=5)


@pytest.mark.slow
def test_result_is_independent_of_thread_count(image, baseline, monkeypatch):
    for thread_count in (1, 4):
        monkeypatch.setattr(os, "cpu_count", lambda count=thread_count: count)
        assert find_regions(image, rng=0).to_datatree().identical(baseline.to_datatree())


@pytest.mark.slow
def test_recorded_seed_reproduces_unseeded_run(image, baseline):
    unseeded = find_regions(image)
    assert unseeded.regions[0].size != baseline.regions[0].size
    repeated = find_regions(image, rng=unseeded.summary["seed"])
    assert repeated.regions[0].size == unseeded.regions[0].size


def test_result_is_equivariant_to_units_and_direction(image, baseline):
    result = find_regions(7 - 1000 * image, direction="low", spacing=0.5, rng=0)
    region, baseline_region = result.regions[0], baseline.regions[0]
    assert compute_dice(result.labels > 0, baseline.labels > 0) > 0.98
    assert region.contrast == pytest.approx(1000 * baseline_region.contrast, rel=0.05)
    assert region.size == pytest.approx(baseline_region.size / 4, rel=0.02)
    assert result.to_datatree()["posterior"]["background"].mean() == pytest.approx(-1e4, rel=0.03)


@pytest.mark.parametrize("order", [0, 1])
def test_result_is_stable_under_anisotropic_upsampling(image, baseline, order):
    upsampled = ndimage.zoom(image, (3, 1), order=order, grid_mode=True, mode="nearest")
    result = find_regions(upsampled, spacing=(1 / 3, 1), rng=0)
    assert compute_dice(result.labels[1::3] > 0, baseline.labels > 0) > 0.95
    expected_size = sum(region.size for region in baseline.regions)
    assert sum(region.size for region in result.regions) == pytest.approx(expected_size, rel=0.05)


@pytest.mark.parametrize("reflect", [np.transpose, np.flipud])
def test_result_is_equivariant_to_reflection(image, baseline, reflect):
    result = find_regions(reflect(image), rng=0)
    assert compute_dice(reflect(result.labels) > 0, baseline.labels > 0) > 0.98
    expected_log_posterior = baseline.to_datatree()["sample_stats/lp"].mean()
    log_posterior = result.to_datatree()["sample_stats/lp"].mean()
    assert log_posterior == pytest.approx(expected_log_posterior, abs=2)


def test_constant_padding_adds_no_regions(image, baseline):
    result = find_regions(np.pad(image, 30, constant_values=np.median(image)), rng=0)
    assert result.count == baseline.count
    assert compute_dice(result.labels[30:-30, 30:-30] > 0, baseline.labels > 0) > 0.95


@pytest.mark.parametrize("blur_sd", [1, 2, 4])
def test_smooth_noise_has_no_regions(blur_sd):
    white_noise = np.random.default_rng(blur_sd).standard_normal((90, 90))
    smooth_noise = ndimage.gaussian_filter(white_noise, blur_sd)
    assert find_regions(smooth_noise, values="intensity", rng=0).count == 0


def test_mask_and_missing_values_truncate_region(image, true_mask, baseline):
    last_row = round(baseline.regions[0].centre[0])
    mask = 7 * (np.indices(image.shape)[0] <= last_row)
    result = find_regions(image, mask=mask, rng=0)
    assert not result.labels[last_row + 1 :].any() and not result.probability[last_row + 1 :].any()
    assert any(region.touches_edge for region in result.regions)
    assert compute_dice(result.labels > 0, true_mask & (mask > 0)) > 0.9
    nan_result = find_regions(np.where(mask, image, np.nan), rng=0)
    assert np.array_equal(nan_result.labels, result.labels)
    assert find_regions(image, mask=mask, mask_margin=3, rng=0).labels[last_row + 3].any()


@pytest.mark.parametrize("model", ["soft", "piecewise"])
@pytest.mark.parametrize("value", [0, 0.1, 1, -3e7])
def test_constant_image_has_no_regions(model, value):
    result = find_regions(np.full((20, 30), value), model=model, rng=0)
    assert result.count == 0 and result.converged
    assert not result.labels.any()


@pytest.mark.parametrize("pixel_count", [1, 2, 5])
def test_mask_of_few_pixels_has_no_regions(image, pixel_count):
    mask = np.zeros(image.shape)
    mask[3, 3 : 3 + pixel_count] = 1
    assert find_regions(image, mask=mask, rng=0).count == 0


@pytest.mark.slow
def test_absolute_min_contrast_applies_only_to_probability_maps(image):
    low_contrast = image / 4000
    result = find_regions(low_contrast, rng=0)
    assert result.count == 0 and result.count_probabilities[0] > 0.5
    assert result.summary["values_read_as"] == "probability"
    assert result.summary["least_contrast_is_absolute"]
    assert find_regions(low_contrast, values="intensity", rng=0).count == 2
    assert find_regions(0.02 * (image - 8), rng=0).count == 2
    # The value type is inferred from the whole image, not from the slice that is analysed.
    volume = np.dstack([low_contrast, low_contrast + 2])
    assert find_regions(volume, slice=0, rng=0).count == 2


def test_nifti_slice_is_reported_in_world_coordinates(image, baseline):
    volume = np.zeros((*image.shape, 3))
    volume[:, :, 1] = image
    affine = np.array([[0, -2, 0, 10], [2, 0, 0, -5], [0, 0, 3, 7], [0, 0, 0, 1.0]])
    result = find_regions(nibabel.Nifti1Image(volume, affine), slice=1, rng=0)
    assert np.array_equal(result.labels[:, :, 1], baseline.labels)
    assert result.labels.sum() == baseline.labels.sum()
    assert result.regions[0].outer.shape == volume.shape
    for name in ("centre", "boundary"):
        voxel_coordinates = np.insert(getattr(baseline.regions[0], name), 2, 1, axis=-1)
        expected = nibabel.affines.apply_affine(affine, voxel_coordinates)
        np.testing.assert_allclose(getattr(result.regions[0], name), expected)


def test_simpleitk_image_keeps_axis_order_and_is_reported_in_ras(image, baseline):
    result = find_regions(sitk.GetImageFromArray(image.T), rng=0)
    assert np.array_equal(result.labels, baseline.labels.T)
    assert result.regions[0].centre[:2] == pytest.approx(-baseline.regions[0].centre)


def test_shuffled_table_with_missing_pixels_is_segmented(image, true_mask):
    indices = np.random.default_rng(0).permutation(image.size)[:-200]
    x, y = np.indices(image.shape).reshape(2, -1)[:, indices] / 40
    result = find_regions(pd.DataFrame({"x": x, "y": y, "value": image.ravel()[indices]}), rng=0)
    assert compute_dice(result.labels > 0, true_mask.ravel()[indices]) > 0.92


@pytest.mark.slow
def test_scattered_points_are_segmented():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 100, (900, 2))
    interior_mask, truncated_mask = (
        np.linalg.norm(points - centre, axis=1) < 18 for centre in ((35, 40), (95, 80))
    )
    values = 5 * interior_mask + 4 * truncated_mask + 0.7 * rng.standard_normal(len(points))
    result = find_regions(pd.DataFrame(points, columns=["x", "y"]).assign(value=values), rng=0)
    assert compute_dice(result.labels == 1, interior_mask) > 0.95
    assert compute_dice(result.labels == 2, truncated_mask) > 0.9
    assert result.regions[0].size == pytest.approx(np.pi * 18**2, rel=0.1)
    assert [region.touches_edge for region in result.regions] == [False, True]


@pytest.mark.slow
def test_strict_run_meets_strict_criteria(image):
    result = find_regions(image, chains=3, strict=True, rng=0)
    assert result.converged and result.diagnostics.chain_count == 3
    assert max(result.diagnostics.rhat.values()) <= 1.01
    assert min(result.diagnostics.ess.values()) >= 400


@pytest.mark.slow
def test_single_chain_finds_regions(image):
    assert find_regions(image, chains=1, rng=0).count == 2


def test_run_that_hits_draw_limit_warns_and_returns_result(image, monkeypatch):
    monkeypatch.setattr(runner, "ATTEMPT_THINNINGS", (1,))
    monkeypatch.setattr(runner, "CHECKPOINTS", (8,))
    with pytest.warns(ConvergenceWarning, match="ESS of lp"):
        result = find_regions(image, rng=0)
    assert not result.converged and not result.summary["converged"]
    assert result.count == 2
    assert result.diagnostics.verdict.startswith("NOT CONVERGED")


def test_converged_run_emits_no_warnings_or_output(image, capfd):
    with warnings.catch_warnings(action="error"):
        find_regions(image, rng=0)
    assert capfd.readouterr() == ("", "")
