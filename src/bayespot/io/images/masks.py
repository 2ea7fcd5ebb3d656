"""Resampling a mask onto an image's grid, and dilating it."""

from dataclasses import replace

import numpy as np

from bayespot.errors import InputError
from bayespot.io.images.resampling import (
    OVERLAP_ADVICE,
    find_bounding_box,
    find_nearest_points,
    make_box_slices,
    resample_to_image,
)
from bayespot.io.images.source import Source

# Includes a voxel at a distance of exactly one margin, despite float32 rounding in headers.
_MARGIN_TOLERANCE_FACTOR = 1 + 1e-5


def resample_mask(
    mask: Source, image: Source, role: str = "mask", may_be_empty: bool = False
) -> np.ndarray:
    """Return whether each voxel or point of `image` lies in `mask`."""
    binary_mask = (mask.values != 0) & ~np.isnan(mask.values)
    if not (binary_mask.any() or may_be_empty):
        raise InputError(f"{mask.name}: the {role} is empty; all its values are 0 or NaN.")
    resampled_mask = resample_to_image(
        replace(mask, values=binary_mask), image, role, fill_value=np.False_
    )
    if binary_mask.any() and not resampled_mask.any():
        raise InputError(
            f"{mask.name}: the {role} does not overlap {image.name}. "
            + OVERLAP_ADVICE.format(role=role)
        )
    return resampled_mask


def dilate_mask(
    mask: np.ndarray, image: Source, margin: float, slice_index: int | None
) -> np.ndarray:
    """Add the voxels or points of `image` within the distance `margin` of `mask`.

    If `slice_index` is not None, only that slice of the result is complete.
    """
    from scipy import ndimage

    margin *= _MARGIN_TOLERANCE_FACTOR
    if image.points is not None:
        distances, _ = find_nearest_points(image.points[mask], image.points)
        return distances <= margin
    margin_voxels = np.minimum(margin / image.spacing, mask.shape).astype(int)
    start, stop = find_bounding_box(mask)
    start, stop = np.maximum(start - margin_voxels, 0), stop + margin_voxels
    if slice_index is not None:
        start[2] = max(start[2], slice_index - margin_voxels[2])
        stop[2] = min(stop[2], slice_index + margin_voxels[2] + 1)
    box = make_box_slices(start, stop)
    dilated_mask = mask.copy()
    if mask[box].any():
        dilated_mask[box] = ndimage.distance_transform_edt(~mask[box], image.spacing) <= margin
    return dilated_mask
