import numpy as np
import pytest
from pydicom import uid

from bayespot.errors import InputError
from bayespot.io.images.reader import read_image
from tests.io.images.dicom.builders import (
    SERIES_UID,
    STORED_VALUES,
    write_dicom_file,
    write_series,
    write_slice,
)


@pytest.fixture
def study_directory(series_directory):
    """Series 3, and two series numbered 12 whose values are greater by 1 and by 2."""
    for rank, modality in (1, "CT"), (2, "DOE"):
        write_series(
            series_directory,
            filename_format=f"{rank}-{{}}.dcm",
            SeriesInstanceUID=f"{SERIES_UID}.{rank}",
            SeriesNumber=12,
            Modality=modality,
            RescaleSlope=1,
            RescaleIntercept=rank,
        )
    return series_directory


@pytest.mark.parametrize("filename", ["IM0", "IM1", "IM2"], ids=["first", "middle", "last"])
def test_corrupt_slice_is_rejected_and_not_skipped(series_directory, assert_rejected, filename):
    path = series_directory / filename
    content = path.read_bytes()
    truncated_contents = [content[:length] for length in (0, 100, 140, 180, 400, -60, -2)]
    for corrupt_content in *truncated_contents, bytes(len(content)), content[:132] + b"\xff" * 500:
        path.write_bytes(corrupt_content)
        assert_rejected(series_directory, f"^scan, file {filename}: .*truncated or corrupt")


def test_message_omits_filename_that_may_identify_patient(tmp_path, assert_rejected):
    directory = write_series(tmp_path / "scan", filename_format="DOE.MR.{}.20240131.IMA")
    (directory / "DOE.MR.2.20240131.IMA").write_bytes(b"")
    assert_rejected(directory, "^scan, file 3 of 5 by name: (?!.*DOE)")


@pytest.mark.parametrize("filename_format", ["{}", "{}.DCM", "1.2.840.{}"])
def test_unrelated_files_are_ignored(tmp_path, filename_format):
    write_series(tmp_path, filename_format, transfer_syntax=uid.ImplicitVRLittleEndian)
    for filename in ".DS_Store", "._1.DCM", "LICENSE", "notes.txt", "Thumbs.db":
        (tmp_path / filename).write_bytes(b"unrelated" * 50)
    (tmp_path / "LOCKFILE").touch()
    write_dicom_file(tmp_path / "DICOMDIR", SOPClassUID=uid.MediaStorageDirectoryStorage)
    write_dicom_file(tmp_path / filename_format.format(9), SOPClassUID=uid.RTStructureSetStorage)
    write_slice(tmp_path / "subdirectory" / "IM0", slice_index=0)
    assert np.array_equal(read_image(tmp_path).values, STORED_VALUES)


def test_series_is_selected_by_number_label_or_uid(study_directory):
    intercepts = {"3": 0, 3: 0, SERIES_UID: 0, "12-1": 1, "12-2": 2, f"{SERIES_UID}.2": 2}
    for series, intercept in intercepts.items():
        image = read_image(study_directory, series=series)
        assert np.array_equal(image.values, STORED_VALUES + intercept)


@pytest.mark.parametrize(
    ("series", "cause"),
    [
        (None, ""),
        ("12", "2 series match the series argument; "),
        (f"{SERIES_UID}.9", "no series match the series argument; "),
    ],
)
def test_ambiguous_or_unknown_series_is_rejected_with_listing(study_directory, series, cause):
    with pytest.raises(InputError) as exception_info:
        read_image(study_directory, series=series)
    assert str(exception_info.value) == (
        f"scan: {cause}the directory contains 3 series: 3 (PT, 5 slices of 6 × 4); "
        "12-1 (CT, 5 slices of 6 × 4); 12-2 (other, 5 slices of 6 × 4). Select one with series "
        "(--series), by its number as listed here or by its UID."
    )


@pytest.mark.parametrize(("option", "role"), [("mask", "mask"), ("measure", "measured image")])
def test_series_option_applies_only_to_image(study_directory, assert_rejected, option, role):
    pattern = f"^(?!.*--series).*3 series.*as the {role} to a separate directory"
    assert_rejected(study_directory, pattern, series="3", **{option: study_directory})


def test_series_option_requires_directory(series_directory, save_image, assert_rejected):
    for source in STORED_VALUES, save_image("a.nii", STORED_VALUES), series_directory / "IM0":
        assert_rejected(source, "not a directory of DICOM files; omit series", series="3")


def test_directory_without_images_is_rejected_with_cause(tmp_path, assert_rejected):
    (tmp_path / "notes.txt").write_text("hello")
    assert_rejected(tmp_path, "contains no DICOM files")
    report_path = write_dicom_file(tmp_path / "SR1", SOPClassUID=uid.BasicTextSRStorage)
    assert_rejected(tmp_path, "none of the directory's DICOM files can be read as an image")
    assert_rejected(report_path, "SR1: cannot be read as a DICOM image")
    write_series(tmp_path / "study" / "scan")
    assert_rejected(tmp_path, "its subdirectories contain DICOM")
