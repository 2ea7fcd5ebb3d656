import threading
from typing import NamedTuple

import numpy as np
import pytest

from bayespot.mcmc import runner
from bayespot.mcmc.convergence import Matching
from bayespot.mcmc.diagnostics import DEFAULT_CRITERIA
from bayespot.mcmc.progress import ignore_progress


class Draws(NamedTuple):
    x: np.ndarray


class NormalChain:
    """Independent normal draws, whose mean is `offset` for the first `biased_attempts`."""

    def __init__(self, seed, offset=0.0, biased_attempts=np.inf):
        self.rng, self.offset = np.random.default_rng(seed), offset
        self.biased_attempts, self.attempt_count = biased_attempts, 0

    def initialise_chain(self):
        yield

    def restart_mode_search(self, chains, has_failed):
        return []

    def pool_adaptation(self, chains):
        return None

    def adapt_proposals(self, adaptation_state, thinning):
        self.attempt_count += 1
        yield

    def sample_draws(self, draw_count, thinning):
        mean = self.offset if self.attempt_count <= self.biased_attempts else 0
        yield Draws(self.rng.normal(mean, 1, draw_count))


class ScalarMonitor:
    """Its matches are the shape of the draws that it matched."""

    def __init__(self, borderline_below=0):
        self.borderline_below, self.match_count = borderline_below, 0

    def get_counts(self, draws):
        return np.zeros(draws.x.shape, int)

    def compute_global_traces(self, draws):
        return {"x": draws.x}

    def match_draws(self, draws):
        self.match_count += 1
        return Matching(draws.x.shape, {}, {}, draws.x.shape[1] < self.borderline_below)


def make_chains(**first_chain_options):
    return [NormalChain(0, **first_chain_options), *map(NormalChain, (1, 2, 3))]


def run_chains(chains, monitor=None, **options):
    return runner.sample_until_converged(
        chains, monitor or ScalarMonitor(), DEFAULT_CRITERIA, ignore_progress, **options
    )


def test_sampling_stops_at_first_converged_checkpoint():
    inference = run_chains(make_chains())
    assert inference.diagnostics.converged
    assert inference.draws.x.shape == (4, runner.CHECKPOINTS[0])


@pytest.mark.parametrize(("borderline_below", "draw_count"), [(300, 400), (np.inf, 1200)])
def test_borderline_run_continues_and_stays_converged(borderline_below, draw_count):
    inference = run_chains(make_chains(), ScalarMonitor(borderline_below))
    assert inference.diagnostics.converged
    assert inference.draws.x.shape == inference.matches == (4, draw_count)


def test_draws_of_failed_attempts_are_discarded():
    chains = make_chains(offset=9, biased_attempts=2)
    inference = run_chains(chains)
    assert inference.diagnostics.converged and inference.draws.x.max() < 5
    assert chains[0].attempt_count == 3


def test_max_attempts_limits_warm_ups():
    chains = make_chains(offset=9, biased_attempts=2)
    assert not run_chains(chains, max_attempts=2).diagnostics.converged
    assert chains[0].attempt_count == 2


@pytest.mark.parametrize(("offset", "draw_count"), [(1, 1200), (9, 400)])
def test_stuck_chain_ends_unconverged_and_earlier_if_rhat_is_large(offset, draw_count):
    monitor = ScalarMonitor()
    inference = run_chains(make_chains(offset=offset), monitor)
    assert inference.draws.x.shape == inference.matches == (4, draw_count)
    assert monitor.match_count == 1  # failed checkpoints skip the matching
    verdict = inference.diagnostics.verdict
    assert verdict.startswith("NOT CONVERGED") and "R-hat of x" in verdict


def test_matched_traces_can_fail_convergence():
    class SplitMonitor(ScalarMonitor):
        def match_draws(self, draws):
            return Matching(None, {"size_1": draws.x + 5 * np.arange(4)[:, None]}, {"map": 0.9})

    diagnostics = run_chains(make_chains(), SplitMonitor(), max_attempts=1).diagnostics
    assert diagnostics.rhat["x"] < 1.05 < diagnostics.rhat["size_1"]
    assert "chains disagree on the map" in diagnostics.problems


@pytest.mark.parametrize(
    ("iterations", "burn_in", "expected"),
    [(100, 43, range(44, 101)), (20_007, 6, range(12, 20_008, 5))],
)
def test_fixed_length_run_keeps_last_iterations(iterations, burn_in, expected):
    class CountingChain(NormalChain):
        iteration = 0

        def sample_draws(self, draw_count, thinning):
            first, self.iteration = self.iteration, self.iteration + draw_count * thinning
            yield Draws(first + thinning * np.arange(1, draw_count + 1))

    chains = [CountingChain(0), CountingChain(1)]
    inference = runner.sample_fixed_length(
        chains, ScalarMonitor(), DEFAULT_CRITERIA, ignore_progress, iterations, burn_in
    )
    assert inference.draws.x.tolist() == [list(expected)] * 2


def test_exception_in_one_chain_stops_the_others():
    class FailingChain(NormalChain):
        def initialise_chain(self):
            yield
            raise ZeroDivisionError

    class InfiniteChain(NormalChain):
        def initialise_chain(self):
            while True:
                yield

    with pytest.raises(ZeroDivisionError):
        run_chains([FailingChain(0), InfiniteChain(1)])
    for thread in threading.enumerate():
        if thread.name.startswith("bayespot"):
            thread.join(30)
            assert not thread.is_alive()
