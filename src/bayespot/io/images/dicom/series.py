"""Reading a DICOM series, or a single DICOM file, as one volume."""

import os
from pathlib import Path

import nibabel
import numpy as np

from bayespot.io.images.dicom.discovery import find_series
from bayespot.io.images.dicom.files import DicomHeader, read_header, read_pixels
from bayespot.io.images.dicom.geometry import compute_series_geometry
from bayespot.io.images.formats import nifti
from bayespot.io.images.formats.itk import LPS_TO_RAS
from bayespot.io.images.source import Source
from bayespot.io.images.validation import check_shape


def read_dicom_directory(
    directory: Path, series: str | None, role: str, is_fully_analysed: bool
) -> Source:
    name = Path(os.path.abspath(directory)).name  # noqa: PTH100 (resolves "." but not symlinks)
    return _build_source(name, find_series(directory, name, series, role), is_fully_analysed)


def read_dicom_file(path: Path, is_fully_analysed: bool) -> Source:
    return _build_source(path.name, [read_header(path, path.name)], is_fully_analysed)


def _build_source(name: str, headers: list[DicomHeader], is_fully_analysed: bool) -> Source:
    slice_count = sum(header.frame_count for header in headers)
    check_shape(name, (*headers[0].frame_shape, slice_count), is_fully_analysed)
    lps_affine, slice_indices = compute_series_geometry(name, headers)
    image = _make_nifti_image(_stack_frames(headers, slice_indices), LPS_TO_RAS @ lps_affine)
    return nifti.convert_object(image, name, is_fully_analysed)


def _stack_frames(headers: list[DicomHeader], slice_indices: np.ndarray) -> np.ndarray:
    """Return the volume as float32 if that is lossless, and otherwise as float64.

    ITK's series reader is not used, because it casts every slice to the first slice's dtype.
    """
    column_count, row_count = headers[0].frame_shape
    volume = np.zeros((len(slice_indices), row_count, column_count), np.float32)
    frames = (frame for header in headers for frame in read_pixels(header))
    for slice_index, frame in zip(slice_indices, frames, strict=True):
        volume[slice_index] = frame
        if not np.array_equal(volume[slice_index], frame, equal_nan=True):
            volume = volume.astype(np.float64)
            volume[slice_index] = frame
    return volume.T


def _make_nifti_image(values: np.ndarray, affine: np.ndarray) -> nibabel.Nifti1Image:
    header = nibabel.Nifti1Header()
    header.set_xyzt_units("mm")
    header.set_sform(affine, "scanner")
    header.set_qform(affine, "scanner")
    if not np.allclose(header.get_qform(), affine, atol=1e-3):  # a qform cannot encode gantry tilt
        header["qform_code"] = 0
    return nibabel.Nifti1Image(values, affine, header)
