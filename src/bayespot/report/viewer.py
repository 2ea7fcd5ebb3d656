"""The data of the report's viewer, in the form that templates/viewer.js reads.

A scene has three axes, even if the data have two. Its coordinates start near zero, so that 32-bit
floats represent them accurately.
"""

import base64
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.report.planes import Plane
from bayespot.report.style import COLOURS

Scene = dict[str, Any]
MISSING_CODE = 255  # marks a voxel with no value; templates/slices.js has the same constant
_MAX_QUANTILE_SAMPLE_SIZE = 100_000  # voxels
_COMPRESSION_LEVEL = 3


class Layer(NamedTuple):
    """An image on a regular lattice. Later layers are drawn over earlier ones."""

    origin: ndarray
    spacing: ndarray
    values: ndarray
    mask: ndarray  # true for analysed voxels
    overlay: ndarray  # the colour overlay's intensity, from 0 to 1
    labels: ndarray | None = None  # the cluster whose colour each voxel's overlay has


def make_scene(
    planes: list[Plane], bounds: ndarray, directions: ndarray, origin: ndarray, **fields: Any
) -> Scene:
    """Return a scene whose world coordinates are ``scene coordinates @ directions + origin``.

    `bounds` holds the lower and the upper corner, in scene coordinates. The other `fields` are
    listed at the top of templates/viewer.js.
    """
    return {
        "planes": [plane._asdict() for plane in planes],
        "bounds": bounds,
        "world": {"directions": directions, "origin": origin},
        "colours": COLOURS,
        **fields,
    }


def encode_array(array: ndarray, dtype: str) -> dict[str, str]:
    """Return `array` flattened, compressed and in base64. `dtype` is "u1", "u4" or "f4"."""
    content = np.ascontiguousarray(array, f"<{dtype}").tobytes()
    compressed = zlib.compress(content, _COMPRESSION_LEVEL)
    return {"base64": base64.b64encode(compressed).decode(), "dtype": dtype}


def encode_layers(layers: list[Layer]) -> Scene:
    """Quantise the layers' values to 8-bit codes, which index one shared table of grey levels."""
    grey_levels = _compute_grey_levels([layer.values for layer in layers])
    thresholds = (grey_levels[:-1] + grey_levels[1:]) / 2

    def encode_layer(layer: Layer) -> dict[str, Any]:
        nearest_levels = np.searchsorted(thresholds, layer.values)
        codes = np.where(np.isnan(layer.values), MISSING_CODE, nearest_levels)
        return {
            "origin": layer.origin,
            "spacing": layer.spacing,
            "shape": layer.values.shape,
            "codes": encode_array(codes, "u1"),
            "mask": encode_array(layer.mask, "u1"),
            "overlay": encode_array(np.rint(255 * layer.overlay), "u1"),
            "labels": None if layer.labels is None else encode_array(layer.labels, "u1"),
        }

    return {"grey_levels": grey_levels, "layers": [encode_layer(layer) for layer in layers]}


def _compute_grey_levels(arrays: list[ndarray]) -> ndarray:
    """Return the quantisation levels, in ascending order.

    Half are evenly spaced. The others are quantiles, so that one extreme value does not remove the
    contrast from the rest of the image.
    """
    values = np.concatenate([array[~np.isnan(array)] for array in arrays])
    if not values.size:  # a downsampled lattice can contain only missing values
        return np.zeros(1)
    sample = values[:: values.size // _MAX_QUANTILE_SAMPLE_SIZE + 1]
    fractions = np.linspace(0, 1, MISSING_CODE // 2)
    low, high = float(values.min()), float(values.max())
    return np.unique(np.r_[low + fractions * (high - low), np.quantile(sample, fractions)])
