"""A cohort's output directory. It changes only by atomic renames, so a killed run can resume.

Workers write only to the staging directory. The run that holds the lock commits their results, so
a worker that outlives its run cannot modify a finished case.
"""

import filecmp
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bayespot.errors import InputError
from bayespot.io.results.atomic_directory import (
    SUMMARY_FILENAME,
    check_destination,
    list_written_files,
)
from bayespot.mcmc.seeding import resolve_seed

CASES_DIRECTORY_NAME = "cases"
# In a case's directory: the digest of its inputs, settings, code and result files.
FINGERPRINT_FILENAME = ".bayespot-case"
_STATE_DIRECTORY_NAME = ".bayespot-cohort"
# They are committed in this order and archived in reverse, so a summary implies all the others.
_OUTPUT_FILENAMES = ("cases.csv", "regions.csv", "froc.png", "index.html", SUMMARY_FILENAME)


class CohortStore:
    """The output directory during one run. `open_store` locks it."""

    def __init__(self, directory: Path, overwrite: bool) -> None:
        self.directory = directory
        self.overwrite = overwrite
        self.cases_directory = directory / CASES_DIRECTORY_NAME
        self.staging_directory = directory / _STATE_DIRECTORY_NAME / "drafts"
        run_id = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{secrets.token_hex(2)}"
        self.archive_directory = directory / "superseded" / run_id

    def resolve_seed(self, requested_seed: int | None) -> int:
        """Record and return this run's seed.

        The default is the previous run's seed, so that its cases remain up to date.
        """
        seed_path = self.directory / _STATE_DIRECTORY_NAME / "seed"
        if requested_seed is None:
            with suppress(FileNotFoundError, ValueError):
                return int(seed_path.read_text())
        seed = resolve_seed(requested_seed)
        staged_path = make_staging_path(self.staging_directory)
        staged_path.write_text(str(seed))
        staged_path.replace(seed_path)
        return seed

    def commit_case(self, staged_directory: Path, directory_name: str) -> None:
        """Move a staged result into the cases directory, and archive what it supersedes."""
        self._archive_outputs()  # they no longer describe the cases
        self._archive_path(Path(CASES_DIRECTORY_NAME, directory_name))
        self.cases_directory.mkdir(exist_ok=True)
        staged_directory.rename(self.cases_directory / directory_name)

    def commit_outputs(self, staged_directory: Path) -> None:
        """Replace the tables, index and summary with the staged ones, unless they are identical."""
        filenames = [name for name in _OUTPUT_FILENAMES if (staged_directory / name).exists()]
        unchanged, *_ = filecmp.cmpfiles(staged_directory, self.directory, filenames, shallow=False)
        if unchanged != filenames:
            self._archive_outputs()
            for filename in filenames:
                (staged_directory / filename).rename(self.directory / filename)

    def _archive_outputs(self) -> None:
        for filename in reversed(_OUTPUT_FILENAMES):
            self._archive_path(Path(filename))

    def _archive_path(self, relative_path: Path) -> None:
        source, destination = self.directory / relative_path, self.archive_directory / relative_path
        if not source.exists():
            return
        destination.parent.mkdir(parents=True, exist_ok=True)
        source.rename(destination)
        if self.overwrite:
            self._delete_written_files(destination)

    def _delete_written_files(self, archived_path: Path) -> None:
        """Delete what bayespot wrote, and keep any files that the user added."""
        paths = [archived_path]
        if archived_path.is_dir():
            paths = [*list_written_files(archived_path), archived_path / FINGERPRINT_FILENAME]
        for path in paths:
            path.unlink(missing_ok=True)
        archive = self.archive_directory
        for directory in (archived_path, archived_path.parent, archive, archive.parent):
            with suppress(OSError):  # it does not exist, or is not empty
                directory.rmdir()


@contextmanager
def open_store(output_directory: Path, overwrite: bool) -> Iterator[CohortStore]:
    """Create or reopen a cohort's directory, and hold its lock until the block exits."""
    directory = output_directory.expanduser().resolve()
    state_directory = directory / _STATE_DIRECTORY_NAME
    if not state_directory.is_dir():
        if directory.is_dir() and any(directory.iterdir()):
            raise InputError(
                f"{output_directory}: it contains files that are not a cohort, so it is never "
                "overwritten. Choose a new or empty directory."
            )
        check_destination(output_directory, overwrite=False)
        state_directory.mkdir(parents=True, exist_ok=True)
    store, lock = CohortStore(directory, overwrite), FileLock(state_directory / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{output_directory}: another run is writing this cohort.") from None
    try:
        shutil.rmtree(store.staging_directory, ignore_errors=True)  # left by a killed run
        store.staging_directory.mkdir(exist_ok=True)
        yield store
    finally:
        shutil.rmtree(store.staging_directory, ignore_errors=True)
        lock.release()


def make_staging_path(staging_directory: Path) -> Path:
    """Return a unique path in `staging_directory`, without creating it."""
    return staging_directory / secrets.token_hex(8)
