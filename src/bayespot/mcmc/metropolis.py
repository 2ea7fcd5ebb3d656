"""The Metropolis–Hastings test and random variates, for compiled moves."""

import math

from numpy import ndarray
from numpy.random import Generator

from bayespot.jit.compiler import jit


@jit
def accept_proposal(log_ratio: float, rng: Generator) -> bool:
    """Apply the Metropolis–Hastings test. A `log_ratio` of NaN is rejected."""
    return math.log(rng.random()) < log_ratio


@jit
def sample_index(count: int, rng: Generator) -> int:
    """Draw uniformly from range(count). `Generator.integers` takes 15 times as long."""
    return int(rng.random() * count)


@jit
def sample_categorical(probabilities: ndarray, rng: Generator) -> int:
    remainder = rng.random()
    for index in range(len(probabilities) - 1, 0, -1):
        remainder -= probabilities[index]
        if remainder < 0:
            return index
    return 0


@jit
def fill_standard_normal(vector: ndarray, rng: Generator) -> None:
    for i in range(len(vector)):
        vector[i] = rng.standard_normal()


@jit
def normalise_log_weights(log_weights: ndarray) -> float:
    """Convert log weights to probabilities in place, and return the log of the weights' sum."""
    maximum = -math.inf
    for value in log_weights:
        maximum = max(maximum, value)
    total = 0.0
    for i in range(len(log_weights)):
        log_weights[i] = math.exp(log_weights[i] - maximum)
        total += log_weights[i]
    for i in range(len(log_weights)):
        log_weights[i] /= total
    return maximum + math.log(total)
