"""One chain's greedy search for a mode of the soft posterior.

It tries adding, merging, splitting and removing regions, and keeps each change that increases the
Laplace evidence. The regions that it fits, kept or not, become proposal components.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.parallel.threads import Job
from bayespot.regions.model.coverage import list_covered_sites
from bayespot.regions.model.parameters import CENTRE, RADIUS, compute_radius, constrain_field
from bayespot.regions.model.posterior import Posterior, compute_log_posterior, set_regions
from bayespot.regions.model.shapes import count_region_coordinates
from bayespot.regions.model.state import CURRENT, count_active_regions
from bayespot.regions.sampling.proposal_mixture import ProposalComponent
from bayespot.regions.sampling.warmup.initialisation import (
    find_bright_patches,
    find_inscribed_ball,
    find_largest_components,
    fit_region_to_hull,
)
from bayespot.regions.sampling.warmup.optimisation import (
    compute_log_laplace_volume,
    optimise_background,
    optimise_region,
)

_MAX_ROUNDS = 3
_PATCH_ROUND_COUNT = 2  # the first rounds also try regions from thresholded patches
_MAX_OPTIMISER_ITERATIONS = 25

_EXTRA_PATCH_COUNT = 4  # in addition to `max_regions`
# In the search for faint patches, regions above this fraction of the highest mean are masked.
_MASKING_FRACTION = 0.6
_MAX_FAINT_PATCH_COUNT = 5
_MIN_FAINT_PATCH_SIZE = 20  # sites

_MIN_CONFLICT_OVERLAP = 0.3  # as a fraction of the smaller region
_MAX_MERGE_DISTANCE = 2  # between centres, in units of the sum of the two radii
_MIN_SPLIT_SIZE = 12  # sites
_DARK_QUANTILE = 0.3  # of a patch's values; a split ignores the sites below it

# A seed outside the prior's support is made smaller and rounder, repeatedly.
_MAX_SHRINK_ATTEMPTS = 6
_LOG_RADIUS_DECREMENT = 0.15
_HARMONIC_SHRINK_FACTOR = 0.85
_MIN_EXCESS_RADIUS = 0.1  # cells above `min_radius`

# Differences in log evidence, in nats.
_MIN_IMPROVEMENT = 1  # that justifies another round
_MAX_ALTERNATIVE_DEFICIT = 8.0
_MAX_COMPONENT_DEFICIT = 25.0
_DEFICIT_SCALE = 6  # a component's weight is exp(-deficit / this)

_SAME_MODE_DICE = 0.8


class RegionLaplaceFit(NamedTuple):
    """The Laplace approximation for one region, given the other regions and the field."""

    region: ndarray
    precision: ndarray
    sites: ndarray
    log_volume: float


def _is_distinct_mode(
    removed: Sequence[RegionLaplaceFit], added: Sequence[RegionLaplaceFit]
) -> bool:
    """Return whether an exchange is harder for the sampler than a birth, death or local move."""
    if len(removed) != 1 or len(added) != 1:
        return bool(removed and added)
    old_sites, new_sites = removed[0].sites, added[0].sites
    overlap = len(np.intersect1d(old_sites, new_sites))
    return 2 * overlap < _SAME_MODE_DICE * (len(old_sites) + len(new_sites))


class ModeSearch:
    """A mode is a list of fits, one for each slot. A seed is the optimiser's initial region."""

    def __init__(self, posterior: Posterior, rng: Generator) -> None:
        self.posterior, self.geometry, self.rng = posterior, posterior.state.geometry, rng
        self.values = posterior.background.values
        self.best_mode: list[RegionLaplaceFit] = []
        self.alternative_modes: list[list[RegionLaplaceFit]] = []  # nearly as good as the best
        # Each with the deficit in log evidence for which it was discarded.
        self.discarded_fits: list[tuple[RegionLaplaceFit, float]] = []

    def find_modes(self) -> Job:
        """Search from the posterior's current regions, yielding often to allow interruption."""
        self.best_mode = self._fit_regions(range(count_active_regions(self.posterior.state)))
        optimise_background(self.posterior)
        for round_index in range(_MAX_ROUNDS):
            has_improved = False
            if round_index < _PATCH_ROUND_COUNT:
                for patch in self._generate_patches():
                    seed = self._make_seed(patch)
                    has_improved |= self._try_exchange(self._find_overlapping_regions(seed), [seed])
                    yield
            for removed, patches in self._generate_exchanges():
                if all(any(fit is current for current in self.best_mode) for fit in removed):
                    has_improved |= self._try_exchange(removed, list(map(self._make_seed, patches)))
                    yield
            optimise_background(self.posterior)
            self.best_mode = self._fit_regions(range(len(self.best_mode)))
            if round_index and not has_improved:
                break
        yield from self._add_required_regions()

    def add_start_regions(self, start: ndarray) -> list[ndarray]:
        """Return a ball for each row (centre, radius) of `start`, and try each as a seed."""
        priors, ndim, regions = self.geometry.priors, self.geometry.sites.ndim, []
        for *centre, radius in start:
            region = np.zeros(count_region_coordinates(self.geometry))
            excess_radius = max(radius - priors.min_radius, _MIN_EXCESS_RADIUS)
            region[RADIUS] = math.log(excess_radius / priors.median_excess_radius)
            region[CENTRE : CENTRE + ndim] = centre
            self._try_exchange(self._find_overlapping_regions(region), [region.copy()])
            regions.append(region)
        return regions

    def build_components(self) -> list[ProposalComponent]:
        """Return components for the best mode's regions, and for competitive discarded ones."""
        return [ProposalComponent(fit.region, fit.precision) for fit in self.best_mode] + [
            ProposalComponent(fit.region, fit.precision, math.exp(-deficit / _DEFICIT_SCALE))
            for fit, deficit in self.discarded_fits
            if deficit < _MAX_COMPONENT_DEFICIT
        ]

    def _generate_patches(self) -> Iterator[ndarray]:
        """Yield the bright patches, then wide patches of fainter tissue beside the regions.

        A threshold connects such tissue to an adjacent lesion, so the lesions are masked first.
        """
        max_count = self.geometry.priors.max_regions + _EXTRA_PATCH_COUNT
        yield from find_bright_patches(self.geometry, self.values, max_count, self.rng)
        if not self.best_mode:
            return
        masked = self.values.copy()
        means = [self.values[fit.sites].mean() for fit in self.best_mode]
        for fit, mean in zip(self.best_mode, means, strict=True):
            if mean > _MASKING_FRACTION * max(means):
                masked[fit.sites] = 0
        for patch in find_bright_patches(self.geometry, masked, _MAX_FAINT_PATCH_COUNT, self.rng):
            # The patch's convex hull may contain a lesion, and regions must not overlap.
            ball = find_inscribed_ball(self.geometry.sites, patch)
            if len(ball) >= _MIN_FAINT_PATCH_SIZE:
                yield ball

    def _generate_exchanges(self) -> Iterator[tuple[list[RegionLaplaceFit], list[ndarray]]]:
        """Yield merges, removals and splits, each as the fits to remove and the patches to add."""
        fits, sites = list(self.best_mode), self.geometry.sites
        for pair in itertools.combinations(fits, 2):
            if self._is_merge_candidate(*pair):
                yield list(pair), [np.concatenate([fit.sites for fit in pair])]
        for fit in fits:
            yield [fit], []
            if len(fit.sites) >= _MIN_SPLIT_SIZE:
                offsets = sites.positions[fit.sites] - sites.positions[fit.sites].mean(axis=0)
                is_upper_half = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1] > 0
                halves = fit.sites[is_upper_half], fit.sites[~is_upper_half]
                yield [fit], [self._select_bright_sites(half) for half in halves]
                # Bisection does not separate lesions of unequal size that darker sites connect.
                patches = find_largest_components(sites, self._select_bright_sites(fit.sites))
                if len(patches) == 2:
                    yield [fit], patches

    def _select_bright_sites(self, patch: ndarray) -> ndarray:
        return patch[self.values[patch] >= np.quantile(self.values[patch], _DARK_QUANTILE)]

    def _is_merge_candidate(self, first: RegionLaplaceFit, second: RegionLaplaceFit) -> bool:
        priors = self.geometry.priors
        offset = (first.region - second.region)[CENTRE : CENTRE + self.geometry.sites.ndim]
        radius_sum = sum(compute_radius(priors, fit.region) for fit in (first, second))
        return bool(np.linalg.norm(offset) < _MAX_MERGE_DISTANCE * radius_sum)

    def _find_overlapping_regions(self, seed: ndarray) -> list[RegionLaplaceFit]:
        """Return the fits that must be removed before `seed` can be added."""
        sites = self._list_sites(seed)
        owners = self.posterior.state.owners[CURRENT, sites]
        return [
            fit
            for slot, fit in enumerate(self.best_mode)
            if np.count_nonzero(owners == slot)
            > _MIN_CONFLICT_OVERLAP * min(len(sites), len(fit.sites))
        ]

    def _try_exchange(self, removed: Sequence[RegionLaplaceFit], seeds: list[ndarray]) -> bool:
        """Replace `removed` with regions optimised from `seeds`, if the evidence increases.

        Return whether it increased by more than `_MIN_IMPROVEMENT`.
        """
        previous_log_evidence = self._compute_log_evidence(self.best_mode)
        kept = [fit for fit in self.best_mode if not any(fit is other for other in removed)]
        if len(kept) + len(seeds) > self.geometry.priors.max_regions:
            kept = kept[:-1]
        if self._insert_seeds(kept, seeds):
            added = self._fit_regions(range(len(kept), len(kept) + len(seeds)))
            improvement = self._compute_log_evidence(kept + added) - previous_log_evidence
            is_better = improvement > 0
            discarded = removed if is_better else added
            self.discarded_fits += [(fit, abs(improvement)) for fit in discarded]
            if improvement > _MAX_ALTERNATIVE_DEFICIT:
                self.alternative_modes.clear()
            elif improvement > -_MAX_ALTERNATIVE_DEFICIT and _is_distinct_mode(removed, added):
                self.alternative_modes.append(self.best_mode if is_better else kept + added)
            if is_better:
                self.best_mode = kept + added
                return improvement > _MIN_IMPROVEMENT
        set_regions(self.posterior, [fit.region for fit in self.best_mode])
        return False

    def _insert_seeds(self, fits: Sequence[RegionLaplaceFit], seeds: list[ndarray]) -> bool:
        """Set the regions to `fits` and `seeds`, and return whether the prior allows them.

        Until it does, `seeds` are shrunk in place.
        """
        for _ in range(_MAX_SHRINK_ATTEMPTS):
            if set_regions(self.posterior, [fit.region for fit in fits] + seeds):
                return True
            for seed in seeds:
                seed[RADIUS] -= _LOG_RADIUS_DECREMENT
                seed[CENTRE + self.geometry.sites.ndim :] *= _HARMONIC_SHRINK_FACTOR
        return False

    def _add_required_regions(self) -> Job:
        """Add regions up to `min_regions`: the best discarded fits first, then small seeds."""
        ranked = [fit.region for fit, _ in sorted(self.discarded_fits, key=lambda pair: pair[1])]
        single_site_patches = self.rng.permutation(len(self.values))[:, None]
        for seed in itertools.chain(ranked, map(self._make_seed, single_site_patches)):
            if len(self.best_mode) >= self.geometry.priors.min_regions:
                return
            if self._insert_seeds(self.best_mode, [seed.copy()]):
                self.best_mode.append(self._fit_region(len(self.best_mode)))
            yield

    def _make_seed(self, patch: ndarray) -> ndarray:
        level = constrain_field(self.geometry.priors, self.posterior.state.field).level
        return fit_region_to_hull(self.geometry, patch, self.values[patch].mean() - level)

    def _list_sites(self, region: ndarray) -> ndarray:
        return list_covered_sites(self.geometry, region[None])[0]

    def _fit_regions(self, slots: range) -> list[RegionLaplaceFit]:
        return [self._fit_region(slot) for slot in slots]

    def _fit_region(self, slot: int) -> RegionLaplaceFit:
        precision = optimise_region(self.posterior, slot, _MAX_OPTIMISER_ITERATIONS)
        region = self.posterior.state.regions[CURRENT, slot].copy()
        log_volume = compute_log_laplace_volume(precision)
        return RegionLaplaceFit(region, precision, self._list_sites(region), log_volume)

    def _compute_log_evidence(self, fits: Sequence[RegionLaplaceFit]) -> float:
        """Return the Laplace evidence of `fits`, which must be the posterior's current regions."""
        return compute_log_posterior(self.posterior) + sum(fit.log_volume for fit in fits)
