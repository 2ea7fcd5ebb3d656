import json

import numpy as np
import pytest
from scipy import stats

import bayespot
from bayespot.foci.selection.dic import DicScore, compute_dic, select_best_score
from bayespot.mcmc import runner
from tests.foci.datasets import IS_SHIFTED, PAIR_LABELS, PAIR_STUDIES, sample_cluster_pair
from tests.foci.saved_report import read_methods_section

PUBLISHED_GRID = {0.01, 0.05, 0.1, 0.5, 1, 2, 5, 7.5}


@pytest.fixture(scope="module")
def search_result():
    return bayespot.cluster_foci(
        sample_cluster_pair(), PAIR_STUDIES, rng=0, chains=2, model="paper"
    )


def to_score(record):
    fields = dict(record)
    return DicScore(cluster_count=fields.pop("clusters"), **fields)


@pytest.mark.slow
def test_search_selects_alpha_and_then_alpha_p(search_result):
    scores = [to_score(record) for record in search_result.summary["dic"]]
    best = select_best_score(scores)
    first_stage_best = select_best_score([score for score in scores if score.alpha_p == 0.5])
    assert search_result.summary["precisions"] == [best.alpha, best.alpha_p]
    assert first_stage_best.alpha == best.alpha and len(scores) == 15
    assert search_result.count == 2 and search_result.study_groups.max() == 2
    assert {score.alpha for score in scores} == PUBLISHED_GRID
    assert {score.alpha_p for score in scores} == PUBLISHED_GRID
    concentrations = search_result.to_datatree()["mixture/precision"].to_numpy()
    np.testing.assert_allclose(concentrations[concentrations > 0], best.alpha, rtol=1e-6)


@pytest.mark.slow
def test_dic_approximates_aic_for_normal_clusters(search_result):
    """Two centres, one difference of shifts, a weight and σ² are 11 parameters."""
    points, design = sample_cluster_pair(), np.c_[np.ones(160), PAIR_LABELS, IS_SHIFTED]
    residuals = points - design @ np.linalg.lstsq(design, points)[0]
    deviance = -2 * (stats.norm.logpdf(residuals, 0, residuals.std()).sum() + 160 * np.log(0.5))
    assert search_result.summary["dic"][0]["dic"] == pytest.approx(deviance + 2 * 11, abs=12)


@pytest.mark.slow
def test_search_is_saved_and_reported(search_result, tmp_path):
    directory, records = search_result.save(tmp_path / "result"), search_result.summary["dic"]
    assert json.loads((directory / "summary.json").read_text())["dic"] == records
    assert repr(bayespot.load(directory)) == repr(search_result)
    assert all(f"{record['dic']:.1f}" in repr(search_result) for record in records)
    assert "deviance information criterion" in read_methods_section(directory)


@pytest.mark.slow
def test_unconverged_search_warns_and_marks_every_fit(monkeypatch):
    monkeypatch.setattr(runner, "CHECKPOINTS", (8,))
    with pytest.warns(bayespot.ConvergenceWarning):
        result = bayespot.cluster_foci(sample_cluster_pair(), rng=0, chains=1, model="paper")
    assert [record["converged"] for record in result.summary["dic"]] == [False] * 8
    assert "8 of the 8 fits did not converge" in " ".join(repr(result).split())


def test_unconverged_fit_is_selected_only_with_much_lower_dic():
    unconverged = DicScore(
        alpha=1, alpha_p=1, dic=1, effective_parameters=3, cluster_count=2, converged=False
    )
    better, worse = (unconverged._replace(dic=dic, converged=True) for dic in (2, 3))
    assert select_best_score([worse, unconverged, better]) is better
    assert select_best_score([worse._replace(dic=50), unconverged]) is unconverged


def test_dic_counts_one_effective_parameter_for_normal_mean():
    rng = np.random.default_rng(0)
    observations = stats.zscore(rng.standard_normal(200))
    posterior_means = rng.normal(0, 200**-0.5, (4000, 1))
    dic, effective_parameters = compute_dic(stats.norm.logpdf(observations, posterior_means))
    assert effective_parameters == pytest.approx(1, abs=0.1)
    assert dic == pytest.approx(-2 * stats.norm.logpdf(observations).sum() + 2, abs=0.2)
