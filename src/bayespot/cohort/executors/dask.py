"""The executor that runs tasks on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from bayespot.cohort.case_table import Case
from bayespot.cohort.executors.base import WORKER_TERMINATED, CaseMapper, Task
from bayespot.errors import InputError

_CONNECTION_TIMEOUT_SECONDS = 10


@contextmanager
def open_dask_executor(address: str) -> Iterator[CaseMapper]:
    """Connect to the scheduler at `address`, and disconnect when the block exits."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "scheduler requires Dask. Install bayespot with its extra: pip install '.[dask]'"
        ) from None
    try:
        client = Client(address, timeout=_CONNECTION_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{address}: cannot connect to a Dask scheduler ({error}).") from error
    with client:
        yield partial(_map_cases, client, address)


def _map_cases(
    client: Any, address: str, task: Task, cases: list[Case]
) -> Iterator[tuple[Case, Any]]:
    from distributed import KilledWorker, as_completed

    try:
        futures = client.map(task, cases, key="bayespot", pure=False)
        case_by_key = {future.key: case for future, case in zip(futures, cases, strict=True)}
        for future in as_completed(futures, loop=client.loop):
            try:
                value = future.result()
            except KilledWorker:
                value = WORKER_TERMINATED
            future.release()  # otherwise Dask recomputes it if its worker terminates
            yield case_by_key[future.key], value
    except InputError:
        raise
    except Exception as error:  # Dask raises many types for a lost scheduler or a missing package
        raise ConnectionError(
            f"{address}: the cluster failed ({error}). Finished cases are kept; run again to "
            "resume."
        ) from error
