"""A small model whose prior can be sampled exactly, with arbitrary fixed tuning for the moves."""

import numpy as np

from bayespot.regions.geometry.basis import make_basis
from bayespot.regions.geometry.sites import index_sites
from bayespot.regions.model.likelihoods.background import compute_moments
from bayespot.regions.model.likelihoods.kernels import make_kernel
from bayespot.regions.model.likelihoods.vecchia import (
    DEFAULT_NEIGHBOURS,
    build_exact_graph,
    build_lattice_graph,
    build_scattered_graph,
)
from bayespot.regions.model.parameters import CENTRE, FIELD_SIZE
from bayespot.regions.model.posterior import Model, make_posterior, set_field, set_regions
from bayespot.regions.model.priors import PaperPriors, Priors
from bayespot.regions.model.shapes import count_region_coordinates
from bayespot.regions.model.state import get_active_regions
from bayespot.regions.sampling.draws import allocate_draws
from bayespot.regions.sampling.proposal_mixture import (
    PersistentRegion,
    ProposalComponent,
    make_proposal_mixture,
)
from bayespot.regions.sampling.step_sizes import make_initial_step_sizes
from bayespot.regions.sampling.sweep import make_tuning, run_sweeps

# Regions are small, faint and weakly penalised, so that every move is often accepted.
PRIORS = Priors(
    max_regions=3,
    count_penalty=-0.5,
    first_region_penalty=0.5,
    median_excess_radius=0.8,
    min_contrast=0.3,
    median_excess_contrast=0.5,
    level_sd=0.3,
    min_noise_sd=0.5,
)
# These enable every constraint that only volumes have.
VOLUME_PRIORS = PRIORS._replace(
    count_penalty=0.0,
    roughness=0.2,
    max_centre_distance=0.8,
    max_overhang=0.5,
    overhang_precision=8.0,
    must_contain_site=True,
    min_relative_radius=-0.3,
)
SHAPES = {2: (9, 8), 3: (3, 5, 5)}  # by the number of dimensions
_MISSING_SITE_FRACTION = 0.1


class Toy:
    """A model on an anisotropic lattice with missing sites, which are jittered if `scattered`.

    `basis` holds the arguments of `make_basis` after `ndim`. Other keywords override the priors.
    """

    def __init__(
        self,
        rng,
        shape=SHAPES[2],
        scattered=False,
        neighbours=DEFAULT_NEIGHBOURS,
        basis=(),
        kernel="exponential",
        **prior_overrides,
    ):
        self.rng, self.ndim = rng, len(shape)
        self.centre_slice = slice(CENTRE, CENTRE + self.ndim)
        spacing = np.array([1.6, 0.9, 1.1])[-self.ndim :]
        points = np.argwhere(rng.random(shape) > _MISSING_SITE_FRACTION) * spacing
        if scattered:
            points += rng.uniform(-0.5, 0.5, points.shape)
        sites, _ = index_sites(points, np.full(len(points), spacing.prod()), spacing)
        ordering_direction = rng.normal(size=3)
        if neighbours == "all":
            graph = build_exact_graph(sites, ordering_direction)
        else:
            build_graph = build_scattered_graph if scattered else build_lattice_graph
            graph = build_graph(sites, ordering_direction, neighbours)
        graph = graph._replace(kernel=make_kernel(kernel, 40))
        values = rng.standard_normal(len(points))
        priors = (PRIORS if self.ndim == 2 else VOLUME_PRIORS)._replace(**prior_overrides)
        moments = compute_moments(graph, values)
        self.model = Model(priors, sites, graph, make_basis(self.ndim, *basis), values, moments)
        self.posterior = make_posterior(self.model)
        self.geometry = self.posterior.state.geometry
        # The box in which the prior allows a centre.
        site_extents = (sites.bucket_size * sites.bucket_counts)[-self.ndim :]
        self.box_extents = site_extents + 2 * priors.max_overhang
        self.corner = sites.corner[-self.ndim :] - priors.max_overhang
        self.tuning = self._sample_tuning()

    @property
    def regions(self):
        return get_active_regions(self.posterior.state)

    @property
    def field(self):
        return self.posterior.state.field

    def sample_prior_state(self, count_penalty_error=0.0):
        """Set the state to an exact draw from the prior, by rejection of whole configurations.

        `count_penalty_error` is added to the penalty per region, for tests that must fail.
        """
        priors = self.model.priors
        counts = np.arange(priors.min_regions, priors.max_regions + 1)
        # Centres are drawn in the bounding box, which is larger than the domain.
        volume_ratio = self.box_extents.prod() / self.model.sites.volumes.sum()
        penalties = self._compute_count_penalties(counts) + count_penalty_error * counts
        cumulative_weights = np.cumsum(volume_ratio**counts * np.exp(-penalties))
        while True:
            threshold = self.rng.random() * cumulative_weights[-1]
            count = counts[np.searchsorted(cumulative_weights, threshold)]
            regions = [self._sample_prior_region() for _ in range(count)]
            if all(map(self._accept_overhang, regions)) and set_regions(self.posterior, regions):
                break
        set_field(self.posterior, self._sample_prior_field())

    def set_observed_values(self, values):
        """Replace the data in place, and recompute the likelihood."""
        self.model.values[:] = values
        self.model.moments.rows[:] = compute_moments(self.model.graph, values).rows
        self.posterior.background.version[0] += 1
        set_field(self.posterior, self.field.copy())

    def run_sweeps(self, schedule, thinning, draw_count=1, adaptation_rate=0.0):
        """Run `draw_count` × `thinning` sweeps, and return the draws."""
        draws = allocate_draws(self.posterior, draw_count)
        run_sweeps(
            self.posterior, self.tuning, schedule, draws, thinning, adaptation_rate, self.rng
        )
        return draws

    def _compute_count_penalties(self, counts):
        priors = self.model.priors
        return priors.count_penalty * counts + priors.first_region_penalty * (counts > 0)

    def _sample_prior_field(self):
        return self.rng.standard_normal(FIELD_SIZE)

    def _sample_prior_region(self):
        return self._sample_standard_region()

    def _sample_standard_region(self):
        """Return standard normal coordinates, with the centre uniform in the box."""
        region = self.rng.standard_normal(count_region_coordinates(self.geometry))
        region[self.centre_slice] = self.corner + self.box_extents * self.rng.random(self.ndim)
        return region

    def _accept_overhang(self, region):
        """Apply the rejection step for the centre's normal tails outside the sites' box."""
        priors = self.model.priors
        if not priors.max_overhang:
            return True
        offsets = region[self.centre_slice] - self.corner - self.box_extents / 2
        overhangs = np.maximum(np.abs(offsets) - self.box_extents / 2 + priors.max_overhang, 0)
        return self.rng.exponential() > priors.overhang_precision * (overhangs**2).sum() / 2

    def _sample_tuning(self):
        """Return a tuning that exercises every branch of the moves."""
        rng = self.rng
        # It covers about half of the image.
        persistent_region = PersistentRegion(
            *self.model.sites.corner, radius=self.box_extents.max() * 0.75, is_well_mixed=True
        )
        components = [self._sample_component() for _ in range(4)]
        mixture = make_proposal_mixture(self.geometry, components, [persistent_region])
        mixture.trajectory_counts[1] = self.ndim - 1
        # Mode jumps connect all components, whatever their distance.
        weights = rng.uniform(0.1, 1, mixture.transition_probabilities[1:].shape)
        mixture.transition_probabilities[1:] = weights / weights.sum(axis=1, keepdims=True)
        field_factor = np.eye(FIELD_SIZE) + np.tril(rng.uniform(0, 0.4, (FIELD_SIZE, FIELD_SIZE)))
        field_mean = rng.normal(0, 0.4, FIELD_SIZE)
        return make_tuning(mixture, field_mean, field_factor, make_initial_step_sizes())

    def _sample_component(self):
        """Return a component that differs from the prior, but whose proposals can be accepted."""
        region = self._sample_standard_region()
        scale = 1 if self.ndim == 2 else 0.6  # in 3-D, twice as many coordinates differ
        mean = 0.2 * scale * region
        mean[self.centre_slice] = region[self.centre_slice]
        factor = np.diag(self.rng.uniform(0.9, 1.3, len(region)) ** scale)
        factor += np.tril(self.rng.normal(0, 0.05 * scale, factor.shape))
        factor[self.centre_slice] /= 2
        return ProposalComponent(mean, factor @ factor.T, weight=self.rng.uniform(0.5, 2))


class PaperToy(Toy):
    """A toy model with the priors of the paper's equations 4 to 7, drawn in the paper's parameters.

    The priors are narrowed: with N(0, 1) harmonics, no draw would be an allowed shape.
    """

    PAPER_PRIORS = PaperPriors(
        enabled=True,
        max_radius=2.5,
        harmonic_sd=0.04,
        level_sd=0.3,
        contrast_sd=1.0,
        variance_shape=4.0,
        variance_scale=2.0,
        decay_shape=3.0,
        decay_rate=3.0,
    )

    def __init__(self, rng, **options):
        # Under the paper's priors, these only scale the harmonics' coordinates.
        scales = {"smoothness": 0.0, "roughness": 0.025, "first_harmonic_sd": 0.025}
        super().__init__(rng, piecewise=True, paper=self.PAPER_PRIORS, **scales, **options)

    def _compute_count_penalties(self, counts):
        """Return the log mass that is lost by truncating each radius at `min_radius`."""
        return -np.log(1 - self.model.priors.min_radius / self.PAPER_PRIORS.max_radius) * counts

    def _sample_variance(self):
        return self.PAPER_PRIORS.variance_scale / self.rng.gamma(self.PAPER_PRIORS.variance_shape)

    def _sample_prior_field(self):
        paper, rng = self.PAPER_PRIORS, self.rng
        decay = rng.gamma(paper.decay_shape, 1 / paper.decay_rate)
        log_parameters = np.log([self._sample_variance(), 1 / decay, self._sample_variance()])
        return np.r_[rng.normal(0, paper.level_sd), log_parameters, rng.normal()]

    def _sample_prior_region(self):
        paper, priors, region = self.PAPER_PRIORS, self.model.priors, self._sample_standard_region()
        radius = self.rng.uniform(priors.min_radius, paper.max_radius)
        region[:3] = np.log(
            [
                (radius - priors.min_radius) / priors.median_excess_radius,
                abs(self.rng.normal(0, paper.contrast_sd)) / priors.median_excess_contrast,
                self._sample_variance() ** 0.5 / priors.median_excess_noise_sd,
            ]
        )
        harmonics = region[self.centre_slice.stop :]
        harmonics *= paper.harmonic_sd / (radius * self.geometry.harmonic_sds)
        return region
