"""Tables of x, y[, z] and value, which form an incomplete lattice or scattered points.

The table reader limits the number of rows, so `is_fully_analysed` is not used.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayespot.errors import InputError
from bayespot.io.images.source import Source, pad_points_to_3d
from bayespot.io.tables.delimited import Table, convert_frame_to_table, read_table
from bayespot.spatial.grid import Grid, Layout
from bayespot.spatial.lattice import fit_lattice

_REQUIRED_COLUMNS = ("x", "y")


def read_file(path: Path, suffix: str, is_fully_analysed: bool) -> Source:
    return _build_source(read_table(path, _REQUIRED_COLUMNS))


def convert_object(image: Any, name: str, is_fully_analysed: bool) -> Source:
    return _build_source(convert_frame_to_table(image, name, _REQUIRED_COLUMNS))


def write_file(grid: Grid, array: np.ndarray, path: Path) -> None:
    frame = pd.DataFrame(grid.layout.coordinates).rename(columns=dict(enumerate("xyz")))
    frame[path.stem] = grid.to_input(array)
    frame.to_csv(path, index=False)


def _build_source(table: Table) -> Source:
    coordinate_columns = [column for column in "xyz" if column in table.cells]
    value_column = _find_value_column(table, coordinate_columns)
    numbers = table.parse_numbers([*coordinate_columns, value_column])
    coordinates, row_values = numbers[:, :-1], numbers[:, -1]
    table.check_no_missing_values(coordinates, coordinate_columns)

    points = pad_points_to_3d(coordinates)
    lattice = fit_lattice(points)
    _check_points_unique(table, points if lattice is None else lattice.cells, coordinates)
    if lattice is None:
        values, cells, affine = row_values, np.arange(len(row_values)), np.eye(4)
    else:
        values, cells, affine = np.full(lattice.shape, np.nan), lattice.cells, lattice.affine
        values.flat[cells] = row_values
    return Source(
        name=table.name,
        values=values,
        layout=Layout(".csv", values.shape, coordinates=coordinates, cells=cells),
        affine=affine,
        world_ndim=len(coordinate_columns),
        unit="unit",
        has_position=True,
        points=points if lattice is None else None,
    )


def _find_value_column(table: Table, coordinate_columns: list[str]) -> str:
    candidates = [column for column in table.cells if column not in coordinate_columns]
    if "value" in candidates:
        return "value"
    if len(candidates) == 1:
        return candidates[0]
    raise InputError(
        f"{table.name}: cannot identify the value column among {', '.join(table.cells)}. "
        "Name it 'value'."
    )


def _check_points_unique(table: Table, keys: np.ndarray, coordinates: np.ndarray) -> None:
    """Raise `InputError` for the first row whose key, a point or a lattice cell, is a duplicate."""
    key_frame = pd.DataFrame(keys)
    duplicate_rows = np.flatnonzero(key_frame.duplicated())
    if duplicate_rows.size:
        row = duplicate_rows[0]
        original_row = int((key_frame == key_frame.iloc[row]).all(axis=1).argmax())
        point = ", ".join(f"{coordinate:g}" for coordinate in coordinates[row])
        raise InputError(
            f"{table.format_location(row)}: the point ({point}) is already on "
            f"{table.format_row_name(original_row)}. Remove the duplicate."
        )
