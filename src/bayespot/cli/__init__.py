"""The `bayespot` command. Subcommands import the analyses lazily, so that `--help` is fast."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from bayespot.cli.cohort import run_cohort_command
from bayespot.cli.common import EXIT_BAD_INPUT, EXIT_FAILURE, EXIT_INTERRUPTED, EXIT_SUCCESS
from bayespot.cli.demo import run_demo_command
from bayespot.cli.foci import run_foci_command
from bayespot.cli.regions import run_regions_command
from bayespot.errors import ConvergenceWarning, FailedCaseWarning, InputError

_GC_THRESHOLD = 100_000  # net allocations between garbage collections

app = App(
    name="bayespot",
    help="How many hot spots are there, where are their edges, and how sure are we?",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(run_demo_command, name="demo")
app.command(run_regions_command, name="regions")
app.command(run_foci_command, name="foci")
app.command(run_cohort_command, name="cohort")


def run_program() -> int:
    """Run `main` as the process's entry point, with less garbage collection.

    Imports and compiled code create many long-lived objects. Scanning them during start-up and
    again at exit would take a second.
    """
    gc.set_threshold(_GC_THRESHOLD)
    exit_code = main()
    gc.freeze()
    return exit_code


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default `sys.argv`, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Its encoding may lack some characters of the user's text.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            # The printed result already includes these warnings.
            for category in (ConvergenceWarning, FailedCaseWarning):
                warnings.simplefilter("ignore", category)
            return app(arguments, exit_on_error=False, print_error=False) or EXIT_SUCCESS
    except (InputError, CycloptsError) as error:
        print(f"bayespot: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT
    except OSError as error:  # such as a full disk
        print(f"bayespot: {error}", file=sys.stderr)
        return EXIT_FAILURE
    except KeyboardInterrupt:
        print("bayespot: interrupted.", file=sys.stderr, flush=True)
        # Clean-up has finished. A normal exit would wait for any thread that is still compiling.
        os._exit(EXIT_INTERRUPTED)
