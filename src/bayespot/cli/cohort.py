"""`bayespot cohort`."""

from pathlib import Path

from bayespot.cli.common import EXIT_FAILURE, EXIT_SUCCESS, OutputOption, SeedOption, get_input_stem
from bayespot.cli.region_options import RegionOptions


def run_cohort_command(
    cases: Path,
    /,
    *,
    options: RegionOptions | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    seed: SeedOption = None,
    output: OutputOption = None,
    overwrite: bool = False,
) -> int:
    """Find regions in many images. Writes to NAME-cohort; run it again to resume.

    Parameters
    ----------
    cases
        A table of case and image, and optionally mask, truth, measure, series and slice.
    workers
        The number of local processes. By default, half the cores, and at least two.
    scheduler
        The address of a Dask scheduler, whose workers must share this file system.
    overwrite
        Delete outdated results, instead of moving them to the subdirectory superseded.
    """
    import bayespot

    output_directory = output or Path(f"{get_input_stem(cases)}-cohort")
    result = bayespot.run_cohort(
        cases,
        output_directory,
        rng=seed,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
        **(options or RegionOptions()).to_keywords(),
    )
    print(f"{result}\n\nWritten to {output_directory}; start with index.html.")
    return EXIT_FAILURE if result.failed else EXIT_SUCCESS
