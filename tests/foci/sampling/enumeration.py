"""The exact posterior of the partitions of six points, by enumeration."""

import itertools
from functools import cache

import numpy as np
from scipy import special

from bayespot.foci.model.state import BACKGROUND
from reference_models import foci_toy as toy

POINTS = np.array([[-1.1, 0.2], [-0.8, -0.3], [-0.2, 0.1], [0.7, 0.6], [1.0, 0.1], [1.6, -1.9]])
_CENTRE_MAX = np.array([4.0, 4.0, 0.0])  # large enough that the truncation is negligible
PRIORS = toy.make_toy_priors(
    2,
    centre_min=-_CENTRE_MAX,
    centre_max=_CENTRE_MAX,
    shift_sd=0.0,
    mean_components=6.0,
    background_concentration=1.0,
    component_concentration=1.0,
)


def to_partition(labels):
    """Renumber `labels` in order of appearance from 1, with 0 for the background."""
    numbers = {BACKGROUND: 0}
    return tuple(numbers.setdefault(label, len(numbers)) for label in labels)


def compute_partition_probabilities(state):
    """Return the posterior probability of each partition, for a `state` whose foci are POINTS."""
    labellings = itertools.product(range(BACKGROUND, PRIORS.max_components), repeat=len(POINTS))
    log_weights = {}
    for partition in set(map(to_partition, labellings)):
        labels, block_count = np.array(partition), max(partition)
        counts = np.arange(block_count, PRIORS.max_components + 1)
        count_factors = (
            special.perm(counts, block_count)
            * special.gamma(counts + 1)
            / special.gamma(counts + 1 + len(POINTS))
        )
        log_weight = np.log(toy.compute_count_prior(PRIORS)[counts] @ count_factors)
        log_weight += special.gammaln(np.bincount(labels) + 1).sum()
        for block in range(1, block_count + 1):
            log_weight += _compute_log_marginal_likelihood(tuple(np.flatnonzero(labels == block)))
        log_weight += np.log(state.stratum_density[labels == 0]).sum()
        stratum_counts = np.bincount(state.stratum_indices[labels == 0], minlength=2)
        log_weight += special.betaln(*(PRIORS.stratum_concentrations + stratum_counts))
        log_weights[partition] = log_weight
    return dict(zip(log_weights, special.softmax(list(log_weights.values())), strict=True))


@cache
def _compute_log_marginal_likelihood(rows):
    """Sum one component's likelihood over the Wishart scale, concentration and atom labels."""
    points, size, stick_count = POINTS[list(rows)], len(rows), PRIORS.stick_count
    prior_df, posterior_df = PRIORS.degrees_of_freedom, PRIORS.degrees_of_freedom + size - 1
    hyperparameters = list(itertools.product(PRIORS.wishart_scales, PRIORS.dp_concentrations))
    terms = []
    for atoms in map(np.array, itertools.product(range(stick_count + 1), repeat=size)):
        is_same_atom = (atoms[:, None] == atoms) & (atoms < stick_count)
        correlation = np.maximum(is_same_atom * (1 - PRIORS.within_fraction), np.eye(size))
        precision = np.linalg.inv(correlation)
        total, weighted_sum = precision.sum(), precision.sum(axis=0) @ points
        scatter = points.T @ precision @ points - np.outer(weighted_sum, weighted_sum) / total
        constant = np.linalg.slogdet(precision)[1] - np.log(total) - (size - 1) * np.log(np.pi)
        constant += special.multigammaln(posterior_df / 2, 2)
        constant -= special.multigammaln(prior_df / 2, 2)
        for scale, concentration in hyperparameters:
            stick_term = sum(
                special.betaln(1 + (atoms == j).sum(), concentration + (atoms > j).sum())
                + np.log(concentration)
                for j in range(stick_count)
            )
            scatter_term = np.linalg.slogdet(scale * np.eye(2) + scatter)[1] * posterior_df / 2
            terms.append(constant + stick_term + prior_df * np.log(scale) - scatter_term)
    area = np.prod((PRIORS.centre_max - PRIORS.centre_min)[:2])
    return special.logsumexp(terms) - np.log(area * len(hyperparameters))
