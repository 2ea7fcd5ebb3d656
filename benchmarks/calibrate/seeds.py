"""Agreement between converged runs with different seeds."""

import numpy as np
import pandas as pd

SEED_COUNT, QUICK_SEED_COUNT, QUICK_CASE_COUNT = 10, 2, 2


def compare_seeds(study, name, analyse_case, cases, is_same_result):
    """Tabulate `analyse_case(*case, seed)` for the named `cases`, and return each one's runs.

    A case is reproducible if at least two converged runs agree, and at most one differs.
    """
    seeds = range(QUICK_SEED_COUNT if study.is_quick else SEED_COUNT)
    cases = dict(list(cases.items())[: QUICK_CASE_COUNT if study.is_quick else None])
    runs = iter(
        study.map_cached(analyse_case, [(*case, seed) for case in cases.values() for seed in seeds])
    )
    by_case = {case: [next(runs) for _ in seeds] for case in cases}
    rows = []
    for case, case_runs in by_case.items():
        converged = [run for run in case_runs if run["converged"]]
        agreeing = max((sum(is_same_result(a, b) for b in converged) for a in converged), default=0)
        rows.append(
            {
                "case": case,
                "converged": len(converged),
                "agreeing": agreeing,
                "reproducible": agreeing >= max(len(converged) - 1, 2),
                "counts": " ".join(str(run["count"]) for run in converged),
                "median_seconds": np.median([run["seconds"] for run in case_runs]),
            }
        )
    study.write_table(f"{name}_seeds", pd.DataFrame(rows))
    return by_case
