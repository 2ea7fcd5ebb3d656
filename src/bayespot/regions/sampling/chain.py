"""One chain of the regions sampler: its warm-up and its draws."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.errors import InputError
from bayespot.mcmc.draws import concatenate_draws
from bayespot.parallel.threads import Job
from bayespot.regions.model.likelihoods.vecchia import DEFAULT_NEIGHBOURS
from bayespot.regions.model.posterior import Model, make_posterior, set_field, set_regions
from bayespot.regions.model.state import get_active_regions
from bayespot.regions.sampling.draws import Draws, allocate_draws
from bayespot.regions.sampling.proposal_mixture import (
    PersistentRegion,
    ProposalComponent,
    make_proposal_mixture,
    select_distinct_components,
)
from bayespot.regions.sampling.step_sizes import make_initial_step_sizes
from bayespot.regions.sampling.sweep import (
    PIECEWISE_SCHEDULES,
    SOFT_SCHEDULES,
    MoveSchedule,
    make_tuning,
    run_sweeps,
)
from bayespot.regions.sampling.warmup.adaptation import find_persistent_regions, fit_components
from bayespot.regions.sampling.warmup.mode_search import ModeSearch
from bayespot.regions.sampling.warmup.optimisation import (
    compute_log_laplace_volume,
    estimate_field_derivatives,
    optimise_background,
)
from bayespot.regions.sampling.warmup.restarts import (
    ChainSnapshot,
    generate_restart_rounds,
    reset_low_evidence_chains,
)
from bayespot.regions.sampling.warmup.surrogate import SurrogatePosterior

# Tempering the likelihood lets a boundary leave a poor local optimum, and disperses the chains.
_INITIAL_INVERSE_TEMPERATURES = (0.6, 0.8, 1.0)
_SWEEPS_PER_TEMPERATURE = 8
_EXPLORATION_SWEEP_COUNT = 45  # after annealing, with the chain's separate proposal mixture
_PILOT_SWEEP_COUNT = 70  # with the first pooled mixture
_FINAL_ADAPTATION_DRAW_COUNT = 15  # with the mixture that is then used for sampling
_ADAPTATION_RATE = 0.2
_EVIDENCE_DRAW_COUNT = 30  # the most recent draws, from which the evidence is estimated
_SEARCH_COMPONENT_WEIGHT = 0.1  # relative to the components that are fitted to draws
_SITE_SWEEPS_PER_CHUNK = 200_000  # limits a compiled call to a fraction of a second


class AdaptationState(NamedTuple):
    """The inputs of a proposal mixture."""

    components: list[ProposalComponent]
    persistent_regions: list[PersistentRegion]


class RegionChain:
    """The `Chain` that `bayespot.mcmc.runner` runs for the regions model."""

    def __init__(self, model: Model, rng: Generator, start: ndarray | None = None) -> None:
        """`start` has a row for each initial region: its centre and radius, in cells."""
        self.model, self.rng, self.start = model, rng, start
        schedules = PIECEWISE_SCHEDULES if model.priors.piecewise else SOFT_SCHEDULES
        self.schedule = schedules[model.sites.ndim]
        self.step_sizes = make_initial_step_sizes()
        self.history: list[Draws] = []
        self._cached_log_evidence: float | None = None  # valid until the state changes

    def initialise_chain(self) -> Job:
        """Search for a mode and anneal from it, independently of the other chains."""
        self.posterior = make_posterior(self.model)
        self.surrogate = SurrogatePosterior(self.model, self.posterior)
        self.search_components: list[ProposalComponent] = []
        yield from self.search_and_anneal(_INITIAL_INVERSE_TEMPERATURES, self.start)

    def restart_mode_search(
        self, chains: Sequence["RegionChain"], has_failed: bool
    ) -> Iterator[list[Job]]:
        """Yield rounds of jobs that search for better modes, then one round of pilot sweeps.

        Only with a pooled mixture do chains switch modes often enough to estimate them well.
        """
        yield from generate_restart_rounds(chains, has_failed)
        adaptation_state = self.pool_adaptation(chains)
        yield [chain._retune_and_adapt(adaptation_state, _PILOT_SWEEP_COUNT) for chain in chains]

    def pool_adaptation(self, chains: Sequence["RegionChain"]) -> AdaptationState:
        """Return mixture components from the searches and draws of all `chains`.

        A chain in a mode of negligible mass is first reset to the best chain's state.
        """
        reset_low_evidence_chains(chains)
        draws = concatenate_draws([chunk for chain in chains for chunk in chain.history])
        geometry = self.surrogate.posterior.state.geometry
        with self.surrogate.preserve_state():
            components = fit_components(geometry, draws, self.surrogate.compute_precision)
        search_components = [component for chain in chains for component in chain.search_components]
        components += [
            component._replace(weight=component.weight * _SEARCH_COMPONENT_WEIGHT)
            for component in select_distinct_components(search_components)
        ]
        return AdaptationState(components, find_persistent_regions(geometry, draws))

    def adapt_proposals(self, adaptation_state: AdaptationState, thinning: int) -> Job:
        return self._retune_and_adapt(adaptation_state, _FINAL_ADAPTATION_DRAW_COUNT, thinning)

    def sample_draws(self, draw_count: int, thinning: int) -> Iterator[Draws]:
        return self._generate_chunks(self.schedule, draw_count, thinning, adaptation_rate=0.0)

    def search_and_anneal(
        self, inverse_temperatures: Sequence[float], start: ndarray | None = None
    ) -> Job:
        """Search from the surrogate's current regions, anneal, and begin a new history."""
        search = ModeSearch(self.surrogate.posterior, self.rng)
        yield from search.find_modes()
        regions = self._select_initial_regions(search, start)
        components = select_distinct_components(search.build_components())
        self.search_components += map(self.surrogate.to_target_component, components)
        if not set_regions(self.posterior, list(map(self.surrogate.to_target_region, regions))):
            raise InputError(
                "The regions in start must not overlap, and each must be smaller than the image."
            )
        field_precision = optimise_background(self.posterior)
        self._set_tuning(
            AdaptationState(self.search_components, persistent_regions=[]),
            self.posterior.state.field.copy(),
            field_precision,
        )
        # Only local moves run while the likelihood is tempered, or faint regions would be removed.
        local_schedule = self.schedule._replace(
            birth_death_count=0,
            split_merge_count=0,
            replace_count=0,
            mode_jump_count=0,
            background_pcn_count=0,
        )
        for inverse_temperature in inverse_temperatures:
            self.posterior.inverse_temperature[0] = inverse_temperature
            yield from self._run_adaptive_sweeps(local_schedule, _SWEEPS_PER_TEMPERATURE)
        self.history.clear()
        yield from self._run_adaptive_sweeps(self.schedule, _EXPLORATION_SWEEP_COUNT)

    def estimate_log_evidence(self) -> float:
        """Return the log mass of the current mode: its mean `lp` plus its Laplace entropy."""
        if self._cached_log_evidence is None:
            draws = concatenate_draws(self.history[-_EVIDENCE_DRAW_COUNT:])
            regions = get_active_regions(self.posterior.state)
            with self.surrogate.preserve_state():
                precisions = list(map(self.surrogate.compute_precision, regions))
            entropy = sum(
                compute_log_laplace_volume(precision) + len(precision) / 2
                for precision in precisions
                if precision is not None
            )
            recent_lp = draws.lp[draws.counts == len(regions)][-_EVIDENCE_DRAW_COUNT:]
            self._cached_log_evidence = recent_lp.mean() + entropy
        return self._cached_log_evidence

    def take_snapshot(self) -> ChainSnapshot:
        return ChainSnapshot(
            regions=get_active_regions(self.posterior.state),
            field=self.posterior.state.field.copy(),
            history=list(self.history),
            step_sizes=self.step_sizes.copy(),
        )

    def restore_snapshot(self, snapshot: ChainSnapshot) -> None:
        set_regions(self.posterior, snapshot.regions)
        set_field(self.posterior, snapshot.field)
        self.history, self.step_sizes[:] = list(snapshot.history), snapshot.step_sizes
        self._cached_log_evidence = None

    def _select_initial_regions(self, search: ModeSearch, start: ndarray | None) -> list[ndarray]:
        """Return the regions of `start`, or else those of a random one of the best modes."""
        min_regions = self.model.priors.min_regions
        if len(search.best_mode) < min_regions:
            raise InputError(
                f"Could not initialise min_regions={min_regions} non-overlapping regions."
            )
        # A mode that no chain starts from may never be visited, yet the chains would agree.
        alternatives = [mode for mode in search.alternative_modes if len(mode) >= min_regions]
        modes = [search.best_mode, *alternatives]
        mode = modes[self.rng.integers(len(modes))]
        return [fit.region for fit in mode] if start is None else search.add_start_regions(start)

    def _retune_and_adapt(
        self, adaptation_state: AdaptationState, draw_count: int, thinning: int = 1
    ) -> Job:
        """Rebuild the proposals immediately, and return a job that adapts their step sizes."""
        fields = np.concatenate([chunk.field for chunk in self.history])
        field_mean = fields[len(fields) // 2 :].mean(axis=0)
        _, field_precision = estimate_field_derivatives(self.posterior)
        self._set_tuning(adaptation_state, field_mean, field_precision)
        return self._run_adaptive_sweeps(self.schedule, draw_count, thinning)

    def _set_tuning(
        self, adaptation_state: AdaptationState, field_mean: ndarray, field_precision: ndarray
    ) -> None:
        mixture = make_proposal_mixture(self.posterior.state.geometry, *adaptation_state)
        precision_factor = np.linalg.cholesky(field_precision)
        self.tuning = make_tuning(mixture, field_mean, precision_factor, self.step_sizes)

    def _run_adaptive_sweeps(
        self, schedule: MoveSchedule, draw_count: int, thinning: int = 1
    ) -> Job:
        for _ in self._generate_chunks(schedule, draw_count, thinning, _ADAPTATION_RATE):
            yield

    def _generate_chunks(
        self, schedule: MoveSchedule, draw_count: int, thinning: int, adaptation_rate: float
    ) -> Iterator[Draws]:
        """Yield `draw_count` draws in chunks, and append each chunk to the history."""
        # The number of sites that would cost as much with the default number of neighbours.
        site_count = self.model.graph.neighbours.size // (DEFAULT_NEIGHBOURS + 1) or 1
        chunk_size = max(1, _SITE_SWEEPS_PER_CHUNK // (site_count * thinning))
        for chunk_start in range(0, draw_count, chunk_size):
            draws = allocate_draws(self.posterior, min(chunk_size, draw_count - chunk_start))
            run_sweeps(
                self.posterior, self.tuning, schedule, draws, thinning, adaptation_rate, self.rng
            )
            self.history.append(draws)
            self._cached_log_evidence = None
            yield draws
