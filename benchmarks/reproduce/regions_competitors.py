"""The methods that Masotti et al. compare with. Each splits the analysed pixels in two.

Each takes their values, the mask that they came from and a seed, and returns which pixels are in
the class with the higher mean.
"""

from functools import partial

import numba
import numpy as np
from scipy.special import log_expit
from sklearn.cluster import KMeans
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

SWEEP_COUNT, BURN_IN = 2000, 1000
BETAS = np.linspace(
    0, 2, 201
)  # a uniform prior; with 8 neighbours, the phase transition is near 0.4
PRIOR_PIXELS = 4  # the weight of the prior on each class's variance, which is the image's own
MEAN_PRIOR_SD = 10  # in the image's sds


def run_k_means(values, mask, seed):
    if np.ptp(values) == 0:
        return np.zeros(len(values), bool)
    with threadpool_limits(1, "openmp"):  # its threads spin while other workers hold the cores
        fit = KMeans(2, n_init=10, random_state=seed).fit(values[:, None])
    return fit.labels_ == fit.cluster_centers_.argmax()


def run_two_stage_cart(values, mask, seed):
    """Fit a regression tree on position, then run K-means on the pixels' leaf means."""
    # R's tree.control: mincut, minsize, and mindev as a fraction of the root's deviance.
    tree = DecisionTreeRegressor(
        min_samples_leaf=5,
        min_samples_split=10,
        min_impurity_decrease=0.01 * values.var(),
        random_state=seed,
    )
    positions = np.argwhere(mask)
    return run_k_means(tree.fit(positions, values).predict(positions), mask, seed)


def run_hidden_potts(values, mask, seed, one_variance=False):
    """Fit two normal classes with 8 neighbours by Gibbs sampling, starting from K-means.

    It substitutes for bayesImageS's mcmcPotts. The strength β is drawn from its pseudolikelihood.
    With a variance each, the higher class takes all that is not flat in a nearly clean image.
    """
    is_high = run_k_means(values, mask, seed)
    if not is_high.any():
        return is_high
    rng, standardised = np.random.default_rng(seed), (values - values.mean()) / values.std()
    neighbours, spins = list_neighbours(mask), np.r_[np.where(is_high, 1, -1), 0]
    means = np.array([standardised[~is_high].mean(), standardised[is_high].mean()])
    spin_sums = np.zeros(len(values))
    for sweep in range(SWEEP_COUNT):
        classes = (spins[:-1] > 0).astype(int)
        means, variances = _sample_class_parameters(standardised, classes, means, one_variance, rng)
        squares = (standardised - means[:, None]) ** 2
        log_densities = -(squares / variances[:, None] + np.log(variances)[:, None]) / 2
        beta = sample_beta(spins, neighbours, rng)
        log_odds = log_densities[1] - log_densities[0] + rng.logistic(size=len(values))
        _update_spins(spins, neighbours, beta, log_odds)
        if sweep >= BURN_IN:
            spin_sums += spins[:-1] * np.sign(means[1] - means[0])
    return spin_sums > 0


def list_neighbours(mask):
    """Return 8 indices per analysed pixel. A missing neighbour is −1, where the spins hold 0."""
    indices = np.full(np.add(mask.shape, 2), -1)
    indices[1:-1, 1:-1][mask] = np.arange(mask.sum())
    windows = np.lib.stride_tricks.sliding_window_view(indices, (3, 3))[mask]
    return np.ascontiguousarray(np.delete(windows.reshape(-1, 9), 4, axis=1))


_LOG_CONDITIONALS = log_expit(np.outer(BETAS, np.arange(-8, 9)))


def sample_beta(spins, neighbours, rng):
    log_pseudolikelihood = _LOG_CONDITIONALS @ _count_majorities(spins, neighbours)
    return BETAS[np.argmax(log_pseudolikelihood + rng.gumbel(size=len(BETAS)))]


def _sample_class_parameters(values, classes, means, one_variance, rng):
    """Sample the variances given the means, and then the means."""
    sizes, sums, squares = (
        np.bincount(classes, weights, 2)
        for weights in (None, values, (values - means[classes]) ** 2)
    )
    pool = np.sum if one_variance else np.asarray
    variances = (
        np.ones(2) * (PRIOR_PIXELS + pool(squares)) / rng.chisquare(PRIOR_PIXELS + pool(sizes))
    )
    precisions = sizes / variances + MEAN_PRIOR_SD**-2
    return rng.normal(sums / variances / precisions, precisions**-0.5), variances


@numba.njit
def _sum_neighbour_spins(spins, neighbour_indices):
    total = 0
    for neighbour in neighbour_indices:
        total += spins[neighbour]
    return total


@numba.njit
def _count_majorities(spins, neighbours):
    """Count the pixels with −8, …, 8 more neighbours in their class than in the other."""
    counts = np.zeros(17)
    for pixel in range(len(neighbours)):
        counts[8 + spins[pixel] * _sum_neighbour_spins(spins, neighbours[pixel])] += 1
    return counts


@numba.njit
def _update_spins(spins, neighbours, beta, noisy_log_odds):
    """Run one Gibbs sweep. The sign of log odds plus logistic noise is a Bernoulli draw."""
    for pixel in range(len(neighbours)):
        spins[pixel] = (
            1
            if noisy_log_odds[pixel] + beta * _sum_neighbour_spins(spins, neighbours[pixel]) > 0
            else -1
        )


COMPETITORS = {
    "K-means": run_k_means,
    "two-stage CART": run_two_stage_cart,
    "hidden Potts": run_hidden_potts,
    "Potts, one variance": partial(run_hidden_potts, one_variance=True),
}
