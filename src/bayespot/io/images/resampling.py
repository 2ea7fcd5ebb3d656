"""Nearest-neighbour resampling of a mask or a measured image onto an image's grid.

As in image registration, `moving` is the input that is resampled; `image` defines the target grid.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from bayespot.errors import InputError
from bayespot.io.images.source import Source, format_shape, pad_points_to_3d, reshape_to_3d

# In voxels. Without it, rounding in a header would decide the nearest neighbour of a voxel centre
# midway between two moving voxels, and a mask would get an irregular edge.
_TIE_BREAK_OFFSET = 1e-3
# The distance within which two scattered points coincide, as a fraction of the image's extent.
_POINT_MATCH_TOLERANCE = 1e-4
OVERLAP_ADVICE = (
    "Check that both are from the same scan, and that the {role} was saved with its geometry."
)


def resample_to_image(
    moving: Source, image: Source, role: str, fill_value: np.generic, slice_index: int | None = None
) -> np.ndarray:
    """Return the value of `moving` at each voxel or point of `image`, or on one of its slices.

    `fill_value`, False or NaN, is used where `moving` is undefined, and sets the result's dtype.
    """
    # Any two points, or collinear points, fit a lattice but do not determine its cell size.
    if moving.is_table and (len(moving.axes) < len(image.axes) or max(moving.values.shape) <= 2):
        moving = _to_scattered_points(moving)
    moving = replace(moving, values=moving.values.astype(fill_value.dtype, copy=False))
    if moving.is_table or (moving.has_position and image.has_position):
        image_to_moving = _compute_image_to_moving_affine(moving, image, role)
        if moving.points is None and image.points is None:
            return _resample_lattice(
                moving.values, image_to_moving, image.values.shape, fill_value, slice_index
            )
        resampled = _resample_points(moving, image_to_moving, image, fill_value)
    else:
        resampled = _align_by_index(moving, image, role, fill_value)
    # Copy, so that the result is never a view of the caller's array.
    return (resampled if slice_index is None else resampled[:, :, slice_index]).copy()


def _to_scattered_points(table: Source) -> Source:
    coordinates = table.layout.coordinates
    assert coordinates is not None
    values = table.values.ravel()[table.layout.cells]
    return replace(table, values=values, affine=np.eye(4), points=pad_points_to_3d(coordinates))


def _align_by_index(moving: Source, image: Source, role: str, fill_value: np.generic) -> np.ndarray:
    """Return the values of `moving` in the shape of `image`, when either has no position."""
    cells = image.layout.cells
    if cells is not None and moving.values.shape == (len(cells), 1, 1):  # one entry per table row
        aligned = np.full(image.values.shape, fill_value)
        aligned.flat[cells] = moving.values.ravel()
        return aligned
    # A plain array has the axis order that the other input's library uses for arrays.
    is_moving_array, is_image_array = (source.layout.suffix == ".npy" for source in (moving, image))
    is_moving_bitmap = moving.unit == "px" and not is_moving_array  # PNG or TIFF
    is_moving_transposed = is_image_array and (moving.layout.has_reversed_axes or is_moving_bitmap)
    is_image_transposed = is_moving_array and image.layout.has_reversed_axes
    values = moving.values.reshape(moving.layout.shape)
    values = values.T if is_moving_transposed else values
    expected_shape = image.layout.shape[::-1] if is_image_transposed else image.layout.shape
    if values.squeeze().shape != tuple(length for length in expected_shape if length > 1):
        is_reversed = values.shape[::-1] == expected_shape
        advice = f" The axes appear reversed; transpose the {role}." if is_reversed else ""
        raise InputError(
            f"{moving.name}: the {role} is {format_shape(values.shape)} but {image.name} is "
            f"{format_shape(expected_shape)}. Their shapes must match unless both have world "
            f"coordinates.{advice}"
        )
    if is_image_transposed:
        return reshape_to_3d(values.reshape(expected_shape).T)
    return values.reshape(image.values.shape)


def _compute_image_to_moving_affine(moving: Source, image: Source, role: str) -> np.ndarray:
    """Return the affine from the indices (or points) of `image` to those of `moving`."""
    affines = [moving.affine.copy(), image.affine.copy()]
    if 2 in (moving.world_ndim, image.world_ndim):
        # One input has no z coordinate, so project both onto the x-y plane.
        for affine, source in zip(affines, (moving, image), strict=True):
            affine[2] = affine[:, 2] = (0, 0, 1, 0)
            affine[2, 3] = 0 if source.points is None else -source.points[0, 2]
            if 2 in source.axes or np.linalg.matrix_rank(affine) < 4:
                raise InputError(
                    f"{moving.name}: the {role} cannot be aligned with {image.name}, because one "
                    "has only x and y coordinates and the other extends in z."
                )
    return np.linalg.solve(*affines)


def _resample_lattice(
    values: np.ndarray,
    image_to_moving: np.ndarray,
    output_shape: tuple[int, ...],
    fill_value: np.generic,
    slice_index: int | None = None,
) -> np.ndarray:
    """Resample between lattices, computing only the bounding box of the foreground."""
    from scipy import ndimage

    if slice_index is not None:
        slice_to_image = np.eye(4)
        slice_to_image[2, 3] = slice_index
        slice_to_moving, slice_shape = image_to_moving @ slice_to_image, (*output_shape[:2], 1)
        return _resample_lattice(values, slice_to_moving, slice_shape, fill_value)[:, :, 0]
    resampled = np.full(output_shape, fill_value)
    is_foreground = _is_foreground(values)
    if not is_foreground.any():
        return resampled
    moving_start, moving_stop = find_bounding_box(is_foreground)
    moving_corners = np.array(list(product(*zip(moving_start - 1, moving_stop, strict=True))))
    image_corners = _apply_affine(np.linalg.inv(image_to_moving), moving_corners)
    image_start = np.clip(np.floor(image_corners.min(axis=0)), 0, output_shape).astype(int)
    image_stop = np.clip(np.ceil(image_corners.max(axis=0)) + 1, 0, output_shape).astype(int)
    if (image_stop > image_start).all():
        resampled[make_box_slices(image_start, image_stop)] = ndimage.affine_transform(
            values[make_box_slices(moving_start, moving_stop)],
            image_to_moving[:3, :3],
            offset=_apply_affine(image_to_moving, image_start) - moving_start + _TIE_BREAK_OFFSET,
            output_shape=tuple(image_stop - image_start),
            order=0,
            mode="grid-constant",
            cval=float(fill_value),
        )
    return resampled


def _resample_points(
    moving: Source, image_to_moving: np.ndarray, image: Source, fill_value: np.generic
) -> np.ndarray:
    """Resample when `moving`, `image` or both consist of scattered points."""
    from scipy import ndimage

    if image.points is None:
        moving_to_image = np.linalg.inv(image_to_moving)
        return _rasterise_points(moving, moving_to_image, image.values.shape, fill_value)
    query_points = _apply_affine(image_to_moving, image.points)
    if moving.points is None:
        return ndimage.map_coordinates(
            moving.values,
            query_points.T + _TIE_BREAK_OFFSET,
            order=0,
            mode="grid-constant",
            cval=float(fill_value),
        )
    distances, indices = find_nearest_points(moving.points[:, : moving.world_ndim], query_points)
    is_coincident = distances <= _POINT_MATCH_TOLERANCE * np.ptp(query_points, axis=0).max()
    return np.where(is_coincident, moving.values[indices], fill_value)


def _rasterise_points(
    moving: Source, moving_to_image: np.ndarray, shape: tuple[int, ...], fill_value: np.generic
) -> np.ndarray:
    """Assign to each voxel the value of the point in it that is nearest to its centre."""
    assert moving.points is not None
    positions = _apply_affine(moving_to_image, moving.points)
    indices = np.rint(positions).astype(int)
    is_in_bounds = ((indices >= 0) & (indices < shape)).all(axis=1)
    rows = np.flatnonzero(_is_foreground(moving.values) & is_in_bounds)
    rows = rows[np.linalg.norm((positions - indices)[rows], axis=1).argsort()]
    flat_indices = np.ravel_multi_index(tuple(indices[rows].T), shape)
    voxels, first_occurrences = np.unique(flat_indices, return_index=True)
    rasterised = np.full(shape, fill_value)
    rasterised.flat[voxels] = moving.values[rows[first_occurrences]]
    return rasterised


def _is_foreground(values: np.ndarray) -> np.ndarray:
    """Return whether each value differs from the fill value of its dtype, False or NaN."""
    return values if values.dtype == bool else ~np.isnan(values)


def find_nearest_points(
    reference_points: np.ndarray, query_points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distance to, and the index of, each query point's nearest reference point.

    Coordinates that the reference points lack are ignored.
    """
    from scipy.spatial import KDTree

    return KDTree(reference_points).query(query_points[:, : reference_points.shape[1]])


def find_bounding_box(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and the exclusive stop of a non-empty 3-D mask along each axis."""
    axis_indices = [np.flatnonzero(mask.any(axis=axes)) for axes in ((1, 2), (0, 2), (0, 1))]
    start = np.array([indices[0] for indices in axis_indices])
    stop = np.array([indices[-1] + 1 for indices in axis_indices])
    return start, stop


def make_box_slices(start: np.ndarray, stop: np.ndarray) -> tuple[slice, ...]:
    return tuple(map(slice, start, stop))


def _apply_affine(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ affine[:3, :3].T + affine[:3, 3]
