"""Concatenating batches of foci into one table with typed columns."""

import numpy as np
import pandas as pd

from bayespot.errors import InputError
from bayespot.io.foci.batch import AXES, STANDARD_COLUMNS
from bayespot.io.foci.origins import RowOrigins
from bayespot.io.foci.spaces import UNKNOWN_SPACE, parse_space_name
from bayespot.io.tables.columns import (
    infer_column_type,
    make_unique_column_name,
    map_unique_texts,
    replace_decimal_commas,
)
from bayespot.io.tables.delimited import Table


def parse_foci_rows(table: Table) -> pd.DataFrame:
    """Return the rows of `table`, with float coordinates and canonical space names."""
    axes = [axis for axis in AXES if axis in table.cells]
    points = table.parse_numbers(axes)
    table.check_no_missing_values(points, axes)
    rows = table.cells.reset_index(drop=True).assign(**dict(zip(axes, points.T, strict=True)))
    if "space" in rows:
        spaces = map_unique_texts(rows["space"], parse_space_name)
        invalid_indices = np.flatnonzero(spaces.isna())
        if len(invalid_indices):
            row_index = invalid_indices[0]
            raise InputError(
                f"{table.format_location(row_index)}: the space '{rows['space'][row_index]}' is "
                "neither MNI nor Talairach. Leave it blank if it is unknown."
            )
        rows["space"] = spaces
    return rows


def concatenate_batches(origins: RowOrigins) -> pd.DataFrame:
    """Return the rows of all batches, with inferred column types and each row's file and line."""
    tables = [batch.table for batch in origins.batches]
    names_without_z = [table.name for table in tables if "z" not in table.cells]
    if 0 < len(names_without_z) < len(tables):
        raise InputError(f"{names_without_z[0]}: it has no column z, but the other foci are 3-D.")
    first_spellings: dict[str, str] = {}  # by lower-case column name
    frames = []
    for table in tables:
        rows = parse_foci_rows(table)
        if _has_decimal_commas(table):
            for column in rows.columns.difference(STANDARD_COLUMNS):
                rows[column] = replace_decimal_commas(rows[column])
        # "Emotion" in one file and "emotion" in another are the same column.
        renames = {column: first_spellings.get(column.lower(), column) for column in rows}
        if len(set(renames.values())) == len(renames):
            rows = rows.rename(columns=renames)
        first_spellings = {column.lower(): column for column in rows} | first_spellings
        frames.append(rows)

    all_rows = pd.concat(frames, ignore_index=True)
    if "space" in all_rows:
        all_rows["space"] = all_rows["space"].fillna(UNKNOWN_SPACE)
    for column in all_rows.columns.difference(AXES):
        all_rows[column] = infer_column_type(
            all_rows[column], is_identifier=column in STANDARD_COLUMNS
        )
    file_column = make_unique_column_name("file", all_rows, prefix="source_")
    all_rows[file_column] = origins.get_batch_names(all_rows.index)
    line_numbers = pd.concat(map(_get_line_numbers, tables), ignore_index=True)
    if line_numbers.notna().any():
        all_rows[make_unique_column_name("line", all_rows, prefix="source_")] = line_numbers
    return all_rows


def _has_decimal_commas(table: Table) -> bool:
    return table.separator == ";" or any("," in str(x) for x in table.cells["x"].unique())


def _get_line_numbers(table: Table) -> pd.Series:
    """Return the table's index if it is of integers. Rows from JSON have no line numbers."""
    index = table.cells.index
    return pd.Series(index if index.dtype.kind == "i" else [None] * len(index), dtype="Int64")
