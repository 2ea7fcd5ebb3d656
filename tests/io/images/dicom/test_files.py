import traceback

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from bayespot.errors import InputError
from bayespot.io.images.reader import read_image
from tests.io.images.dicom.builders import (
    SERIES_UID,
    SLICE_INDICES,
    STORED_VALUES,
    write_multi_frame_file,
    write_slice,
)


def compress_slice(path, codec, scratch_path):
    """Tile the slice to 96 × 64, because ITK's codecs fail on tiny images, and compress it."""
    dataset = pydicom.dcmread(path)
    pixels = np.tile(dataset.pixel_array, (16, 16))
    dataset.update({"Rows": 64, "Columns": 96, "PixelData": pixels.tobytes()})
    if codec == "RLE":
        dataset.compress(uid.RLELossless, pixels)
    elif codec == "deflate":
        dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    else:  # pydicom cannot encode JPEG or JPEG 2000
        image = sitk.GetImageFromArray(pixels)
        sitk.WriteImage(image, scratch_path, useCompression=True, compressor=codec)
        compressed_dataset = pydicom.dcmread(scratch_path)
        assert compressed_dataset.file_meta.TransferSyntaxUID.is_compressed
        dataset.file_meta.TransferSyntaxUID = compressed_dataset.file_meta.TransferSyntaxUID
        dataset.PixelData = compressed_dataset.PixelData
    dataset.save_as(path)


@pytest.mark.parametrize("codec", ["JPEG", "JPEG2000", "RLE", "deflate"])
def test_compressed_slices_are_decoded_unless_truncated(
    series_directory, tmp_path, assert_rejected, codec
):
    for path in series_directory.iterdir():
        compress_slice(path, codec, scratch_path=tmp_path / "a.dcm")
    assert np.array_equal(read_image(series_directory).values[:6, :4], STORED_VALUES)
    path = series_directory / "IM0"
    path.write_bytes(path.read_bytes()[:-20])
    assert_rejected(series_directory, "file IM0: .*truncated")


def test_files_without_preamble_are_read(series_directory):
    for path in series_directory.iterdir():
        pydicom.Dataset(pydicom.dcmread(path)).save_as(path, implicit_vr=False)
        assert b"DICM" not in path.read_bytes()
    assert np.array_equal(read_image(series_directory).values, STORED_VALUES)


@pytest.mark.parametrize(
    ("overrides", "pattern"),
    [
        ({"PixelData": bytes(40)}, "file IM1: .*fewer pixels"),
        ({"PhotometricInterpretation": "MONOCHROME1"}, "inverted"),
    ],
)
def test_incomplete_or_inverted_pixel_data_are_rejected(
    series_directory, assert_rejected, overrides, pattern
):
    write_slice(series_directory / "IM1", slice_index=2, **overrides)
    assert_rejected(series_directory, pattern, slice=0)


def test_frames_with_different_slopes_are_rejected(tmp_path, assert_rejected, transfer_syntax):
    path = write_multi_frame_file(
        tmp_path / "a.dcm", SLICE_INDICES, slopes=[1, 1, 2, 1, 1], transfer_syntax=transfer_syntax
    )
    assert_rejected(path, "differ in rescale")


def test_header_text_appears_in_no_traceback_warning_or_log(series_directory, recwarn, caplog):
    invalid_uid = b"Doe".ljust(len(SERIES_UID), b"e")
    for path in series_directory.iterdir():
        path.write_bytes(path.read_bytes().replace(SERIES_UID.encode(), invalid_uid))
    assert np.array_equal(read_image(series_directory).values, STORED_VALUES)
    path = write_slice(series_directory / "IM0", slice_index=0, NumberOfFrames=9876)
    path.write_bytes(path.read_bytes().replace(b"9876", b"Doe "))
    with pytest.raises(InputError, match="truncated or corrupt") as exception_info:
        read_image(path)
    assert "Doe" not in "".join(traceback.format_exception(exception_info.value))
    assert not recwarn and not caplog.records
    assert not pydicom.config.logger.disabled
