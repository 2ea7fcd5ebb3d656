"""The presets "paper" and "normal"."""

import numpy as np
import pytest
from scipy import stats

import bayespot
from tests.foci.datasets import IS_SHIFTED, PAIR_CENTRES, PAIR_STUDIES, sample_cluster_pair
from tests.foci.saved_report import read_methods_section

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("ignore::bayespot.ConvergenceWarning")
def test_paper_model_splits_wide_cluster_and_normal_mixture_does_not():
    points = sample_cluster_pair(sds=(1, 8)) - 6 * IS_SHIFTED[:, None]
    paper = bayespot.cluster_foci(points, rng=0, chains=1, model="paper", precisions=(0.01, 1))
    choleskys = paper.to_datatree()["mixture/factor"].to_numpy()[-1]
    choleskys = choleskys[choleskys.any(axis=(1, 2))]
    assert len(choleskys) > 3 and (choleskys == choleskys[0, 0, 0] * np.eye(3)).all()
    normal = bayespot.cluster_foci(points, rng=0, chains=1, model="normal")
    np.testing.assert_allclose(sorted(normal.clusters["spread_x"]), (1, 8), rtol=0.25)
    assert normal.to_datatree()["mixture"].sizes["sub_cluster"] == 1


def test_precisions_control_stick_weights_and_group_count():
    def compute_posterior_means(alpha, alpha_p):
        """Return the means of a component's largest stick weight and of the group count."""
        tree = bayespot.cluster_foci(
            sample_cluster_pair(), PAIR_STUDIES, rng=0, model="paper", precisions=(alpha, alpha_p)
        ).to_datatree()
        max_weights = tree["mixture/shares"].max("sub_cluster").where(tree["mixture/weight"] > 0)
        return max_weights.mean(), tree["posterior/study_groups"].mean()

    high_weight, high_group_count = compute_posterior_means(alpha=0.01, alpha_p=7.5)
    low_weight, low_group_count = compute_posterior_means(alpha=5, alpha_p=0.01)
    assert high_weight > 0.9 and low_weight < 0.5 and high_group_count > low_group_count + 1


@pytest.mark.parametrize(
    ("model", "precisions", "expected_text"),
    [("paper", (0.5, 0.1), "one shared variance"), ("normal", None, "each a normal distribution")],
)
def test_preset_in_brain_space_is_accurate_after_loading(
    model, precisions, expected_text, tmp_path
):
    points = sample_cluster_pair()
    result = bayespot.cluster_foci(
        points, PAIR_STUDIES, "mni", rng=0, model=model, precisions=precisions
    )
    directory = result.save(tmp_path / "result")
    loaded = bayespot.load(directory)
    assert loaded.to_datatree().identical(result.to_datatree()) and repr(loaded) == repr(result)
    true_densities = [
        stats.norm.pdf(points, centre + shift, 3).prod(axis=1)
        for centre in PAIR_CENTRES
        for shift in (-3, 3)
    ]
    assert abs(loaded.log_density(points) - np.log(np.mean(true_densities, axis=0))).mean() < 0.4
    assert loaded.to_image("density").get_fdata().sum() * 2**3 == pytest.approx(1, abs=0.03)
    centres = loaded.clusters.sort_values("x")[list("xyz")]
    np.testing.assert_allclose(centres, PAIR_CENTRES, atol=1.5)
    assert loaded.labels.all() and loaded.summary["echo_share"] == 0
    methods = read_methods_section(directory)
    assert expected_text in methods
    assert not any(term in methods for term in ("valley", "within-study", "diffuse", "deviance"))
