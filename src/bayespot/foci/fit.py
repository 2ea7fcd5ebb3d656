"""The fit stage: model selection, if the preset needs it, and sampling."""

from dataclasses import dataclass

from numpy.random import Generator

from bayespot.foci.model.state import Model
from bayespot.foci.preprocessing import PreprocessedFoci
from bayespot.foci.sampling.inference import FociInference, sample_posterior
from bayespot.foci.selection.dic import DicScore, select_precisions
from bayespot.foci.settings import FociSettings
from bayespot.mcmc.progress import ProgressCallback


@dataclass(frozen=True, eq=False)
class FociFit:
    model: Model  # with the selected precisions
    inference: FociInference
    dic_scores: list[DicScore]  # empty unless the preset has fixed precisions


def fit_foci(
    preprocessed: PreprocessedFoci,
    settings: FociSettings,
    rng: Generator,
    report_progress: ProgressCallback,
) -> FociFit:
    def sample_model(model: Model, stage_prefix: str = "") -> FociInference:
        def report_stage(stage: str, fraction: float | None) -> None:
            report_progress(stage_prefix + stage, fraction)

        rules = preprocessed.cluster_rules
        return sample_posterior(model, rules, settings.sampler, rng, report_stage)

    model, domain = preprocessed.model, preprocessed.domain
    if settings.preset.has_fixed_precisions:
        return FociFit(*select_precisions(model, domain, settings.precisions, sample_model))
    return FociFit(model, sample_model(model), dic_scores=[])
