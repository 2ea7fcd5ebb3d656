"""The regions model as docs/regions-model.md states it, in plain NumPy and with dense matrices."""

import numpy as np
from scipy.special import expit, factorial, gamma, kv, lpmv

from bayespot.regions.geometry.splines import evaluate_b_splines
from bayespot.regions.model.parameters import (
    CENTRE,
    CONTRAST,
    RADIUS,
    SPREAD,
    WIDTH,
    constrain_field,
)


def evaluate_harmonics(offsets, degrees):
    index = np.arange(len(degrees)) - np.searchsorted(degrees, degrees)  # within its degree
    azimuths = np.arctan2(offsets[:, -1], offsets[:, -2])[:, None]
    if offsets.shape[1] == 2:
        return np.where(index % 2, np.sin(degrees * azimuths), np.cos(degrees * azimuths))
    orders = (index + 1) // 2
    waves = np.where(
        (index > 0) & (index % 2 == 0), np.sin(orders * azimuths), np.cos(orders * azimuths)
    )
    scales = np.sqrt((1 + (orders > 0)) * factorial(degrees - orders) / factorial(degrees + orders))
    heights = (offsets[:, 0] / np.linalg.norm(offsets, axis=1))[:, None]
    return (-1) ** orders * scales * lpmv(orders, degrees, heights) * waves


def compute_depths(model, region, points):
    """Return f(direction) − distance."""
    priors, degrees, ndim = model.priors, model.basis.degrees, model.sites.ndim
    offsets = points[:, -ndim:] - region[CENTRE : CENTRE + ndim]
    sds = np.where(
        degrees == 1, priors.first_harmonic_sd, priors.roughness / degrees**priors.smoothness
    )
    functions = evaluate_harmonics(offsets, degrees)
    if len(series := model.basis.splines):
        functions[:, 2:] = evaluate_b_splines(len(series), np.arctan2(*offsets.T[::-1])) @ series
    relative = 1 + functions @ (sds * region[CENTRE + ndim :])
    return compute_radius(priors, region) * relative - np.linalg.norm(offsets, axis=1)


def compute_radius(priors, region):
    return priors.min_radius + priors.median_excess_radius * np.exp(region[RADIUS])


def compute_marginals(model, regions, field):
    """Return each site's signal, sd, nugget fraction, and the label of its random field."""
    priors, points = model.priors, model.sites.positions
    signal, owner = np.zeros(len(points)), np.zeros(len(points), int)
    sd = np.full(len(points), field.noise_sd)
    for label, region in enumerate(regions, 1):
        depth = compute_depths(model, region, points)
        has_floors = not priors.paper.enabled
        contrast = has_floors * priors.min_contrast + priors.median_excess_contrast * np.exp(
            region[CONTRAST]
        )
        if priors.piecewise:
            region_sd = has_floors * priors.min_noise_sd + priors.median_excess_noise_sd * np.exp(
                region[SPREAD]
            )
            is_inside = depth > 0
            signal[is_inside], owner[is_inside] = contrast, label
            sd[is_inside] = np.sqrt(region_sd**2 + field.nugget * field.noise_sd**2)
        else:
            max_ratio = (
                priors.max_relative_edge_width
                * compute_radius(priors, region)
                / priors.min_edge_width
            )
            width = priors.min_edge_width * max_ratio ** expit(1.7 * region[WIDTH])
            ramp = np.clip(0.5 + depth / width, 0, 1)
            membership = 3 * ramp**2 - 2 * ramp**3
            signal += contrast * membership
            sd += priors.max_relative_spread * contrast * expit(1.7 * region[SPREAD]) * membership
    nugget = field.nugget * ((field.noise_sd / sd) ** 2 if priors.piecewise else np.ones(len(sd)))
    return signal, sd, nugget, owner


def evaluate_kernel(kernel, distances, correlation_range):
    smoothness, taper_fraction = kernel.smoothness, kernel.inverse_taper * distances
    scaled = np.sqrt(2 * smoothness) * distances / correlation_range + 1e-100
    matern = np.exp(-scaled)
    if smoothness != 0.5:  # Bessel's function is slow
        matern = (
            2 ** (1 - smoothness) / gamma(smoothness) * scaled**smoothness * kv(smoothness, scaled)
        )
    return matern * np.maximum(1 - taper_fraction, 0) ** 4 * (1 + 4 * taper_fraction)


def compute_correlation(model, field, nugget, owner):
    points = model.sites.positions
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    matrix = (1 - nugget) * evaluate_kernel(model.graph.kernel, distances, field.correlation_range)
    matrix *= owner[:, None] == owner
    np.fill_diagonal(matrix, 1)
    return matrix


def compute_whitening(model, regions, coordinates):
    """Return the mean, and the permuted triangular matrix that whitens the residuals."""
    field = constrain_field(model.priors, coordinates)
    signal, sd, nugget, owner = compute_marginals(model, regions, field)
    matrix, diagonal = compute_correlation(model, field, nugget, owner), np.arange(len(sd))[:, None]
    neighbours = model.graph.neighbours[:, :-1]
    is_used = neighbours != diagonal
    neighbour_correlation = matrix[neighbours[:, :, None], neighbours[:, None]]
    neighbour_correlation = np.where(
        is_used[:, :, None] & is_used[:, None], neighbour_correlation, np.eye(is_used.shape[1])
    )
    cross_correlation = matrix[diagonal, neighbours] * is_used
    coefficients = np.linalg.solve(neighbour_correlation, cross_correlation[..., None])[..., 0]
    regression = np.zeros(matrix.shape)
    regression[diagonal, neighbours] = coefficients
    variance = 1 - (coefficients * cross_correlation).sum(axis=1)
    if not model.priors.piecewise:
        step = (signal / sd - regression @ (signal / sd)) / np.sqrt(variance)
        inflation = 1 + (field.edge_discrepancy_sd * step) ** 2
        regression, variance = regression / inflation[:, None], variance * inflation
    return field.level + signal, (np.eye(len(sd)) - regression) / np.sqrt(variance)[:, None] / sd


def compute_log_likelihood(model, regions, field):
    mean, matrix = compute_whitening(model, regions, field)
    whitened = matrix @ (model.values - mean)
    return (
        np.log(np.diag(matrix)).sum()
        - (whitened @ whitened + len(whitened) * np.log(2 * np.pi)) / 2
    )


def simulate_values(model, regions, field, rng):
    mean, matrix = compute_whitening(model, regions, field)
    return mean + np.linalg.solve(matrix, rng.standard_normal(len(mean)))
