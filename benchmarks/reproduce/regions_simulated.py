"""Section 5 of Masotti et al.: a heart and a square, and images with no regions."""

import pandas as pd

from .regions_data import SETTINGS, make_true_labels, simulate_case
from .regions_figures import plot_average_memberships, plot_score_distributions
from .regions_methods import METHODS, SLOW_METHODS, allows_zero_regions, score_method
from .regions_scores import PIXEL_SCORES, summarise_scores

SEED_COUNT, EMPTY_SEED_COUNT, QUICK_SEED_COUNT = 100, 25, 2  # in each setting
SLOW_SEED_COUNT = 25  # for bayespot's slower variants
TRUE_COUNT = make_true_labels().max()
COUNT_OUTCOMES = ["correct_count", "too_few", "too_many"]
# Its wrong counts were all 1 or 3.
PUBLISHED = {
    "method": "BFSP-M, as published",
    "images": 400,
    **dict(zip(COUNT_OUTCOMES, (0.84, 0.09, 0.07), strict=True)),
    **dict(zip(PIXEL_SCORES, (0.841, 0.975, 0.842), strict=True)),
}


def run_study(study):
    rows = _score_methods(study, METHODS, SEED_COUNT, empty=False)
    columns = [*COUNT_OUTCOMES, "count", *PIXEL_SCORES]
    overall = pd.concat([summarise_scores(rows, "method", columns), pd.DataFrame([PUBLISHED])])
    study.write_table("regions_simulated", overall)
    study.write_table(
        "regions_simulated_by_setting", summarise_scores(rows, ["setting", "method"], columns)
    )
    study.write_figure("regions_figure_3", plot_score_distributions(rows))
    first = rows[rows["setting"] == 1]
    study.write_figure("regions_figure_4", plot_average_memberships(first, make_true_labels() > 0))

    rows = _score_methods(
        study, list(filter(allows_zero_regions, METHODS)), EMPTY_SEED_COUNT, empty=True
    )
    columns = ["correct_count", "count", "specificity"]
    study.write_table("regions_empty", summarise_scores(rows, "method", columns))
    study.write_table(
        "regions_empty_by_setting", summarise_scores(rows, ["setting", "method"], columns)
    )


def score_simulated_image(method, setting, seed, empty):
    return {"setting": setting, **score_method(method, simulate_case(setting, seed, empty), seed)}


def _score_methods(study, methods, seed_count, empty):
    arguments = [
        (method, setting, seed, empty)
        for setting in SETTINGS
        for seed in range(QUICK_SEED_COUNT if study.is_quick else seed_count)
        for method in methods
        if seed < SLOW_SEED_COUNT or method not in SLOW_METHODS
    ]
    rows = pd.DataFrame(study.map_cached(score_simulated_image, arguments))
    excess = rows["count"] - (0 if empty else TRUE_COUNT)
    return rows.assign(correct_count=excess == 0, too_few=excess < 0, too_many=excess > 0)
