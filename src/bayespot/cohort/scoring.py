"""Scoring reported regions against truth masks. picai_eval matches lesions and computes curves."""

import io
import math
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy import ndimage
from xarray import DataTree

from bayespot.errors import InputError
from bayespot.io.images.dispatch import load_source
from bayespot.io.images.masks import resample_mask
from bayespot.io.images.reader import validate_slice
from bayespot.io.images.resampling import find_bounding_box, make_box_slices
from bayespot.io.images.source import Source, reshape_to_3d
from bayespot.io.results.cohort_schema import FrocRecord
from bayespot.regions.summary.detection_map import CONNECTIVITY, build_detection_map

MIN_IOU = 0.1  # the intersection over union at which a region hits a true lesion
MAX_LESIONS = 1000


class Detection(NamedTuple):
    """A hit, a miss or a false positive, in picai_eval's format. A miss is (1, 0, 0)."""

    is_lesion: int  # 1 for a true lesion, and 0 for a false positive
    confidence: float
    iou: float


@dataclass(frozen=True)
class LesionMatching:
    """The one-to-one matching of a case's reported regions with its true lesions."""

    detections: list[Detection]
    region_outcomes: list[str]  # "hit", "false positive", or "extra" on a lesion already hit
    region_ious: list[float]  # NaN for an extra region

    @property
    def lesion_count(self) -> int:
        return sum(detection.is_lesion for detection in self.detections)

    @property
    def hit_count(self) -> int:
        return self.region_outcomes.count("hit")

    @property
    def miss_count(self) -> int:
        return self.lesion_count - self.hit_count

    @property
    def false_positive_count(self) -> int:
        return len(self.detections) - self.lesion_count


@dataclass(frozen=True)
class CaseScores:
    """The voxelwise scores of one case, NaN where undefined, and its lesion matching."""

    dice: float
    sensitivity: float
    specificity: float  # among the analysed voxels
    matching: LesionMatching | None  # None for scattered points, which have no connectivity


@dataclass(frozen=True)
class DetectionMetrics:
    """The detection performance over a cohort. An undefined metric is None."""

    auroc: float | None  # over cases
    average_precision: float | None  # over lesions
    froc: FrocRecord | None


def read_truth(path: Path, image: Source, slice_index: int | None) -> ndarray:
    """Return the truth mask on the image's whole grid or slice, not clipped to the analysis mask.

    An empty truth mask is valid, and means that the case has no lesion.
    """
    source, _ = load_source(path, "truth mask")
    truth = resample_mask(source, image, "truth mask", may_be_empty=True)
    if slice_index is not None:
        truth = truth[:, :, validate_slice(image, slice_index), None]
    if image.points is None and truth.any():
        box = make_box_slices(*find_bounding_box(truth))
        _, lesion_count = ndimage.label(truth[box], CONNECTIVITY)
        if lesion_count > MAX_LESIONS:
            raise InputError(
                f"{source.name}: it has {lesion_count:,} separate lesions, which exceeds the "
                f"limit of {MAX_LESIONS:,}. Check that it is a mask."
            )
    return truth


def score_case(tree: DataTree, confidences: ndarray, truth: ndarray) -> CaseScores:
    """Score the regions in a result's `tree`, which have these `confidences`, against `truth`."""
    labels = tree["maps/labels"].data.reshape(truth.shape)
    image = tree["observed_data/image"].data.reshape(truth.shape)
    is_negative = tree["observed_data/inside"].data.reshape(truth.shape) & ~truth
    is_reported = labels > 0
    overlap_count = (is_reported & truth).sum()
    is_scattered = truth.ndim == 1
    return CaseScores(
        dice=_compute_ratio(2 * overlap_count, is_reported.sum() + truth.sum()),
        sensitivity=_compute_ratio(overlap_count, truth.sum()),
        specificity=_compute_ratio((is_negative & ~is_reported).sum(), is_negative.sum()),
        matching=None if is_scattered else _match_lesions(labels, truth, image, confidences),
    )


def compute_detection_metrics(detections_by_case: list[list[Detection]]) -> DetectionMetrics:
    has_lesion = [any(detection.is_lesion for detection in case) for case in detections_by_case]
    if not any(has_lesion):
        return DetectionMetrics(auroc=None, average_precision=None, froc=None)
    # picai_eval overwrites the point of the lowest threshold, which it assumes to be the misses'
    # confidence of 0. Including 0 preserves that point when no lesion is missed.
    confidences = [detection.confidence for case in detections_by_case for detection in case]
    thresholds = np.unique([0, *confidences])[::-1]
    metrics = _import_picai_eval().Metrics(
        dict(enumerate(detections_by_case)), thresholds=thresholds
    )
    return DetectionMetrics(
        auroc=None if all(has_lesion) else float(metrics.auroc),
        average_precision=float(metrics.AP) + 0.0,  # adding 0 turns −0 into 0
        froc={
            "false_positives_per_case": metrics.lesion_FPR[:-1].tolist(),
            "sensitivity": metrics.lesion_TPR[:-1].tolist(),
        },
    )


def _match_lesions(
    labels: ndarray, truth: ndarray, image: ndarray, confidences: ndarray
) -> LesionMatching:
    confidence_values = confidences.tolist()
    detections = []
    # picai_eval omits a region that overlaps a lesion which another region hits.
    region_outcomes = ["extra"] * len(confidences)
    region_ious = [math.nan] * len(confidences)
    for is_lesion, label, iou in _evaluate_labels(
        reshape_to_3d(labels), reshape_to_3d(truth), reshape_to_3d(image), confidence_values
    ):
        detections.append(Detection(is_lesion, confidence_values[label - 1] if label else 0.0, iou))
        if label:
            region_outcomes[label - 1] = "hit" if is_lesion else "false positive"
            region_ious[label - 1] = iou
    return LesionMatching(detections, region_outcomes, region_ious)


def _evaluate_labels(
    labels: ndarray, truth: ndarray, image: ndarray, confidences: list[float]
) -> list[tuple[int, int, float]]:
    """Return (is_lesion, region label, IoU) for each detection. The label of a miss is 0.

    picai_eval returns only the map's value for a region, so the map holds labels, not confidences.
    """
    foreground = truth | (labels > 0)
    if not foreground.any():
        return []
    box = make_box_slices(*find_bounding_box(foreground))
    label_map = labels[box] * (build_detection_map(labels[box], confidences, image[box]) > 0)
    picai_eval = _import_picai_eval()
    detections = picai_eval.eval.evaluate_case(label_map, truth[box], min_overlap=MIN_IOU)[0]
    return [(is_lesion, round(label), float(iou)) for is_lesion, label, iou in detections]


@cache
def _import_picai_eval() -> ModuleType:
    with redirect_stdout(io.StringIO()):  # it prints a banner on import
        import picai_eval
    return picai_eval


def _compute_ratio(numerator: int, denominator: int) -> float:
    return float(numerator / denominator) if denominator else math.nan
