"""Building cases.csv and regions.csv: each case's rows on its worker, and then the whole tables."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from bayespot.cohort.case_table import Case
from bayespot.cohort.executors.base import Failure
from bayespot.cohort.outcome import CaseOutcome
from bayespot.cohort.scoring import CaseScores
from bayespot.cohort.store import CASES_DIRECTORY_NAME
from bayespot.regions.report.text import get_size_name, get_size_suffixes
from bayespot.regions.result import RegionResult

_LEADING_COLUMNS = ("case", "status", "converged", "count")
_TRAILING_COLUMNS = ("folder", "error")
# Nullable types, since a case that failed or has no truth mask leaves these cells blank.
_COLUMN_DTYPES = {
    "converged": "boolean",
    "count": "Int64",
    "lesions": "Int64",
    "hits": "Int64",
    "misses": "Int64",
    "false_positives": "Int64",
}


def build_case_row(result: RegionResult, scores: CaseScores | None) -> dict[str, Any]:
    """Return the cells of cases.csv that come from one case's result and scores."""
    row = {
        "converged": result.converged,
        "count": result.count,
        "count_probability": float(result.count_probabilities[result.count]),
        **_build_burden_cells(result),
        "values_read_as": result.summary["values_read_as"],
        "rhat": max(result.diagnostics.rhat.values()),
        "ess": min(result.diagnostics.ess.values()),
    }
    if scores is None:
        return row
    row |= {
        "dice": scores.dice,
        "sensitivity": scores.sensitivity,
        "specificity": scores.specificity,
    }
    if matching := scores.matching:
        row |= {
            "lesions": matching.lesion_count,
            "hits": matching.hit_count,
            "misses": matching.miss_count,
            "false_positives": matching.false_positive_count,
        }
    return row


def build_region_rows(result: RegionResult, scores: CaseScores | None) -> pd.DataFrame:
    """Return one case's rows of regions.csv, without the column `case`."""
    rows = result.to_dataframe()
    if result.summary["values_read_as"] == "probability":
        rows["confidence"] = result.confidences
    if scores and scores.matching:
        rows["match"] = scores.matching.region_outcomes
        rows["iou"] = scores.matching.region_ious
    return rows


def build_cases_table(
    outcomes: Mapping[Case, CaseOutcome | Failure], base_directory: Path
) -> pd.DataFrame:
    table = pd.DataFrame(
        [_complete_case_row(case, outcome, base_directory) for case, outcome in outcomes.items()]
    )
    middle_columns = [name for name in table if name not in _LEADING_COLUMNS + _TRAILING_COLUMNS]
    table = table.reindex(columns=[*_LEADING_COLUMNS, *middle_columns, *_TRAILING_COLUMNS])
    return table.astype({name: dtype for name, dtype in _COLUMN_DTYPES.items() if name in table})


def build_regions_table(outcomes: Mapping[Case, CaseOutcome | Failure]) -> pd.DataFrame:
    frames = {
        case.name: outcome.regions
        for case, outcome in outcomes.items()
        if isinstance(outcome, CaseOutcome)
    }
    if not frames:
        return pd.DataFrame(columns=["case", "region"])
    # Concatenating an empty frame with the others would change the types of their columns.
    frames = {name: frame for name, frame in frames.items() if len(frame)} or frames
    return pd.concat(frames, names=["case"]).reset_index("case").reset_index(drop=True)


def _build_burden_cells(result: RegionResult) -> dict[str, float]:
    """Return the totals over a case's regions with their intervals, in each unit."""
    grid, cells = result.grid, {}

    def add_cells(
        name: str, suffix: str, median: float, interval: tuple[float, float], factor: float = 1
    ) -> None:
        cells[f"{name}{suffix}"] = factor * median
        cells[f"{name}_low{suffix}"] = factor * interval[0]
        cells[f"{name}_high{suffix}"] = factor * interval[1]

    size_name = f"total_{get_size_name(grid)}"
    for suffix, factor in get_size_suffixes(grid).items():
        add_cells(size_name, suffix, result.total_size, result.total_size_interval, factor)
    if result.total_integral is not None:
        suffix = "_ml" if grid.volume_factor != 1 else ""
        add_cells(
            "total_mean_x_volume", suffix, result.total_integral, result.total_integral_interval
        )
    return cells


def _complete_case_row(
    case: Case, outcome: CaseOutcome | Failure, base_directory: Path
) -> dict[str, Any]:
    """Add the case's name and status, and its directory or its error."""
    if isinstance(outcome, CaseOutcome):
        directory = f"{CASES_DIRECTORY_NAME}/{case.directory_name}"
        return {"case": case.name, "status": "done", **outcome.row, "folder": directory}
    # Show paths as they are in the input table, because users send the report to others.
    message = outcome.message.removeprefix(f"{base_directory}{os.sep}")
    return {"case": case.name, "status": "failed", "error": message}
