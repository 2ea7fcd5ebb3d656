"""One chain's warm-up and sampling, in chunks that are short enough to interrupt."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.foci.clusters.filtering import ClusterRules
from bayespot.foci.model.draws import MOVE_NAMES, Draws
from bayespot.foci.model.state import Model, make_state
from bayespot.foci.sampling.adaptation import (
    MIN_JUMP_COUNT,
    adapt_birth_proposal,
    adapt_jump_count,
    pool_histories,
    record_components,
)
from bayespot.foci.sampling.birth_proposal import ComponentSample, make_initial_birth_proposal
from bayespot.foci.sampling.initialisation import (
    initialise_single_component,
    jitter_points,
    separate_study_groups,
)
from bayespot.foci.sampling.moves.allocation import update_labels
from bayespot.foci.sampling.recording import record_draw
from bayespot.foci.sampling.sweep import run_sweeps
from bayespot.mcmc.draws import stack_draws
from bayespot.mcmc.move_statistics import allocate_outcome_counts
from bayespot.parallel.threads import Job

# The warm-up's phases, in order. A stage has as many sweeps as an unthinned draw.
_JITTER_SDS = np.geomspace(1.5, 0.005, 30)  # one for each stage, in multiples of `shift_limit`
_INITIAL_STAGE_COUNT = 20
_ADAPTATION_STAGE_COUNT = 20
# During initialisation, αₖ is fixed so that each component is nearly normal, because a component
# whose sub-clusters cover two clusters is seldom split.
_INITIAL_DP_CONCENTRATION = 1e4  # nearly all the weight is in the remainder
_INITIAL_PAPER_DP_CONCENTRATION = 1e-3  # nearly all the weight is on one atom
_CHUNK_COST = 50_000  # foci × draws × thinning


def get_sweeps_per_draw(focus_count: int) -> int:
    """Return more sweeps for more foci, because large components mix more slowly."""
    return min(max(math.isqrt(focus_count) // 20, 4), 8)


class FociChain:
    """The foci model's implementation of `bayespot.mcmc.runner.Chain`."""

    def __init__(self, model: Model, rules: ClusterRules, rng: Generator) -> None:
        self.model, self.rules, self.rng = model, rules, rng
        self.jump_count = MIN_JUMP_COUNT
        self.history: list[ComponentSample] = []  # since the last `pool_adaptation`

    def initialise_chain(self) -> Job:
        model, priors = self.model, self.model.priors
        dp_concentrations = np.full_like(
            priors.dp_concentrations,
            _INITIAL_PAPER_DP_CONCENTRATION if model.noise_prior else _INITIAL_DP_CONCENTRATION,
        )
        initial_priors = priors._replace(dp_concentrations=dp_concentrations)
        self.state = make_state(model._replace(priors=initial_priors))
        self.birth_proposal = make_initial_birth_proposal(model, self.rng)
        if model.noise_prior:
            initialise_single_component(self.state, self.rng)
        update_labels(self.state, self.rng)
        if priors.shift_sd:
            # The jitter decreases, so that the shifts are estimated before each group's copy of a
            # narrow cluster becomes a separate component.
            for jitter_sd in _JITTER_SDS * priors.shift_limit:
                jitter_points(self.state, model.points, jitter_sd, self.rng)
                separate_study_groups(self.state)
                self._run_warm_up_stage()
                yield
            self.state.points[:] = model.points
        for _ in range(_INITIAL_STAGE_COUNT):
            self._run_warm_up_stage()
            yield
        self.state.priors.dp_concentrations[:] = priors.dp_concentrations

    def restart_mode_search(
        self, chains: Sequence["FociChain"], has_failed: bool
    ) -> list[list[Job]]:
        return []

    def pool_adaptation(self, chains: Sequence["FociChain"]) -> ComponentSample:
        """Return the recent components of all `chains`, and clear their histories."""
        components = pool_histories([chain.history for chain in chains])
        for chain in chains:
            chain.history = []
        return components

    def adapt_proposals(self, adaptation_state: ComponentSample, thinning: int) -> Job:
        self.birth_proposal = adapt_birth_proposal(
            self.birth_proposal, self.model, adaptation_state
        )
        for _ in range(_ADAPTATION_STAGE_COUNT * thinning):
            self._run_warm_up_stage()
            yield

    def sample_draws(self, draw_count: int, thinning: int) -> Iterator[Draws]:
        focus_count = len(self.model.points)
        sweep_count = get_sweeps_per_draw(focus_count) * thinning
        chunk_size = max(_CHUNK_COST // (focus_count * thinning), 1)
        for start in range(0, draw_count, chunk_size):
            draws = []
            for _ in range(min(chunk_size, draw_count - start)):
                outcome_counts = self._run_sweeps(sweep_count)
                draws.append(record_draw(self.state, self.rules, outcome_counts, self.rng))
            self.history.append(record_components(self.state))  # for the next attempt's warm-up
            yield stack_draws(draws)

    def _run_warm_up_stage(self) -> None:
        self.jump_count = adapt_jump_count(self.state)
        self._run_sweeps(get_sweeps_per_draw(len(self.model.points)))
        self.history.append(record_components(self.state))

    def _run_sweeps(self, sweep_count: int) -> ndarray:
        """Advance the state, and return the (move, outcome) counts."""
        outcome_counts = allocate_outcome_counts(len(MOVE_NAMES))
        run_sweeps(
            self.state,
            self.model.noise_prior,
            self.birth_proposal,
            self.jump_count,
            sweep_count,
            outcome_counts,
            self.rng,
        )
        return outcome_counts
