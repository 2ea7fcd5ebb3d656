"""The space of the foci: the units in which they are fitted, and the background's density."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy import ndarray
from scipy import ndimage

from bayespot.foci.model.linalg3 import LOG_TWO_PI
from bayespot.spatial.mni import (
    VOXEL_VOLUME,
    convert_voxels_to_mni,
    load_brain_mask,
    sample_nearest_voxel,
)

# Signed distances outward from the brain's surface. The background is uniform within each shell.
_SHELL_EDGES_MM = (-10.0, -6.0, -3.0, 0.0, 3.0, 10.0)
OUTER_STRATUM = 0  # beyond all shells, where the background is a wide normal
_BRAIN_OUTER_SD_MM = 100.0
_VOXEL_SPACING_MM = 2.0
_MIN_RELATIVE_RANGE = 1e-12  # of an axis's largest magnitude; a smaller range is rounding error
_MAX_ASPECT_RATIO = 20.0  # a shorter axis is rescaled, since the axes may be in different units
_OUTLIER_RANGE_MULTIPLE = 100.0  # of the range of the central 98% of the points


@dataclass(frozen=True, eq=False)
class Domain:
    origin: ndarray
    axes: ndarray  # the indices of the input's axes that are not constant
    scales: ndarray  # of those axes, in input units per fitted unit
    outer_sd: float  # of the background in OUTER_STRATUM, in fitted units
    stratum_map: ndarray | None  # each voxel's stratum; None for plain points

    @property
    def ndim(self) -> int:
        return len(self.axes)

    @cached_property
    def _log_normalisers(self) -> ndarray:
        """The log normalising constant of each stratum's density."""
        if self.stratum_map is None:
            return np.zeros(1)
        normalisers = np.bincount(self.stratum_map.ravel()) * VOXEL_VOLUME
        shell_points = convert_voxels_to_mni(np.argwhere(self.stratum_map != OUTER_STRATUM))
        shell_mass = np.exp(self._compute_log_outer_density(shell_points)).sum() * VOXEL_VOLUME
        normalisers[OUTER_STRATUM] = 1 - shell_mass
        return np.log(normalisers)

    @property
    def stratum_count(self) -> int:
        return len(self._log_normalisers)

    def to_fitted(self, points: ndarray) -> ndarray:
        """Convert input points to fitted units, of shape (n, 3), with 0 on unused axes."""
        fitted_points = (points - self.origin)[:, self.axes] / self.scales
        return np.pad(fitted_points, [(0, 0), (0, 3 - self.ndim)])

    def to_offsets(self, vectors: ndarray) -> ndarray:
        """Convert differences of fitted points to the input's units and axes."""
        return (self.scales * vectors[..., : self.ndim]) @ np.eye(len(self.origin))[self.axes]

    def evaluate_background(self, fitted_points: ndarray) -> tuple[ndarray, ndarray]:
        """Return each point's stratum, and that stratum's log density at the point."""
        if self.stratum_map is None:
            strata = np.full(len(fitted_points), OUTER_STRATUM)
        else:
            strata = sample_nearest_voxel(self.stratum_map, fitted_points, OUTER_STRATUM)
            strata = strata.astype(int)
        log_outer_density = self._compute_log_outer_density(fitted_points)
        log_unnormalised = np.where(strata == OUTER_STRATUM, log_outer_density, 0.0)
        return strata, log_unnormalised - self._log_normalisers[strata]

    def _compute_log_outer_density(self, fitted_points: ndarray) -> ndarray:
        squared_distances = ((fitted_points / self.outer_sd) ** 2).sum(axis=1)
        return -squared_distances / 2 - self.ndim * (LOG_TWO_PI / 2 + np.log(self.outer_sd))


def find_outliers(points: ndarray) -> ndarray:
    """Return a mask of points, such as missing-value codes, that would dominate the range."""
    trim_count = max(len(points) // 100, 1) if len(points) >= 10 else 0
    low, high = np.sort(points, axis=0)[[trim_count, -1 - trim_count]]
    margin = _OUTLIER_RANGE_MULTIPLE * ((high - low).max() or np.inf)
    return ((points < low - margin) | (points > high + margin)).any(axis=1)


def make_plain_domain(points: ndarray) -> Domain:
    """Return the domain in which `points` are centred and their longest range is 1.

    The background's sd equals that range, so it accounts only for isolated points.
    """
    ranges = np.ptp(points, axis=0)
    axes = np.flatnonzero(ranges > _MIN_RELATIVE_RANGE * abs(points).max(axis=0))
    return Domain(
        origin=points.min(axis=0) + ranges / 2,
        axes=axes,
        scales=np.minimum(ranges.max(), _MAX_ASPECT_RATIO * ranges[axes]),
        outer_sd=1.0,
        stratum_map=None,
    )


@cache
def make_brain_domain() -> Domain:
    mask = load_brain_mask()
    signed_distance = ndimage.distance_transform_edt(~mask, _VOXEL_SPACING_MM)
    signed_distance -= ndimage.distance_transform_edt(mask, _VOXEL_SPACING_MM)
    stratum_map = len(_SHELL_EDGES_MM) - np.digitize(signed_distance, _SHELL_EDGES_MM)
    return Domain(
        origin=np.zeros(3),
        axes=np.arange(3),
        scales=np.ones(3),
        outer_sd=_BRAIN_OUTER_SD_MM,
        stratum_map=stratum_map.astype(np.uint8),
    )
