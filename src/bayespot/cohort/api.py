"""`run_cohort`: analyse each case of a table, and write the cohort's tables and report."""

import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from bayespot.cohort.case_table import Case, read_case_table
from bayespot.cohort.executors.base import CaseMapper, Failure
from bayespot.cohort.executors.dask import open_dask_executor
from bayespot.cohort.executors.local import get_default_worker_count, open_local_executor
from bayespot.cohort.outcome import CaseOutcome
from bayespot.cohort.report.text import format_convergence_warning, format_failure_warning
from bayespot.cohort.result import CohortResult
from bayespot.cohort.settings import validate_shared_settings
from bayespot.cohort.store import CohortStore, make_staging_path, open_store
from bayespot.cohort.summary import build_summary
from bayespot.cohort.tables import build_cases_table, build_regions_table
from bayespot.cohort.tasks import TaskContext, analyse_case, read_value_range, run_task
from bayespot.errors import ConvergenceWarning, FailedCaseWarning, InputError
from bayespot.formatting import format_count
from bayespot.io.results.atomic_directory import SUMMARY_FILENAME
from bayespot.io.tables.serialisation import write_csv
from bayespot.jit.cache import CODE_DIGEST
from bayespot.mcmc.progress import ProgressCallback, show_progress
from bayespot.mcmc.seeding import resolve_seed
from bayespot.regions.preprocessing.scaling import is_probability_range
from bayespot.validation import validate_count

MAX_WORKERS = 256
_CSV_FLOAT_FORMAT = "%.9g"  # as in each case's regions.csv

Value = TypeVar("Value")


def run_cohort(
    cases: Any,
    output: str | os.PathLike[str],
    *,
    rng: Any = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> CohortResult:
    """Find regions in every case of a table.

    A repeated call with the same `output` resumes: it fits only the new or changed cases.

    Parameters
    ----------
    cases : pandas.DataFrame or path-like
        A table with the columns case and image, and optionally mask, truth, measure, series and
        slice. Relative paths start at the table's directory, or at the working directory for a
        DataFrame.
    output : path-like
        The output directory. It must be new or empty, unless it holds an earlier run.
    rng : int or numpy.random.Generator, optional
        The seed of every case. By default, that of the earlier run, or else a random seed.
    workers : int, optional
        The number of local processes. By default, half the cores, but at least two.
    scheduler : str, optional
        The address of a Dask scheduler, to use instead of local processes. Its workers must have
        the images and `output` at the same paths.
    overwrite : bool, default False
        Delete outdated results, instead of moving them to the subdirectory "superseded".
    progress : bool, default True
        Show a progress bar, if standard error is a terminal.
    **options
        Keywords of `find_regions`, apart from the table's columns, `at` and `start`. All cases
        share one value type: ``values="auto"`` means "probability" if that applies to more than
        half of the images.

    Returns
    -------
    CohortResult
        The tables and the summary that are written to `output`.

    Raises
    ------
    InputError
        If the table or an argument is invalid, `output` holds other files or is locked by another
        run, the scheduler cannot be reached, or a worker has different code or cannot write.
    TypeError
        If `options` has a keyword that does not apply to a cohort.
    OSError
        If the disk is full or the cluster fails. Finished cases are kept.

    Warns
    -----
    FailedCaseWarning
        If a case cannot be analysed. Its error is recorded, and the other cases continue.
    ConvergenceWarning
        If a case does not meet the convergence criteria.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import bayespot
    >>> from bayespot.simulate import lesion_image
    >>> image, labels = lesion_image(side=24, count=1, rng=0)
    >>> np.save("p01.npy", image)
    >>> np.save("p01-truth.npy", labels)
    >>> cases = pd.DataFrame([{"case": "p01", "image": "p01.npy", "truth": "p01-truth.npy"}])
    >>> cohort = bayespot.run_cohort(cases, "example-cohort", rng=0, workers=1)
    >>> cohort.cases[["case", "status", "count", "hits"]]
      case status  count  hits
    0  p01   done      1     1
    """
    settings = validate_shared_settings(options)
    executor = _select_executor(workers, scheduler)
    requested_seed = None if rng is None else resolve_seed(rng)
    case_table = read_case_table(cases)
    with (
        executor as map_cases,
        open_store(Path(output), overwrite) as store,
        show_progress(progress) as report_progress,
    ):
        context = TaskContext(
            settings=settings,
            seed=store.resolve_seed(requested_seed),
            cases_directory=store.cases_directory,
            staging_directory=store.staging_directory,
            code_digest=CODE_DIGEST,
        )
        run_stage = partial(_run_stage, map_cases, report_progress, case_table.cases)

        value_type, notes = settings["values"], list[str]()
        if value_type == "auto" and settings["direction"] == "low":
            value_type = "intensity"
        elif value_type == "auto":
            value_ranges = dict(run_stage("Reading", read_value_range, context))
            value_type, notes = _infer_value_type(value_ranges.values())
        context = replace(context, settings=settings | {"values": value_type})

        outcomes: dict[Case, CaseOutcome | Failure] = {}
        for case, outcome in run_stage("Analysing", analyse_case, context):
            if isinstance(outcome, CaseOutcome) and outcome.staged_directory:
                store.commit_case(outcome.staged_directory, case.directory_name)
            outcomes[case] = outcome

        report_progress("Summarising", None)
        # The outputs follow the table's order, not the order in which the cases finished.
        outcomes = {case: outcomes[case] for case in case_table.cases}
        result = CohortResult(
            output_directory=Path(output),
            cases=build_cases_table(outcomes, case_table.base_directory),
            regions=build_regions_table(outcomes),
            summary=build_summary(
                outcomes.values(),
                settings=settings,
                value_type=value_type,
                seed=context.seed,
                notes=notes + case_table.notes,
            ),
        )
        _save_outputs(result, store)
        result.run_notes = _build_run_notes(store, outcomes.values())
    _warn_about_cases(result)
    return result


def _select_executor(
    workers: int | None, scheduler: str | None
) -> AbstractContextManager[CaseMapper]:
    """Validate the arguments, and return an executor that starts only when it is entered."""
    if scheduler is None:
        worker_count = get_default_worker_count() if workers is None else workers
        return open_local_executor(validate_count("workers", worker_count, 1, MAX_WORKERS))
    if workers is not None:
        raise InputError(
            f"workers={workers!r} cannot be combined with scheduler={scheduler!r}, which "
            "supplies the workers. Omit workers."
        )
    return open_dask_executor(scheduler)


def _run_stage(
    map_cases: CaseMapper,
    report_progress: ProgressCallback,
    cases: list[Case],
    stage: str,
    task: Callable[[TaskContext, Case], Value],
    context: TaskContext,
) -> Iterator[tuple[Case, Value | Failure]]:
    """Run `task` on every case, and yield each case with its value in order of completion."""
    total = format_count(len(cases), "case")
    report_progress(f"{stage} {total}", None)
    completed = map_cases(partial(run_task, task, context), cases)
    for completed_count, (case, value) in enumerate(completed, 1):
        report_progress(f"{stage}: {completed_count:,} of {total}", completed_count / len(cases))
        yield case, value


def _infer_value_type(
    value_ranges: Iterable[tuple[float, float] | Failure],
) -> tuple[str, list[str]]:
    """Return the value type of the majority of the images, and a note if they differ.

    Otherwise one image outside 0 to 1 would make the probability maps be read as intensity, and
    their faint noise be reported as regions.
    """
    is_probability = [
        is_probability_range(value_range)
        for value_range in value_ranges
        if not isinstance(value_range, Failure)
    ]
    probability_count, image_count = sum(is_probability), len(is_probability)
    value_type = "probability" if 2 * probability_count > image_count else "intensity"
    if probability_count in (0, image_count):
        return value_type, []
    return value_type, [
        f"Only {probability_count:,} of {image_count:,} images lie between 0 and 1. To set the "
        "value type, use --values (in Python, values=)."
    ]


def _save_outputs(result: CohortResult, store: CohortStore) -> None:
    from bayespot.cohort.report.html import write_index

    directory = make_staging_path(store.staging_directory)
    directory.mkdir()
    write_csv(result.cases, directory / "cases.csv", _CSV_FLOAT_FORMAT)
    write_csv(result.regions, directory / "regions.csv", _CSV_FLOAT_FORMAT)
    write_index(result, directory)
    summary_json = json.dumps(result.summary, indent=2, allow_nan=False)
    (directory / SUMMARY_FILENAME).write_text(summary_json + "\n")
    store.commit_outputs(directory)


def _build_run_notes(store: CohortStore, outcomes: Iterable[CaseOutcome | Failure]) -> list[str]:
    """Return notes on what this run reused and replaced, which are printed but not saved."""
    notes = []
    reused_count = sum(
        isinstance(outcome, CaseOutcome) and not outcome.staged_directory for outcome in outcomes
    )
    if reused_count:
        notes.append(f"Reused from an earlier run: {format_count(reused_count, 'case')}.")
    if store.archive_directory.exists():
        archive_path = store.archive_directory.relative_to(store.directory)
        notes.append(f"The files that this run replaced are in {archive_path}.")
    return notes


def _warn_about_cases(result: CohortResult) -> None:
    for message, category in (
        (format_failure_warning(result), FailedCaseWarning),
        (format_convergence_warning(result), ConvergenceWarning),
    ):
        if message:
            warnings.warn(message, category, stacklevel=3)
