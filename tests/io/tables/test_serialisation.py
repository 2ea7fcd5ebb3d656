import csv
import json

import numpy as np
import pandas as pd

from bayespot.io.tables.serialisation import decode_frame, encode_frame, write_csv


def test_numeric_boolean_and_text_columns_round_trip():
    frame = pd.DataFrame(
        {
            "x": [0.1 + 0.2, np.nan, 3],
            "a/b": [1, 2, 2**62],
            "flag": [True, False, True],
            "nullable": pd.array([1, None, 3], "Int64"),
            "text": ["é\0", "007", "é\0x"],
            "mixed": [1, "1", None],
        }
    )
    pd.testing.assert_frame_equal(decode_frame(encode_frame(frame)), frame)


def test_other_cell_types_are_decoded_as_text():
    frame = pd.DataFrame({"date": pd.to_datetime(["2020-01-02", None]), "list": [[1], {"a": 2}]})
    decoded = decode_frame(encode_frame(frame))
    assert decoded["date"][0].startswith("2020-01-02") and pd.isna(decoded["date"][1])
    assert decoded["list"].tolist() == ["[1]", "{'a': 2}"]


def test_encoding_matches_saved_format():
    dataset = encode_frame(pd.DataFrame({"x": [0.5, 2, 3], "study": ["Lee", None, "Lee"]}))
    assert json.loads(dataset["columns"].to_numpy().tobytes()) == [
        {"name": "x"},
        {"name": "study", "values": ["Lee", None], "integers": False},
    ]
    assert dataset["column_0"].to_numpy().tolist() == [0.5, 2, 3]
    assert dataset["column_1"].to_numpy().tolist() == [0, 1, 0]


def test_write_csv_escapes_formulas(tmp_path):
    cells = ["=A1", " +cmd", "-2+3", "@x", "\tq", "-2.5", "a\r=b", None]
    write_csv(pd.DataFrame({"=head": cells, "n": -1.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        text_column, number_column = zip(*csv.reader(file), strict=True)
    assert text_column == ("'=head", "'=A1", "' +cmd", "'-2+3", "'@x", "'\tq", "-2.5", "a\r=b", "")
    assert set(number_column) == {"n", "-1.5"}
