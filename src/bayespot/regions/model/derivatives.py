"""The soft posterior's gradient and curvature in the coordinates of one proposed region.

A variable `d_x` is the partial derivative, with respect to x, of the quantity being computed.
"""

import math

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.jit.simd import sum_weighted_pairs
from bayespot.regions.geometry.basis import fill_series_derivative
from bayespot.regions.geometry.boundary import BLOCK_SIZE, compute_site_depths
from bayespot.regions.geometry.splines import add_spline_gradient
from bayespot.regions.model.likelihoods.soft import compute_residual
from bayespot.regions.model.parameters import (
    CENTRE,
    CONTRAST,
    LOGISTIC_SLOPE,
    RADIUS,
    SPREAD,
    WIDTH,
    apply_logistic,
    compute_contrast,
    compute_edge_width,
    compute_logistic_derivative,
    compute_radius,
    compute_spread,
    constrain_field,
)
from bayespot.regions.model.posterior import Posterior
from bayespot.regions.model.shapes import compute_overhang, get_centre
from bayespot.regions.model.state import PROPOSED, State


@jit
def _compute_membership_jacobian(state: State, slot: int) -> ndarray:
    """Return ∂u / ∂coordinates, with a column for each edge site of the last region put."""
    geometry = state.geometry
    buffer = state.buffer_indices[PROPOSED, slot]
    region = state.regions[PROPOSED, slot]
    priors, ndim, rasteriser = geometry.priors, geometry.sites.ndim, geometry.rasteriser
    edge_sites = rasteriser.shell_sites
    member_sites, memberships, count = state.member_sites[buffer], state.memberships[buffer], 0
    for k in range(state.member_counts[buffer]):
        edge_sites[count] = member_sites[k]
        count += memberships[k] < 1
    radius, width = compute_radius(priors, region), compute_edge_width(priors, region)
    log_radius_slope = 1 - priors.min_radius / radius
    log_width_by_radius = apply_logistic(region[WIDTH]) * log_radius_slope
    log_width_slope = compute_logistic_derivative(region[WIDTH]) * math.log(
        priors.max_relative_edge_width * radius / priors.min_edge_width
    )
    harmonics, sds = rasteriser.harmonics, geometry.harmonic_sds
    gradients, series = geometry.basis.gradients, np.zeros((3, len(harmonics)))
    for axis in range(3 - ndim, 3):
        for k in range(len(harmonics)):
            for i, coefficient in enumerate(rasteriser.coefficients):
                series[axis, k] += gradients[axis, k, i] * coefficient
    depths, distances = rasteriser.block_depths, rasteriser.distances
    jacobian, d_depth = np.zeros((len(region), count)), np.empty(BLOCK_SIZE)
    direction_gradients, radial = np.empty((ndim, BLOCK_SIZE)), np.empty(BLOCK_SIZE)
    for start in range(0, count, BLOCK_SIZE):
        size = min(BLOCK_SIZE, count - start)
        compute_site_depths(
            rasteriser, get_centre(region, ndim), radius, edge_sites[start : start + size]
        )
        d_radius, d_width = jacobian[RADIUS, start:], jacobian[WIDTH, start:]
        for j in range(size):
            d_depth[j] = 6 * (0.25 - (depths[j] / width) ** 2) / width
            extent = depths[j] + distances[j]  # f in this direction
            radial_derivative = extent * log_radius_slope - depths[j] * log_width_by_radius
            d_radius[j] = d_depth[j] * radial_derivative
            d_width[j] = -d_depth[j] * depths[j] * log_width_slope
            radial[j] = 0.0
        for axis in range(ndim):
            fill_series_derivative(
                series[3 - ndim + axis], harmonics, size, direction_gradients[axis]
            )
            for j in range(size):
                radial[j] += direction_gradients[axis, j] * harmonics[axis, j]
        if len(geometry.basis.splines):  # their gradient has no radial part
            add_spline_gradient(
                geometry.basis.splines,
                rasteriser.coefficients,
                harmonics,
                size,
                direction_gradients,
            )
        for axis in range(ndim):
            row = jacobian[CENTRE + axis, start:]
            for j in range(size):  # only the tangential part of the gradient counts
                tangential = direction_gradients[axis, j] - radial[j] * harmonics[axis, j]
                row[j] = d_depth[j] * (harmonics[axis, j] - tangential / distances[j])
        for k in range(len(sds)):
            row, length = jacobian[CENTRE + ndim + k, start:], radius * sds[k]
            for j in range(size):
                row[j] = d_depth[j] * length * harmonics[k, j]
    return jacobian


@jit
def _compute_plateau_derivatives(
    state: State, region: ndarray
) -> tuple[float, float, float, float, float]:
    """Return δ, κ, ∂δ / ∂CONTRAST, ∂κ / ∂CONTRAST and ∂κ / ∂SPREAD."""
    priors = state.geometry.priors
    contrast, spread = compute_contrast(priors, region), compute_spread(priors, region)
    excess = contrast - priors.min_contrast
    d_spread = priors.max_relative_spread * contrast * compute_logistic_derivative(region[SPREAD])
    return contrast, spread, excess, spread * excess / contrast, d_spread


@jit
def fill_gradient(posterior: Posterior, slot: int, gradient: ndarray) -> None:
    """Fill in the log posterior's gradient, after `compute_log_posterior_change`."""
    state, inverse_temperature = posterior.state, posterior.inverse_temperature[0]
    buffer, region = state.buffer_indices[PROPOSED, slot], state.regions[PROPOSED, slot]
    member_sites, memberships = state.member_sites[buffer], state.memberships[buffer]
    background = posterior.background
    effects = posterior.soft.effects
    term_gradients = posterior.soft.term_gradients
    graph, values = background.graph, background.values
    starts = graph.dependant_starts
    dependants = graph.dependants
    weight_indices = graph.dependant_weight_indices
    self_weights, stencil_ids = background.weights[:, -1], graph.stencil_ids
    weights = background.weights.ravel()
    soft = posterior.soft
    self_gradients = posterior.soft.site_buffer
    field, spreads = constrain_field(state.geometry.priors, state.field), state.spreads[PROPOSED]
    # Each term's derivatives in its weighted sum of ε, in its step, and directly in its own ε.
    for k, site in enumerate(posterior.stale[: posterior.stale_count[0]]):
        innovation, step, self_term = soft.innovations[k], soft.steps[k], soft.self_terms[k]
        variance = 1 + (field.edge_discrepancy_sd * step) ** 2
        inverse_variance = 1 / variance
        term_gradients[site, 0] = -innovation * inverse_variance**2
        d_variance = (
            (innovation * (3 * innovation - 2 * self_term) * inverse_variance - 1)
            * inverse_variance
            / 2
        )
        term_gradients[site, 1] = 2 * field.edge_discrepancy_sd**2 * step * d_variance
        self_gradients[site] = (
            term_gradients[site, 0] * (variance - 1) * self_weights[stencil_ids[site]]
        )
    contrast, spread, contrast_slope, spread_by_contrast, spread_slope = (
        _compute_plateau_derivatives(state, region)
    )
    jacobian, ndim = _compute_membership_jacobian(state, slot), state.geometry.sites.ndim
    d_membership = np.empty(jacobian.shape[1] + 1)
    edge_index, d_contrast, d_spread = 0, 0.0, 0.0
    for k in range(state.member_counts[buffer]):
        site = member_sites[k]
        edges = slice(starts[site], starts[site + 1])
        d_residual, d_signal = sum_weighted_pairs(
            weights, weight_indices[edges], term_gradients, dependants[edges]
        )
        d_residual += self_gradients[site]
        weight = inverse_temperature / (field.noise_sd + spreads[site])
        d_mean = weight * (d_signal - d_residual)
        residual = compute_residual(values[site], effects[site, 0], field)
        d_scale = -weight * (d_residual * residual + d_signal * effects[site, 1] + 1)
        d_contrast += memberships[k] * d_mean
        d_spread += memberships[k] * d_scale
        d_membership[edge_index] = contrast * d_mean + spread * d_scale
        edge_index += memberships[k] < 1
    for i in range(len(region)):
        total = 0.0 if CENTRE <= i < CENTRE + ndim else -region[i]
        for j in range(edge_index):
            total += d_membership[j] * jacobian[i, j]
        gradient[i] = total
    for axis in range(ndim):
        overhang = compute_overhang(state.geometry, region, axis)
        gradient[CENTRE + axis] -= state.geometry.priors.overhang_precision * overhang
    gradient[CONTRAST] += d_contrast * contrast_slope + d_spread * spread_by_contrast
    gradient[SPREAD] += d_spread * spread_slope


@jit
def _add_outer_products(precision: ndarray, weight: float, rows: ndarray) -> None:
    # Transposed, so that the sums run along its rows.
    block = np.empty((len(precision), BLOCK_SIZE))
    for start in range(0, len(rows), BLOCK_SIZE):
        size = min(BLOCK_SIZE, len(rows) - start)
        for row in range(size):
            for i in range(len(precision)):
                block[i, row] = rows[start + row, i]
        for i in range(len(precision)):
            for j in range(i + 1):
                total = 0.0
                for row in range(size):
                    total += block[i, row] * block[j, row]
                precision[i, j] = precision[j, i] = precision[i, j] + weight * total


@jit
def _compute_prior_precision(state: State, region: ndarray) -> ndarray:
    """Return the prior's curvature, plus that of the transforms where a bound is active."""
    ndim, radius = state.geometry.sites.ndim, compute_radius(state.geometry.priors, region)
    precision = np.zeros((len(region), len(region)))
    for i in range(len(region)):
        precision[i, i] = 1 / radius**2 if CENTRE <= i < CENTRE + ndim else 1.0
    for axis in range(ndim):
        if compute_overhang(state.geometry, region, axis):
            precision[CENTRE + axis, CENTRE + axis] += state.geometry.priors.overhang_precision
    for i in (RADIUS, CONTRAST):
        precision[i, i] += max(-region[i], 0.0)
    for i in (SPREAD, WIDTH):
        precision[i, i] += LOGISTIC_SLOPE * region[i] * (2 * apply_logistic(region[i]) - 1)
    return precision


@jit
def compute_region_precision(posterior: Posterior, slot: int) -> ndarray:
    """Return a Gauss–Newton precision matrix, after `compute_log_posterior_change`."""
    state, soft, background = posterior.state, posterior.soft, posterior.background
    buffer, region = state.buffer_indices[PROPOSED, slot], state.regions[PROPOSED, slot]
    member_sites, memberships = state.member_sites[buffer], state.memberships[buffer]
    starts, dependants = background.graph.dependant_starts, background.graph.dependants
    weight_indices, weights = background.graph.dependant_weight_indices, background.weights.ravel()
    field, spreads = constrain_field(state.geometry.priors, state.field), state.spreads[PROPOSED]
    contrast, spread, contrast_slope, spread_by_contrast, spread_slope = (
        _compute_plateau_derivatives(state, region)
    )
    jacobian, count = _compute_membership_jacobian(state, slot), state.member_counts[buffer]

    stale, site_rows = posterior.stale[: posterior.stale_count[0]], soft.rows
    for row, site in enumerate(stale):
        site_rows[site] = row
    innovation_jacobian = np.zeros((len(stale), len(region)))
    log_scale_jacobian = np.empty((count, len(region)))
    residual_gradient, edge_index = np.empty(len(region)), 0
    for k in range(count):
        site, membership = member_sites[k], memberships[k]
        scale = field.noise_sd + spreads[site]
        residual = compute_residual(background.values[site], soft.effects[site, 0], field)
        for i in range(len(region)):
            derivative = jacobian[i, edge_index] / scale if membership < 1 else 0.0
            residual_gradient[i], log_scale_jacobian[k, i] = (
                contrast * derivative,
                spread * derivative,
            )
        edge_index += membership < 1
        residual_gradient[CONTRAST] = membership * contrast_slope / scale
        log_scale_jacobian[k, CONTRAST] = membership * spread_by_contrast / scale
        log_scale_jacobian[k, SPREAD] = membership * spread_slope / scale
        for i in range(len(region)):
            residual_gradient[i] += residual * log_scale_jacobian[k, i]
        for graph_edge in range(starts[site], starts[site + 1]):
            row, weight = site_rows[dependants[graph_edge]], weights[weight_indices[graph_edge]]
            for i in range(len(region)):
                innovation_jacobian[row, i] += weight * residual_gradient[i]
    for row in range(len(stale)):
        excess = (field.edge_discrepancy_sd * soft.steps[row]) ** 2
        weight = math.sqrt(1 + excess + 2 * field.edge_discrepancy_sd**2 * excess) / (1 + excess)
        for i in range(len(region)):
            innovation_jacobian[row, i] *= weight
    precision = _compute_prior_precision(state, region)
    _add_outer_products(precision, posterior.inverse_temperature[0], innovation_jacobian)
    _add_outer_products(precision, posterior.inverse_temperature[0], log_scale_jacobian)
    return precision
