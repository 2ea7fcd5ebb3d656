from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from benchmarks.calibrate import coverage, existence, foci_real, ranks, real_scans, seeds


@pytest.mark.parametrize(("sd", "is_uniform"), [(1, True), (0.6, False), (2, False)])
def test_ranks_are_uniform_only_if_posterior_sd_is_correct(sd, is_uniform):
    rng = np.random.default_rng(0)
    values = [ranks.compute_rank(rng.normal(), rng.normal(0, sd, 400), rng) for _ in range(400)]
    assert (ranks.compute_uniformity_p_value(np.array(values)) > 0.01) == is_uniform


def test_tied_counts_rank_uniformly():
    rng = np.random.default_rng(0)
    values = [ranks.compute_rank(rng.poisson(0.5), rng.poisson(0.5, 400), rng) for _ in range(400)]
    assert ranks.compute_uniformity_p_value(np.array(values)) > 0.01


def test_calibration_error_weights_bins_by_candidate_count():
    rows = pd.DataFrame({"existence": [0.25] * 4 + [1.0], "real": [1, 1, 0, 0, 1]})
    assert existence.compute_calibration_error(rows) == pytest.approx(0.25 * 4 / 5)


@pytest.mark.parametrize(("radius", "covers"), [(3, False), (5, True), (7, False)])
def test_a_band_covers_only_a_truth_between_its_edges(radius, covers):
    distance = np.hypot(*(np.indices((21, 21)) - 10))
    region = SimpleNamespace(
        inner=distance < 4, outer=distance < 6, size=78, size_interval=(50, 99)
    )
    result = SimpleNamespace(labels=(distance < 5).astype(int), regions=[region])
    values = coverage.score_coverage(result, distance < radius, 1)
    assert values["band_covers"] == values["size_covers"] == covers


def test_two_runs_agree_on_near_centres_in_any_order_and_on_nearly_equal_labels():
    first, near, far = (
        {"count": 2, "centres": centres}
        for centres in ([(0, 0, 0), (20, 0, 0)], [(24, 0, 0), (0, 4, 0)], [(0, 0, 0), (26, 0, 0)])
    )
    assert foci_real.is_same_result(first, near) and not foci_real.is_same_result(first, far)
    first, near, far = ({"count": 1, "voxels": np.arange(start, 100)} for start in (0, 5, 20))
    assert real_scans.is_same_result(first, near) and not real_scans.is_same_result(first, far)


@pytest.mark.parametrize(
    ("counts", "is_reproducible"),
    [([1] * 9 + [2], True), ([1] * 8 + [2] * 2, False), ([1, 2], False), ([1], False), ([], False)],
)
def test_case_is_reproducible_only_if_converged_runs_agree(counts, is_reproducible):
    runs = [{"converged": True, "count": count, "seconds": 1} for count in counts]
    runs += [{"converged": False, "count": 1, "seconds": 1}] * (seeds.SEED_COUNT - len(counts))
    tables = {}
    study = SimpleNamespace(
        is_quick=False, map_cached=lambda *_: runs, write_table=tables.__setitem__
    )
    seeds.compare_seeds(study, "scans", None, {"case": ()}, lambda a, b: a["count"] == b["count"])
    assert tables["scans_seeds"]["reproducible"].item() == is_reproducible
