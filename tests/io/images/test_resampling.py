import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from nibabel.affines import from_matvec

from bayespot.io.images.reader import read_image

ONES = np.ones((8, 8, 8), np.uint8)
RAMP = np.arange(512, dtype=np.int16).reshape(ONES.shape)


def assert_equal_with_nan(actual, expected):
    assert np.array_equal(actual, expected, equal_nan=True)


@pytest.mark.parametrize("seed", range(4))
def test_measured_image_is_resampled_like_mask(save_image, sample_oblique_affine, seed):
    rng = np.random.default_rng(seed)
    measure = rng.choice([-1.1, 0, 2.5, np.nan], (4, 7, 5))
    image_path = save_image("a.mha", ONES, sample_oblique_affine(rng, ONES.shape))
    measure_affine = sample_oblique_affine(rng, measure.shape)
    expected = np.full(ONES.shape, np.nan)
    for value in -1.1, 0, 2.5:
        mask_path = save_image("m.nii", (measure == value).astype(np.uint8), measure_affine)
        expected[read_image(image_path, mask=mask_path).mask] = value
    measure_path = save_image("b.nii", measure, measure_affine)
    assert_equal_with_nan(read_image(image_path, measure=measure_path).measured, expected)
    image_slice = read_image(image_path, measure=measure_path, slice=4)
    assert_equal_with_nan(image_slice.measured, expected[..., 4])


def test_measured_array_is_aligned_by_index():
    image = read_image(ONES, measure=RAMP, mask=RAMP > 9, slice=2)
    assert_equal_with_nan(image.measured, RAMP[..., 2])
    image = read_image(sitk.GetImageFromArray(ONES), measure=RAMP)
    assert_equal_with_nan(image.grid.to_input(image.measured), RAMP)


def test_measured_is_none_without_measure():
    assert read_image(ONES).measured is None


def test_measured_array_is_copied():
    measure = RAMP.astype(float)
    assert not np.shares_memory(read_image(ONES, measure=measure).measured, measure)


def test_values_are_resampled_from_and_to_scattered_points():
    points = pd.DataFrame({"x": [1.3, 1.1, 4.13, 20.7], "y": [2.2, 2.03, 5.4, 3.77]})
    table = points.assign(value=[5, 0, 7, 9])
    expected = np.full((8, 8), np.nan)
    expected[1, 2], expected[4, 5] = 0, 7
    assert_equal_with_nan(read_image(ONES[0], measure=table).measured, expected)
    assert_equal_with_nan(read_image(table, measure=table[:0:-1]).measured, [np.nan, 0, 7, 9])
    x, y = np.indices((8, 8)).reshape(2, -1)
    lattice = pd.DataFrame({"x": x, "y": y, "value": 10 * x + y})
    assert_equal_with_nan(read_image(table, measure=lattice).measured, [12, 12, 45, np.nan])


def test_measured_image_without_values_in_analysed_part_is_rejected(save_image, assert_rejected):
    image_path = save_image("a.nii", ONES)
    measure_path = save_image("b.nii", RAMP, from_matvec(np.eye(3), [0, 0, 6]))
    pattern = "b.nii: the measured image has no value in the analysed part of a.nii"
    assert_rejected(image_path, f"{pattern} on slice 5", measure=measure_path, slice=5)
    assert_rejected(image_path, pattern, measure=measure_path, mask=RAMP % 8 < 6)
    assert_rejected(image_path, pattern, measure=save_image("b.nii", ONES * np.nan))


def test_2d_measured_image_is_rejected_for_volume(save_image, assert_rejected):
    image_path, measure_path = save_image("a.nii", ONES), save_image("b.mha", RAMP[0])
    pattern = "the measured image is 8 × 8 but a.nii is 8 × 8 × 8"
    assert_rejected(image_path, pattern, measure=RAMP[0])
    assert_rejected(image_path, "the measured image cannot be aligned", measure=measure_path)
