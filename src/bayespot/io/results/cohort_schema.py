"""The saved format of a cohort's summary.json. docs/cohorts.md defines the scores.

Every name in this module's typed dictionaries is a key in users' files.
"""

from typing import NotRequired, TypedDict

from bayespot.io.results.regions_schema import SettingsRecord


class FrocRecord(TypedDict):
    """The points of the free-response ROC curve, in descending order of confidence threshold."""

    false_positives_per_case: list[float]
    sensitivity: list[float]


class ScoresRecord(TypedDict):
    """Scores against the truth masks. An undefined score is None."""

    cases: int  # the number of analysed cases that have a truth mask
    mean_dice: float | None
    mean_sensitivity: float | None
    mean_specificity: float | None
    # Absent if every scored case consists of scattered points.
    lesions: NotRequired[int]
    hits: NotRequired[int]
    misses: NotRequired[int]
    false_positives: NotRequired[int]
    # Present only for probability maps.
    auroc: NotRequired[float | None]
    average_precision: NotRequired[float | None]
    froc: NotRequired[FrocRecord | None]


class CohortSummary(TypedDict):
    analysis: str  # "cohort"
    cases: int  # including those that failed
    failed: int
    unconverged: int
    regions: int
    scores: ScoresRecord | None  # None if no analysed case has a truth mask
    notes: list[str]
    values_read_as: str  # "probability" or "intensity"
    settings: SettingsRecord  # as requested, so `values` may be "auto"
    seed: int
    versions: dict[str, str]
