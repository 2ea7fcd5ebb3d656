import numpy as np
import pytest

from bayespot.io.images.reader import read_image
from tests.io.images.data import RAMP


def test_npz_with_one_array_is_read(tmp_path):
    np.savez_compressed(tmp_path / "one.npz", scan=RAMP)
    image = read_image(tmp_path / "one.npz")
    assert np.array_equal(image.values, RAMP)
    assert image.name == "one.npz"


def test_npz_with_two_arrays_is_rejected(tmp_path, assert_rejected):
    np.savez(tmp_path / "two.npz", scan=RAMP, gland=RAMP)
    assert_rejected(tmp_path / "two.npz", r"two.npz: the archive contains 2 arrays \(scan, gland\)")


def test_pickled_array_is_rejected(tmp_path, assert_rejected):
    np.save(tmp_path / "pickle.npy", RAMP.astype(object))
    assert_rejected(tmp_path / "pickle.npy", "not numeric")


@pytest.mark.parametrize(
    ("source", "pattern"), [([[1, 2], [3]], "not a rectangular array"), (None, "not NoneType")]
)
def test_non_array_object_is_rejected(assert_rejected, source, pattern):
    assert_rejected(source, pattern)
