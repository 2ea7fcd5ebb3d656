"""The sampler's unconstrained coordinates, and their transforms to the model's parameters.

Under the default priors, every coordinate but a region's centre is standard normal.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import compute_squared_norm
from bayespot.regions.model.priors import Priors

# A region's coordinates. The harmonics follow the centre.
RADIUS, CONTRAST, SPREAD, WIDTH, CENTRE = range(5)
# The field's coordinates.
LEVEL, NOISE, RANGE, NUGGET, DISCREPANCY = range(5)
FIELD_SIZE = 5

LOG_SQRT_TAU = 0.5 * math.log(math.tau)
# With this slope the logistic function of a standard normal is nearly uniform.
LOGISTIC_SLOPE = 1.7
_LOW_NOISE_EXPONENT = 0.6


class FieldParameters(NamedTuple):
    level: float  # μ₀
    noise_sd: float  # σ₀, the background's total sd
    correlation_range: float  # ρ
    nugget: float  # ν, the uncorrelated fraction of the background's variance
    edge_discrepancy_sd: float  # η, for soft: the relative sd of an edge's height


@jit
def apply_logistic(x: float) -> float:
    return 1 / (1 + math.exp(-LOGISTIC_SLOPE * x))


@jit
def compute_logistic_derivative(x: float) -> float:
    return LOGISTIC_SLOPE * apply_logistic(x) * apply_logistic(-x)


@jit
def constrain_field(priors: Priors, field: ndarray) -> FieldParameters:
    if priors.paper.enabled:  # NOISE and NUGGET are the logs of the two variances
        nugget, total = math.exp(field[NUGGET]), math.exp(field[NOISE]) + math.exp(field[NUGGET])
        return FieldParameters(
            field[LEVEL], math.sqrt(total), math.exp(field[RANGE]), nugget / total, 0.0
        )
    floor = max(priors.min_noise_sd, priors.estimated_noise_floor)
    noise_sd = floor + priors.median_excess_noise_sd * math.exp(field[NOISE])
    # In a low-noise image the residuals are model error, which is smooth but must not count as
    # strong evidence. In a noisy one, a long range would absorb regions into the field.
    low_noise_weight = (priors.min_noise_sd / noise_sd) ** _LOW_NOISE_EXPONENT
    min_nugget = priors.min_nugget * low_noise_weight
    max_range = (
        priors.max_correlation_range
        + (priors.max_low_noise_correlation_range - priors.max_correlation_range) * low_noise_weight
    )
    return FieldParameters(
        priors.level_sd * field[LEVEL],
        noise_sd,
        priors.min_correlation_range
        + (max_range - priors.min_correlation_range) * apply_logistic(field[RANGE]),
        min_nugget + (1 - min_nugget) * apply_logistic(field[NUGGET]),
        priors.min_edge_discrepancy_sd
        + (priors.max_edge_discrepancy_sd - priors.min_edge_discrepancy_sd)
        * apply_logistic(field[DISCREPANCY]),
    )


@jit
def compute_radius(priors: Priors, region: ndarray) -> float:
    return priors.min_radius + priors.median_excess_radius * math.exp(region[RADIUS])


@jit
def compute_contrast(priors: Priors, region: ndarray) -> float:
    """Return δ, the region's mean minus the background's."""
    minimum = 0.0 if priors.paper.enabled else priors.min_contrast
    return minimum + priors.median_excess_contrast * math.exp(region[CONTRAST])


@jit
def compute_spread(priors: Priors, region: ndarray) -> float:
    """Return κ, the additional sd inside, or for piecewise σ, the sd of the region's field."""
    if priors.piecewise:
        minimum = 0.0 if priors.paper.enabled else priors.min_noise_sd
        return minimum + priors.median_excess_noise_sd * math.exp(region[SPREAD])
    return (
        priors.max_relative_spread
        * compute_contrast(priors, region)
        * apply_logistic(region[SPREAD])
    )


@jit
def compute_edge_width(priors: Priors, region: ndarray) -> float:
    """Return w, which is about log-uniform between its limits, or 0 for piecewise."""
    if priors.piecewise:
        return 0.0
    ratio = priors.max_relative_edge_width * compute_radius(priors, region) / priors.min_edge_width
    return priors.min_edge_width * ratio ** apply_logistic(region[WIDTH])


@jit
def constrain_field_parameters(priors: Priors, fields: ndarray) -> ndarray:
    """Return a row for each member of `FieldParameters`, and a column for each of `fields`."""
    table = np.empty((FIELD_SIZE, len(fields)))
    for column in range(len(fields)):
        for row, value in enumerate(constrain_field(priors, fields[column])):
            table[row, column] = value
    return table


@jit
def constrain_region_parameters(priors: Priors, regions: ndarray) -> ndarray:
    """Return the rows RADIUS, CONTRAST, SPREAD and WIDTH, with a column for each region."""
    table = np.empty((CENTRE, len(regions)))
    for column in range(len(regions)):
        table[RADIUS, column] = compute_radius(priors, regions[column])
        table[CONTRAST, column] = compute_contrast(priors, regions[column])
        table[SPREAD, column] = compute_spread(priors, regions[column])
        table[WIDTH, column] = compute_edge_width(priors, regions[column])
    return table


@jit
def compute_log_standard_normal(vector: ndarray) -> float:
    return -0.5 * compute_squared_norm(vector) - len(vector) * LOG_SQRT_TAU


@jit
def compute_log_parameter_prior(region: ndarray, ndim: int) -> float:
    """Return the log prior density of all of a region's coordinates but its centre."""
    return compute_log_standard_normal(region[:CENTRE]) + compute_log_standard_normal(
        region[CENTRE + ndim :]
    )
