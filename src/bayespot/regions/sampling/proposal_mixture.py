"""The proposal mixture: a Student t over a region's coordinates for each mode found in warm-up.

Reversible jumps draw from this mixture, and HMC takes its mass matrix from it. Component 0
represents the prior, with the centre uniform on its bounding box, so every region can be proposed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator
from scipy.spatial.distance import cdist

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import add_scaled_vector, copy_vector, solve_upper_triangular
from bayespot.jit.simd import apply_log
from bayespot.jit.structs import make_struct
from bayespot.mcmc.metropolis import fill_standard_normal, normalise_log_weights, sample_categorical
from bayespot.regions.geometry.sites import compute_squared_distance
from bayespot.regions.model.parameters import (
    CENTRE,
    RADIUS,
    compute_log_parameter_prior,
    compute_radius,
    constrain_region_parameters,
)
from bayespot.regions.model.shapes import (
    Geometry,
    compute_sizes,
    count_region_coordinates,
    get_centre,
)

PRIOR_COMPONENT = 0
_PRIOR_WEIGHT = 0.25
# Subtracted from the prior component's log radius, by dimension. A large 3-D region is expensive
# to evaluate, and is practically never accepted when it is drawn from the prior.
_PRIOR_LOG_RADIUS_REDUCTION = {2: 0.0, 3: 1.5}
# The tails are heavy enough that a region far from its component's mean can still be removed.
_DEGREES_OF_FREEDOM = 20
# Trajectories per HMC move, by dimension. Small 3-D regions, especially those that the image's edge
# truncates, mix slowly and are cheap to update, so they get more.
_MAX_TRAJECTORY_COUNT = {2: 1, 3: 8}
_MOVE_OVERHEAD = 20.0  # the fixed cost of a move, as an equivalent region size in cells
# Fewer moves are attempted at persistent regions, so that most go to uncertain ones.
_WELL_MIXED_MOVE_PROBABILITY = 0.25
_PERSISTENT_BIRTH_DEATH_PROBABILITY = 0.1
_MAX_MODE_JUMP_DISTANCE = 1.5  # between two components' centres, in units of the larger radius
_MAX_DISTANCE_PENALTY = 3.0  # nats, on the log weight of a component far from the removed regions
_DUPLICATE_THRESHOLD = 2.0  # squared Mahalanobis distance per coordinate
_MAX_DISTINCT_COMPONENTS = 60
# Tempering keeps the responsibility of the metric's component nearly constant during a move.
METRIC_INVERSE_TEMPERATURE = 0.25


class ProposalComponent(NamedTuple):
    mean: ndarray
    precision: ndarray
    weight: float = 1.0


class PersistentRegion(NamedTuple):
    """A ball about the centre of a region that was present throughout warm-up."""

    x: float
    y: float
    z: float
    radius: float
    is_well_mixed: bool  # HMC alone is enough for that region


class ProposalMixture(NamedTuple):
    """The leading axis of each array is the component, except in `persistent_regions`."""

    geometry: Geometry
    means: ndarray
    precision_factors: ndarray  # Cholesky factors
    # Squared Mahalanobis distances from the means, as coefficients of `_fill_monomials`.
    quadratic_forms: ndarray
    log_peak_densities: ndarray  # at the means
    log_weights: ndarray
    trajectory_counts: ndarray  # per HMC move
    # (source, target), of mode jumps. A target of PRIOR_COMPONENT means that there is no jump.
    transition_probabilities: ndarray
    persistent_regions: ndarray  # a row for each `PersistentRegion`


def select_distinct_components(components: Sequence[ProposalComponent]) -> list[ProposalComponent]:
    """Return components in descending order of weight, omitting duplicates of earlier ones."""
    ranked = sorted(components, key=lambda component: -component.weight)
    means = np.array([component.mean for component in ranked])
    selected: list[ProposalComponent] = []
    is_duplicate = np.zeros(len(ranked), bool)
    for index, component in enumerate(ranked):
        if not is_duplicate[index] and len(selected) < _MAX_DISTINCT_COMPONENTS:
            selected.append(component)
            offsets = means - component.mean
            squared_distances = (offsets @ component.precision * offsets).mean(axis=1)
            is_duplicate |= squared_distances < _DUPLICATE_THRESHOLD
    return selected


def make_proposal_mixture(
    geometry: Geometry,
    components: Sequence[ProposalComponent],
    persistent_regions: Sequence[PersistentRegion] = (),
) -> ProposalMixture:
    """Return the mixture of the prior component, at index 0, and `components`."""
    coordinate_count = count_region_coordinates(geometry)
    total_weight = sum(component.weight for component in components) or 1.0
    prior = ProposalComponent(
        mean=np.zeros(coordinate_count),
        precision=np.eye(coordinate_count),
        weight=total_weight * _PRIOR_WEIGHT / (1 - _PRIOR_WEIGHT),
    )
    prior.mean[RADIUS] = -_PRIOR_LOG_RADIUS_REDUCTION[geometry.sites.ndim]
    means, precisions, weights = map(np.array, zip(prior, *components, strict=True))
    precision_factors = np.linalg.cholesky(precisions)
    return make_struct(
        ProposalMixture(
            geometry=geometry,
            means=means,
            precision_factors=precision_factors,
            quadratic_forms=_compute_quadratic_forms(means, precisions),
            log_peak_densities=_compute_log_peak_densities(geometry, precision_factors),
            log_weights=np.log(weights),
            trajectory_counts=_compute_trajectory_counts(geometry, means, weights),
            transition_probabilities=_compute_transition_probabilities(geometry, means, weights),
            persistent_regions=np.reshape(persistent_regions, (-1, len(PersistentRegion._fields))),
        )
    )


def _compute_log_peak_densities(geometry: Geometry, precision_factors: ndarray) -> ndarray:
    """Return each component's log density at its mean; for the prior, that of the centre alone."""
    coordinate_count, sites = precision_factors.shape[1], geometry.sites
    log_densities = (
        np.log(np.diagonal(precision_factors, axis1=1, axis2=2)).sum(axis=1)
        + math.lgamma((_DEGREES_OF_FREEDOM + coordinate_count) / 2)
        - math.lgamma(_DEGREES_OF_FREEDOM / 2)
        - coordinate_count / 2 * math.log(_DEGREES_OF_FREEDOM * math.pi)
    )
    extents = (sites.bucket_size * sites.bucket_counts)[3 - sites.ndim :]
    log_densities[PRIOR_COMPONENT] = -np.log(extents + 2 * geometry.priors.max_overhang).sum()
    return log_densities


def _compute_trajectory_counts(geometry: Geometry, means: ndarray, weights: ndarray) -> ndarray:
    """Return counts that cost about as much as one trajectory of the largest major component."""
    costs = _MOVE_OVERHEAD + compute_sizes(geometry, means[1:])
    counts = np.ones(len(means), np.int64)
    if len(costs):
        reference_cost = costs[weights[1:] >= weights[1:].max() / 2].max()
        counts[1:] = np.clip(reference_cost / costs, 1, _MAX_TRAJECTORY_COUNT[geometry.sites.ndim])
    return counts


def _compute_transition_probabilities(
    geometry: Geometry, means: ndarray, weights: ndarray
) -> ndarray:
    """Return the probabilities of mode jumps, by weight among the components that overlap."""
    centres = means[:, CENTRE : CENTRE + geometry.sites.ndim]
    radii = constrain_region_parameters(geometry.priors, means)[RADIUS]
    distances = cdist(centres, centres) / np.maximum.outer(radii, radii)
    transitions = weights * np.exp(-(distances**4)) * (distances < _MAX_MODE_JUMP_DISTANCE)
    np.fill_diagonal(transitions, 0)
    transitions[PRIOR_COMPONENT], transitions[:, PRIOR_COMPONENT] = 0, 0
    transitions[:, PRIOR_COMPONENT] = ~transitions.any(axis=1)
    return transitions / transitions.sum(axis=1, keepdims=True)


def _compute_quadratic_forms(means: ndarray, precisions: ndarray) -> ndarray:
    component_count, coordinate_count = means.shape
    identities = np.tile(np.eye(coordinate_count), (component_count, 1, 1))
    centring = np.concatenate([-means[:, None], identities], 1)  # maps (1, region) to its offset
    rows, columns = np.tril_indices(coordinate_count + 1)
    forms = (centring @ precisions @ centring.mT)[:, rows, columns] * np.where(rows > columns, 2, 1)
    return np.ascontiguousarray(forms)


@jit
def _fill_monomials(region: ndarray, monomials: ndarray) -> None:
    """Write the lower triangle of v vᵀ, where v is 1 followed by the region's coordinates."""
    monomials[0], row_start = 1.0, 1
    for i in range(len(region)):
        monomials[row_start], row = region[i], monomials[row_start + 1 :]
        for j in range(i + 1):
            row[j] = region[i] * region[j]
        row_start += i + 2


@jit
def _compute_component_log_densities(mixture: ProposalMixture, region: ndarray) -> ndarray:
    """Return each component's log density at `region`, which must be in the prior's support."""
    forms, log_peaks = mixture.quadratic_forms, mixture.log_peak_densities
    log_densities, monomials = np.empty(len(forms)), np.empty(forms.shape[1])
    _fill_monomials(region, monomials)
    for component in range(len(forms)):
        squared_distance = 0.0
        for k in range(len(monomials)):
            squared_distance += forms[component, k] * monomials[k]
        log_densities[component] = 1 + max(squared_distance, 0.0) / _DEGREES_OF_FREEDOM
    apply_log(log_densities)
    for component in range(len(forms)):
        log_densities[component] = (
            log_peaks[component]
            - (_DEGREES_OF_FREEDOM + len(region)) / 2 * log_densities[component]
        )
    offset = monomials[: len(region)]  # reuses the buffer
    copy_vector(offset, region)
    offset[RADIUS] -= mixture.means[PRIOR_COMPONENT, RADIUS]
    log_densities[PRIOR_COMPONENT] = log_peaks[PRIOR_COMPONENT] + compute_log_parameter_prior(
        offset, mixture.geometry.sites.ndim
    )
    return log_densities


@jit
def compute_responsibilities(
    mixture: ProposalMixture, region: ndarray, inverse_temperature: float
) -> ndarray:
    """Return the probability of each component given `region`, with the densities tempered.

    A move that draws a component from these must correct for their change in its acceptance ratio.
    """
    responsibilities = _compute_component_log_densities(mixture, region)
    for component in range(len(responsibilities)):
        responsibilities[component] = (
            inverse_temperature * responsibilities[component] + mixture.log_weights[component]
        )
    normalise_log_weights(responsibilities)
    return responsibilities


@jit
def _classify_centre(mixture: ProposalMixture, region: ndarray) -> tuple[bool, bool]:
    """Return whether the centre is in a `PersistentRegion`, and whether that one is well mixed."""
    balls, centre = mixture.persistent_regions, get_centre(region, mixture.geometry.sites.ndim)
    for k in range(len(balls)):
        ball_centre, radius = (balls[k, 0], balls[k, 1], balls[k, 2]), balls[k, 3]
        if compute_squared_distance(centre, ball_centre) < radius**2:
            return True, balls[k, 4] > 0
    return False, False


@jit
def get_move_probability(mixture: ProposalMixture, region: ndarray) -> float:
    """Return the fraction of boundary walks, mode jumps and replacements to attempt on `region`.

    It depends only on the centre.
    """
    _, is_well_mixed = _classify_centre(mixture, region)
    return _WELL_MIXED_MOVE_PROBABILITY if is_well_mixed else 1.0


@jit
def get_birth_death_probability(mixture: ProposalMixture, region: ndarray) -> float:
    """Return the probability of attempting a birth or death of `region`.

    It is the same in both directions, so it cancels in the acceptance ratio.
    """
    is_persistent, _ = _classify_centre(mixture, region)
    return _PERSISTENT_BIRTH_DEATH_PROBABILITY if is_persistent else 1.0


@jit
def compute_local_weights(mixture: ProposalMixture, regions: ndarray) -> ndarray:
    """Return normalised weights that favour the components near `regions`, if there are any."""
    priors, ndim, means = mixture.geometry.priors, mixture.geometry.sites.ndim, mixture.means
    weights = np.empty(len(means))
    for component in range(len(means)):
        penalty = _MAX_DISTANCE_PENALTY if len(regions) else 0.0
        for k in range(len(regions)):
            squared_distance = compute_squared_distance(
                get_centre(regions[k], ndim), get_centre(means[component], ndim)
            )
            max_radius = max(
                compute_radius(priors, regions[k]), compute_radius(priors, means[component])
            )
            if component != PRIOR_COMPONENT:
                penalty = min(penalty, (squared_distance / max_radius**2) ** 2)
        weights[component] = mixture.log_weights[component] - penalty
    normalise_log_weights(weights)
    return weights


@jit
def compute_log_mixture_density(
    mixture: ProposalMixture, weights: ndarray, region: ndarray
) -> float:
    """Return the log density with which `sample_region` draws `region`, given `weights`."""
    log_terms = _compute_component_log_densities(mixture, region)
    for component in range(len(log_terms)):
        log_terms[component] += math.log(weights[component])
    return normalise_log_weights(log_terms)


@jit
def sample_region(
    mixture: ProposalMixture, weights: ndarray, region: ndarray, rng: Generator
) -> None:
    """Overwrite `region` with a draw from the mixture's components, under these `weights`."""
    component, sites = sample_categorical(weights, rng), mixture.geometry.sites
    fill_standard_normal(region, rng)
    if component == PRIOR_COMPONENT:
        region[RADIUS] += mixture.means[PRIOR_COMPONENT, RADIUS]
        overhang = mixture.geometry.priors.max_overhang
        for axis in range(3 - sites.ndim, 3):
            extent = sites.bucket_size[axis] * sites.bucket_counts[axis] + 2 * overhang
            lower_bound = sites.corner[axis] - overhang
            region[CENTRE + sites.ndim - 3 + axis] = lower_bound + extent * rng.random()
        return
    solve_upper_triangular(mixture.precision_factors[component], region)
    chi_squared = 0.0
    for _ in range(_DEGREES_OF_FREEDOM):
        chi_squared += rng.standard_normal() ** 2
    for i in range(len(region)):
        region[i] *= math.sqrt(_DEGREES_OF_FREEDOM / chi_squared)
    add_scaled_vector(region, 1.0, mixture.means[component])
