"""Robbins–Monro adaptation of step sizes."""

import math

from bayespot.jit.compiler import jit


@jit
def compute_step_multiplier(
    log_ratio: float, target_acceptance: float, adaptation_rate: float
) -> float:
    """Return the factor on a step size that moves its acceptance rate towards the target."""
    acceptance = math.exp(min(log_ratio, 0.0)) if log_ratio > -math.inf else 0.0
    return math.exp(adaptation_rate * (acceptance - target_acceptance))
