import hashlib

import numpy as np
import pytest

from bayespot.errors import InputError
from bayespot.io.foci.reader import load_foci
from tests.io.foci.helpers import EXPECTED_MNI_POINTS, VALID_CSV, has_note
from tests.io.tables.helpers import write_file


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("a.csv", VALID_CSV),
        ("a.tsv.gz", VALID_CSV.replace(",", "\t")),
        ("a.csv", VALID_CSV.replace(",", ";").replace(".", ",").encode("utf-16")),
        ("a.txt", "9\t\t\n" + VALID_CSV.replace(",", "\t").replace("\n", "\n\t\n")),
        (
            "a.csv",
            VALID_CSV.replace("Study,", "study_id,").replace("x,y,z", "X (mm),Y (mm),Z (mm)"),
        ),
        ("a.csv", VALID_CSV.replace("Lee,2", " LEE ,2").replace("TAL", "talairach")),
    ],
)
def test_table_variants_parse_to_same_foci(tmp_path, file_name, content):
    path = write_file(tmp_path / file_name, content)
    foci = load_foci(path)
    assert foci.is_brain_space
    assert np.allclose(foci.points, EXPECTED_MNI_POINTS)
    assert foci.studies.tolist() == ["Lee", "Lee", "Kim"]
    assert foci.table.experiment.tolist() == foci.table.Contrast.tolist() == [1, 2, 1]
    assert foci.table.code.tolist() == ["007", "7", "08"]
    assert np.array_equal(foci.table.p, [0.5, 1, np.nan], equal_nan=True)
    counts = [foci.provenance[key] for key in ("foci", "studies", "experiments", "converted")]
    assert counts == [3, 2, 3, 1]
    assert foci.hashes == {file_name: hashlib.sha256(path.read_bytes()).hexdigest()}


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        (VALID_CSV.replace("24", "2 4"), "a.csv, line 3: x is '2 4'"),
        (VALID_CSV.replace("-16", ""), "line 3: z is missing"),
        (VALID_CSV + "Total,,1,2,3,MNI,,,", "line 5: 'Total' indicates a summary row"),
        ("X,Y,Z,Z\n1,2,3,4", "more than one column is named 'z'"),
        ("1,2,3\n4,5,6", "no header names the columns x, y"),
    ],
)
def test_malformed_table_is_rejected(tmp_path, content, pattern):
    with pytest.raises(InputError, match=pattern):
        load_foci(write_file(tmp_path / "a.csv", content))


def test_columns_with_names_similar_to_standard_columns_are_preserved(tmp_path):
    content = (
        "Z,x,y,z,Space (original),CoordSys,File,line,id\n"
        "5.1,1,2,300,TAL,TAL,f,9,1.10\n"
        "4,1,2,3,TAL,TAL,g,9,1.1"
    )
    foci = load_foci(write_file(tmp_path / "foci.txt", content))
    assert not foci.is_brain_space and has_note(foci, "plain points")
    assert foci.studies is None
    assert foci.points[0].tolist() == [1, 2, 300]
    assert foci.find_column(" coordsys") == "CoordSys"
    row = foci.table.loc[0, ["Z score", "File", "line", "id", "source_file", "source_line"]]
    assert row.tolist() == [5.1, "f", 9, "1.10", "foci.txt", 2]
