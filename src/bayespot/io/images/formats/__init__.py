"""The image formats: the interface of a format module, and the registry of those modules.

A module implements `FileFormat` with module-level functions, and `ObjectFormat` too if its library
has an image class. It is imported on first use, so it can import its library at the top.
"""

import importlib
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from bayespot.io.images.source import Source
from bayespot.spatial.grid import Grid

# A file is read by the module of the first suffix with which its lower-case name ends.
MODULE_BY_SUFFIX = {
    ".npy": "arrays",
    ".npz": "arrays",
    ".nii": "nifti",
    ".nii.gz": "nifti",
    ".mha": "itk",
    ".mhd": "itk",
    ".nrrd": "itk",
    ".png": "png_tiff",
    ".tif": "png_tiff",
    ".tiff": "png_tiff",
    ".csv": "points",
    ".tsv": "points",
    ".txt": "points",
}
# Keyed by the top-level package that defines an object's class or one of its base classes.
MODULE_BY_LIBRARY = {"nibabel": "nifti", "SimpleITK": "itk", "pandas": "points"}
_DEFAULT_OBJECT_MODULE = "arrays"


class FileFormat(Protocol):
    """The functions of a module in `MODULE_BY_SUFFIX`."""

    def read_file(self, path: Path, suffix: str, is_fully_analysed: bool) -> Source:
        """Read `path`, whose name ends with `suffix`, or raise `InputError`.

        Call the library inside `translate_reader_errors`, and pass the header's shape and
        `is_fully_analysed` to `check_shape` before loading the voxels. The source's `layout` is
        saved with results, and is all that `write_file` receives of the input.
        """

    def write_file(self, grid: Grid, array: np.ndarray, path: Path) -> None:
        """Write `array`, of shape `grid.shape`, to `path` with the geometry in `grid.layout`.

        `array` contains integer labels or float32 values. `grid.to_volume` or `grid.to_input`
        expands it to the input's complete grid.
        """


class ObjectFormat(Protocol):
    """The additional function of a module in `MODULE_BY_LIBRARY`."""

    def convert_object(self, image: Any, name: str, is_fully_analysed: bool) -> Source:
        """Convert an in-memory image as `read_file` does a file. Messages refer to it as `name`."""


def import_file_format(suffix: str) -> FileFormat:
    return _import_format_module(MODULE_BY_SUFFIX[suffix])


def import_object_format(image: Any) -> ObjectFormat:
    """Return the module for `image`. Libraries are matched by name, to avoid importing them."""
    if getattr(image, "ndim", None) != 1:  # a pandas Series is an array with one entry per row
        for image_class in type(image).__mro__:
            library = image_class.__module__.partition(".")[0]
            if library in MODULE_BY_LIBRARY:
                return _import_format_module(MODULE_BY_LIBRARY[library])
    return _import_format_module(_DEFAULT_OBJECT_MODULE)


def _import_format_module(module_name: str) -> Any:
    return importlib.import_module(f"{__name__}.{module_name}")
