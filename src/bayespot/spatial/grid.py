"""The geometry of the analysed values, and the mapping of arrays back onto the input."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_MILLILITRES_PER_CUBIC_MM = 1e-3
_ARRAY_SUFFIX = ".npy"
_BITMAP_SUFFIXES = (".png", ".tif", ".tiff")


@dataclass(frozen=True, eq=False)
class Layout:
    """The storage format of the input, from which maps are written in the same format.

    It contains no text from the input, so no identifier can be copied to an output.
    """

    suffix: str  # of the maps to write
    shape: tuple[int, ...]  # of the complete input, in nibabel's order, with any axes of length 1
    has_reversed_axes: bool = False  # SimpleITK's arrays are (z, y, x)
    # The format's geometry fields. They are saved in results as JSON, so the keys must not change.
    header: dict[str, Any] = field(default_factory=dict)
    coordinates: np.ndarray | None = None  # tables: each row's original x, y[, z]
    cells: np.ndarray | None = None  # tables: each row's flat index into `shape`


@dataclass(frozen=True, eq=False)
class Grid:
    """The geometry of the analysed part of an image.

    Local coordinates are index × spacing along the analysed axes, or the values in `points`.
    """

    shape: tuple[int, ...]
    spacing: tuple[float, ...] | None  # None for scattered points
    points: np.ndarray | None  # (n, ndim) for scattered points
    unit: str
    slice: int | None  # the index of the analysed slice, if one was selected
    directions: np.ndarray  # (ndim, 2 or 3): each local axis as a unit vector in world coordinates
    origin: np.ndarray  # the world coordinates of the local origin
    layout: Layout

    @property
    def ndim(self) -> int:
        """The number of spatial dimensions analysed."""
        return len(self.directions)

    @property
    def volume_factor(self) -> float:
        """The factor that converts sizes to their display unit: mm³ to mL, and otherwise 1."""
        return _MILLILITRES_PER_CUBIC_MM if self.ndim == 3 and self.unit == "mm" else 1.0

    @property
    def is_anatomical(self) -> bool:
        """Whether the world axes point right, anterior and superior (RAS)."""
        if nifti_fields := self.layout.header.get("fields"):
            return bool(nifti_fields["qform_code"] or nifti_fields["sform_code"])
        return "direction" in self.layout.header

    @property
    def row_axis(self) -> int:
        """The axis that is vertical in a plot."""
        return 0 if self.layout.suffix == _ARRAY_SUFFIX else 1

    @property
    def is_y_up(self) -> bool:
        """Whether `row_axis` increases upwards in a plot, so anterior or superior is on top."""
        if self.layout.suffix in (_ARRAY_SUFFIX, *_BITMAP_SUFFIXES):
            return False
        return bool(max(self.directions[self.row_axis], key=abs) > 0)

    def to_world(self, local_points: ArrayLike) -> np.ndarray:
        """Convert local coordinates, of shape (..., ndim), to world coordinates."""
        return np.asarray(local_points, float) @ self.directions + self.origin

    def to_local(self, world_points: ArrayLike) -> np.ndarray:
        """Convert world coordinates to local coordinates, inverting `to_world`."""
        return (np.asarray(world_points, float) - self.origin) @ np.linalg.pinv(self.directions)

    def to_volume(self, array: ArrayLike) -> np.ndarray:
        """Expand `array`, of this grid's shape, to the input's shape in nibabel's axis order.

        Slices other than the analysed one are filled with zeros.
        """
        array = np.asarray(array)
        if array.shape != self.shape:
            raise ValueError(f"expected an array of shape {self.shape}, not {array.shape}")
        if self.slice is not None:
            volume = np.zeros(self.layout.shape[:3], array.dtype)
            volume[:, :, self.slice] = array
            array = volume
        return array.reshape(self.layout.shape)

    def to_input(self, array: ArrayLike) -> np.ndarray:
        """Expand `array`, of this grid's shape, to the input's shape and its axis or row order."""
        volume = self.to_volume(array)
        if self.layout.cells is not None:
            return volume.ravel()[self.layout.cells]
        return volume.T if self.layout.has_reversed_axes else volume

    def locate_voxels(self, flat_indices: np.ndarray) -> np.ndarray:
        """Return the local coordinates of the voxels or points with these flat indices."""
        if self.points is not None:
            return self.points[flat_indices]
        return np.column_stack(np.unravel_index(flat_indices, self.shape)) * np.array(self.spacing)
