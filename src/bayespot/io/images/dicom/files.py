"""Reading the header and the pixels of one DICOM file.

Messages quote numbers from a header but never its text, which may identify the patient.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.pixels.utils import get_expected_length
from pydicom.uid import DeflatedExplicitVRLittleEndian

from bayespot.errors import InputError
from bayespot.io.file_errors import translate_reader_errors
from bayespot.io.images.validation import extract_grey_channel

CONVERSION_ADVICE = "Convert it to NIfTI first, for example with dcm2niix."
UNREADABLE_MESSAGE = "cannot be read as a DICOM image; the file may be truncated or corrupt."

_DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
# The preamble and "DICM", or the first tag of an old file, which has no preamble.
_SIGNATURE_PATTERN = re.compile(rb".{128}DICM|[\x02\x08]\0[\0-\x20]\0", re.DOTALL)
_SIGNATURE_BYTES = 132
_UNDEFINED_LENGTH = 0xFFFFFFFF  # the declared length of compressed pixel data
_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_TEXT_KEYWORDS = (
    "ImageType",
    "Modality",
    "PhotometricInterpretation",
    "SeriesInstanceUID",
    "SOPClassUID",
)
# Each element's functional group in a multi-frame file, and its value multiplicity.
_FRAME_ELEMENTS = {
    "ImagePositionPatient": ("PlanePositionSequence", 3),
    "ImageOrientationPatient": ("PlaneOrientationSequence", 6),
    "PixelSpacing": ("PixelMeasuresSequence", 2),
    "SliceThickness": ("PixelMeasuresSequence", 1),
    "RescaleSlope": ("PixelValueTransformationSequence", 1),
    "RescaleIntercept": ("PixelValueTransformationSequence", 1),
}


@dataclass(frozen=True, eq=False)
class DicomHeader:
    """The header elements that are used, as plain values.

    pydicom parses lazily, so a `Dataset` could warn or raise outside `translate_dicom_errors`.
    """

    path: Path
    name: str  # identifies the file in messages
    frame_shape: tuple[int, int]  # (columns, rows)
    frame_count: int
    series_number: int
    text_elements: dict[str, str]  # by `_TEXT_KEYWORDS`; "" if absent
    # By `_FRAME_ELEMENTS`, with one row per frame that the header describes; NaN if invalid.
    frame_elements: dict[str, np.ndarray]
    has_incomplete_pixel_data: bool


def is_dicom(path: Path) -> bool:
    """Return whether the file has a DICOM suffix or signature, even if pydicom cannot parse it."""
    if path.suffix.lower() in _DICOM_SUFFIXES:
        return True
    with path.open("rb") as file:
        return bool(_SIGNATURE_PATTERN.match(file.read(_SIGNATURE_BYTES)))


@contextmanager
def translate_dicom_errors(name: str) -> Iterator[None]:
    """Apply `translate_reader_errors`, and discard the libraries' log records and error messages.

    Both may quote header text and paths.
    """
    logger = pydicom.config.logger
    with translate_reader_errors(name, "a DICOM image"):
        was_disabled, logger.disabled = logger.disabled, True
        try:
            yield
        except MemoryError:
            raise
        except Exception:
            raise InputError(f"{name}: {UNREADABLE_MESSAGE}") from None
        finally:
            logger.disabled = was_disabled


def read_header(path: Path, name: str) -> DicomHeader:
    """Parse the header without loading the pixels; raise `InputError` if it is not an image's."""
    with translate_dicom_errors(name):
        dataset = pydicom.dcmread(path, defer_size="1 KB", force=True)
        pixel_element: Any = next(
            dataset.get_item(keyword, keep_deferred=True)
            for keyword in _PIXEL_KEYWORDS
            if keyword in dataset
        )
        # pydicom accepts a truncated file. Offsets reveal that only if the file is uncompressed.
        is_deflated = dataset.file_meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian
        is_uncompressed = pixel_element.length != _UNDEFINED_LENGTH and not is_deflated
        file_size = path.stat().st_size
        if is_uncompressed and pixel_element.value_tell + pixel_element.length > file_size:
            raise EOFError
        frames = dataset.get("PerFrameFunctionalGroupsSequence") or [pydicom.Dataset()]
        return DicomHeader(
            path=path,
            name=name,
            frame_shape=(int(dataset.Columns), int(dataset.Rows)),
            frame_count=int(dataset.get("NumberOfFrames") or 1),
            series_number=int(np.nan_to_num(_parse_numbers(dataset.get("SeriesNumber"), 1)[0])),
            text_elements={
                keyword: str(dataset.get(keyword) or "").strip() for keyword in _TEXT_KEYWORDS
            },
            frame_elements={
                keyword: np.array([_get_frame_element(dataset, frame, keyword) for frame in frames])
                for keyword in _FRAME_ELEMENTS
            },
            has_incomplete_pixel_data=pixel_element.length < get_expected_length(dataset),
        )


def read_pixels(header: DicomHeader) -> np.ndarray:
    """Return the rescaled pixels, with shape (frames, rows, columns).

    ITK decodes them, because pydicom needs a plugin for lossless JPEG.
    """
    name = header.name
    if header.text_elements["PhotometricInterpretation"] == "MONOCHROME1":
        raise InputError(
            f"{name}: the image is MONOCHROME1, whose values would be read inverted. "
            f"{CONVERSION_ADVICE}"
        )
    # ITK would apply the first frame's slope and intercept to every frame.
    for keyword, default in ("RescaleSlope", 1), ("RescaleIntercept", 0):
        if np.ptp(np.nan_to_num(header.frame_elements[keyword], nan=default)):
            raise InputError(
                f"{name}: the file's frames differ in rescale slope or intercept. "
                f"{CONVERSION_ADVICE}"
            )
    if header.has_incomplete_pixel_data:  # ITK would return uninitialised memory for the rest
        raise InputError(
            f"{name}: the file contains fewer pixels than its header declares; it may be "
            "truncated or corrupt."
        )
    with translate_dicom_errors(name):
        image = sitk.ReadImage(header.path, imageIO="GDCMImageIO")
        if image.GetSize() != (*header.frame_shape, header.frame_count):
            raise ValueError
        pixels = sitk.GetArrayFromImage(image)
    return pixels if pixels.ndim == 3 else extract_grey_channel(name, pixels)


def _get_frame_element(
    dataset: pydicom.Dataset, frame: pydicom.Dataset, keyword: str
) -> np.ndarray:
    """Return the value from the per-frame groups, else the shared groups, else the top level."""
    group_keyword, multiplicity = _FRAME_ELEMENTS[keyword]
    functional_groups = [frame, *dataset.get("SharedFunctionalGroupsSequence", [])]
    items = [item for groups in functional_groups for item in groups.get(group_keyword, [])]
    value = next((item.get(keyword) for item in [*items, dataset] if keyword in item), None)
    return _parse_numbers(value, multiplicity)


def _parse_numbers(value: Any, count: int) -> np.ndarray:
    """Return `value` as `count` finite floats, or `count` NaNs if that is not possible."""
    try:
        return np.asarray_chkfinite(value, float).reshape(count)
    except (TypeError, ValueError):
        return np.full(count, np.nan)
