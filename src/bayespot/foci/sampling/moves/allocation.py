"""The Gibbs step for each focus's component and sub-cluster."""

import numpy as np
from numpy import float32, ndarray
from numpy.random import Generator

from bayespot.foci.model import linalg3 as la
from bayespot.foci.model.intensity import MIN_STICK_WEIGHT, approximate_exp, compute_peak_intensity
from bayespot.foci.model.state import BACKGROUND, State
from bayespot.jit.compiler import jit


@jit
def update_labels(state: State, rng: Generator) -> None:
    """Draw the component and atom labels, by inverting their cumulative distribution.

    Each focus has one variate, uniform up to its total intensity, from which the components'
    intensities are subtracted in turn. The component that makes it negative is selected.
    """
    labels, intensity = state.component_labels, state.intensity
    residuals = np.zeros(len(labels))
    for i in range(len(labels)):
        labels[i], residuals[i] = BACKGROUND, rng.random() * intensity[i]
    members = np.zeros(len(labels) + 1, np.uint32)
    member_residuals = np.zeros(len(labels) + 1, np.float32)
    for k in range(state.component_count[0]):
        slot, member_count = state.slots[k], 0
        neighbours, values = state.neighbour_indices[slot], state.neighbour_intensity[slot]
        for i in range(state.neighbour_count[slot]):
            residual = residuals[neighbours[i]]
            residuals[neighbours[i]] = residual - values[i]
            members[member_count], member_residuals[member_count] = neighbours[i], residual
            member_count += (residual >= 0) & (residual < values[i])
        _assign_members(state, slot, members[:member_count], member_residuals)


@jit
def _assign_members(state: State, slot: int, members: ndarray, residuals: ndarray) -> None:
    """Label `members` with `slot`, and select their atoms.

    A member's residual is uniform up to the component's intensity, so it is reused as the variate.
    """
    priors, coordinates = state.priors, state.sorted_points.coordinates
    workspace, member_count = state.sorted_points.workspace, len(members)
    centre, stick_weights, atoms = state.centre[slot], state.stick_weights[slot], state.atoms[slot]
    inverse = la.invert_lower(state.base_cholesky[slot])
    u, v, w, atom_indices = workspace[0], workspace[1], workspace[2], workspace[3]
    for m in range(member_count):
        i = members[m]
        x = coordinates[0, i] - centre[0]
        y = coordinates[1, i] - centre[1]
        z = coordinates[2, i] - centre[2]
        u[m], v[m] = inverse[0, 0] * x, inverse[1, 0] * x + inverse[1, 1] * y
        w[m], atom_indices[m] = inverse[2, 0] * x + inverse[2, 1] * y + inverse[2, 2] * z, 0
    base_peak = compute_peak_intensity(state.weight[slot], state.base_cholesky[slot], priors.ndim)
    atom_peak = base_peak * priors.within_fraction ** (-priors.ndim / 2)
    rate = float32(-0.5 / priors.within_fraction)
    # Rounding error must not select a remainder whose weight is 0.
    for j in range(priors.stick_count - (stick_weights[-1] == 0)):
        peak = float32(atom_peak * max(stick_weights[j], MIN_STICK_WEIGHT))
        u0, v0, w0 = float32(atoms[j, 0]), float32(atoms[j, 1]), float32(atoms[j, 2])
        for m in range(member_count):
            du, dv, dw = u[m] - u0, v[m] - v0, w[m] - w0
            residuals[m] -= peak * approximate_exp(rate * (du * du + dv * dv + dw * dw))
            atom_indices[m] += float32(residuals[m] >= 0)
    component_labels, atom_labels = state.component_labels, state.atom_labels
    for m in range(member_count):
        component_labels[members[m]], atom_labels[members[m]] = slot, int(atom_indices[m])
