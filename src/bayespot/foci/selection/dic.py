"""Selecting the paper's two precisions by the deviance information criterion."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.foci.model.domain import Domain
from bayespot.foci.model.draws import Draws
from bayespot.foci.model.predictive import (
    average_mixture,
    make_kernel,
    stack_mixture,
    stack_study_shifts,
)
from bayespot.foci.model.state import Model
from bayespot.foci.presets import Precisions, make_paper_model
from bayespot.foci.sampling.inference import FociInference
from bayespot.mcmc.draws import pool_chains, select_evenly_spaced

PRECISION_GRID = (0.01, 0.05, 0.1, 0.5, 1.0, 2.0, 5.0, 7.5)  # the paper's, for both precisions
_INITIAL_ALPHA_P = 0.5
_MAX_SCORED_DRAWS = 400
_UNCONVERGED_PENALTY = 10.0  # in DIC, which is unreliable for an unconverged fit


class DicScore(NamedTuple):
    alpha: float
    alpha_p: float
    dic: float
    effective_parameters: float
    cluster_count: int
    converged: bool


def select_precisions(
    model: Model,
    domain: Domain,
    fixed: Precisions | None,
    sample_model: Callable[[Model, str], FociInference],
) -> tuple[Model, FociInference, list[DicScore]]:
    """Search alpha, then alpha_p at the best alpha. Return the best fit and all the scores.

    `sample_model` takes a model and a prefix for the progress bar.
    """
    scores: list[DicScore] = []
    best_fit: list[tuple[Model, FociInference]] = []  # only one is kept, since draws are large

    def evaluate_precisions(precisions: Precisions) -> None:
        candidate = make_paper_model(model, precisions)
        inference = sample_model(candidate, "Precisions {:g} and {:g}: ".format(*precisions))
        dic, parameters = compute_dic(_compute_log_densities(candidate, domain, inference.draws))
        cluster_count, converged = inference.matches.rows.shape[1], inference.diagnostics.converged
        scores.append(DicScore(*precisions, dic, parameters, cluster_count, converged))
        if select_best_score(scores) is scores[-1]:
            best_fit[:] = [(candidate, inference)]

    if fixed:
        evaluate_precisions(fixed)
    else:
        for alpha in PRECISION_GRID:
            evaluate_precisions(Precisions(alpha, _INITIAL_ALPHA_P))
        alpha = select_best_score(scores).alpha
        for alpha_p in PRECISION_GRID:
            if model.priors.shift_sd and alpha_p != _INITIAL_ALPHA_P:
                evaluate_precisions(Precisions(alpha, alpha_p))
    return *best_fit[0], sorted(scores)


def select_best_score(scores: list[DicScore]) -> DicScore:
    return min(scores, key=lambda score: score.dic + _UNCONVERGED_PENALTY * (not score.converged))


def compute_dic(log_densities: ndarray) -> tuple[float, float]:
    """Return DIC and the effective number of parameters, from (draw, focus) log densities.

    A mixture has no meaningful mean parameters, so this is DIC₃, which uses the mean density.
    """
    mean_deviance = -2 * log_densities.sum(axis=1).mean()
    parameters = mean_deviance + 2 * np.log(np.exp(log_densities).mean(axis=0)).sum()
    return float(mean_deviance + parameters), float(parameters)


def _compute_log_densities(model: Model, domain: Domain, draws: Draws) -> ndarray:
    """Evaluate each focus given its study's shift, in the input's units."""
    snapshots, kernel, rows = pool_chains(draws).snapshots, make_kernel(model.priors), []
    for index in select_evenly_spaced(len(snapshots), _MAX_SCORED_DRAWS):
        draw = snapshots[index : index + 1]
        shifts = stack_study_shifts(model.study_indices, draw)
        densities = average_mixture(
            stack_mixture(draw), kernel, domain, model.points, shifts, as_probabilities=False
        )
        rows.append(densities.sum(axis=1, dtype=float))
    return np.log(rows) - np.log(domain.scales).sum()
