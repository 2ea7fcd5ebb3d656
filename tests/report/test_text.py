import pandas as pd
import pytest

from bayespot.report.text import Description, format_number
from tests.report.saved_results import SLICE, load_result


def make_description(notes=("A note.",), **summary_updates):
    table = pd.DataFrame({"<i>": ["<cell>"]})
    return Description(load_result(SLICE, **summary_updates), "1 <region>", [table], list(notes))


def test_text_has_headline_tables_count_probabilities_notes_and_verdict_in_order():
    description = make_description(count_probabilities=[0.004, 0.9, 0.096])
    assert description.format_text().splitlines() == [
        "1 <region>.",
        "",
        "   <i>",
        "<cell>",
        "",
        "Probability of each count: 1: 0.90, 2: 0.10.",
        "A note.",
        description.result.diagnostics.verdict,
    ]


def test_verdict_comes_first_if_not_converged():
    description = make_description(diagnostics={"problems": ["ESS of count is 3"]})
    text, html = description.format_text(), description.format_html()
    assert text.startswith("NOT CONVERGED") and text.endswith("A note.")
    assert html.startswith("<p><b>NOT CONVERGED") and html.endswith("A note.</p>")


def test_long_notes_are_wrapped():
    text = make_description(notes=["word " * 60]).format_text()
    assert text.count("word") == 60 and max(map(len, text.splitlines())) <= 100


def test_html_escapes_headline_tables_and_notes():
    html = make_description(notes=["<note>"]).format_html()
    for name in ("region", "i", "cell", "note"):
        assert f"&lt;{name}&gt;" in html and f"<{name}>" not in html


@pytest.mark.parametrize(
    ("value", "expected"),
    [(0, "0.00"), (0.0012345, "0.00123"), (-1.2345, "-1.23"), (12345.6, "12346")],
)
def test_format_number_keeps_three_significant_digits_without_an_exponent(value, expected):
    assert format_number(value) == expected
