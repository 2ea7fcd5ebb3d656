"""The log posterior of a state, updated incrementally as moves edit it."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import FALSE, TRUE, jit
from bayespot.jit.linalg import copy_vector
from bayespot.jit.structs import make_struct
from bayespot.regions.geometry.basis import Basis
from bayespot.regions.geometry.sites import Sites
from bayespot.regions.model.likelihoods import piecewise, soft
from bayespot.regions.model.likelihoods.background import (
    BackgroundLikelihood,
    Moments,
    compute_background_log_likelihood,
    make_background_likelihood,
    refresh_innovations,
    update_vecchia_weights,
)
from bayespot.regions.model.likelihoods.vecchia import VecchiaGraph
from bayespot.regions.model.paper_priors import (
    compute_log_field_prior,
    compute_log_paper_region_prior,
)
from bayespot.regions.model.parameters import (
    FieldParameters,
    compute_log_parameter_prior,
    constrain_field,
)
from bayespot.regions.model.priors import Priors
from bayespot.regions.model.shapes import compute_overhang, make_geometry
from bayespot.regions.model.state import (
    BACKGROUND,
    CURRENT,
    PROPOSED,
    State,
    end_edit,
    make_empty_state,
    put_region,
    remove_region,
    touch_all_regions,
)


class Model(NamedTuple):
    """Everything that is fixed before sampling."""

    priors: Priors
    sites: Sites
    graph: VecchiaGraph
    basis: Basis
    values: ndarray
    moments: Moments


class Posterior(NamedTuple):
    state: State
    background: BackgroundLikelihood
    soft: soft.SoftLikelihood
    piecewise: piecewise.PiecewiseLikelihood
    log_domain_size: float
    terms: ndarray  # (2, sites): the regions' contribution to each site's log density
    is_stale: ndarray
    stale: ndarray  # the sites whose terms the pending edit changes
    stale_count: ndarray
    log_likelihood: ndarray  # CURRENT and PROPOSED
    background_log_likelihood: ndarray  # the same, without the regions
    inverse_temperature: ndarray  # of the likelihood: 1, or less while annealing


def make_posterior(model: Model) -> Posterior:
    """Return a state with no regions, and with the field's coordinates at 0."""
    background = make_background_likelihood(model.graph, model.values, model.moments)
    count = len(model.values)
    posterior = make_struct(
        Posterior(
            make_empty_state(make_geometry(model.priors, model.sites, model.basis)),
            background,
            soft.make_soft_likelihood(background),
            piecewise.make_piecewise_likelihood(background),
            math.log(model.sites.volumes.sum()),
            np.zeros((2, count)),
            np.zeros(count, bool),
            np.empty(count + 1, np.uint32),
            np.zeros(1, np.int64),
            np.zeros(2),
            np.zeros(2),
            np.ones(1),
        )
    )
    set_field(posterior, posterior.state.field)
    return posterior


@jit
def compute_log_region_prior(posterior: Posterior, region: ndarray) -> float:
    """Return an allowed region's term in the log prior, including the count's penalty."""
    geometry = posterior.state.geometry
    if geometry.priors.paper.enabled:
        density = compute_log_paper_region_prior(geometry.priors, region, geometry.harmonic_sds)
        return density - posterior.log_domain_size
    density = compute_log_parameter_prior(region, geometry.sites.ndim) - posterior.log_domain_size
    for axis in range(geometry.sites.ndim):
        density -= (
            geometry.priors.overhang_precision * compute_overhang(geometry, region, axis) ** 2 / 2
        )
    return density - geometry.priors.count_penalty


@jit
def _get_first_region_penalty(state: State, version: int) -> float:
    for is_active in state.is_active[version]:
        if is_active and not state.geometry.priors.paper.enabled:
            return state.geometry.priors.first_region_penalty
    return 0.0


@jit
def compute_log_posterior(posterior: Posterior) -> float:
    """Return the paper's equation 8, up to a constant, in the sampler's coordinates."""
    state = posterior.state
    total = posterior.inverse_temperature[0] * posterior.log_likelihood[CURRENT]
    total -= _get_first_region_penalty(state, CURRENT)
    for slot in range(len(state.is_edited)):
        if state.is_active[CURRENT, slot]:
            total += compute_log_region_prior(posterior, state.regions[CURRENT, slot])
    return total + compute_log_field_prior(state.geometry.priors, state.field)


@jit
def _update_likelihood_cache(
    posterior: Posterior, field: FieldParameters, touched_count: int
) -> None:
    state = posterior.state
    if not state.geometry.priors.piecewise:
        soft.update_effects(posterior.soft, state, field, state.touched[:touched_count])


@jit
def _update_terms(posterior: Posterior, field: FieldParameters, sites: ndarray) -> float:
    """Recompute the terms of `sites`, and return the change in the log posterior."""
    state = posterior.state
    current_terms = posterior.terms[CURRENT]
    proposed_terms = posterior.terms[PROPOSED]
    refresh_innovations(posterior.background, field, sites)
    if state.geometry.priors.piecewise:
        piecewise.fill_terms(posterior.piecewise, state, field, sites, proposed_terms)
    else:
        soft.fill_terms(posterior.soft, state, field, sites, proposed_terms)
    change = 0.0
    for site in sites:
        change += proposed_terms[site] - current_terms[site]
    posterior.log_likelihood[PROPOSED] = posterior.log_likelihood[CURRENT] + change
    return posterior.inverse_temperature[0] * change


@jit
def _list_stale_sites(posterior: Posterior, include_unchanged: bool) -> ndarray:
    state, graph = posterior.state, posterior.background.graph
    is_stale, stale = posterior.is_stale, posterior.stale
    starts, dependants = graph.dependant_starts, graph.dependants
    owners, means, spreads = state.owners, state.means, state.spreads
    unshared_ends, count, next_site = graph.unshared_ends, np.uint64(0), -1
    for site in state.touched[: state.touched_count[0]]:
        if (
            include_unchanged
            or owners[CURRENT, site] != owners[PROPOSED, site]
            or means[CURRENT, site] != means[PROPOSED, site]
            or spreads[CURRENT, site] != spreads[PROPOSED, site]
        ):
            end = unshared_ends[site] if site == next_site else starts[site + 1]
            next_site = site + 1
            for edge in range(starts[site], end):  # avoids an unpredictable branch
                stale[count] = dependant = dependants[edge]
                count += np.uint64(not is_stale[dependant])
                is_stale[dependant] = True
    for site in stale[:count]:
        is_stale[site] = False
    posterior.stale_count[0] = count
    return stale[:count]


@jit
def compute_log_posterior_change(posterior: Posterior, include_unchanged: bool) -> float:
    """Return the change in the log posterior from the pending edit of regions.

    Derivatives need `include_unchanged`, which also evaluates touched sites that did not change.
    """
    state = posterior.state
    field = constrain_field(state.geometry.priors, state.field)
    _update_likelihood_cache(posterior, field, state.touched_count[0])
    change = _update_terms(posterior, field, _list_stale_sites(posterior, include_unchanged))
    change += _get_first_region_penalty(state, CURRENT) - _get_first_region_penalty(state, PROPOSED)
    is_edited, is_active = state.is_edited, state.is_active
    for slot in range(len(is_edited)):
        if is_edited[slot] and is_active[CURRENT, slot]:
            change -= compute_log_region_prior(posterior, state.regions[CURRENT, slot])
        if is_edited[slot] and is_active[PROPOSED, slot]:
            change += compute_log_region_prior(posterior, state.regions[PROPOSED, slot])
    return change


@jit
def commit_or_rollback(posterior: Posterior, is_accepted: bool) -> None:
    """Commit the pending edit, whose change must have been computed, or roll it back."""
    state = posterior.state
    touched_count = state.touched_count[0]
    current_terms = posterior.terms[0]
    proposed_terms = posterior.terms[1]
    end_edit(state, is_accepted)
    if is_accepted:
        for site in posterior.stale[: posterior.stale_count[0]]:
            current_terms[site] = proposed_terms[site]
        posterior.log_likelihood[CURRENT] = posterior.log_likelihood[PROPOSED]
    else:
        _update_likelihood_cache(
            posterior, constrain_field(state.geometry.priors, state.field), touched_count
        )


@jit
def compute_field_log_posterior_change(posterior: Posterior, proposal: ndarray) -> float:
    """Return the change from a new field. `commit_or_rollback_field` must be called next."""
    state = posterior.state
    field = constrain_field(state.geometry.priors, proposal)
    update_vecchia_weights(posterior.background, field)
    touch_all_regions(state)
    _update_likelihood_cache(posterior, field, state.touched_count[0])
    change = _update_terms(posterior, field, _list_stale_sites(posterior, TRUE))
    background_terms = posterior.background_log_likelihood
    background_terms[PROPOSED] = compute_background_log_likelihood(posterior.background, field)
    posterior.log_likelihood[PROPOSED] += background_terms[PROPOSED] - background_terms[CURRENT]
    change += posterior.inverse_temperature[0] * (
        background_terms[PROPOSED] - background_terms[CURRENT]
    )
    priors = state.geometry.priors
    return (
        change
        + compute_log_field_prior(priors, proposal)
        - compute_log_field_prior(priors, state.field)
    )


@jit
def commit_or_rollback_field(posterior: Posterior, proposal: ndarray, is_accepted: bool) -> None:
    state = posterior.state
    if is_accepted:
        copy_vector(state.field, proposal)
        posterior.background_log_likelihood[CURRENT] = posterior.background_log_likelihood[PROPOSED]
    update_vecchia_weights(
        posterior.background, constrain_field(state.geometry.priors, state.field)
    )
    commit_or_rollback(posterior, is_accepted)


@jit
def update_field_if_improved(posterior: Posterior, proposal: ndarray, min_change: float) -> float:
    """Accept `proposal` if the log posterior's change exceeds `min_change`. Return the change."""
    change = compute_field_log_posterior_change(posterior, proposal)
    commit_or_rollback_field(posterior, proposal, change > min_change)
    return change


def has_adjacent_regions(posterior: Posterior) -> bool:
    owners = posterior.state.owners[CURRENT]
    region_sites = np.flatnonzero(owners != BACKGROUND)
    neighbour_owners = owners[posterior.background.graph.neighbours[region_sites]]
    return bool(
        ((neighbour_owners != BACKGROUND) & (neighbour_owners != owners[region_sites, None])).any()
    )


def set_field(posterior: Posterior, field: ndarray) -> None:
    update_field_if_improved(posterior, field, -math.inf)


def set_regions(posterior: Posterior, regions: ndarray | list[ndarray]) -> bool:
    """Replace all regions, in slots from 0. If the prior forbids them, change nothing."""
    _, slots, length = posterior.state.regions.shape
    return len(regions) <= slots and _replace_regions(
        posterior, np.array(regions).reshape(-1, length)
    )


@jit
def _replace_regions(posterior: Posterior, regions: ndarray) -> bool:
    state, is_allowed = posterior.state, TRUE
    for slot in range(len(state.is_edited)):
        if state.is_active[CURRENT, slot]:
            remove_region(state, slot)
    for slot in range(len(regions)):
        is_allowed = is_allowed and put_region(state, slot, regions[slot])
    if is_allowed:
        compute_log_posterior_change(posterior, FALSE)
    commit_or_rollback(posterior, is_allowed)
    return is_allowed
