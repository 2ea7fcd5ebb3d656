"""The data attributes of a cohort's result. Reports depend on them, and the result on reports."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from bayespot.io.results.cohort_schema import CohortSummary


@dataclass(eq=False, repr=False)
class CohortData:
    """The part of `CohortResult` that reports read."""

    output_directory: Path
    cases: pd.DataFrame
    regions: pd.DataFrame
    summary: CohortSummary
    run_notes: list[str] = field(default_factory=list)

    @property
    def failed(self) -> dict[str, str]:
        """The error message of each case that could not be analysed, by case name."""
        rows = self.cases[self.cases["status"] == "failed"]
        return dict(zip(rows["case"], rows["error"], strict=True))

    @property
    def unconverged(self) -> list[str]:
        """The names of the analysed cases that did not meet the convergence criteria."""
        return list(self.cases["case"][~self.cases["converged"].fillna(True)])
