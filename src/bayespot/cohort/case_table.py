"""Reading and validating the table that lists a cohort's cases."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bayespot.errors import InputError
from bayespot.formatting import format_list
from bayespot.io.file_errors import check_file
from bayespot.io.tables.delimited import (
    MISSING_VALUES,
    Table,
    convert_frame_to_table,
    normalise_column_names,
    parse_number,
    parse_table,
    read_text,
)
from bayespot.io.tables.excel import read_workbook

MAX_CASES = 100_000
_REQUIRED_COLUMNS = ("case", "image")
_COLUMNS = (*_REQUIRED_COLUMNS, "mask", "truth", "measure", "series", "slice")
_MAX_LISTED_COLUMNS = 20
_PORTABLE_NAME = re.compile(r"[A-Za-z0-9]([\w.-]{0,62}[\w-])?", re.ASCII)
_WINDOWS_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
# In characters. With the separator, they fit within the 64 of a portable name.
_SLUG_LENGTH = 40
_DIGEST_LENGTH = 12


@dataclass(frozen=True)
class Case:
    """One row of the table. A blank cell is None."""

    name: str
    image: Path | None = None
    mask: Path | None = None
    truth: Path | None = None
    measure: Path | None = None
    series: str | None = None
    slice: int | None = None

    @property
    def directory_name(self) -> str:
        """The name, if it is safe on every file system and in a URL; else a slug and a digest."""
        if _PORTABLE_NAME.fullmatch(self.name) and not _WINDOWS_DEVICE_NAME.fullmatch(self.name):
            return self.name
        slug = re.sub(r"[^A-Za-z0-9]+", "-", self.name)[:_SLUG_LENGTH].strip("-")
        digest = hashlib.sha256(self.name.encode()).hexdigest()[:_DIGEST_LENGTH]
        return f"{slug or 'case'}~{digest}"


@dataclass(frozen=True)
class CaseTable:
    cases: list[Case]
    base_directory: Path  # against which relative paths are resolved
    notes: list[str]


def read_case_table(source: Any) -> CaseTable:
    """Read delimited text, a workbook or a DataFrame. docs/cohorts.md describes the columns."""
    table, base_directory = _load_table(source)
    if len(table.cells) > MAX_CASES:
        raise InputError(
            f"{table.name}: its {len(table.cells):,} rows exceed the limit of {MAX_CASES:,} cases."
        )
    unused_columns = [column for column in table.cells if column not in _COLUMNS]
    _reject_misnamed_columns(table, unused_columns)
    cells = table.cells.reindex(columns=_COLUMNS).astype(object)
    cases, row_index_by_name = [], dict[str, int]()
    for row_index, row in enumerate(cells.where(cells.notna(), "").to_dict("records")):
        texts = {column: str(cell).strip() for column, cell in row.items()}
        if isinstance(source, pd.DataFrame) and not any(texts.values()):
            continue
        location = table.format_location(row_index)
        case = _parse_case(texts, base_directory, location)
        # Some file systems ignore letter case.
        first_index = row_index_by_name.setdefault(case.name.casefold(), row_index)
        if first_index != row_index:
            raise InputError(
                f"{location}: the case '{case.name}' is already on "
                f"{table.format_row_name(first_index)}. Give each case a unique name."
            )
        cases.append(case)
    if not cases:
        raise InputError(f"{table.name}: the table has no rows.")
    notes = []
    if unused_columns:
        notes.append(f"Columns not used: {format_list(unused_columns, _MAX_LISTED_COLUMNS)}.")
    return CaseTable(cases, base_directory, notes)


def _load_table(source: Any) -> tuple[Table, Path]:
    """Return the table, and the directory against which its relative paths are resolved."""
    if isinstance(source, pd.DataFrame):
        return convert_frame_to_table(source, "the cases", _REQUIRED_COLUMNS), Path.cwd()
    if not isinstance(source, str | PathLike):
        raise InputError(f"cases must be a path or a DataFrame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    base_directory = path.parent.resolve()
    if path.suffix.lower() != ".xlsx":
        # An extra field is an error. Reading it as R's row names would shift every column.
        table = parse_table(read_text(path), path.name, _REQUIRED_COLUMNS, allow_row_names=False)
        return table, base_directory
    check_file(path)
    tables, _ = read_workbook(path, path.name, _REQUIRED_COLUMNS, normalise_column_names)
    if len(tables) > 1:
        raise InputError(f"{path.name}: {len(tables)} sheets list cases. Combine them into one.")
    return tables[0], base_directory


def _reject_misnamed_columns(table: Table, unused_columns: list[str]) -> None:
    """Reject a column such as mask_path, since ignoring it would make every result wrong."""
    for expected_name in ("mask", "truth"):
        for column in unused_columns:
            if expected_name in column and expected_name not in table.cells:
                raise InputError(
                    f"{table.name}: the column '{column}' would not be used. Name it "
                    f"'{expected_name}', or remove it."
                )


def _parse_case(texts: dict[str, str], base_directory: Path, location: str) -> Case:
    name = unicodedata.normalize("NFC", texts["case"])
    if not name:
        raise InputError(f"{location}: the case has no name.")
    values = {column: text for column, text in texts.items() if text.lower() not in MISSING_VALUES}

    def resolve_path(column: str) -> Path | None:
        if column not in values:
            return None
        return base_directory / Path(values[column].replace("\\", "/")).expanduser()

    return Case(
        name=name,
        image=resolve_path("image"),
        mask=resolve_path("mask"),
        truth=resolve_path("truth"),
        measure=resolve_path("measure"),
        # An integer column with missing values is often saved as floats, such as 3.0.
        series=re.sub(r"^(\d+)[.,]0+$", r"\1", values.get("series", "")) or None,
        slice=_parse_slice_index(values.get("slice"), location),
    )


def _parse_slice_index(text: str | None, location: str) -> int | None:
    if text is None:
        return None
    index = parse_number(text)
    if index is None or not index.is_integer() or index < 0:
        raise InputError(f"{location}: slice must be an integer of 0 or more, not '{text}'.")
    return int(index)
