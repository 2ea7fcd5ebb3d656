"""Agreement between ten seeds on real foci."""

import time

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import bayespot
from benchmarks.study import run_silently

from .seeds import compare_seeds

MAX_CENTRE_DISTANCE = 5.0  # mm
SPACE_BY_FILE = {
    "studysets/nidm_pain_studyset.json": None,
    "sleuth/children.txt": None,
    "sleuth/Reward_Cluster_03162016_1_of_4.txt": None,
    "emotion/emodb07.csv": "mni",
    "sleuth/adults.txt": None,
}


def run_study(study):
    cases = {
        name: (str(study.data_directory / name), space) for name, space in SPACE_BY_FILE.items()
    }
    compare_seeds(study, "foci", analyse_case, cases, is_same_result)


def analyse_case(path, space, seed):
    start = time.perf_counter()
    result = run_silently(bayespot.cluster_foci, path, space=space, rng=seed)
    return {
        "seconds": time.perf_counter() - start,
        "converged": result.converged,
        "count": result.count,
        "centres": result.clusters[list("xyz")].to_numpy(),
        "existence": result.clusters["existence"].to_numpy(),
    }


def is_same_result(first, second):
    is_far = (
        cdist(*(np.reshape(run["centres"], (-1, 3)) for run in (first, second)))
        > MAX_CENTRE_DISTANCE
    )
    return first["count"] == second["count"] and not is_far[linear_sum_assignment(is_far)].any()
