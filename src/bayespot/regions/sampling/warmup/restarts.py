"""Restarting chains from the best chain's state during warm-up, to find and agree on modes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy import ndarray

from bayespot.parallel.threads import Job
from bayespot.regions.model.posterior import Posterior, has_adjacent_regions, set_field, set_regions
from bayespot.regions.sampling.draws import Draws
from bayespot.regions.sampling.warmup.surrogate import SurrogatePosterior

_RESTART_INVERSE_TEMPERATURES = (0.1, 0.15, 0.22, 0.33, 0.5, 0.7, 1.0)
# Nats below the best chain. Beyond the first a chain repeats its search, and beyond the second
# it takes the best chain's state.
_RESTART_LOG_EVIDENCE_GAP = 10.0
_RESET_LOG_EVIDENCE_GAP = 20.0
_LOG_EVIDENCE_TOLERANCE = 5.0  # nats: about the error of a difference in log evidence
_MAX_ROUNDS = 5
# Where regions are adjacent, improvement is measured over this many rounds instead of one.
_ADJACENT_WINDOW_ROUNDS = 2


class ChainSnapshot(NamedTuple):
    """A chain's state, with the history and step sizes that belong to it."""

    regions: ndarray
    field: ndarray
    history: list[Draws]
    step_sizes: ndarray


class RestartableChain(Protocol):
    """The part of `RegionChain` that restarts use."""

    posterior: Posterior
    surrogate: SurrogatePosterior
    history: list[Draws]

    def search_and_anneal(self, inverse_temperatures: Sequence[float]) -> Job: ...

    def estimate_log_evidence(self) -> float: ...

    def take_snapshot(self) -> ChainSnapshot: ...

    def restore_snapshot(self, snapshot: ChainSnapshot) -> None: ...


def generate_restart_rounds(
    chains: Sequence[RestartableChain], has_failed: bool
) -> Iterator[list[Job]]:
    """Yield rounds of jobs that search near the best chain's state, while the best improves.

    Chains with low evidence restart. All chains do if regions are adjacent or an attempt
    `has_failed`, because there are then many modes, and the best one so far is seldom the global
    one.
    """
    best_log_evidences: list[float] = []  # at the start of each round
    for _ in range(_MAX_ROUNDS):
        log_evidences = np.array([chain.estimate_log_evidence() for chain in chains])
        best_chain, best_log_evidence = chains[int(log_evidences.argmax())], log_evidences.max()
        are_regions_adjacent = has_adjacent_regions(best_chain.posterior)
        has_low_evidence = log_evidences < best_log_evidence - _RESTART_LOG_EVIDENCE_GAP
        indices = np.flatnonzero(has_failed | are_regions_adjacent | has_low_evidence).tolist()
        window = _ADJACENT_WINDOW_ROUNDS if are_regions_adjacent and not has_failed else 1
        has_stalled = (
            len(best_log_evidences) >= window
            and best_log_evidence < best_log_evidences[-window] + _LOG_EVIDENCE_TOLERANCE
        )
        if has_stalled or not indices:
            return
        best_log_evidences.append(best_log_evidence)
        origin = best_chain.take_snapshot()
        yield [_restart_chain(chains[index], origin, log_evidences[index]) for index in indices]


def _restart_chain(chain: RestartableChain, origin: ChainSnapshot, log_evidence: float) -> Job:
    """Search from `origin`, and revert if the result is clearly below `log_evidence`."""
    previous, surrogate = chain.take_snapshot(), chain.surrogate
    if not set_regions(surrogate.posterior, list(map(surrogate.to_soft_region, origin.regions))):
        return
    if surrogate.posterior is chain.posterior:
        set_field(chain.posterior, origin.field)
    yield from chain.search_and_anneal(_RESTART_INVERSE_TEMPERATURES)
    improvement = chain.estimate_log_evidence() - log_evidence
    if improvement < -_LOG_EVIDENCE_TOLERANCE:
        chain.restore_snapshot(previous)
    elif improvement < _RESTART_LOG_EVIDENCE_GAP:
        chain.history[:0] = previous.history  # the previous mode has comparable mass


def reset_low_evidence_chains(chains: Sequence[RestartableChain]) -> None:
    """Copy the best chain's state to each chain that is in a mode of negligible mass."""
    log_evidences = np.array([chain.estimate_log_evidence() for chain in chains])
    best_snapshot = chains[int(log_evidences.argmax())].take_snapshot()
    for chain, log_evidence in zip(chains, log_evidences, strict=True):
        if log_evidence < log_evidences.max() - _RESET_LOG_EVIDENCE_GAP:
            chain.restore_snapshot(best_snapshot)
