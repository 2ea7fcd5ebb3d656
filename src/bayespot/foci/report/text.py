"""The headline, tables and notes of a foci result."""

from typing import Any

import pandas as pd

from bayespot.foci.data import FociData
from bayespot.formatting import format_count
from bayespot.io.results.foci_schema import DicRecord
from bayespot.report.text import (
    MAX_PROBABILITY_AT_LIMIT,
    Description,
    count_decimals,
    format_number,
)

_MAX_TABULATION_COLUMNS = 15  # a wider tabulation is saved but not printed
_MIN_PRINTED_OFFSPRING_FRACTION = 0.02


def format_headline(result: FociData) -> str:
    clusters = format_count(result.count, "cluster") if result.count else "No clusters"
    foci = format_count(len(result.labels), "focus" if result.in_brain else "point")
    study_count = len(result.study_groups)
    suffix = f" from {format_count(study_count, 'study')}" if study_count else ""
    return f"{clusters} among {foci}{suffix}"


def format_heading(value: Any) -> str:
    """Return the tabulation's column heading for a value of the `by` column."""
    return "(blank)" if pd.isna(value) or not str(value).strip() else str(value)


def describe_result(result: FociData, clusters: pd.DataFrame) -> Description:
    tables = [_build_cluster_table(result, clusters)] if result.count else []
    notes = _build_notes(result)
    if by := result.summary["settings"]["by"]:
        counts = result.tabulate(by).rename(columns=format_heading, index={0: "background"})
        if counts.shape[1] <= _MAX_TABULATION_COLUMNS:
            tables.append(counts.rename_axis(f"foci by {by}").reset_index(allow_duplicates=True))
        else:
            notes.insert(0, f"{by} has {counts.shape[1]:,} values; see tabulation.csv for them.")
    if len(fits := result.summary.get("dic", [])) > 1:
        table = _build_dic_table(fits, result.summary["precisions"])
        tables.append(table if _has_multiple_studies(result) else table.drop(columns="alpha_p"))
    return Description(result, format_headline(result), tables, notes)


def _has_multiple_studies(result: FociData) -> bool:
    return len(result.study_groups) > 1


def _build_cluster_table(result: FociData, clusters: pd.DataFrame) -> pd.DataFrame:
    axis_names = [name for name in "xyz" if name in clusters]
    spreads = clusters[[f"spread_{name}" for name in axis_names]]
    if result.in_brain:
        unit, coordinate_decimals = " (mm)", 0
    else:
        min_spread = spreads.max(axis=1).min()
        unit, coordinate_decimals = "", count_decimals(min_spread, significant_digits=2)

    def format_column(name: str, decimals: int = coordinate_decimals) -> pd.Series:
        return clusters[name].map(f"{{:z.{decimals}f}}".format)

    columns: dict[str | None, pd.Series] = {"cluster": clusters["cluster"]}
    if result.in_brain:
        columns[result.summary["settings"]["atlas"]] = clusters["anatomy"]
    for name in axis_names:
        interval = format_column(f"{name}_low") + ", " + format_column(f"{name}_high")
        columns[f"{name} [95%]"] = " " + format_column(name) + " [" + interval + "]"
    columns[f"spread{unit}"] = ((spreads**2).mean(axis=1) ** 0.5).map(format_number)
    if result.in_brain:
        columns["mL"] = format_column("volume_ml", decimals=1)
    columns["foci"] = clusters["foci"]
    if "studies" in clusters:
        columns["studies"] = clusters["studies"]
        columns["largest"] = clusters["largest_study_share"].fillna(0).map("{:.0%}".format)
    columns["existence"] = format_column("existence", decimals=2)
    return pd.DataFrame(columns)


def _build_dic_table(
    fits: list[DicRecord], selected_precisions: list[float] | None
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "alpha": f"{fit['alpha']:g}",
            "alpha_p": f"{fit['alpha_p']:g}",
            "DIC": f"{fit['dic']:.1f}",
            "parameters": f"{fit['effective_parameters']:.1f}",
            "clusters": fit["clusters"],
            "converged": "yes" if fit["converged"] else "NO",
            "selected": "yes" if [fit["alpha"], fit["alpha_p"]] == selected_precisions else "",
        }
        for fit in fits
    )


def _build_notes(result: FociData) -> list[str]:
    notes = [
        *result.summary["notes"],
        *_build_model_notes(result),
        *_build_input_notes(result),
        *_build_fit_notes(result),
        "Existence is a posterior probability under the model, not a corrected p-value.",
    ]
    if result.in_brain:
        notes.append("Foci from region-of-interest analyses inflate their regions; exclude them.")
    return notes


def _build_model_notes(result: FociData) -> list[str]:
    """Return notes on the "normal" and "paper" models. The default model has none."""
    summary = result.summary
    if summary["settings"].get("model") == "normal":
        return ["The model is a plain normal mixture."]
    fits, precisions = summary.get("dic"), summary.get("precisions")
    if not fits or not precisions:
        return []
    alpha, alpha_p = precisions
    values = f"alpha = {alpha:g}"
    if _has_multiple_studies(result):
        values += f" and alpha_p = {alpha_p:g}"
    source = "selected by DIC" if len(fits) > 1 else f"as specified (DIC {fits[0]['dic']:.1f})"
    notes = [f"The model is the paper's, with one shared variance, and {values}, {source}."]
    unconverged_count = sum(not fit["converged"] for fit in fits)
    if len(fits) > 1 and unconverged_count:
        notes.append(
            f"{unconverged_count} of the {len(fits)} fits did not converge, so their DIC is "
            "unreliable."
        )
    return notes


def _build_input_notes(result: FociData) -> list[str]:
    notes, input_record = [], result.summary["input"]
    if duplicate_count := input_record.get("repeats"):
        duplicates = format_count(duplicate_count, "duplicate row")
        notes.append(f"Identical coordinates within a study count once in the fit: {duplicates}.")
    if outside_count := input_record.get("outside_brain"):
        notes.append(f"Outside the brain mask, and kept: {format_count(outside_count, 'focus')}.")
    return notes


def _build_fit_notes(result: FociData) -> list[str]:
    notes, summary = [], result.summary
    if background_count := int((result.labels == 0).sum()):
        notes.append(f"In no cluster: {background_count:,} of {len(result.labels):,}.")
    if _has_multiple_studies(result):
        groups = format_count(result.study_groups.max(), "group")
        notes.append(f"The studies' shifts form {groups}.")
    if result.count and len(result.study_groups):
        notes.append('"largest" is the fraction of a cluster\'s foci from its largest study.')
    if (offspring_fraction := summary["echo_share"]) >= _MIN_PRINTED_OFFSPRING_FRACTION:
        notes.append(
            f"About {offspring_fraction:.0%} of the foci are attributed to within-study "
            "clustering, and are not evidence of a cluster."
        )
    if excluded_count := round(summary["one_study_heaps"]):
        notes.append(f"{format_count(excluded_count, 'single-study cluster')} excluded.")
    if (limit_probability := summary["at_most_components"]) > MAX_PROBABILITY_AT_LIMIT:
        max_components = summary["priors"]["most_components"]
        notes.append(
            f"P(component count = {max_components}, the maximum) is {limit_probability:.2f}; "
            "there may be more clusters."
        )
    return notes
