import numpy as np
import pytest
import SimpleITK as sitk

from bayespot.io.images.reader import read_image

VOLUME = np.ones((5, 4, 3), np.float32)


def test_array_is_plotted_with_first_axis_downwards():
    grid = read_image(VOLUME[..., 0]).grid
    assert (grid.unit, grid.row_axis, grid.is_y_up, grid.ndim) == ("px", 0, False, 2)


def test_world_coordinates_of_array_are_index_times_spacing():
    assert read_image(VOLUME[..., 0]).grid.to_world([1, 2]).tolist() == [1, 2]
    slice_grid = read_image(VOLUME, spacing=(1, 2, 3), slice=2).grid
    assert slice_grid.to_world([1, 2]).tolist() == [1, 2, 6]


@pytest.mark.parametrize("is_y_anterior", [True, False])
def test_anterior_is_plotted_upwards(tmp_path, is_y_anterior):
    image = sitk.GetImageFromArray(VOLUME.T)
    lps_directions = np.diag([-1.0, -1.0 if is_y_anterior else 1.0, 1.0])
    image.SetDirection(lps_directions.ravel().tolist())
    sitk.WriteImage(image, tmp_path / "a.mha")
    grid = read_image(tmp_path / "a.mha", slice=0).grid
    assert (grid.row_axis, grid.is_y_up) == (1, is_y_anterior)
