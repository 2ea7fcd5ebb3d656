"""Reading Excel workbooks, as one table per sheet that has the required columns."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bayespot.errors import InputError
from bayespot.io.file_errors import translate_reader_errors
from bayespot.io.tables.delimited import (
    HEADER_SEARCH_LINES,
    ColumnNamer,
    Table,
    convert_frame_to_table,
    has_columns,
)

MAX_WORKBOOK_BYTES = 100_000_000  # uncompressed; openpyxl needs about ten times as much memory
MAX_SHEET_CELLS = 20_000_000


def read_workbook(
    path: Path, name: str, required_columns: Sequence[str], name_columns: ColumnNamer
) -> tuple[list[Table], list[str]]:
    """Return the tables, with cells as text, and the titles of the other non-empty sheets."""
    import openpyxl

    with translate_reader_errors(name, "an Excel workbook"), path.open("rb") as file:
        byte_count = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        if byte_count > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{name}: its uncompressed size exceeds {MAX_WORKBOOK_BYTES:,} bytes. "
                "Save it as CSV."
            )
        # Read-only mode would omit merged cells and rely on each sheet's declared dimensions.
        sheets = openpyxl.load_workbook(file, data_only=True).worksheets
        rows_by_title = {sheet.title: _read_sheet_rows(sheet, name) for sheet in sheets}
    frames = {
        title: _extract_frame(rows, required_columns)
        for title, rows in rows_by_title.items()
        if rows
    }
    data_frames = {title: frame for title, frame in frames.items() if not frame.empty}
    if not data_frames:
        raise InputError(
            f"{name}: no sheet has rows under the columns {', '.join(required_columns)}."
        )
    tables = []
    for title, frame in data_frames.items():
        table_name = f"{name}[{title}]" if len(data_frames) > 1 else name
        tables.append(convert_frame_to_table(frame, table_name, required_columns, name_columns))
    return tables, [title for title in frames if title not in data_frames]


def _read_sheet_rows(sheet: Any, name: str) -> dict[int, list[str]]:
    """Return the non-empty rows by row number. A vertically merged cell fills each of its rows."""
    if sheet.max_row * sheet.max_column > MAX_SHEET_CELLS:
        raise InputError(
            f"{name}: the sheet '{sheet.title}' exceeds {MAX_SHEET_CELLS:,} cells. Save it as CSV."
        )
    text_rows = (["" if cell is None else str(cell) for cell in row] for row in sheet.values)
    rows = {row_number: row for row_number, row in enumerate(text_rows, 1) if "".join(row).strip()}
    for merged_range in sheet.merged_cells.ranges:
        first_row_number, column_index = merged_range.min_row, merged_range.min_col - 1
        for row_number in range(first_row_number + 1, merged_range.max_row + 1):
            if row_number in rows and first_row_number in rows:
                rows[row_number][column_index] = rows[first_row_number][column_index]
    return rows


def _extract_frame(rows: dict[int, list[str]], required_columns: Sequence[str]) -> pd.DataFrame:
    """Return the rows below the header, or an empty frame if there is no header."""
    row_numbers, cells = list(rows), list(rows.values())
    for start, headings in enumerate(cells[:HEADER_SEARCH_LINES], 1):
        if has_columns(headings, required_columns):
            return pd.DataFrame(
                cells[start:], index=row_numbers[start:], columns=headings, dtype=object
            )
    return pd.DataFrame()
