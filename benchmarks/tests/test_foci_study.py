import numpy as np
import pytest

from benchmarks.reproduce.foci_data import simulate_points
from benchmarks.reproduce.foci_scores import score_labels


def test_fragmented_cluster_loses_sensitivity_but_not_specificity():
    truth, labels = np.repeat([0, 1], 4), np.array([3, 3, 3, 1, 1, 1, 2, 0])
    scores = score_labels(labels, truth)
    assert [scores[f"sensitivity_{k}"] for k in (1, 2)] == [0.75, 0.5]
    assert [scores[f"specificity_{k}"] for k in (1, 2)] == [1, 0.75]
    assert scores["correct"] == 5 / 8 and scores["accuracy"] == (7 + 5) / 16


def test_known_shifts_are_subtracted_from_the_same_points():
    shifted, known = (simulate_points("skewed", 0, shifts_known) for shifts_known in (False, True))
    shifts = (shifted.points - known.points)[:, 0]
    assert shifts == pytest.approx(np.where(shifted.study % 2, 0.4, 0.1)) and known.study is None
    assert list(np.bincount(shifted.cluster)) == [150, 150, 200]
    assert set(np.bincount(shifted.study)) == {10}
