"""Ordering the slices of a DICOM series, and computing the affine of their uniform grid."""

from typing import NamedTuple

import numpy as np

from bayespot.errors import InputError
from bayespot.formatting import format_count
from bayespot.io.images.dicom.files import CONVERSION_ADVICE, DicomHeader
from bayespot.io.images.source import format_shape

_POSITION_TOLERANCE_MM = 0.02  # headers often round positions to 0.01 mm
_MIN_SLICE_GAP_MM = _POSITION_TOLERANCE_MM / 20  # slices that are closer are duplicates
# A slice's distance from a uniform grid, as a fraction of the slice spacing. One missing slice
# causes a deviation of a third or more.
_MAX_RELATIVE_DEVIATION = 0.1
_MISSING_SLICE_GAP_RATIO = 1.5  # to the median gap; one missing slice doubles a gap
_ROUNDING_TOLERANCE = 2e-4  # of direction cosines, and of pixel spacings in mm
_ORTHONORMALITY_TOLERANCE = 0.1  # on the norm of the cross product of the two directions


class _FrameGeometry(NamedTuple):
    """The geometry of one file's frames, in DICOM's LPS coordinates and in mm."""

    positions: np.ndarray  # (frames, 3): the centre of each frame's first pixel
    directions: np.ndarray  # (2, 3): unit vectors along a row and along a column
    spacing: np.ndarray  # along those two directions


def compute_series_geometry(name: str, headers: list[DicomHeader]) -> tuple[np.ndarray, np.ndarray]:
    """Return the affine from voxel indices to LPS, and each frame's slice index, in file order."""
    geometries = [_extract_frame_geometry(header) for header in headers]
    _check_slices_consistent(name, headers, geometries)
    reference = geometries[0]
    normal = np.cross(*reference.directions)
    normal /= np.linalg.norm(normal)
    positions = np.concatenate([geometry.positions for geometry in geometries])
    order = np.argsort(positions @ normal)
    positions = positions[order]
    if len(positions) == 1:  # the thickness sets the extent of a single slice used as a mask
        thickness = headers[0].frame_elements["SliceThickness"].item()
        slice_step = normal * (abs(np.nan_to_num(thickness)) or 1.0)
    else:
        _check_uniform_grid(name, positions, normal)
        slice_step = _compute_slice_step(positions, normal)
    affine = np.eye(4)
    pixel_steps = reference.directions.T * reference.spacing
    affine[:3] = np.column_stack([pixel_steps, slice_step, positions[0]])
    return affine, np.argsort(order)


def _extract_frame_geometry(header: DicomHeader) -> _FrameGeometry:
    name, elements = header.name, header.frame_elements
    if "MOSAIC" in header.text_elements["ImageType"]:
        raise InputError(
            f"{name}: the image is a mosaic, with its slices tiled in one frame. "
            f"{CONVERSION_ADVICE}"
        )
    positions, spacings = elements["ImagePositionPatient"], elements["PixelSpacing"]
    directions = elements["ImageOrientationPatient"].reshape(-1, 2, 3)
    normal_lengths = np.linalg.norm(np.cross(directions[:, 0], directions[:, 1]), axis=1)
    for attribute, is_valid in [
        ("position", np.isfinite(positions)),
        ("orientation", np.abs(normal_lengths - 1) < _ORTHONORMALITY_TOLERANCE),
        ("pixel spacing", spacings > 0),
    ]:
        if not is_valid.all():
            raise InputError(
                f"{name}: the header has no valid {attribute}, so the geometry is unknown. "
                "Convert the image to TIFF or NumPy, and pass spacing."
            )
    for position_count in len(positions), len(np.unique(positions, axis=0)):
        if position_count != header.frame_count:
            raise InputError(
                f"{name}: the file has {format_count(header.frame_count, 'frame')} but "
                f"{format_count(position_count, 'position')}; each frame needs a distinct "
                f"position, which b-values, echoes and time points lack. {CONVERSION_ADVICE}"
            )
    for attribute, frame_values in ("orientation", directions), ("pixel spacing", spacings):
        if not _is_equal_within_rounding(frame_values, frame_values[0]):
            raise InputError(
                f"{name}: the file's frames differ in {attribute}. {CONVERSION_ADVICE}"
            )
    return _FrameGeometry(
        positions=positions,
        directions=directions[0] / np.linalg.norm(directions[0], axis=1, keepdims=True),
        spacing=spacings[0, ::-1],  # DICOM lists the spacing between rows first
    )


def _is_equal_within_rounding(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.abs(first - second).max() <= _ROUNDING_TOLERANCE)


def _check_slices_consistent(
    name: str, headers: list[DicomHeader], geometries: list[_FrameGeometry]
) -> None:
    """Raise `InputError` if the files differ in size, orientation or pixel spacing."""

    def make_error(attribute: str, difference: str) -> InputError:
        return InputError(
            f"{name}: the slices differ in {attribute} ({difference}). Move the inconsistent "
            "files, such as a localiser, out of the directory."
        )

    reference_shape, reference = headers[0].frame_shape, geometries[0]
    for header, geometry in zip(headers, geometries, strict=True):
        if header.frame_shape != reference_shape:
            shapes = map(format_shape, (reference_shape, header.frame_shape))
            raise make_error("size", " and ".join(shapes))
        if not _is_equal_within_rounding(geometry.directions, reference.directions):
            cosine = (geometry.directions * reference.directions).sum(axis=1).clip(-1, 1).min()
            raise make_error("orientation", f"by {np.degrees(np.arccos(cosine)):.2f}°")
        if not _is_equal_within_rounding(geometry.spacing, reference.spacing):
            spacings = map(format_shape, (reference.spacing.tolist(), geometry.spacing.tolist()))
            raise make_error("pixel spacing", f"{' and '.join(spacings)} mm")


def _check_uniform_grid(name: str, positions: np.ndarray, normal: np.ndarray) -> None:
    """Raise `InputError` unless the sorted `positions` are distinct, equidistant and collinear."""
    normal_positions = positions @ normal
    gaps = np.diff(normal_positions)
    if (is_duplicate := gaps < _MIN_SLICE_GAP_MM).any():
        duplicate_position = normal_positions[is_duplicate.argmax()]
        slice_count = np.sum(np.abs(normal_positions - duplicate_position) < _POSITION_TOLERANCE_MM)
        raise InputError(
            f"{name}: {slice_count} slices have the same position, {duplicate_position:.2f} mm, as "
            "with several b-values, echoes or time points in one series, or a copied file. Move "
            "the slices of one volume to a separate directory."
        )
    tolerance = _MAX_RELATIVE_DEVIATION * gaps.mean()
    deviations = positions - np.linspace(positions[0], positions[-1], len(positions))
    if np.abs(deviations @ normal).max() > tolerance:
        median_gap = np.quantile(gaps, 0.5, method="lower")
        gap_index = np.abs(gaps - median_gap).argmax()
        is_slice_missing = gaps[gap_index] > _MISSING_SLICE_GAP_RATIO * median_gap
        cause = "a slice appears to be missing" if is_slice_missing else "the spacing is uneven"
        raise InputError(
            f"{name}: {cause} between the positions {normal_positions[gap_index]:.2f} and "
            f"{normal_positions[gap_index + 1]:.2f} mm: they are {gaps[gap_index]:.2f} mm apart, "
            f"and the median spacing is {median_gap:.2f} mm. Export the complete series again, or "
            "resample it onto a uniform grid."
        )
    if (distances := np.linalg.norm(deviations, axis=1)).max() > tolerance:
        raise InputError(
            f"{name}: the slice at the position {normal_positions[distances.argmax()]:.2f} mm is "
            f"{distances.max():.2f} mm from the line through the first and last slices. Resample "
            "the series onto a uniform grid."
        )


def _compute_slice_step(positions: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Return the vector from one slice to the next, which gantry tilt turns away from `normal`."""
    gaps = np.diff(positions @ normal)
    displacement, normal_displacement = positions[-1] - positions[0], normal * gaps.sum()
    # A smaller difference is due to rounding.
    is_tilted = np.linalg.norm(displacement - normal_displacement) > _POSITION_TOLERANCE_MM
    return (displacement if is_tilted else normal_displacement) / len(gaps)
