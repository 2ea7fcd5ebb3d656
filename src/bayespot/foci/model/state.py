"""The model's data, a chain's state, and the intensities that the state caches.

Weights are relative to the background's, so that one component can change without changing the
others' intensities. "The paper's model" is the preset with one σ² for all components.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.foci.model.intensity import (
    SortedPoints,
    evaluate_intensity,
    make_sorted_points,
    subtract_shifts,
)
from bayespot.foci.model.priors import MAX_GROUPS, NoisePrior, Priors
from bayespot.jit.compiler import jit
from bayespot.jit.structs import make_struct

BACKGROUND = -1  # the component label of background and offspring foci
_PROPOSAL_SLOT_COUNT = 2  # a split proposes two components


class Model(NamedTuple):
    """The foci, in the order of `find_sort_order`, with their priors."""

    priors: Priors
    points: ndarray  # (focus, 3)
    study_indices: ndarray  # of each focus, from 0
    stratum_indices: ndarray  # the background stratum that contains each focus
    stratum_density: ndarray  # that stratum's density at the focus
    offspring_density: ndarray
    offspring_candidate_count: int  # foci that can be offspring: all but each study's first
    study_count: int
    noise_prior: NoisePrior | None = None  # only in the paper's model


class State(NamedTuple):
    """A chain's state. Structs are immutable, so scalars that change are arrays of length 1."""

    # As in `Model`.
    priors: Priors
    points: ndarray
    study_indices: ndarray
    stratum_indices: ndarray
    stratum_density: ndarray
    offspring_density: ndarray
    offspring_candidate_count: int
    sorted_points: SortedPoints  # with the studies' shifts subtracted
    # The first `component_count[0]` of `slots` are active. The others store proposals.
    component_count: ndarray
    slots: ndarray
    # Indexed by slot.
    weight: ndarray
    centre: ndarray  # μ, of the Dirichlet process's base measure
    base_cholesky: ndarray  # of Σ, or of σ² I in the paper's model
    dp_concentration: ndarray  # αₖ
    stick_weights: ndarray  # of the sub-clusters; the last is the remainder's
    atoms: ndarray  # whitened by `centre` and `base_cholesky`; the remainder's is 0
    mean: ndarray  # of the component, conditional on its sub-clusters
    covariance_cholesky: ndarray  # likewise
    neighbour_count: ndarray
    neighbour_indices: ndarray  # the foci at which the component's intensity is not negligible
    neighbour_intensity: ndarray
    # Indexed by focus.
    background_intensity: ndarray  # including the offspring term
    intensity: ndarray
    component_labels: ndarray  # a slot or BACKGROUND, as of the last `update_labels`
    atom_labels: ndarray
    # Global parameters.
    noise_sd: ndarray  # σ in the paper's model; otherwise 0
    offspring_weight: ndarray
    stratum_weights: ndarray
    study_groups: ndarray  # the group of each study
    group_count: ndarray
    group_shifts: ndarray
    shift_concentration: ndarray  # αₚ


def make_state(model: Model) -> State:
    """Return a state with no components, and all studies in one group with zero shift."""
    priors, focus_count = model.priors, len(model.points)
    slot_count = priors.max_components + _PROPOSAL_SLOT_COUNT
    fields = State(
        priors=priors,
        points=model.points.copy(),
        study_indices=model.study_indices,
        stratum_indices=model.stratum_indices,
        stratum_density=model.stratum_density,
        offspring_density=model.offspring_density,
        offspring_candidate_count=model.offspring_candidate_count,
        sorted_points=make_sorted_points(model.points),
        component_count=np.zeros(1, int),
        slots=np.arange(slot_count),
        weight=np.zeros(slot_count),
        centre=np.zeros((slot_count, 3)),
        base_cholesky=np.zeros((slot_count, 3, 3)),
        dp_concentration=np.zeros(slot_count),
        stick_weights=np.zeros((slot_count, priors.stick_count + 1)),
        atoms=np.zeros((slot_count, priors.stick_count + 1, 3)),
        mean=np.zeros((slot_count, 3)),
        covariance_cholesky=np.zeros((slot_count, 3, 3)),
        neighbour_count=np.zeros(slot_count, int),
        neighbour_indices=np.zeros((slot_count, focus_count), np.uint32),
        neighbour_intensity=np.zeros((slot_count, focus_count), np.float32),
        background_intensity=np.zeros(focus_count),
        intensity=np.zeros(focus_count),
        component_labels=np.zeros(focus_count, int),
        atom_labels=np.zeros(focus_count, int),
        noise_sd=np.full(1, float(model.noise_prior is not None)),
        offspring_weight=np.full(1, float(model.offspring_candidate_count > 0)),
        stratum_weights=priors.stratum_concentrations / priors.stratum_concentrations.sum(),
        study_groups=np.zeros(model.study_count, np.uint8),
        group_count=np.ones(1, int),
        group_shifts=np.zeros((min(model.study_count, MAX_GROUPS), 3)),
        shift_concentration=np.ones(1),
    )
    state = make_struct(fields)
    recompute_intensity(state)
    return state


def get_active_slots(state: State) -> ndarray:
    return state.slots[: state.component_count[0]]


@jit
def swap_slots(state: State, first: int, second: int) -> None:
    """Swap the entries of `state.slots` at two indices."""
    state.slots[first], state.slots[second] = state.slots[second], state.slots[first]


@jit
def compute_total_weight(state: State) -> float:
    """Sum the weights of the background, which is 1, and of the active components."""
    total = 1.0
    for k in range(state.component_count[0]):
        total += state.weight[state.slots[k]]
    return total


@jit
def evaluate_component_intensity(state: State, slot: int) -> None:
    """Cache a component's intensity at its neighbours, without changing `state.intensity`."""
    priors = state.priors
    state.neighbour_count[slot] = evaluate_intensity(
        state.sorted_points,
        state.weight[slot],
        state.centre[slot],
        state.base_cholesky[slot],
        state.stick_weights[slot],
        state.atoms[slot],
        priors.ndim,
        priors.within_fraction,
        priors.intensity_cutoff,
        state.neighbour_indices[slot],
        state.neighbour_intensity[slot],
    )


@jit
def add_component_intensity(state: State, slot: int) -> None:
    neighbours, values = state.neighbour_indices[slot], state.neighbour_intensity[slot]
    intensity = state.intensity
    for i in range(state.neighbour_count[slot]):
        intensity[neighbours[i]] += values[i]


@jit
def subtract_component_intensity(state: State, slot: int) -> None:
    neighbours, values = state.neighbour_indices[slot], state.neighbour_intensity[slot]
    intensity, background = state.intensity, state.background_intensity
    for i in range(state.neighbour_count[slot]):
        # Rounding error must not reduce the intensity below the background's.
        focus = neighbours[i]
        intensity[focus] = max(intensity[focus] - values[i], background[focus])


@jit
def recompute_intensity(state: State) -> None:
    """Recompute the unshifted points and every cached intensity from the parameters."""
    subtract_shifts(
        state.sorted_points,
        state.points,
        state.study_indices,
        state.study_groups,
        state.group_shifts,
    )
    background, intensity = state.background_intensity, state.intensity
    stratum_weights, stratum_indices = state.stratum_weights, state.stratum_indices
    stratum_density, offspring_density = state.stratum_density, state.offspring_density
    for i in range(len(intensity)):
        intensity[i] = background[i] = (
            stratum_weights[stratum_indices[i]] * stratum_density[i]
            + state.offspring_weight[0] * offspring_density[i]
        )
    for k in range(state.component_count[0]):
        evaluate_component_intensity(state, state.slots[k])
        add_component_intensity(state, state.slots[k])
