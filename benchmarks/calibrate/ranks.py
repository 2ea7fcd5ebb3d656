"""Simulation-based calibration: among the draws, a truth from the prior must rank uniformly.

Each fit is the whole sampler, with its mode search, warm-up and stopping rule, under fixed priors.
A control fits with a prior that differs from the one drawn from, and must fail.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from bayespot.foci.clusters.filtering import ClusterRules
from bayespot.foci.clusters.merging import PLAIN_THRESHOLDS
from bayespot.foci.model.intensity import find_sort_order
from bayespot.foci.model.state import Model
from bayespot.foci.sampling import inference as foci_inference
from bayespot.foci.sampling.moves.allocation import update_labels
from bayespot.foci.sampling.recording import record_draw
from bayespot.mcmc.draws import pool_chains
from bayespot.mcmc.progress import ignore_progress
from bayespot.mcmc.settings import SamplerSettings
from bayespot.regions.model.parameters import CONTRAST, LEVEL, NOISE, RANGE
from bayespot.regions.model.priors import DEFAULT_PRIORS
from bayespot.regions.sampling import inference as region_inference
from bayespot.regions.sampling.draws import allocate_draws
from bayespot.regions.sampling.sweep import MoveSchedule, run_sweeps
from reference_models import foci_toy
from reference_models import regions_density as reference
from reference_models.regions_toy import Toy

REPLICATE_COUNT, QUICK_REPLICATE_COUNT = 200, 10
SAMPLER_SETTINGS = SamplerSettings(chain_count=4)
BIN_COUNT = 10
THINNED_DRAW_COUNT = 39  # draws that the truth is ranked among: few enough to be nearly independent
FAMILYWISE_ALPHA = 0.01  # over all the quantities of all the samplers
# The default priors, but with smaller regions and no penalty, so that most images contain some.
REGION_PRIORS = {
    "max_regions": 3,
    "count_penalty": 0.0,
    "first_region_penalty": -1.0,
    "median_excess_radius": 1.5,
}
FOCUS_COUNT, STUDY_COUNT = 40, 5


def fit_regions_replicate(rng, shape, piecewise=False, prior_error=0.0):
    priors = DEFAULT_PRIORS[len(shape)]._replace(piecewise=piecewise, **REGION_PRIORS)
    toy = Toy(rng, shape, **priors._asdict())
    toy.sample_prior_state()
    toy.set_observed_values(reference.simulate_values(toy.model, toy.regions, toy.field, rng))
    truth = allocate_draws(toy.posterior, 1)
    # An empty schedule only records the state.
    run_sweeps(toy.posterior, toy.tuning, MoveSchedule(), truth, 1, 0.0, rng)
    priors = priors._replace(
        median_excess_contrast=priors.median_excess_contrast * (1 + prior_error)
    )
    model = toy.model._replace(priors=priors)
    fit = region_inference.sample_posterior(model, SAMPLER_SETTINGS, rng, ignore_progress)

    def compute_quantities(draws):
        return {
            "log posterior": draws.lp,
            "count": draws.counts,
            "total size": draws.sizes.sum(axis=1),
            "contrast": (draws.regions[..., CONTRAST] * draws.is_active).sum(axis=1),
            "level": draws.field[:, LEVEL],
            "noise": draws.field[:, NOISE],
            "range": draws.field[:, RANGE],
        }

    return (
        compute_quantities(truth),
        compute_quantities(pool_chains(fit.draws)),
        fit.diagnostics.converged,
    )


def fit_foci_replicate(rng, ndim, offspring_candidate_count=0, prior_error=0.0):
    priors = foci_toy.make_toy_priors(ndim)
    rules = ClusterRules(PLAIN_THRESHOLDS, excludes_largest_study=False)
    state = foci_toy.make_toy_state(priors, FOCUS_COUNT, STUDY_COUNT, offspring_candidate_count)
    foci_toy.sample_parameters(state, rng)
    foci_toy.sample_foci(state, rng)
    update_labels(state, rng)
    truth = record_draw(state, rules, None, rng)
    order = find_sort_order(state.points)
    model = Model(
        priors._replace(mean_components=priors.mean_components * (1 + prior_error)),
        points=state.points[order],
        study_indices=state.study_indices[order],
        stratum_indices=state.stratum_indices[order],
        stratum_density=state.stratum_density[order],
        offspring_density=state.offspring_density[order],
        offspring_candidate_count=offspring_candidate_count,
        study_count=STUDY_COUNT,
    )
    fit = foci_inference.sample_posterior(model, rules, SAMPLER_SETTINGS, rng, ignore_progress)

    def compute_quantities(draws):
        snapshots = np.atleast_1d(draws.snapshots)
        return {
            "log posterior": draws.lp,
            "count": draws.cluster_count,
            "components": draws.component_count,
            "background fraction": draws.background_fraction,
            "study groups": draws.group_count,
            "first moment": [draw.weight @ draw.mean[:, 0] for draw in snapshots],
            "a study's shift": [draw.group_shifts[draw.study_groups[0], 0] for draw in snapshots],
        }

    return (
        compute_quantities(truth),
        compute_quantities(pool_chains(fit.draws)),
        fit.diagnostics.converged,
    )


SAMPLERS = {
    "regions, soft": lambda rng: fit_regions_replicate(rng, (14, 14)),
    "regions, piecewise": lambda rng: fit_regions_replicate(rng, (12, 12), piecewise=True),
    "regions, 3-D": lambda rng: fit_regions_replicate(rng, (5, 8, 8)),
    "foci, 2-D": lambda rng: fit_foci_replicate(rng, 2),
    "foci, 3-D with offspring": lambda rng: fit_foci_replicate(
        rng, 3, offspring_candidate_count=FOCUS_COUNT // 4
    ),
}
CONTROLS = {
    "control: regions": lambda rng: fit_regions_replicate(rng, (14, 14), prior_error=1.0),
    "control: foci": lambda rng: fit_foci_replicate(rng, 2, prior_error=1.0),
}


def run_study(study):
    seeds = range(QUICK_REPLICATE_COUNT if study.is_quick else REPLICATE_COUNT)
    arguments = [(name, seed) for name in SAMPLERS | CONTROLS for seed in seeds]
    rows = pd.DataFrame(
        [row for rows in study.map_cached(rank_replicate, arguments) for row in rows]
    )
    grouped = rows.groupby(["sampler", "quantity"], sort=False)
    table = grouped.agg(
        converged=("converged", "mean"), p=("rank", compute_uniformity_p_value)
    ).reset_index()
    study.write_table("ranks", table)
    study.write_figure("ranks", plot_histograms(grouped["rank"]))
    is_not_control = table["sampler"].isin(list(SAMPLERS))
    failing = set(table["sampler"][table["p"] < FAMILYWISE_ALPHA / is_not_control.sum()])
    if failing & set(SAMPLERS) or not (study.is_quick or failing >= set(CONTROLS)):
        raise SystemExit(f"The controls alone should fail, but these do: {sorted(failing)}")


def rank_replicate(sampler, seed):
    rng = np.random.default_rng([seed, *sampler.encode()])
    truth, draws, converged = (SAMPLERS | CONTROLS)[sampler](rng)
    return [
        {"sampler": sampler, "quantity": name, "converged": converged}
        | {"rank": compute_rank(np.ravel(truth[name])[0], np.asarray(draws[name]), rng)}
        for name in truth
    ]


def compute_rank(truth, draws, rng):
    """Return a rank from 0 to 1, with random tie-breaking. It is uniform under calibration."""
    draws = draws[np.linspace(0, len(draws) - 1, THINNED_DRAW_COUNT).astype(int)]
    return ((draws < truth).sum() + rng.random() * (1 + (draws == truth).sum())) / (
        THINNED_DRAW_COUNT + 1
    )


def compute_uniformity_p_value(ranks):
    """Return the Bonferroni-corrected minimum of a Kolmogorov–Smirnov and a tail test."""
    in_tails = int((np.abs(ranks - 0.5) > 0.475).sum())
    tails = stats.binomtest(in_tails, len(ranks), 0.05)
    return min(2 * min(stats.kstest(ranks, "uniform").pvalue, tails.pvalue), 1)


def plot_histograms(grouped):
    samplers = len(SAMPLERS | CONTROLS)
    figure = Figure(figsize=(14, 1.7 * samplers), layout="constrained")
    panels = figure.subplots(samplers, len(grouped) // samplers, sharex=True, sharey=True)
    for panel, ((sampler, quantity), ranks) in zip(panels.flat, grouped, strict=True):
        panel.axhspan(*stats.binom.interval(0.99, len(ranks), 1 / BIN_COUNT), color="0.85")
        panel.hist(ranks, BIN_COUNT, (0, 1), histtype="step", linewidth=1.5)
        panel.set_title(f"{sampler}\n{quantity}", fontsize=9)
    return figure
