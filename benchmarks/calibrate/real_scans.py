"""Agreement between ten seeds on real scans, and the bands' coverage of published outlines."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

import bayespot
from benchmarks.reproduce.regions_data import (
    get_case_name,
    list_real_paths,
    read_real_slice,
    read_real_volume,
)
from benchmarks.study import run_silently

from .coverage import score_coverage
from .seeds import compare_seeds

MIN_DICE = 0.95
READERS = {"slices": read_real_slice, "volumes": read_real_volume}


def run_scan_study(study, scan_type):
    paths = list_real_paths(study.data_directory, "pet") + list_real_paths(
        study.data_directory, "prostate"
    )
    cases = {get_case_name(path): (scan_type, path) for path in paths}
    runs = compare_seeds(study, scan_type, analyse_case, cases, is_same_result)
    rows = pd.DataFrame(
        [case_runs[0]["outline"] for case_runs in runs.values() if case_runs[0]["outline"]]
    )
    grouped = rows.groupby("data")
    study.write_table(
        f"{scan_type}_outlines", grouped.mean().assign(cases=grouped.size()).reset_index()
    )


def analyse_case(scan_type, path, seed):
    image, truth, mask, spacing = READERS[scan_type](path)
    start = time.perf_counter()
    result = run_silently(bayespot.find_regions, image, mask, spacing=spacing, rng=seed)
    run = {"seconds": time.perf_counter() - start, "converged": result.converged, "outline": None}
    if truth.any():
        run["outline"] = {"data": Path(path).parent.name} | score_coverage(
            result, truth, np.prod(spacing)
        )
    return run | {"count": result.count, "voxels": np.flatnonzero(result.labels)}


def is_same_result(first, second):
    overlap = len(np.intersect1d(first["voxels"], second["voxels"], assume_unique=True))
    total = len(first["voxels"]) + len(second["voxels"])
    return first["count"] == second["count"] and 2 * overlap >= MIN_DICE * total
