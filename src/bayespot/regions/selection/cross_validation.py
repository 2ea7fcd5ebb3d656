"""Selecting the boundary's number of harmonics by cross-validation (the paper's section 2.1)."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator
from scipy.special import logsumexp

from bayespot.mcmc.draws import pool_chains
from bayespot.mcmc.progress import ProgressCallback, ignore_progress
from bayespot.regions.geometry.basis import make_basis
from bayespot.regions.geometry.sites import select_sites
from bayespot.regions.model.likelihoods.background import compute_moments
from bayespot.regions.model.posterior import Model, make_posterior, set_field, set_regions
from bayespot.regions.model.state import CURRENT
from bayespot.regions.preprocessing.build_model import PreprocessedImage
from bayespot.regions.preprocessing.observations import build_graph
from bayespot.regions.sampling.draws import Draws
from bayespot.regions.sampling.inference import sample_posterior
from bayespot.regions.settings import RegionSettings

FOLD_COUNT = 4
CANDIDATES = {"fourier": (1, 3, 5, 7, 11), "spline": (1, 3, 5, 7, 11), "wavelet": (1, 3, 7, 15)}
_MAX_SCORED_DRAWS = 800


class CandidateScore(NamedTuple):
    harmonics: int
    log_predictive_density: float  # of each fold's sites given the rest, summed over the folds
    standard_error: float  # of its difference from the best candidate's
    converged: bool  # in every fold


def select_harmonics(
    preprocessed: PreprocessedImage,
    settings: RegionSettings,
    rng: Generator,
    report_progress: ProgressCallback,
) -> tuple[int, list[CandidateScore]]:
    """Return the fewest harmonics within one standard error of the best, and all the scores."""
    candidates, full_model = CANDIDATES[settings.basis], preprocessed.model
    folds = rng.permutation(len(full_model.values)) % FOLD_COUNT
    scores, converged = np.empty((2, len(candidates), FOLD_COUNT))
    for fold in range(FOLD_COUNT):
        training_model = _exclude_sites(preprocessed, folds == fold, settings.neighbours)
        for row, harmonics in enumerate(candidates):
            fraction = (fold + row / len(candidates)) / FOLD_COUNT
            report_progress("Cross-validating the number of harmonics", fraction)
            basis = make_basis(2, settings.basis, harmonics)
            full, training = (m._replace(basis=basis) for m in (full_model, training_model))
            inference = sample_posterior(training, settings.sampler, rng, ignore_progress)
            draws = pool_chains(inference.draws)
            held_out = _compute_log_likelihoods(full, draws) - _compute_log_likelihoods(
                training, draws
            )
            scores[row, fold] = logsumexp(held_out, b=1 / len(held_out))
            converged[row, fold] = inference.diagnostics.converged
    differences = scores[scores.sum(axis=1).argmax()] - scores
    errors = differences.std(axis=1, ddof=1) * FOLD_COUNT**0.5
    table = [
        CandidateScore(harmonics, scores[row].sum(), errors[row], bool(converged[row].all()))
        for row, harmonics in enumerate(candidates)
    ]
    return candidates[int(np.argmax(differences.sum(axis=1) <= errors))], table


def _exclude_sites(
    preprocessed: PreprocessedImage, is_excluded: ndarray, neighbours: int | str
) -> Model:
    """Return the same model on the remaining sites."""
    model, observations = preprocessed.model, preprocessed.observations
    indices = np.flatnonzero(~is_excluded)
    sites, values = select_sites(model.sites, indices), model.values[indices]
    sites = sites._replace(volumes=sites.volumes / (1 - is_excluded.mean()))
    observations = observations._replace(sites=sites, values=observations.values[indices])
    graph = build_graph(observations, neighbours)._replace(kernel=model.graph.kernel)
    moments = compute_moments(graph, values)
    return model._replace(sites=sites, graph=graph, values=values, moments=moments)


def _compute_log_likelihoods(model: Model, draws: Draws) -> ndarray:
    """Evaluate evenly spaced draws. Regions that overlap on a held-out site count as none."""
    posterior, log_likelihoods = make_posterior(model), []
    for row in range(0, len(draws.lp), -(-len(draws.lp) // _MAX_SCORED_DRAWS)):
        if not set_regions(posterior, draws.regions[row, : draws.counts[row]]):
            set_regions(posterior, [])
        set_field(posterior, draws.field[row])
        log_likelihoods.append(posterior.log_likelihood[CURRENT])
    return np.array(log_likelihoods)
