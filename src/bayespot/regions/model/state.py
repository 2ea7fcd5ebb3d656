"""A chain's regions and field, and the edits through which every move changes regions.

A move calls `remove_region` and `put_region`, then `compute_log_posterior_change`, and ends with
`commit_or_rollback`. Arrays with a leading axis of two have the CURRENT and the PROPOSED state.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import copy_vector
from bayespot.jit.structs import make_struct
from bayespot.mcmc.metropolis import sample_index
from bayespot.regions.model.parameters import (
    FIELD_SIZE,
    compute_contrast,
    compute_edge_width,
    compute_spread,
)
from bayespot.regions.model.shapes import Geometry, count_region_coordinates, rasterise_region

CURRENT, PROPOSED = 0, 1
BACKGROUND = -1


class State(NamedTuple):
    geometry: Geometry
    field: ndarray

    # Each region occupies a slot.
    regions: ndarray  # (2, slots, coordinates)
    is_active: ndarray  # (2, slots)
    is_edited: ndarray
    buffer_indices: ndarray  # (2, slots): the region's row in the next three arrays
    member_counts: ndarray
    member_sites: ndarray
    memberships: ndarray  # u, from 0 outside the edge to 1 within it

    # The regions' joint effect on each site.
    owners: ndarray  # (2, sites): a slot, or BACKGROUND
    means: ndarray  # (2, sites): Σ δ u
    spreads: ndarray  # (2, sites): Σ κ u, or the owner's σ
    is_touched: ndarray
    touched: ndarray
    touched_count: ndarray


def make_empty_state(geometry: Geometry) -> State:
    slot_count, site_count = geometry.priors.max_regions, len(geometry.sites.positions)
    return make_struct(
        State(
            geometry,
            np.zeros(FIELD_SIZE),
            np.zeros((2, slot_count, count_region_coordinates(geometry))),
            np.zeros((2, slot_count), bool),
            np.zeros(slot_count, bool),
            np.arange(2 * slot_count).reshape(2, slot_count),
            np.zeros(2 * slot_count, np.int64),
            np.empty((2 * slot_count, site_count), np.uint32),
            np.empty((2 * slot_count, site_count)),
            np.full((2, site_count), BACKGROUND, np.int16),
            np.zeros((2, site_count)),
            np.zeros((2, site_count)),
            np.zeros(site_count, bool),
            np.empty(site_count, np.uint32),
            np.zeros(1, np.int64),
        )
    )


def get_active_regions(state: State) -> ndarray:
    return state.regions[CURRENT, state.is_active[CURRENT]]


@jit
def copy_current_region(state: State, slot: int) -> ndarray:
    region = np.empty(state.regions.shape[2])
    copy_vector(region, state.regions[CURRENT, slot])
    return region


@jit
def count_active_regions(state: State) -> int:
    """Return the number of regions, including the pending edit."""
    count = 0
    for is_active in state.is_active[PROPOSED]:
        count += is_active
    return count


@jit
def sample_slot(state: State, is_active: bool, rng: Generator) -> int:
    """Draw uniformly from the occupied slots if `is_active`, and otherwise from the free ones."""
    slots = state.is_active[PROPOSED]
    slot = sample_index(len(slots), rng)
    while slots[slot] != is_active:
        slot = sample_index(len(slots), rng)
    return slot


@jit
def _add_region_effect(state: State, slot: int, region: ndarray, buffer: int, sign: float) -> bool:
    """Add `sign` times a region's effect to its sites. Return False if it overlaps another."""
    priors = state.geometry.priors
    contrast = sign * compute_contrast(priors, region)
    spread = sign * compute_spread(priors, region)
    member_sites, memberships = state.member_sites[buffer], state.memberships[buffer]
    owners, means, spreads = state.owners[PROPOSED], state.means[PROPOSED], state.spreads[PROPOSED]
    is_touched, touched, total = state.is_touched, state.touched, state.touched_count[0]
    is_disjoint = True
    for k in range(state.member_counts[buffer]):
        site, membership = member_sites[k], memberships[k]
        if not is_touched[site]:
            is_touched[site] = True
            touched[total] = site
            total += 1
        means[site] += contrast * membership
        spreads[site] += spread * membership
        if membership > 0.5:
            is_disjoint &= owners[site] == BACKGROUND
            owners[site] = slot if sign > 0 else BACKGROUND
    state.touched_count[0] = total
    state.is_active[PROPOSED, slot] = sign > 0
    state.is_edited[slot] = True
    return is_disjoint


@jit
def touch_all_regions(state: State) -> None:
    """Begin an edit that changes no region, but marks all their sites as touched."""
    is_touched, touched, total = state.is_touched, state.touched, 0
    for slot, buffer in enumerate(state.buffer_indices[CURRENT]):
        if state.is_active[CURRENT, slot]:
            for site in state.member_sites[buffer, : state.member_counts[buffer]]:
                if not is_touched[site]:
                    is_touched[site], touched[total] = True, site
                    total += 1
    state.touched_count[0] = total


@jit
def remove_region(state: State, slot: int) -> None:
    _add_region_effect(
        state, slot, state.regions[CURRENT, slot], state.buffer_indices[CURRENT, slot], -1.0
    )


@jit
def put_region(state: State, slot: int, region: ndarray) -> bool:
    """Put a region in a slot, replacing any other. Return False if the prior forbids it."""
    if state.is_active[PROPOSED, slot]:
        remove_region(state, slot)
    geometry, buffer = state.geometry, state.buffer_indices[PROPOSED, slot]
    width = compute_edge_width(geometry.priors, region)
    count, is_allowed = rasterise_region(geometry, region, width / 2)
    covered, depths = geometry.rasteriser.covered, geometry.rasteriser.depths
    member_sites, memberships = state.member_sites[buffer], state.memberships[buffer]
    inverse_width = 1 / width
    for k in range(count):
        ramp = min(0.5 + depths[k] * inverse_width, 1.0)
        member_sites[k], memberships[k] = covered[k], ramp * ramp * (3 - 2 * ramp)
    state.member_counts[buffer] = count
    copy_vector(state.regions[PROPOSED, slot], region)
    return _add_region_effect(state, slot, region, buffer, 1.0) and is_allowed


@jit
def end_edit(state: State, is_accepted: bool) -> None:
    source, target = (PROPOSED, CURRENT) if is_accepted else (CURRENT, PROPOSED)
    owners, means, spreads, is_touched = state.owners, state.means, state.spreads, state.is_touched
    for site in state.touched[: state.touched_count[0]]:
        owners[target, site] = owners[source, site]
        means[target, site] = means[source, site]
        spreads[target, site] = spreads[source, site]
        is_touched[site] = False
    state.touched_count[0] = 0
    is_edited, is_active, buffer_indices = state.is_edited, state.is_active, state.buffer_indices
    for slot in range(len(is_edited)):
        if is_edited[slot]:
            is_edited[slot] = False
            is_active[target, slot] = is_active[source, slot]
            if is_accepted:
                copy_vector(state.regions[CURRENT, slot], state.regions[PROPOSED, slot])
                buffer_indices[0, slot], buffer_indices[1, slot] = (
                    buffer_indices[1, slot],
                    buffer_indices[0, slot],
                )
