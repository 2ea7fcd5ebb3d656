"""The executor that runs tasks in local processes.

A new worker imports this module before it can ignore SIGINT, so it has no slow imports.
"""

from __future__ import annotations

import os
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import loky

from bayespot.cohort.executors.base import WORKER_TERMINATED, CaseMapper, Task

if TYPE_CHECKING:
    from bayespot.cohort.case_table import Case

_MAX_ATTEMPTS = 3  # per case, when its worker terminates
_PARENT_POLL_INTERVAL_SECONDS = 0.2
# In bytes. At the default limit, loky mistakes loading the compiled sampler for a memory leak,
# and restarts the worker.
_WORKER_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}


def get_default_worker_count() -> int:
    """Return half the cores, since a case runs its chains on threads and needs about 1 GB."""
    core_count = loky.cpu_count()
    return min(core_count, max(2, core_count // 2))


@contextmanager
def open_local_executor(worker_count: int) -> Iterator[CaseMapper]:
    """Provide `worker_count` processes, and kill them when the block exits.

    Each has a separate pool, because a terminated worker breaks its pool and all the pool's tasks.
    """
    pools = [_create_pool() for _ in range(worker_count)]
    try:
        yield partial(_map_cases, pools)
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _map_cases(
    pools: list[loky.ProcessPoolExecutor], task: Task, cases: list[Case]
) -> Iterator[tuple[Case, Any]]:
    pending_cases = deque(cases)
    idle_pool_indices = list(range(len(pools)))
    termination_counts: Counter[Case] = Counter()
    running: dict[Future, tuple[int, Case]] = {}

    def submit_case(pool_index: int, case: Case) -> Future:
        with suppress(BrokenExecutor):
            return pools[pool_index].submit(task, case)
        pools[pool_index] = _create_pool()
        return pools[pool_index].submit(task, case)

    while pending_cases or running:
        while pending_cases and idle_pool_indices:
            pool_index, case = idle_pool_indices.pop(), pending_cases.popleft()
            running[submit_case(pool_index, case)] = pool_index, case
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            pool_index, case = running.pop(future)
            idle_pool_indices.append(pool_index)
            if not isinstance(future.exception(), BrokenExecutor):
                yield case, future.result()
                continue
            termination_counts[case] += 1
            if termination_counts[case] < _MAX_ATTEMPTS:
                pending_cases.append(case)
            else:
                yield case, WORKER_TERMINATED


def _create_pool() -> loky.ProcessPoolExecutor:
    # multiprocessing would rerun a user's script in each worker, unless it has a `__main__` guard.
    return loky.ProcessPoolExecutor(
        max_workers=1,
        initializer=_initialise_worker,
        initargs=(os.getpid(),),
        env=_WORKER_ENVIRONMENT,
    )


def _initialise_worker(parent_pid: int) -> None:
    """Ignore SIGINT, which the parent handles, and exit if the parent is killed."""

    def monitor_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_INTERVAL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=monitor_parent, daemon=True).start()
