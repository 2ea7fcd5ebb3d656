"""The schedule of moves in a sweep. Nothing here adapts; see `adaptation`."""

from numpy import ndarray
from numpy.random import Generator

from bayespot.foci.model.draws import BIRTH_DEATH, SPLIT_MERGE, SUBCLUSTERS
from bayespot.foci.model.priors import NoisePrior
from bayespot.foci.model.state import State, recompute_intensity
from bayespot.foci.sampling.birth_proposal import BirthProposal
from bayespot.foci.sampling.moves.allocation import update_labels
from bayespot.foci.sampling.moves.birth_death import attempt_birth_or_death
from bayespot.foci.sampling.moves.conjugate import update_components
from bayespot.foci.sampling.moves.shifts import update_shifts
from bayespot.foci.sampling.moves.split_merge import attempt_split_or_merge
from bayespot.foci.sampling.moves.subclusters import update_subclusters
from bayespot.jit.compiler import jit

# Per sweep. The jumps run in the last round, and take about as long as all the Gibbs steps.
_GIBBS_ROUND_COUNT = 2


@jit
def run_sweeps(
    state: State,
    noise_prior: NoisePrior | None,
    birth_proposal: BirthProposal,
    jump_count: int,
    sweep_count: int,
    outcome_counts: ndarray,
    rng: Generator,
) -> None:
    """Run `sweep_count` sweeps, and add each move's outcomes to (move, outcome) `outcome_counts`.

    The labels must be up to date on entry, and are so on return. `jump_count`, the iterations of
    the jumps in a sweep, must not depend on the current state.
    """
    for round_number in range(1, sweep_count * _GIBBS_ROUND_COUNT + 1):
        # Conditional on the labels.
        if state.priors.shift_sd > 0:
            update_shifts(state, outcome_counts, rng)
        update_components(state, noise_prior, outcome_counts, rng)
        recompute_intensity(state)
        # With the labels marginalised out.
        for jump_index in range(0 if round_number % _GIBBS_ROUND_COUNT else jump_count):
            for _ in range(2):
                result = attempt_birth_or_death(state, birth_proposal, rng)
                outcome_counts[BIRTH_DEATH, result.outcome] += 1
            # These moves preserve a covariance, which is not a free parameter of the paper's model.
            if noise_prior is None:
                result = attempt_split_or_merge(state, rng)
                outcome_counts[SPLIT_MERGE, result.outcome] += 1
                if jump_index % 2 == 0:
                    result = update_subclusters(state, rng)
                    outcome_counts[SUBCLUSTERS, result.outcome] += 1
        update_labels(state, rng)
