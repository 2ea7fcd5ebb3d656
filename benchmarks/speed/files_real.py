"""Real prostate maps, masked and whole, and the largest real set of foci."""

import pandas as pd

from benchmarks.reproduce.regions_data import GLAND_MARGIN, get_case_name, list_real_paths

from .timing import time_file


def run_study(study):
    rows = []
    for path in list_real_paths(study.data_directory, "prostate")[: 1 if study.is_quick else None]:
        gland = {"mask": path.replace("_softmax.", "_gland."), "mask_margin": GLAND_MARGIN}
        for extent, options in (("masked", gland), ("whole", {})):
            row = time_file("regions", path, **options)
            rows.append({"case": f"{get_case_name(path)}, {extent}"} | row)
    if not study.is_quick:
        path = study.data_directory / "neurosynth" / "emotion_v7_coordinates.tsv.gz"
        rows.append({"case": "Neurosynth, emotion"} | time_file("foci", path, space="mni"))
    study.write_table("files", pd.DataFrame(rows))
