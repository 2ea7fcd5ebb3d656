"""`cluster_foci`: read, preprocess, fit and summarise."""

from typing import Any

import numpy as np

from bayespot.foci.fit import fit_foci
from bayespot.foci.inputs import read_inputs
from bayespot.foci.preprocessing import preprocess_foci
from bayespot.foci.result import FociResult
from bayespot.foci.settings import validate_settings
from bayespot.foci.summary.datatree import summarise_fit
from bayespot.mcmc.progress import show_progress
from bayespot.mcmc.seeding import resolve_seed
from bayespot.parallel.blas import limit_blas_threads
from bayespot.result import warn_if_not_converged


@limit_blas_threads()
def cluster_foci(
    foci: Any,
    study: Any = None,
    space: str | None = None,
    chains: int = 4,
    rng: Any = None,
    *,
    where: Any = None,
    by: str | None = None,
    atlas: Any = None,
    model: str = "default",
    precisions: tuple[float, float] | None = None,
    strict: bool = False,
    progress: bool = True,
) -> FociResult:
    """Find an unknown number of clusters among activation foci, or any 2-D or 3-D points.

    Parameters
    ----------
    foci : pandas.DataFrame, path-like, sequence of path-like, or array_like
        A table such as `read_foci` returns, one or more files, or an (n, 2) or (n, 3) array.
    study : str or array_like, optional
        A column's name, or a label for each point. By default, a table's study column.
    space : {"mni", "talairach"}, optional
        The space of foci whose input does not state one. Without any space, the points are plain.
    chains : int, default 4
        The number of Markov chains.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same result. By default, a random seed is drawn and recorded.
    where : mapping, optional
        Select rows by column value, such as ``{"Emotion": ["fear", "anger"]}``.
    by : str, optional
        A column to tabulate the clusters against, in the printed and saved result.
    atlas : str or path-like, optional
        The atlas that names the clusters: "AAL3" (the default), "AAL", "HCPEx" or a label image.
    model : {"default", "paper", "normal"}, default "default"
        "paper" is the model of Ray et al., with one σ² and fixed precisions. "normal" is the
        normal mixture that they compare it with.
    precisions : tuple of float, optional
        (alpha, alpha_p) for ``model="paper"``. By default DIC selects them, in up to 15 fits.
    strict : bool, default False
        Require R-hat ≤ 1.01 and ESS ≥ 400, instead of 1.05 and 100.
    progress : bool, default True
        Show a progress bar, if standard error is a terminal.

    Returns
    -------
    FociResult
        The clusters, each point's label, the study effects, and convergence diagnostics.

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
    Ray, Kang and Zhang (2018), doi:10.1155/2018/3506794.

    Examples
    --------
    >>> import numpy as np
    >>> import bayespot
    >>> centres = np.repeat([[0, 0], [10, 0]], 50, axis=0)
    >>> points = np.random.default_rng(0).normal(centres)
    >>> result = bayespot.cluster_foci(points, rng=0)
    >>> result.count, result.converged
    (2, True)
    >>> sorted(round(x) for x in result.clusters["x"])
    [0, 10]
    """
    settings = validate_settings(model=model, precisions=precisions, chains=chains, strict=strict)
    seed = resolve_seed(rng)
    generator = np.random.default_rng(seed)
    inputs = read_inputs(foci, study=study, space=space, where=where, by=by, atlas=atlas)
    with show_progress(progress) as report_progress:
        report_progress("Preprocessing", None)
        preprocessed = preprocess_foci(inputs, settings, generator)
        fit = fit_foci(preprocessed, settings, generator, report_progress)
        report_progress("Summarising", None)
        result = FociResult(summarise_fit(preprocessed, fit, settings, seed))
    warn_if_not_converged(result)
    return result
