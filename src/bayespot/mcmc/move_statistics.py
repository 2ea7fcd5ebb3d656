"""What a move returns, and the counts of outcomes that a sweep accumulates from it."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit

# A move's outcome. SKIPPED: it made no proposal, as for a death with nothing to remove.
# DIVERGED: an HMC trajectory that was rejected for its energy error.
SKIPPED, REJECTED, ACCEPTED, DIVERGED = range(4)
_OUTCOME_COUNT = 4


class MoveResult(NamedTuple):
    outcome: int
    log_ratio: float  # of the Metropolis–Hastings test, for adaptation; -inf if SKIPPED


class MoveSummary(NamedTuple):
    """Statistics of the sweeps between one draw and the next."""

    proposal_counts: ndarray  # (..., move)
    acceptance_rates: ndarray  # (..., move); NaN where a move made no proposal
    divergence_counts: ndarray  # (...)


def allocate_outcome_counts(*shape: int) -> ndarray:
    """Return zeros of shape (*shape, outcome). The last entry of `shape` counts the moves."""
    return np.zeros((*shape, _OUTCOME_COUNT), np.int32)


@jit
def make_move_result(is_accepted: bool, log_ratio: float) -> MoveResult:
    return MoveResult(ACCEPTED if is_accepted else REJECTED, log_ratio)


@jit
def make_skipped_result() -> MoveResult:
    return MoveResult(SKIPPED + 0, -np.inf)  # the sum is an int64, not a literal type


def summarise_outcomes(outcome_counts: ndarray) -> MoveSummary:
    """Summarise counts of shape (..., move, outcome)."""
    proposal_counts = outcome_counts[..., [REJECTED, ACCEPTED, DIVERGED]].sum(-1, np.int32)
    with np.errstate(invalid="ignore"):
        acceptance_rates = outcome_counts[..., ACCEPTED] / proposal_counts
    divergence_counts = outcome_counts[..., DIVERGED].sum(-1, np.int32)
    return MoveSummary(proposal_counts, acceptance_rates.astype(np.float32), divergence_counts)
