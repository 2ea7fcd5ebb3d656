"""Sampling one model: its chains, and what is monitored for convergence."""

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.mcmc.convergence import Matching
from bayespot.mcmc.diagnostics import compute_chain_disagreement
from bayespot.mcmc.draws import pool_chains
from bayespot.mcmc.existence import EXISTENCE_THRESHOLD, RANKING_DECIMALS, is_near_threshold
from bayespot.mcmc.progress import ProgressCallback
from bayespot.mcmc.runner import (
    Inference,
    sample_fixed_length,
    sample_until_converged,
)
from bayespot.mcmc.settings import SamplerSettings
from bayespot.regions.geometry.matching import RegionMatch, match_by_overlap
from bayespot.regions.geometry.sites import index_sites
from bayespot.regions.model.coverage import compute_coverage, count_coverage
from bayespot.regions.model.parameters import CONTRAST, constrain_region_parameters
from bayespot.regions.model.posterior import Model
from bayespot.regions.model.shapes import make_geometry
from bayespot.regions.sampling.chain import RegionChain
from bayespot.regions.sampling.draws import Draws

RegionInference = Inference[Draws, list[RegionMatch]]

# Regions just below the threshold are matched too, since more draws could lift them over it.
_CANDIDATE_THRESHOLD_FACTOR = 0.7
# In sites. Chains that differ only in a few transient small regions do not disagree on the map.
_MIN_MAP_MASS = 20.0
_MAX_ATTEMPTS = {2: 5, 3: 4}  # by dimension; a fifth attempt on a volume could take many minutes
_MIN_POINT_COVERAGE = 0.05  # fraction of draws: a point on an uncertain edge still selects a region


def sample_posterior(
    model: Model,
    sampler: SamplerSettings,
    rng: Generator,
    report_progress: ProgressCallback,
    point: ndarray | None = None,
    start: ndarray | None = None,
) -> RegionInference:
    """Run the chains. Given a `point`, only the region that covers it is reported.

    `point` and the rows of `start`, each a centre and a radius, are in the model's units.
    """
    chains = [RegionChain(model, chain_rng, start) for chain_rng in rng.spawn(sampler.chain_count)]
    monitor, criteria = _RegionMonitor(model, point), sampler.criteria
    if sampler.iterations is not None:
        return sample_fixed_length(
            chains, monitor, criteria, report_progress, sampler.iterations, sampler.burn_in or 0
        )
    max_attempts = _MAX_ATTEMPTS[model.sites.ndim]
    return sample_until_converged(chains, monitor, criteria, report_progress, max_attempts)


def get_size_trace(draws: Draws, match: RegionMatch) -> ndarray:
    """Return a region's size by chain and draw, with 0 where it is absent."""
    trace = np.zeros(draws.lp.shape)
    trace.flat[match.draws] = pool_chains(draws).sizes[match.draws, match.slots]
    return trace


class _RegionMonitor:
    def __init__(self, model: Model, point: ndarray | None) -> None:
        self.model, self.point = model, point
        self.geometry = make_geometry(model.priors, model.sites, model.basis)

    def get_counts(self, draws: Draws) -> ndarray:
        return draws.counts

    def compute_global_traces(self, draws: Draws) -> dict[str, ndarray]:
        return {"lp": draws.lp, "total_size": draws.sizes.sum(axis=2)}

    def match_draws(self, draws: Draws) -> Matching:
        pooled, is_active = pool_chains(draws), draws.is_active
        coverage = compute_coverage(self.geometry, draws.regions[is_active])
        min_existence = EXISTENCE_THRESHOLD * _CANDIDATE_THRESHOLD_FACTOR
        candidates = match_by_overlap(coverage, pooled.is_active, min_existence)
        matches = self._select_reported(pooled, candidates)
        if self.point is not None:
            matches = self._select_at_point(pooled, matches, self.point)
        chain_count, draw_count = draws.lp.shape
        is_in_chain = np.nonzero(is_active)[0] == np.arange(chain_count)[:, None]
        chain_maps = is_in_chain.astype(np.float32) @ coverage / draw_count
        return Matching(
            matches,
            traces={
                f"size_{label}": get_size_trace(draws, match)
                for label, match in enumerate(matches, 1)
            },
            disagreement={
                "map": compute_chain_disagreement(chain_maps.astype(float), _MIN_MAP_MASS)
            },
            is_borderline=any(
                is_near_threshold(get_size_trace(draws, match) > 0) for match in candidates
            ),
        )

    def _select_reported(self, pooled: Draws, candidates: list[RegionMatch]) -> list[RegionMatch]:
        """Return those above the threshold, in descending order of existence, then contrast."""
        draw_count = len(pooled.lp)

        def compute_sort_key(match: RegionMatch) -> tuple[float, float]:
            regions = pooled.regions[match.draws, match.slots]
            contrasts = constrain_region_parameters(self.geometry.priors, regions)[CONTRAST]
            return round(len(match.draws) / draw_count, RANKING_DECIMALS), np.median(contrasts)

        reported = [m for m in candidates if len(m.draws) >= EXISTENCE_THRESHOLD * draw_count]
        return sorted(reported, key=compute_sort_key, reverse=True)

    def _select_at_point(
        self, pooled: Draws, matches: list[RegionMatch], point: ndarray
    ) -> list[RegionMatch]:
        """Return the region that covers the point most often, or none."""
        sites, _ = index_sites(point[None], np.ones(1), np.ones(len(point)))
        geometry = make_geometry(self.model.priors, sites, self.model.basis)
        counts = [count_coverage(geometry, pooled.regions[m.draws, m.slots])[0] for m in matches]
        if max(counts, default=0) < _MIN_POINT_COVERAGE * len(pooled.lp):
            return []
        return [matches[int(np.argmax(counts))]]
