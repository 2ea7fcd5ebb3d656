"""Rasterising draws on the input's voxels, for the maps and for each draw's measures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.regions.geometry.matching import find_majority_sites
from bayespot.regions.geometry.sites import select_sites
from bayespot.regions.model.parameters import CENTRE
from bayespot.regions.model.shapes import Geometry, compute_max_radii, make_geometry, map_row_chunks
from bayespot.regions.preprocessing.build_model import PreprocessedImage
from bayespot.regions.summary.bands import Band
from bayespot.regions.summary.measures import accumulate_region_statistics, compute_diameters
from bayespot.regions.summary.shape_table import ShapeTable
from bayespot.regions.summary.voxels import Voxels, select_voxels

# The columns of a region's statistics: the means of the voxels' features, then the peak.
_VALUE, _POSITION, _MEASURED, _PEAK = 0, slice(1, 4), 4, -1
_POINT_TOLERANCE = 1.0  # cells: a bucket of scattered points is often empty


class RegionMeasures(NamedTuple):
    """By row of a `ShapeTable`, in the image's units. Rows that are not rasterised hold NaN."""

    centre: ndarray
    diameter: ndarray
    mean: ndarray
    peak: ndarray
    measured: ndarray | None  # the mean of the measured image


@dataclass(frozen=True, eq=False)
class Rasterisation:
    voxels: Voxels
    probability: ndarray  # by entry of `voxels`
    labels: ndarray  # by entry of `voxels`
    measures: RegionMeasures


def rasterise_draws(
    preprocessed: PreprocessedImage, site_geometry: Geometry, table: ShapeTable, bands: list[Band]
) -> Rasterisation:
    """Label each voxel with the region that covers it most often, if in half of its draws."""
    image, sign = preprocessed.image, preprocessed.scaling.sign
    voxels = _select_nearby_voxels(preprocessed, site_geometry, table, bands)
    geometry = make_geometry(site_geometry.priors, voxels.sites, site_geometry.basis)
    columns = [sign * image.values.flat[voxels.indices], voxels.sites.positions]
    if image.measured is not None:
        columns.append(image.measured.flat[voxels.indices])
    features = np.ascontiguousarray(np.column_stack(columns), float)

    statistics = np.full((len(table.regions), features.shape[1] + 1), np.nan)
    labels = np.zeros(len(features), np.uint8)
    total_counts, max_counts = np.zeros((2, len(features)))
    for label in (0, *table.reported_labels):
        rows = table.select_rasterised_rows(label)
        counts, statistics[rows] = _accumulate_statistics(geometry, table.regions[rows], features)
        total_counts += counts
        if label:
            is_assigned = find_majority_sites(counts, rows.sum()) & (counts > max_counts)
            labels[is_assigned], max_counts[is_assigned] = label, counts[is_assigned]

    measures = RegionMeasures(
        centre=preprocessed.to_world(statistics[:, _POSITION]),
        diameter=_measure_diameters(preprocessed, geometry, voxels, table, bands),
        mean=sign * statistics[:, _VALUE],
        peak=sign * statistics[:, _PEAK],
        measured=None if image.measured is None else statistics[:, _MEASURED],
    )
    # Adjacent regions may overlap slightly after the correction for blur.
    probability = np.minimum(total_counts / len(table.rasterised_draws), 1)
    return Rasterisation(voxels, probability, labels, measures)


def _select_nearby_voxels(
    preprocessed: PreprocessedImage, geometry: Geometry, table: ShapeTable, bands: list[Band]
) -> Voxels:
    regions, ndim = table.regions[table.is_rasterised], preprocessed.image.grid.ndim
    centres = [regions[:, CENTRE : CENTRE + ndim], *(band.centre[-ndim:] for band in bands)]
    radii = [compute_max_radii(geometry, regions), *(band.outer.max() for band in bands)]
    return select_voxels(
        preprocessed.image, preprocessed.observations, np.vstack(centres), np.hstack(radii)
    )


def _accumulate_statistics(
    geometry: Geometry, regions: ndarray, features: ndarray
) -> tuple[ndarray, ndarray]:
    def accumulate_chunk(chunk_geometry: Geometry, rows: slice) -> tuple[ndarray, ndarray]:
        return accumulate_region_statistics(chunk_geometry, regions[rows], features)

    counts, statistics = zip(*map_row_chunks(accumulate_chunk, geometry, len(regions)), strict=True)
    return np.sum(counts, axis=0), np.concatenate(statistics)


def _measure_diameters(
    preprocessed: PreprocessedImage,
    geometry: Geometry,
    voxels: Voxels,
    table: ShapeTable,
    bands: list[Band],
) -> ndarray:
    edge_sites = select_sites(voxels.sites, np.flatnonzero(voxels.is_on_edge))
    edge_geometry = make_geometry(geometry.priors, edge_sites, geometry.basis)
    tolerance = 0.0 if preprocessed.image.grid.points is None else _POINT_TOLERANCE

    def measure_region(regions: ndarray, band: Band) -> ndarray:
        directions = band.directions[: len(band.directions) // 2].T.copy()  # the rest are opposite

        def measure_chunk(chunk_geometry: Geometry, rows: slice) -> ndarray:
            boundaries = band.compute_boundary(band.draws[rows])
            return compute_diameters(
                chunk_geometry, geometry.sites, regions[rows], boundaries, directions, tolerance
            )

        return np.concatenate(map_row_chunks(measure_chunk, edge_geometry, len(regions)))

    diameters = np.full(len(table.regions), np.nan)
    for label, band in enumerate(bands, 1):
        rows = table.select_rasterised_rows(label)
        diameters[rows] = measure_region(table.regions[rows], band)
    return diameters * preprocessed.observations.cell_length
