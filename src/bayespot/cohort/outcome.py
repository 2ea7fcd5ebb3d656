"""What a worker returns for a case that it has analysed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bayespot.cohort.scoring import CaseScores


@dataclass(frozen=True)
class CaseOutcome:
    row: dict[str, Any]  # its cells in cases.csv, by column; the names depend on the image's units
    regions: pd.DataFrame  # its rows in regions.csv
    scores: CaseScores | None  # None if the case has no truth mask
    staged_directory: Path | None  # the new result, or None if the earlier one is up to date
