"""A cohort's index page and FROC plot."""

from pathlib import Path

from bayespot.cohort.data import CohortData
from bayespot.cohort.report.text import (
    format_case_table,
    format_headline,
    format_notes,
    format_warnings,
)
from bayespot.io.results.cohort_schema import FrocRecord
from bayespot.report.html import write_html

_FROC_SIZE_INCHES = (5.5, 4)
_FROC_DPI = 110


def write_index(result: CohortData, directory: Path) -> None:
    """Write index.html, and froc.png if the summary has a FROC curve."""
    scores, froc_path = result.summary["scores"], None
    if scores and (curve := scores.get("froc")):
        froc_path = directory / "froc.png"
        _write_froc_plot(curve, froc_path)
    write_html(
        directory / "index.html",
        "cohort",
        result=result,
        summary=result.summary,
        headline=format_headline(result),
        warnings=format_warnings(result),
        notes=format_notes(result),
        table=format_case_table(result),
        froc_path=froc_path,
    )


def _write_froc_plot(curve: FrocRecord, path: Path) -> None:
    from matplotlib.figure import Figure

    from bayespot.report.style import COLOURS

    false_positive_rates, sensitivities = curve["false_positives_per_case"], curve["sensitivity"]
    x_max = max(1, 1.1 * false_positive_rates[-1])
    figure = Figure(_FROC_SIZE_INCHES, layout="constrained")
    axes = figure.subplots()
    axes.step(
        [0, *false_positive_rates, x_max],
        [0, *sensitivities, sensitivities[-1]],
        where="post",
        color=COLOURS[-1],
        linewidth=2,
        clip_on=False,
        zorder=3,
    )
    axes.set(xlabel="false positives per case", ylabel="lesion sensitivity", title="FROC")
    axes.set(xlim=(0, x_max), ylim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=_FROC_DPI)
