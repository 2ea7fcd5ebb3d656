"""A small foci model, with a NumPy and SciPy implementation of its prior and likelihood."""

import numpy as np
from scipy import stats

from bayespot.foci.model.component import set_base
from bayespot.foci.model.priors import NoisePrior, Priors
from bayespot.foci.model.state import Model, get_active_slots, make_state, recompute_intensity
from bayespot.foci.sampling.birth_proposal import ComponentSample, make_birth_proposal

BACKGROUND_SD = 2.0  # the background's two strata are the halves of this normal
OFFSPRING_SD = 0.7
NOISE_PRIOR = NoisePrior(shape=4.0, scale=0.4)
# Keywords of `make_toy_priors`, for each preset.
PRESET_OVERRIDES = {
    "default": {},
    "paper": {
        "wishart_scales": np.array([0.5, 4.0]),
        "component_concentration": 1.0,
        "stick_count": 3,
        "within_fraction": 1.0,
        "dp_concentrations": np.array([1.5]),
        "shift_concentrations": np.array([0.7]),
    },
    "normal": {"component_concentration": 1.0, "stick_count": 0},
}


def make_toy_priors(ndim, **overrides):
    centre_max = np.where(np.arange(3) < ndim, 1.0, 0.0)
    priors = Priors(
        ndim=ndim,
        centre_min=-centre_max,
        centre_max=centre_max,
        wishart_scales=np.array([1.0, 3.0]),
        degrees_of_freedom=9.0,
        shift_sd=0.4,
        shift_limit=0.6,
        stratum_concentrations=np.array([1.0, 2.0]),
        intensity_cutoff=1e-12,
        max_components=4,
        mean_components=2.0,
        background_concentration=1.5,
        component_concentration=1.7,
        stick_count=2,
        within_fraction=0.5,
        dp_concentrations=np.array([1.0, 4.0]),
        shift_concentrations=np.array([0.5, 2.0]),
    )
    return priors._replace(**overrides)


def pad_vector(vector):
    return np.pad(vector, (0, 3 - len(vector)))


def compute_padded_cholesky(covariance):
    cholesky = np.eye(3)
    cholesky[: len(covariance), : len(covariance)] = np.linalg.cholesky(covariance)
    return cholesky


def make_toy_state(priors, focus_count, study_count, offspring_candidate_count=0, noise_prior=None):
    """Return a state with no components, whose foci are to be set by `set_foci` or `sample_foci`.

    Each of the last `offspring_candidate_count` foci can be the offspring of the preceding one.
    """
    model = Model(
        priors=priors,
        points=np.zeros((focus_count, 3)),
        study_indices=np.arange(focus_count) % study_count,
        stratum_indices=np.zeros(focus_count, int),
        stratum_density=np.ones(focus_count),
        offspring_density=np.zeros(focus_count),
        offspring_candidate_count=offspring_candidate_count,
        study_count=study_count,
        noise_prior=noise_prior,
    )
    return make_state(model)


def get_noise_prior(state):
    return NOISE_PRIOR if state.noise_sd[0] else None


def make_toy_birth_proposal(priors, rng):
    ndim, kernel_count = priors.ndim, 5
    means = np.array([pad_vector(rng.uniform(-0.7, 0.7, ndim)) for _ in range(kernel_count)])
    covariances = stats.invwishart.rvs(20, 5 * np.eye(ndim), kernel_count, rng)
    components = ComponentSample(
        weight_fractions=rng.uniform(0.2, 0.6, kernel_count),
        means=means,
        covariance_choleskys=np.array(list(map(compute_padded_cholesky, covariances))),
    )
    return make_birth_proposal(focus_count=8, ndim=ndim, components=components)


def compute_count_prior(priors):
    """Return the prior probabilities of 0 to `max_components` components."""
    probabilities = stats.poisson.pmf(np.arange(priors.max_components + 1), priors.mean_components)
    return probabilities / probabilities.sum()


def sample_parameters(state, rng):
    """Draw every parameter of `state` from the prior."""
    priors = state.priors
    state.component_count[0] = rng.choice(priors.max_components + 1, p=compute_count_prior(priors))
    background_gamma = rng.gamma(priors.background_concentration)
    if get_noise_prior(state):
        state.noise_sd[0] = np.sqrt(NOISE_PRIOR.scale / rng.gamma(NOISE_PRIOR.shape))
    for slot in get_active_slots(state):
        state.weight[slot] = rng.gamma(priors.component_concentration) / background_gamma
        _sample_component(state, slot, rng)
    if state.offspring_candidate_count:
        total_weight = 1 + state.weight[get_active_slots(state)].sum()
        state.offspring_weight[0] = (1 / rng.random() - 1) * total_weight
    state.stratum_weights[:] = rng.dirichlet(priors.stratum_concentrations)
    _sample_shifts(state, rng)


def _sample_component(state, slot, rng):
    priors, ndim = state.priors, state.priors.ndim
    state.dp_concentration[slot] = rng.choice(priors.dp_concentrations)
    breaks = np.append(rng.beta(1, state.dp_concentration[slot], priors.stick_count), 1)
    atoms = rng.standard_normal((priors.stick_count, ndim))
    if get_noise_prior(state):
        breaks[-2], covariance = 1, state.noise_sd[0] ** 2 * np.eye(ndim)
        base_sd = np.sqrt(rng.choice(priors.wishart_scales) / priors.degrees_of_freedom)
        atoms *= base_sd / state.noise_sd[0]
    else:
        atoms *= np.sqrt(1 - priors.within_fraction)
        normals = rng.standard_normal((ndim, int(priors.degrees_of_freedom)))
        covariance = rng.choice(priors.wishart_scales) * np.linalg.inv(normals @ normals.T)
    state.stick_weights[slot] = breaks * np.cumprod([1, *(1 - breaks[:-1])])
    state.atoms[slot, :-1, :ndim] = atoms
    centre = rng.uniform(priors.centre_min, priors.centre_max)
    set_base(state, slot, centre, compute_padded_cholesky(covariance))


def _sample_shifts(state, rng):
    """Draw the groups by the Chinese restaurant process, and their shifts by rejection."""
    priors, group_sizes = state.priors, []
    state.shift_concentration[0] = rng.choice(priors.shift_concentrations)
    for study in range(len(state.study_groups)):
        weights = np.array([*group_sizes, state.shift_concentration[0]])
        group = state.study_groups[study] = rng.choice(len(weights), p=weights / weights.sum())
        if group == len(group_sizes):
            group_sizes.append(0)
            shifts = rng.normal(0, priors.shift_sd, (100, priors.ndim))
            is_in_bounds = abs(shifts).max(axis=1) <= priors.shift_limit
            state.group_shifts[group] = pad_vector(shifts[is_in_bounds][0])
        group_sizes[group] += 1
    state.group_count[0] = len(group_sizes)


def sample_foci(state, rng):
    """Draw the foci from the likelihood, conditional on the parameters of `state`."""
    priors, ndim, focus_count = state.priors, state.priors.ndim, len(state.points)
    slots = get_active_slots(state)
    weights = np.array([1, *state.weight[slots]])
    offspring_probability = state.offspring_weight[0] / (state.offspring_weight[0] + weights.sum())
    first_candidate = focus_count - state.offspring_candidate_count
    points = rng.standard_normal((focus_count, ndim))
    for i, k in enumerate(rng.choice(len(weights), focus_count, p=weights / weights.sum())):
        if i >= first_candidate and rng.random() < offspring_probability:
            points[i] = points[i - 1] + OFFSPRING_SD * points[i]
        elif k == 0:
            points[i] *= BACKGROUND_SD
            sign = 1 if rng.random() < state.stratum_weights[1] else -1
            points[i, 0] = sign * abs(points[i, 0])
        else:
            slot = slots[k - 1]
            atom = np.searchsorted(np.cumsum(state.stick_weights[slot, :-1]), rng.random())
            noise_sd = np.sqrt(priors.within_fraction) if atom < priors.stick_count else 1
            whitened = state.atoms[slot, atom] + noise_sd * pad_vector(points[i])
            shift = state.group_shifts[state.study_groups[state.study_indices[i]]]
            points[i] = (state.centre[slot] + state.base_cholesky[slot] @ whitened + shift)[:ndim]
    set_foci(state, points)


def set_foci(state, points):
    """Replace the foci with (focus, ndim) `points`, and recompute all that depends on them."""
    state.points[:, : points.shape[1]], state.stratum_indices[:] = points, points[:, 0] > 0
    state.stratum_density[:] = 2 * _compute_isotropic_density(points, BACKGROUND_SD)
    first_candidate = len(points) - state.offspring_candidate_count
    offsets = np.diff(points[first_candidate - 1 :], axis=0)
    state.offspring_density[first_candidate:] = _compute_isotropic_density(offsets, OFFSPRING_SD)
    recompute_intensity(state)


def _compute_isotropic_density(points, sd):
    return (np.exp(-0.5 * (points / sd) ** 2) / (np.sqrt(2 * np.pi) * sd)).prod(axis=1)


def compute_exact_intensity(state):
    """Return the intensity at each focus, in double precision and without a cutoff."""
    priors, ndim = state.priors, state.priors.ndim
    points = (state.points - state.group_shifts[state.study_groups[state.study_indices]])[:, :ndim]
    intensity = state.stratum_weights[state.stratum_indices] * state.stratum_density
    intensity += state.offspring_weight[0] * state.offspring_density
    for slot in get_active_slots(state):
        cholesky = state.base_cholesky[slot, :ndim, :ndim]
        for j, stick_weight in enumerate(state.stick_weights[slot]):
            mean = state.centre[slot, :ndim] + cholesky @ state.atoms[slot, j, :ndim]
            multiplier = priors.within_fraction if j < priors.stick_count else 1
            density = stats.multivariate_normal.pdf(
                points, mean, multiplier * cholesky @ cholesky.T
            )
            intensity += state.weight[slot] * stick_weight * density
    return intensity
