"""Changes to the state that only start a chain. They do not leave the posterior invariant."""

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.foci.model.component import sample_subclusters, set_moments
from bayespot.foci.model.state import State, recompute_intensity


def initialise_single_component(state: State, rng: Generator) -> None:
    """Add one component that spans all the foci, for the paper's model.

    With no component, σ² would be drawn from its vague prior.
    """
    points = state.points
    state.noise_sd[0], state.component_count[0] = points.std(axis=0).max(), 1
    sample_subclusters(state, 0, rng)
    set_moments(state, 0, float(len(points)), points.mean(axis=0), np.eye(3))
    recompute_intensity(state)


def jitter_points(state: State, points: ndarray, jitter_sd: float, rng: Generator) -> None:
    """Set `state.points` to `points` plus normal noise."""
    noise = rng.standard_normal(points.shape) * (np.arange(3) < state.priors.ndim)
    state.points[:] = points + jitter_sd * noise


def separate_study_groups(state: State) -> None:
    """Assign each study to a separate group, up to the maximum number of groups.

    The sampler merges groups more easily than it splits them.
    """
    max_groups = len(state.group_shifts)
    state.group_shifts[:] = state.group_shifts[state.study_groups[:max_groups]]
    state.study_groups[:] = np.arange(len(state.study_groups)) % max_groups
    state.group_count[0] = max_groups
