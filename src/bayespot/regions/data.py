"""The data attributes of a regions result, read from its tree so that loading loses nothing."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray
from xarray import DataTree

from bayespot.io.results.grid import decode_grid
from bayespot.io.results.regions_schema import RegionSummary
from bayespot.mcmc.intervals import summarise_draws
from bayespot.result_data import ResultData
from bayespot.spatial.grid import Grid

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Region:
    """One reported region.

    Every attribute but `existence` is conditional on the region's existing. Each measure is a
    posterior median over the analysed part of the image, and ``NAME_interval`` is its 95% credible
    interval. A measure is None where it does not apply, or if format version 1 did not save it.

    Attributes
    ----------
    existence : float
        The posterior inclusion probability: the fraction of draws that contain the region.
    size : float
        The volume or area, in mm³ or mm², or in voxels if the image has no spacing.
    contrast : float
        The difference between its plateau and the background, positive for dark regions too.
    centre : numpy.ndarray
        The centroid in world coordinates. `centre_interval` has a row for each coordinate.
    diameter : float or None
        The longest diameter.
    mean, peak : float or None
        The mean of its voxels, and the most extreme value in the direction searched.
    integral : float or None
        For intensity volumes, volume × mean, with the volume in mL if the image has a spacing.
    measured, measured_share : float or None
        The mean of the `measure` image, and the fraction of the region where that has values.
    touches_edge : bool
        Whether the mask or the image's edge cuts the region.
    boundary, inner_boundary, outer_boundary : numpy.ndarray
        The mean boundary and the simultaneous 95% band, as points in world coordinates.
    triangles : numpy.ndarray or None
        In 3-D, the three rows of `boundary` that form each triangle of the surface.
    """

    existence: float
    size: float
    size_interval: Interval
    contrast: float
    contrast_interval: Interval
    centre: ndarray
    touches_edge: bool
    boundary: ndarray = field(repr=False)
    inner_boundary: ndarray = field(repr=False)
    outer_boundary: ndarray = field(repr=False)
    _inner: ndarray = field(repr=False)
    _outer: ndarray = field(repr=False)
    _grid: Grid = field(repr=False)
    centre_interval: ndarray | None = None
    diameter: float | None = None
    diameter_interval: Interval | None = None
    mean: float | None = None
    mean_interval: Interval | None = None
    peak: float | None = None
    peak_interval: Interval | None = None
    integral: float | None = None
    integral_interval: Interval | None = None
    measured: float | None = None
    measured_interval: Interval | None = None
    measured_share: float | None = None
    triangles: ndarray | None = field(default=None, repr=False)

    @cached_property
    def inner(self) -> ndarray:
        """The voxels inside the 95% band's inner edge, in the input's shape."""
        return self._grid.to_input(self._inner.copy())

    @cached_property
    def outer(self) -> ndarray:
        """The voxels inside the 95% band's outer edge, in the input's shape."""
        return self._grid.to_input(self._outer.copy())


class RegionData(ResultData):
    """The part of `RegionResult` that reports read."""

    summary: RegionSummary

    def __init__(self, tree: DataTree) -> None:
        super().__init__(tree)
        self.grid = decode_grid(tree["grid"].to_dataset())
        self.regions = [self._read_region(index) for index in range(self.count)]
        total_sizes = self._copy_array("posterior/total_size").ravel()
        self.total_size, low, high = summarise_draws(total_sizes).tolist()
        self.total_size_interval: Interval = low, high
        self.total_integral = self._read_measure("total_integral")
        self.total_integral_interval = self._read_measure("total_integral_interval")

    @cached_property
    def labels(self) -> ndarray:
        """In the input's shape: 0 in the background, and i + 1 in ``regions[i]``."""
        return self.grid.to_input(self._copy_array("maps/labels"))

    @cached_property
    def probability(self) -> ndarray:
        """In the input's shape: each voxel's probability of lying in some region."""
        return self.grid.to_input(self._copy_array("maps/probability"))

    @property
    def confidences(self) -> ndarray:
        """Detection scores for ranking: existence, times the peak in a probability map."""
        existence = self._copy_array("regions/existence")
        if self.summary["values_read_as"] != "probability" or "peak" not in self._tree["regions"]:
            return existence
        return existence * np.nan_to_num(self._copy_array("regions/peak")).clip(0, 1)

    def _read_region(self, index: int) -> Region:
        saved = self._tree["regions"]

        def copy_array(name: str, key: Any = index) -> Any:
            return saved[name].data[key].copy() if name in saved else None

        return Region(
            existence=self._read_measure("existence", index),
            size=self._read_measure("size", index),
            size_interval=self._read_measure("size_interval", index),
            contrast=self._read_measure("contrast", index),
            contrast_interval=self._read_measure("contrast_interval", index),
            centre=copy_array("centre"),
            centre_interval=copy_array("centre_interval"),
            touches_edge=self._read_measure("touches_edge", index),
            boundary=copy_array("boundary"),
            inner_boundary=copy_array("inner_boundary"),
            outer_boundary=copy_array("outer_boundary"),
            triangles=copy_array("triangles", ...),
            diameter=self._read_measure("diameter", index),
            diameter_interval=self._read_measure("diameter_interval", index),
            mean=self._read_measure("mean", index),
            mean_interval=self._read_measure("mean_interval", index),
            peak=self._read_measure("peak", index),
            peak_interval=self._read_measure("peak_interval", index),
            integral=self._read_measure("integral", index),
            integral_interval=self._read_measure("integral_interval", index),
            measured=self._read_measure("measured", index),
            measured_interval=self._read_measure("measured_interval", index),
            measured_share=self._read_measure("measured_share", index),
            # These are as large as the image, so they are copied on first use.
            _inner=saved["inner"].data[index],
            _outer=saved["outer"].data[index],
            _grid=self.grid,
        )

    def _read_measure(self, name: str, key: Any = ()) -> Any:
        """Return a scalar or an interval from the `regions` group, or None if it is absent."""
        if name not in self._tree["regions"]:
            return None
        value = self._tree["regions"][name].data[key]
        return tuple(value.tolist()) if value.ndim else value.item()
