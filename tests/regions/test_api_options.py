"""End-to-end tests that each of the paper's options has its expected effect on the posterior."""

import numpy as np
import pytest
from scipy import ndimage

from bayespot import ConvergenceWarning, InputError, find_regions
from bayespot.regions.model.parameters import CENTRE, RADIUS
from bayespot.regions.model.state import get_active_regions
from bayespot.regions.sampling import chain
from bayespot.regions.selection import cross_validation
from bayespot.regions.summary.candidates import find_unreported_regions
from tests.regions.overlap import compute_dice

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::bayespot.ConvergenceWarning")]


def simulate_lesion(lobe_count, side=36, lobe_amplitude=0.25, contrast=5):
    """Return an image of one lobed lesion in white noise, and the lesion's mask."""
    x, y = np.indices((side, side)) - (side - 1) / 2
    radius = side / 3.6 * (1 + lobe_amplitude * np.cos(lobe_count * np.arctan2(y, x)))
    true_mask = np.hypot(x, y) < radius
    return contrast * true_mask + np.random.default_rng(0).normal(size=true_mask.shape), true_mask


def get_draws(result, path):
    return result.to_datatree()[path].to_numpy()


def compute_background_log_posterior(image, **options):
    """Return the mean log posterior under a count penalty that excludes every region."""
    result = find_regions(image, priors={"region_cost": 100}, rng=0, **options)
    return get_draws(result, "sample_stats/lp").mean()


@pytest.fixture(scope="module")
def smooth_field():
    field = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(20, 20)), 0.8)
    return field / field.std()


@pytest.mark.parametrize("basis", ["fourier", "spline", "wavelet"])
def test_more_harmonics_fit_more_lobes(basis):
    image, true_mask = simulate_lesion(lobe_count=5)
    low_degree, high_degree = (
        find_regions(image, basis=basis, harmonics=degree, max_regions=1, rng=0)
        for degree in (2, 7)
    )
    assert high_degree.converged and compute_dice(high_degree.labels > 0, true_mask) > 0.96
    assert compute_dice(low_degree.labels > 0, true_mask) < 0.92
    assert get_draws(low_degree, "shapes/harmonics").shape[1] == (7 if basis == "wavelet" else 4)


def test_spline_basis_has_frequencies_above_its_degree():
    image, _ = simulate_lesion(lobe_count=2)

    def measure_third_harmonic(basis):
        region = find_regions(image, basis=basis, harmonics=2, rng=0).regions[0]
        radii = np.linalg.norm(region.boundary - region.boundary.mean(axis=0), axis=1)
        return abs(np.fft.rfft(radii)[3]) / len(radii)

    assert measure_third_harmonic("spline") > 3 * measure_third_harmonic("fourier")


@pytest.mark.parametrize(("lobe_count", "expected_harmonics"), [(0, 1), (5, 5)])
def test_cross_validation_selects_min_sufficient_harmonics(
    lobe_count, expected_harmonics, monkeypatch
):
    monkeypatch.setitem(cross_validation.CANDIDATES, "fourier", (1, 5))
    image, _ = simulate_lesion(lobe_count, lobe_amplitude=0.2)
    result = find_regions(image, harmonics="cv", max_regions=1, rng=0)
    assert result.summary["harmonics"] == expected_harmonics
    assert [record["harmonics"] for record in result.summary["cross_validation"]] == [1, 5]
    assert get_draws(result, "shapes/harmonics").shape[1] == 2 * expected_harmonics


def test_log_posterior_of_smooth_field_increases_with_kernel_smoothness(smooth_field):
    log_posteriors = [
        compute_background_log_posterior(smooth_field, kernel=kernel)
        for kernel in ("wendland", "exponential", "matern32", "matern52")
    ]
    assert np.all(np.diff(log_posteriors) > 1)


def test_vecchia_likelihood_approaches_exact_likelihood(smooth_field):
    one_neighbour, thirty_neighbours, exact = (
        compute_background_log_posterior(smooth_field[:14, :14], neighbours=neighbours)
        for neighbours in (1, 30, "all")
    )
    assert abs(thirty_neighbours - exact) < 1 and exact - one_neighbour > 10


@pytest.mark.parametrize("model", ["soft", "piecewise"])
def test_exact_likelihood_segments_lesion(model):
    image, true_mask = simulate_lesion(lobe_count=0, side=12, lobe_amplitude=0)
    result = find_regions(image, model=model, neighbours="all", iterations=60, rng=0)
    assert compute_dice(result.labels > 0, true_mask) > 0.9


@pytest.mark.parametrize(
    ("priors", "path", "low", "high"),
    [
        ({"least_contrast": 70}, "shapes/contrast", 70, np.inf),
        ({"least_noise": 30}, "posterior/noise", 30, np.inf),
        ({"most_range": 0.1}, "posterior/range", 0, 0.1),
        ({"roughness": 0.001}, "shapes/harmonics", -0.1, 0.1),
        ({"smoothness": 4}, "shapes/harmonics", -1, 1),
    ],
)
def test_prior_overrides_bound_draws_in_image_units(priors, path, low, high):
    image = 10 * simulate_lesion(lobe_count=5)[0]

    def has_bounded_draws(priors):
        result = find_regions(image, spacing=2, min_regions=1, priors=priors, iterations=100, rng=0)
        values = get_draws(result, path)
        if path == "shapes/harmonics":
            values = values[:, 8:]  # degree 5 and above
        return low <= values.min() and values.max() <= high

    assert has_bounded_draws(priors) and not has_bounded_draws(None)


@pytest.mark.parametrize(
    ("name", "values", "path"),
    [
        ("region_cost", (30, 0), "posterior/count"),
        ("typical_radius", (1, 10), "shapes/radius"),
        ("typical_contrast", (0.01, 1), "shapes/contrast"),
    ],
)
def test_priors_dominate_uninformative_likelihood(smooth_field, name, values, path):
    base_priors = {"least_noise": 100, "region_cost": 0}
    low_mean, high_mean = (
        get_draws(
            find_regions(smooth_field, priors=base_priors | {name: value}, rng=0), path
        ).mean()
        for value in values
    )
    assert high_mean > 1.5 * low_mean


def test_paper_priors_segment_large_lesion_and_penalise_small_one(tmp_path):
    options = {"model": "piecewise", "kernel": "wendland", "harmonics": 5, "rng": 0}
    image, true_mask = simulate_lesion(lobe_count=3, lobe_amplitude=0.15)
    result = find_regions(image, priors="paper", **options)
    assert result.count == 1 and compute_dice(result.labels > 0, true_mask) > 0.97
    assert result.summary["least_contrast"] == 0 and result.summary["priors"]["paper"]["used"]
    page = (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    assert "those of that paper" in page and "taper" in page and "(K = 5)" in page

    _, small_mask = simulate_lesion(lobe_count=0, side=8, lobe_amplitude=0)
    small_lesion_image = np.pad(3.0 * small_mask, 14)
    small_lesion_image += np.random.default_rng(2).normal(size=small_lesion_image.shape)
    assert find_regions(small_lesion_image, priors="paper", **options).count == 0
    assert find_regions(small_lesion_image, **options).count > 0


def test_chains_are_initialised_at_start_and_converge_to_lesion(monkeypatch):
    initial_regions, run_sweeps = {}, chain.run_sweeps

    def record_initial_regions(posterior, *args, **kwargs):
        initial_regions.setdefault(id(posterior), get_active_regions(posterior.state))
        return run_sweeps(posterior, *args, **kwargs)

    monkeypatch.setattr(chain, "run_sweeps", record_initial_regions)
    image, true_mask = simulate_lesion(lobe_count=3)
    result = find_regions(image, spacing=2, start=(6, 64, 4), rng=0)
    cell_length = result.summary["fit"]["cell"]
    median_excess_radius = result.summary["priors"]["typical_radius"]
    assert len(initial_regions) == 4
    for (region,) in initial_regions.values():
        radius = 1 + median_excess_radius * np.exp(region[RADIUS])
        assert cell_length * np.r_[region[CENTRE : CENTRE + 2], radius] == pytest.approx((6, 64, 4))
    assert result.count == 1 and compute_dice(result.labels > 0, true_mask) > 0.95


def test_overlapping_start_regions_are_rejected():
    image, _ = simulate_lesion(lobe_count=3)
    with pytest.raises(InputError, match="must not overlap"):
        find_regions(image, start=[(9, 9, 3), (9, 10, 3)], rng=0)


def test_unreported_regions_are_rasterised_in_basis_of_fit():
    image, _ = simulate_lesion(lobe_count=3)
    result = find_regions(image, basis="wavelet", harmonics=3, max_regions=1, rng=0)
    tree = result.to_datatree()
    tree["shapes/label"][:] = tree["maps/labels"][:] = 0
    (candidate,) = find_unreported_regions(tree, result.grid, result.summary)
    assert len(np.setxor1d(candidate.voxels, np.flatnonzero(result.labels))) <= 2


def test_fixed_length_run_discards_burn_in_and_assesses_convergence():
    image, _ = simulate_lesion(lobe_count=3)
    with pytest.warns(ConvergenceWarning) as warning_records:
        result = find_regions(image, iterations=50, burn_in=28, chains=2, rng=0)
    assert warning_records[0].filename == __file__
    assert get_draws(result, "posterior/count").shape == (2, 22)
    assert find_regions(image, iterations=500, rng=0).diagnostics.draw_count == 300
