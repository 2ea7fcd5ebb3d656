import arviz
import pytest

import bayespot
from bayespot.simulate import brain_foci, lesion_image

pytestmark = pytest.mark.slow


def fit_soft_regions():
    image, _ = lesion_image(side=40, count=2, rng=1)
    return bayespot.find_regions(image, rng=0)


def fit_piecewise_regions():
    image, _ = lesion_image(side=24, count=1, rng=1)
    return bayespot.find_regions(image, model="piecewise", rng=0)


def fit_foci():
    return bayespot.cluster_foci(brain_foci(studies=30, rng=2), rng=0)


@pytest.mark.parametrize(
    ("fit_model", "variable"),
    [(fit_soft_regions, "size"), (fit_piecewise_regions, "size"), (fit_foci, "share")],
)
def test_arviz_reads_saved_draws_and_computes_the_same_ess(fit_model, variable, tmp_path):
    result = fit_model()
    draws = arviz.from_netcdf(result.save(tmp_path) / "posterior.nc")
    assert {"count", f"{variable}[1]"} <= set(arviz.summary(draws).index)
    ess = result.diagnostics.ess
    assert arviz.ess(draws.sample_stats["lp"].values) == pytest.approx(ess["lp"], rel=0.01)
    # The diagnostics describe the sizes before blur correction, and the saved draws those after.
    if not result.summary.get("blur_corrected"):
        expected_ess = [ess[f"{variable}_{label}"] for label in range(1, result.count + 1)]
        arviz_ess = arviz.ess(draws, var_names=[variable])[variable].values
        assert arviz_ess == pytest.approx(expected_ess, rel=0.01)
