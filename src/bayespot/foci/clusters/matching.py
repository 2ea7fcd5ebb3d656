"""Matching clusters across draws by the Hellinger affinity of their intensities."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.foci.clusters.dahl import find_least_squares_draw
from bayespot.foci.model.draws import Draws, Snapshot, stack_snapshots
from bayespot.jit.compiler import jit
from bayespot.mcmc.draws import select_evenly_spaced
from bayespot.mcmc.existence import EXISTENCE_THRESHOLD, RANKING_DECIMALS

ABSENT = -1  # the row of a cluster that has no match in a draw
_MIN_AFFINITY = 0.6  # of a match
# In the sum of two covariances. Beyond it, the affinity is less than _MIN_AFFINITY.
_MAX_SQUARED_DISTANCE = -4 * math.log(_MIN_AFFINITY)
_MAX_SEARCH_DRAWS = 400  # on which candidates are refined and ranked
_SEED_DRAW_COUNT = 24  # that supply candidates, in addition to Dahl's
_DUPLICATE_AFFINITY = 0.9  # above which a cluster is already a candidate
_REFINEMENT_COUNT = 6
_MIN_MEAN_AFFINITY = 0.3  # over the draws, for a candidate to be assigned
_MIN_CANDIDATE_EXISTENCE = _MIN_MEAN_AFFINITY / 2  # for it to remain a candidate


class Moments(NamedTuple):
    """The moments of clusters, one in each row, in fitted units and at the studies' mean shift."""

    weight_fraction: ndarray
    mean: ndarray
    covariance: ndarray

    def select_rows(self, rows: ndarray) -> "Moments":
        return Moments(*(field[rows] for field in self))

    def append_rows(self, other: "Moments") -> "Moments":
        return Moments(*map(np.concatenate, zip(self, other, strict=True)))


class Matches(NamedTuple):
    moments: Moments  # a row for each cluster of each draw
    row_offsets: ndarray  # each draw's first row, followed by the row count
    rows: ndarray  # (draw, reported cluster): a row of `moments`, or ABSENT

    @property
    def existence(self) -> ndarray:
        return (self.rows != ABSENT).mean(axis=0)

    def gather_values(self, values: ndarray, fill_value: float) -> ndarray:
        """Index per-row `values` as (draw, reported cluster, ...), with `fill_value` if ABSENT."""
        return np.concatenate([values, np.full((1, *values.shape[1:]), fill_value)])[self.rows]


def match_clusters(draws: Draws) -> Matches:
    """Find the clusters that are present in at least half of the pooled `draws`.

    They are in descending order of existence, and then of weight.
    """
    matcher = _Matcher(draws)
    matches = matcher.assign_clusters(matcher.find_candidates(draws))
    fractions = matches.gather_values(matches.moments.weight_fraction, 0).mean(axis=0)
    order = np.lexsort((-fractions, -matches.existence.round(RANKING_DECIMALS)))
    return matches._replace(rows=matches.rows[:, order])


class _Matcher:
    def __init__(self, draws: Draws) -> None:
        self.row_offsets = np.r_[0, np.cumsum(draws.cluster_count)]
        self.moments = _compute_cluster_moments(draws, self.row_offsets)
        self.is_unassigned = np.ones(self.row_offsets[-1], bool)
        self.search_draws = select_evenly_spaced(len(draws.lp), _MAX_SEARCH_DRAWS)

    def find_candidates(self, draws: Draws) -> Moments:
        """Return the distinct clusters of Dahl's draw and of evenly spaced draws."""
        candidates = self.moments.select_rows(np.arange(0))
        labels = stack_snapshots(
            draws.snapshots[self.search_draws], lambda draw: draw.subsample_labels
        )
        dahl_draw = self.search_draws[find_least_squares_draw(labels)]
        for draw in (dahl_draw, *select_evenly_spaced(len(draws.lp), _SEED_DRAW_COUNT)):
            matches, affinities = self._match_candidates(candidates, np.array([draw]))
            rows = np.arange(self.row_offsets[draw], self.row_offsets[draw + 1])
            new_rows = np.setdiff1d(rows, matches.rows[affinities > _DUPLICATE_AFFINITY])
            new_candidates = self._refine_candidates(self.moments.select_rows(new_rows))
            candidates = candidates.append_rows(new_candidates)
        return candidates

    def assign_clusters(self, candidates: Moments) -> Matches:
        """Assign clusters to `candidates` greedily, in descending order of mean affinity.

        A candidate that loses a match is refined on the unassigned clusters. Simultaneous
        assignment would depend on the candidates' initial values.
        """
        all_draws = np.arange(len(self.row_offsets) - 1)
        assigned_columns = [np.empty((len(all_draws), 0), int)]
        matches, affinities = self._match_candidates(candidates, self.search_draws)
        rows, scores = matches.rows, affinities.mean(axis=0)
        while len(scores) and scores.max() > _MIN_MEAN_AFFINITY:
            best_index = scores.argmax()
            best_candidate = candidates.select_rows(np.array([best_index]))
            best_rows = self._match_candidates(best_candidate, all_draws)[0].rows
            if (best_rows != ABSENT).mean() >= EXISTENCE_THRESHOLD:
                assigned_columns.append(best_rows)
                self.is_unassigned[best_rows[best_rows != ABSENT]] = False
            is_pending = np.arange(len(scores)) != best_index
            has_lost_match = ((rows != ABSENT) & ~self.is_unassigned[rows]).any(axis=0)
            is_unchanged = is_pending & ~has_lost_match
            refined = self._refine_candidates(candidates.select_rows(is_pending & has_lost_match))
            matches, affinities = self._match_candidates(refined, self.search_draws)
            candidates = candidates.select_rows(is_unchanged).append_rows(refined)
            rows = np.c_[rows[:, is_unchanged], matches.rows]
            scores = np.r_[scores[is_unchanged], affinities.mean(axis=0)]
        return Matches(self.moments, self.row_offsets, np.hstack(assigned_columns))

    def _match_candidates(
        self, candidates: Moments, draw_indices: ndarray
    ) -> tuple[Matches, ndarray]:
        rows, affinities = _find_best_rows(
            self.moments, self.row_offsets, draw_indices, self.is_unassigned, candidates
        )
        return Matches(self.moments, self.row_offsets, rows), affinities

    def _refine_candidates(self, candidates: Moments) -> Moments:
        """Repeatedly replace each candidate with the mean of its matches."""
        for _ in range(_REFINEMENT_COUNT):
            matches, _ = self._match_candidates(candidates, self.search_draws)
            candidates = _average_matches(matches, _MIN_CANDIDATE_EXISTENCE)
        return candidates


def _compute_cluster_moments(draws: Draws, row_offsets: ndarray) -> Moments:
    """Combine the moments of each cluster's components."""
    labels = np.concatenate([snapshot.cluster_labels for snapshot in draws.snapshots])
    is_in_cluster = labels > 0

    def concatenate_field(get_field: Callable[[Snapshot], ndarray]) -> ndarray:
        return np.concatenate([get_field(snapshot) for snapshot in draws.snapshots])[is_in_cluster]

    draw_indices = np.repeat(np.arange(len(draws.lp)), draws.component_count)[is_in_cluster]
    rows = row_offsets[draw_indices] + labels[is_in_cluster] - 1
    fractions = (
        concatenate_field(lambda draw: draw.weight) * draws.background_fraction[draw_indices]
    )
    cluster_fractions = np.bincount(rows, fractions, row_offsets[-1])

    def average_by_cluster(values: ndarray) -> ndarray:
        averages = np.zeros((len(cluster_fractions), *values.shape[1:]))
        np.add.at(averages, rows, (values.T * fractions / cluster_fractions[rows]).T)
        return averages

    mean_shifts = stack_snapshots(draws.snapshots, lambda draw: draw.mean_shift)
    means = concatenate_field(lambda draw: draw.mean) + mean_shifts[draw_indices]
    choleskys = concatenate_field(lambda draw: draw.covariance_cholesky).astype(float)
    cluster_means = average_by_cluster(means)
    offsets = means - cluster_means[rows]
    second_moments = choleskys @ choleskys.mT + offsets[:, None] * offsets[..., None]
    return Moments(cluster_fractions, cluster_means, average_by_cluster(second_moments))


def _average_matches(matches: Matches, min_existence: float) -> Moments:
    """Return the mean moments of each candidate whose existence is at least `min_existence`."""
    rows = matches.rows[:, matches.existence >= min_existence]
    weights = (rows != ABSENT) / (rows != ABSENT).sum(axis=0)
    means = (np.einsum("dk,dk...->k...", weights, field[rows]) for field in matches.moments)
    return Moments(*map(np.ascontiguousarray, means))


@jit
def _find_best_rows(
    moments: Moments,
    row_offsets: ndarray,
    draw_indices: ndarray,
    is_unassigned: ndarray,
    candidates: Moments,
) -> tuple[ndarray, ndarray]:
    """Return the best unassigned row and its affinity, or ABSENT and 0, by (draw, candidate)."""
    candidate_count = len(candidates.weight_fraction)
    rows = np.zeros((len(draw_indices), candidate_count), np.int64)
    affinities = np.zeros((len(draw_indices), candidate_count))
    means, covariances = moments.mean, moments.covariance
    candidate_means, candidate_covariances = candidates.mean, candidates.covariance
    for i, draw in enumerate(draw_indices):
        for k in range(candidate_count):
            rows[i, k] = ABSENT
            for row in range(row_offsets[draw], row_offsets[draw + 1]):
                is_eligible = is_unassigned[row]
                for a in range(3):
                    variance = covariances[row, a, a] + candidate_covariances[k, a, a]
                    difference = means[row, a] - candidate_means[k, a]
                    is_eligible &= difference**2 < _MAX_SQUARED_DISTANCE * variance
                if is_eligible:
                    affinity = _compute_affinity(moments, row, candidates, k)
                    if affinity > max(affinities[i, k], _MIN_AFFINITY):
                        rows[i, k], affinities[i, k] = row, affinity
    return rows, affinities


@jit
def _compute_affinity(first: Moments, i: int, second: Moments, j: int) -> float:
    """Return the Hellinger affinity of two normal intensities, which is 1 if they are equal."""
    p, q = first.covariance, second.covariance
    x = first.mean[i, 0] - second.mean[j, 0]
    y = first.mean[i, 1] - second.mean[j, 1]
    z = first.mean[i, 2] - second.mean[j, 2]
    xx, yy, zz = p[i, 0, 0] + q[j, 0, 0], p[i, 1, 1] + q[j, 1, 1], p[i, 2, 2] + q[j, 2, 2]
    xy, xz, yz = p[i, 0, 1] + q[j, 0, 1], p[i, 0, 2] + q[j, 0, 2], p[i, 1, 2] + q[j, 1, 2]
    sum_determinant = _compute_symmetric_determinant(xx, xy, xz, yy, yz, zz)
    # The matrix determinant lemma gives the squared Mahalanobis distance.
    updated_determinant = _compute_symmetric_determinant(
        xx + x * x, xy + x * y, xz + x * z, yy + y * y, yz + y * z, zz + z * z
    )
    squared_distance = updated_determinant / sum_determinant - 1
    p_determinant = _compute_symmetric_determinant(
        p[i, 0, 0], p[i, 0, 1], p[i, 0, 2], p[i, 1, 1], p[i, 1, 2], p[i, 2, 2]
    )
    q_determinant = _compute_symmetric_determinant(
        q[j, 0, 0], q[j, 0, 1], q[j, 0, 2], q[j, 1, 1], q[j, 1, 2], q[j, 2, 2]
    )
    p_weight, q_weight = first.weight_fraction[i], second.weight_fraction[j]
    weight_term = 2 * math.sqrt(p_weight * q_weight) / (p_weight + q_weight)
    covariance_term = math.sqrt(8 * math.sqrt(p_determinant * q_determinant) / sum_determinant)
    return weight_term * covariance_term * math.exp(-squared_distance / 4)


@jit
def _compute_symmetric_determinant(
    xx: float, xy: float, xz: float, yy: float, yz: float, zz: float
) -> float:
    return xx * (yy * zz - yz * yz) - xy * (xy * zz - xz * yz) + xz * (xy * yz - xz * yy)
