"""The paper's priors (its equations 4 to 7), as densities in the sampler's coordinates.

The paper states them on the unit square, for values of unit variance. It does not say whether a
normal's second number is a variance, or a gamma's a rate; they are taken to be.
"""

import math

from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.regions.model.parameters import (
    CENTRE,
    DISCREPANCY,
    LEVEL,
    LOG_SQRT_TAU,
    NOISE,
    NUGGET,
    RANGE,
    WIDTH,
    compute_contrast,
    compute_log_standard_normal,
    compute_radius,
    compute_spread,
)
from bayespot.regions.model.priors import PaperPriors, Priors


def make_paper_priors(extent: float, diagonal: float, sd: float) -> PaperPriors:
    """Scale the priors to an image's `extent` and `diagonal` in cells, and its values' `sd`."""
    return PaperPriors(
        enabled=True,
        max_radius=diagonal / 2,
        harmonic_sd=extent,
        level_sd=10 * sd,
        contrast_sd=math.sqrt(10) * sd,
        variance_shape=0.1,
        variance_scale=0.1 * sd**2,
        decay_shape=3.0,
        decay_rate=0.5 * extent,
    )


@jit
def _compute_log_gamma_density(log_value: float, shape: float) -> float:
    """Return the log density of the log of a gamma variate of rate 1."""
    return shape * log_value - math.exp(log_value) - math.lgamma(shape)


@jit
def _compute_log_normal_density(value: float, sd: float) -> float:
    return -((value / sd) ** 2) / 2 - math.log(sd) - LOG_SQRT_TAU


@jit
def compute_log_paper_region_prior(priors: Priors, region: ndarray, sds: ndarray) -> float:
    """Return the log prior of all but the centre. `sds` are the harmonics' relative scales."""
    paper = priors.paper
    radius = compute_radius(priors, region)
    contrast = compute_contrast(priors, region)
    if radius > paper.max_radius:
        return -math.inf
    total = math.log((radius - priors.min_radius) / paper.max_radius)
    total += _compute_log_normal_density(contrast, paper.contrast_sd) + math.log(2 * contrast)
    precision = paper.variance_scale / compute_spread(priors, region) ** 2
    total += _compute_log_gamma_density(math.log(precision), paper.variance_shape) + math.log(2)
    for k in range(len(sds)):
        total += _compute_log_normal_density(
            region[CENTRE + 2 + k], paper.harmonic_sd / (radius * sds[k])
        )
    return total + _compute_log_normal_density(region[WIDTH], 1.0)  # unused by the likelihood


@jit
def compute_log_field_prior(priors: Priors, field: ndarray) -> float:
    """Return the log prior, up to a constant, under the paper's priors or the default ones."""
    paper = priors.paper
    if not paper.enabled:
        return compute_log_standard_normal(field)
    total = _compute_log_gamma_density(math.log(paper.decay_rate) - field[RANGE], paper.decay_shape)
    for log_variance in (field[NOISE], field[NUGGET]):
        total += _compute_log_gamma_density(
            math.log(paper.variance_scale) - log_variance, paper.variance_shape
        )
    return (
        total
        + _compute_log_normal_density(field[LEVEL], paper.level_sd)
        - field[DISCREPANCY] ** 2 / 2
    )
