"""Detecting the format of each file of foci, and calling its parser."""

import hashlib
import io
import re
from collections import Counter
from pathlib import Path

from bayespot.errors import InputError
from bayespot.formatting import format_list
from bayespot.io.file_errors import check_file
from bayespot.io.foci.batch import MAX_FOCI, Batch, check_focus_count
from bayespot.io.foci.formats import neurosynth, nimads, sleuth, tabular
from bayespot.io.tables.delimited import (
    HEADER_SEARCH_LINES,
    Table,
    find_header,
    parse_table,
    read_text,
)
from bayespot.io.tables.excel import read_workbook

_SUPPORTED_FORMATS = "Sleuth text, CSV, TSV, xlsx or JSON"
_UNSUPPORTED_SUFFIXES = (".xls", ".ods", ".mat", ".pkl", ".npy", ".nii")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
# A line that contains a digit and is not a Sleuth header line.
_DATA_LINE_PATTERN = re.compile(r"^(?![ \t\"]*/)[^\n\d]*\d", re.MULTILINE)


def read_files(paths: list[Path]) -> tuple[list[Batch], dict[str, str]]:
    """Return the batches in the order of `paths`, and each file's SHA-256 by file name."""
    names = _assign_unique_names(paths)
    contents = {path: _read_file(path, name) for path, name in names.items()}
    tables = [content for content in contents.values() if isinstance(content, Table)]
    explicit_metadata = [table for table in tables if "x" not in table.cells]
    if explicit_metadata and not any(map(neurosynth.is_coordinates_table, tables)):
        raise InputError(
            f"{explicit_metadata[0].name}: it has no columns x and y. If it is Neurosynth's "
            "metadata, specify the coordinates file too."
        )
    batches: list[Batch] = []
    for path, content in contents.items():
        if not isinstance(content, Table):
            batches += content
        elif neurosynth.is_coordinates_table(content):
            metadata = explicit_metadata
            if not metadata and (metadata_path := neurosynth.find_metadata_file(path)):
                metadata_name = names[path].removesuffix(path.name) + metadata_path.name
                names[metadata_path] = metadata_name  # so that the file is hashed too
                metadata = [neurosynth.parse_metadata(read_text(metadata_path), metadata_name)]
            batches.append(neurosynth.build_batch(content, metadata))
        elif "x" in content.cells:
            batches.append(tabular.build_batch(content))
    return batches, {name: _hash_file(path) for path, name in names.items()}


def _assign_unique_names(paths: list[Path]) -> dict[Path, str]:
    """Return each file's base name, or its path if another file has the same base name."""
    resolved_paths = set()
    for path in paths:
        check_file(path)
        if path.resolve() in resolved_paths:
            raise InputError(f"{path}: the file is specified twice.")
        resolved_paths.add(path.resolve())
    name_counts = Counter(path.name for path in paths)
    return {path: path.name if name_counts[path.name] == 1 else str(path) for path in paths}


def _read_file(path: Path, name: str) -> list[Batch] | Table:
    """Detect a file's format, by its suffix and then by its content, and parse it.

    Delimited text is returned as a table, because it may be one of Neurosynth's two files.
    """
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(
            f"{name}: foci cannot be read from {suffix} files. Use {_SUPPORTED_FORMATS}."
        )
    if suffix in _WORKBOOK_SUFFIXES:
        return _read_workbook_batches(path, name)
    text = read_text(path)
    if suffix == ".json" or re.match(r'\s*\{\s*"', text):
        return [nimads.parse_studyset(text, name)]
    if text.count("\n") > MAX_FOCI:  # reject an oversized file before the slow parsing
        check_focus_count(len(_DATA_LINE_PATTERN.findall(text)) - HEADER_SEARCH_LINES, name)
    if sleuth.SIGNATURE_PATTERN.search(text):
        return [sleuth.parse_sleuth(text, name)]
    if not find_header(io.StringIO(text), tabular.REQUIRED_COLUMNS):
        if find_header(io.StringIO(text), neurosynth.METADATA_COLUMNS):
            return neurosynth.parse_metadata(text, name)
        if sleuth.HEADER_LINE_PATTERN.search(text):
            return [sleuth.parse_sleuth(text, name)]
    return parse_table(text, name, tabular.REQUIRED_COLUMNS, tabular.name_columns)


def _read_workbook_batches(path: Path, name: str) -> list[Batch]:
    tables, skipped_sheets = read_workbook(
        path, name, tabular.REQUIRED_COLUMNS, tabular.name_columns
    )
    notes = []
    if skipped_sheets:
        titles = format_list(skipped_sheets, max_items=20)
        notes.append(f"{name}: sheets with no rows under x and y are left out: {titles}.")
    return [tabular.build_batch(table, notes) for table in tables]


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
