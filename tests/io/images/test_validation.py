import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from bayespot.io.images import validation
from bayespot.io.images.reader import read_image
from tests.io.images.data import RAMP


@pytest.mark.parametrize(
    ("array", "pattern"),
    [
        (RAMP * 1j, "complex"),
        ([["a", "b"], ["c", "d"]], "not numeric"),
        (np.ones((2, 2, 2, 2)), r"4-D \(2 × 2 × 2 × 2\)"),
        (np.ones((0, 3)), "no voxels"),
    ],
)
def test_invalid_dtype_or_shape_is_rejected(assert_rejected, array, pattern):
    assert_rejected(array, pattern)


@pytest.mark.parametrize(
    ("axis_length", "options", "pattern"),
    [
        (532, {}, "limit of 150,000,000.*resample it, or select a slice"),
        (2000, {"slice": 0}, "limit of 600,000,000"),
    ],
)
def test_voxel_limit_is_checked_from_header_alone(
    tmp_path, assert_rejected, axis_length, options, pattern
):
    shape = (axis_length,) * 3
    with (tmp_path / "a.npy").open("wb") as file:
        npy_header = {"shape": shape, "descr": "|u1", "fortran_order": False}
        np.lib.format.write_array_header_1_0(file, npy_header)
    nifti_header = nibabel.Nifti1Header()
    nifti_header.set_data_shape(shape)
    (tmp_path / "a.nii").write_bytes(nifti_header.binaryblock + bytes(100))
    (tmp_path / "a.mha").write_text(
        f"NDims = 3\nDimSize = {axis_length} {axis_length} {axis_length}\n"
        "ElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
    )
    for filename in "a.npy", "a.nii", "a.mha":
        assert_rejected(tmp_path / filename, pattern, **options)


def test_volume_limit_applies_only_to_fully_analysed_volume(
    save_image, assert_rejected, monkeypatch
):
    monkeypatch.setattr(validation, "MAX_VOLUME_VOXELS", RAMP.size - 1)
    for volume in RAMP, nibabel.Nifti1Image(RAMP, None), sitk.GetImageFromArray(RAMP):
        assert_rejected(volume, "whole volume")
    assert_rejected(save_image("a.tif", RAMP), "whole volume")
    large_path, small_path = save_image("a.nii", RAMP), save_image("b.nii", RAMP[:2])
    assert read_image(large_path, slice=0).values.shape == (5, 4)
    assert read_image(RAMP.reshape(10, 1, 6)).values.shape == (10, 6)
    assert read_image(small_path, mask=large_path, measure=large_path).values.shape == (2, 4, 3)
