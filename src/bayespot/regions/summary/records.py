"""The contents of summary.json for a regions result."""

from numpy import ndarray

from bayespot.io.results.encoding import build_common_summary
from bayespot.io.results.regions_schema import (
    CrossValidationRecord,
    PriorsRecord,
    RegionSummary,
    SettingsRecord,
)
from bayespot.mcmc.intervals import summarise_draws
from bayespot.regions.fit import RegionFit
from bayespot.regions.model.priors import Priors
from bayespot.regions.preprocessing.build_model import PreprocessedImage
from bayespot.regions.selection.cross_validation import CandidateScore
from bayespot.regions.settings import RegionSettings


def build_summary(
    preprocessed: PreprocessedImage,
    fit: RegionFit,
    settings: RegionSettings,
    seed: int,
    total_sizes: ndarray,
) -> RegionSummary:
    inputs, observations = preprocessed.inputs, preprocessed.observations
    scaling, grid = preprocessed.scaling, inputs.image.grid
    inference, scores = fit.inference, fit.cross_validation
    total_size, *total_size_interval = summarise_draws(total_sizes.ravel()).tolist()
    has_min_contrast = not settings.uses_paper_priors
    return {
        **build_common_summary(
            "regions",
            reported_count=len(inference.matches),
            count_draws=inference.draws.counts,
            diagnostics=inference.diagnostics,
            seed=seed,
            input_hashes=inputs.image.hashes,
            max_count=settings.max_regions,
        ),
        "total_size": total_size,
        "total_size_interval": total_size_interval,
        "values_read_as": preprocessed.value_type,
        "least_contrast": scaling.min_contrast * scaling.scale if has_min_contrast else 0.0,
        "least_contrast_is_absolute": scaling.has_absolute_min_contrast and has_min_contrast,
        "harmonics": fit.harmonics,
        "cross_validation": None if scores is None else [_encode_score(s) for s in scores],
        "blur_corrected": not fit.model.priors.piecewise,
        "padding_voxels": int(inputs.image.mask.sum() - preprocessed.image.mask.sum()),
        "settings": {
            **encode_settings(settings),
            "start": None if inputs.start is None else inputs.start.tolist(),
            "spacing": None if grid.spacing is None else list(grid.spacing),
            "slice": grid.slice,
            "at": None if inputs.point is None else inputs.point.tolist(),
        },
        "fit": {
            "bins": list(observations.bin_widths),
            "cell": observations.cell_length,
            "scale": scaling.scale,
        },
        "priors": _encode_priors(fit.model.priors),
    }


def encode_settings(settings: RegionSettings) -> SettingsRecord:
    """Return the settings under their keywords in `find_regions`."""
    return {
        "direction": settings.direction,
        "values": settings.values,
        "model": settings.model,
        "basis": settings.basis,
        "kernel": settings.kernel,
        "max_regions": settings.max_regions,
        "min_regions": settings.min_regions,
        "chains": settings.sampler.chain_count,
        "strict": settings.sampler.strict,
        "mask_margin": settings.mask_margin,
        "harmonics": settings.harmonics,
        "neighbours": settings.neighbours,
        "priors": settings.priors,
        "iterations": settings.sampler.iterations,
        "burn_in": settings.sampler.burn_in,
    }


def _encode_score(score: CandidateScore) -> CrossValidationRecord:
    return {
        "harmonics": score.harmonics,
        "score": score.log_predictive_density,
        "error": score.standard_error,
        "converged": score.converged,
    }


def _encode_priors(priors: Priors) -> PriorsRecord:
    paper = priors.paper
    return {
        "piecewise": priors.piecewise,
        "paper": {
            "used": paper.enabled,
            "most_radius": paper.max_radius,
            "harmonic_sd": paper.harmonic_sd,
            "level_sd": paper.level_sd,
            "contrast_sd": paper.contrast_sd,
            "variance_shape": paper.variance_shape,
            "variance_scale": paper.variance_scale,
            "decay_shape": paper.decay_shape,
            "decay_rate": paper.decay_rate,
        },
        "min_regions": priors.min_regions,
        "max_regions": priors.max_regions,
        "region_cost": priors.count_penalty,
        "first_cost": priors.first_region_penalty,
        "least_radius": priors.min_radius,
        "typical_radius": priors.median_excess_radius,
        "roughness": priors.roughness,
        "drift": priors.first_harmonic_sd,
        "smoothness": priors.smoothness,
        "narrowest_waist": priors.min_relative_radius,
        "remoteness": priors.max_centre_distance,
        "overhang": priors.max_overhang,
        "overhang_precision": priors.overhang_precision,
        "must_hold_a_site": priors.must_contain_site,
        "least_contrast": priors.min_contrast,
        "typical_contrast": priors.median_excess_contrast,
        "most_spread": priors.max_relative_spread,
        "least_width": priors.min_edge_width,
        "most_width": priors.max_relative_edge_width,
        "level_sd": priors.level_sd,
        "least_noise": priors.min_noise_sd,
        "seen_noise": priors.estimated_noise_floor,
        "typical_noise": priors.median_excess_noise_sd,
        "least_reach": priors.min_correlation_range,
        "most_reach": priors.max_correlation_range,
        "most_clean_reach": priors.max_low_noise_correlation_range,
        "least_nugget": priors.min_nugget,
        "least_misfit": priors.min_edge_discrepancy_sd,
        "most_misfit": priors.max_edge_discrepancy_sd,
    }
