"""`bayespot foci`."""

from pathlib import Path

from bayespot.cli.common import (
    OutputOption,
    OverwriteOption,
    SeedOption,
    get_input_stem,
    run_analysis,
)
from bayespot.errors import InputError


def run_foci_command(
    files: list[Path],
    /,
    *,
    space: str | None = None,
    study: str | None = None,
    by: str | None = None,
    where: list[str] | None = None,
    atlas: str | None = None,
    model: str = "default",
    precisions: tuple[float, float] | None = None,
    chains: int = 4,
    strict: bool = False,
    seed: SeedOption = None,
    output: OutputOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Find clusters of activation foci or other points. Writes to NAME-foci, after the first file.

    Parameters
    ----------
    files
        Sleuth text, CSV, TSV, xlsx, NIMADS or NiMARE JSON, or Neurosynth's tables.
    space
        mni or talairach, for foci whose space is not stated. With no space, they are plain points.
    study
        The column that identifies each focus's study.
    by
        A column to tabulate the clusters against.
    where
        Keep the rows where COLUMN=VALUE. Repeat it for more values or more columns.
    atlas
        The atlas that labels the clusters: AAL3 (the default), AAL, HCPEx or a NIfTI label image.
    model
        default; paper, the model of Ray et al., with one shared variance and fixed precisions; or
        normal, a normal mixture.
    precisions
        ALPHA ALPHA_P, for --model paper. By default DIC selects them, in up to 15 fits.
    chains
        The number of Markov chains.
    strict
        Sample until R-hat is at most 1.01 and ESS at least 400, for final results.
    """
    import bayespot

    conditions = _parse_conditions(where or [])
    run_analysis(
        lambda: bayespot.cluster_foci(
            files,
            study=study,
            space=space,
            chains=chains,
            rng=seed,
            where=conditions,
            by=by,
            atlas=atlas,
            model=model,
            precisions=precisions,
            strict=strict,
        ),
        output or Path(f"{get_input_stem(files[0])}-foci"),
        overwrite,
    )


def _parse_conditions(conditions: list[str]) -> dict[str, list[str]]:
    """Return the accepted values of each column, from arguments of the form COLUMN=VALUE."""
    values_by_column: dict[str, list[str]] = {}
    for condition in conditions:
        column, separator, value = condition.partition("=")
        if not separator:
            raise InputError(f"--where takes COLUMN=VALUE, not {condition!r}.")
        values_by_column.setdefault(column.strip(), []).append(value)
    return values_by_column
