import hashlib

import numpy as np
import SimpleITK as sitk

from bayespot.io.images.reader import read_image
from tests.io.images.data import RAMP
from tests.io.images.dicom.builders import write_series


def test_files_and_arrays_are_hashed_by_their_bytes(tmp_path):
    path, measure = tmp_path / "one.npz", RAMP.astype(np.int16)
    np.savez_compressed(path, scan=RAMP)
    assert read_image(path, mask=RAMP).hashes == {
        "image": hashlib.sha256(path.read_bytes()).hexdigest(),
        "mask": hashlib.sha256(RAMP.tobytes()).hexdigest(),
    }
    hashes = read_image(path, measure=measure, slice=2).hashes
    assert hashes["measure"] == hashlib.sha256(measure.tobytes()).hexdigest()


def test_hash_covers_detached_data_file(tmp_path):
    path = tmp_path / "a.mhd"
    hashes = set()
    for values in RAMP, RAMP + 1:
        sitk.WriteImage(sitk.GetImageFromArray(values), str(path))
        hashes.add(read_image(path).hashes["image"])
    assert len(hashes) == 2


def test_dicom_hash_depends_only_on_values_and_geometry(tmp_path):
    def compute_hash(**overrides):
        directory = write_series(tmp_path / "copy", filename_format="{}.dcm", **overrides)
        return read_image(directory).hashes["image"]

    original_hash = read_image(write_series(tmp_path / "scan")).hashes["image"]
    assert compute_hash(PatientName="Anonymous") == original_hash
    assert compute_hash(RescaleSlope=1, RescaleIntercept=lambda index: index // 4) != original_hash
    assert compute_hash(PixelSpacing=[2, 1]) != original_hash
