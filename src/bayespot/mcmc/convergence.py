"""Assessing the convergence of draws with an unknown number of regions or clusters."""

from typing import Any, NamedTuple, Protocol

from numpy import ndarray

from bayespot.mcmc.diagnostics import (
    ConvergenceCriteria,
    Diagnostics,
    compute_count_disagreement,
    compute_diagnostics,
)


class Matching(NamedTuple):
    """The reported regions or clusters, identified across draws, and their monitored values."""

    matches: Any  # the analysis's own type
    traces: dict[str, ndarray]  # each of shape (chain, draw)
    disagreement: dict[str, float]
    is_borderline: bool = False  # more draws could change what is reported


class Monitor(Protocol):
    """What an analysis monitors in its draws, whose leading axes are (chain, draw)."""

    def get_counts(self, draws: Any) -> ndarray:
        """Return the number of regions or clusters in each draw."""

    def compute_global_traces(self, draws: Any) -> dict[str, ndarray]:
        """Return the traces that need no matching, such as the log posterior."""

    def match_draws(self, draws: Any) -> Matching:
        """Identify regions or clusters across the draws."""


def assess_convergence(
    draws: Any, monitor: Monitor, criteria: ConvergenceCriteria, is_final: bool
) -> tuple[Diagnostics, Matching | None]:
    """Diagnose the draws.

    Matching is expensive, so unless `is_final` it is skipped if the global traces already fail.
    """
    traces = monitor.compute_global_traces(draws)
    disagreement = {"count": compute_count_disagreement(monitor.get_counts(draws))}
    diagnostics = compute_diagnostics(traces, disagreement, criteria)
    if not (diagnostics.converged or is_final):
        return diagnostics, None
    matching = monitor.match_draws(draws)
    traces, disagreement = traces | matching.traces, disagreement | matching.disagreement
    return compute_diagnostics(traces, disagreement, criteria), matching
