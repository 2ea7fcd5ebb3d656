import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from bayespot.io.images.reader import read_image
from tests.io.images.data import RAMP, requires_shared_data
from tests.shared_data import SHARED_DATA_DIRECTORY


@pytest.mark.parametrize("dtype", [bool, np.uint8, ">i2", np.float16])
@pytest.mark.parametrize("shape", [(5, 4), (5, 4, 1), (5, 4, 1, 1), (1, 5, 4)])
def test_array_with_two_non_singleton_axes_is_read_as_2d_float64(dtype, shape):
    array = RAMP[..., 0].astype(dtype).reshape(shape)
    image = read_image(array, spacing=(2, 0.5))
    assert image.values.dtype == np.float64
    assert (image.grid.shape, image.grid.spacing, image.grid.unit) == ((5, 4), (2, 0.5), "mm")
    assert np.array_equal(image.grid.to_input(image.values), array)


@pytest.mark.parametrize(
    ("stored_dtype", "expected_dtype"),
    [("?", "f4"), (">u2", "f4"), ("f4", "f4"), ("i4", "f8"), ("f8", "f8")],
)
def test_volume_is_float32_only_if_lossless(stored_dtype, expected_dtype):
    assert read_image(RAMP.astype(stored_dtype)).values.dtype == expected_dtype
    assert read_image(RAMP.astype(stored_dtype), slice=0).values.dtype == np.float64


def test_slice_has_value_range_of_complete_volume():
    image = read_image(RAMP, slice=1)
    assert np.array_equal(image.values, RAMP[..., 1])
    assert image.value_range == (0, 59)
    assert np.array_equal(image.grid.to_input(image.values), RAMP * [0, 1, 0])


@pytest.mark.parametrize("array", [np.where(RAMP < 7, np.nan, RAMP), np.ma.masked_less(RAMP, 7)])
def test_missing_values_are_excluded_from_mask_and_value_range(array):
    image = read_image(array)
    assert np.array_equal(image.mask, RAMP >= 7)
    assert image.value_range == (7, 59)


@pytest.mark.parametrize(
    ("array", "options", "pattern"),
    [
        (np.ones(5), {}, "2-D or 3-D"),
        (RAMP * [1, np.nan, 1], {"slice": 1}, "every value on slice 1 is missing"),
        (RAMP[..., :1], {"slice": 0}, "2-D, so it has no slices"),
        (RAMP, {"mask_margin": -1}, "mask_margin"),
        *[(RAMP, {"slice": index}, "from 0 to 2") for index in (3, -1, 1.5, True)],
        *[(RAMP, {"spacing": value}, "spacing must") for value in (0, (1, 2), [1], "a", np.nan)],
    ],
)
def test_invalid_array_or_option_is_rejected(assert_rejected, array, options, pattern):
    assert_rejected(array, pattern, **options)


@pytest.mark.parametrize("filename", ["a.nii.gz", "a.mha", "a.nrrd"])
def test_spacing_is_rejected_if_file_defines_it(save_image, assert_rejected, filename):
    assert_rejected(save_image(filename, RAMP), "already defines a spacing", spacing=1)


def test_shear_is_rejected_only_between_analysed_axes(assert_rejected):
    def make_sheared_image(row, column):
        affine = np.eye(4)
        affine[row, column] = 0.2
        return nibabel.Nifti1Image(RAMP, affine)

    assert_rejected(make_sheared_image(0, 1), "axes 0 and 1 are 11.31°", slice=0)
    assert_rejected(make_sheared_image(1, 2), "Select a slice")
    grid = read_image(make_sheared_image(1, 2), slice=2).grid
    assert np.allclose(grid.to_world([0, 0]), [0, 0.4, 2])


@requires_shared_data
def test_real_oblique_scan_is_aligned_with_gland_mask():
    scan_path = SHARED_DATA_DIRECTORY / "prostate/ProstateX-0000_softmax.nii.gz"
    gland_path = SHARED_DATA_DIRECTORY / "prostate/ProstateX-0000_gland.nii.gz"
    image = read_image(scan_path, mask=sitk.ReadImage(str(gland_path)), slice=9)
    assert np.array_equal(image.mask, nibabel.load(gland_path).dataobj[..., 9] != 0)
    assert np.allclose(image.grid.spacing, 0.5)
