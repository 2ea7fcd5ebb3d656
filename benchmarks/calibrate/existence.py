"""Reliability of existence probabilities, over contrasts from undetectable to high.

Every candidate with an existence of at least `MIN_EXISTENCE` is scored, reported or not.
"""

from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import ndimage

import bayespot
from bayespot.foci.clusters import matching
from bayespot.mcmc import existence
from bayespot.regions.sampling import inference
from bayespot.simulate import BRAIN_CENTRES, brain_foci, lesion_image, lesion_volume
from benchmarks.reproduce.regions_data import SETTINGS, SIDE, simulate_case
from benchmarks.study import run_silently

FIRST_SEED, QUICK_DATA_SET_COUNT = 1000, 4
MIN_EXISTENCE, BIN_COUNT = 0.05, 10
MAX_CONTRAST = 4.0  # in sds of the background
MIN_IOU = 0.1  # as in PI-CAI
MAX_CLUSTERED_FRACTION = 0.3
MAX_CENTRE_DISTANCE = 10.0  # mm


def score_image_candidates(seed):
    """Up to two lesions, sharp or blurred, on smooth noise or on the paper's background."""
    rng = np.random.default_rng(seed)
    if seed % 2:
        background = simulate_case(rng.choice(list(SETTINGS)), seed, empty=True).image
    else:
        background = lesion_image(SIDE, 0, rng)[0]
    return _score_region_candidates(background, lesion_image(SIDE, rng.integers(3), rng)[1], rng)


def score_volume_candidates(seed):
    rng, grid = np.random.default_rng(seed), ((32, 32, 32), (1, 1, 1))
    background = lesion_volume(*grid, 0, rng=rng)[0]
    return _score_region_candidates(
        background, lesion_volume(*grid, rng.integers(3), rng=rng)[1], rng
    )


@contextmanager
def _lower_threshold():
    """Report every candidate down to `MIN_EXISTENCE`."""
    with ExitStack() as patches:
        for module in (existence, inference, matching):
            patches.enter_context(mock.patch.object(module, "EXISTENCE_THRESHOLD", MIN_EXISTENCE))
        yield


def _score_region_candidates(background, labels, rng):
    contrasts = np.r_[0, rng.uniform(0, MAX_CONTRAST * background.std(), labels.max())]
    image = background + ndimage.gaussian_filter(contrasts[labels], rng.uniform(0, 1))
    with _lower_threshold():
        result = run_silently(bayespot.find_regions, image, rng=rng)
    lesions = [labels == label for label in range(1, labels.max() + 1)]

    def is_true_positive(detected):
        return any(
            (detected & lesion).sum() >= MIN_IOU * (detected | lesion).sum() for lesion in lesions
        )

    return [
        (region.existence, is_true_positive(result.labels == label))
        for label, region in enumerate(result.regions, 1)
    ]


def score_cluster_candidates(seed):
    rng = np.random.default_rng(seed)
    foci = brain_foci(30, clustered=rng.uniform(0, MAX_CLUSTERED_FRACTION), rng=rng)
    with _lower_threshold():
        clusters = run_silently(bayespot.cluster_foci, foci, rng=rng).clusters
    offsets = clusters[list("xyz")].to_numpy()[:, None] - BRAIN_CENTRES
    real = np.linalg.norm(offsets, axis=2).min(axis=1) <= MAX_CENTRE_DISTANCE
    return list(zip(clusters["existence"], real, strict=True))


SCENARIOS = {
    "images": (score_image_candidates, 400),
    "volumes": (score_volume_candidates, 80),
    "foci": (score_cluster_candidates, 100),
}


def run_study(study):
    arguments = [
        (scenario, FIRST_SEED + index)
        for scenario, (_, count) in SCENARIOS.items()
        for index in range(QUICK_DATA_SET_COUNT if study.is_quick else count)
    ]
    rows = [row for rows in study.map_cached(score_data_set, arguments) for row in rows]
    rows = pd.DataFrame(rows, columns=["scenario", "seed", "existence", "real"])
    rows.to_csv(study.output_directory / "existence_by_candidate.csv", index=False)
    scenarios = dict(list(rows.groupby("scenario", sort=False)))
    table = [
        {
            "scenario": scenario,
            "subset": name,
            "candidates": len(subset),
            "error": compute_calibration_error(subset),
        }
        for scenario, scenario_rows in scenarios.items()
        for name, subset in (
            ("all", scenario_rows),
            (
                "reported",
                scenario_rows[scenario_rows["existence"] >= existence.EXISTENCE_THRESHOLD],
            ),
        )
    ]
    study.write_table("existence", pd.DataFrame(table))
    study.write_figure("existence", plot_reliability(scenarios))


def score_data_set(scenario, seed):
    return [(scenario, seed, *candidate) for candidate in SCENARIOS[scenario][0](seed)]


def bin_by_existence(rows):
    grouped = rows.groupby(np.minimum((rows["existence"] * BIN_COUNT).astype(int), BIN_COUNT - 1))
    return grouped[["existence", "real"]].mean().assign(candidates=grouped.size())


def compute_calibration_error(rows):
    bins = bin_by_existence(rows)
    return ((bins["existence"] - bins["real"]).abs() * bins["candidates"]).sum() / len(rows)


def plot_reliability(scenarios):
    figure = Figure(figsize=(3.4 * len(scenarios), 3.6), layout="constrained")
    panels = figure.subplots(1, len(scenarios), sharey=True, squeeze=False)[0]
    for panel, (scenario, rows) in zip(panels, scenarios.items(), strict=True):
        bins = bin_by_existence(rows)
        panel.plot([0, 1], [0, 1], color="0.7")
        panel.scatter(bins["existence"], bins["real"], 3 * bins["candidates"], alpha=0.7)
        title = f"{scenario.capitalize()}: error {compute_calibration_error(rows):.3f}"
        panel.set(title=title, xlabel="Existence", xlim=(-0.05, 1.05), ylim=(-0.05, 1.05))
    panels[0].set_ylabel("Fraction of true positives")
    return figure
