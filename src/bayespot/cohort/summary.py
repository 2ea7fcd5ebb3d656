"""Building a cohort's summary.json from the outcomes of its cases."""

import math
from collections.abc import Collection

import pandas as pd

from bayespot.cohort.executors.base import Failure
from bayespot.cohort.outcome import CaseOutcome
from bayespot.cohort.scoring import CaseScores, compute_detection_metrics
from bayespot.io.results.cohort_schema import CohortSummary, ScoresRecord
from bayespot.io.results.encoding import get_versions
from bayespot.io.results.regions_schema import SettingsRecord

_SCORE_DECIMALS = 9


def build_summary(
    outcomes: Collection[CaseOutcome | Failure],
    *,
    settings: SettingsRecord,
    value_type: str,
    seed: int,
    notes: list[str],
) -> CohortSummary:
    analysed = [outcome for outcome in outcomes if isinstance(outcome, CaseOutcome)]
    scores = [outcome.scores for outcome in analysed if outcome.scores]
    return {
        "analysis": "cohort",
        "cases": len(outcomes),
        "failed": len(outcomes) - len(analysed),
        "unconverged": sum(not outcome.row["converged"] for outcome in analysed),
        "regions": sum(len(outcome.regions) for outcome in analysed),
        "scores": _aggregate_scores(scores, value_type) if scores else None,
        "notes": notes,
        "values_read_as": value_type,
        "settings": settings,
        "seed": seed,
        "versions": get_versions(),
    }


def _aggregate_scores(scores: list[CaseScores], value_type: str) -> ScoresRecord:
    # Without a true lesion, Dice shows only whether any region was reported.
    positive_cases = [case for case in scores if not math.isnan(case.sensitivity)]
    record: ScoresRecord = {
        "cases": len(scores),
        "mean_dice": _compute_mean([case.dice for case in positive_cases]),
        "mean_sensitivity": _compute_mean([case.sensitivity for case in positive_cases]),
        "mean_specificity": _compute_mean([case.specificity for case in scores]),
    }
    matchings = [case.matching for case in scores if case.matching]
    if matchings:
        record["lesions"] = sum(matching.lesion_count for matching in matchings)
        record["hits"] = sum(matching.hit_count for matching in matchings)
        record["misses"] = sum(matching.miss_count for matching in matchings)
        record["false_positives"] = sum(matching.false_positive_count for matching in matchings)
    if value_type == "probability":
        metrics = compute_detection_metrics([matching.detections for matching in matchings])
        record["auroc"] = metrics.auroc
        record["average_precision"] = metrics.average_precision
        record["froc"] = metrics.froc
    return record


def _compute_mean(values: list[float]) -> float | None:
    """Return the rounded mean of the values that are not NaN, or None if there are none."""
    mean = float(pd.Series(values, dtype=float).mean())
    return None if math.isnan(mean) else round(mean, _SCORE_DECIMALS)
