"""The soft posterior on which a chain searches for modes and computes Laplace approximations.

A piecewise posterior has no gradient, so its regions are converted to soft ones and back. The
target is the posterior that the chain samples.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy import ndarray

from bayespot.regions.model.parameters import CONTRAST, SPREAD, WIDTH
from bayespot.regions.model.posterior import Model, Posterior, make_posterior, set_regions
from bayespot.regions.model.priors import PaperPriors
from bayespot.regions.model.state import get_active_regions
from bayespot.regions.sampling.proposal_mixture import ProposalComponent
from bayespot.regions.sampling.warmup.optimisation import optimise_region

# The soft coordinates that approximate a piecewise region: a low spread and a sharp edge.
_PIECEWISE_SPREAD, _PIECEWISE_WIDTH = -1.0, -2.0
_MIN_EXCESS_CONTRAST = 0.3  # in units of `median_excess_contrast`


class SurrogatePosterior:
    def __init__(self, model: Model, target: Posterior) -> None:
        """Use `target` itself if it is soft, and otherwise a soft posterior of the same data."""
        self.priors, self.posterior = model.priors, target
        if model.priors.piecewise:
            soft_priors = model.priors._replace(piecewise=False, paper=PaperPriors())
            self.posterior = make_posterior(model._replace(priors=soft_priors))

    @contextmanager
    def preserve_state(self) -> Iterator[None]:
        """Restore the surrogate's regions at the end of the block."""
        saved_regions = get_active_regions(self.posterior.state)
        yield
        set_regions(self.posterior, saved_regions)

    def compute_precision(self, region: ndarray) -> ndarray | None:
        """Return the Laplace precision of a target `region` alone, or None if it is not allowed.

        This replaces the surrogate's regions, so call it within `preserve_state`.
        """
        soft_region = self.to_soft_region(region)
        if not set_regions(self.posterior, [soft_region]):
            return None
        precision = optimise_region(self.posterior, slot=0, max_iterations=0)
        return self.to_target_component(ProposalComponent(soft_region, precision)).precision

    def to_soft_region(self, region: ndarray) -> ndarray:
        region = region.copy()
        if self.priors.piecewise:
            region[[SPREAD, WIDTH]] = _PIECEWISE_SPREAD, _PIECEWISE_WIDTH
        if self.priors.paper.enabled:
            excess_contrast = np.exp(region[CONTRAST]) - self._relative_min_contrast
            region[CONTRAST] = np.log(max(excess_contrast, _MIN_EXCESS_CONTRAST))
        return region

    def to_target_region(self, region: ndarray) -> ndarray:
        return self.to_target_component(ProposalComponent(region, np.eye(len(region)))).mean

    def to_target_component(self, component: ProposalComponent) -> ProposalComponent:
        """Convert a soft component to the target's coordinates.

        SPREAD and WIDTH have other meanings in a piecewise target, so they become standard normal.
        """
        if not self.priors.piecewise:
            return component
        mean, precision = component.mean.copy(), component.precision.copy()
        reset_indices = [SPREAD, WIDTH]
        mean[reset_indices], precision[reset_indices], precision[:, reset_indices] = 0, 0, 0
        precision[reset_indices, reset_indices] = 1
        if self.priors.paper.enabled:  # the paper's prior has no minimum contrast
            excess_contrast = np.exp(mean[CONTRAST])
            contrast = excess_contrast + self._relative_min_contrast
            mean[CONTRAST] = np.log(contrast)
            precision[CONTRAST] *= contrast / excess_contrast
            precision[:, CONTRAST] *= contrast / excess_contrast
        return component._replace(mean=mean, precision=precision)

    @property
    def _relative_min_contrast(self) -> float:
        return self.priors.min_contrast / self.priors.median_excess_contrast
