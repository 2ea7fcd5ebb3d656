"""MetaImage and NRRD files, and SimpleITK's image objects."""

import re
import zlib
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from bayespot.io.file_errors import translate_reader_errors
from bayespot.io.images.source import Source, reshape_to_3d
from bayespot.io.images.validation import check_real_dtype, check_shape, extract_grey_channel
from bayespot.spatial.grid import Grid, Layout

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
# Matches the end of a MetaImage or NRRD header. The group is MetaImage's data filename.
_HEADER_END_PATTERN = re.compile(
    rb"^ElementDataFile *= *(.*?) *\r?\n|\ANRRD(?s:.*?)\n\r?\n", re.MULTILINE
)
_COMPRESSION_PATTERN = re.compile(
    rb"^CompressedData *= *T|^encoding: *gz", re.MULTILINE | re.IGNORECASE
)
_ZLIB_OR_GZIP_WBITS = zlib.MAX_WBITS | 32  # accepts either header
_CHUNK_BYTES = 1 << 16


def read_file(path: Path, suffix: str, is_fully_analysed: bool) -> Source:
    format_name, image_io = (
        ("NRRD", "NrrdImageIO") if suffix == ".nrrd" else ("MetaImage", "MetaImageIO")
    )
    if suffix == ".mhd":
        format_name += " and its data file"
    with translate_reader_errors(path.name, format_name):
        reader = sitk.ImageFileReader()
        reader.SetImageIO(image_io)
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
        check_shape(path.name, reader.GetSize(), is_fully_analysed)
        _verify_checksum(path)
        image = reader.Execute()
    return _build_source(image, path.name, suffix, has_reversed_axes=False)


def convert_object(image: sitk.Image, name: str, is_fully_analysed: bool) -> Source:
    check_shape(name, image.GetSize(), is_fully_analysed)
    # MetaImage stores ITK's geometry exactly, whereas NIfTI would round it and drop any tilt.
    return _build_source(image, name, ".mha", has_reversed_axes=True)


def write_file(grid: Grid, array: np.ndarray, path: Path) -> None:
    image = sitk.GetImageFromArray(grid.to_volume(array).T, isVector=False)
    image.SetOrigin(grid.layout.header["origin"])
    image.SetSpacing(grid.layout.header["spacing"])
    image.SetDirection(grid.layout.header["direction"])
    sitk.WriteImage(image, str(path), useCompression=True)


def _verify_checksum(path: Path) -> None:
    """Decompress all the data, because ITK silently returns wrong values from a corrupt stream."""
    content = path.read_bytes()
    header_match = _HEADER_END_PATTERN.search(content)
    if not header_match or not _COMPRESSION_PATTERN.search(content, 0, header_match.end()):
        return
    data_filename = (header_match[1] or b"LOCAL").decode()
    if data_filename.upper() == "LOCAL":
        compressed_data = memoryview(content)[header_match.end() :]
    elif (path.parent / data_filename).is_file():
        compressed_data = memoryview((path.parent / data_filename).read_bytes())
    else:  # a list of files, or a missing file, which ITK reports
        return
    decompressor = zlib.decompressobj(_ZLIB_OR_GZIP_WBITS)
    for start in range(0, len(compressed_data), _CHUNK_BYTES):
        decompressor.decompress(compressed_data[start : start + _CHUNK_BYTES])
    if not decompressor.eof:
        raise EOFError("the compressed stream is incomplete")


def _build_source(image: sitk.Image, name: str, suffix: str, has_reversed_axes: bool) -> Source:
    values = sitk.GetArrayFromImage(image)
    check_real_dtype(name, values.dtype)
    ndim = image.GetDimension()
    if values.ndim > ndim:
        values = extract_grey_channel(name, values)
    origin, spacing, direction = image.GetOrigin(), image.GetSpacing(), image.GetDirection()
    world_ndim = min(ndim, 3)
    lps_affine = np.eye(4)
    lps_affine[:world_ndim, :world_ndim] = (np.reshape(direction, (ndim, ndim)) * spacing)[:3, :3]
    lps_affine[:world_ndim, 3] = origin[:3]
    header = {"origin": list(origin), "spacing": list(spacing), "direction": list(direction)}
    return Source(
        name=name,
        values=reshape_to_3d(values.T),
        layout=Layout(suffix, values.T.shape, has_reversed_axes, header),
        affine=LPS_TO_RAS @ lps_affine,
        world_ndim=world_ndim,
        unit="mm",
        has_position=True,
    )
