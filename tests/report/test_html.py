import pytest

from tests.report.saved_results import POINTS, SLICE, load_result


@pytest.mark.parametrize(
    ("sample", "doi"), [(SLICE, "10.1214/23-BA1366"), (POINTS, "10.1155/2018/3506794")]
)
def test_report_cites_its_paper_without_links_and_states_calibration(sample, doi, tmp_path):
    page = (load_result(sample).save(tmp_path) / "report.html").read_text(encoding="utf-8")
    assert f"doi:{doi}</li>" in page and 'href="http' not in page
    assert "Calibration was checked on simulations." in page
    assert ("not a reader's choice of edge" in page) == (sample == SLICE)
