"""Writing maps that overlay the input."""

from pathlib import Path

import numpy as np

from bayespot.io.images.formats import import_file_format
from bayespot.spatial.grid import Grid


def write_map(grid: Grid, array: np.ndarray, output_directory: Path, name: str) -> Path:
    """Write labels or probabilities on the input's complete grid, in the input's format."""
    if array.dtype.kind == "b":
        array = array.astype(np.uint8)
    elif array.dtype.kind == "f":
        array = array.astype(np.float32, copy=False)
    path = output_directory / f"{name}{grid.layout.suffix}"
    import_file_format(grid.layout.suffix).write_file(grid, array, path)
    return path
