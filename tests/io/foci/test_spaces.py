import numpy as np
import pytest

from bayespot.errors import InputError
from bayespot.io.foci.reader import load_foci
from tests.io.foci.helpers import EXPECTED_MNI_POINTS, VALID_CSV, has_note
from tests.io.tables.helpers import write_file


def test_conversion_inverts_lancaster_transform():
    # The Talairach coordinates of the MNI points that are 100 mm along each axis.
    points = [92.5277, -2.044, 4.6775], [-0.7523, 92.566, 11.1675], [-1.7623, -8.654, 93.3175]
    assert np.allclose(load_foci(points, space="Talairach").points, 100 * np.eye(3))


def test_note_reports_converted_focus_count(tmp_path):
    foci = load_foci(write_file(tmp_path / "a.csv", VALID_CSV))
    assert has_note(foci, "pooled transform: 1 of 3 foci")


def test_space_argument_applies_only_to_unknown_spaces(tmp_path):
    path = write_file(tmp_path / "a.csv", VALID_CSV.replace("-16,MNI", "-16,UNKNOWN"))
    foci = load_foci(path, space="talairach")
    assert np.isclose(foci.points, EXPECTED_MNI_POINTS).all(axis=1).tolist() == [True, False, True]
    assert has_note(foci, "assumed to be Talairach for 1 focus")


@pytest.mark.parametrize(
    ("content", "space", "pattern"),
    [
        (VALID_CSV.replace("24", "240"), None, "line 3.*beyond 200 mm"),
        (VALID_CSV.replace("MNI", ""), None, "line 2: the space is unknown for 2 of 3 foci"),
        (VALID_CSV.replace("TAL", "tal2mni"), None, "line 4: the space 'tal2mni'"),
        ("x,y\n1,2", "mni", "there is no z"),
        (VALID_CSV, "native", "space must be 'mni' or 'talairach'"),
    ],
)
def test_invalid_space_or_brain_coordinate_is_rejected(tmp_path, content, space, pattern):
    with pytest.raises(InputError, match=pattern):
        load_foci(write_file(tmp_path / "a.csv", content), space=space)
