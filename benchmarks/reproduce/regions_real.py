"""Section 6 of Masotti et al., on public PET and prostate slices, since their scans are private.

They required at least one region, knowing that each slice held cancer. Here only BFSP-1 does.
"""

from pathlib import Path

import pandas as pd
from matplotlib import pyplot

from .regions_data import get_case_name, list_real_paths, read_real_slice
from .regions_figures import plot_partitions
from .regions_methods import (
    DEFAULT_METHOD,
    METHODS,
    allows_zero_regions,
    run_bayespot,
    score_method,
)
from .regions_scores import PIXEL_SCORES, summarise_scores

SEED = 0
QUICK_PET_CASE_COUNT = 2
PLOTTED_CASE_COUNT = 3  # the first cases of each collection that have a truth
EXISTENCE_MAP_COUNT = 2  # of the cases whose count is least certain


def run_study(study):
    pet = list_real_paths(study.data_directory, "pet")[
        : QUICK_PET_CASE_COUNT if study.is_quick else None
    ]
    paths = {
        get_case_name(path): path
        for path in pet + list_real_paths(study.data_directory, "prostate")
    }
    cases = {name: read_real_slice(path) for name, path in paths.items()}
    arguments = [
        (method, path)
        for name, path in paths.items()
        for method in METHODS
        if cases[name].truth.any() or allows_zero_regions(method)
    ]
    rows = pd.DataFrame(study.map_cached(score_real_slice, arguments))
    columns = ["count", *PIXEL_SCORES, "best_dice"]
    study.write_table(
        "regions_real_by_case", rows[["case", "method", *columns, "converged", "seconds"]]
    )
    study.write_table("regions_real", summarise_scores(rows, ["data", "method"], columns))

    default_rows = rows[rows["method"] == DEFAULT_METHOD]
    plotted = default_rows.dropna(subset="dice").groupby("data").head(PLOTTED_CASE_COUNT)["case"]
    study.write_figure(
        "regions_figure_5", plot_partitions(rows, {name: cases[name] for name in plotted})
    )
    for name in default_rows.nsmallest(EXISTENCE_MAP_COUNT, "certainty")["case"]:
        figure = run_bayespot(DEFAULT_METHOD, cases[name], SEED).plot_existence()
        study.write_figure(f"regions_figure_6_{name}", figure)
        pyplot.close(figure)


def score_real_slice(method, path):
    case = read_real_slice(path)
    data = Path(path).parent.name + ("" if case.truth.any() else ", no cancer")
    return {"data": data, "case": get_case_name(path), **score_method(method, case, SEED)}
