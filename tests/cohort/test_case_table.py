import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayespot import InputError
from bayespot.cohort import case_table
from bayespot.cohort.case_table import Case, read_case_table

VALID_CSV = "case,image,mask,slice\n007,scans/a b.nii,a.nii,3\nNA,b.nii,,\n"


def read_csv_text(directory, text, encoding="utf-8"):
    path = directory / "list.csv"
    path.write_text(text, encoding=encoding)
    return read_case_table(path)


def test_names_are_text_and_paths_are_relative_to_table(tmp_path):
    assert read_csv_text(tmp_path, VALID_CSV).cases == [
        Case("007", image=tmp_path / "scans/a b.nii", mask=tmp_path / "a.nii", slice=3),
        Case("NA", image=tmp_path / "b.nii"),
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (VALID_CSV.replace(",", ";").replace("\n", "\r\n"), "utf-8-sig"),
        (VALID_CSV.replace(",", "\t"), "utf-16"),
        ("My cohort\n\n" + VALID_CSV.replace("case,image", " Case , IMAGE") + ",,,\n", "cp1252"),
        (
            VALID_CSV.replace("scans/", "scans\\").replace(",3", ",3.0").replace(",,", ",NA,NA"),
            "ascii",
        ),
    ],
)
def test_csv_dialects_and_encodings_give_the_same_cases(tmp_path, text, encoding):
    expected_cases = read_csv_text(tmp_path, VALID_CSV).cases
    assert read_csv_text(tmp_path, text, encoding).cases == expected_cases


def test_workbook_and_dataframe_give_the_same_cases_as_csv(tmp_path, monkeypatch):
    expected_cases = read_csv_text(tmp_path, VALID_CSV).cases
    rows = [("007", "scans/a b.nii", Path("a.nii"), 3), [None] * 4, ("NA", "b.nii", None, None)]
    frame = pd.DataFrame(rows, columns=["Case", "image", "mask", "slice"])
    frame.to_excel(tmp_path / "list.xlsx", index=False)
    assert read_case_table(tmp_path / "list.xlsx").cases == expected_cases
    monkeypatch.chdir(tmp_path)
    assert read_case_table(frame).cases == expected_cases


def test_unused_columns_are_listed_in_notes(tmp_path):
    table = read_csv_text(tmp_path, "case,image,site\na,a.nii,Oslo\n")
    assert table.notes == ["Columns not used: site."]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("id,image\na,a.nii\n", r"list\.csv.*case, image"),
        ("case,image\n", r"list\.csv.*no .*rows"),
        ("case,image\na,a.nii\nA,b.nii\n", "line 3: the case 'A' is already on line 2"),
        ("case,image\n,a.nii\n", "line 2: the case has no name"),
        ("case,image\na,a.nii,gland.nii\n", r"line 2: .*\b3\b"),
        ("case,image,mask_path\na,a.nii,m.nii\n", "'mask_path' would not be used"),
        ("case,image,Ground truth\na,a.nii,m.nii\n", "Name it 'truth'"),
        ("case,image,slice\na,a.nii,2.5\n", r"line 2: slice .*'2\.5'"),
    ],
)
def test_invalid_table_is_rejected(tmp_path, text, pattern):
    with pytest.raises(InputError, match=pattern):
        read_csv_text(tmp_path, text)


def test_table_over_max_cases_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(case_table, "MAX_CASES", 1)
    with pytest.raises(InputError, match="2 rows exceed the limit of 1 cases"):
        read_csv_text(tmp_path, VALID_CSV)


def test_directory_names_are_unique_and_portable():
    rng, characters = np.random.default_rng(0), list("ab./\\ <:~#%é-_")
    case_names = {"".join(rng.choice(characters, rng.integers(1, 6))) for _ in range(3000)}
    case_names |= {"..", "../up", "/root", "nul", "con.txt", "x" * 300, "x" * 301}
    directory_names = {Case(name).directory_name for name in case_names}
    assert len(directory_names) == len(case_names)
    assert not directory_names & {"nul", "con.txt"}
    portable_name = re.compile(r"[a-z0-9]([\w.~-]{0,62}[\w-])?", re.ASCII)
    assert all(portable_name.fullmatch(name) for name in directory_names)
    assert Case("STS_001").directory_name == "STS_001"
