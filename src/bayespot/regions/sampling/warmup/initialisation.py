"""Initial regions for the mode search, from a smoothed and thresholded image.

A patch is an array of site indices.
"""

import math

import numpy as np
from numpy import ndarray
from numpy.random import Generator
from scipy import ndimage

from bayespot.regions.geometry.sites import Sites, get_bucket_indices, rasterise_values
from bayespot.regions.model.parameters import CENTRE, CONTRAST, RADIUS
from bayespot.regions.model.shapes import Geometry, count_region_coordinates

# In cells. The image is smoothed twice, each time with an sd drawn uniformly between these bounds.
_MIN_SMOOTHING_SDS, _MAX_SMOOTHING_SDS = (0.5, 1.3), (1.0, 2.2)
_MIN_OBSERVED_WEIGHT = 0.1  # the fraction of the smoothing kernel that must lie on sites
_THRESHOLD_COUNT = 6
_MAX_RELATIVE_THRESHOLD = 0.8  # as a fraction of the smoothed image's maximum
_MIN_PATCH_SIZE = 3  # sites
_DUPLICATE_OVERLAP = 0.75  # as a fraction of the larger of two patches
_OVERLAP_RANK_PENALTY = 2  # ranks, for each higher-scoring patch that a patch overlaps
_OUTLINE_RELATIVE_SD = 0.1  # the error of a patch's convex hull, as a fraction of the radius
_MIN_RELATIVE_RADIUS = 1.3  # in units of `min_radius`
_MIN_EXCESS_CONTRAST = 0.3  # in units of `median_excess_contrast`


def find_bright_patches(
    geometry: Geometry, values: ndarray, max_count: int, rng: Generator
) -> list[ndarray]:
    """Return up to `max_count` connected bright patches, the most significant first."""
    sites = geometry.sites
    raster = rasterise_values(sites, values)
    is_observed, bucket_indices = np.isfinite(raster), get_bucket_indices(sites)
    scored_patches = []
    for smoothing_sd in rng.uniform(_MIN_SMOOTHING_SDS, _MAX_SMOOTHING_SDS):
        sigma = smoothing_sd / sites.bucket_size[3 - sites.ndim :]
        weights = ndimage.gaussian_filter(is_observed.astype(float), sigma)
        smoothed = ndimage.gaussian_filter(np.nan_to_num(raster), sigma) / np.maximum(weights, 1e-9)
        min_threshold = geometry.priors.min_contrast / 2
        max_threshold = _MAX_RELATIVE_THRESHOLD * smoothed[is_observed].max()
        if max_threshold <= min_threshold:
            continue
        exponents = (np.arange(_THRESHOLD_COUNT) + rng.random()) / _THRESHOLD_COUNT
        for threshold in min_threshold * (max_threshold / min_threshold) ** exponents:
            is_bright = (smoothed > threshold) & (weights > _MIN_OBSERVED_WEIGHT)
            labels = ndimage.label(is_bright)[0].ravel()[bucket_indices]
            sizes = np.bincount(labels)
            scores = np.bincount(labels, values) / np.sqrt(np.maximum(sizes, 1))
            scores[0] = 0
            for label in np.argsort(-scores * (sizes >= _MIN_PATCH_SIZE))[:max_count]:
                if scores[label] > 0 and sizes[label] >= _MIN_PATCH_SIZE:
                    scored_patches.append((scores[label], np.flatnonzero(labels == label)))
    scored_patches.sort(key=lambda pair: -pair[0])
    return _select_distinct_patches([patch for _, patch in scored_patches], len(values), max_count)


def _select_distinct_patches(
    patches: list[ndarray], site_count: int, max_count: int
) -> list[ndarray]:
    """Drop near duplicates from ranked `patches`, and demote those that overlap earlier ones."""
    selected: list[ndarray] = []
    penalised_ranks = []
    is_member = np.zeros((len(patches), site_count), bool)
    sizes = np.zeros(len(patches))
    for patch in patches:
        rank = len(selected)
        overlaps = is_member[:rank, patch].sum(axis=1)
        if not (overlaps > _DUPLICATE_OVERLAP * np.maximum(sizes[:rank], len(patch))).any():
            is_member[rank, patch], sizes[rank] = True, len(patch)
            selected.append(patch)
            penalised_ranks.append(rank + _OVERLAP_RANK_PENALTY * int(np.count_nonzero(overlaps)))
    return [selected[index] for index in np.argsort(penalised_ranks)[:max_count]]


def find_largest_components(sites: Sites, patch: ndarray) -> list[ndarray]:
    """Return the two largest connected components of `patch`, omitting any that is too small."""
    cells, mask = _rasterise_patch(sites, patch)
    labels = ndimage.label(mask)[0][*cells.T]
    sizes = np.bincount(labels)
    return [patch[labels == k] for k in np.argsort(-sizes)[:2] if sizes[k] >= _MIN_PATCH_SIZE]


def find_inscribed_ball(sites: Sites, patch: ndarray) -> ndarray:
    """Return the sites of the largest ball within `patch`."""
    cells, mask = _rasterise_patch(sites, patch)
    depths = ndimage.distance_transform_edt(mask, sites.bucket_size)[*cells.T]
    offsets = sites.positions[patch] - sites.positions[patch[depths.argmax()]]
    return patch[np.linalg.norm(offsets, axis=1) < depths.max()]


def _rasterise_patch(sites: Sites, patch: ndarray) -> tuple[ndarray, ndarray]:
    """Return each site's cell index, and a mask of those cells padded with False."""
    cells = ((sites.positions[patch] - sites.corner) / sites.bucket_size).astype(int)
    padding = np.arange(3) >= 3 - sites.ndim
    cells += padding - cells.min(axis=0)
    mask = np.zeros(cells.max(axis=0) + 1 + padding, bool)
    mask[*cells.T] = True
    return cells, mask


def fit_region_to_hull(geometry: Geometry, patch: ndarray, contrast: float) -> ndarray:
    """Return a region that approximates the convex hull of `patch`, with about this `contrast`."""
    priors, basis, ndim = geometry.priors, geometry.basis, geometry.sites.ndim
    points, directions = geometry.sites.positions[patch], basis.directions
    support = (points @ directions.T).max(axis=0) + 0.5
    # The Steiner point lies inside the hull even if the patch is a ring or a crescent.
    centre = ndim * support @ directions / len(directions)
    cosines = np.maximum(directions @ directions.T, 1e-9)
    radii = ((support - directions @ centre) / cosines).min(axis=1)
    radius = max(radii.mean(), _MIN_RELATIVE_RADIUS * priors.min_radius)
    design = basis.table * geometry.harmonic_sds / _OUTLINE_RELATIVE_SD
    region = np.zeros(count_region_coordinates(geometry))
    region[RADIUS] = math.log((radius - priors.min_radius) / priors.median_excess_radius)
    region[CONTRAST] = math.log(
        max((contrast - priors.min_contrast) / priors.median_excess_contrast, _MIN_EXCESS_CONTRAST)
    )
    region[CENTRE : CENTRE + ndim] = centre[3 - ndim :]
    region[CENTRE + ndim :] = np.linalg.solve(
        design.T @ design + np.eye(design.shape[1]),
        design.T @ (radii / radius) / _OUTLINE_RELATIVE_SD,
    )
    return region
