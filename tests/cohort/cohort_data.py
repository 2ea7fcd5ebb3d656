"""Helpers that write small cohorts, run them in this process, and read their outputs."""

from contextlib import nullcontext

import numpy as np
import pandas as pd

import bayespot
from bayespot.simulate import lesion_image

OUTPUT_FILENAMES = ("cases.csv", "regions.csv", "summary.json", "index.html")


def write_cohort(directory, case_count):
    """Write images with one lesion each and their truth masks, and return the table's path."""
    rows = []
    for index in range(case_count):
        image, truth = lesion_image(side=24, count=1, rng=index)
        np.save(directory / f"image{index}.npy", image)
        np.save(directory / f"truth{index}.npy", truth)
        rows.append((f"case{index}", f"image{index}.npy", f"truth{index}.npy"))
    table_path = directory / "list.csv"
    pd.DataFrame(rows, columns=["case", "image", "truth"]).to_csv(table_path, index=False)
    return table_path


def read_outputs(directory):
    return {name: (directory / name).read_text(encoding="utf-8") for name in OUTPUT_FILENAMES}


def read_fit_times(directory):
    """Return the modification time of each case's draws, which changes when it is refitted."""
    paths = directory.glob("cases/*/posterior.nc")
    return {path.parent.name: path.stat().st_mtime_ns for path in paths}


def use_serial_executor(monkeypatch):
    """Run cases in this process, and skip their slow overview plots."""

    def map_cases(task, cases):
        # The reverse order checks that the outputs follow the table's order.
        return ((case, task(case)) for case in reversed(cases))

    monkeypatch.setattr("bayespot.cohort.api.open_local_executor", lambda _: nullcontext(map_cases))
    monkeypatch.setattr(bayespot.RegionResult, "_draw_overview", lambda self, figure: None)
