"""Finding the files of one DICOM series in a directory."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pydicom

from bayespot.errors import InputError
from bayespot.formatting import format_count
from bayespot.io.images.dicom.files import (
    UNREADABLE_MESSAGE,
    DicomHeader,
    is_dicom,
    read_header,
    translate_dicom_errors,
)
from bayespot.io.images.source import format_shape

# Any other modality is free text, which messages never quote.
_KNOWN_MODALITIES = ("CR", "CT", "DX", "MG", "MR", "NM", "OT", "PT", "RTDOSE", "SEG", "US", "XA")
# Messages quote only filenames that match, because others may contain a patient name, date or UID.
_ANONYMOUS_FILENAME_PATTERN = re.compile(
    r"(i|im|img|image|slice|ct|mr|pt)?[-_\d]{1,7}(\.[a-z]{3})?", re.IGNORECASE
)


def find_series(directory: Path, name: str, series: str | None, role: str) -> list[DicomHeader]:
    """Return the headers of the only series in `directory`, or of the one that `series` selects."""
    try:
        headers, skipped_files = _scan_directory(directory, name)
        if not headers:
            raise InputError(f"{name}: {_explain_missing_images(directory, list(skipped_files))}")
        series_headers = _select_series(name, _group_by_series(headers), series, role)
        _check_no_corrupt_slices(series_headers, skipped_files)
    except OSError as error:
        raise InputError(
            f"{name}: the directory, or a file in it, cannot be opened ({error.strerror})."
        ) from None
    return series_headers


def _scan_directory(directory: Path, name: str) -> tuple[list[DicomHeader], dict[Path, str]]:
    """Return the headers of the images, and the name to use in messages for each other file.

    ITK's directory scan is not used, because it silently skips a corrupt slice.
    """
    paths = sorted(path for path in directory.iterdir() if _is_visible_file(path))
    headers, skipped_files = [], {}
    for number, path in enumerate(paths, 1):
        is_anonymous = _ANONYMOUS_FILENAME_PATTERN.fullmatch(path.name)
        identifier = path.name if is_anonymous else f"{number} of {len(paths)} by name"
        display_name = f"{name}, file {identifier}"
        skipped_files[path] = display_name
        if path.name.upper() != "DICOMDIR" and is_dicom(path):
            with suppress(InputError):  # skipped files are checked after the series is selected
                headers.append(read_header(path, display_name))
                del skipped_files[path]
    return headers, skipped_files


def _is_visible_file(path: Path) -> bool:
    """Return whether `path` is a file or a broken link, which may be a slice, and is not hidden.

    macOS creates a hidden metadata file beside each file, such as ._1.dcm.
    """
    return not path.name.startswith(".") and (path.is_file() or not path.exists())


def _check_no_corrupt_slices(headers: list[DicomHeader], skipped_files: dict[Path, str]) -> None:
    """Raise `InputError` if a skipped file may be a corrupt slice.

    Unrelated files, and DICOM files that are not images, are ignored.
    """
    sop_class_uids = {header.text_elements["SOPClassUID"] for header in headers}
    filename_templates = {_make_filename_template(header.path) for header in headers}
    for path, display_name in skipped_files.items():
        if path.name.upper() == "DICOMDIR":
            continue
        if is_dicom(path):
            may_be_slice = _may_be_image(path, sop_class_uids)
        else:  # only the filename identifies a slice whose first bytes are corrupt
            may_be_slice = _make_filename_template(path) in filename_templates
        if may_be_slice:
            raise InputError(
                f"{display_name}: {UNREADABLE_MESSAGE} Replace it, or remove it if it is not part "
                "of the series."
            )


def _may_be_image(path: Path, sop_class_uids: set[str]) -> bool:
    """Return False only if the DICOM file can be parsed and is demonstrably not an image."""
    with suppress(InputError), translate_dicom_errors(path.name):
        dataset = pydicom.dcmread(path, stop_before_pixels=True, force=True)
        class_uid = dataset.file_meta.get("MediaStorageSOPClassUID") or dataset.SOPClassUID
        # The file may be truncated anywhere, including within `class_uid`.
        return (
            not dataset
            or "BitsAllocated" in dataset
            or any(uid.startswith(class_uid) for uid in sop_class_uids)
        )
    return True


def _make_filename_template(path: Path) -> str:
    """Return the filename with every number replaced by 0."""
    return re.sub(r"\d+", "0", path.name)


def _explain_missing_images(directory: Path, skipped_paths: list[Path]) -> str:
    for parent, _, filenames in os.walk(directory):
        paths = (Path(parent, filename) for filename in filenames)
        with suppress(OSError):
            if Path(parent) != directory and any(map(is_dicom, filter(_is_visible_file, paths))):
                return (
                    "the directory contains no DICOM images, but its subdirectories contain DICOM "
                    "files. Pass the subdirectory of the series."
                )
    if any(map(is_dicom, skipped_paths)):
        return (
            "none of the directory's DICOM files can be read as an image. They may be truncated "
            "or corrupt, or be reports or RT structure sets."
        )
    return "the directory contains no DICOM files. For another format, pass the path of the file."


def _group_by_series(headers: list[DicomHeader]) -> dict[str, list[DicomHeader]]:
    """Group `headers` by series label: "3", or "3-1", "3-2", ... if several have the number 3."""
    groups: dict[int, dict[str, list[DicomHeader]]] = defaultdict(lambda: defaultdict(list))
    for header in headers:
        groups[header.series_number][header.text_elements["SeriesInstanceUID"]].append(header)
    headers_by_label = {}
    for series_number, headers_by_uid in sorted(groups.items()):
        for rank, uid in enumerate(sorted(headers_by_uid), 1):
            label = f"{series_number}-{rank}" if len(headers_by_uid) > 1 else f"{series_number}"
            headers_by_label[label] = headers_by_uid[uid]
    return headers_by_label


def _select_series(
    name: str, headers_by_label: dict[str, list[DicomHeader]], series: str | None, role: str
) -> list[DicomHeader]:
    """Return the only series whose label, number or UID is `series`. None matches any series."""
    selector = None if series is None else str(series).strip()
    matches = [
        headers
        for label, headers in headers_by_label.items()
        if selector in (None, label, label.rpartition("-")[0] or label)
        or selector == headers[0].text_elements["SeriesInstanceUID"]
    ]
    if len(matches) == 1:
        return matches[0]
    # The message omits the value of `series`, because it may be a UID.
    cause = "" if series is None else f"{len(matches) or 'no'} series match the series argument; "
    listing = "; ".join(
        f"{label} ({_describe_series(headers)})" for label, headers in headers_by_label.items()
    )
    advice = (
        "Select one with series (--series), by its number as listed here or by its UID."
        if role == "image"
        else f"Move the series to use as the {role} to a separate directory."
    )
    raise InputError(
        f"{name}: {cause}the directory contains {len(headers_by_label)} series: {listing}. {advice}"
    )


def _describe_series(headers: list[DicomHeader]) -> str:
    """Return, for example, "PT, 263 slices of 168 × 168"."""
    modality = headers[0].text_elements["Modality"]
    slices = format_count(sum(header.frame_count for header in headers), "slice")
    frame_shape = format_shape(headers[0].frame_shape)
    return f"{modality if modality in _KNOWN_MODALITIES else 'other'}, {slices} of {frame_shape}"
