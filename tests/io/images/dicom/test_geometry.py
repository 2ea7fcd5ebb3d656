import nibabel
import numpy as np
import pytest

from bayespot.io.images.reader import read_image
from bayespot.io.images.writer import write_map
from tests.io.images.dicom.builders import (
    DIRECTIONS,
    STORED_VALUES,
    compute_ras_position,
    compute_slice_position,
    write_multi_frame_file,
    write_series,
    write_slice,
)


def test_gantry_tilt_is_represented_as_shear(tmp_path, assert_rejected):
    directory = write_series(
        tmp_path / "ct", ImagePositionPatient=lambda index: compute_slice_position(index, tilt=1)
    )
    assert_rejected(directory, "sheared: axes 1 and 2 are 18.43°")
    image = read_image(directory, slice=4)
    assert np.allclose(image.grid.to_world([0, 0]), compute_ras_position(0, 0, 4, tilt=1))
    map_image = nibabel.load(write_map(image.grid, image.mask, tmp_path, "map"))
    expected_point = compute_ras_position(5, 3, 4, tilt=1)
    assert np.allclose(map_image.affine @ (5, 3, 4, 1), [*expected_point, 1], atol=1e-4)
    assert map_image.header["qform_code"] == 0


def test_rounded_positions_are_not_treated_as_uneven_or_tilted(tmp_path):
    def compute_rounded_position(slice_index):
        return np.round(compute_slice_position(slice_index / 6), 2).tolist()

    write_series(tmp_path, ImagePositionPatient=compute_rounded_position)
    assert np.allclose(read_image(tmp_path).grid.spacing, (0.5, 2, 0.5), atol=0.005)


def test_missing_slice_is_rejected_with_adjacent_positions(series_directory, assert_rejected):
    (series_directory / "IM1").unlink()
    lower, upper = (np.dot(compute_slice_position(index), DIRECTIONS[2]) for index in (1, 3))
    pattern = f"missing between the positions {lower:.2f} and {upper:.2f} mm: they are 6.00 mm"
    assert_rejected(series_directory, pattern)


@pytest.mark.parametrize(
    ("overrides", "pattern"),
    [
        ({"ImagePositionPatient": compute_slice_position(2.3)}, "spacing is uneven between"),
        (
            {"ImagePositionPatient": compute_slice_position(1)},
            "2 slices have the same position.*b-values",
        ),
        ({"ImagePositionPatient": compute_slice_position(2, tilt=1)}, "2.00 mm from the line"),
        ({"ImagePositionPatient": None}, "file IM1: .* no valid position"),
        ({"ImageOrientationPatient": None}, "no valid orientation"),
        ({"PixelSpacing": None}, "no valid pixel spacing"),
        ({"Rows": 6, "Columns": 4}, r"differ in size \(6 × 4 and 4 × 6\)"),
        ({"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}, "differ in orientation"),
        ({"PixelSpacing": [2, 0.51]}, "differ in pixel spacing"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "MOSAIC"]}, "mosaic"),
    ],
)
def test_slice_with_invalid_or_inconsistent_geometry_is_rejected(
    series_directory, assert_rejected, overrides, pattern
):
    write_slice(series_directory / "IM1", slice_index=2, **overrides)
    assert_rejected(series_directory, pattern, slice=0)


@pytest.mark.parametrize(
    ("slice_indices", "pattern"),
    [([0, 1, 2, 4, 5], "missing between"), ([0, 0, 1, 1, 2], "5 frames but 3 positions")],
)
def test_frames_with_missing_or_duplicate_positions_are_rejected(
    tmp_path, assert_rejected, transfer_syntax, slice_indices, pattern
):
    path = tmp_path / "a.dcm"
    write_multi_frame_file(path, slice_indices, transfer_syntax=transfer_syntax)
    assert_rejected(path, pattern)


def test_frames_without_per_frame_positions_are_rejected(tmp_path, assert_rejected):
    path = tmp_path / "a.dcm"
    write_slice(path, slice_index=0, NumberOfFrames=5, PixelData=STORED_VALUES.tobytes())
    assert_rejected(path, "5 frames but 1 position")
