"""`bayespot regions`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from bayespot.cli.common import (
    OutputOption,
    OverwriteOption,
    SeedOption,
    get_input_stem,
    run_analysis,
)
from bayespot.cli.region_options import RegionOptions


def run_regions_command(
    image: Path,
    /,
    *,
    mask: Path | None = None,
    slice: int | None = None,
    series: str | None = None,
    measure: Path | None = None,
    at: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    start: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    options: RegionOptions | None = None,
    seed: SeedOption = None,
    output: OutputOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Find regions that stand out in an image. Writes to NAME-regions, after the image's name.

    Parameters
    ----------
    image
        NIfTI, DICOM directory, MetaImage, NRRD, PNG, TIFF, .npy, .npz, or x, y[, z], value table.
    mask
        Analyse only the non-zero voxels of this image, which may be on another grid.
    slice
        Analyse only this slice of a volume, from 0 along the third axis.
    series
        The number or UID of a series in a DICOM directory.
    measure
        Another image, such as ADC, whose mean inside each region is reported.
    at
        X,Y,Z: report only the region at this point, in world coordinates (RAS mm).
    start
        X,Y,Z,RADIUS: start every chain from this region. Repeat it for more.
    """
    import bayespot

    stem = get_input_stem(image) + ("" if slice is None else f"-slice{slice}")
    run_analysis(
        lambda: bayespot.find_regions(
            image,
            mask=mask,
            rng=seed,
            slice=slice,
            series=series,
            measure=measure,
            at=None if at is None else at.split(","),
            start=start and [region.split(",") for region in start],
            **(options or RegionOptions()).to_keywords(),
        ),
        output or Path(f"{stem}-regions"),
        overwrite,
    )
