"""Running chains on threads, until they converge or for a fixed number of iterations.

Chains are generators that yield after short chunks of work, so that they can report progress and
be interrupted. The draws depend on neither the clock nor the number of threads.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from bayespot.mcmc.convergence import Monitor, assess_convergence
from bayespot.mcmc.diagnostics import ConvergenceCriteria, Diagnostics
from bayespot.mcmc.draws import Draws, concatenate_draws, stack_draws
from bayespot.mcmc.progress import ProgressCallback
from bayespot.parallel.threads import Job, run_jobs

Matches = TypeVar("Matches")

MAX_STORED_DRAWS = 5000  # per chain, in a run of fixed length
# The thinning of each attempt. An attempt adapts to the draws of the last, and discards them.
ATTEMPT_THINNINGS = (1, 1, 2, 4, 8)
# Draws per chain at which convergence is assessed, per 100 of the required ESS.
CHECKPOINTS = (200, 280, 400, 560, 800, 1200)
# Limits on (R-hat − 1) × checkpoint. Above the first, the next attempt starts at once. Above the
# second, the last attempt ends, because R-hat would not reach 1.05 by the last checkpoint.
_RETRY_RHAT_THRESHOLD = 45.0
_ABORT_RHAT_THRESHOLD = 200.0
_BURN_IN_THINNING = 20  # so that few burn-in draws are stored


class Chain(Protocol):
    """One Markov chain. The first four methods are its warm-up, in order."""

    def initialise_chain(self) -> Job:
        """Find a starting state, independently of the other chains."""

    def restart_mode_search(self, chains: Any, has_failed: bool) -> Iterable[Sequence[Job]]:
        """Yield rounds of parallel jobs that search for further modes, before each attempt."""

    def pool_adaptation(self, chains: Any) -> Any:
        """Return an adaptation state built from the history of all `chains`."""

    def adapt_proposals(self, adaptation_state: Any, thinning: int) -> Job:
        """Build proposals from the pooled state, and tune their step sizes."""

    def sample_draws(self, draw_count: int, thinning: int) -> Iterator[Any]:
        """Yield chunks of draws, `draw_count` in total, with the proposals fixed."""


@dataclass(frozen=True, eq=False)
class Inference(Generic[Draws, Matches]):
    draws: Draws  # with leading axes (chain, draw)
    matches: Matches  # the reported regions or clusters, as indices into the pooled draws
    diagnostics: Diagnostics


def sample_until_converged(
    chains: Sequence[Chain],
    monitor: Monitor,
    criteria: ConvergenceCriteria,
    report_progress: ProgressCallback,
    max_attempts: int = len(ATTEMPT_THINNINGS),
) -> Inference:
    """Warm up and sample, with more thinning in each attempt, until `criteria` are met.

    A converged run with a borderline matching continues to the last checkpoint of its attempt.
    """
    length_factor, thinnings = round(criteria.min_ess / 100), ATTEMPT_THINNINGS[:max_attempts]
    _initialise_chains(chains, report_progress)
    for attempt, thinning in enumerate(thinnings, 1):
        report_progress("Warming up" if attempt == 1 else "Not converged; warming up again", None)
        _warm_up_chains(chains, thinning * length_factor, has_failed=attempt > 1)
        chunks: list[list[Any]] = [[] for _ in chains]
        is_last_attempt = attempt == len(thinnings)
        rhat_threshold = _ABORT_RHAT_THRESHOLD if is_last_attempt else _RETRY_RHAT_THRESHOLD
        for checkpoint in CHECKPOINTS:
            draw_count = checkpoint * length_factor
            is_last_checkpoint = checkpoint == CHECKPOINTS[-1]
            draws = _extend_chains(chains, chunks, draw_count, thinning, report_progress)
            diagnostics, matching = assess_convergence(
                draws, monitor, criteria, is_final=is_last_attempt and is_last_checkpoint
            )
            if matching and diagnostics.converged:
                if is_last_checkpoint or not matching.is_borderline:
                    return Inference(draws, matching.matches, diagnostics)
            elif (max(diagnostics.rhat.values()) - 1) * checkpoint > rhat_threshold:
                break
    if matching is None:
        return _finalise_inference(draws, monitor, criteria)
    return Inference(draws, matching.matches, diagnostics)


def sample_fixed_length(
    chains: Sequence[Chain],
    monitor: Monitor,
    criteria: ConvergenceCriteria,
    report_progress: ProgressCallback,
    iterations: int,
    burn_in: int,
) -> Inference:
    """Warm up, run `iterations` sweeps and discard the first `burn_in`, converged or not."""
    thinning = -(-(iterations - burn_in) // MAX_STORED_DRAWS)
    draw_count = (iterations - burn_in) // thinning
    _initialise_chains(chains, report_progress)
    report_progress("Warming up", None)
    _warm_up_chains(chains, thinning=1, has_failed=False)
    report_progress("Burning in", None)
    quotient, remainder = divmod(iterations - draw_count * thinning, _BURN_IN_THINNING)
    run_jobs([chain.sample_draws(quotient, _BURN_IN_THINNING) for chain in chains])
    run_jobs([chain.sample_draws(remainder, 1) for chain in chains])
    draws = _extend_chains(chains, [[] for _ in chains], draw_count, thinning, report_progress)
    return _finalise_inference(draws, monitor, criteria)


def _finalise_inference(draws: Any, monitor: Monitor, criteria: ConvergenceCriteria) -> Inference:
    diagnostics, matching = assess_convergence(draws, monitor, criteria, is_final=True)
    assert matching is not None
    return Inference(draws, matching.matches, diagnostics)


def _initialise_chains(chains: Sequence[Chain], report_progress: ProgressCallback) -> None:
    report_progress("Initialising", None)
    run_jobs([chain.initialise_chain() for chain in chains])


def _warm_up_chains(chains: Sequence[Chain], thinning: int, has_failed: bool) -> None:
    for jobs in chains[0].restart_mode_search(chains, has_failed):
        run_jobs(jobs)
    adaptation_state = chains[0].pool_adaptation(chains)
    run_jobs([chain.adapt_proposals(adaptation_state, thinning) for chain in chains])


def _extend_chains(
    chains: Sequence[Chain],
    chunks: list[list[Any]],
    draw_count: int,
    thinning: int,
    report_progress: ProgressCallback,
) -> Any:
    """Append to each chain's `chunks` until they hold `draw_count` draws, and return all draws."""
    counts = [sum(len(chunk[0]) for chunk in chain_chunks) for chain_chunks in chunks]

    def extend_chain(index: int) -> Job:
        for chunk in chains[index].sample_draws(draw_count - counts[index], thinning):
            chunks[index].append(chunk)
            counts[index] += len(chunk[0])
            fraction = sum(counts) / (draw_count * len(chains))
            report_progress(f"Sampling {draw_count} draws per chain", fraction)
            yield

    run_jobs([extend_chain(index) for index in range(len(chains))])
    return stack_draws([concatenate_draws(chain_chunks) for chain_chunks in chunks])
