"""Running compiled code, which releases the GIL, on a thread pool."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

Job = Iterator[None]  # yields after each short chunk of work, so that it can be cancelled
Item = TypeVar("Item")
Output = TypeVar("Output")


def run_jobs(jobs: Sequence[Iterable[None]]) -> None:
    """Run each job on a thread. Ctrl-C, or an exception in one, cancels all at their next yield."""
    cancel_event = threading.Event()

    def run_job(job: Iterable[None]) -> None:
        for _ in job:
            if cancel_event.is_set():
                return

    thread_count = min(len(jobs), os.cpu_count() or 1) or 1
    pool = ThreadPoolExecutor(thread_count, thread_name_prefix="bayespot")
    try:
        for future in as_completed([pool.submit(run_job, job) for job in jobs]):
            future.result()
    finally:
        cancel_event.set()
        pool.shutdown(wait=False, cancel_futures=True)


def map_in_threads(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """Return ``[function(item) for item in items]``, computed with `run_jobs`."""
    outputs: list[Any] = [None] * len(items)

    def process_item(index: int) -> Job:
        outputs[index] = function(items[index])
        yield

    run_jobs([process_item(index) for index in range(len(items))])
    return outputs
