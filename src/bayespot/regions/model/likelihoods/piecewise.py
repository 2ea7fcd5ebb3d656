"""The paper's equation 3: an independent Gaussian process in each region and the background.

A site conditions only on neighbours with its own label, which is a proper density for every
partition.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import solve_lower_triangular
from bayespot.jit.structs import make_struct
from bayespot.regions.model.likelihoods.background import BackgroundLikelihood
from bayespot.regions.model.likelihoods.exact import factorise_correlation
from bayespot.regions.model.likelihoods.vecchia import compute_conditional_weights
from bayespot.regions.model.parameters import LOG_SQRT_TAU, FieldParameters
from bayespot.regions.model.state import BACKGROUND, PROPOSED, State

_CACHE_SIZE = 4093  # a prime


class PiecewiseLikelihood(NamedTuple):
    background: BackgroundLikelihood
    # A hash table of conditional weights. Its keys include all that the weights depend on.
    cached_patterns: ndarray  # (stencil, pattern)
    cached_covariances: ndarray  # (correlation range, nugget, variance)
    cached_weights: ndarray
    cached_log_scales: ndarray
    matrix: ndarray  # work buffer


def make_piecewise_likelihood(background: BackgroundLikelihood) -> PiecewiseLikelihood:
    width = background.graph.neighbours.shape[1]
    return make_struct(
        PiecewiseLikelihood(
            background,
            np.full((_CACHE_SIZE, 2), -1),
            np.zeros((_CACHE_SIZE, 3)),
            np.empty((_CACHE_SIZE, width)),
            np.empty(_CACHE_SIZE),
            np.empty((width, width)),
        )
    )


@jit
def _cache_weights(
    piecewise: PiecewiseLikelihood,
    row: int,
    stencil: int,
    pattern: int,
    covariance: tuple[float, float, float],
) -> None:
    weights, graph = piecewise.cached_weights[row], piecewise.background.graph
    correlation_range, nugget, variance = covariance
    compute_conditional_weights(
        graph, stencil, pattern, correlation_range, nugget / variance, piecewise.matrix, weights
    )
    for column in range(len(weights)):
        weights[column] /= math.sqrt(variance)
    piecewise.cached_log_scales[row] = math.log(weights[-1]) - LOG_SQRT_TAU
    patterns, covariances = piecewise.cached_patterns, piecewise.cached_covariances
    patterns[row, 0], patterns[row, 1] = stencil, pattern
    covariances[row, 0], covariances[row, 1], covariances[row, 2] = covariance


@jit
def _fill_exact_terms(
    piecewise: PiecewiseLikelihood, state: State, field: FieldParameters, terms: ndarray
) -> None:
    """Fill in every site's term, from one Cholesky factor per region and the background's."""
    background, matrix = piecewise.background, piecewise.matrix
    graph, background_innovations, count = background.graph, background.innovations, len(terms)
    order = graph.neighbours[graph.stencil_ids.argmax()]  # the last site conditions on all
    ranks, residuals = np.empty(count, np.int64), np.empty(count)
    nugget = field.nugget * field.noise_sd**2
    for owner in range(BACKGROUND, len(state.is_edited)):
        size, variance = 0, field.noise_sd**2
        for rank, site in enumerate(order):
            if state.owners[PROPOSED, site] == owner:
                if owner != BACKGROUND:
                    variance = state.spreads[PROPOSED, site] ** 2 + nugget
                mean = field.level + state.means[PROPOSED, site]
                ranks[size] = rank
                residuals[size] = (background.values[site] - mean) / math.sqrt(variance)
                size += 1
        factorise_correlation(
            graph, ranks[:size], field.correlation_range, nugget / variance, matrix
        )
        solve_lower_triangular(matrix, residuals[:size])
        for k in range(size):
            site, sd = order[ranks[k]], matrix[k, k] * math.sqrt(variance)
            background_term = (
                background.log_scales[ranks[k]]
                - math.log(field.noise_sd)
                - background_innovations[site] ** 2 / 2
            )
            terms[site] = -math.log(sd) - LOG_SQRT_TAU - residuals[k] ** 2 / 2 - background_term


@jit
def fill_terms(
    piecewise: PiecewiseLikelihood,
    state: State,
    field: FieldParameters,
    sites: ndarray,
    terms: ndarray,
) -> None:
    """Fill in the regions' contribution to the conditional log density of each of `sites`."""
    background, log_noise_sd = piecewise.background, math.log(field.noise_sd)
    if background.graph.is_exact:
        if len(sites):
            _fill_exact_terms(piecewise, state, field, terms)
        return
    graph, values = background.graph, background.values
    background_innovations, background_log_scales = background.innovations, background.log_scales
    neighbours, stencil_ids, stencil_patterns = graph.neighbours, graph.stencil_ids, graph.patterns
    patterns, covariances = piecewise.cached_patterns, piecewise.cached_covariances
    weights, log_scales = piecewise.cached_weights, piecewise.cached_log_scales
    owners, means, spreads = state.owners[PROPOSED], state.means[PROPOSED], state.spreads[PROPOSED]
    nugget = field.nugget * field.noise_sd**2  # τ², common to all regions
    for site in sites:
        # Adding 0 makes the stencil a signed integer, as the patterns are.
        stencil, owner, pattern = stencil_ids[site] + 0, owners[site], 0
        for column in range(neighbours.shape[1]):
            pattern |= (owners[neighbours[site, column]] == owner) << column
        pattern &= stencil_patterns[stencil]
        variance = field.noise_sd**2 if owner == BACKGROUND else spreads[site] ** 2 + nugget
        row = (pattern + 1237 * stencil + 2749 * (owner + 1)) % _CACHE_SIZE
        if not (
            patterns[row, 0] == stencil
            and patterns[row, 1] == pattern
            and covariances[row, 0] == field.correlation_range
            and covariances[row, 1] == nugget
            and covariances[row, 2] == variance
        ):
            _cache_weights(
                piecewise, row, stencil, pattern, (field.correlation_range, nugget, variance)
            )
        mean, innovation = field.level + means[site], 0.0
        for column in range(neighbours.shape[1]):
            innovation += weights[row, column] * (values[neighbours[site, column]] - mean)
        background_term = (
            background_log_scales[stencil] - log_noise_sd - background_innovations[site] ** 2 / 2
        )
        terms[site] = log_scales[row] - innovation * innovation / 2 - background_term
