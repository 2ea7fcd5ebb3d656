import numpy as np
import pytest

from bayespot.regions.sampling.proposal_mixture import (
    PRIOR_COMPONENT,
    ProposalComponent,
    make_proposal_mixture,
    select_distinct_components,
)
from tests.regions.sampling.phantoms import Ball, make_phantom, make_regions


def test_mode_jumps_connect_only_overlapping_components_in_proportion_to_weight():
    toy = make_phantom([])
    means = make_regions(toy, [Ball((10, 10)), Ball((12, 10)), Ball((10, 12)), Ball((25, 30))])
    components = [
        ProposalComponent(mean, np.eye(len(mean)), weight) for weight, mean in enumerate(means, 1)
    ]
    transitions = make_proposal_mixture(toy.geometry, components).transition_probabilities
    assert transitions[1] == pytest.approx([0, 0, 2 / 5, 3 / 5, 0])
    assert transitions[PRIOR_COMPONENT, PRIOR_COMPONENT] == transitions[4, PRIOR_COMPONENT] == 1


def test_select_distinct_components_keeps_highest_weight_among_duplicates():
    components = [
        ProposalComponent(np.full(3, mean), np.eye(3), weight)
        for mean, weight in [(0.0, 1), (0.5, 3), (5.0, 2)]
    ]
    assert [component.weight for component in select_distinct_components(components)] == [3, 2]
