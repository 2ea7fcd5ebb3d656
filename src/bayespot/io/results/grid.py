"""Converting an image's `Grid` to and from its saved group."""

import json
from typing import Any

from numpy import ndarray
from xarray import Dataset

from bayespot.io.results.regions_schema import GRID
from bayespot.spatial.grid import Grid, Layout


def encode_grid(grid: Grid) -> Dataset:
    layout = grid.layout
    arrays = {
        "grid_points": grid.points,
        "grid_directions": grid.directions,
        "grid_origin": grid.origin,
        "layout_coordinates": layout.coordinates,
        "layout_cells": layout.cells,
    }
    attributes = {
        "grid_shape": grid.shape,
        "grid_spacing": grid.spacing,
        "grid_unit": grid.unit,
        "grid_slice": grid.slice,
        "layout_suffix": layout.suffix,
        "layout_shape": layout.shape,
        "layout_reversed_axes": layout.has_reversed_axes,
        "layout_header": layout.header,
    }
    dataset = GRID.build_dataset(arrays, {k: json.dumps(v) for k, v in attributes.items()})
    return dataset.assign_attrs({name: "null" for name, array in arrays.items() if array is None})


def decode_grid(dataset: Dataset) -> Grid:
    def read_attribute(name: str) -> Any:
        value = json.loads(dataset.attrs[name])
        return tuple(value) if isinstance(value, list) else value

    def read_optional_array(name: str) -> ndarray | None:
        return dataset[name].to_numpy() if name in dataset else None

    return Grid(
        shape=read_attribute("grid_shape"),
        spacing=read_attribute("grid_spacing"),
        points=read_optional_array("grid_points"),
        unit=read_attribute("grid_unit"),
        slice=read_attribute("grid_slice"),
        directions=dataset["grid_directions"].to_numpy(),
        origin=dataset["grid_origin"].to_numpy(),
        layout=Layout(
            suffix=read_attribute("layout_suffix"),
            shape=read_attribute("layout_shape"),
            has_reversed_axes=read_attribute("layout_reversed_axes"),
            header=read_attribute("layout_header"),
            coordinates=read_optional_array("layout_coordinates"),
            cells=read_optional_array("layout_cells"),
        ),
    )
