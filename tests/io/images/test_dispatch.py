import subprocess
import sys

import nibabel
import numpy as np
import pytest

from bayespot.io.images.reader import read_image
from tests.io.images.data import RAMP

NOISE = np.random.default_rng(0).integers(0, 99, (40, 50), np.uint8)
SUFFIXES_WITH_CHECKSUM = ("nii.gz", "mha", "nrrd", "png")


@pytest.mark.parametrize("suffix", ["npy", "nii", "nii.gz", "mha", "nrrd", "png", "tif"])
def test_missing_corrupt_or_empty_file_is_rejected(tmp_path, save_image, assert_rejected, suffix):
    path = tmp_path / f"scan.{suffix}"
    assert_rejected(path, "no such file")
    if suffix == "npy":
        np.save(path, NOISE)
    else:
        save_image(path.name, NOISE)
    content = path.read_bytes()
    corrupt_contents = [content[:20], content[: len(content) // 2], b"not an image\n" * 50]
    if suffix in SUFFIXES_WITH_CHECKSUM:
        corrupt_contents.append(content[:-500] + bytes(20) + content[-480:])
    for corrupt_content in corrupt_contents:
        path.write_bytes(corrupt_content)
        assert_rejected(path, f"^scan.{suffix}: cannot be read")
    path.write_bytes(b"")
    assert_rejected(path, "the file is empty")


def test_unsupported_suffix_is_rejected(tmp_path, assert_rejected):
    (tmp_path / "a.jpg").write_bytes(b"x")
    assert_rejected(tmp_path / "a.jpg", "not supported. Use one of .npy")


@pytest.mark.parametrize("filename", ["a.nii.gz", "a.mha", "a.nrrd"])
def test_suffix_is_case_insensitive(save_image, filename):
    path = save_image(filename, RAMP)
    path = path.rename(path.with_name(filename.upper()))
    assert np.array_equal(read_image(path).values, RAMP)


def test_singular_affine_is_rejected(assert_rejected):
    header = nibabel.Nifti1Header()
    header.set_sform(np.diag([1, 0, 1, 1]), 1)
    assert_rejected(nibabel.Nifti1Image(RAMP, None, header), "geometry is invalid")


def test_infinite_value_is_rejected_with_its_index(assert_rejected):
    assert_rejected(np.where(RAMP == 4, -np.inf, RAMP), r"infinite.*\(0, 1, 1\)")


def test_reading_array_imports_no_format_library():
    script = """
import sys, numpy
import bayespot.io.images.writer, bayespot.io.results.atomic_directory
from bayespot.io.images.reader import read_image
read_image(numpy.eye(3), mask=numpy.eye(3))
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "nibabel", "SimpleITK", "xarray", "scipy", "PIL"} & set(modules)
