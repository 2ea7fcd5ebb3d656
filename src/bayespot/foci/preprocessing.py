"""The preprocess stage: from foci to the model. Every data-dependent choice is made here."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy import ndarray
from numpy.random import Generator

from bayespot.errors import InputError
from bayespot.foci.clusters.filtering import ClusterRules
from bayespot.foci.clusters.merging import BRAIN_THRESHOLDS, PLAIN_THRESHOLDS
from bayespot.foci.inputs import FociInputs
from bayespot.foci.model.build_model import find_distinct_rows, make_model
from bayespot.foci.model.domain import Domain, find_outliers, make_brain_domain, make_plain_domain
from bayespot.foci.model.state import Model
from bayespot.foci.presets import Preset
from bayespot.foci.settings import FociSettings
from bayespot.io.foci.reader import Foci

_MIN_PLAIN_POINTS = 3
# In ranges of the data. Weights are relative to the background's, so a preset without a background
# keeps one that is negligibly diffuse.
_DIFFUSE_BACKGROUND_SD = 10.0


@dataclass(frozen=True, eq=False)
class PreprocessedFoci:
    inputs: FociInputs
    domain: Domain
    points: ndarray  # every input row, in fitted units
    study_indices: ndarray | None  # of every input row, from 0
    duplicate_count: int  # rows that repeat coordinates within a study, and are fitted once
    model: Model
    cluster_rules: ClusterRules


def preprocess_foci(inputs: FociInputs, settings: FociSettings, rng: Generator) -> PreprocessedFoci:
    foci, preset = inputs.foci, settings.preset
    study_indices = None if foci.studies is None else pd.factorize(foci.studies)[0]
    distinct_rows = find_distinct_rows(foci.points, study_indices)
    domain, fitted_rows = _select_domain_and_rows(foci, distinct_rows, preset)
    points = domain.to_fitted(foci.points)
    return PreprocessedFoci(
        inputs,
        domain,
        points,
        study_indices,
        duplicate_count=len(points) - len(distinct_rows),
        model=preset.configure_model(make_model(domain, points, study_indices, fitted_rows, rng)),
        cluster_rules=preset.cluster_rules or _select_cluster_rules(foci),
    )


def _select_domain_and_rows(foci: Foci, rows: ndarray, preset: Preset) -> tuple[Domain, ndarray]:
    """A preset without a background treats brain foci as plain points."""
    if foci.is_brain_space and preset.has_background:
        return make_brain_domain(), rows
    rows = rows[~find_outliers(foci.points[rows])]
    domain = make_plain_domain(foci.points[rows])
    if len(np.unique(domain.to_fitted(foci.points[rows]), axis=0)) < _MIN_PLAIN_POINTS:
        raise InputError(
            f"{foci.name}: clustering needs at least {_MIN_PLAIN_POINTS} distinct points."
        )
    if foci.is_brain_space and domain.ndim < 3:
        raise InputError(
            f"{foci.name}: the model {preset.name!r} needs foci that vary in x, y and z."
        )
    if not preset.has_background:
        domain = replace(domain, outer_sd=_DIFFUSE_BACKGROUND_SD)
    return domain, rows


def _select_cluster_rules(foci: Foci) -> ClusterRules:
    if foci.is_brain_space:
        return ClusterRules(BRAIN_THRESHOLDS, excludes_largest_study=foci.studies is not None)
    return ClusterRules(PLAIN_THRESHOLDS, excludes_largest_study=False)
