"""Exit codes, options and steps that the subcommands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from bayespot.io.results.atomic_directory import check_destination

if TYPE_CHECKING:
    from bayespot.result import Result

EXIT_SUCCESS = 0
EXIT_FAILURE = 1  # some of a cohort's cases failed, or there was an error outside the input
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130  # 128 + SIGINT, as shells report it

OutputOption = Annotated[
    Path | None, Parameter(name=("--output", "-o"), help="The directory to write results to.")
]
OverwriteOption = Annotated[bool, Parameter(help="Replace an earlier result in that directory.")]
SeedOption = Annotated[int | None, Parameter(help="The same seed gives the same result.")]


def get_input_stem(path: Path) -> str:
    """Return a directory's name, or a file's name without its suffix and any ".gz"."""
    return path.resolve().name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem


def run_analysis(
    compute_result: Callable[[], "Result"], output_directory: Path, overwrite: bool
) -> None:
    """Compute, save and print a result. An unusable `output_directory` is rejected first."""
    check_destination(output_directory, overwrite)
    result = compute_result()
    result.save(output_directory, overwrite)
    print(f"{result}\n\nWritten to {output_directory}; start with report.html.")
