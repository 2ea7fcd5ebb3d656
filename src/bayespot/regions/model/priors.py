"""The hyperparameters of the priors. docs/regions-model.md gives their forms and reasons.

Lengths are in cells, and values in units of the image's scale (see `preprocessing`).
"""

from typing import NamedTuple


class PaperPriors(NamedTuple):
    """The paper's priors, which replace the default ones if `enabled`. See `paper_priors`."""

    enabled: bool = False
    max_radius: float = 0.0
    harmonic_sd: float = 0.0
    level_sd: float = 0.0
    contrast_sd: float = 0.0
    variance_shape: float = 0.0  # of the inverse gamma on each σ², and on τ²
    variance_scale: float = 0.0
    decay_shape: float = 0.0  # of the gamma on 1 / correlation range
    decay_rate: float = 0.0


class Priors(NamedTuple):
    piecewise: bool = False  # the likelihood; otherwise it is soft
    paper: PaperPriors = PaperPriors()

    # The count.
    min_regions: int = 0
    max_regions: int = 10
    count_penalty: float = 2.0  # nats per region
    first_region_penalty: float = 2.0  # additional nats: one hot spot makes others more probable

    # A region's shape. An excess is measured from the corresponding minimum.
    min_radius: float = 1.0
    median_excess_radius: float = 9.0
    roughness: float = 0.18  # a harmonic's sd, relative to the radius, is this / degree^smoothness
    first_harmonic_sd: float = 0.05  # small, to keep the centre near the centroid
    smoothness: float = 1.3
    min_relative_radius: float = 0.1  # of f in any direction, relative to the radius

    # Its position.
    max_centre_distance: float = 0.5  # to the nearest site, relative to the radius plus 1
    max_overhang: float = 0.0  # of the centre beyond the sites' bounding box, along each axis
    overhang_precision: float = 1.5  # of the normal tail of the centre's density there
    must_contain_site: bool = False

    # Its profile. The last three apply to the soft likelihood.
    min_contrast: float = 1.0
    median_excess_contrast: float = 0.5
    max_relative_spread: float = 0.74  # the additional sd inside, relative to the contrast
    min_edge_width: float = 1.0
    max_relative_edge_width: float = 1.5  # relative to the radius

    # The random field.
    level_sd: float = 3.0
    min_noise_sd: float = 0.15
    estimated_noise_floor: float = 0.0  # a second lower bound on σ₀, estimated from the image
    median_excess_noise_sd: float = 0.3
    min_correlation_range: float = 0.3
    max_correlation_range: float = 1.1  # in the limit of high noise
    max_low_noise_correlation_range: float = 2.6
    min_nugget: float = 0.33  # in a low-noise image
    min_edge_discrepancy_sd: float = 0.5
    max_edge_discrepancy_sd: float = 1.0


# By dimension. A solid gains far more likelihood than a disc, so its penalty is larger and its
# constraints can be looser.
DEFAULT_PRIORS = {
    2: Priors(),
    3: Priors(
        count_penalty=24.0,
        median_excess_radius=5.0,
        roughness=0.35,
        min_relative_radius=-0.3,
        max_centre_distance=0.8,
        max_overhang=6.0,
        must_contain_site=True,
        min_contrast=0.75,
        median_excess_contrast=0.4,
        min_edge_width=1.3,
        max_relative_edge_width=1.1,
        min_noise_sd=0.25,
        max_correlation_range=5.0,
        max_low_noise_correlation_range=5.0,
    ),
}
