"""What `run_cohort` returns."""

from bayespot.cohort.data import CohortData
from bayespot.cohort.report.text import format_cohort_text


class CohortResult(CohortData):
    """The tables and summary of a cohort, as `run_cohort` returns them.

    docs/cohorts.md describes the columns. `load` reads the full result of one case, from
    ``output_directory / cases["folder"][index]``.

    Attributes
    ----------
    output_directory : pathlib.Path
        The directory that `run_cohort` wrote.
    cases : pandas.DataFrame
        The contents of cases.csv: a row for each case, in the order of the input table.
    regions : pandas.DataFrame
        The contents of regions.csv: a row for each reported region of each case.
    summary : dict
        The contents of summary.json: the totals, scores, settings, seed and versions.
    failed : dict of str to str
        The error message of each case that could not be analysed, by case name.
    unconverged : list of str
        The names of the analysed cases that did not meet the convergence criteria.
    run_notes : list of str
        Notes on what this run reused and replaced. They are printed but not saved.
    """

    def __repr__(self) -> str:
        return format_cohort_text(self)
