"""Matching regions across draws by overlap, instead of by the paper's grid of centroids."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy import sparse

_MIN_DICE = 0.25


class RegionMatch(NamedTuple):
    """One region: the draws that contain it, and its slot in each."""

    draws: ndarray
    slots: ndarray


def match_by_overlap(
    coverage: sparse.csr_array, is_active: ndarray, min_existence: float
) -> list[RegionMatch]:
    """Return the regions that a fraction `min_existence` of the draws, or more, contain.

    `coverage` has a row for each true entry of the (draw, slot) array `is_active`. The most often
    covered site seeds a match, whose reference shape is the sites in half of the regions that cover
    it. Each draw contributes its region with the highest Dice against that shape.
    """
    draw_indices, slots = np.nonzero(is_active)
    sizes, is_unmatched = np.diff(coverage.indptr), np.ones(len(slots), np.float32)
    min_count, matches = min_existence * len(is_active), []
    # A region of uncertain position may cover no single site as often as it exists.
    while (site_counts := is_unmatched @ coverage).max() >= min_count / 2:
        seed = np.zeros(len(site_counts), np.float32)
        seed[site_counts.argmax()] = 1
        covers_seed = (coverage @ seed) * is_unmatched
        reference = (covers_seed @ coverage >= covers_seed.sum() / 2).astype(np.float32)
        dice = is_unmatched * 2 * (coverage @ reference) / (sizes + reference.sum())
        ranked = np.flatnonzero(dice >= _MIN_DICE)
        ranked = ranked[np.argsort(-dice[ranked], kind="stable")]
        rows = ranked[np.unique(draw_indices[ranked], return_index=True)[1]]
        if len(rows) >= min_count:
            matches.append(RegionMatch(draw_indices[rows], slots[rows]))
        is_unmatched[rows] = 0
        is_unmatched[covers_seed > 0] = 0
    return matches


def find_majority_sites(site_counts: ndarray, draw_count: int) -> ndarray:
    """Return which sites half of a region's draws cover or, if none, the most often covered."""
    return site_counts >= min(draw_count / 2, site_counts.max())
