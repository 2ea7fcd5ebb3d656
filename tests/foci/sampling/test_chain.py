import numpy as np

from bayespot.foci.clusters.filtering import ClusterRules
from bayespot.foci.clusters.merging import PLAIN_THRESHOLDS
from bayespot.foci.model.build_model import make_model
from bayespot.foci.model.domain import make_plain_domain
from bayespot.foci.model.draws import BIRTH_DEATH
from bayespot.foci.sampling.chain import FociChain
from bayespot.mcmc.draws import concatenate_draws
from bayespot.parallel.threads import run_jobs
from tests.foci.datasets import sample_normal_clusters


def make_initialised_chain():
    points, _ = sample_normal_clusters([(0, 0), (8, 0), (0, 8)])
    rng, domain = np.random.default_rng(0), make_plain_domain(points)
    model = make_model(domain, domain.to_fitted(points), None, np.arange(len(points)), rng)
    chain = FociChain(model, ClusterRules(PLAIN_THRESHOLDS, excludes_largest_study=False), rng)
    run_jobs([chain.initialise_chain()])
    return chain


def test_birth_proposal_adapts_to_components_from_warm_up():
    chain = make_initialised_chain()
    components = chain.pool_adaptation([chain])
    run_jobs([chain.adapt_proposals(components, thinning=1)])
    assert len(components.means) >= 3
    np.testing.assert_array_equal(chain.birth_proposal.mean, components.means)


def test_proposals_are_fixed_during_sampling():
    chain = make_initialised_chain()
    birth_proposal = chain.birth_proposal
    draws = concatenate_draws(list(chain.sample_draws(100, thinning=1)))
    attempt_counts = draws.outcome_counts[:, BIRTH_DEATH].sum(axis=1)
    assert np.ptp(draws.component_count // 2) > 0  # an adaptive jump count would have changed
    assert attempt_counts[0] > 0 and (attempt_counts == attempt_counts[0]).all()
    assert chain.birth_proposal is birth_proposal
