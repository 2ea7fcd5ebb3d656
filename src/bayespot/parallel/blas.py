"""Limiting BLAS to one thread, because its rounding depends on the thread count."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401 (only a BLAS that is loaded can be limited)
from threadpoolctl import threadpool_limits


class _BlasThreadLimit:
    """A reference-counted, process-wide limit that lasts until the last analysis ends."""

    def __init__(self) -> None:
        self.lock, self.reference_count, self.exit_stack = threading.Lock(), 0, ExitStack()

    @contextmanager
    def acquire(self) -> Iterator[None]:
        with self.lock:
            if not self.reference_count:
                self.exit_stack.enter_context(threadpool_limits(limits=1, user_api="blas"))
            self.reference_count += 1
        try:
            yield
        finally:
            with self.lock:
                self.reference_count -= 1
                if not self.reference_count:
                    self.exit_stack.close()


limit_blas_threads = _BlasThreadLimit().acquire
