import pytest

from bayespot.parallel.threads import run_jobs
from bayespot.regions.model.posterior import set_regions
from bayespot.regions.sampling.warmup.mode_search import ModeSearch
from tests.regions.sampling.phantoms import (
    TWO_BALLS,
    Ball,
    assert_regions_match,
    compute_dice,
    make_phantom,
    make_regions,
)

CLOSE_BALLS = (Ball((14, 11), radius=4), Ball((14, 22), radius=4))


def run_search(toy):
    search = ModeSearch(toy.posterior, toy.rng)
    run_jobs([search.find_modes()])
    return search


@pytest.mark.parametrize(
    ("initial_balls", "true_balls"),
    [
        pytest.param([], TWO_BALLS, id="add"),
        pytest.param([Ball((14, 16))], [], id="remove"),
        pytest.param([Ball((14, 16.5), radius=10)], CLOSE_BALLS, id="split"),
        pytest.param(CLOSE_BALLS, [Ball((14, 16.5), radius=10)], id="merge"),
        pytest.param([], [Ball((14, 8), 4, 5), Ball((14, 20), 8, 1.4)], id="faint-beside-bright"),
    ],
)
def test_search_reaches_true_regions(initial_balls, true_balls):
    toy = make_phantom(true_balls)
    assert set_regions(toy.posterior, make_regions(toy, initial_balls))
    search = run_search(toy)
    assert_regions_match(toy, toy.posterior, true_balls)
    assert len(search.best_mode) == len(true_balls)


def test_search_keeps_most_significant_region_at_max_regions():
    toy = make_phantom(TWO_BALLS, max_regions=1)
    (fit,) = run_search(toy).best_mode
    assert compute_dice(toy, TWO_BALLS[0], fit.sites) > 0.9


def test_search_adds_regions_to_empty_image_up_to_min_regions():
    toy = make_phantom([], min_regions=2)
    assert len(run_search(toy).best_mode) == len(toy.regions) == 2
