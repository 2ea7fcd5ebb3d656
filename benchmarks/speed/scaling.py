"""The cost of ten times the input, and the speedup from a second core."""

import os
import tempfile
from pathlib import Path

import pandas as pd

from bayespot.simulate import brain_foci, lesion_image

from .regions import simulate_large_slice, simulate_large_volume
from .timing import time_file, write_input

# The analysis, and its input at a given multiple of the smaller size.
SIZE_CASES = {
    "pixels": (
        "regions",
        lambda factor: simulate_large_slice(round(200 * factor ** (1 / 2)), 3, 1),
    ),
    "voxels": (
        "regions",
        lambda factor: simulate_large_volume((round(120 * factor**0.5),) * 2 + (19,), *MRI_OPTIONS),
    ),
    "foci": ("foci", lambda factor: brain_foci(200 * factor, rng=7)),
}
MRI_OPTIONS = (0.5, 0.5, 3), 1, 0
REPEAT_COUNT = 3  # the speedup is small relative to the noise of one timing
THREAD_CASES = {
    "40², 2 lesions": ("regions", lambda: lesion_image(40, 2, 1)[0]),
    "128², 4 lesions": ("regions", lambda: lesion_image(128, 4, 1)[0]),
    "2,400 brain foci": ("foci", lambda: brain_foci(200, rng=7)),
}


def run_study(study):
    case_count, growth, speedups = 1 if study.is_quick else None, [], []
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name, (analysis, make_input) in list(SIZE_CASES.items())[:case_count]:
            small, large = (
                time_file(analysis, write_input(make_input(k), Path(temporary_directory)))
                for k in (1, 10)
            )
            ratios = {key: large[key] / small[key] for key in ("seconds", "peak_mb")}
            growth.append({"scaled_quantity": name} | ratios)
        study.write_table("growth", pd.DataFrame(growth))
        if not hasattr(os, "sched_setaffinity"):
            print("\nSkipped the speedup, since this system cannot limit the cores.")
            return
        for name, (analysis, make_input) in list(THREAD_CASES.items())[:case_count]:
            path = write_input(make_input(), Path(temporary_directory))
            runs = [
                [time_file(analysis, path, cores)["seconds"] for cores in (1, 2)]
                for _ in range(1 if study.is_quick else REPEAT_COUNT)
            ]
            one, two = pd.DataFrame(runs).median()
            speedups.append({"case": name, "one_core": one, "two_cores": two, "speedup": one / two})
        study.write_table("threads", pd.DataFrame(speedups))
