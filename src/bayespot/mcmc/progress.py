"""A progress bar on standard error, when that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

# Takes the current stage and, if it is known, the completed fraction of that stage.
ProgressCallback = Callable[[str, float | None], None]

_COMPILING_MESSAGE = "Compiling, on the first run only (about half a minute)"


class _CompileListener(event.Listener):
    """Numba broadcasts an event when it compiles, but not when it loads from the cache."""

    def __init__(self, report_progress: ProgressCallback) -> None:
        self.report_progress = report_progress

    def on_start(self, _: event.Event) -> None:
        self.report_progress(_COMPILING_MESSAGE, None)

    def on_end(self, _: event.Event) -> None:
        pass


def ignore_progress(stage: str, fraction: float | None) -> None:
    """The callback that displays nothing."""


@contextmanager
def show_progress(is_enabled: bool) -> Iterator[ProgressCallback]:
    if not (is_enabled and sys.stderr and sys.stderr.isatty()):
        yield ignore_progress
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def report_progress(stage: str, fraction: float | None) -> None:
            # `update` takes None to mean "unchanged", and stops the clock at 100%.
            bar.tasks[0].total = None if fraction is None else 1.0
            bar.update(task, description=stage, completed=min(fraction or 0.0, 0.999))

        with event.install_listener("numba:compile", _CompileListener(report_progress)):
            yield report_progress
