"""Terms of the log posterior, with the foci's labels marginalised out."""

import math

from bayespot.foci.model.state import State, compute_total_weight
from bayespot.jit.compiler import jit

_MAX_PRODUCT = 1e150  # prevents overflow in a product that replaces a sum of logarithms


@jit
def compute_log_intensity_change(state: State, slot: int) -> float:
    """Return the change in the sum of log intensities if the component in `slot` were added."""
    neighbours, values = state.neighbour_indices[slot], state.neighbour_intensity[slot]
    intensity = state.intensity
    total, product = 0.0, 1.0
    for i in range(state.neighbour_count[slot]):
        product *= 1 + values[i] / intensity[neighbours[i]]
        if product > _MAX_PRODUCT:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@jit
def compute_log_count_weight_terms(state: State, count: int, total_weight: float) -> float:
    """Return the terms that depend only on the component count and the total weight.

    They come from the Poisson and Dirichlet priors, and from normalising the intensity.
    """
    priors = state.priors
    concentration = priors.background_concentration + count * priors.component_concentration
    per_component = math.log(priors.mean_components) - math.lgamma(priors.component_concentration)
    log_density = (
        count * per_component + math.lgamma(concentration) - concentration * math.log(total_weight)
    )
    if state.offspring_candidate_count:  # the offspring probability η has a uniform prior
        log_density += math.log(total_weight / (total_weight + state.offspring_weight[0]) ** 2)
    return log_density - _compute_log_normaliser(state, total_weight)


@jit
def compute_log_posterior(state: State) -> float:
    """Return the log posterior density with respect to the continuous parameters' prior.

    With that reference measure, it does not depend on those parameters' units.
    """
    count = state.component_count[0]
    total = count * math.log(state.priors.mean_components) - math.lgamma(count + 1.0)
    for value in state.intensity:
        total += math.log(value)
    return total - _compute_log_normaliser(state, compute_total_weight(state))


@jit
def _compute_log_normaliser(state: State, total_weight: float) -> float:
    """Sum, over the foci, the log of the constant that converts intensity to density."""
    candidate_count = state.offspring_candidate_count
    other_count = len(state.intensity) - candidate_count
    return other_count * math.log(total_weight) + candidate_count * math.log(
        total_weight + state.offspring_weight[0]
    )
