"""Writing synthetic DICOM files of an oblique 6 × 4 × 5 volume with 0.5 × 2 × 3 mm voxels."""

import numpy as np
import pydicom
from pydicom import uid
from scipy.spatial.transform import Rotation

# The axes are (column, row, slice).
STORED_VALUES = np.random.default_rng(0).integers(0, 30000, (6, 4, 5), np.int16)
SLICE_INDICES = range(STORED_VALUES.shape[2])
DIRECTIONS = Rotation.from_euler("xyz", [20, -35, 130], degrees=True).as_matrix().T
SERIES_UID = "1.2.826.0.1.99.7"
_ORIGIN = np.array([10.0, -20.0, 30.0])
_ORIENTATION = DIRECTIONS[:2].ravel().round(8).tolist()


def compute_slice_position(slice_index, tilt=0.0):
    """Return a slice's LPS position. `tilt` is the in-plane shift per slice, in mm."""
    return (_ORIGIN + slice_index * (3 * DIRECTIONS[2] + tilt * DIRECTIONS[1])).round(6).tolist()


def compute_ras_position(column, row, slice_index, tilt=0.0):
    in_plane_offset = 0.5 * column * DIRECTIONS[0] + 2 * row * DIRECTIONS[1]
    return (compute_slice_position(slice_index, tilt) + in_plane_offset) * [-1, -1, 1]


def write_dicom_file(path, transfer_syntax=uid.ExplicitVRLittleEndian, **elements):
    defaults = {"SOPInstanceUID": uid.generate_uid(), "PatientName": "Doe^Jane"}
    dataset = _make_dataset(**defaults | elements)
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = transfer_syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_slice(path, slice_index, **overrides):
    """Write one slice of `STORED_VALUES`. An override of None omits the element."""
    elements = {
        "SOPClassUID": uid.PositronEmissionTomographyImageStorage,
        "Modality": "PT",
        "SeriesInstanceUID": SERIES_UID,
        "SeriesNumber": 3,
        "ImagePositionPatient": compute_slice_position(slice_index),
        "ImageOrientationPatient": _ORIENTATION,
        "PixelSpacing": [2, 0.5],
        "SliceThickness": 2.5,
        "Columns": 6,
        "Rows": 4,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        "PixelData": STORED_VALUES[..., slice_index].T.tobytes(),
    }
    return write_dicom_file(path, **elements | overrides)


def write_series(directory, filename_format="IM{}", **overrides):
    """Write slices 0 to 4 to the files numbered 0, 3, 1, 4 and 2, so the two orders differ.

    A callable override is called with each slice's index.
    """
    for slice_index in SLICE_INDICES:
        slice_overrides = {
            keyword: value(slice_index) if callable(value) else value
            for keyword, value in overrides.items()
        }
        path = directory / filename_format.format(3 * slice_index % 5)
        write_slice(path, slice_index, **slice_overrides)
    return directory


def write_multi_frame_file(path, slice_indices, slopes=(2,) * 5, **overrides):
    """Write the slices in reverse order, as frames at the positions of `slice_indices`."""
    frames = [
        _make_dataset(
            PlanePositionSequence=[_make_position_item(slice_index)],
            PixelValueTransformationSequence=[
                _make_dataset(RescaleSlope=slope, RescaleIntercept=0)
            ],
        )
        for slice_index, slope in zip(slice_indices, slopes, strict=True)
    ]
    for frame in frames:  # Philips stores a second position in a private sequence
        private_block = frame.private_block(0x2005, "Vendor", create=True)
        private_block.add_new(0x0F, "SQ", [_make_position_item(9)])
    shared_groups = _make_dataset(
        PlaneOrientationSequence=[_make_dataset(ImageOrientationPatient=_ORIENTATION)],
        PixelMeasuresSequence=[_make_dataset(PixelSpacing=[2, 0.5], SliceThickness=1)],
    )
    return write_slice(
        path,
        slice_index=0,
        ImagePositionPatient=None,
        ImageOrientationPatient=None,
        PixelSpacing=None,
        SOPClassUID=uid.EnhancedMRImageStorage,
        NumberOfFrames=5,
        SharedFunctionalGroupsSequence=[shared_groups],
        PerFrameFunctionalGroupsSequence=frames,
        PixelData=STORED_VALUES[..., ::-1].T.tobytes(),
        **overrides,
    )


def _make_position_item(slice_index):
    return _make_dataset(ImagePositionPatient=compute_slice_position(slice_index))


def _make_dataset(**elements):
    dataset = pydicom.Dataset()
    dataset.update({keyword: value for keyword, value in elements.items() if value is not None})
    return dataset
