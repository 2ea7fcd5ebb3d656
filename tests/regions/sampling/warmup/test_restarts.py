import numpy as np
import pytest

from bayespot.parallel.threads import run_jobs
from bayespot.regions.model.posterior import has_adjacent_regions, set_regions
from bayespot.regions.model.state import get_active_regions
from bayespot.regions.sampling.sweep import MoveSchedule
from bayespot.regions.sampling.warmup.restarts import (
    generate_restart_rounds,
    reset_low_evidence_chains,
)
from tests.regions.sampling.phantoms import (
    TWO_BALLS,
    Ball,
    assert_regions_match,
    initialise_chains,
    make_phantom,
    make_regions,
)


@pytest.fixture
def toy():
    return make_phantom(TWO_BALLS)


@pytest.fixture
def chains(toy):
    return initialise_chains(toy, chain_count=2)


def move_to_inferior_mode(chain):
    """Remove all but one region, and record a history in that state."""
    snapshot, schedule = chain.take_snapshot(), chain.schedule
    chain.restore_snapshot(snapshot._replace(regions=snapshot.regions[:1], history=[]))
    chain.schedule = MoveSchedule()
    list(chain.sample_draws(10, thinning=1))
    chain.schedule = schedule


def run_restart_rounds(chains, has_failed):
    """Return the number of chains that restarted in each round."""
    job_counts = []
    for jobs in generate_restart_rounds(chains, has_failed):
        job_counts.append(len(jobs))
        run_jobs(jobs)
    return job_counts


@pytest.mark.parametrize(("has_failed", "expected_job_counts"), [(False, []), (True, [2])])
def test_chains_in_best_mode_restart_only_after_failure(chains, has_failed, expected_job_counts):
    assert run_restart_rounds(chains, has_failed) == expected_job_counts


def test_chain_in_inferior_mode_restarts_and_reaches_true_regions(toy, chains):
    move_to_inferior_mode(chains[0])
    assert run_restart_rounds(chains, has_failed=False) == [1]
    assert_regions_match(toy, chains[0].posterior, TWO_BALLS)


def test_reset_copies_best_state_to_chain_in_inferior_mode(chains):
    expected = get_active_regions(chains[1].posterior.state)
    move_to_inferior_mode(chains[0])
    reset_low_evidence_chains(chains)
    for chain in chains:
        np.testing.assert_array_equal(get_active_regions(chain.posterior.state), expected)


@pytest.mark.parametrize(("distance", "is_adjacent"), [(10.2, True), (16, False)])
def test_regions_are_adjacent_when_their_sites_are_neighbours(toy, distance, is_adjacent):
    regions = make_regions(toy, [Ball((18, 10)), Ball((18, 10 + distance))])
    assert set_regions(toy.posterior, regions)
    assert has_adjacent_regions(toy.posterior) == is_adjacent
