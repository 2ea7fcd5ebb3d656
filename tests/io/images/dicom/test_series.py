import shutil

import nibabel
import numpy as np
import SimpleITK as sitk

from bayespot.io.images import validation
from bayespot.io.images.dicom import series
from bayespot.io.images.reader import read_image
from bayespot.io.images.writer import write_map
from tests.io.images.data import requires_shared_data
from tests.io.images.dicom.builders import (
    SLICE_INDICES,
    STORED_VALUES,
    compute_ras_position,
    write_multi_frame_file,
    write_series,
)
from tests.shared_data import SHARED_DATA_DIRECTORY


def test_series_and_its_map_have_geometry_of_headers(series_directory, tmp_path):
    image, expected_point = read_image(series_directory), compute_ras_position(5, 3, 4)
    assert (image.name, image.values.dtype) == ("scan", np.float32)
    assert np.array_equal(image.values, STORED_VALUES)
    assert np.allclose(image.grid.to_world([5 * 0.5, 3 * 2, 4 * 3]), expected_point)

    map_path = write_map(image.grid, image.values, tmp_path, "map")
    assert map_path.name == "map.nii.gz"
    map_image = nibabel.load(map_path)
    for affine, _ in map_image.get_sform(coded=True), map_image.get_qform(coded=True):
        assert np.allclose(affine @ (5, 3, 4, 1), [*expected_point, 1], atol=1e-4)
    reference = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(series_directory)))
    overlay = sitk.Resample(
        sitk.ReadImage(map_path), reference, interpolator=sitk.sitkNearestNeighbor
    )
    assert np.array_equal(sitk.GetArrayFromImage(overlay), sitk.GetArrayFromImage(reference))


def test_slope_and_intercept_are_applied_per_slice(tmp_path):
    slopes, intercepts = [1, 0.001, 7.3, 40, 2], [0, -0.5, 0, -1024, 3]
    write_series(tmp_path, RescaleSlope=slopes.__getitem__, RescaleIntercept=intercepts.__getitem__)
    expected = STORED_VALUES * slopes + intercepts
    assert np.allclose(read_image(tmp_path).values, expected, rtol=1e-12, atol=1e-12)


def test_single_frame_file_is_read_as_positioned_slice(series_directory):
    path = series_directory / "IM1"
    image = read_image(path)
    assert np.array_equal(image.values, STORED_VALUES[..., 2])
    assert np.allclose(image.grid.to_world([5 * 0.5, 3 * 2]), compute_ras_position(5, 3, 2))
    measured = read_image(series_directory, measure=path).measured
    expected = np.where(np.equal(SLICE_INDICES, 2), STORED_VALUES, np.nan)
    assert np.array_equal(measured, expected, equal_nan=True)


def test_multi_frame_file_is_read_as_volume(tmp_path, transfer_syntax):
    path = tmp_path / "a.dcm"
    write_multi_frame_file(path, [4, 3, 2, 1, 0], transfer_syntax=transfer_syntax)
    image = read_image(path)
    assert np.array_equal(image.values, STORED_VALUES * 2.0)
    assert np.allclose(image.grid.to_world([5 * 0.5, 3 * 2, 4 * 3]), compute_ras_position(5, 3, 4))


def test_series_is_accepted_as_mask(series_directory, tmp_path):
    mask = STORED_VALUES > 15000
    mask_directory = write_series(
        tmp_path / "mask", PixelData=lambda index: mask[..., index].T.astype("<i2").tobytes()
    )
    assert np.array_equal(read_image(series_directory, mask=mask_directory).mask, mask)


def test_volume_limit_is_checked_before_reading_pixels(
    series_directory, assert_rejected, monkeypatch
):
    monkeypatch.setattr(validation, "MAX_VOLUME_VOXELS", STORED_VALUES.size - 1)
    image = read_image(series_directory, slice=0, mask=series_directory, measure=series_directory)
    assert image.values.shape == (6, 4)
    monkeypatch.delattr(series, "read_pixels")
    assert_rejected(series_directory, "6 × 4 × 5 exceeds the limit")


@requires_shared_data
def test_real_series_is_aligned_with_masks_and_measured_series():
    adc_directory = SHARED_DATA_DIRECTORY / "dicom/ProstateX-0000_adc"
    high_b_directory = SHARED_DATA_DIRECTORY / "dicom/ProstateX-0000_hbv"
    lesion_path = SHARED_DATA_DIRECTORY / "prostate/ProstateX-0000_lesion.nii.gz"
    gland_path = SHARED_DATA_DIRECTORY / "prostate/ProstateX-0000_gland.nii.gz"
    image = read_image(adc_directory, mask=lesion_path, measure=high_b_directory)
    gland_mask = read_image(adc_directory, mask=gland_path).mask
    assert np.allclose(image.grid.spacing, (2, 2, 3))
    assert image.values[image.mask].mean() < 0.8 * image.values[gland_mask].mean()
    assert image.measured[image.mask].mean() > 1.2 * image.measured[gland_mask].mean()


@requires_shared_data
def test_real_series_with_missing_or_truncated_slice_is_rejected(tmp_path, assert_rejected):
    incomplete_directory = SHARED_DATA_DIRECTORY / "dicom/ProstateX-0000_hbv_missing_slice"
    assert_rejected(incomplete_directory, "missing between.*6.00 mm apart")
    adc_directory = SHARED_DATA_DIRECTORY / "dicom/ProstateX-0000_adc"
    copy_directory = shutil.copytree(adc_directory, tmp_path / "adc", copy_function=shutil.copyfile)
    (copy_directory / "1-19.dcm").write_bytes((adc_directory / "1-19.dcm").read_bytes()[:-1000])
    assert_rejected(copy_directory, "file 1-19.dcm: .*truncated")
