"""The Bayesian peers that run here, on the same inputs. Neither is run to a test of convergence."""

import numpy as np
import pandas as pd
from sklearn.mixture import BayesianGaussianMixture

import bayespot
from bayespot.simulate import brain_foci, lesion_image
from benchmarks.reproduce.regions_competitors import COMPETITORS
from benchmarks.study import run_silently

from .timing import QUICK_CASE_COUNT, measure_wall_time

SEEDS = range(200, 205)


def run_hidden_potts(image):
    return COMPETITORS["hidden Potts"](image.ravel(), np.ones(image.shape, bool), 0)


def run_variational_mixture(foci):
    mixture = BayesianGaussianMixture(n_components=40, n_init=4, max_iter=1000, random_state=0)
    return mixture.fit(foci[list("xyz")])


REGIONS = (bayespot.find_regions, run_hidden_potts)
FOCI = (bayespot.cluster_foci, run_variational_mixture)
CASES = {
    "40², 2 lesions": (*REGIONS, lambda seed: lesion_image(40, 2, seed)[0]),
    "600 brain foci": (*FOCI, lambda seed: brain_foci(50, rng=seed)),
    "128², 4 lesions": (*REGIONS, lambda seed: lesion_image(128, 4, seed)[0]),
    "2,400 brain foci": (*FOCI, lambda seed: brain_foci(200, rng=seed)),
}


def run_study(study):
    rows = []
    for name, (analyse, peer, make_input) in list(CASES.items())[
        : QUICK_CASE_COUNT if study.is_quick else None
    ]:
        inputs = [make_input(seed) for seed in SEEDS]  # the median excludes the first run's loading
        rows.append(
            {
                "case": name,
                "seconds": np.median(
                    [measure_wall_time(run_silently, analyse, data, rng=0)[0] for data in inputs]
                ),
                "peer": peer.__name__.removeprefix("run_"),
                "peer_seconds": np.median([measure_wall_time(peer, data)[0] for data in inputs]),
            }
        )
    study.write_table("peers", pd.DataFrame(rows))
