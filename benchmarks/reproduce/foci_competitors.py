"""The methods that are compared. Each labels the foci from 1, with 0 for those in no cluster."""

import time
from typing import NamedTuple

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import silhouette_score
from sklearn.mixture import BayesianGaussianMixture
from threadpoolctl import threadpool_limits

import bayespot
from benchmarks.study import run_silently

MAX_CLUSTERS = 10
K_MEANS_STARTS, VARIATIONAL_STARTS = 10, 3
# The best of six settings by the mean adjusted Rand index, on data sets that are not scored.
HDBSCAN_SETTINGS = {"min_cluster_size": 100, "min_samples": 5}


class Clustering(NamedTuple):
    labels: np.ndarray
    clusters: int
    groups: int | None = None
    converged: bool | None = None


def measure_cpu_time(function, *arguments, **options):
    """Return the result and its CPU seconds, which do not depend on how many cores are free."""
    with threadpool_limits(1):
        start = time.process_time()
        return function(*arguments, **options), time.process_time() - start


def fit_bayespot(foci, study, model, seed, **options):
    """The presets run one chain, as the paper does. Callers tabulate whether it converged."""
    options |= {} if model == "default" else {"chains": 1}
    return run_silently(bayespot.cluster_foci, foci, study, model=model, rng=seed, **options)


def run_bayespot(points, study, model, seed, **options):
    result = fit_bayespot(points, study, model, seed, **options)
    return Clustering(
        result.labels, result.count, result.study_groups.nunique() or None, result.converged
    )


def run_k_means(points, seed, count):
    return _make_clustering(
        KMeans(count, n_init=K_MEANS_STARTS, random_state=seed).fit_predict(points)
    )


def run_k_means_by_silhouette(points, seed):
    clusterings = (run_k_means(points, seed, count) for count in range(2, MAX_CLUSTERS + 1))
    return max(clusterings, key=lambda clustering: silhouette_score(points, clustering.labels))


def run_variational_mixture(points, seed):
    """Fit a Dirichlet process of normals with full covariances and scikit-learn's priors."""
    mixture = BayesianGaussianMixture(
        n_components=MAX_CLUSTERS, max_iter=1000, n_init=VARIATIONAL_STARTS, random_state=seed
    )
    return _make_clustering(mixture.fit_predict(points))._replace(converged=mixture.converged_)


def run_hdbscan(points):
    return _make_clustering(HDBSCAN(**HDBSCAN_SETTINGS, copy=True).fit_predict(points))


def _make_clustering(labels):
    """Convert scikit-learn's labels, in which noise is -1."""
    return Clustering(labels + 1, len(np.unique(labels[labels >= 0])))
