"""Loading a path or an in-memory object with the module for its format."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from bayespot.errors import InputError
from bayespot.io.file_errors import check_file
from bayespot.io.images.formats import MODULE_BY_SUFFIX, import_file_format, import_object_format
from bayespot.io.images.hashing import hash_dicom, hash_file, hash_object
from bayespot.io.images.source import Source


def load_source(
    path_or_object: Any, role: str, *, is_fully_analysed: bool = False, series: str | None = None
) -> tuple[Source, str]:
    """Return the validated input and its SHA-256 hash.

    `role`, such as "image" or "mask", names the input in messages. `is_fully_analysed` applies the
    voxel limit for analysing a complete volume. `series` selects a series in a DICOM directory.
    """
    is_path = isinstance(path_or_object, str | os.PathLike)
    path = Path(path_or_object).expanduser() if is_path else None
    if path and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises without permission)
        from bayespot.io.images.dicom.series import read_dicom_directory

        source = read_dicom_directory(path, series, role, is_fully_analysed)
        digest = hash_dicom(source)
    elif series is not None:
        raise InputError(f"{path or f'the {role}'}: not a directory of DICOM files; omit series.")
    elif path:
        source, digest = _load_file(path, is_fully_analysed)
    else:
        object_format = import_object_format(path_or_object)
        source = object_format.convert_object(path_or_object, f"the {role}", is_fully_analysed)
        digest = hash_object(source)
    _check_affine(source)
    _check_no_infinities(source)
    return source, digest


def _load_file(path: Path, is_fully_analysed: bool) -> tuple[Source, str]:
    check_file(path)
    filename = path.name.lower()
    for suffix in MODULE_BY_SUFFIX:
        if filename.endswith(suffix):
            source = import_file_format(suffix).read_file(path, suffix, is_fully_analysed)
            return source, hash_file(path, suffix, source)

    from bayespot.io.images.dicom.files import is_dicom
    from bayespot.io.images.dicom.series import read_dicom_file

    if not is_dicom(path):
        raise InputError(
            f"{path.name}: the file type is not supported. Use one of "
            f"{', '.join(MODULE_BY_SUFFIX)}, or DICOM."
        )
    source = read_dicom_file(path, is_fully_analysed)
    return source, hash_dicom(source)


def _check_affine(source: Source) -> None:
    if not np.isfinite(source.affine).all() or np.linalg.matrix_rank(source.affine[:3, :3]) < 3:
        raise InputError(
            f"{source.name}: the header's geometry is invalid: a voxel size or direction is "
            "zero, duplicated or not finite."
        )


def _check_no_infinities(source: Source) -> None:
    if source.values.dtype.kind == "f" and (is_infinite := np.isinf(source.values)).any():
        # Report the index in the input's axis order.
        is_infinite = is_infinite.reshape(source.layout.shape)
        is_infinite = is_infinite.T if source.layout.has_reversed_axes else is_infinite
        first_index = tuple(map(int, np.unravel_index(is_infinite.argmax(), is_infinite.shape)))
        raise InputError(
            f"{source.name}: contains infinite values ({is_infinite.sum():,}, the first at index "
            f"{first_index}). Set them to NaN to exclude them."
        )
