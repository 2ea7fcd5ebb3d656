"""Which sets of merged components are clusters: those with enough foci, from several studies."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.foci.clusters.merging import RidgelineThresholds, merge_components
from bayespot.foci.model.state import BACKGROUND, State, compute_total_weight
from bayespot.jit.compiler import jit

_NO_STUDY = -1


class ClusterRules(NamedTuple):
    ridgeline_thresholds: RidgelineThresholds
    excludes_largest_study: bool  # from a cluster's log likelihood gain
    min_foci: int = 3
    min_log_likelihood_gain: float = 8.0  # nats


@jit
def find_clusters(state: State, rules: ClusterRules) -> tuple[ndarray, int, int]:
    """Return each slot's cluster, the cluster count, and the count of single-study clusters.

    Clusters are numbered from 1, and 0 is no cluster. Single-study clusters are not numbered. The
    state's labels must be up to date.
    """
    count, roots = state.component_count[0], merge_components(state, rules.ridgeline_thresholds)
    labels, study_indices = state.component_labels, state.study_indices
    study_count, slot_roots = len(state.study_groups), np.zeros(len(state.slots), np.int64)
    member_counts, study_sizes = np.zeros((count, study_count)), np.zeros(study_count)
    for k in range(count):
        slot_roots[state.slots[k]] = roots[k]
    for i in range(len(labels)):
        study_sizes[study_indices[i]] += 1
        if labels[i] != BACKGROUND:
            member_counts[slot_roots[labels[i]], study_indices[i]] += 1
    cluster_count = single_study_count = 0
    root_clusters, workspace = np.zeros(count, np.int64), np.zeros(len(labels))
    for root in range(count):
        size, largest_study = member_counts[root].sum(), member_counts[root].argmax()
        if size < rules.min_foci:
            continue
        largest_size = member_counts[root, largest_study]
        excluded_study, included_fraction, focus_count = _NO_STUDY, 1.0, float(len(labels))
        if rules.excludes_largest_study:
            excluded_study, included_fraction = largest_study, 1 - largest_size / size
            focus_count -= study_sizes[largest_study]
        weight_multiplier = min(included_fraction * len(labels) / max(focus_count, 1.0), 1.0)
        gain = _compute_log_likelihood_gain(
            state, roots, root, excluded_study, weight_multiplier, focus_count, workspace
        )
        # The gain is discounted, because a single-study cluster attracts other studies' isolated
        # foci through their shifts.
        if included_fraction * gain >= rules.min_log_likelihood_gain:
            root_clusters[root] = cluster_count = cluster_count + 1
        elif rules.excludes_largest_study and largest_size > max(size / 2, rules.min_foci):
            single_study_count += 1
    slot_clusters = np.zeros(len(state.slots), np.int64)
    for k in range(count):
        slot_clusters[state.slots[k]] = root_clusters[roots[k]]
    return slot_clusters, cluster_count, single_study_count


@jit
def _compute_log_likelihood_gain(
    state: State,
    roots: ndarray,
    root: int,
    excluded_study: int,
    weight_multiplier: float,
    focus_count: float,
    cluster_intensity: ndarray,
) -> float:
    """Return the log likelihood that a cluster adds, with its weight times `weight_multiplier`.

    The likelihood is that of the `focus_count` foci outside `excluded_study`. `cluster_intensity`
    is a workspace that is all zeros on entry and on return.
    """
    weight, gain, study_indices = 0.0, 0.0, state.study_indices
    intensity, background = state.intensity, state.background_intensity
    for k in range(len(roots)):
        if roots[k] == root:
            slot = state.slots[k]
            neighbours, values = state.neighbour_indices[slot], state.neighbour_intensity[slot]
            weight += state.weight[slot]
            for i in range(state.neighbour_count[slot]):
                cluster_intensity[neighbours[i]] += values[i]
    for k in range(len(roots)):
        if roots[k] == root:
            slot = state.slots[k]
            for i in state.neighbour_indices[slot, : state.neighbour_count[slot]]:
                if cluster_intensity[i] and study_indices[i] != excluded_study:
                    other_intensity = max(intensity[i] - cluster_intensity[i], background[i])
                    gain += math.log(1 + weight_multiplier * cluster_intensity[i] / other_intensity)
                cluster_intensity[i] = 0
    other_weight = compute_total_weight(state) + state.offspring_weight[0] - weight
    return gain - focus_count * math.log1p(weight_multiplier * weight / max(other_weight, 1.0))
