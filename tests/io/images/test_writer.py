from operator import attrgetter

import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
import xarray
from nibabel.affines import apply_affine

from bayespot.io.images.reader import read_image
from bayespot.io.images.writer import write_map
from bayespot.io.results.grid import decode_grid, encode_grid

VALUES = np.random.default_rng(0).random((6, 5, 4), np.float32)


@pytest.mark.parametrize("slice_index", range(4))
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".mha", ".mhd", ".nrrd"])
def test_map_of_oblique_slice_overlays_input(
    tmp_path, save_image, sample_oblique_affine, suffix, slice_index
):
    affine = sample_oblique_affine(np.random.default_rng(slice_index), VALUES.shape)
    scan_path = save_image(f"scan{suffix}", VALUES, affine)
    image = read_image(scan_path, slice=slice_index)
    world_point = image.grid.to_world(np.multiply([4, 3], image.grid.spacing))
    assert np.allclose(world_point, apply_affine(affine, [4, 3, slice_index]), atol=1e-4)

    map_path = write_map(image.grid, image.values, tmp_path, "probability")
    assert map_path.name == f"probability{suffix}"
    scan, map_image = sitk.ReadImage(str(scan_path)), sitk.ReadImage(str(map_path))
    expected = VALUES * (np.arange(4) == slice_index)
    assert np.array_equal(sitk.GetArrayFromImage(map_image).T, expected)
    for corner in (0, 0, 0), (5, 4, 3):
        expected_point = scan.TransformIndexToPhysicalPoint(corner)
        assert np.allclose(expected_point, map_image.TransformIndexToPhysicalPoint(corner))


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (VALUES, {"slice": 0, "spacing": (0.1, 1 / 3, 2)}),
        (sitk.GetImageFromArray(VALUES), {"slice": 2}),
        (sitk.GetImageFromArray(VALUES[None], isVector=False), {}),
        (nibabel.Nifti1Image(VALUES, np.diag([-0.3, 0.7, 3, 1])), {}),
        (nibabel.MGHImage(VALUES, np.diag([-0.5, 2, 3, 1])), {"slice": 1}),
        (pd.DataFrame({"x": [1, 0, 0], "y": [0, 0, 1], "value": [1, 2, 3]}), {}),
        (pd.DataFrame(VALUES.reshape(-1, 3), columns=["x", "y", "value"]), {}),
    ],
)
def test_grid_loaded_from_netcdf_writes_identical_map(tmp_path, source, options):
    image, grid_path = read_image(source, **options), tmp_path / "grid.nc"
    encode_grid(image.grid).to_netcdf(grid_path, engine="h5netcdf")
    loaded_grid = decode_grid(xarray.load_dataset(grid_path, engine="h5netcdf"))
    get_geometry = attrgetter("shape", "spacing", "unit", "slice", "row_axis")
    assert get_geometry(loaded_grid) == get_geometry(image.grid)
    assert loaded_grid.is_y_up == image.grid.is_y_up
    assert np.array_equal(loaded_grid.points, image.grid.points)

    expected_content = write_map(image.grid, image.values, tmp_path, "value").read_bytes()
    map_path = write_map(loaded_grid, image.values, tmp_path, "value")
    assert map_path.read_bytes() == expected_content
    map_grid, local_point = read_image(map_path, **options).grid, np.ones(loaded_grid.ndim)
    assert np.allclose(map_grid.to_world(local_point), loaded_grid.to_world(local_point))
