"""Converting what both analyses produce to and from its saved form."""

import platform
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np
from numpy import ndarray
from xarray import Dataset

from bayespot.io.results.schema import (
    FORMAT_VERSION,
    SAMPLE_STATS,
    CommonSummary,
    DiagnosticsRecord,
)
from bayespot.mcmc.diagnostics import Diagnostics
from bayespot.mcmc.move_statistics import summarise_outcomes

_RECORDED_PACKAGES = ("bayespot", "numba", "numpy", "scipy")


def get_versions() -> dict[str, str]:
    versions = {name: version(name) for name in _RECORDED_PACKAGES}
    return versions | {"python": platform.python_version()}


def build_common_summary(
    analysis: str,
    reported_count: int,
    count_draws: ndarray,
    diagnostics: Diagnostics,
    seed: int,
    input_hashes: dict[str, str],
    max_count: int = 0,
) -> CommonSummary:
    """Build the shared keys. `count_probabilities` extends at least to `max_count`."""
    frequencies = np.bincount(count_draws.ravel(), minlength=max_count + 1)
    return {
        "format_version": FORMAT_VERSION,
        "analysis": analysis,
        "converged": diagnostics.converged,
        "count": reported_count,
        "count_probabilities": (frequencies / count_draws.size).tolist(),
        "diagnostics": {
            "rhat": diagnostics.rhat,
            "ess": diagnostics.ess,
            "disagreement": diagnostics.disagreement,
            "problems": diagnostics.problems,
            "chains": diagnostics.chain_count,
            "draws": diagnostics.draw_count,
        },
        "seed": seed,
        "input_hashes": input_hashes,
        "versions": get_versions(),
    }


def decode_diagnostics(record: DiagnosticsRecord) -> Diagnostics:
    return Diagnostics(
        rhat=record["rhat"],
        ess=record["ess"],
        disagreement=record["disagreement"],
        problems=record["problems"],
        chain_count=record["chains"],
        draw_count=record["draws"],
    )


def build_sample_stats(
    lp: ndarray, outcome_counts: ndarray, move_names: Sequence[str], has_hmc: bool
) -> Dataset:
    """Build the group from `outcome_counts` of shape (chain, draw, move, outcome)."""
    moves = summarise_outcomes(outcome_counts)
    return SAMPLE_STATS.build_dataset(
        {
            "lp": lp,
            "move": move_names,
            "proposal_count": moves.proposal_counts,
            "acceptance_rate": moves.acceptance_rates,
            "divergence_count": moves.divergence_counts if has_hmc else None,
            "diverging": moves.divergence_counts > 0 if has_hmc else None,
        }
    )
