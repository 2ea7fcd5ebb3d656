"""The sampler's settings, as both analyses take them."""

from dataclasses import dataclass
from typing import Any

from bayespot.errors import InputError
from bayespot.mcmc.diagnostics import ConvergenceCriteria, get_criteria
from bayespot.validation import validate_count

MAX_CHAINS = 64
MAX_ITERATIONS = 1_000_000
_MIN_KEPT_ITERATIONS = 20
_DEFAULT_BURN_IN_FRACTION = 0.4  # as in the simulation of Masotti et al.


@dataclass(frozen=True)
class SamplerSettings:
    chain_count: int
    strict: bool = False
    iterations: int | None = None  # None: sample until converged
    burn_in: int | None = None

    @property
    def criteria(self) -> ConvergenceCriteria:
        return get_criteria(self.strict)


def validate_sampler_settings(
    chains: Any, strict: Any, iterations: Any = None, burn_in: Any = None
) -> SamplerSettings:
    chains = validate_count("chains", chains, 1, MAX_CHAINS)
    if iterations is None:
        if burn_in is not None:
            raise InputError(f"burn_in={burn_in!r} requires iterations to be set too.")
        return SamplerSettings(chains, bool(strict))
    iterations = validate_count("iterations", iterations, 2 * _MIN_KEPT_ITERATIONS, MAX_ITERATIONS)
    if burn_in is None:
        burn_in = int(_DEFAULT_BURN_IN_FRACTION * iterations)
    burn_in = validate_count("burn_in", burn_in, 0, iterations - _MIN_KEPT_ITERATIONS)
    return SamplerSettings(chains, bool(strict), iterations, burn_in)
