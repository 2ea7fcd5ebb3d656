"""Coverage of lesions' 95% bands and size intervals. A missed lesion is not covered."""

import numpy as np
import pandas as pd
from scipy import ndimage

import bayespot
from bayespot.simulate import lesion_image, lesion_volume
from benchmarks.reproduce.regions_data import SETTINGS, make_true_labels, simulate_case
from benchmarks.study import run_silently

VOLUME_SIDE = 40  # mm
SPACINGS = ((1, 1, 1), (1, 1, 2.5))
STEP_HEIGHT = 2.5  # in sds of the smooth fields
FIRST_SEED, QUICK_IMAGE_COUNT = 1000, 2


def simulate_blurred_image(seed):
    return *lesion_image(56, 1 + seed % 2, seed), (1, 1)


def simulate_blurred_volume(seed):
    spacing, blur = SPACINGS[seed % 2], (0.6, 1.0, 1.4)[seed % 3]
    shape = tuple(int(VOLUME_SIDE / step) for step in spacing)
    return *lesion_volume(shape, spacing, 1, blur, seed), spacing


def make_step_edge_simulator(simulate_blurred):
    """Return a simulator of the same lesions with step edges, and an independent field in each."""

    def simulate_step_edges(seed):
        rng, (_, labels, spacing) = np.random.default_rng([seed, 1]), simulate_blurred(seed)
        image = STEP_HEIGHT * (labels > 0) + rng.normal(0, 0.5, labels.shape)
        for label in np.unique(labels):
            field = rng.standard_normal(labels.shape)
            field = ndimage.gaussian_filter(field, np.divide(1, spacing), mode="wrap")
            image += (labels == label) * field / field.std()
        return image, labels, spacing

    return simulate_step_edges


def simulate_heart_and_square(seed):
    return simulate_case(1 + seed % len(SETTINGS), seed).image, make_true_labels(), (1, 1)


# Each scenario's simulator, and the number of images for each model.
SCENARIOS = {
    "blurred": (simulate_blurred_image, {"soft": 100}),
    "step edge": (make_step_edge_simulator(simulate_blurred_image), {"soft": 100, "piecewise": 40}),
    "heart and square": (simulate_heart_and_square, {"soft": 100, "piecewise": 40}),
    "blurred, 3-D": (simulate_blurred_volume, {"soft": 48}),
    "step edge, 3-D": (
        make_step_edge_simulator(simulate_blurred_volume),
        {"soft": 96, "piecewise": 12},
    ),
}


def run_study(study):
    arguments = [
        (scenario, model, FIRST_SEED + index)
        for scenario, (_, counts) in SCENARIOS.items()
        for model, count in counts.items()
        for index in range(QUICK_IMAGE_COUNT if study.is_quick else count)
    ]
    rows = pd.DataFrame([row for rows in study.map_cached(score_image, arguments) for row in rows])
    rows.to_csv(study.output_directory / "coverage_by_lesion.csv", index=False)
    grouped = rows.drop(columns=["seed", "label"]).groupby(["scenario", "model"], sort=False)
    study.write_table("coverage", grouped.mean().assign(lesions=grouped.size()).reset_index())


def score_image(scenario, model, seed):
    image, labels, spacing = SCENARIOS[scenario][0](seed)
    result = run_silently(bayespot.find_regions, image, spacing=spacing, model=model, rng=seed)
    return [
        {"scenario": scenario, "model": model, "seed": seed, "label": label}
        | score_coverage(result, labels == label, np.prod(spacing))
        for label in range(1, labels.max() + 1)
    ]


def score_coverage(result, truth, voxel_size):
    """Score the region that overlaps the truth most."""
    overlaps = np.bincount(result.labels[truth], minlength=2)[1:]
    if not overlaps.any():
        return {"found": False, "band_covers": False, "size_covers": False}
    region, size = result.regions[overlaps.argmax()], truth.sum() * voxel_size
    band, (low, high) = region.outer & ~region.inner, region.size_interval
    outside_band = (region.inner & ~truth) | (truth & ~region.outer)
    inner_edge, outer_edge = (side & ndimage.binary_dilation(~side) for side in (truth, ~truth))
    return {
        "found": True,
        "band_covers": not outside_band.any(),
        "size_covers": low <= size <= high,
        "outline_in_band": 1 - outside_band[inner_edge | outer_edge].mean(),
        "band_over_size": band.sum() / truth.sum(),
        "size_error": region.size / size - 1,
    }
