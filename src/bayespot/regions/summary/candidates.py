"""Regions below the existence threshold, matched from a result's saved shapes."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from xarray import DataTree

from bayespot.io.results.regions_schema import RegionSummary
from bayespot.regions.geometry.basis import make_basis
from bayespot.regions.geometry.coverage import Boundaries, compute_boundary_coverage
from bayespot.regions.geometry.matching import find_majority_sites, match_by_overlap
from bayespot.regions.geometry.sites import index_sites
from bayespot.spatial.grid import Grid

MIN_EXISTENCE = 0.05
_MAX_COVERED_VOXELS = 2e7  # summed over the draws, which are thinned to keep within it
_BUCKET_COUNT = 64  # along the longest side


class RegionCandidate(NamedTuple):
    existence: float
    voxels: ndarray  # flat indices into the grid


def find_unreported_regions(
    tree: DataTree, grid: Grid, summary: RegionSummary
) -> list[RegionCandidate]:
    """Match the unreported shapes as the reported ones were, in ascending order of existence."""
    shapes, labels = tree["shapes"], tree["maps/labels"].data
    voxels = np.flatnonzero(tree["maps/probability"].data)
    if shapes["label"].data.all() or not len(voxels):
        return []
    positions = grid.locate_voxels(voxels)
    bucket_size = np.full(grid.ndim, np.ptp(positions, axis=0).max() / _BUCKET_COUNT or 1.0)
    sites, order = index_sites(positions, np.ones(len(voxels)), bucket_size)
    family = summary["settings"].get("basis", "fourier")
    basis = make_basis(grid.ndim, family, summary.get("harmonics"))

    rows, is_active = _select_unreported_rows(tree)
    boundaries = Boundaries(
        centres=grid.to_local(shapes["centre"].data[rows]),
        radii=shapes["radius"].data[rows],
        coefficients=shapes["harmonics"].data[rows],
    )
    coverage = compute_boundary_coverage(sites, basis, boundaries)
    coverage_rows = is_active.cumsum().reshape(is_active.shape) - 1
    candidates = []
    for match in match_by_overlap(coverage, is_active, MIN_EXISTENCE):
        site_counts = coverage[coverage_rows[match.draws, match.slots]].sum(axis=0)
        covered = voxels[order[find_majority_sites(site_counts, len(match.draws))]]
        # A candidate that lies mostly in reported regions is another partition of them.
        if np.mean(labels.flat[covered] == 0) > 0.5:
            candidates.append(RegionCandidate(len(match.draws) / len(is_active), covered))
    return sorted(candidates, key=lambda candidate: candidate.existence)


def _select_unreported_rows(tree: DataTree) -> tuple[ndarray, ndarray]:
    """Return a mask of the rows of `shapes`, and their arrangement by thinned draw and slot."""
    shapes, (chain_count, draws_per_chain) = tree["shapes"], tree["sample_stats/lp"].shape
    is_unreported, sizes = shapes["label"].data == 0, shapes["size"].data
    draw_count = chain_count * draws_per_chain
    unreported_fraction = sizes[is_unreported].sum() / (sizes.sum() or 1.0)
    covered_voxels = unreported_fraction * draw_count * tree["maps/probability"].data.sum()
    thinning = max(math.ceil(covered_voxels / _MAX_COVERED_VOXELS), 1)
    draw_indices = shapes["in_chain"].data * draws_per_chain + shapes["in_draw"].data
    rows = is_unreported & (draw_indices % thinning == 0)
    counts = np.bincount(draw_indices[rows] // thinning, minlength=math.ceil(draw_count / thinning))
    return rows, np.arange(counts.max()) < counts[:, None]
