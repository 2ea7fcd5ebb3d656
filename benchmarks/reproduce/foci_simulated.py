"""Ray et al., section 3: six settings with unknown shifts, and two with the shifts known."""

from functools import partial

import pandas as pd

from . import foci_competitors as methods
from .foci_data import CENTRES, VARIANCES, simulate_points
from .foci_scores import score_labels

DATA_SET_COUNT, QUICK_DATA_SET_COUNT = 100, 2
CASES = [(setting, False) for setting in VARIANCES] + [("normal", True), ("skewed", True)]
KEYS = ["shifts_known", "setting", "method"]

# Every figure in the text of section 3.2. The translation has lost its tables.
PUBLISHED_DPS, PUBLISHED_NORMAL, PUBLISHED_K_MEANS = (
    f"published: {name}" for name in ("mixture of DPs", "normal mixture", "K-means")
)
PUBLISHED = [
    (False, "small variances", PUBLISHED_DPS, {"remark": "accuracy over 0.9; drops in large4"}),
    (False, "small variances", PUBLISHED_K_MEANS, {"remark": "accuracy about 0.7"}),
    (False, "all", PUBLISHED_DPS, {"clusters": 3, "groups": 2, "remark": "7 to 8 hours a fit"}),
    (True, "normal", PUBLISHED_DPS, {"accuracy": 1.0}),
    (True, "normal", PUBLISHED_NORMAL, {"accuracy": 1.0}),
    (True, "normal", PUBLISHED_K_MEANS, {"accuracy": 0.8}),
    (True, "skewed", PUBLISHED_NORMAL, {"accuracy": 0.32}),
    (
        True,
        "skewed",
        PUBLISHED_DPS,
        {"sensitivity_1": 0.99, "sensitivity_2": 0.99, "sensitivity_3": 0.14}
        | {"specificity_1": 1.0, "specificity_2": 1.0, "specificity_3": 1.0},
    ),
]


def run_study(study):
    searches = study.map_cached(search_precisions, CASES)
    trials = [
        {"shifts_known": has_known_shifts, "setting": setting, **trial}
        | {"chosen": [trial["alpha"], trial["alpha_p"]] == search["precisions"]}
        for (setting, has_known_shifts), search in zip(CASES, searches, strict=True)
        for trial in search["dic"]
    ]
    study.write_table("foci_simulated_dic", pd.DataFrame(trials))
    arguments = [
        (*case, seed, search["precisions"])
        for case, search in zip(CASES, searches, strict=True)
        for seed in range(QUICK_DATA_SET_COUNT if study.is_quick else DATA_SET_COUNT)
    ]
    fits = pd.DataFrame(
        [row for rows in study.map_cached(compare_methods, arguments) for row in rows]
    )
    fits.to_csv(study.output_directory / "foci_simulated_fits.csv", index=False)
    table = summarise_fits(fits)
    for has_known_shifts, name in (
        (False, "foci_simulated"),
        (True, "foci_simulated_shifts_known"),
    ):
        rows = table[table["shifts_known"] == has_known_shifts].drop(columns="shifts_known")
        study.write_table(name, rows.dropna(axis=1, how="all"))


def search_precisions(setting, shifts_known):
    """Select the precisions once per setting, as in the paper, on a data set that is not scored."""
    data = simulate_points(setting, DATA_SET_COUNT, shifts_known)
    summary = methods.fit_bayespot(data.points, data.study, "paper", DATA_SET_COUNT).summary
    return {name: summary[name] for name in ("precisions", "dic")}


def compare_methods(setting, shifts_known, seed, precisions):
    points, study, truth = simulate_points(setting, seed, shifts_known)
    run_preset = partial(methods.run_bayespot, points, study, seed=seed)
    method_functions = {
        "default": partial(run_preset, "default"),
        "paper preset": partial(run_preset, "paper", precisions=precisions),
        "normal mixture": partial(run_preset, "normal"),
        "K-means, silhouette": partial(methods.run_k_means_by_silhouette, points, seed),
        "K-means, true count": partial(methods.run_k_means, points, seed, len(CENTRES)),
        "BayesianGaussianMixture": partial(methods.run_variational_mixture, points, seed),
        "HDBSCAN": partial(methods.run_hdbscan, points),
    }
    rows = []
    for method, function in method_functions.items():
        (labels, clusters, groups, converged), seconds = methods.measure_cpu_time(function)
        rows.append(
            dict(zip(KEYS, (shifts_known, setting, method), strict=True))
            | {"seed": seed, **score_labels(labels, truth), "clusters": clusters, "groups": groups}
            | {
                "correct_count": clusters == len(CENTRES),
                "converged": converged,
                "seconds": seconds,
            }
        )
    return rows


def summarise_fits(fits):
    """Return means over the data sets, but medians of the times and, as in the paper, counts."""
    grouped = fits.drop(columns="seed").set_index(KEYS).astype(float).groupby(KEYS, sort=False)
    table = grouped.mean().assign(**grouped[["clusters", "groups", "seconds"]].median())
    published = [dict(zip(KEYS, keys, strict=True)) | figures for *keys, figures in PUBLISHED]
    return pd.concat([table.reset_index(), pd.DataFrame(published)])
