"""The fit stage: model selection, then sampling."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bayespot.mcmc.progress import ProgressCallback
from bayespot.regions.geometry.basis import DEFAULT_DEGREE, make_basis
from bayespot.regions.model.posterior import Model
from bayespot.regions.preprocessing.build_model import PreprocessedImage
from bayespot.regions.sampling.inference import RegionInference, sample_posterior
from bayespot.regions.selection.cross_validation import CandidateScore, select_harmonics
from bayespot.regions.settings import RegionSettings


@dataclass(frozen=True, eq=False)
class RegionFit:
    model: Model  # with the selected basis
    harmonics: int
    cross_validation: list[CandidateScore] | None
    inference: RegionInference


def fit_regions(
    preprocessed: PreprocessedImage,
    settings: RegionSettings,
    rng: Generator,
    report_progress: ProgressCallback,
) -> RegionFit:
    model, scores = preprocessed.model, None
    if settings.harmonics == "cv":
        harmonics, scores = select_harmonics(preprocessed, settings, rng, report_progress)
        model = model._replace(basis=make_basis(2, settings.basis, harmonics))
    else:
        harmonics = settings.harmonics or DEFAULT_DEGREE[model.sites.ndim]
    point, start = preprocessed.inputs.point, preprocessed.inputs.start
    if point is not None:
        point = preprocessed.to_cells(point)
    if start is not None:
        radii = start[:, -1] / preprocessed.observations.cell_length
        start = np.c_[preprocessed.to_cells(start[:, :-1]), radii]
    inference = sample_posterior(model, settings.sampler, rng, report_progress, point, start)
    return RegionFit(model, harmonics, scores, inference)
