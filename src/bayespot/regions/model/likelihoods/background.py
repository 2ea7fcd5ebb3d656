"""The likelihood of an image with no regions, to which both likelihoods add their terms.

It is stored as sufficient statistics for each stencil, so no move visits the whole image.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.jit.structs import make_struct
from bayespot.regions.model.likelihoods.exact import fill_exact_weights
from bayespot.regions.model.likelihoods.vecchia import VecchiaGraph, compute_conditional_weights
from bayespot.regions.model.parameters import LOG_SQRT_TAU, FieldParameters

_CHUNK_SITES = 1 << 16


class Moments(NamedTuple):
    """Rows with the same Gram matrix as the sites' rows of neighbouring values and a 1."""

    rows: ndarray
    row_stencil_ids: ndarray
    stencil_counts: ndarray


class BackgroundLikelihood(NamedTuple):
    graph: VecchiaGraph
    values: ndarray
    moments: Moments
    cached_field: ndarray  # the level, noise sd, range and nugget at which the rest is valid
    version: ndarray  # incremented when `cached_field` changes
    weights: ndarray  # (stencil, column)
    log_scales: ndarray  # per stencil
    innovations: ndarray  # each site's, without any regions
    versions: ndarray  # of each innovation
    matrix: ndarray  # work buffer


def compute_moments(graph: VecchiaGraph, values: ndarray) -> Moments:
    def make_rows(sites: ndarray) -> ndarray:
        return np.c_[values[graph.neighbours[sites]], np.ones(len(sites))]

    counts, length = np.bincount(graph.stencil_ids), graph.neighbours.shape[1] + 1
    rare_sites = np.flatnonzero(counts[graph.stencil_ids] <= length)
    rows, stencil_ids = [make_rows(rare_sites)], [graph.stencil_ids[rare_sites]]
    order, ends = np.argsort(graph.stencil_ids, kind="stable"), counts.cumsum()
    for stencil in np.flatnonzero(counts > length):
        sites = order[ends[stencil] - counts[stencil] : ends[stencil]]
        chunks = map(make_rows, np.split(sites, range(_CHUNK_SITES, len(sites), _CHUNK_SITES)))
        eigenvalues, eigenvectors = np.linalg.eigh(sum(chunk.T @ chunk for chunk in chunks))
        rows.append((eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))).T)
        stencil_ids.append(np.full(length, stencil, np.uint32))
    return Moments(np.ascontiguousarray(np.concatenate(rows)), np.concatenate(stencil_ids), counts)


def make_background_likelihood(
    graph: VecchiaGraph, values: ndarray, moments: Moments
) -> BackgroundLikelihood:
    stencil_count, width = len(moments.stencil_counts), graph.neighbours.shape[1]
    return make_struct(
        BackgroundLikelihood(
            make_struct(graph),
            values,
            make_struct(moments),
            np.zeros(4),
            np.zeros(1, np.int64),
            np.empty((stencil_count, width)),
            np.empty(stencil_count),
            np.empty(len(values)),
            np.zeros(len(values), np.int64),
            np.empty((width, width)),
        )
    )


@jit
def update_vecchia_weights(background: BackgroundLikelihood, field: FieldParameters) -> None:
    """Update the weights for `field`, and invalidate the innovations if it has changed."""
    cached_field, weights, graph = background.cached_field, background.weights, background.graph
    has_new_correlation = (
        cached_field[2] != field.correlation_range or cached_field[3] != field.nugget
    )
    background.version[0] += (
        has_new_correlation or cached_field[0] != field.level or cached_field[1] != field.noise_sd
    )
    cached_field[0], cached_field[1], cached_field[2], cached_field[3] = field[:4]
    if has_new_correlation:
        correlation_range, nugget, matrix = field.correlation_range, field.nugget, background.matrix
        if graph.is_exact:
            fill_exact_weights(graph, correlation_range, nugget, matrix, weights)
        for stencil, pattern in enumerate(graph.patterns):
            compute_conditional_weights(
                graph, stencil, pattern, correlation_range, nugget, matrix, weights[stencil]
            )
        for stencil in range(len(weights)):
            background.log_scales[stencil] = math.log(weights[stencil, -1]) - LOG_SQRT_TAU


@jit
def compute_background_log_likelihood(
    background: BackgroundLikelihood, field: FieldParameters
) -> float:
    """Return the log likelihood without regions. The weights must be updated for `field`."""
    rows = background.moments.rows
    stencil_ids = background.moments.row_stencil_ids
    weights = background.weights
    total = -len(background.values) * math.log(field.noise_sd)
    for stencil, count in enumerate(background.moments.stencil_counts):
        total += count * background.log_scales[stencil]
    for row in range(len(rows)):
        innovation = 0.0
        for column in range(weights.shape[1]):
            residual = rows[row, column] - field.level * rows[row, -1]
            innovation += weights[stencil_ids[row], column] * residual
        total -= (innovation / field.noise_sd) ** 2 / 2
    return total


@jit
def refresh_innovations(
    background: BackgroundLikelihood, field: FieldParameters, sites: ndarray
) -> None:
    neighbours, stencil_ids = background.graph.neighbours, background.graph.stencil_ids
    values, weights, innovations = background.values, background.weights, background.innovations
    versions, version = background.versions, background.version[0]
    for site in sites:
        if versions[site] != version:
            stencil, total = stencil_ids[site], 0.0
            for column in range(neighbours.shape[1]):
                total += weights[stencil, column] * (values[neighbours[site, column]] - field.level)
            innovations[site], versions[site] = total / field.noise_sd, version
