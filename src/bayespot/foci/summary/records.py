"""The contents of summary.json for a foci result."""

from numpy import ndarray

from bayespot.foci.clusters.filtering import ClusterRules
from bayespot.foci.fit import FociFit
from bayespot.foci.model.state import Model
from bayespot.foci.preprocessing import PreprocessedFoci
from bayespot.foci.selection.dic import DicScore
from bayespot.foci.settings import FociSettings
from bayespot.io.results.encoding import build_common_summary
from bayespot.io.results.foci_schema import (
    DicRecord,
    FociSummary,
    InputRecord,
    PriorsRecord,
    RulesRecord,
)
from bayespot.spatial.mni import load_brain_mask, sample_nearest_voxel


def build_summary(
    preprocessed: PreprocessedFoci,
    fit: FociFit,
    settings: FociSettings,
    seed: int,
    cluster_centres: ndarray,
) -> FociSummary:
    inputs, draws, priors = preprocessed.inputs, fit.inference.draws, fit.model.priors
    foci, atlas = inputs.foci, inputs.atlas
    precisions = None
    if settings.preset.has_fixed_precisions:
        precisions = [priors.dp_concentrations.item(), priors.shift_concentrations.item()]
    return {
        **build_common_summary(
            "foci",
            reported_count=len(cluster_centres),
            count_draws=draws.cluster_count,
            diagnostics=fit.inference.diagnostics,
            seed=seed,
            input_hashes=foci.hashes,
        ),
        "anatomy": None if atlas is None else atlas.get_names_at(cluster_centres),
        "echo_share": float(draws.offspring_fraction.mean()),
        "one_study_heaps": float(draws.single_study_cluster_count.mean()),
        "at_most_components": float((draws.component_count == priors.max_components).mean()),
        "precisions": precisions,
        "dic": [_encode_dic_score(score) for score in fit.dic_scores],
        "input": _encode_input(preprocessed),
        "notes": foci.notes,
        "settings": {
            "study": inputs.study_column,
            "space": inputs.space,
            "where": foci.provenance["where"],
            "by": inputs.tabulated_column,
            "atlas": None if atlas is None else atlas.name,
            "model": settings.preset.name,
            "precisions": None if settings.precisions is None else list(settings.precisions),
            "chains": settings.sampler.chain_count,
            "strict": settings.sampler.strict,
        },
        "priors": _encode_priors(fit.model),
        "rules": _encode_rules(preprocessed.cluster_rules),
    }


def _encode_input(preprocessed: PreprocessedFoci) -> InputRecord:
    foci = preprocessed.inputs.foci
    record: InputRecord = {**foci.provenance, "repeats": preprocessed.duplicate_count}
    if foci.is_brain_space:
        in_brain = sample_nearest_voxel(load_brain_mask(), foci.points, 0)
        record["outside_brain"] = int((in_brain == 0).sum())
    return record


def _encode_dic_score(score: DicScore) -> DicRecord:
    return {
        "alpha": score.alpha,
        "alpha_p": score.alpha_p,
        "dic": score.dic,
        "effective_parameters": score.effective_parameters,
        "clusters": score.cluster_count,
        "converged": score.converged,
    }


def _encode_priors(model: Model) -> PriorsRecord:
    priors, noise = model.priors, model.noise_prior
    return {
        "ndim": priors.ndim,
        "low": priors.centre_min.tolist(),
        "high": priors.centre_max.tolist(),
        "scales": priors.wishart_scales.tolist(),
        "freedom": priors.degrees_of_freedom,
        "shift_spread": priors.shift_sd,
        "shift_limit": priors.shift_limit,
        "strata": priors.stratum_concentrations.tolist(),
        "faintest": priors.intensity_cutoff,
        "most_components": priors.max_components,
        "mean_components": priors.mean_components,
        "background": priors.background_concentration,
        "concentration": priors.component_concentration,
        "sticks": priors.stick_count,
        "within": priors.within_fraction,
        "precisions": priors.dp_concentrations.tolist(),
        "group_precisions": priors.shift_concentrations.tolist(),
        "noise": None if noise is None else {"shape": noise.shape, "scale": noise.scale},
    }


def _encode_rules(rules: ClusterRules) -> RulesRecord:
    thresholds = rules.ridgeline_thresholds
    return {
        "valleys": {
            "deep": thresholds.min_saddle_ratio,
            "shallow": thresholds.unimodal_saddle_ratio,
            "between_heaps": thresholds.min_set_saddle_ratio,
            "most_scale_ratio": thresholds.max_scale_ratio,
        },
        "across_studies": rules.excludes_largest_study,
        "least_foci": rules.min_foci,
        "least_support": rules.min_log_likelihood_gain,
    }
