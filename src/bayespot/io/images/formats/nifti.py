"""NIfTI files and nibabel's image objects."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.openers import Opener
from nibabel.spatialimages import SpatialImage
from numpy.lib.recfunctions import structured_to_unstructured

from bayespot.errors import InputError
from bayespot.io.file_errors import translate_reader_errors
from bayespot.io.images.source import Source, reshape_to_3d
from bayespot.io.images.validation import check_real_dtype, check_shape, extract_grey_channel
from bayespot.spatial.grid import Grid, Layout

_GEOMETRY_FIELDS = (
    *("pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_MILLIMETRES_BY_UNIT_CODE = {1: 1000.0, 3: 0.001}  # metre and micron; any other code means mm
_SPATIAL_UNIT_BITMASK = 0b111
_CHUNK_BYTES = 1 << 20


def read_file(path: Path, suffix: str, is_fully_analysed: bool) -> Source:
    with translate_reader_errors(path.name, "NIfTI"), Opener(str(path)) as stream:
        image_class: Any = type(nibabel.load(path))
        image = image_class.from_stream(stream.fobj)
        source = _build_source(image, path.name, suffix, is_fully_analysed)
        # gzip verifies its checksum at the end of the stream, which nibabel does not read.
        while stream.read(_CHUNK_BYTES):
            pass
    return source


def convert_object(image: Any, name: str, is_fully_analysed: bool) -> Source:
    return _build_source(image, name, ".nii.gz", is_fully_analysed)


def write_file(grid: Grid, array: np.ndarray, path: Path) -> None:
    # With affine=None, nibabel does not overwrite the qform, the sform or their codes.
    image = _get_image_class(grid.layout.header["version"])(grid.to_volume(array), affine=None)
    for field, value in grid.layout.header["fields"].items():
        image.header[field] = value
    image.to_filename(path)


def _build_source(image: Any, name: str, suffix: str, is_fully_analysed: bool) -> Source:
    if not isinstance(image, SpatialImage):
        raise InputError(f"{name}: a {type(image).__name__} is not a voxel image.")
    check_shape(name, image.shape, is_fully_analysed)
    version = 2 if isinstance(image.header, nibabel.Nifti2Header) else 1
    with translate_reader_errors(name, "NIfTI"):
        values = np.asanyarray(image.dataobj)
        # Rebuilding gives any of nibabel's formats a NIfTI header that agrees with its affine.
        header = _get_image_class(version)(values, image.affine, image.header).header
        affine = np.array(header.get_best_affine() if image.affine is None else image.affine, float)
    if values.dtype.names:  # RGB or RGBA
        values = extract_grey_channel(name, structured_to_unstructured(values))
    check_real_dtype(name, values.dtype)
    unit_code = int(header["xyzt_units"]) & _SPATIAL_UNIT_BITMASK
    affine[:3] *= _MILLIMETRES_BY_UNIT_CODE.get(unit_code, 1.0)
    fields = {field: header[field].tolist() for field in _GEOMETRY_FIELDS}
    return Source(
        name=name,
        values=reshape_to_3d(values),
        layout=Layout(suffix, values.shape, header={"version": version, "fields": fields}),
        affine=affine,
        world_ndim=3,
        unit="mm",
        has_position=bool(fields["qform_code"] or fields["sform_code"]),
    )


def _get_image_class(version: int) -> Any:
    return nibabel.Nifti2Image if version == 2 else nibabel.Nifti1Image
