"""The tasks that a local or remote worker runs on one case."""

import errno
import hashlib
import json
import os
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from bayespot.cohort.case_table import Case
from bayespot.cohort.executors.base import Failure
from bayespot.cohort.outcome import CaseOutcome
from bayespot.cohort.scoring import read_truth, score_case
from bayespot.cohort.store import FINGERPRINT_FILENAME, make_staging_path
from bayespot.cohort.tables import build_case_row, build_region_rows
from bayespot.errors import ConvergenceWarning, InputError
from bayespot.io.images.dispatch import load_source
from bayespot.io.images.source import Source
from bayespot.io.results.atomic_directory import list_written_files
from bayespot.io.results.datatree import read_tree
from bayespot.io.results.regions_schema import SettingsRecord
from bayespot.jit.cache import CODE_DIGEST
from bayespot.regions.result import RegionResult

Value = TypeVar("Value")
# A Dask worker runs cases on threads, and Matplotlib is not thread-safe.
_matplotlib_lock = threading.Lock()


@dataclass(frozen=True)
class TaskContext:
    """The arguments that the tasks of all cases share."""

    settings: SettingsRecord  # keywords of `find_regions`
    seed: int
    cases_directory: Path
    staging_directory: Path
    code_digest: str  # of the process that started the run


def run_task(
    task: Callable[[TaskContext, Case], Value], context: TaskContext, case: Case
) -> Value | Failure:
    """Run `task`. Return an error specific to `case`, and raise one that would affect all cases."""
    if context.code_digest != CODE_DIGEST:
        raise InputError(
            "A worker has a different version of bayespot, Numba or NumPy. Install the same "
            "versions on every machine."
        )
    if not os.access(context.staging_directory.parent, os.W_OK):
        raise InputError(
            f"A worker cannot write to {context.cases_directory.parent}. The images and the output "
            "must be on a shared file system, at the same paths on every machine."
        )
    try:
        return task(context, case)
    except InputError as error:
        return Failure(str(error))
    except MemoryError:
        return Failure("The analysis ran out of memory. Reduce workers, or crop the image.")
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return Failure(f"The analysis raised an unexpected {type(error).__name__}: {error}")


def read_value_range(context: TaskContext, case: Case) -> tuple[float, float]:
    image, _ = _load_image(case)
    return image.value_range


def analyse_case(context: TaskContext, case: Case) -> CaseOutcome:
    """Fit the case unless its saved result is up to date, and then tabulate and score it.

    The rows always come from the saved files, so that fresh and resumed runs give the same tables.
    """
    image, image_hash = _load_image(case)
    truth = None if case.truth is None else read_truth(case.truth, image, case.slice)
    del image  # free the memory, since `find_regions` reads the image again
    directory, staged_directory = context.cases_directory / case.directory_name, None
    if not _is_up_to_date(directory, context, case, image_hash):
        directory = staged_directory = _fit_case(context, case)
    tree = read_tree(directory)
    result = RegionResult(tree)
    scores = None if truth is None else score_case(tree, result.confidences, truth)
    return CaseOutcome(
        row=build_case_row(result, scores),
        regions=build_region_rows(result, scores),
        scores=scores,
        staged_directory=staged_directory,
    )


def _load_image(case: Case) -> tuple[Source, str]:
    """Return the case's image and its SHA-256."""
    if case.image is None:
        raise InputError("The case has no value in the column 'image'.")
    return load_source(
        case.image, "image", is_fully_analysed=case.slice is None, series=case.series
    )


def _fit_case(context: TaskContext, case: Case) -> Path:
    """Fit the case, and return the staged directory that holds its result and fingerprint."""
    from bayespot.regions.api import find_regions

    keywords: dict[str, Any] = {
        **context.settings,
        "mask": case.mask,
        "measure": case.measure,
        "series": case.series,
        "slice": case.slice,
    }
    # cases.csv records convergence, and `run_cohort` warns once for all cases.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        result = find_regions(case.image, rng=context.seed, progress=False, **keywords)
    with _matplotlib_lock:
        directory = result.save(make_staging_path(context.staging_directory))
    fingerprint = _compute_fingerprint(directory, context, case, result.summary["input_hashes"])
    (directory / FINGERPRINT_FILENAME).write_text(fingerprint)
    return directory


def _is_up_to_date(directory: Path, context: TaskContext, case: Case, image_hash: str) -> bool:
    """Return whether `directory` holds the unmodified result that fitting `case` would give."""
    fingerprint_path = directory / FINGERPRINT_FILENAME
    if not fingerprint_path.is_file():
        return False
    input_hashes = {"image": image_hash}
    if case.mask:
        _, input_hashes["mask"] = load_source(case.mask, "mask")
    if case.measure:
        _, input_hashes["measure"] = load_source(case.measure, "measured image")
    expected_fingerprint = _compute_fingerprint(directory, context, case, input_hashes)
    return fingerprint_path.read_bytes() == expected_fingerprint.encode()


def _compute_fingerprint(
    directory: Path, context: TaskContext, case: Case, input_hashes: dict[str, str]
) -> str:
    """Return the SHA-256 of everything that determines a result, and of the result's files."""
    dependencies = [context.settings, context.seed, context.code_digest, case.slice, input_hashes]
    digest = hashlib.sha256(json.dumps(dependencies, sort_keys=True).encode())
    for path in list_written_files(directory):
        digest.update(path.read_bytes())
    return digest.hexdigest()
