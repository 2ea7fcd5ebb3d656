"""The soft likelihood: z = μ₀ + Σ δ u + (σ₀ + Σ κ u) ε, with ε one stationary field.

No real edge has a constant height. So where the regions predict a step between a site and its
neighbours, the site's variance is multiplied by 1 + (η × step)², with η the edge discrepancy, and
the neighbours' prediction of its ε is divided by the same factor.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.jit.simd import apply_log, sum_weighted_pairs
from bayespot.jit.structs import make_struct
from bayespot.regions.model.likelihoods.background import BackgroundLikelihood
from bayespot.regions.model.parameters import FieldParameters
from bayespot.regions.model.state import PROPOSED, State


class SoftLikelihood(NamedTuple):
    background: BackgroundLikelihood
    # (site, 2): the regions' contribution to ε, and their standardised mean; 0 far from them.
    effects: ndarray
    # For the sites that were evaluated last, in that order.
    innovations: ndarray
    steps: ndarray
    self_terms: ndarray  # the site's own contribution to its innovation
    variance_factors: ndarray  # including the Jacobian of the scale
    # Work buffers.
    term_gradients: ndarray  # (site, 2): the derivatives of each site's term
    site_buffer: ndarray
    rows: ndarray


def make_soft_likelihood(background: BackgroundLikelihood) -> SoftLikelihood:
    count = len(background.values)
    return make_struct(
        SoftLikelihood(
            background,
            np.zeros((count, 2)),
            np.empty(count),
            np.empty(count),
            np.empty(count),
            np.empty(count),
            np.empty((count, 2)),
            np.empty(count),
            np.empty(count, np.int32),
        )
    )


@jit
def update_effects(
    soft: SoftLikelihood, state: State, field: FieldParameters, sites: ndarray
) -> None:
    """Update the effects at `sites` for the proposed state."""
    values, effects = soft.background.values, soft.effects
    means = state.means[PROPOSED]
    spreads = state.spreads[PROPOSED]
    inverse_noise_sd = 1 / field.noise_sd
    for site in sites:
        inverse = 1 / (field.noise_sd + spreads[site])
        signal = means[site] * inverse
        effects[site, 0] = (values[site] - field.level) * (inverse - inverse_noise_sd) - signal
        effects[site, 1] = signal


@jit
def compute_residual(value: float, effect: float, field: FieldParameters) -> float:
    """Return ε."""
    return (value - field.level) / field.noise_sd + effect


@jit
def fill_terms(
    soft: SoftLikelihood, state: State, field: FieldParameters, sites: ndarray, terms: ndarray
) -> None:
    """Fill in the regions' contribution to the conditional log density of each of `sites`."""
    background, effects, spreads = soft.background, soft.effects, state.spreads[PROPOSED]
    neighbours, stencil_ids = background.graph.neighbours, background.graph.stencil_ids
    weights = background.weights
    background_innovations = background.innovations
    values = background.values
    innovations = soft.innovations
    steps = soft.steps
    self_terms = soft.self_terms
    variance_factors = soft.variance_factors
    count = len(sites)
    last = np.uint64(neighbours.shape[1] - 1)
    inverse_noise_sd = 1 / field.noise_sd
    for k in range(count):
        site = sites[k]
        innovation, steps[k] = sum_weighted_pairs(
            weights[stencil_ids[site]], None, effects, neighbours[site]
        )
        innovations[k], variance_factors[k] = (
            innovation + background_innovations[site],
            spreads[site],
        )
        residual = (values[site] - field.level) * inverse_noise_sd + effects[site, 0]
        self_terms[k] = weights[stencil_ids[site], last] * residual
    squares = soft.site_buffer
    for k in range(count):  # separate from the lookups, so that it vectorises
        variance = 1 + (field.edge_discrepancy_sd * steps[k]) ** 2
        innovations[k] = self_terms[k] + (innovations[k] - self_terms[k]) / variance
        squares[k] = innovations[k] ** 2 / variance
        variance_factors[k] = variance * (1 + variance_factors[k] * inverse_noise_sd) ** 2
    apply_log(variance_factors[:count])
    for k in range(count):
        terms[sites[k]] = (
            background_innovations[sites[k]] ** 2 - squares[k] - variance_factors[k]
        ) / 2
