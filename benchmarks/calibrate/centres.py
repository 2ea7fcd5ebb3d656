"""Coverage of the 95% intervals of cluster centres, axis by axis."""

import numpy as np
import pandas as pd

import bayespot
from bayespot.simulate import BRAIN_CENTRES, brain_foci
from benchmarks.reproduce import foci_data
from benchmarks.study import run_silently

FIRST_SEED, DATA_SET_COUNT, QUICK_DATA_SET_COUNT = 1000, 25, 2
STUDY_SHIFT_SD = 3.0  # mm


def simulate_brain_foci(seed, studies, shift=0.0):
    """The true centres include the studies' mean shift."""
    rng = np.random.default_rng(seed)
    foci = brain_foci(studies, rng=rng)
    shifts = rng.normal(0, shift, (studies, 3))
    foci[list("xyz")] += shifts[pd.factorize(foci["study"])[0]]
    return foci, None, BRAIN_CENTRES + shifts.mean(axis=0)


def simulate_plain_points(seed, setting):
    points, study, _ = foci_data.simulate_points(setting, seed, shifts_known=False)
    return points, study, np.outer(foci_data.CENTRES + foci_data.GROUP_SHIFTS.mean(), np.ones(3))


SCENARIOS = {
    "brain, 20 studies": lambda seed: simulate_brain_foci(seed, 20),
    "brain, 60 studies": lambda seed: simulate_brain_foci(seed, 60),
    "brain, 60 shifted studies": lambda seed: simulate_brain_foci(seed, 60, STUDY_SHIFT_SD),
    "Ray et al., normal": lambda seed: simulate_plain_points(seed, "normal"),
    "Ray et al., large4": lambda seed: simulate_plain_points(seed, "large4"),
}


def run_study(study):
    seeds = range(
        FIRST_SEED, FIRST_SEED + (QUICK_DATA_SET_COUNT if study.is_quick else DATA_SET_COUNT)
    )
    arguments = [(scenario, seed) for scenario in SCENARIOS for seed in seeds]
    rows = pd.DataFrame(
        [row for rows in study.map_cached(score_data_set, arguments) for row in rows]
    )
    grouped = rows.groupby("scenario", sort=False)
    study.write_table("centres", grouped.mean().assign(clusters=grouped.size()).reset_index())


def score_data_set(scenario, seed):
    """Compare each true centre with the nearest cluster, so a missed cluster is not covered."""
    foci, studies, centres = SCENARIOS[scenario](seed)
    clusters = run_silently(bayespot.cluster_foci, foci, studies, rng=seed).clusters
    estimates, low, high = (
        clusters[[axis + end for axis in "xyz"]].to_numpy() for end in ("", "_low", "_high")
    )
    rows = []
    for centre in centres:
        k = np.linalg.norm(estimates - centre, axis=1).argmin()
        rows.append(
            {
                "scenario": scenario,
                "covers": ((low[k] <= centre) & (centre <= high[k])).mean(),
                "error": np.abs(estimates[k] - centre).mean(),
                "half_width": (high[k] - low[k]).mean() / 2,
            }
        )
    return rows
