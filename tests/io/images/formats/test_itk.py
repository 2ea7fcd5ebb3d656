import numpy as np
import pytest
import SimpleITK as sitk

from bayespot.io.images.reader import read_image
from bayespot.io.images.writer import write_map
from tests.io.images.data import RAMP


def test_missing_detached_data_file_is_rejected(tmp_path, assert_rejected):
    path = tmp_path / "a.mhd"
    sitk.WriteImage(sitk.GetImageFromArray(RAMP), str(path))
    path.with_suffix(".raw").unlink()
    assert_rejected(path, "its data file")


def test_simpleitk_object_keeps_its_array_axis_order():
    image = read_image(sitk.GetImageFromArray(RAMP), slice=4, mask=RAMP > 50)
    assert np.array_equal(image.grid.to_input(image.mask), RAMP > 50)


@pytest.mark.parametrize("suffix", [".mha", ".nrrd"])
def test_map_omits_header_text(tmp_path, suffix):
    scan, path = sitk.GetImageFromArray(RAMP[0]), tmp_path / f"scan{suffix}"
    scan.SetMetaData("Patient", "Jane")
    sitk.WriteImage(scan, str(path))
    assert b"Jane" in path.read_bytes()
    image = read_image(path)
    assert b"Jane" not in write_map(image.grid, image.values, tmp_path, "map").read_bytes()
