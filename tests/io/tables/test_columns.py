import pandas as pd
import pytest

from bayespot.errors import InputError
from bayespot.io.foci.reader import load_foci
from tests.io.foci.helpers import VALID_CSV, has_note
from tests.io.tables.helpers import write_file


@pytest.mark.parametrize(
    ("where", "expected_lines"),
    [
        ({"EMOTION": " Fear"}, [2, 4]),
        ({"emotion": ["fear", "joy"], "contrast": "1.0"}, [2, 4]),
        ({"p": "1"}, [3]),
        ({"p": ""}, [4]),
        ({"code": 7}, [3]),
        ({"space": "talairach"}, [4]),
    ],
)
def test_where_selects_matching_rows(tmp_path, where, expected_lines):
    foci = load_foci(write_file(tmp_path / "a.csv", VALID_CSV), study=[2, 3, 4], where=where)
    assert foci.table.line.tolist() == foci.studies.tolist() == expected_lines
    assert foci.table.index.equals(pd.RangeIndex(len(expected_lines)))
    assert has_note(foci, f"Selected {len(expected_lines)} of 3 rows")


@pytest.mark.parametrize(
    ("where", "pattern"),
    [
        ({"emotion": ["joy", "sad"]}, "Emotion=sad.* are fear, joy"),
        ({"emotion": "joy", "study": "kim"}, "Emotion=joy and study=kim"),
        ("Emotion=joy", "where must map columns"),
    ],
)
def test_invalid_where_is_rejected(tmp_path, where, pattern):
    with pytest.raises(InputError, match=pattern):
        load_foci(write_file(tmp_path / "a.csv", VALID_CSV), where=where)
