"""What is recorded of a chain's state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

# The move axis of `Draws.outcome_counts`. These names are saved in `sample_stats`.
MOVE_NAMES = (
    "birth_death",
    "split_merge",
    "subclusters",
    # Gibbs steps that are rejected only if the draw is outside the prior's bounds.
    "component_base",
    "new_group",
    "group_shift",
    "translation",
)
BIRTH_DEATH = MOVE_NAMES.index("birth_death")
SPLIT_MERGE = MOVE_NAMES.index("split_merge")
SUBCLUSTERS = MOVE_NAMES.index("subclusters")
COMPONENT_BASE = MOVE_NAMES.index("component_base")
NEW_GROUP = MOVE_NAMES.index("new_group")
GROUP_SHIFT = MOVE_NAMES.index("group_shift")
TRANSLATION = MOVE_NAMES.index("translation")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One draw's parameters, whose lengths vary between draws. `State` describes most of them."""

    cluster_labels: ndarray  # of each component, from 1; 0 if it is in no cluster
    weight: ndarray
    centre: ndarray
    base_cholesky: ndarray
    dp_concentration: ndarray
    stick_weights: ndarray
    atoms: ndarray
    mean: ndarray
    covariance_cholesky: ndarray
    stratum_weights: ndarray
    study_groups: ndarray
    group_shifts: ndarray
    mean_shift: ndarray  # over the studies
    new_study_shift: ndarray  # a posterior predictive draw
    subsample_labels: ndarray  # the clusters of evenly spaced foci, for Dahl's estimate


class Draws(NamedTuple):
    """One draw, or arrays of draws with leading axes (draw) or (chain, draw)."""

    lp: Any  # the log posterior
    cluster_count: Any
    component_count: Any
    single_study_cluster_count: Any  # excluded from `cluster_count`
    background_fraction: Any  # of the foci that are not offspring
    offspring_fraction: Any  # of all foci
    group_count: Any
    snapshots: Any
    outcome_counts: Any  # (move, outcome), of the sweeps since the previous draw


def stack_snapshots(snapshots: ndarray, get_field: Callable[[Snapshot], ndarray]) -> ndarray:
    """Stack one field of `snapshots`, padded with zeros to a common length of at least 1."""
    arrays = [get_field(snapshot) for snapshot in snapshots]
    length = max(*map(len, arrays), 1)
    stacked = np.zeros((len(arrays), length, *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked
