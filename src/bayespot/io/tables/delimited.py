"""Parsing delimited text into a `Table`, which keeps the line numbers for error messages."""

import csv
import gzip
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayespot.errors import InputError
from bayespot.io.file_errors import check_file, translate_reader_errors

MAX_ROWS = 5_000_000  # enough for a 2,048 × 2,048 image
MAX_TEXT_BYTES = 500_000_000  # after decompression
HEADER_SEARCH_LINES = 200  # titles may precede the header
MISSING_VALUES = ("", "na", "nan", "n/a", "#n/a", "<na>", "null", "none")  # in lower case
MINUS_SIGN_TRANSLATION = str.maketrans("−–", "--")

_MAX_HEADER_CHARACTERS = 100_000  # below the csv module's field size limit
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "mac_roman"]
_SEPARATORS = "\t;, "  # in order of precedence
_BOOLEAN_LITERALS = {"true": "1", "false": "0"}
_AMBIGUOUS_NUMBER_PATTERN = re.compile(r"\W*[1-9]\d{0,2}[.,]\d{3}\s*")  # such as 1,234
_INVALID_NUMBER_REASON = (
    "which is not a valid number. Write it like -1234.5, with no units or thousands separators"
)

# Maps a table's headings to its column names. The name "" drops a column.
ColumnNamer = Callable[[list[str]], list[str]]


class Header(NamedTuple):
    line_number: int  # 1-based
    separator: str
    headings: list[str]


class _FactorisedColumn(NamedTuple):
    codes: np.ndarray  # each row's index into `unique_texts`
    unique_texts: list[str]


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, indexed by line number for a file, or by row label for a DataFrame.

    A `row_index` is a position in `cells`, not a label of its index.
    """

    name: str
    cells: pd.DataFrame  # unparsed text, for a file
    separator: str | None = None  # None unless the source is delimited text
    row_noun: str = "row"  # precedes a row's label in messages

    def format_row_name(self, row_index: int) -> str:
        """Return, for example, "line 7"."""
        return f"{self.row_noun} {self.cells.index[row_index]}"

    def format_location(self, row_index: int) -> str:
        """Return the prefix of a message about a row, such as "foci.csv, line 7"."""
        return f"{self.name}, {self.format_row_name(row_index)}"

    def parse_numbers(self, columns: Sequence[str]) -> np.ndarray:
        """Return `columns` as a (row, column) float array, with NaN for missing values.

        Raise `InputError` for a cell that is not a number, is infinite or is ambiguous.
        """
        numbers = np.empty((len(self.cells), len(columns)))
        text_columns = {}
        for column_index, column in enumerate(columns):
            cells = self.cells[column]
            if cells.dtype.kind in "biuf":
                numbers[:, column_index] = cells.to_numpy(float, na_value=np.nan)
            else:
                # Coordinates repeat, so each unique text is parsed once.
                codes, unique_texts = pd.factorize(cells.astype(object).fillna("").astype(str))
                text_columns[column] = _FactorisedColumn(codes, list(unique_texts))
                parsed = [parse_number(text) for text in text_columns[column].unique_texts]
                is_invalid = np.array([number is None for number in parsed])
                self._check_cells(is_invalid[codes], column, _INVALID_NUMBER_REASON)
                numbers[:, column_index] = np.array(parsed)[codes]
            self._check_cells(np.isinf(numbers[:, column_index]), column, "which is infinite")
        self._check_decimal_marks(text_columns)
        return numbers

    def check_no_missing_values(self, numbers: np.ndarray, columns: Sequence[str]) -> None:
        """Raise `InputError` for the first NaN in `numbers`, the parsed values of `columns`."""
        missing_indices = np.argwhere(np.isnan(numbers))
        if len(missing_indices):
            row_index, column_index = missing_indices[0]
            raise InputError(
                f"{self.format_location(row_index)}: {columns[column_index]} is missing."
            )

    def _check_decimal_marks(self, text_columns: dict[str, _FactorisedColumn]) -> None:
        """Reject a comma or a point that may be a thousands separator."""
        expected_mark, other_mark = ",." if self.separator == ";" else ".,"
        texts = [text for column in text_columns.values() for text in column.unique_texts]
        texts_with_other_mark = [text for text in texts if other_mark in text]
        if not texts_with_other_mark:
            return
        if any(expected_mark in text for text in texts):
            reason = f"but other numbers use '{expected_mark}'. Use one decimal mark throughout"
        elif all(map(_AMBIGUOUS_NUMBER_PATTERN.fullmatch, texts_with_other_mark)):
            reason = (
                f"where '{other_mark}' may be a decimal mark or a thousands separator. Save the "
                f"table with the decimal mark '{expected_mark}' and no thousands separators"
            )
        else:
            return
        for column, (codes, unique_texts) in text_columns.items():
            has_other_mark = np.array([other_mark in text for text in unique_texts])
            self._check_cells(has_other_mark[codes], column, reason)

    def _check_cells(self, is_invalid: np.ndarray, column: str, reason: str) -> None:
        """Raise `InputError` for the first cell of `column` for which `is_invalid` is true."""
        if is_invalid.any():
            row_index = int(is_invalid.argmax())
            cell = self.cells[column].iloc[row_index]
            raise InputError(f"{self.format_location(row_index)}: {column} is '{cell}', {reason}.")


def parse_number(text: str) -> float | None:
    """Return `text` as a float: NaN for a missing value, or None if it is not a number."""
    text = text.strip().lower()
    if text in MISSING_VALUES:
        return np.nan
    text = _BOOLEAN_LITERALS.get(text, text).replace(",", ".").translate(MINUS_SIGN_TRANSLATION)
    try:
        return None if "_" in text else float(text)  # Python would parse 1_0 as 10
    except ValueError:
        return None


def normalise_column_names(headings: Iterable[Any]) -> list[str]:
    """Return `headings` in lower case, without a bracketed unit.

    The placeholder that pandas uses for a blank heading becomes "".
    """
    return [
        re.sub(r"^unnamed: \d+$|\s*[(\[].*[)\]]$", "", str(heading).strip().lower())
        for heading in headings
    ]


def has_columns(headings: Iterable[Any], required_columns: Sequence[str]) -> bool:
    """Return whether the normalised `headings` include all of `required_columns`."""
    return set(required_columns) <= set(normalise_column_names(headings))


def convert_frame_to_table(
    frame: pd.DataFrame,
    name: str,
    required_columns: Sequence[str],
    name_columns: ColumnNamer = normalise_column_names,
) -> Table:
    """Convert `frame`, which must have `required_columns` in any letter case."""
    headings = [str(column) for column in frame.columns]
    if not has_columns(headings, required_columns):
        raise InputError(
            f"{name}: a table needs the columns {', '.join(required_columns)}, but has "
            f"{', '.join(headings[:20]) or 'none'}."
        )
    return Table(name, _validate_cells(frame.set_axis(name_columns(headings), axis=1), name))


def read_table(path: Path, required_columns: Sequence[str]) -> Table:
    return parse_table(read_text(path), path.name, required_columns)


def parse_table(
    text: str,
    name: str,
    required_columns: Sequence[str],
    name_columns: ColumnNamer = normalise_column_names,
    allow_row_names: bool = True,
) -> Table:
    """Parse delimited text, whose header is the first line that names `required_columns`.

    With `allow_row_names`, a first column that has no field in the header is dropped.
    """
    _check_row_count(text.count("\n") - 1, name)
    lines = io.StringIO(text)
    header = find_header(lines, required_columns)
    if header is None:
        raise InputError(
            f"{name}: no header names the columns {', '.join(required_columns)}. Put their names "
            "above the data, separated by commas, semicolons, tabs or spaces."
        )
    columns = name_columns(header.headings)
    rows = dict(_parse_rows(lines, header, name))
    if allow_row_names and _has_row_names(list(rows.values()), len(columns)):
        columns.insert(0, "")
    while not columns[-1]:
        columns.pop()
    column_count = len(columns)
    for line_number, row in rows.items():
        if len(row) < column_count or "".join(row[column_count:]).strip():
            raise InputError(
                f"{name}, line {line_number}: it has {len(row)} fields, but the header on line "
                f"{header.line_number} has {column_count}."
            )
        del row[column_count:]
    cells = pd.DataFrame(list(rows.values()), index=list(rows), columns=columns, dtype=object)
    return Table(name, _validate_cells(cells, name), separator=header.separator, row_noun="line")


def read_text(path: Path) -> str:
    """Decode a file, which may be gzipped, and normalise its line endings to line feeds.

    The encoding is Unicode if that is valid, and otherwise Windows-1252 or Mac OS Roman.
    Unrestricted detection misclassifies numeric text that has a few accents or minus signs.
    """
    from charset_normalizer import from_bytes

    check_file(path)
    byte_count = path.stat().st_size
    if path.suffix.lower() == ".gz":
        with translate_reader_errors(path.name, "gzip"), gzip.open(path) as file:
            content = file.read(MAX_TEXT_BYTES + 1)
        byte_count = len(content)
    elif byte_count <= MAX_TEXT_BYTES:
        content = path.read_bytes()
    if byte_count > MAX_TEXT_BYTES:
        raise InputError(f"{path.name}: the text exceeds the limit of {MAX_TEXT_BYTES:,} bytes.")
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=np.inf)
    best_match = max(matches, key=lambda match: match.multi_byte_usage)
    return re.sub(r"\r+\n|\r", "\n", str(best_match))


def find_header(lines: Iterable[str], required_columns: Sequence[str]) -> Header | None:
    """Return the first line that names `required_columns`, consuming `lines` up to its end."""
    for line_number, line in enumerate(islice(lines, HEADER_SEARCH_LINES), 1):
        # numpy.savetxt writes "# " before the header.
        text = line[:_MAX_HEADER_CHARACTERS].removeprefix("#")
        for separator in _SEPARATORS:
            headings: list[str] = next(_create_csv_reader([text], separator), [])
            if has_columns(headings, required_columns):
                return Header(line_number, separator, headings)
    return None


def _validate_cells(cells: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return the named columns of `cells`, after checking their names and the row count."""
    cells = cells.loc[:, cells.columns != ""]  # drops the row names that R and pandas write
    duplicates = cells.columns[cells.columns.duplicated()]
    if len(duplicates):
        raise InputError(f"{name}: more than one column is named '{duplicates[0]}'.")
    if cells.empty:
        raise InputError(f"{name}: the table has no rows.")
    _check_row_count(len(cells), name)
    return cells


def _check_row_count(row_count: int, name: str) -> None:
    if row_count > MAX_ROWS:
        raise InputError(f"{name}: {row_count:,} rows exceed the limit of {MAX_ROWS:,}.")


def _create_csv_reader(lines: Iterable[str], separator: str, is_strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=is_strict)


def _parse_rows(lines: Iterable[str], header: Header, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the fields of each non-empty row below `header`."""
    # Without strict parsing, an unclosed quote would merge all later rows into one field.
    reader = _create_csv_reader(lines, header.separator, is_strict=True)
    line_number = header.line_number + 1
    try:
        for row in reader:
            if "".join(row).strip():
                yield line_number, row
            line_number = header.line_number + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line_number}: its quotes are unbalanced ({error})."
        ) from error


def _has_row_names(rows: list[list[str]], heading_count: int) -> bool:
    """Return whether each row starts with a unique name that has no heading.

    R's write.table writes this layout.
    """
    return (
        all(len(row) == heading_count + 1 for row in rows)
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )
