import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from benchmarks.reproduce import regions_competitors as competitors
from benchmarks.reproduce import regions_data as data
from benchmarks.reproduce.regions_methods import score_method
from benchmarks.reproduce.regions_scores import score_labels, summarise_scores


def make_two_boxes(noise):
    truth = np.zeros((30, 24), bool)
    truth[2:12, 3:12] = truth[17:27, 11:21] = True
    image = 2.0 * truth + noise * np.random.default_rng(0).normal(size=truth.shape)
    mask = np.ones_like(truth)
    mask[:, :2], image[:, :2] = False, 100
    return data.Case(image, truth, mask)


def test_scores_count_masked_truth_as_missed():
    labels = np.array([1, 1, 1, 0, 2, 0, 0, 0, 0])
    truth = np.array([0, 1, 1, 1, 0, 0, 0, 0, 1], bool)
    expected = {"sensitivity": 1 / 2, "specificity": 1 / 2, "dice": 1 / 2, "best_dice": 4 / 7}
    assert score_labels(labels, truth, np.arange(9) < 7) == pytest.approx(expected)
    assert score_labels(0 * labels, truth, np.arange(9) < 7)["best_dice"] == 0


def test_with_no_truth_there_is_only_specificity():
    scores = score_labels(np.array([1, 0, 0, 0]), np.zeros(4, bool), np.ones(4, bool))
    assert scores.pop("specificity") == 0.75 and np.isnan(list(scores.values())).all()


def test_summary_reports_median_time():
    rows = pd.DataFrame({"method": "a", "count": [2, 2, 5], "seconds": [60, 1, 2], "converged": 1})
    (row,) = summarise_scores(rows, "method", ["count"]).itertuples()
    assert (row.images, row.count, row.median_seconds) == (3, 3, 2)


@pytest.mark.parametrize("method", ["K-means", "two-stage CART"])
def test_a_competitor_finds_clean_boxes_within_the_mask(method):
    row = score_method(method, make_two_boxes(0.1), 0)
    assert (row["count"], row["dice"]) == (2, 1)


@pytest.mark.parametrize("method", competitors.COMPETITORS)
def test_a_competitor_finds_nothing_in_a_flat_image(method):
    case = make_two_boxes(0)
    assert score_method(method, case._replace(image=0 * case.image), 0)["count"] == 0


def test_cart_makes_no_split_that_explains_under_one_percent():
    mask, rows = np.ones((40, 40), bool), np.repeat(np.arange(40), 40)
    checkerboard = (-1.0) ** (rows + np.arange(1600))  # no straight cut explains any of it
    for step, expected in (0.18, 0), (0.22, 800):  # the explained fraction is (step / 2)²
        is_high = competitors.run_two_stage_cart(checkerboard + step * (rows < 20), mask, 0)
        assert is_high.sum() == expected


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["hidden Potts", "Potts, one variance"])
def test_potts_uses_neighbours_to_beat_k_means(variant):
    potts, k_means = (score_method(method, make_two_boxes(1), 0) for method in (variant, "K-means"))
    assert potts["dice"] > 0.93 and k_means["dice"] < 0.8


@pytest.mark.slow
def test_shared_variance_excludes_tails_of_noise_free_spot():
    image = np.exp(-((np.indices((40, 40)) - 20) ** 2).sum(axis=0) / 30)
    case = data.Case(image, image > 0.4, image > -1)
    separate, shared = (
        score_method(method, case, 0) for method in ("hidden Potts", "Potts, one variance")
    )
    assert shared["dice"] > 0.8 > separate["dice"]


@pytest.mark.slow
def test_the_pseudolikelihood_recovers_beta():
    rng, neighbours = np.random.default_rng(0), competitors.list_neighbours(np.ones((80, 80), bool))
    spins = np.r_[rng.choice([-1, 1], 6400), 0]
    for _ in range(200):
        competitors._update_spins(spins, neighbours, 0.25, rng.logistic(size=6400))
    assert competitors.sample_beta(spins, neighbours, rng) == pytest.approx(0.25, abs=0.04)


@pytest.mark.slow
def test_simulated_images_have_the_papers_moments():
    labels = data.make_true_labels()
    assert ndimage.label(labels, np.ones((3, 3)))[1] == 2
    images = np.array([data.simulate_case(4, seed).image for seed in range(200)])
    for label, mean in enumerate((0, 2, 4)):
        assert images[:, labels == label].mean() == pytest.approx(mean, abs=0.1)
        assert images[:, labels == label].var() == pytest.approx(1.5, abs=0.1)
    # Half a range apart, smoothness 0.5 gives exp(−0.5) and smoothness 1 gives 0.73.
    products = ((images - 2 * labels)[:, 1:] * (images - 2 * labels)[:, :-1]).mean(axis=0)
    for label, covariance in (0, 0.73), (1, np.exp(-0.5)):
        pairs = (labels[1:] == label) & (labels[:-1] == label)
        assert products[pairs].mean() == pytest.approx(covariance, abs=0.05)
