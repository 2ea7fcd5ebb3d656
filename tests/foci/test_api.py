"""End-to-end tests of `cluster_foci`."""

import os

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import bayespot
from bayespot.simulate import BRAIN_CENTRES, brain_foci
from tests.foci.datasets import sample_normal_clusters
from tests.shared_data import SHARED_DATA_DIRECTORY

EMOTION_PATH = SHARED_DATA_DIRECTORY / "emotion" / "emodb07.csv"


def compute_accuracy(result, true_labels):
    """Return the fraction of points in the cluster that is matched to their true label."""
    table = pd.crosstab(true_labels, result.labels)
    assert table.idxmax(axis=1).is_unique
    return table.max(axis=1).sum() / len(true_labels)


@pytest.mark.parametrize("seed", range(4))
def test_separated_clusters_are_recovered_in_any_unit(seed):
    rng = np.random.default_rng(seed)
    count, ndim, unit = rng.integers(1, 6), 2 + seed % 2, 10.0 ** rng.integers(-6, 6)
    centres = 9 * rng.permutation(np.argwhere(np.ones((3,) * ndim)))[:count]
    points, true_labels = sample_normal_clusters(centres, seed=seed)
    result = bayespot.cluster_foci((points + 500) * unit, rng=seed)
    assert result.converged and result.count == count == result.count_probabilities.argmax()
    assert compute_accuracy(result, true_labels) > 0.99
    estimated_centres = result.clusters[list("xyz"[:ndim])].to_numpy() / unit - 500
    assert cdist(centres, estimated_centres).min(axis=1).max() < 0.5
    np.testing.assert_allclose(result.clusters["spread_y"] / unit, 1, atol=0.3)
    assert result.study_groups.empty and result.studies is None


@pytest.mark.slow
def test_skewed_cluster_containing_narrow_clusters_is_recovered_with_study_shifts():
    rng = np.random.default_rng(1)
    points, true_labels = sample_normal_clusters(
        [(1, 1, 1), (2, 2, 2), (0, 0, 0)], cluster_size=150, sd=0.045
    )
    points[true_labels == 2] = rng.chisquare(4, (150, 3))
    studies = np.arange(450) % 30 + 100
    result = bayespot.cluster_foci(points + 0.3 * (studies >= 120)[:, None], studies, rng=0)
    assert result.count == 3 and compute_accuracy(result, true_labels) > 0.97
    assert result.study_groups.to_dict() == {study: 1 + (study >= 120) for study in range(100, 130)}
    np.testing.assert_allclose(result.group_shifts["shift_y"], [-0.1, 0.2], atol=0.02)
    # Centres are at the mean shift, and a new study may be in either group.
    assert cdist([(1.1, 1.1, 1.1)], result.clusters[["x", "y", "z"]]).min() < 0.03
    unshifted, midpoint, shifted = result.log_density([[1] * 3, [1.15] * 3, [1.3] * 3])
    assert unshifted - shifted == pytest.approx(np.log(2), abs=0.4) and midpoint < shifted - 2


@pytest.mark.slow
def test_curved_clusters_are_recovered():
    rng = np.random.default_rng(0)
    angles, true_labels = np.linspace(0, np.pi, 500), np.arange(500) % 2
    arc = np.c_[np.cos(angles), np.sin(angles)]
    points = np.where(true_labels[:, None], (1, 0.5) - arc, arc) + rng.normal(0, 0.06, (500, 2))
    assert compute_accuracy(bayespot.cluster_foci(points, rng=0), true_labels) > 0.98


def test_overlapping_clusters_are_not_merged():
    points, true_labels = sample_normal_clusters([(0, 0, 0), (2.2, 2.2, 2.2)], cluster_size=200)
    result = bayespot.cluster_foci(points, rng=0)
    assert result.count == 2 and compute_accuracy(result, true_labels) > 0.95
    assert 0.3 < result.probability.min() < 0.7


@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(np.round, id="rounded"),
        pytest.param(lambda points: points * (1e6, 1), id="different units"),
        pytest.param(lambda points: np.insert(points, 1, 7.0, axis=1), id="constant axis"),
        pytest.param(lambda points: np.r_[points[:-1], [[-99999] * 2]], id="missing-value code"),
    ],
)
def test_clusters_are_recovered_from_ill_conditioned_coordinates(transform):
    points, true_labels = sample_normal_clusters([(0, 0), (0, 8), (8, 4)], cluster_size=150)
    result = bayespot.cluster_foci(transform(points), rng=0)
    assert result.count == 3 and compute_accuracy(result, true_labels) > 0.99
    assert np.isfinite(result.probability).all()


def test_predictive_density_matches_true_density():
    centres = [(0, 0), (30, 10)]
    points, _ = sample_normal_clusters(centres, cluster_size=400, sd=3)
    result = bayespot.cluster_foci(points, rng=0)
    grid = np.mgrid[-20:50:0.5, -20:30:0.5].reshape(2, -1).T
    expected = sum(stats.multivariate_normal.pdf(grid, centre, 9) for centre in centres) / 2
    assert abs(np.exp(result.log_density(grid)) - expected).sum() * 0.5**2 < 0.15
    assert -np.inf < result.log_density([1e6, 0])[0] < -1000
    np.testing.assert_allclose(result.clusters["area"], np.pi * 5.99 * 9, rtol=0.2)


def test_brain_clusters_are_recovered_and_named():
    foci = brain_foci(rng=3)
    result = bayespot.cluster_foci(foci, rng=0)
    clusters = result.clusters
    assert result.converged and result.count == 4 and compute_accuracy(result, foci["truth"]) > 0.93
    assert cdist(BRAIN_CENTRES, clusters[["x", "y", "z"]]).min(axis=1).max() < 2.5
    assert {"Amygdala_L", "Amygdala_R"} < set(clusters["anatomy"])
    grid = np.mgrid[-110:111:5, -140:111:5, -100:121:5].reshape(3, -1).T
    assert np.exp(result.log_density(grid)).sum() * 5**3 == pytest.approx(1, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("study_count", [3, 40, 150])
def test_uniform_foci_have_no_cluster(study_count):
    result = bayespot.cluster_foci(brain_foci(study_count, clustered=0, rng=study_count), rng=0)
    assert result.count == 0 and not result.labels.any() and result.count_probabilities[0] > 0.6


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_within_study_clustering_is_not_reported_as_a_cluster(seed):
    rng, peaks = np.random.default_rng(seed), brain_foci(60, 5, clustered=0, rng=seed)
    foci = peaks.loc[peaks.index.repeat(rng.geometric(0.4, len(peaks)))].copy()
    foci[["x", "y", "z"]] += rng.normal(0, 5, (len(foci), 3))
    result = bayespot.cluster_foci(foci, rng=0)
    assert result.count == 0 and result.summary["echo_share"] == pytest.approx(0.6, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("sd", "cluster_size"), [(2, 40), (7, 110)])
def test_cluster_is_reported_only_if_it_spans_several_studies(sd, cluster_size):
    background = brain_foci(40, clustered=0, rng=sd)
    points, _ = sample_normal_clusters([(30, -40, 30)], cluster_size, sd)
    cluster = pd.DataFrame(points, columns=list("xyz"))
    several_studies = np.resize(background["study"].unique(), cluster_size)
    for studies, expected_count in (("one", 0), (several_studies, 1)):
        foci = pd.concat([background, cluster.assign(study=studies, space="MNI")])
        assert bayespot.cluster_foci(foci, rng=0).count == expected_count


def test_duplicate_rows_are_fitted_once_and_all_labelled():
    foci = brain_foci(20, rng=0).drop_duplicates(["x", "y", "z", "study"])
    original, duplicated = (bayespot.cluster_foci(pd.concat([foci] * n), rng=0) for n in (1, 2))
    assert original.to_datatree()["posterior"].identical(duplicated.to_datatree()["posterior"])
    np.testing.assert_array_equal(duplicated.labels, np.tile(original.labels, 2))
    assert duplicated.summary["input"]["repeats"] == len(foci)


@pytest.mark.slow
def test_result_depends_on_seed_and_not_on_thread_count(monkeypatch):
    foci, trees = brain_foci(12, rng=0), []
    for thread_count, seed in ((1, 7), (4, 7), (4, 8)):
        monkeypatch.setattr(os, "cpu_count", lambda thread_count=thread_count: thread_count)
        trees.append(bayespot.cluster_foci(foci, rng=seed).to_datatree())
    assert trees[0].identical(trees[1])
    assert not trees[0]["sample_stats"].equals(trees[2]["sample_stats"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("points", "options"),
    [
        ([[0, 0, 0]], {"space": "mni"}),
        ([[0, 0, 0], [190, -190, 190]], {"space": "mni", "study": ["a", "a"]}),
        ([[0, 0], [1, 0], [0, 1]], {"study": [1, 2, 3], "chains": 1}),
        ([[x, 2 * x] for x in range(30)], {}),
    ],
)
def test_minimal_and_degenerate_inputs_are_fitted_and_saved(points, options, tmp_path):
    result = bayespot.cluster_foci(points, rng=0, **options)
    assert len(result.labels) == len(points) and result.count <= 1
    assert repr(bayespot.load(result.save(tmp_path))) == repr(result)


@pytest.mark.skipif(not EMOTION_PATH.exists(), reason="the emotion data set is not available")
@pytest.mark.slow
def test_emotion_data_has_clusters_in_both_amygdalae():
    result = bayespot.cluster_foci(EMOTION_PATH, space="mni", rng=0)
    assert result.converged and len(result.labels) == 2478
    assert cdist(BRAIN_CENTRES[:2], result.clusters[["x", "y", "z"]]).min(axis=1).max() < 4
