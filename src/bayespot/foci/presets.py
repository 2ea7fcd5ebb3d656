"""The values of the `model` keyword, as configurations of the one sampler.

docs/foci-model.md describes them. No other module compares a preset's name.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayespot.foci.clusters.filtering import ClusterRules
from bayespot.foci.clusters.merging import NO_MERGING
from bayespot.foci.model.priors import NoisePrior, Priors
from bayespot.foci.model.state import Model

_NOISE_PRIOR = NoisePrior(shape=0.5, scale=0.5e-8)  # as one residual of 0.01% of the range
_MAX_LAST_STICK_WEIGHT = 0.01  # in expectation; it sets the truncation level
# The papers' models report every occupied component as a cluster.
_COMPONENT_RULES = ClusterRules(
    NO_MERGING, excludes_largest_study=False, min_foci=1, min_log_likelihood_gain=0.0
)


class Precisions(NamedTuple):
    """The concentrations of the Dirichlet processes, which Ray et al. call precisions."""

    alpha: float  # of each cluster's
    alpha_p: float  # of the study shifts'


def make_normal_mixture(model: Model) -> Model:
    """With no sticks, a component consists of its remainder, which is normal."""
    return model._replace(priors=_apply_paper_weight_prior(model.priors)._replace(stick_count=0))


def make_paper_model(model: Model, precisions: Precisions) -> Model:
    break_count = math.ceil(math.log(_MAX_LAST_STICK_WEIGHT) / -math.log1p(1 / precisions.alpha))
    priors = _apply_paper_weight_prior(model.priors)._replace(
        stick_count=break_count + 1,
        within_fraction=1.0,
        dp_concentrations=np.array([precisions.alpha]),
        shift_concentrations=np.array([precisions.alpha_p]),
    )
    return model._replace(priors=priors, noise_prior=_NOISE_PRIOR)


def _apply_paper_weight_prior(priors: Priors) -> Priors:
    return priors._replace(mean_components=3.0, component_concentration=1.0)


class Preset(NamedTuple):
    name: str
    has_background: bool = False  # and, in brain space, within-study clustering
    has_fixed_precisions: bool = False  # fitted through `make_paper_model`
    configure_model: Callable[[Model], Model] = lambda model: model
    cluster_rules: ClusterRules | None = None  # None: they depend on the input


PRESETS = {
    preset.name: preset
    for preset in (
        Preset("default", has_background=True),
        Preset("paper", has_fixed_precisions=True, cluster_rules=_COMPONENT_RULES),
        Preset("normal", configure_model=make_normal_mixture, cluster_rules=_COMPONENT_RULES),
    )
}
