import openpyxl
import pytest

from bayespot.errors import InputError
from bayespot.io.foci.reader import load_foci, read_foci
from tests.io.tables.helpers import write_file


@pytest.fixture
def workbook():
    """A sheet without data, and two sheets of foci with a title and a merged study cell."""
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for title, study in [("fear", "Lee"), ("joy", "007")]:
        sheet = book.create_sheet(title)
        for row in [["Table 1"], [], ["Study", *"XYZ"], [study, 1, "−2", 3.5], [None, 4, 5, 6]]:
            sheet.append(row)
        sheet.merge_cells("A4:A5")
    return book


def test_every_sheet_with_header_is_read(tmp_path, workbook):
    workbook.save(tmp_path / "book.xlsx")
    foci = load_foci(read_foci(tmp_path / "book.xlsx"))
    assert foci.points.tolist() == [[1, -2, 3.5], [4, 5, 6]] * 2
    assert foci.studies.tolist() == ["Lee", "Lee", "007", "007"]
    assert foci.table.line.tolist() == [4, 5, 4, 5]
    assert foci.notes[0].endswith("left out: Sheet.")


def test_invalid_cell_error_names_sheet_and_row(tmp_path, workbook):
    workbook["joy"]["C5"] = "five"
    workbook.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match=r"book.xlsx\[joy\], row 5: y is 'five'"):
        read_foci(tmp_path / "book.xlsx")


def test_truncated_workbook_is_rejected(tmp_path, workbook):
    path = tmp_path / "book.xlsx"
    workbook.save(path)
    with pytest.raises(InputError, match="cannot be read as an Excel workbook"):
        read_foci(write_file(path, path.read_bytes()[:900]))
