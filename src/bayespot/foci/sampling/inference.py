"""Sampling one model: its chains, and what is monitored for convergence."""

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.foci.clusters.filtering import ClusterRules
from bayespot.foci.clusters.matching import Matches, match_clusters
from bayespot.foci.model.draws import Draws
from bayespot.foci.model.state import Model
from bayespot.foci.sampling.chain import FociChain, get_sweeps_per_draw
from bayespot.mcmc.convergence import Matching
from bayespot.mcmc.draws import pool_chains
from bayespot.mcmc.progress import ProgressCallback
from bayespot.mcmc.runner import ATTEMPT_THINNINGS, Inference, sample_until_converged
from bayespot.mcmc.settings import SamplerSettings

FociInference = Inference[Draws, Matches]

# Foci × sweeps per draw, summed over the attempts, so that larger inputs get fewer attempts.
_MAX_COST_PER_DRAW = 300_000


def sample_posterior(
    model: Model,
    rules: ClusterRules,
    sampler: SamplerSettings,
    rng: Generator,
    report_progress: ProgressCallback,
) -> FociInference:
    chains = [FociChain(model, rules, chain_rng) for chain_rng in rng.spawn(sampler.chain_count)]
    return sample_until_converged(
        chains, _FociMonitor(), sampler.criteria, report_progress, _get_max_attempts(model)
    )


def _get_max_attempts(model: Model) -> int:
    if model.noise_prior:  # the paper's model has up to 50 sticks, and DIC fits it 15 times
        return 1
    focus_count = len(model.points)
    costs = np.cumsum(ATTEMPT_THINNINGS) * focus_count * get_sweeps_per_draw(focus_count)
    return max(int((costs <= _MAX_COST_PER_DRAW).sum()), 1)


class _FociMonitor:
    def get_counts(self, draws: Draws) -> ndarray:
        return draws.cluster_count

    def compute_global_traces(self, draws: Draws) -> dict[str, ndarray]:
        return {"lp": draws.lp}

    def match_draws(self, draws: Draws) -> Matching:
        matches = match_clusters(pool_chains(draws))
        fractions = matches.gather_values(matches.moments.weight_fraction, 0)
        traces = {
            f"share_{label}": trace.reshape(draws.lp.shape)
            for label, trace in enumerate(fractions.T, 1)
        }
        return Matching(matches, traces, disagreement={})
