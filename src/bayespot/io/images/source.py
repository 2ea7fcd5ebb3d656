"""The format-independent representation of an input, which every format module returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayespot.spatial.grid import Layout


@dataclass(frozen=True, eq=False)
class Source:
    """A complete image, mask or measured image, in its stored dtype."""

    name: str  # identifies the input in messages
    values: np.ndarray  # three axes in nibabel's order, or (n,) for scattered points
    layout: Layout
    affine: np.ndarray  # 4 × 4, from voxel indices (or scattered points) to world coordinates
    world_ndim: int  # 2 if the input has no z coordinate, otherwise 3
    unit: str  # "mm"; "unit" for a table; "px" if the input defines no spacing
    has_position: bool  # whether a mask can be aligned by world coordinates
    points: np.ndarray | None = None  # (n, 3) for scattered points

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def axes(self) -> list[int]:
        """The axes along which the input has a non-zero extent."""
        extents = np.array(self.values.shape) - 1 if self.points is None else np.ptp(self.points, 0)
        return np.flatnonzero(extents).tolist()

    @property
    def value_range(self) -> tuple[float, float]:
        """The minimum and maximum, ignoring NaN. Both are NaN if every value is NaN."""
        minimum, maximum = (ufunc.reduce(self.values, axis=None) for ufunc in (np.fmin, np.fmax))
        return float(minimum), float(maximum)

    @property
    def is_table(self) -> bool:
        return self.layout.cells is not None


def make_pixel_source(name: str, values: np.ndarray, suffix: str) -> Source:
    """Return a source with neither spacing nor position, as for an array, PNG or TIFF."""
    return Source(
        name=name,
        values=reshape_to_3d(values),
        layout=Layout(suffix, values.shape),
        affine=np.eye(4),
        world_ndim=2 if math.prod(values.shape[2:]) == 1 else 3,
        unit="px",
        has_position=False,
    )


def reshape_to_3d(values: np.ndarray) -> np.ndarray:
    """Add or remove trailing axes of length 1, so that `values` has three axes."""
    return values.reshape((*values.shape, 1, 1, 1)[:3])


def pad_points_to_3d(points: np.ndarray) -> np.ndarray:
    """Append z = 0 to points that have only x and y."""
    return np.pad(points, [(0, 0), (0, 3 - points.shape[1])])


def format_shape(shape: Sequence[int]) -> str:
    """Return, for example, "512 × 512 × 20"."""
    return " × ".join(map(str, shape)) or "a single value"
