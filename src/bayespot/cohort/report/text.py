"""A cohort's printed report, whose parts the index page reuses."""

import textwrap
from collections.abc import Callable
from typing import Any

import pandas as pd

from bayespot.cohort.data import CohortData
from bayespot.formatting import format_count, format_list
from bayespot.io.results.cohort_schema import ScoresRecord
from bayespot.report.text import LINE_WIDTH, format_number

_MAX_LISTED_CASES = 10
_format_two_decimals = "{:.2f}".format
# The columns of cases.csv that are displayed if present, each with its heading and formatter.
_DISPLAYED_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "count": ("regions", str),
    "count_probability": ("probability", _format_two_decimals),
    "total_volume_ml": ("total (mL)", format_number),
    "total_area_mm2": ("total (mm²)", format_number),
    "total_area_px": ("total (px)", format_number),
    "total_volume_voxels": ("total (voxels)", format_number),
    "total_area_unit2": ("total (unit²)", format_number),
    "total_volume_unit3": ("total (unit³)", format_number),
    "dice": ("Dice", _format_two_decimals),
    "hits": ("hits", str),
    "misses": ("misses", str),
    "false_positives": ("false positives", str),
}


def format_cohort_text(result: CohortData) -> str:
    header_lines = [*format_warnings(result), f"{format_headline(result)}."]
    failures = [f"{name}: {message}" for name, message in result.failed.items()]
    footer_lines = [*failures, *format_notes(result), *result.run_notes]
    return "\n\n".join(
        [
            *(textwrap.fill(line, LINE_WIDTH) for line in header_lines),
            format_case_table(result).to_string(index=False),
            "\n".join(textwrap.fill(line, LINE_WIDTH) for line in footer_lines),
        ]
    )


def format_headline(result: CohortData) -> str:
    summary = result.summary
    analysed_count = summary["cases"] - summary["failed"]
    return f"{format_count(summary['regions'], 'region')} in {format_count(analysed_count, 'case')}"


def format_warnings(result: CohortData) -> list[str]:
    messages = format_failure_warning(result), format_convergence_warning(result)
    return [message for message in messages if message]


def format_failure_warning(result: CohortData) -> str | None:
    return _format_warning(result, list(result.failed), "FAILED, and excluded from every total")


def format_convergence_warning(result: CohortData) -> str | None:
    return _format_warning(result, result.unconverged, "NOT CONVERGED, so unreliable")


def format_case_table(result: CohortData) -> pd.DataFrame:
    """Return the displayed columns as text, with a row for each case."""
    cases = result.cases
    states = cases["converged"].map({True: "converged", False: "NOT CONVERGED"}).fillna("FAILED")
    columns = {"case": cases["case"], "state": states}
    for name, (heading, format_cell) in _DISPLAYED_COLUMNS.items():
        if name in cases:
            columns[heading] = ["" if pd.isna(cell) else format_cell(cell) for cell in cases[name]]
    return pd.DataFrame(columns)


def format_notes(result: CohortData) -> list[str]:
    summary = result.summary
    return [
        *(_format_score_notes(summary["scores"]) if summary["scores"] else []),
        f"All values were read as {summary['values_read_as']}.",
        *summary["notes"],
    ]


def _format_warning(result: CohortData, case_names: list[str], problem: str) -> str | None:
    if not case_names:
        return None
    return (
        f"{problem}: {len(case_names):,} of {format_count(len(result.cases), 'case')} "
        f"({format_list(case_names, _MAX_LISTED_CASES)})."
    )


def _format_score_notes(scores: ScoresRecord) -> list[str]:
    notes = [
        f"Against the truth in {format_count(scores['cases'], 'case')}, "
        f"mean Dice {_format_score(scores['mean_dice'])}, "
        f"sensitivity {_format_score(scores['mean_sensitivity'])}, "
        f"specificity {_format_score(scores['mean_specificity'])}."
    ]
    if "lesions" in scores:
        notes.append(
            f"Hit: {scores['hits']:,} of {format_count(scores['lesions'], 'true lesion')}, with "
            f"{format_count(scores['false_positives'], 'false positive')}."
        )
    if "auroc" in scores:
        notes.append(
            f"By picai_eval: AUROC over cases {_format_score(scores['auroc'])}, "
            f"average precision over lesions {_format_score(scores['average_precision'])}."
        )
    return notes


def _format_score(score: float | None) -> str:
    return "undefined" if score is None else f"{score:.3f}"
