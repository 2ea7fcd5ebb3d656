"""Checks of an input's shape, dtype and channels, common to the format modules."""

import math
from collections.abc import Sequence

import numpy as np

from bayespot.errors import InputError
from bayespot.io.images.source import format_shape

MAX_VOXELS = 600_000_000  # admits a whole-body CT of 512 × 512 × 2,000
MAX_VOLUME_VOXELS = 150_000_000  # a 3-D analysis allocates several arrays of the volume's size


def check_shape(name: str, shape: Sequence[int], is_fully_analysed: bool) -> None:
    """Raise `InputError` if `shape` is empty, has more than three dimensions or is too large.

    Call this with the header's shape, before loading the voxels. `is_fully_analysed` is true for
    the analysed image if no slice is selected, and lowers a volume's limit to `MAX_VOLUME_VOXELS`.
    """
    voxel_count = math.prod(map(int, shape))
    if voxel_count <= 0:
        raise InputError(f"{name}: the shape {format_shape(shape)} contains no voxels.")
    if any(length > 1 for length in shape[3:]):
        raise InputError(
            f"{name}: the data are {len(shape)}-D ({format_shape(shape)}). "
            "Select one time point or channel."
        )
    if voxel_count > MAX_VOXELS:
        raise InputError(
            f"{name}: the shape {format_shape(shape)} exceeds the limit of {MAX_VOXELS:,} voxels. "
            "Crop the image."
        )
    is_volume = sum(length > 1 for length in shape) == 3
    if is_fully_analysed and is_volume and voxel_count > MAX_VOLUME_VOXELS:
        raise InputError(
            f"{name}: the shape {format_shape(shape)} exceeds the limit of {MAX_VOLUME_VOXELS:,} "
            "voxels for analysing a whole volume. Crop it, resample it, or select a slice."
        )


def check_real_dtype(name: str, dtype: np.dtype) -> None:
    """Raise `InputError` unless `dtype` is boolean, integer or floating-point."""
    if dtype.kind == "c":
        raise InputError(f"{name}: the values are complex. Convert them to magnitudes first.")
    if dtype.kind not in "biuf":
        raise InputError(f"{name}: the values are not numeric (dtype {dtype}).")


def extract_grey_channel(name: str, pixels: np.ndarray) -> np.ndarray:
    """Drop a last axis of grey + alpha, RGB or RGBA channels.

    Raise `InputError` unless the colour channels are equal and any alpha channel is opaque.
    """
    channel_count = pixels.shape[-1]
    has_alpha = channel_count in (2, 4)
    colours = pixels[..., : channel_count - has_alpha]
    if channel_count > 4 or (colours[..., 1:] != colours[..., :1]).any():
        raise InputError(
            f"{name}: colour images are not supported ({channel_count} channels). Save the "
            "measured values as one greyscale channel."
        )
    opaque_alpha = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
    if has_alpha and (pixels[..., -1] != opaque_alpha).any():
        raise InputError(
            f"{name}: the last channel is not an opaque alpha channel. Save one greyscale "
            "channel, and exclude any transparent part with a mask."
        )
    return pixels[..., 0]
