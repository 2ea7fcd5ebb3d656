import nibabel
import numpy as np
import pytest
from scipy import ndimage

from bayespot.errors import InputError
from bayespot.io.images.reader import read_image
from bayespot.io.images.writer import write_map
from bayespot.regions.summary.detection_map import build_detection_map


@pytest.mark.parametrize(
    ("labels", "confidences", "values", "expected"),
    [
        pytest.param([1, 1, 2, 2], [0.5, 1], None, [0.5, 0, 1, 1], id="less confident shrinks"),
        pytest.param([1, 1, 2, 2], [0.5, 0.5], None, [0.5, 0.5, 0, 0.5], id="tie"),
        pytest.param([1, 1, 0, 1], [1], [0.2, np.nan, 0, 0.5], [0, 0, 0, 1], id="NaN counts as 0"),
        pytest.param([1, 1, 0, 1], [1], [0.3, 0.3, 0, 0.5], [1, 1, 0, 0], id="greatest sum"),
        pytest.param([1, 1, 1, 2], [1, 0.5], None, [1, 1, 0, 0.5], id="more confident shrinks"),
        pytest.param(
            [1, 1, 0, 1, 2, 2], [1, 0.5], None, [1, 1, 0, 0, 0.5, 0.5], id="discarded component"
        ),
        pytest.param([1, 0, 1, 2], [1, 0.5], [1, 0, 2, 1], [1, 0, 0, 0.5], id="second component"),
        pytest.param([1, 2], [0.5, 1], None, [0, 1], id="inseparable"),
        pytest.param([1, 2, 3, 3], [1, 0.5, 0.75], None, [1, 0, 0.75, 0.75], id="rollback"),
        pytest.param([2, 2, 3], [0.5, 1.01, 0], None, [1, 1, 0], id="confidence limits"),
        pytest.param([0, 0], [], None, [0, 0], id="no lesions"),
    ],
)
def test_voxel_assignment_along_one_axis(labels, confidences, values, expected):
    labels = np.reshape(labels, (-1, 1, 1))
    values = np.ones(labels.shape) if values is None else np.reshape(values, labels.shape)
    assert build_detection_map(labels, confidences, values).ravel().tolist() == expected


def test_confident_lesion_shrinks_to_preserve_small_neighbour():
    labels = np.array([[1, 1, 0], [2, 2, 0]])[..., None]
    detections = build_detection_map(labels, [1, 0.5], np.ones(labels.shape))
    assert detections[..., 0].tolist() == [[1, 1, 0], [0, 0, 0]]  # all four voxels are adjacent
    labels[0, 2] = 1
    detections = build_detection_map(labels, [1, 0.5], np.ones(labels.shape))
    assert detections[..., 0].tolist() == [[0, 0, 1], [0.5, 0, 0]]


def test_adjacent_fragmented_lesions_become_one_component_each():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        labels = np.zeros((12, 10, 6), np.uint8)
        for label in range(1, 7):
            corner = rng.integers(0, (9, 7, 4))
            labels[tuple(map(slice, corner, corner + rng.integers(1, 6, 3)))] = label
        labels[rng.random(labels.shape) < 0.3] = 0
        confidences = rng.uniform(0.1, 1, 6).astype(np.float32)
        detections = build_detection_map(labels, confidences, rng.random(labels.shape))
        is_detected = detections > 0
        detected_labels = labels[is_detected]
        assert detections.dtype == np.float32
        assert np.array_equal(detections[is_detected], np.r_[0, confidences][detected_labels])
        components, component_count = ndimage.label(is_detected, structure=np.ones((3, 3, 3)))
        pairs = set(zip(components[is_detected], detected_labels, strict=True))
        assert len(pairs) == component_count == len(set(detected_labels))
        assert set(detected_labels) == set(labels[labels > 0])


@pytest.mark.parametrize(
    ("shape", "confidences", "message"),
    [
        ((2, 2), [1], "needs 3-D labels"),
        ((2, 2, 2), [], "needs a confidence for each lesion"),
        ((2, 2, 2), [np.nan], "needs a confidence for each lesion"),
    ],
)
def test_invalid_arguments_are_rejected(shape, confidences, message):
    with pytest.raises(InputError, match=message):
        build_detection_map(np.ones(shape, int), confidences, np.ones(shape))


def test_picai_eval_scores_written_detection_map(tmp_path):
    from picai_eval import evaluate

    labels, truth = np.zeros((2, 30, 8, 6), np.uint8)
    labels[0:4, :4, :3], labels[4:9, :4, :3], labels[14:17, :4, :3] = 1, 2, 3
    truth[0:4, :4, :3] = truth[5:9, :4, :3] = truth[24:28, :4, :3] = 1
    image_path, truth_path = tmp_path / "softmax.nii.gz", tmp_path / "truth.nii.gz"
    nibabel.Nifti1Image(labels / 4, np.diag([0.5, 0.5, 3, 1])).to_filename(image_path)
    nibabel.Nifti1Image(truth, np.eye(4)).to_filename(truth_path)
    image = read_image(image_path)
    detections = build_detection_map(labels, [0.875, 0.5, 0.75], image.values)
    detection_path = write_map(image.grid, detections, tmp_path, "detection_map")
    metrics = evaluate([detection_path], [truth_path], num_parallel_calls=1)
    # Each entry is (is a true lesion, confidence, overlap).
    true_positives = [(1, 0.875, 1), (1, 0.5, 1)]
    false_negative, false_positive = (1, 0, 0), (0, 0.75, 0)
    expected = sorted([*true_positives, false_negative, false_positive])
    assert np.allclose(sorted(metrics.lesion_results[0]), expected)
    assert pytest.approx((1 + 2 / 3) / 3) == metrics.AP
