"""Recording a chain's state as a draw."""

import numpy as np
from numpy import float32, ndarray
from numpy.random import Generator

from bayespot.foci.clusters.filtering import ClusterRules, find_clusters
from bayespot.foci.model.draws import Draws, Snapshot
from bayespot.foci.model.posterior import compute_log_posterior
from bayespot.foci.model.state import State, get_active_slots
from bayespot.foci.sampling.moves.shifts import sample_new_study_shift
from bayespot.jit.compiler import jit

_MAX_SUBSAMPLE_SIZE = 4000  # foci whose labels are recorded, for Dahl's estimate


def record_draw(
    state: State, rules: ClusterRules, outcome_counts: ndarray, rng: Generator
) -> Draws:
    """Return one draw. `outcome_counts` are those of the sweeps since the previous draw."""
    lp, clusters, new_study_shift = _compute_derived_quantities(state, rules, rng)
    slot_clusters, cluster_count, single_study_cluster_count = clusters
    slots, group_count = get_active_slots(state), state.group_count[0]
    focus_count, group_shifts = len(state.points), state.group_shifts[:group_count]
    subsample_slots = state.component_labels[:: -(-focus_count // _MAX_SUBSAMPLE_SIZE)]
    snapshot = Snapshot(
        cluster_labels=slot_clusters[slots],
        weight=state.weight[slots].astype(float32),
        centre=state.centre[slots].astype(float32),
        base_cholesky=state.base_cholesky[slots].astype(float32),
        dp_concentration=state.dp_concentration[slots].astype(float32),
        stick_weights=state.stick_weights[slots].astype(float32),
        atoms=state.atoms[slots].astype(float32),
        mean=state.mean[slots].astype(float32),
        covariance_cholesky=state.covariance_cholesky[slots].astype(float32),
        stratum_weights=state.stratum_weights.copy(),
        study_groups=state.study_groups.copy(),
        group_shifts=group_shifts.copy(),
        mean_shift=np.bincount(state.study_groups) @ group_shifts / len(state.study_groups),
        new_study_shift=new_study_shift.copy(),
        # BACKGROUND is -1, so it indexes the appended 0.
        subsample_labels=np.append(slot_clusters, 0)[subsample_slots].astype(np.uint8),
    )
    total_weight, offspring_weight = 1 + state.weight[slots].sum(), state.offspring_weight[0]
    offspring_probability = offspring_weight / (offspring_weight + total_weight)
    return Draws(
        lp=lp,
        cluster_count=cluster_count,
        component_count=len(slots),
        single_study_cluster_count=single_study_cluster_count,
        background_fraction=1 / total_weight,
        offspring_fraction=offspring_probability * state.offspring_candidate_count / focus_count,
        group_count=group_count,
        snapshots=snapshot,
        outcome_counts=outcome_counts,
    )


@jit
def _compute_derived_quantities(state: State, rules: ClusterRules, rng: Generator) -> tuple:
    return (
        compute_log_posterior(state),
        find_clusters(state, rules),
        sample_new_study_shift(state, rng),
    )
