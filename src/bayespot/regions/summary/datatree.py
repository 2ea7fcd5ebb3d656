"""The summarise stage: from draws to the result's tree, on the input's grid and in its units."""

import numpy as np
from numpy import ndarray
from numpy.random import Generator
from xarray import Dataset, DataTree

from bayespot.io.results import regions_schema as schema
from bayespot.io.results.datatree import make_tree
from bayespot.io.results.encoding import build_sample_stats
from bayespot.io.results.grid import encode_grid
from bayespot.mcmc.draws import pool_chains
from bayespot.mcmc.intervals import summarise_draws
from bayespot.regions.fit import RegionFit
from bayespot.regions.model.coverage import convert_to_boundaries
from bayespot.regions.model.parameters import CONTRAST, constrain_field_parameters
from bayespot.regions.model.shapes import Geometry, make_geometry
from bayespot.regions.preprocessing.build_model import PreprocessedImage
from bayespot.regions.sampling.draws import MOVE_NAMES
from bayespot.regions.sampling.inference import get_size_trace
from bayespot.regions.settings import RegionSettings
from bayespot.regions.summary.bands import (
    RAY_COUNTS,
    Band,
    compute_credible_band,
    find_sites_in_band,
    triangulate_surface,
)
from bayespot.regions.summary.rasterisation import Rasterisation, RegionMeasures, rasterise_draws
from bayespot.regions.summary.records import build_summary
from bayespot.regions.summary.shape_table import ShapeTable, build_shape_table


def summarise_fit(
    preprocessed: PreprocessedImage,
    fit: RegionFit,
    settings: RegionSettings,
    seed: int,
    rng: Generator,
) -> DataTree:
    image, model = preprocessed.image, fit.model
    geometry = make_geometry(model.priors, model.sites, model.basis)
    table = build_shape_table(geometry, fit.inference, rng)
    bands = [
        compute_credible_band(geometry, table.regions[table.select_rasterised_rows(label)])
        for label in table.reported_labels
    ]
    raster = rasterise_draws(preprocessed, geometry, table, bands)
    existence = [len(match.draws) / table.draws.lp.size for match in fit.inference.matches]
    groups = {
        "posterior": _build_posterior(preprocessed, fit, geometry, table),
        "sample_stats": build_sample_stats(
            table.draws.lp, table.draws.outcome_counts, MOVE_NAMES, has_hmc=True
        ),
        "shapes": _build_shapes(preprocessed, geometry, table),
        "observed_data": schema.OBSERVED_DATA.build_dataset(
            {"image": image.values, "inside": image.mask}
        ),
        "maps": _build_maps(image.grid.shape, raster),
        "regions": schema.REGIONS.build_dataset(
            {
                "existence": existence,
                **_summarise_boundaries(preprocessed, raster, bands),
                **_summarise_measures(preprocessed, table, raster.measures),
            }
        ),
        "grid": encode_grid(image.grid),
    }
    total_sizes = groups["posterior"]["total_size"].to_numpy()
    return make_tree(groups, build_summary(preprocessed, fit, settings, seed, total_sizes))


def _build_posterior(
    preprocessed: PreprocessedImage, fit: RegionFit, geometry: Geometry, table: ShapeTable
) -> Dataset:
    draws, scaling = table.draws, preprocessed.scaling
    field = constrain_field_parameters(geometry.priors, pool_chains(draws).field)
    level, noise_sd, correlation_range, nugget, discrepancy_sd = field.reshape(-1, *draws.lp.shape)
    sizes = [get_size_trace(draws, match) for match in fit.inference.matches]
    return schema.POSTERIOR.build_dataset(
        {
            "count": draws.counts,
            "total_size": draws.sizes.sum(axis=2) * preprocessed.cell_size,
            "background": scaling.offset + scaling.sign * scaling.scale * level,
            "noise": scaling.scale * noise_sd,
            "range": preprocessed.observations.cell_length * correlation_range,
            "nugget": nugget,
            "misfit": None if geometry.priors.piecewise else discrepancy_sd,
            "size": np.stack(sizes, axis=-1) * preprocessed.cell_size if sizes else None,
        }
    )


def _build_shapes(
    preprocessed: PreprocessedImage, geometry: Geometry, table: ShapeTable
) -> Dataset:
    cell_length, scale = preprocessed.observations.cell_length, preprocessed.scaling.scale
    chain_indices, draw_indices = np.divmod(table.draw_indices, table.draws.lp.shape[1])
    radius, contrast, spread, edge_width = table.parameters
    boundaries = convert_to_boundaries(geometry, table.regions)
    return schema.SHAPES.build_dataset(
        {
            "in_chain": chain_indices,
            "in_draw": draw_indices,
            "label": table.labels,
            "size": table.sizes * preprocessed.cell_size,
            "radius": radius * cell_length,
            "edge_width": edge_width * cell_length,
            "contrast": contrast * scale,
            "spread": spread * scale,
            "centre": preprocessed.to_world(boundaries.centres),
            "harmonics": (boundaries.coefficients * cell_length).astype(np.float32),
        }
    )


def _build_maps(shape: tuple[int, ...], raster: Rasterisation) -> Dataset:
    labels, probability = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    labels.flat[raster.voxels.indices] = raster.labels
    probability.flat[raster.voxels.indices] = raster.probability.astype(np.float32)
    return schema.MAPS.build_dataset({"labels": labels, "probability": probability})


def _summarise_boundaries(
    preprocessed: PreprocessedImage, raster: Rasterisation, bands: list[Band]
) -> dict[str, ndarray]:
    """Return the variables of the `regions` group that follow from the bands and the labels."""
    image, voxels, labels, count = preprocessed.image, raster.voxels, raster.labels, len(bands)
    grid = image.grid
    boundaries = np.empty((3, count, RAY_COUNTS[grid.ndim], len(grid.origin)))
    inner, outer = np.zeros((2, count, *grid.shape), bool)
    for index, band in enumerate(bands):
        for boundary, radii in zip(boundaries, (band.inner, band.mean, band.outer), strict=True):
            boundary[index] = preprocessed.to_world(band.compute_boundary(radii))
        in_inner, in_outer = find_sites_in_band(band, voxels.sites)
        inner[index].flat[voxels.indices[in_inner & (labels == index + 1)]] = True
        outer[index].flat[voxels.indices[in_outer | (labels == index + 1)]] = True
    variables = {
        "touches_edge": np.isin(np.arange(1, count + 1), labels[voxels.is_on_edge]),
        "inner_boundary": boundaries[0],
        "boundary": boundaries[1],
        "outer_boundary": boundaries[2],
        "inner": inner,
        "outer": outer,
    }
    if image.measured is not None:
        is_measured = np.isfinite(image.measured.flat[voxels.indices])
        voxel_counts = np.bincount(labels, minlength=count + 1)
        measured_counts = np.bincount(labels[is_measured], minlength=count + 1)
        variables["measured_share"] = (measured_counts / np.maximum(voxel_counts, 1))[1:]
    if grid.ndim == 3:
        handedness = 1 if np.linalg.det(grid.directions) > 0 else -1
        variables["triangles"] = triangulate_surface()[:, ::handedness]
    return variables


def _summarise_measures(
    preprocessed: PreprocessedImage, table: ShapeTable, measures: RegionMeasures
) -> dict[str, ndarray]:
    """Return each measure's median and interval, by reported region."""
    grid, sizes = preprocessed.image.grid, table.sizes * preprocessed.cell_size
    values_by_row = {
        "size": sizes,
        "contrast": table.parameters[CONTRAST] * preprocessed.scaling.scale,
        "diameter": measures.diameter,
        "centre": measures.centre,
        "mean": measures.mean,
        "peak": measures.peak,
    }
    if measures.measured is not None:
        values_by_row["measured"] = measures.measured
    quantiles = {}
    if grid.ndim == 3 and preprocessed.value_type == "intensity":
        integrals = values_by_row["integral"] = sizes * grid.volume_factor * measures.mean
        totals = np.bincount(table.draw_indices, np.nan_to_num(integrals), table.draws.lp.size)
        quantiles["total_integral"] = summarise_draws(totals[table.rasterised_draws])
    for name, values in values_by_row.items():
        rows = [summarise_draws(values[table.labels == label]) for label in table.reported_labels]
        quantiles[name] = np.reshape(rows, (len(rows), *values.shape[1:], 3))
    variables = {}
    for name, array in quantiles.items():
        variables[name], variables[f"{name}_interval"] = array[..., 0], array[..., 1:]
    return variables
