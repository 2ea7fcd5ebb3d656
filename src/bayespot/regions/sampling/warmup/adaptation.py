"""Fitting the proposal mixture's components and persistent regions to warm-up draws."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy import ndarray

from bayespot.regions.geometry.sites import embed_in_3d
from bayespot.regions.model.coverage import match_regions
from bayespot.regions.model.parameters import CENTRE, RADIUS, constrain_region_parameters
from bayespot.regions.model.shapes import Geometry
from bayespot.regions.sampling.draws import Draws
from bayespot.regions.sampling.proposal_mixture import PersistentRegion, ProposalComponent

_MIN_CLUSTER_SIZE = 6  # regions; a smaller cluster is discarded
# In cells. A cluster is split if the sd of its outlines reaches the limit in any direction.
_MAX_LARGE_CLUSTER_SD = 0.5
_MAX_SMALL_CLUSTER_SD = 2.0
# A large cluster has at least this many regions, and at least one for this many draws.
_MIN_LARGE_CLUSTER_SIZE = 35
_DRAWS_PER_LARGE_CLUSTER_MEMBER = 15
_MIN_PERSISTENT_EXISTENCE = 0.99
_MAX_WELL_MIXED_AUTOCORRELATION = 0.5  # of a region's size, at lag 1


def fit_components(
    geometry: Geometry, draws: Draws, compute_precision: Callable[[ndarray], ndarray | None]
) -> list[ProposalComponent]:
    """Return a component for each cluster of similar regions in `draws`.

    Its weight is the square root of the cluster's frequency. That favours rare modes, which chains
    would otherwise be slow to enter and to leave. `compute_precision` returns the Laplace precision
    at a region, or None if the region is outside the prior's support.
    """
    regions, draw_count = draws.regions[draws.is_active], len(draws.lp)
    outlines = _compute_outlines(geometry, regions)
    min_large_size = max(_MIN_LARGE_CLUSTER_SIZE, draw_count // _DRAWS_PER_LARGE_CLUSTER_MEMBER)
    components = []
    for indices in _cluster_outlines(outlines, np.arange(len(regions)), min_large_size):
        members = regions[indices]
        mean = members.mean(axis=0)
        laplace_precision = compute_precision(mean)
        if laplace_precision is not None:
            scatter = (members - mean).T @ (members - mean)
            # Shrink towards the Laplace covariance, which counts as one draw per coordinate.
            scatter += len(mean) * np.linalg.inv(laplace_precision)
            precision = np.linalg.inv(scatter / (len(members) + len(mean)))
            weight = (len(members) / draw_count) ** 0.5
            components.append(ProposalComponent(mean, precision, weight))
    return components


def find_persistent_regions(geometry: Geometry, draws: Draws) -> list[PersistentRegion]:
    """Return a ball of half the mean radius for each region that is in nearly all `draws`."""
    persistent_regions = []
    for match in match_regions(geometry, draws.regions, draws.is_active, _MIN_PERSISTENT_EXISTENCE):
        sizes = draws.sizes[match.draws, match.slots]
        regions = draws.regions[match.draws, match.slots]
        x, y, z = embed_in_3d(regions[:, CENTRE : CENTRE + geometry.sites.ndim].mean(axis=0))
        radius = constrain_region_parameters(geometry.priors, regions)[RADIUS].mean()
        min_squared_jump = 2 * (1 - _MAX_WELL_MIXED_AUTOCORRELATION) * sizes.var()
        has_low_autocorrelation = np.mean(np.diff(sizes) ** 2) > min_squared_jump
        is_well_mixed = has_low_autocorrelation and not geometry.priors.piecewise
        persistent_regions.append(PersistentRegion(x, y, z, radius / 2, is_well_mixed))
    return persistent_regions


def _compute_outlines(geometry: Geometry, regions: ndarray) -> ndarray:
    """Return each region's boundary position along a set of directions from the origin.

    Unlike the coordinates, these barely depend on where the centre is within a fixed boundary.
    """
    priors, basis, ndim = geometry.priors, geometry.basis, geometry.sites.ndim
    radii = constrain_region_parameters(priors, regions)[RADIUS, :, None]
    relative_radii = 1 + regions[:, CENTRE + ndim :] * geometry.harmonic_sds @ basis.table[::2].T
    centre_projections = regions[:, CENTRE : CENTRE + ndim] @ basis.directions[::2, 3 - ndim :].T
    return centre_projections + radii * relative_radii


def _cluster_outlines(
    outlines: ndarray, indices: ndarray, min_large_size: int
) -> Iterator[ndarray]:
    """Yield clusters of `indices`, by recursive bisection along the first principal axis."""
    if len(indices) < _MIN_CLUSTER_SIZE:
        return
    offsets = outlines[indices] - outlines[indices].mean(axis=0)
    projections = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
    max_sd = _MAX_LARGE_CLUSTER_SD if len(indices) >= min_large_size else _MAX_SMALL_CLUSTER_SD
    if offsets.std(axis=0).max() < max_sd:
        yield indices
        return
    # The split maximises the variance between the two parts.
    order, lower_sizes = np.argsort(projections), np.arange(1, len(indices))
    upper_sizes = len(indices) - lower_sizes
    split = 1 + np.argmax(projections[order].cumsum()[:-1] ** 2 / (lower_sizes * upper_sizes))
    yield from _cluster_outlines(outlines, indices[order[:split]], min_large_size)
    yield from _cluster_outlines(outlines, indices[order[split:]], min_large_size)
