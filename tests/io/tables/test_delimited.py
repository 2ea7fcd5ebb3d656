import numpy as np
import pandas as pd
import pytest

from bayespot.errors import InputError
from bayespot.io.images.reader import read_image
from bayespot.io.tables import delimited
from tests.io.tables.helpers import assert_image_is_rejected, write_file

VALID_CSV = "x,y,value\n0,0,1.5\n0.5,0,-2\n0,2,\n0.5,2,4\n"


@pytest.mark.parametrize(
    "content",
    [
        VALID_CSV,
        VALID_CSV.upper().replace("\n", "\r"),
        VALID_CSV.replace(",", ";").replace(".", ",").replace("\n", ";;\r\n"),
        VALID_CSV.replace(",", "\t").encode("utf-16"),
        VALID_CSV.replace("-", "−").encode("utf-8-sig"),
        VALID_CSV.replace("-", "−").encode(),
        f"前列腺概率\n{VALID_CSV}".encode("gbk"),
        VALID_CSV.replace("x,y,value", "x (µm), y (µm), Intensité").encode("cp1252"),
        "Uptake, by position\n\n" + VALID_CSV.replace("\n", "\n,,\n\n"),
        "# x y value\n 0    0  1.5\n0.5 0\t-2 \n0 2 nan\n0.5 2 4",
        '"","x","y","v"\n"1",0,0,1.5\n"2",0.5,0,-2\n"3",0,2,NA\n"4",0.5,2,4\n',
        '"x" "y" "v"\n"1" 0 0 1.5\n"2" 0.5 0 -2\n"3" 0 2 NA\n"4" 0.5 2 4\n',
        'value,note,y,x\n4,"a\nb",2,"0,5"\n"1,5",,0,0\n-2,,0,"0,5"\n',
    ],
)
def test_encodings_and_dialects_parse_to_same_values(tmp_path, content):
    image = read_image(write_file(tmp_path / "map.csv", content))
    assert np.array_equal(image.values, [[1.5, np.nan], [-2, 4]], equal_nan=True)
    assert image.grid.spacing == (0.5, 2)


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        ("Title\n\n" + VALID_CSV.replace("-2", "<2"), "map.csv, line 5: value is '<2'"),
        (VALID_CSV.replace("-2", "1_0"), "line 3: value is '1_0'"),
        (VALID_CSV.replace("-2", "Inf"), "line 3.*infinite"),
        (VALID_CSV.replace("-2", '"2'), "line 3: its quotes are unbalanced"),
        (VALID_CSV.replace("-2", '"2,5"'), "line 3.*one decimal mark"),
        (VALID_CSV.replace(".", ","), "line 2: it has 4 fields"),
        (VALID_CSV + "1,1", "line 6: it has 2 fields"),
        (VALID_CSV + "1,,3", "line 6: y is missing"),
        ("x,y,value\n0,0,1,5\n0,1,2,5\n1,0,3,5", "line 2: it has 4 fields"),
        ('x,y,value\n0,0,999\n1,1,"1,234"', "line 3.*decimal mark or a thousands separator"),
        ("x;y;value\n0;0;999\n1;1;1.234", "line 3.*decimal mark or a thousands separator"),
        ("x,y,value,X\n0,0,1,1", "more than one column is named 'x'"),
        ("x,y,value\n", "no rows"),
        ("0,0,1\n0,1,2", "no header names the columns x, y"),
    ],
)
def test_malformed_text_is_rejected(tmp_path, capfd, content, pattern):
    assert_image_is_rejected(write_file(tmp_path / "map.csv", content), pattern, capfd)


def test_row_count_above_limit_is_rejected(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROWS", 3)
    path = write_file(tmp_path / "map.csv", VALID_CSV)
    assert_image_is_rejected(path, "4 rows exceed the limit", capfd)


@pytest.mark.parametrize("file_name", ["a.csv", "a.csv.gz"])
def test_size_limit_applies_to_uncompressed_text(tmp_path, monkeypatch, file_name):
    monkeypatch.setattr(delimited, "MAX_TEXT_BYTES", 1000)
    assert delimited.read_text(write_file(tmp_path / file_name, "1" * 1000)) == "1" * 1000
    with pytest.raises(InputError, match="exceeds the limit of 1,000 bytes"):
        delimited.read_text(write_file(tmp_path / file_name, "1" * 1001))


def test_dataframe_columns_and_cells_are_validated(capfd):
    frame = pd.DataFrame({"X": [0, 1, 0], "Y": [0, 0, 1], "adc": pd.array([1, None, 3])})
    assert read_image(frame).mask.tolist() == [[True, True], [False, False]]
    assert_image_is_rejected(frame.assign(adc=["1", None, "high"]), "row 2: adc is 'high'", capfd)
    assert_image_is_rejected(
        frame.drop(columns="Y"), "needs the columns x, y, but has X, adc", capfd
    )
