"""The proposal for births: a mixture of the prior and of kernels on components from warm-up."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.special import multigammaln

from bayespot.foci.model import linalg3 as la
from bayespot.foci.model.component import (
    compute_log_moments_prior,
    sample_base,
    sample_subclusters,
    set_base,
    set_moments,
)
from bayespot.foci.model.state import Model, State
from bayespot.foci.model.wishart import sample_inverse_wishart
from bayespot.jit.compiler import jit
from bayespot.jit.structs import make_struct
from bayespot.mcmc.metropolis import sample_index

_PRIOR_BIRTH_PROBABILITY = 0.25
# The weight of a birth from the prior is log-normal, with a median of this number of foci.
_PRIOR_BIRTH_FOCUS_COUNT = 8.0
_PRIOR_BIRTH_LOG_WEIGHT_SD = 1.2
_INITIAL_KERNEL_COUNT = 200
_MIN_NEIGHBOURHOOD_SIZE, _MAX_NEIGHBOURHOOD_SIZE = 4, 1000  # foci, for the initial kernels
_MAX_SQUARED_DISTANCE = 60.0  # beyond which a kernel's density is less than rounding error


class ComponentSample(NamedTuple):
    """Components on which to centre kernels."""

    weight_fractions: ndarray  # of the total weight
    means: ndarray
    covariance_choleskys: ndarray


class BirthProposal(NamedTuple):
    """Equally probable kernels: normal in mean and log weight, inverse-Wishart in covariance."""

    mean: ndarray
    covariance_cholesky: ndarray
    log_weight_ratio: ndarray  # of the component's weight to the total of all other weights
    pseudo_count: ndarray  # the kernel is as wide as a posterior from this number of foci
    degrees_of_freedom: ndarray
    # Precomputed for the density, which evaluates every kernel.
    whitening: ndarray  # (3, 4, kernel): the affine map of (x, y, z, 1)
    log_normal_constants: ndarray  # of the mean and the log weight ratio
    log_wishart_constants: ndarray  # of the covariance
    squared_distances: ndarray  # workspace


def make_birth_proposal(focus_count: int, ndim: int, components: ComponentSample) -> BirthProposal:
    """Return a proposal with one kernel on each of `components`."""
    min_fraction = 1 / (focus_count + 2)
    fractions = np.clip(components.weight_fractions.astype(float), min_fraction, 1 - min_fraction)
    means = np.array(components.means, float, order="C")
    choleskys = np.array(components.covariance_choleskys, float, order="C")
    pseudo_count = 3 + focus_count * fractions / 8
    degrees_of_freedom = ndim + 10 + pseudo_count
    inverses, log_determinants = np.linalg.inv(choleskys), np.linalg.slogdet(choleskys)[1]
    whitening = np.concatenate([inverses, -inverses @ means[..., None]], axis=2)
    fields = BirthProposal(
        mean=means,
        covariance_cholesky=choleskys,
        log_weight_ratio=np.log(fractions / (1 - fractions)),
        pseudo_count=pseudo_count,
        degrees_of_freedom=degrees_of_freedom,
        whitening=whitening.transpose(1, 2, 0).copy(),
        log_normal_constants=(
            ((ndim + 1) * np.log(pseudo_count) - ndim * la.LOG_TWO_PI) / 2 - log_determinants
        ),
        log_wishart_constants=(
            degrees_of_freedom * (ndim * np.log(degrees_of_freedom / 2) / 2 + log_determinants)
            - multigammaln(degrees_of_freedom / 2, ndim)
        ),
        squared_distances=np.empty(len(means)),
    )
    return make_struct(fields)


def make_initial_birth_proposal(model: Model, rng: Generator) -> BirthProposal:
    """Return a proposal with kernels on the nearest neighbours of random foci, at many scales."""
    points, priors, tree = model.points, model.priors, KDTree(model.points)
    sizes = np.geomspace(
        min(_MIN_NEIGHBOURHOOD_SIZE, len(points)),
        min(_MAX_NEIGHBOURHOOD_SIZE, len(points)),
        _INITIAL_KERNEL_COUNT,
    ).astype(int)
    min_variance = priors.wishart_scales.min() / priors.degrees_of_freedom
    ridge = np.diag(np.where(np.arange(3) < priors.ndim, min_variance, 1))
    neighbourhoods = [points[np.ravel(tree.query(rng.choice(points), size)[1])] for size in sizes]
    covariances = [np.cov(neighbours.T, ddof=0) + ridge for neighbours in neighbourhoods]
    components = ComponentSample(
        weight_fractions=sizes / len(points) / 2,
        means=np.array([neighbours.mean(axis=0) for neighbours in neighbourhoods]),
        covariance_choleskys=np.linalg.cholesky(covariances),
    )
    return make_birth_proposal(len(points), priors.ndim, components)


@jit
def sample_birth_proposal(
    state: State, slot: int, proposal: BirthProposal, other_weight: float, rng: Generator
) -> None:
    """Draw a component into `slot`. `other_weight` is the total weight without it."""
    ndim = state.priors.ndim
    sample_subclusters(state, slot, rng)
    if rng.random() < _PRIOR_BIRTH_PROBABILITY:
        centre, base_cholesky = sample_base(state, rng)
        set_base(state, slot, centre, base_cholesky)
        log_weight_ratio = (
            _compute_median_log_weight_ratio(state)
            + _PRIOR_BIRTH_LOG_WEIGHT_SD * rng.standard_normal()
        )
        state.weight[slot] = other_weight * math.exp(log_weight_ratio)
        return
    k = sample_index(len(proposal.pseudo_count), rng)
    relative_sd = proposal.pseudo_count[k] ** -0.5
    degrees_of_freedom, cholesky = proposal.degrees_of_freedom[k], proposal.covariance_cholesky[k]
    mean = la.offset_vector(
        proposal.mean[k], relative_sd, la.apply_matrix(cholesky, la.sample_normal_vector(ndim, rng))
    )
    scale_cholesky = la.multiply_matrices(
        cholesky, la.make_diagonal(math.sqrt(degrees_of_freedom), ndim)
    )
    log_weight_ratio = proposal.log_weight_ratio[k] + relative_sd * rng.standard_normal()
    weight = other_weight * math.exp(log_weight_ratio)
    covariance_cholesky = sample_inverse_wishart(degrees_of_freedom, scale_cholesky, ndim, rng)
    set_moments(state, slot, weight, mean, covariance_cholesky)


@jit
def compute_log_birth_density(
    state: State, slot: int, proposal: BirthProposal, other_weight: float
) -> float:
    """Return the log proposal density of the weight, mean and covariance in `slot`.

    The sub-clusters' density is omitted, because it cancels against their prior.
    """
    ndim, cholesky = state.priors.ndim, state.covariance_cholesky[slot]
    log_weight_ratio = math.log(state.weight[slot] / other_weight)
    log_determinant = math.log(la.compute_determinant(cholesky))
    z_score = (
        log_weight_ratio - _compute_median_log_weight_ratio(state)
    ) / _PRIOR_BIRTH_LOG_WEIGHT_SD
    # A streaming log-sum-exp, which starts with the term of births from the prior.
    max_term = math.log(_PRIOR_BIRTH_PROBABILITY / _PRIOR_BIRTH_LOG_WEIGHT_SD) - z_score**2 / 2
    max_term += compute_log_moments_prior(state, slot)
    scaled_sum = 1.0  # the sum divided by exp(max_term)
    squared_distances, degrees_of_freedom = proposal.squared_distances, proposal.degrees_of_freedom
    kernel_choleskys, inverse = proposal.covariance_cholesky, la.invert_lower(cholesky)
    _fill_squared_distances(proposal, state.mean[slot], log_weight_ratio)
    log_kernel_probability = math.log((1 - _PRIOR_BIRTH_PROBABILITY) / len(squared_distances))
    for k in range(len(squared_distances)):
        if squared_distances[k] < _MAX_SQUARED_DISTANCE:
            term = log_kernel_probability + proposal.log_normal_constants[k]
            term -= squared_distances[k] / 2
            if not state.noise_sd[0]:
                trace = 0.0
                for a in range(ndim):
                    for b in range(a + 1):
                        element = 0.0
                        for c in range(3):
                            element += inverse[a, c] * kernel_choleskys[k, c, b]
                        trace += element * element
                term += proposal.log_wishart_constants[k] - degrees_of_freedom[k] * trace / 2
                term -= (degrees_of_freedom[k] + ndim + 1) * log_determinant
            ratio = math.exp(-abs(term - max_term))
            if term > max_term:
                scaled_sum, max_term = scaled_sum * ratio + 1, term
            else:
                scaled_sum += ratio
    return max_term + math.log(scaled_sum / state.weight[slot]) - la.LOG_TWO_PI / 2


@jit
def _fill_squared_distances(
    proposal: BirthProposal, mean: ndarray, log_weight_ratio: float
) -> None:
    """Compute each kernel's squared Mahalanobis distance to (`mean`, `log_weight_ratio`)."""
    squared_distances, pseudo_count = proposal.squared_distances, proposal.pseudo_count
    kernel_log_ratios, affine = proposal.log_weight_ratio, proposal.whitening
    x, y, z = mean[0], mean[1], mean[2]
    for k in range(len(squared_distances)):
        u = affine[0, 0, k] * x + affine[0, 3, k]
        v = affine[1, 0, k] * x + affine[1, 1, k] * y + affine[1, 3, k]
        w = affine[2, 0, k] * x + affine[2, 1, k] * y + affine[2, 2, k] * z + affine[2, 3, k]
        squared_distances[k] = pseudo_count[k] * (
            u**2 + v**2 + w**2 + (log_weight_ratio - kernel_log_ratios[k]) ** 2
        )


@jit
def _compute_median_log_weight_ratio(state: State) -> float:
    """Return the median log weight ratio of a birth from the prior."""
    return math.log(_PRIOR_BIRTH_FOCUS_COUNT / (len(state.intensity) + _PRIOR_BIRTH_FOCUS_COUNT))
