"""The SHA-256 hashes that identify a result's inputs, as hexadecimal strings."""

import hashlib
from pathlib import Path

import numpy as np

from bayespot.io.images.source import Source

_DETACHED_HEADER_SUFFIXES = (".mhd",)  # formats whose voxels are in a second file


def hash_file(path: Path, suffix: str, source: Source) -> str:
    """Hash the file's bytes, followed by the values of `source` if the file is only a header."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    if suffix in _DETACHED_HEADER_SUFFIXES:
        digest.update(_serialise_values(source))
    return digest.hexdigest()


def hash_object(source: Source) -> str:
    """Hash the values of an in-memory input, with their coordinates if it is a table."""
    return hashlib.sha256(_serialise_values(source)).hexdigest()


def hash_dicom(source: Source) -> str:
    """Hash the values and geometry, which renaming or anonymising the files does not change."""
    # The transpose is the order in which the slices were stacked, so nothing is copied.
    digest = hashlib.sha256(np.ascontiguousarray(source.values.T).data)
    # Rounding removes the last bits, which differ between machines; adding 0 turns −0 into 0.
    digest.update(repr((source.values.shape, (source.affine.round(4) + 0).tolist())).encode())
    return digest.hexdigest()


def _serialise_values(source: Source) -> memoryview:
    values = source.values
    if source.layout.coordinates is not None:
        values = np.column_stack([source.layout.coordinates, values.ravel()[source.layout.cells]])
    return np.ascontiguousarray(values.T if source.layout.has_reversed_axes else values).data
