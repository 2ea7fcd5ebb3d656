"""Serialising tables: as datasets in a saved result, and as CSV with formulas escaped."""

import json
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
from xarray import Dataset

_FORMULA_PREFIX_PATTERN = r"\s*[=+\-@]|[\t\r]"
_JSON_COMPATIBLE_TYPES = ("string", "integer", "floating", "boolean", "empty")  # of infer_dtype


class _ColumnRecord(TypedDict):
    """The saved description of a column. Only dictionary-encoded columns have the last two keys."""

    name: Any
    values: NotRequired[list[Any]]  # the unique values, which the column's variable indexes
    integers: NotRequired[bool]  # whether the dtype is the nullable Int64


def encode_frame(frame: pd.DataFrame) -> Dataset:
    """Return a dataset with one variable per column, and their JSON description in `columns`.

    A column whose dtype is not a NumPy numeric or boolean type is dictionary-encoded.
    """
    variables, records = {}, []
    for index, (name, column) in enumerate(frame.items()):
        record: _ColumnRecord = {"name": name}
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            array = np.asarray(column)
        else:
            cells = column.astype(object).where(column.notna(), None)
            array, record["values"] = _factorise_cells(cells)
            record["integers"] = isinstance(column.dtype, pd.Int64Dtype)
        variables[f"column_{index}"] = ("row", array)
        records.append(record)
    json_bytes = np.frombuffer(json.dumps(records).encode(), np.uint8)
    return Dataset(variables | {"columns": ("byte", json_bytes)})


def decode_frame(dataset: Dataset) -> pd.DataFrame:
    """Invert `encode_frame`."""
    records: list[_ColumnRecord] = json.loads(dataset["columns"].to_numpy().tobytes())
    columns = {}
    for index, record in enumerate(records):
        column = pd.Series(dataset[f"column_{index}"].to_numpy(), copy=True)
        if "values" in record:
            values = pd.Series(record["values"], dtype="Int64" if record["integers"] else object)
            column = values.infer_objects().take(column).reset_index(drop=True)
        columns[record["name"]] = column
    return pd.DataFrame(columns)


def _factorise_cells(cells: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Return each cell's code, and the unique values, of which the last is None for missing cells.

    A value that is neither a number nor a string is converted to a string.
    """
    if pd.api.types.infer_dtype(cells) not in _JSON_COMPATIBLE_TYPES:
        cells = cells.map(
            lambda cell: cell if isinstance(cell, str | int | float | None) else str(cell)
        )
    codes, unique_values = pd.factorize(cells)
    values = [value.item() if isinstance(value, np.generic) else value for value in unique_values]
    return np.where(codes < 0, len(values), codes).astype(np.int32), [*values, None]


def write_csv(frame: pd.DataFrame, path: Path, float_format: str | None = "%.6g") -> None:
    """Write `frame` without its index, and with formulas escaped in both cells and headings."""
    escaped = pd.DataFrame(
        {index: _escape_formulas(column) for index, (_, column) in enumerate(frame.items())}
    )
    escaped.columns = pd.Index(_escape_formulas(pd.Series(frame.columns.astype(str))))
    escaped.to_csv(path, index=False, float_format=float_format, lineterminator="\r\n")


def _escape_formulas(column: pd.Series) -> pd.Series:
    """Prepend an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if column.dtype.kind != "O":
        return column
    texts = column.astype(str)
    has_formula_prefix = texts.str.match(_FORMULA_PREFIX_PATTERN).fillna(False)
    is_formula = has_formula_prefix & pd.to_numeric(texts, errors="coerce").isna()
    return column.astype(object).mask(is_formula, "'" + texts)
