"""A detection map in PI-CAI's convention, in which each connected component is one lesion."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy import ndarray
from scipy import ndimage

from bayespot.errors import InputError

CONNECTIVITY = np.ones((3, 3, 3), bool)


def build_detection_map(labels: ndarray, confidences: Sequence[float], values: ndarray) -> ndarray:
    """Return each lesion as one isolated, 26-connected component filled with its confidence.

    `labels` is i + 1 in lesion i. Where two lesions touch, the less confident one loses voxels,
    unless it would lose all of them. Of a lesion's components, the one with the greatest sum of
    `values` is kept. Confidences are clipped to 0–1, and a lesion of confidence 0 is background.
    """
    scores = np.asarray(confidences, float)
    if labels.ndim != 3 or labels.shape != values.shape:
        raise InputError(
            f"A detection map needs 3-D labels and values of the same shape, not {labels.shape} "
            f"and {values.shape}."
        )
    assignment = _VoxelAssignment(labels, values)
    if max(assignment.boxes, default=0) > len(scores) or np.isnan(scores).any():
        raise InputError(f"A detection map needs a confidence for each lesion, not {confidences}.")
    ranked_labels = sorted(
        (label for label in assignment.boxes if scores[label - 1] > 0),
        key=lambda label: -scores[label - 1],
    )
    for label in ranked_labels:
        if not assignment.assign_isolated_component(label):
            assignment.shrink_neighbours(label)
    detections = np.zeros(labels.shape, np.float32)
    for label in ranked_labels:
        box = assignment.boxes[label]
        detections[box][assignment.output_labels[box] == label] = min(scores[label - 1], 1)
    return detections


class _VoxelAssignment:
    """The voxels assigned to each lesion. Every operation is confined to a lesion's box."""

    def __init__(self, labels: ndarray, values: ndarray) -> None:
        self.input_labels, self.values = labels, values
        self.output_labels = np.zeros(labels.shape, labels.dtype)
        self.boxes = {  # bounding boxes, padded by one voxel to include adjacent lesions
            label: tuple(slice(max(extent.start - 1, 0), extent.stop + 1) for extent in box)
            for label, box in enumerate(ndimage.find_objects(labels), 1)
            if box is not None
        }

    def assign_isolated_component(self, label: int) -> bool:
        """Assign the lesion's best component that touches no other. Return False if it has none."""
        box = self.boxes[label]
        output = self.output_labels[box]
        output[output == label] = 0
        is_available = (self.input_labels[box] == label) & ~_dilate_mask(output > 0)
        if is_available.any():
            output[self._select_best_component(is_available, box)] = label
        return bool(is_available.any())

    def shrink_neighbours(self, label: int) -> None:
        """Shrink the adjacent lesions until this one fits, unless one of them would be empty."""
        output = self.output_labels[self.boxes[label]]
        for candidate in self._generate_candidate_masks(label):
            neighbours = np.setdiff1d(output[_dilate_mask(candidate)], 0).tolist()
            boxes = [self.boxes[affected_label] for affected_label in (label, *neighbours)]
            snapshots = [self.output_labels[box].copy() for box in boxes]
            output[candidate] = label
            if all(self.assign_isolated_component(neighbour) for neighbour in neighbours):
                self.assign_isolated_component(label)  # more than `candidate` may be available
                return
            for box, snapshot in zip(boxes, snapshots, strict=True):
                self.output_labels[box] = snapshot

    def _generate_candidate_masks(self, label: int) -> Iterator[ndarray]:
        """Yield the lesion's best component, then each single voxel by descending value."""
        box = self.boxes[label]
        lesion_mask = self.input_labels[box] == label
        yield self._select_best_component(lesion_mask, box)
        order = np.argsort(-self.values[box][lesion_mask].astype(float))
        for index in np.flatnonzero(lesion_mask)[order]:
            candidate = np.zeros(lesion_mask.shape, bool)
            candidate.flat[index] = True
            yield candidate

    def _select_best_component(self, mask: ndarray, box: tuple[slice, ...]) -> ndarray:
        """Return the connected component of `mask` with the greatest sum of `values`."""
        components, _ = ndimage.label(mask, CONNECTIVITY)
        sums = np.bincount(components[mask], np.nan_to_num(self.values[box][mask]))
        return components == sums[1:].argmax() + 1


def _dilate_mask(mask: ndarray) -> ndarray:
    return ndimage.maximum_filter(mask, footprint=CONNECTIVITY, mode="constant")
