"""Local maxima of the posterior, and Laplace approximations there. Only warm-up uses them."""

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import TRUE, jit
from bayespot.jit.linalg import (
    add_scaled_vector,
    copy_vector,
    factorise_cholesky,
    solve_lower_triangular,
    solve_upper_triangular,
)
from bayespot.regions.model.derivatives import compute_region_precision, fill_gradient
from bayespot.regions.model.parameters import LOG_SQRT_TAU
from bayespot.regions.model.posterior import (
    Posterior,
    commit_or_rollback,
    compute_log_posterior_change,
    update_field_if_improved,
)
from bayespot.regions.model.state import CURRENT, put_region

_CONVERGENCE_TOLERANCE = 0.1  # nats per iteration

# Levenberg–Marquardt damping, relative to the diagonal of the precision.
_INITIAL_DAMPING, _MAX_DAMPING = 0.3, 300.0
_DAMPING_DECREASE_FACTOR, _DAMPING_INCREASE_FACTOR = 0.25, 6.0

_MAX_NEWTON_ITERATIONS = 8
_LINE_SEARCH_FRACTIONS = (1, 0.4, 0.1)
# In the field's unconstrained coordinates.
_FINITE_DIFFERENCE_STEP = 0.02
_MAX_NEWTON_STEP = 1.5


@jit
def optimise_region(posterior: Posterior, slot: int, max_iterations: int) -> ndarray:
    """Maximise the soft posterior over the region in `slot`, by Levenberg–Marquardt.

    Return the Gauss–Newton precision at the final region. With `max_iterations=0` the region does
    not change.
    """
    state, size = posterior.state, posterior.state.regions.shape[2]
    region, gradient, step = np.empty(size), np.empty(size), np.zeros(size)
    precision, damped_factor = np.empty((size, size)), np.empty((size, size))
    damping = _INITIAL_DAMPING
    for iteration in range(max_iterations + 1):
        copy_vector(region, state.regions[CURRENT, slot])
        add_scaled_vector(region, 1.0, step)
        improvement = -np.inf
        if put_region(state, slot, region):
            improvement = compute_log_posterior_change(posterior, TRUE)
        is_accepted = iteration == 0 or improvement > 0
        if is_accepted:
            fill_gradient(posterior, slot, gradient)
            precision = compute_region_precision(posterior, slot)
        commit_or_rollback(posterior, is_accepted)
        damping *= _DAMPING_DECREASE_FACTOR if is_accepted else _DAMPING_INCREASE_FACTOR
        if (iteration > 0 and 0 < improvement < _CONVERGENCE_TOLERANCE) or damping > _MAX_DAMPING:
            break
        for i in range(size):
            copy_vector(damped_factor[i], precision[i])
            damped_factor[i, i] *= 1 + damping
        factorise_cholesky(damped_factor, size)
        copy_vector(step, gradient)
        solve_lower_triangular(damped_factor, step)
        solve_upper_triangular(damped_factor, step)
    return precision


def compute_log_laplace_volume(precision: ndarray) -> float:
    """Return the log integral of a Gaussian function with this `precision` and a peak of 1."""
    return len(precision) * LOG_SQRT_TAU - np.linalg.slogdet(precision)[1] / 2


def estimate_field_derivatives(posterior: Posterior) -> tuple[ndarray, ndarray]:
    """Return the log posterior's gradient and precision in the field, by finite differences.

    The precision's eigenvalues are at least 1, which is the prior's precision.
    """
    field = posterior.state.field
    offsets = _FINITE_DIFFERENCE_STEP * np.eye(len(field))

    def compute_change(offset: ndarray) -> float:
        return update_field_if_improved(posterior, field + offset, np.inf)  # never updates

    forward = np.array([compute_change(offset) for offset in offsets])
    backward = np.array([compute_change(-offset) for offset in offsets])
    hessian = np.diag(forward + backward)
    for i, j in zip(*np.triu_indices(len(field), 1), strict=True):
        joint_change = compute_change(offsets[i] + offsets[j])
        hessian[i, j] = hessian[j, i] = joint_change - forward[i] - forward[j]
    eigenvalues, eigenvectors = np.linalg.eigh(-hessian / _FINITE_DIFFERENCE_STEP**2)
    gradient = (forward - backward) / (2 * _FINITE_DIFFERENCE_STEP)
    return gradient, eigenvectors * np.maximum(np.abs(eigenvalues), 1.0) @ eigenvectors.T


def optimise_background(posterior: Posterior) -> ndarray:
    """Maximise the posterior over the field by Newton's method, and return the last precision."""
    for _ in range(_MAX_NEWTON_ITERATIONS):
        gradient, precision = estimate_field_derivatives(posterior)
        step = np.linalg.solve(precision, gradient)
        if step @ gradient < 2 * _CONVERGENCE_TOLERANCE:
            break
        step_divisor = max(1.0, np.abs(step).max() / _MAX_NEWTON_STEP)
        for fraction in np.array(_LINE_SEARCH_FRACTIONS) / step_divisor:
            proposal = posterior.state.field + fraction * step
            if update_field_if_improved(posterior, proposal, 0.0) > 0:
                break
    return precision
