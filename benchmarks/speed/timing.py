"""Timing one analysis, stage by stage, in a process of its own."""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import nibabel
import numpy as np
import pandas as pd

import bayespot
from bayespot.simulate import brain_foci, lesion_image
from benchmarks.study import run_silently

QUICK_CASE_COUNT = 2
ANALYSES = {"regions": bayespot.find_regions, "foci": bayespot.cluster_foci}
WARM_UP_INPUTS = {
    "regions": lambda: lesion_image(24, 1, 0)[0],
    "foci": lambda: brain_foci(9, rng=0),
}


def time_cases(study, analysis, cases):
    """Return a row for each of `cases`, a mapping from names to input factories."""
    rows = []
    for name, make_input in list(cases.items())[: QUICK_CASE_COUNT if study.is_quick else None]:
        with tempfile.TemporaryDirectory() as directory:
            rows.append(
                {"case": name} | time_file(analysis, write_input(make_input(), Path(directory)))
            )
    return pd.DataFrame(rows)


def write_input(data, directory):
    if isinstance(data, nibabel.Nifti1Image):
        data.to_filename(path := directory / "input.nii.gz")
    elif isinstance(data, pd.DataFrame):
        data.to_csv(path := directory / "input.csv", index=False)
    else:
        np.save(path := directory / "input.npy", data)
    return path


def time_file(analysis, path, cores=None, **options):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure_stages, analysis, path, cores, options).result()


def measure_wall_time(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def _measure_stages(analysis, path, cores, options):
    """`seconds` runs from the file to the result, so it includes `reading` and `summarising`."""
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    analyse, stages = ANALYSES[analysis], {}

    def record_stage(stage, fraction):
        stages.setdefault(stage, time.perf_counter())

    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        run_silently(analyse, WARM_UP_INPUTS[analysis](), rng=0).save(directory / "warm-up")
        with mock.patch(f"{analyse.__module__}.show_progress", lambda _: nullcontext(record_stage)):
            start = time.perf_counter()
            seconds, result = measure_wall_time(run_silently, analyse, path, rng=0, **options)
        saving_seconds, result_directory = measure_wall_time(result.save, directory / "result")
        return {
            "seconds": seconds,
            "reading": min(stages.values()) - start,
            "summarising": start + seconds - stages["Summarising"],
            "saving": saving_seconds,
            "report": measure_wall_time(result._write_report, result_directory)[0],
            "peak_mb": _get_peak_megabytes(),
            "loading": measure_wall_time(bayespot.load, result_directory)[0],
            "ess_per_second": min(result.diagnostics.ess.values()) / seconds,
            "count": result.count,
            "converged": result.converged,
        }


def _get_peak_megabytes():
    """Linux's getrusage would include the parent's peak."""
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 2**20
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 2**10
