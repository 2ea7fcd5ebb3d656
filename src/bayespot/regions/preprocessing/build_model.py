"""The preprocess stage: from an image to the model. Every data-dependent choice is made here."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray
from scipy import ndimage

from bayespot.errors import InputError
from bayespot.io.images.reader import Image
from bayespot.regions.geometry.basis import make_basis
from bayespot.regions.inputs import RegionInputs
from bayespot.regions.model.likelihoods.background import compute_moments
from bayespot.regions.model.likelihoods.kernels import make_kernel
from bayespot.regions.model.paper_priors import make_paper_priors
from bayespot.regions.model.posterior import Model
from bayespot.regions.model.priors import DEFAULT_PRIORS, Priors
from bayespot.regions.preprocessing.observations import (
    Observations,
    build_graph,
    extract_lattice_observations,
    extract_point_observations,
)
from bayespot.regions.preprocessing.scaling import (
    Scaling,
    estimate_background_noise,
    estimate_scaling,
    infer_value_type,
    measure_largest_component,
)
from bayespot.regions.settings import PriorOverrides, RegionSettings

MAX_PIXELS = 2048**2
MAX_POINTS = 200_000
MAX_GRAPH_EDGES = 50_000_000  # sites × neighbours
MAX_EXACT_SITES = 500
# A surface has the same few harmonics at any size. With more bins than this in a bright component,
# it cannot follow their detail, and the posterior has many regions or many modes instead.
_TARGET_COMPONENT_BINS = 600
# Coarser bins would lose smaller lesions, so past this factor only the next limit widens them.
_MAX_COARSENING = 2.5**3
_MAX_COMPONENT_BINS = 2000  # bounds the run time
_PADDING_WINDOW = 5  # voxels
_SMOOTH_NOISE_RANGE_CAP = 5.0  # cells
_MIN_MEDIAN_EXCESS_RADIUS = 0.1  # cells


@dataclass(frozen=True, eq=False)
class PreprocessedImage:
    inputs: RegionInputs
    image: Image  # with constant padding masked out
    value_type: str  # "probability" or "intensity"
    observations: Observations
    scaling: Scaling
    model: Model

    @property
    def cell_size(self) -> float:
        """The area or volume of the sampler's unit cell, in the image's units."""
        return self.observations.cell_length**self.image.grid.ndim

    def to_world(self, positions: ndarray) -> ndarray:
        """Convert positions in cells, with or without leading zeros, to world coordinates."""
        grid = self.image.grid
        return grid.to_world(positions[..., -grid.ndim :] * self.observations.cell_length)

    def to_cells(self, world: ndarray) -> ndarray:
        return self.image.grid.to_local(world) / self.observations.cell_length


def preprocess_image(inputs: RegionInputs, settings: RegionSettings) -> PreprocessedImage:
    image, overrides = inputs.image, settings.prior_overrides
    value_type = infer_value_type(
        settings.values, settings.direction, image.value_range, image.name
    )
    priors = DEFAULT_PRIORS[image.grid.ndim]._replace(
        piecewise=settings.model == "piecewise",
        min_regions=settings.min_regions,
        max_regions=settings.max_regions,
    )
    image, observations, scaling = _bin_and_scale(image, value_type, settings.direction, priors)
    _check_graph_size(image.name, len(observations.values), settings.neighbours)
    if overrides.min_contrast is not None:
        scaling = scaling._replace(
            min_contrast=overrides.min_contrast / scaling.scale, has_absolute_min_contrast=False
        )
    sites, values = observations.sites, scaling.standardise_values(observations.values)
    priors = _adapt_priors(priors, observations, values, scaling.min_contrast)
    priors = _apply_overrides(priors, overrides, observations.cell_length, scaling.scale)
    extents = (sites.bucket_size * sites.bucket_counts)[-sites.ndim :]
    if settings.uses_paper_priors:
        paper = make_paper_priors(extents.max(), math.hypot(*extents), float(values.std()) or 1.0)
        priors = priors._replace(paper=paper)
    graph = build_graph(observations, settings.neighbours)
    graph = graph._replace(kernel=make_kernel(settings.kernel, extents.max()))
    degree = None if settings.harmonics == "cv" else settings.harmonics
    basis = make_basis(sites.ndim, settings.basis, degree)
    model = Model(priors, sites, graph, basis, values, compute_moments(graph, values))
    return PreprocessedImage(inputs, image, value_type, observations, scaling, model)


def _bin_and_scale(
    image: Image, value_type: str, direction: str, priors: Priors
) -> tuple[Image, Observations, Scaling]:
    """In a volume, also mask constant padding, and coarsen the bins to suit large lesions."""

    def extract_and_scale(image: Image, coarsening: float = 1.0) -> tuple[Observations, Scaling]:
        observations = _extract_observations(image, coarsening)
        sites, values = observations.sites, observations.values
        return observations, estimate_scaling(
            sites, values, value_type, direction, priors.min_contrast
        )

    observations, scaling = extract_and_scale(image)
    if priors.min_regions and np.ptp(observations.values) == 0:
        raise InputError(
            f"{image.name}: it is constant, so min_regions={priors.min_regions} cannot be met."
        )
    if image.grid.ndim == 3 and image.grid.points is None:
        if scaling.is_noise_limited and (padding := _find_padding(image, scaling)).any():
            image = replace(image, mask=image.mask & ~padding)
            observations, scaling = extract_and_scale(image)
        bin_count = measure_largest_component(observations.sites, observations.values, scaling)
        if bin_count > _TARGET_COMPONENT_BINS:
            coarsening = min(bin_count / _TARGET_COMPONENT_BINS, _MAX_COARSENING)
            coarsening = max(coarsening, bin_count / _MAX_COMPONENT_BINS)
            observations, scaling = extract_and_scale(image, coarsening)
    return image, observations, scaling


def _adapt_priors(
    priors: Priors, observations: Observations, values: ndarray, min_contrast: float
) -> Priors:
    """Set the priors on contrast and noise from the standardised `values`."""
    noise = estimate_background_noise(observations.sites, values, min_contrast)

    # Under a short correlation range, smooth noise would be explained by false regions.
    def relax_cap(cap: float) -> float:
        return cap + noise.autocorrelation_score * (_SMOOTH_NOISE_RANGE_CAP - cap)

    return priors._replace(
        max_correlation_range=relax_cap(priors.max_correlation_range),
        max_low_noise_correlation_range=relax_cap(priors.max_low_noise_correlation_range),
        estimated_noise_floor=noise.sd_floor,
        min_contrast=min_contrast,
        median_excess_contrast=priors.median_excess_contrast * (min_contrast / priors.min_contrast),
    )


def _apply_overrides(
    priors: Priors, overrides: PriorOverrides, cell_length: float, scale: float
) -> Priors:
    """Convert the user's priors from the image's units. `min_contrast` is already applied."""
    if overrides.count_penalty is not None:
        priors = priors._replace(count_penalty=overrides.count_penalty, first_region_penalty=0.0)
    if overrides.roughness is not None:
        priors = priors._replace(roughness=overrides.roughness)
    if overrides.smoothness is not None:
        priors = priors._replace(smoothness=overrides.smoothness)
    if overrides.median_radius is not None:
        excess = overrides.median_radius / cell_length - priors.min_radius
        priors = priors._replace(median_excess_radius=max(excess, _MIN_MEDIAN_EXCESS_RADIUS))
    if overrides.median_excess_contrast is not None:
        priors = priors._replace(median_excess_contrast=overrides.median_excess_contrast / scale)
    if overrides.min_noise_sd is not None:
        priors = priors._replace(
            min_noise_sd=overrides.min_noise_sd / scale, estimated_noise_floor=0.0
        )
    if overrides.max_correlation_range is not None:
        cap = overrides.max_correlation_range / cell_length
        priors = priors._replace(
            min_correlation_range=min(priors.min_correlation_range, cap / 2),
            max_correlation_range=cap,
            max_low_noise_correlation_range=cap,
        )
    return priors


def _check_graph_size(image_name: str, site_count: int, neighbours: int | str) -> None:
    limit = MAX_EXACT_SITES if isinstance(neighbours, str) else MAX_GRAPH_EDGES // neighbours
    if site_count > limit:
        raise InputError(
            f"{image_name}: its fit has {site_count:,} sites, and with neighbours={neighbours!r} "
            f"the limit is {limit:,}. Use fewer neighbours, or a mask."
        )


def _find_padding(image: Image, scaling: Scaling) -> ndarray:
    """Find constant blocks in a noisy volume, beside which noise would be fitted as a region."""
    values = image.values
    local_max = ndimage.maximum_filter(values, _PADDING_WINDOW)
    is_constant = local_max == ndimage.minimum_filter(values, _PADDING_WINDOW)
    del local_max  # as large as the volume
    # A saturated lesion is constant too, but bright.
    standardised = scaling.standardise_values(values[is_constant])
    is_constant[is_constant] = standardised < scaling.min_contrast / 2
    padding = ndimage.maximum_filter(is_constant, _PADDING_WINDOW) & image.mask
    return padding & (image.mask & ~padding).any()


def _extract_observations(image: Image, coarsening: float) -> Observations:
    grid, count = image.grid, np.count_nonzero(image.mask)
    limit, noun = (MAX_PIXELS, "pixels") if grid.points is None else (MAX_POINTS, "points")
    if count > limit and len(grid.shape) < 3:  # a volume's limit is checked from its header
        raise InputError(
            f"{image.name}: it has {count:,} {noun} to analyse, and the limit is {limit:,}. "
            "Crop it, mask it or resample it."
        )
    if grid.points is None:
        spacing = np.array(grid.spacing)
        return extract_lattice_observations(image.values, image.mask, spacing, coarsening)
    if (rank := np.linalg.matrix_rank(np.diff(grid.points[image.mask], axis=0))) < grid.ndim:
        subspace = "in one plane" if rank == 2 else "on one line"
        raise InputError(f"{image.name}: the points to analyse lie {subspace}.")
    return extract_point_observations(image.values, image.mask, grid.points)
