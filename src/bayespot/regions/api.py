"""`find_regions`: read, preprocess, fit and summarise."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from bayespot.mcmc.progress import show_progress
from bayespot.mcmc.seeding import resolve_seed
from bayespot.parallel.blas import limit_blas_threads
from bayespot.regions.fit import fit_regions
from bayespot.regions.inputs import read_inputs
from bayespot.regions.model.likelihoods.vecchia import DEFAULT_NEIGHBOURS
from bayespot.regions.preprocessing.build_model import preprocess_image
from bayespot.regions.result import RegionResult
from bayespot.regions.settings import validate_settings
from bayespot.regions.summary.datatree import summarise_fit
from bayespot.result import warn_if_not_converged


@limit_blas_threads()
def find_regions(
    image: Any,
    mask: Any = None,
    mask_margin: float = 0,
    spacing: Any = None,
    direction: Literal["high", "low"] = "high",
    values: Literal["auto", "probability", "intensity"] = "auto",
    model: Literal["soft", "piecewise"] = "soft",
    min_regions: int = 0,
    max_regions: int = 10,
    chains: int = 4,
    rng: Any = None,
    *,
    slice: int | None = None,
    series: str | int | None = None,
    measure: Any = None,
    at: Any = None,
    basis: Literal["fourier", "spline", "wavelet"] = "fourier",
    harmonics: int | Literal["cv"] | None = None,
    kernel: Literal["exponential", "matern32", "matern52", "wendland"] = "exponential",
    neighbours: int | Literal["all"] = DEFAULT_NEIGHBOURS,
    priors: Literal["paper"] | Mapping[str, float] | None = None,
    start: Any = None,
    iterations: int | None = None,
    burn_in: int | None = None,
    strict: bool = False,
    progress: bool = True,
) -> RegionResult:
    """Find an unknown number of regions that stand out from an image's background.

    Parameters
    ----------
    image : array_like, path-like or image object
        A 2-D or 3-D array, the path of a file or a DICOM directory, a nibabel or SimpleITK image,
        or a table of x, y[, z] and value.
    mask : array_like, path-like or image object, optional
        Only its non-zero voxels are analysed. It may be on another grid.
    mask_margin : float, default 0
        Dilate the mask by this distance in mm.
    spacing : float or sequence of float, optional
        The size of an array's pixels in mm, in its axis order. Medical files state their own.
    direction : {"high", "low"}, default "high"
        Whether regions are brighter or darker than the background.
    values : {"auto", "probability", "intensity"}, default "auto"
        A region in a probability map must rise at least 0.05 above the background. "auto" means
        "probability" if the image lies within −0.05 to 1.05 and `direction` is "high".
    model : {"soft", "piecewise"}, default "soft"
        The likelihood. "soft" models blurred edges; "piecewise", the paper's, models step edges.
    min_regions, max_regions : int, default 0 and 10
        Limits on the count. Set both to 1 for exactly one region.
    chains : int, default 4
        The number of Markov chains.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same result. By default, a random seed is drawn and recorded.
    slice : int, optional
        Analyse only this slice of a volume, from 0 along the third axis.
    series : str or int, optional
        The number or UID of a series in a DICOM directory.
    measure : array_like, path-like or image object, optional
        Another image, whose mean inside each region is reported. It may be on another grid.
    at : sequence of float, optional
        Report only the region at this point, in world coordinates.
    basis : {"fourier", "spline", "wavelet"}, default "fourier"
        The functions in which a 2-D boundary is expanded.
    harmonics : int or "cv", optional
        The boundary's highest degree, the paper's K: by default 7, or 5 in a volume. In 2-D, "cv"
        selects it by cross-validation.
    kernel : {"exponential", "matern32", "matern52", "wendland"}, default "exponential"
        The correlation function of the noise. "wendland" is the paper's tapered exponential.
    neighbours : int or "all", default 10
        The size of Vecchia's conditioning sets. "all" is the exact likelihood, for up to 500 sites.
    priors : mapping of str to float, or "paper", optional
        Values such as ``{"least_contrast": 2.5}``, in the image's units. "paper" requires
        ``model="piecewise"``.
    start : array_like, optional
        A centre in world coordinates and a radius, or several such rows, to start every chain from.
    iterations, burn_in : int, optional
        Run exactly `iterations` sweeps after warm-up, converged or not, and discard the first
        `burn_in`, by default 40%. By default, sampling continues until the chains converge.
    strict : bool, default False
        Require R-hat ≤ 1.01 and ESS ≥ 400, instead of 1.05 and 100.
    progress : bool, default True
        Show a progress bar, if standard error is a terminal.

    Returns
    -------
    RegionResult
        The regions with their credible bands, maps, and convergence diagnostics.

    Raises
    ------
    InputError
        If an input cannot be read, or an argument is invalid.

    Warns
    -----
    ConvergenceWarning
        If sampling ends before the convergence criteria are met.

    References
    ----------
    Masotti et al. (2024), Bayesian Analysis 19(2), doi:10.1214/23-BA1366.

    Examples
    --------
    >>> import bayespot
    >>> from bayespot.simulate import lesion_image
    >>> image, _ = lesion_image(side=48, count=2, rng=1)
    >>> result = bayespot.find_regions(image, rng=0)
    >>> result.count, result.converged
    (2, True)
    >>> low, high = result.regions[0].size_interval
    >>> low < result.regions[0].size < high
    True
    """
    settings = validate_settings(
        mask_margin=mask_margin,
        direction=direction,
        values=values,
        model=model,
        min_regions=min_regions,
        max_regions=max_regions,
        basis=basis,
        harmonics=harmonics,
        kernel=kernel,
        neighbours=neighbours,
        priors=priors,
        chains=chains,
        iterations=iterations,
        burn_in=burn_in,
        strict=strict,
    )
    seed = resolve_seed(rng)
    generator = np.random.default_rng(seed)
    inputs = read_inputs(
        image,
        settings,
        mask=mask,
        spacing=spacing,
        slice=slice,
        series=series,
        measure=measure,
        at=at,
        start=start,
    )
    with show_progress(progress) as report_progress:
        report_progress("Preprocessing", None)
        preprocessed = preprocess_image(inputs, settings)
        fit = fit_regions(preprocessed, settings, generator, report_progress)
        report_progress("Summarising", None)
        result = RegionResult(summarise_fit(preprocessed, fit, settings, seed, generator))
    warn_if_not_converged(result)
    return result
