"""NumPy arrays, in memory and in .npy and .npz files."""

import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from bayespot.errors import InputError
from bayespot.io.file_errors import translate_reader_errors
from bayespot.io.images.source import Source, make_pixel_source
from bayespot.io.images.validation import check_real_dtype, check_shape
from bayespot.spatial.grid import Grid


def read_file(path: Path, suffix: str, is_fully_analysed: bool) -> Source:
    with translate_reader_errors(path.name, f"a NumPy {suffix} file"), path.open("rb") as file:
        if suffix == ".npy":
            return _read_npy(file, path.name, is_fully_analysed)
        with zipfile.ZipFile(file) as archive:
            members = archive.namelist()
            if len(members) != 1:
                array_names = ", ".join(member.removesuffix(".npy") for member in members)
                raise InputError(
                    f"{path.name}: the archive contains {len(members)} arrays ({array_names}). "
                    "Save the required array in a separate file."
                )
            return _read_npy(archive.open(members[0]), path.name, is_fully_analysed)


def convert_object(image: Any, name: str, is_fully_analysed: bool) -> Source:
    try:
        values = np.asarray(image)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: not a rectangular array ({error}).") from error
    if values.ndim == 0:
        raise InputError(
            f"{name}: expected an array, a path, an image object or a table, "
            f"not {type(image).__name__}."
        )
    check_shape(name, values.shape, is_fully_analysed)
    check_real_dtype(name, values.dtype)
    if np.ma.is_masked(image):
        values = np.where(image.mask, np.nan, values)
    return make_pixel_source(name, values, ".npy")


def write_file(grid: Grid, array: np.ndarray, path: Path) -> None:
    np.save(path, grid.to_input(array))


def _read_npy(file: IO[bytes], name: str, is_fully_analysed: bool) -> Source:
    npy = np.lib.format
    major_version, _ = npy.read_magic(file)
    read_header = npy.read_array_header_1_0 if major_version == 1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    check_shape(name, shape, is_fully_analysed)
    check_real_dtype(name, dtype)
    file.seek(0)
    return make_pixel_source(name, npy.read_array(file, allow_pickle=False), ".npy")
