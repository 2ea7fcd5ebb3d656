"""Random-walk Metropolis moves on a region's boundary, intensity profile and centre."""

import math

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import (
    add_scaled_vector,
    compute_squared_norm,
    solve_lower_triangular,
    solve_upper_triangular,
)
from bayespot.mcmc.metropolis import fill_standard_normal, sample_categorical, sample_index
from bayespot.mcmc.move_statistics import MoveResult
from bayespot.regions.model.parameters import CENTRE, CONTRAST, RADIUS, compute_radius
from bayespot.regions.model.posterior import Posterior
from bayespot.regions.model.state import copy_current_region
from bayespot.regions.sampling.moves.metropolis_step import apply_metropolis_step
from bayespot.regions.sampling.proposal_mixture import (
    METRIC_INVERSE_TEMPERATURE,
    ProposalMixture,
    compute_responsibilities,
)

# An increment's scale is log-uniform over this range about the step size, so that one step size
# suits dissimilar regions.
_LOG_SCALE_RANGE = 2.4
# A boundary perturbation's cutoff degree is uniform. These are fractions of the highest degree.
_MIN_RELATIVE_CUTOFF, _RELATIVE_CUTOFF_RANGE = 0.25, 0.55


@jit
def _sample_increment(step_size: float, rng: Generator) -> float:
    """Draw from a symmetric scale mixture of normals."""
    return (
        step_size
        * rng.standard_normal()
        * math.exp(_LOG_SCALE_RANGE * rng.random() - _LOG_SCALE_RANGE / 2)
    )


@jit
def perturb_boundary(
    posterior: Posterior, region: ndarray, step_size: float, rng: Generator
) -> float:
    """Add a local kernel of random direction, width and amplitude to the boundary function f.

    Modify `region` in place and return the log Jacobian. If the radius would not exceed
    `min_radius`, leave `region` unchanged and return -inf.
    """
    geometry = posterior.state.geometry
    priors, basis, ndim = geometry.priors, geometry.basis, geometry.sites.ndim
    degrees, harmonic_sds = basis.degrees, geometry.harmonic_sds
    direction_index = sample_index(len(basis.table), rng)
    cutoff = degrees[-1] * (_MIN_RELATIVE_CUTOFF + _RELATIVE_CUTOFF_RANGE * rng.random())
    amplitude = _sample_increment(step_size, rng) / cutoff ** (ndim - 1)
    old_radius = compute_radius(priors, region)
    new_radius = old_radius + amplitude / 2
    if new_radius <= priors.min_radius:
        return -math.inf
    log_excess_ratio = math.log((new_radius - priors.min_radius) / (old_radius - priors.min_radius))
    region[RADIUS] += log_excess_ratio
    coefficients, harmonics = region[CENTRE + ndim :], basis.table[direction_index]
    for k in range(len(coefficients)):
        weight = math.exp(-((degrees[k] / cutoff) ** 2)) * (degrees[k] + 0.5 if ndim > 2 else 1.0)
        increment = amplitude * harmonics[k] * weight
        coefficients[k] = (coefficients[k] * old_radius + increment / harmonic_sds[k]) / new_radius
    # The step is symmetric in lengths, whereas the coordinates are relative to the radius.
    return len(coefficients) * math.log(old_radius / new_radius) - log_excess_ratio


@jit
def update_boundary_random_walk(
    posterior: Posterior, slot: int, step_size: float, rng: Generator
) -> MoveResult:
    """Propose to move the boundary in or out around a random direction."""
    region = copy_current_region(posterior.state, slot)
    log_jacobian = perturb_boundary(posterior, region, step_size, rng)
    return apply_metropolis_step(posterior, slot, region, log_jacobian, rng)


@jit
def update_profile_random_walk(
    posterior: Posterior, slot: int, step_size: float, rng: Generator
) -> MoveResult:
    """Propose to change one of the contrast, the spread and the edge width."""
    region = copy_current_region(posterior.state, slot)
    region[CONTRAST + sample_index(CENTRE - CONTRAST, rng)] += _sample_increment(step_size, rng)
    return apply_metropolis_step(posterior, slot, region, 0.0, rng)


@jit
def update_centre_random_walk(
    posterior: Posterior, mixture: ProposalMixture, slot: int, step_size: float, rng: Generator
) -> MoveResult:
    """Propose to move the centre, with harmonics that keep the boundary nearly fixed."""
    region, ndim = copy_current_region(posterior.state, slot), posterior.state.geometry.sites.ndim
    responsibilities = compute_responsibilities(mixture, region, METRIC_INVERSE_TEMPERATURE)
    component, direction = sample_categorical(responsibilities, rng), np.zeros(len(region))
    # Multiplying a perturbation of the centre by the component's covariance gives the regression
    # of the other coordinates on the centre.
    fill_standard_normal(direction[CENTRE : CENTRE + ndim], rng)
    solve_lower_triangular(mixture.precision_factors[component], direction)
    scale = _sample_increment(step_size, rng) / math.sqrt(compute_squared_norm(direction))
    solve_upper_triangular(mixture.precision_factors[component], direction)
    add_scaled_vector(region, scale, direction)
    new_responsibilities = compute_responsibilities(mixture, region, METRIC_INVERSE_TEMPERATURE)
    log_correction = math.log(new_responsibilities[component] / responsibilities[component])
    return apply_metropolis_step(posterior, slot, region, log_correction, rng)
