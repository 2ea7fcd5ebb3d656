"""The interface that the local and Dask executors share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayespot.cohort.case_table import Case

Task = Callable[["Case"], Any]
# Runs a task on every case, and yields each case with the task's value in order of completion.
# An executor is a context manager that provides one.
CaseMapper = Callable[[Task, list["Case"]], Iterator[tuple["Case", Any]]]


@dataclass(frozen=True)
class Failure:
    """The value of a task that failed on one case."""

    message: str


WORKER_TERMINATED = Failure(
    "Worker terminated on every attempt, possibly out of memory; reduce workers."
)
