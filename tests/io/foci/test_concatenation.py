import pandas as pd
import pytest

from bayespot.errors import InputError
from bayespot.io.foci.reader import load_foci, read_foci
from tests.io.foci.helpers import has_note
from tests.io.tables.helpers import write_file


@pytest.fixture
def paths(tmp_path):
    """Two Sleuth files with the same base name and two common experiments, and a CSV file."""
    sleuth_text = "//Reference=MNI\n//Lee: a\n1 2 3\n//\n4 5 6\n7 8 9\n"
    return [
        write_file(tmp_path / "a/f.txt", sleuth_text),
        write_file(tmp_path / "b/f.txt", sleuth_text + "//Subjects=8\n0 0 0"),
        write_file(tmp_path / "foci.txt", "study,x,y,z,space,subjects\nLee,9,9,9,mni,20"),
    ]


def test_studies_and_columns_are_merged_across_files(paths):
    foci = load_foci(iter(paths))
    assert pd.factorize(foci.studies)[0].tolist() == [0, 1, 1, 0, 2, 2, 3, 0]
    assert foci.table.Subjects.dropna().tolist() == [8, 20]
    assert len(foci.hashes) == 3
    assert has_note(foci, "kept in both: 2 experiments ('Lee: a' in")


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        ("x,y\n1,2", "extra.csv: it has no column z"),
        ("x,y,z\n1,2,3", "extra.csv, line 2: the study is missing"),
        ("x,y,z,study\n1,2,3,a", "extra.csv, line 2: the space is unknown for 1 of"),
    ],
)
def test_file_without_standard_column_of_other_files_is_rejected(tmp_path, paths, content, pattern):
    with pytest.raises(InputError, match=pattern):
        read_foci([*paths, write_file(tmp_path / "extra.csv", content)])
