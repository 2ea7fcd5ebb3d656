"""The summarise stage: from draws to the result's tree, in the input's units."""

import numpy as np
from numpy import ndarray
from xarray import Dataset, DataTree

from bayespot.foci.clusters.dahl import find_least_squares_draw
from bayespot.foci.clusters.matching import ABSENT, Matches
from bayespot.foci.fit import FociFit
from bayespot.foci.model.domain import OUTER_STRATUM, Domain, make_brain_domain
from bayespot.foci.model.draws import MOVE_NAMES, Draws, stack_snapshots
from bayespot.foci.model.predictive import (
    Kernel,
    Mixture,
    average_mixture,
    make_common_shifts,
    make_kernel,
    stack_mixture,
    stack_study_shifts,
)
from bayespot.foci.preprocessing import PreprocessedFoci
from bayespot.foci.sampling.inference import FociInference
from bayespot.foci.settings import FociSettings
from bayespot.foci.summary.records import build_summary
from bayespot.foci.summary.serialisation import encode_domain, encode_mixture
from bayespot.io.results import foci_schema as schema
from bayespot.io.results.datatree import make_tree
from bayespot.io.results.encoding import build_sample_stats
from bayespot.io.tables.serialisation import encode_frame
from bayespot.mcmc.draws import pool_chains, select_evenly_spaced
from bayespot.mcmc.existence import EXISTENCE_THRESHOLD
from bayespot.mcmc.intervals import compute_interval
from bayespot.spatial.mni import SHAPE, convert_voxels_to_mni, load_brain_mask

# How many evenly spaced draws each summary uses.
_SAVED_DRAWS, _MEMBERSHIP_DRAWS, _MAP_DRAWS = 400, 200, 50


def summarise_fit(
    preprocessed: PreprocessedFoci, fit: FociFit, settings: FociSettings, seed: int
) -> DataTree:
    foci, domain, inference = preprocessed.inputs.foci, preprocessed.domain, fit.inference
    draws, matches, kernel = inference.draws, inference.matches, make_kernel(fit.model.priors)
    centres = matches.gather_values(domain.origin + domain.to_offsets(matches.moments.mean), np.nan)
    groups = {
        "posterior": _build_posterior(draws, matches, centres),
        "sample_stats": build_sample_stats(
            draws.lp, draws.outcome_counts, MOVE_NAMES, has_hmc=False
        ),
        "clusters": _build_clusters(domain, matches, centres),
        "membership": _build_membership(preprocessed, inference, kernel),
        "mixture": encode_mixture(_select_mixture(inference, _SAVED_DRAWS)[0], kernel),
        "domain": encode_domain(domain),
    }
    if foci.studies is not None:
        groups["studies"] = _build_studies(domain, pool_chains(draws))
    if foci.is_brain_space:
        groups["maps"] = _build_maps(domain, inference, kernel)
    groups["observed_data"] = encode_frame(foci.table)
    mean_centres = groups["clusters"]["centre"].to_numpy()
    return make_tree(groups, build_summary(preprocessed, fit, settings, seed, mean_centres))


def _build_posterior(draws: Draws, matches: Matches, centres: ndarray) -> Dataset:
    fractions = matches.gather_values(matches.moments.weight_fraction, 0)
    return schema.POSTERIOR.build_dataset(
        {
            "count": draws.cluster_count,
            "components": draws.component_count,
            "background_share": draws.background_fraction,
            "echo_share": draws.offspring_fraction,
            "study_groups": draws.group_count,
            "share": fractions.reshape(*draws.lp.shape, *fractions.shape[1:]),
            "centre": centres.reshape(*draws.lp.shape, *centres.shape[1:]),
        }
    )


def _build_clusters(domain: Domain, matches: Matches, centres: ndarray) -> Dataset:
    """Every variable but existence is conditional on the cluster's existing."""
    covariances = domain.to_offsets(domain.to_offsets(matches.moments.covariance).mT)
    return schema.CLUSTERS.build_dataset(
        {
            "existence": matches.existence,
            "share": np.nanmean(
                matches.gather_values(matches.moments.weight_fraction, np.nan), axis=0
            ),
            "centre": np.nanmean(centres, axis=0),
            "centre_interval": compute_interval(centres),
            "covariance": np.nanmean(matches.gather_values(covariances, np.nan), axis=0),
        }
    )


def _select_mixture(inference: FociInference, max_draws: int) -> tuple[Mixture, ndarray]:
    """Return evenly spaced draws as a mixture with the reported labels, and their snapshots."""
    matches, snapshots = inference.matches, inference.draws.snapshots.ravel()
    indices = select_evenly_spaced(len(snapshots), max_draws)
    row_labels = np.zeros(matches.row_offsets[-1] + 1, np.uint8)
    row_labels[matches.rows] = np.arange(1, matches.rows.shape[1] + 1)
    row_labels[ABSENT] = 0
    mixture = stack_mixture(snapshots[indices])
    rows = np.where(
        mixture.cluster_labels,
        matches.row_offsets[indices, None] + mixture.cluster_labels - 1,
        ABSENT,
    )
    return mixture._replace(cluster_labels=row_labels[rows]), snapshots[indices]


def _build_membership(
    preprocessed: PreprocessedFoci, inference: FociInference, kernel: Kernel
) -> Dataset:
    points, studies = preprocessed.points, preprocessed.study_indices
    mixture, snapshots = _select_mixture(inference, _MEMBERSHIP_DRAWS)
    shifts = stack_study_shifts(
        np.zeros(len(points), int) if studies is None else studies, snapshots
    )
    probabilities = average_mixture(
        mixture, kernel, preprocessed.domain, points, shifts, as_probabilities=True
    )
    labels = _assign_labels(probabilities, mixture)
    probability = np.minimum(probabilities[np.arange(len(labels)), labels], 1)
    return schema.MEMBERSHIP.build_dataset({"label": labels, "probability": probability})


def _build_studies(domain: Domain, pooled: Draws) -> Dataset:
    """Groups are numbered in descending order of size. Shifts are relative to the mean shift."""
    snapshots = pooled.snapshots[select_evenly_spaced(len(pooled.lp), _SAVED_DRAWS)]
    partitions = stack_snapshots(snapshots, lambda draw: draw.study_groups)
    partition = partitions[find_least_squares_draw(partitions + 1)]
    groups = np.argsort(np.argsort(-np.bincount(partition), kind="stable"))[partition] + 1
    shifts = domain.to_offsets(
        np.array([s.group_shifts[s.study_groups] - s.mean_shift for s in snapshots])
    )
    group_shifts = np.stack(
        [shifts[:, groups == group].mean(axis=1) for group in range(1, groups.max() + 1)], axis=1
    )
    return schema.STUDIES.build_dataset(
        {
            "group": groups,
            "shift": shifts.mean(axis=0),
            "group_shift": group_shifts.mean(axis=0),
            "group_shift_interval": compute_interval(group_shifts),
        }
    )


def _build_maps(domain: Domain, inference: FociInference, kernel: Kernel) -> Dataset:
    is_near_brain = make_brain_domain().stratum_map != OUTER_STRATUM
    points = domain.to_fitted(convert_voxels_to_mni(np.argwhere(is_near_brain)))
    mixture, snapshots = _select_mixture(inference, _MAP_DRAWS)
    shifts = make_common_shifts(points, stack_snapshots(snapshots, lambda draw: draw.mean_shift))
    densities = average_mixture(mixture, kernel, domain, points, shifts, as_probabilities=False)
    density, labels = np.zeros(SHAPE, np.float32), np.zeros(SHAPE, np.uint8)
    density[is_near_brain] = densities.sum(axis=1) / domain.scales.prod()
    labels[is_near_brain] = _assign_labels(densities, mixture) * load_brain_mask()[is_near_brain]
    return schema.MAPS.build_dataset({"density": density, "labels": labels})


def _assign_labels(weights: ndarray, mixture: Mixture) -> ndarray:
    """Return the most probable label of each row of (point, cluster) `weights`.

    It is conditional on the clusters' existing, so that an uncertain cluster keeps its foci.
    """
    existence = [
        (mixture.cluster_labels == k).any(axis=1).mean() for k in range(1, weights.shape[1])
    ]
    scores = weights / np.array([1, *np.maximum(existence, EXISTENCE_THRESHOLD)], weights.dtype)
    scores[:, 0] = weights.sum(axis=1) - scores[:, 1:].sum(axis=1)
    return scores.argmax(axis=1)
