import nibabel
import numpy as np
import picai_eval
import pytest
import xarray

from bayespot import InputError
from bayespot.cohort.scoring import (
    CaseScores,
    Detection,
    DetectionMetrics,
    compute_detection_metrics,
    read_truth,
    score_case,
)
from bayespot.io.images.dispatch import load_source
from bayespot.regions.summary.detection_map import build_detection_map

MISS = Detection(is_lesion=1, confidence=0, iou=0)
FALSE_POSITIVE = Detection(is_lesion=0, confidence=0.5, iou=0)


def score_labels(labels, truth, confidences, mask=None):
    dims = [f"axis_{axis}" for axis in range(labels.ndim)]
    mask = np.ones(labels.shape, bool) if mask is None else mask
    observed = xarray.Dataset({"inside": (dims, mask), "image": (dims, np.ones(labels.shape))})
    maps = xarray.Dataset({"labels": (dims, labels.astype(np.uint8))})
    tree = xarray.DataTree.from_dict({"maps": maps, "observed_data": observed})
    return score_case(tree, np.array(confidences), truth > 0)


def test_score_case_matches_lesions_and_counts_truth_outside_mask():
    labels, truth = np.zeros((2, 1, 100), int)
    truth[:, 0:10] = truth[:, 20:40] = truth[:, 50:70] = truth[:, 90:100] = 1
    labels[:, 0:1] = 1  # an IoU of exactly 0.1
    labels[:, 20:21] = 2  # an IoU of 0.05
    labels[:, 50:60], labels[:, 62:67] = 3, 4  # two regions on one lesion
    labels[:, 75:78] = 5
    scores = score_labels(labels, truth, confidences=[1] * 5, mask=np.arange(100)[None] < 80)
    assert (scores.dice, scores.sensitivity, scores.specificity) == pytest.approx(
        (34 / 80, 17 / 60, 27 / 30)
    )
    matching = scores.matching
    assert matching.region_outcomes == ["hit", "false positive", "hit", "extra", "false positive"]
    assert matching.region_ious == pytest.approx([0.1, 0, 0.5, np.nan, 0], nan_ok=True)
    assert (matching.lesion_count, matching.hit_count, matching.miss_count) == (4, 2, 2)
    assert matching.false_positive_count == 2


def test_score_case_without_regions_or_lesions_has_undefined_dice():
    scores = score_labels(np.zeros((4, 4)), np.zeros((4, 4)), confidences=[])
    assert np.isnan(scores.dice) and scores.specificity == 1
    assert scores.matching.region_outcomes == [] and scores.matching.detections == []


def test_score_case_omits_matching_for_scattered_points():
    scores = score_labels(np.array([1, 1, 0, 0]), np.array([1, 0, 1, 0]), confidences=[1])
    assert scores == CaseScores(dice=0.5, sensitivity=0.5, specificity=0.5, matching=None)


@pytest.mark.parametrize("seed", range(3))
def test_detection_metrics_equal_picai_eval_on_detection_maps(seed):
    rng = np.random.default_rng(seed)
    detections_by_case, detection_maps, truths = [], [], []
    for case_index in range(12):
        labels, truth = np.zeros((2, 12, 12, 4), np.uint8)
        for array, count in ((labels, 3), (truth, case_index % 3)):
            for label, (x, y) in enumerate(rng.integers(0, 8, (count, 2)), 1):
                array[x : x + 4, y : y + 4, 1:3] = label
        confidences = rng.uniform(0.05, 1, 3).astype(np.float32)
        detections_by_case.append(score_labels(labels, truth, confidences).matching.detections)
        detection_maps.append(build_detection_map(labels, confidences, np.ones(labels.shape)))
        truths.append(truth > 0)
    expected = picai_eval.evaluate(detection_maps, truths)
    metrics = compute_detection_metrics(detections_by_case)
    assert metrics.auroc == pytest.approx(expected.auroc)
    assert metrics.average_precision == pytest.approx(expected.AP) and expected.AP > 0
    assert metrics.froc["sensitivity"] == pytest.approx(expected.lesion_TPR[:-1])


def test_froc_keeps_last_point_when_no_lesion_is_missed():
    confident_hit = Detection(is_lesion=1, confidence=0.9, iou=1)
    uncertain_hit = Detection(is_lesion=1, confidence=0.1, iou=1)
    metrics = compute_detection_metrics([[confident_hit], [FALSE_POSITIVE], [uncertain_hit], []])
    assert metrics.froc == {
        "false_positives_per_case": [0, 0.25, 0.25],
        "sensitivity": [0.5, 0.5, 1],
    }
    assert metrics.auroc == 0.75


def test_detection_metrics_are_undefined_without_lesions():
    assert compute_detection_metrics([[FALSE_POSITIVE], []]) == DetectionMetrics(None, None, None)


def test_auroc_is_undefined_without_negative_cases():
    metrics = compute_detection_metrics([[MISS]])
    assert metrics.auroc is None and metrics.average_precision == 0


def resample_truth(directory, values, x_offset=0, slice_index=None):
    """Save `values` as a truth mask at `x_offset` mm, and read it onto a 40³ image."""
    image, _ = load_source(nibabel.Nifti1Image(np.ones((40, 40, 40)), np.eye(4)), "image")
    affine = nibabel.affines.from_matvec(np.eye(3), (x_offset, 0, 0))
    nibabel.Nifti1Image(values.astype(np.uint8), affine).to_filename(directory / "truth.nii")
    return read_truth(directory / "truth.nii", image, slice_index)


def test_read_truth_resamples_by_world_coordinates(tmp_path):
    truth = resample_truth(tmp_path, np.full((1, 1, 2), 3), x_offset=5, slice_index=1)
    assert np.argwhere(truth).tolist() == [[5, 0, 0]]


def test_read_truth_accepts_empty_mask(tmp_path):
    assert not resample_truth(tmp_path, np.zeros((2, 2, 2))).any()


def test_read_truth_rejects_mask_outside_image(tmp_path):
    with pytest.raises(InputError, match=r"truth\.nii.*truth mask.*overlap"):
        resample_truth(tmp_path, np.ones((2, 2, 2)), x_offset=100)


def test_read_truth_rejects_too_many_lesions(tmp_path):
    with pytest.raises(InputError, match="8,000 separate lesions"):
        resample_truth(tmp_path, (np.indices((40, 40, 40)) % 2).all(axis=0))
