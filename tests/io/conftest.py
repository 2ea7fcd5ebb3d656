"""Factory fixtures for the tests of `bayespot.io`."""

import gzip

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from bayespot.errors import InputError
from bayespot.io.images.reader import read_image


@pytest.fixture
def assert_rejected(capfd):
    """Assert that `read_image` raises a one-line error matching `pattern`, and prints nothing."""

    def assert_input_error(source, pattern, **options):
        capfd.readouterr()
        with pytest.raises(InputError, match=pattern) as exception_info:
            read_image(source, **options)
        assert "\n" not in str(exception_info.value)
        assert capfd.readouterr() == ("", "")

    return assert_input_error


@pytest.fixture
def save_image(tmp_path):
    """Save (x, y, z) values with a RAS affine, in the format of the filename's suffix."""

    def save_values(name, values, affine=None):
        affine = np.eye(4) if affine is None else affine
        path = tmp_path / name
        if ".nii" in name:
            nibabel.Nifti1Image(values, affine).to_filename(path)
            return path
        ndim = values.ndim
        lps_affine = np.diag([-1, -1, 1, 1]) @ affine
        spacing = np.linalg.norm(lps_affine[:ndim, :ndim], axis=0)
        image = sitk.GetImageFromArray(values.T)
        image.SetSpacing(spacing.tolist())
        image.SetOrigin(lps_affine[:ndim, 3].tolist())
        image.SetDirection((lps_affine[:ndim, :ndim] / spacing).ravel().tolist())
        sitk.WriteImage(image, str(path), useCompression=True)
        return path

    return save_values


@pytest.fixture
def sample_oblique_affine():
    """Sample an affine, with reflections, that maps the centre of `shape` near (10, 20, 30)."""

    def sample_affine(rng, shape):
        affine = np.eye(4)
        signed_spacing = rng.uniform(0.5, 2, 3) * rng.choice([-1, 1], 3)
        affine[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix() * signed_spacing
        affine[:3, 3] = rng.normal((10, 20, 30), 0.5) - affine[:3, :3] @ shape / 2
        return affine

    return sample_affine


@pytest.fixture
def write_file(tmp_path):
    """Write text or bytes to a file, compressed with gzip if the filename ends with .gz."""

    def write_content(content, name="foci.txt"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        content = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return path

    return write_content
