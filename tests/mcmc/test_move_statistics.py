import numpy as np

from bayespot.mcmc.move_statistics import (
    ACCEPTED,
    DIVERGED,
    REJECTED,
    SKIPPED,
    allocate_outcome_counts,
    summarise_outcomes,
)


def test_divergences_count_as_rejections_and_skipped_moves_do_not_count():
    counts = allocate_outcome_counts(1, 2)
    counts[0, 0, [SKIPPED, REJECTED, ACCEPTED, DIVERGED]] = 50, 4, 2, 2
    counts[0, 1, SKIPPED] = 3
    summary = summarise_outcomes(counts)
    assert summary.proposal_counts.tolist() == [[8, 0]]
    np.testing.assert_equal(summary.acceptance_rates, [[0.25, np.nan]])
    assert summary.divergence_counts.tolist() == [2]
