"""The command from start to finish: cold, on an empty compile cache, and then warm."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from bayespot.simulate import lesion_image

from . import foci, regions
from .timing import measure_wall_time, write_input

CASES = {
    "regions": ("40², 2 lesions", "384² × 19, 3 lesions, noisy"),
    "foci": ("600 brain foci, 4 clusters", "12,000 brain foci, 4 clusters"),
}
COHORT_SIZE = 8


def run_study(study):
    rows = [
        {"command": "--help", "warm": statistics.median(time_command("--help") for _ in range(9))}
    ]
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        options = "--seed=0", "--overwrite", "-o", directory / "result"
        for analysis, names in CASES.items():
            for name in names[: 1 if study.is_quick else None]:
                arguments = (
                    analysis,
                    write_input((regions.CASES | foci.CASES)[name](), directory),
                    *options,
                )
                with tempfile.TemporaryDirectory() as cache:
                    cold, warm = (time_command(*arguments, NUMBA_CACHE_DIR=cache) for _ in range(2))
                rows.append({"command": analysis, "case": name, "cold": cold, "warm": warm})
        time_command("demo", "--overwrite", "-o", directory / "demo")  # fills the default cache
        cohort = time_command(
            "cohort", _write_cohort(directory), "--seed=0", "-o", directory / "cohort"
        )
        rows.append({"command": "cohort", "case": f"{COHORT_SIZE} images of 40²", "warm": cohort})
    study.write_table("command", pd.DataFrame(rows, columns=["command", "case", "cold", "warm"]))


def time_command(*arguments, **variables):
    program, environment = [sys.executable, "-m", "bayespot", *arguments], os.environ | variables
    return measure_wall_time(
        subprocess.run, program, env=environment, stdout=subprocess.DEVNULL, check=True
    )[0]


def _write_cohort(directory):
    rows = []
    for seed in range(COHORT_SIZE):
        (case_directory := directory / str(seed)).mkdir()
        rows.append(
            {"case": seed, "image": write_input(lesion_image(40, 2, 100 + seed)[0], case_directory)}
        )
    return write_input(pd.DataFrame(rows), directory)
