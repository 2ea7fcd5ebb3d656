import gzip

import nibabel
import numpy as np
import pytest
from nibabel.affines import from_matvec

from bayespot.io.images.reader import read_image
from bayespot.io.images.writer import write_map
from tests.io.images.data import RAMP

VALUES = np.random.default_rng(0).random((6, 5, 4), np.float32)


@pytest.mark.parametrize(("unit", "factor"), [("meter", 1000), ("micron", 0.001), ("unknown", 1)])
def test_spatial_unit_is_converted_to_millimetres(unit, factor):
    image = nibabel.Nifti1Image(RAMP, from_matvec(np.diag([2, 3, 4]), [5, 6, 7]))
    image.header.set_xyzt_units(unit, "sec")
    grid = read_image(image).grid
    assert np.allclose(grid.spacing, np.array([2, 3, 4]) * factor)
    assert np.allclose(grid.to_world([0, 0, 0]), np.array([5, 6, 7]) * factor)


@pytest.mark.parametrize("image_class", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize(("qform_code", "sform_code"), [(1, 4), (1, 0), (0, 2), (0, 0)])
@pytest.mark.parametrize("shape", [(6, 20), (6, 20, 1, 1), (6, 1, 20)])
def test_map_keeps_geometry_and_omits_header_text(
    tmp_path, sample_oblique_affine, image_class, qform_code, sform_code, shape
):
    rng = np.random.default_rng(1)
    scan, scan_path = image_class(VALUES.reshape(shape), None), tmp_path / "scan.nii.gz"
    scan.set_qform(sample_oblique_affine(rng, VALUES.shape), qform_code)
    scan.set_sform(sample_oblique_affine(rng, VALUES.shape), sform_code)
    scan.header.set_xyzt_units("micron")
    for field in "descrip", "aux_file", "intent_name":
        scan.header[field] = b"Jane Doe"
    scan.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"Jane Doe"))
    scan.to_filename(scan_path)
    scan = nibabel.load(scan_path)

    image = read_image(scan_path)
    map_path = write_map(image.grid, image.values > 0.5, tmp_path, "labels")
    labels = nibabel.load(map_path)
    assert np.array_equal(labels.dataobj, VALUES.reshape(shape) > 0.5)
    assert (type(labels), labels.get_data_dtype()) == (image_class, np.uint8)
    assert (labels.header["qform_code"], labels.header["sform_code"]) == (qform_code, sform_code)
    assert labels.header.get_xyzt_units()[0] == "micron"
    assert np.array_equal(labels.get_qform(), scan.get_qform())
    assert np.array_equal(labels.get_sform(), scan.get_sform())
    assert b"Jane" not in gzip.decompress(map_path.read_bytes())
