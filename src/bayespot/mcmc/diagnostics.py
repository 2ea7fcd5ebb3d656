"""Convergence criteria, and the diagnostics that are compared with them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.formatting import format_count


class ConvergenceCriteria(NamedTuple):
    max_rhat: float
    min_ess: float
    max_disagreement: float


DEFAULT_CRITERIA = ConvergenceCriteria(max_rhat=1.05, min_ess=100, max_disagreement=0.25)
STRICT_CRITERIA = ConvergenceCriteria(max_rhat=1.01, min_ess=400, max_disagreement=0.125)
_RHAT_CAP = 99.0  # constant chains that differ have an infinite R-hat, which JSON cannot hold


@dataclass(frozen=True)
class Diagnostics:
    """Convergence diagnostics of a run.

    Attributes
    ----------
    rhat : dict of str to float
        Rank-normalised R-hat of each monitored quantity.
    ess : dict of str to float
        Bulk effective sample size of each monitored quantity.
    disagreement : dict of str to float
        For the count and, for regions, the probability map: the largest distance, from 0 to 1,
        between one chain and the others.
    problems : list of str
        Each criterion that is not met. Empty if the run converged.
    chain_count : int
        The number of chains.
    draw_count : int
        The number of draws kept in each chain.
    """

    rhat: dict[str, float]
    ess: dict[str, float]
    disagreement: dict[str, float]
    problems: list[str]
    chain_count: int
    draw_count: int

    @property
    def converged(self) -> bool:
        """Whether every criterion is met."""
        return not self.problems

    @property
    def verdict(self) -> str:
        """The outcome as one sentence."""
        run_length = f"{format_count(self.chain_count, 'chain')} of {self.draw_count} draws"
        if self.problems:
            return (
                f"NOT CONVERGED after {run_length}, so do not rely on these results: "
                f"{'; '.join(self.problems)}."
            )
        rhat, ess = max(self.rhat.values()), min(self.ess.values())
        return f"Converged: R-hat at most {rhat:.3f} and ESS at least {ess:.0f}, in {run_length}."


def get_criteria(strict: bool) -> ConvergenceCriteria:
    return STRICT_CRITERIA if strict else DEFAULT_CRITERIA


def compute_diagnostics(
    traces: Mapping[str, ndarray], disagreement: Mapping[str, float], criteria: ConvergenceCriteria
) -> Diagnostics:
    """Diagnose traces of shape (chain, draw). Constant traces are omitted."""
    from arviz_stats.base import array_stats

    chain_count, draw_count = next(iter(traces.values())).shape
    rhat, ess = {}, {}
    for name, trace in traces.items():
        if np.ptp(trace) > 0:
            # R-hat needs two chains, so a single chain is split in half.
            chains = trace if chain_count > 1 else trace[0, : draw_count // 2 * 2].reshape(2, -1)
            with np.errstate(divide="ignore", invalid="ignore"):
                raw_rhat = array_stats.rhat(chains, chain_axis=0, draw_axis=1)
                raw_ess = array_stats.ess(trace, chain_axis=0, draw_axis=1)
            rhat[name] = float(np.fmin(raw_rhat, _RHAT_CAP))
            ess[name] = float(np.fmax(raw_ess, 0))
    problems = [
        *(f"R-hat of {name} is {v:.3f}" for name, v in rhat.items() if v > criteria.max_rhat),
        *(f"ESS of {name} is {v:.0f}" for name, v in ess.items() if v < criteria.min_ess),
        *(
            f"chains disagree on the {name}"
            for name, value in disagreement.items()
            if value > criteria.max_disagreement
        ),
    ]
    return Diagnostics(rhat, ess, dict(disagreement), problems, chain_count, draw_count)


def compute_chain_disagreement(chain_means: ndarray, min_mass: float = 0.0) -> float:
    """Return the largest Bray–Curtis dissimilarity between a chain and the mean of the others.

    `chain_means` has a row of non-negative values for each chain. `min_mass` is a lower bound on
    the denominator.
    """
    if len(chain_means) < 2:
        return 0.0
    others = (chain_means.sum(axis=0) - chain_means) / (len(chain_means) - 1)
    mass = np.maximum((chain_means + others).sum(axis=1), max(min_mass, np.finfo(float).tiny))
    return float((np.abs(chain_means - others).sum(axis=1) / mass).max())


def compute_count_disagreement(counts: ndarray) -> float:
    """Return the largest total-variation distance between a chain's counts and the others'."""
    histograms = [np.bincount(row, minlength=counts.max() + 1) for row in counts]
    return compute_chain_disagreement(np.array(histograms))
