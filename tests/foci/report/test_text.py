"""Each test of a note compares the whole list, so it also checks that the others are absent."""

import numpy as np
import pandas as pd
import pytest

from bayespot.foci.report.text import describe_result, format_heading, format_headline
from bayespot.io.tables.serialisation import encode_frame
from tests.report.parsing import to_printed_columns
from tests.report.saved_results import POINTS, build_result, copy_tree

GROUP_NOTE = "The studies' shifts form 1 group."
LARGEST_NOTE = '"largest" is the fraction of a cluster\'s foci from its largest study.'
EXISTENCE_NOTE = "Existence is a posterior probability under the model, not a corrected p-value."
DEFAULT_NOTES = [GROUP_NOTE, LARGEST_NOTE, EXISTENCE_NOTE]
PAPER_MODEL_PREFIX = "The model is the paper's, with one shared variance, and "


def make_result(tree=None, **summary_updates):
    """Return the sample result, without the notes that its reader saved."""
    tree = copy_tree(POINTS) if tree is None else tree
    return build_result(tree, **{"notes": []} | summary_updates)


def make_paper_result(convergence_flags):
    """Return a result with a DIC fit for each flag, of which the first is selected."""
    fits = [
        {
            "alpha": 0.5,
            "alpha_p": 0.1 * (index + 1),
            "dic": 100.04 + index,
            "effective_parameters": 7.26,
            "clusters": 2 + index,
            "converged": is_converged,
        }
        for index, is_converged in enumerate(convergence_flags)
    ]
    return make_result(settings={"model": "paper"}, dic=fits, precisions=[0.5, 0.1])


def get_notes(result):
    return describe_result(result, result.clusters).notes


def get_tables(result):
    return [to_printed_columns(table) for table in describe_result(result, result.clusters).tables]


@pytest.mark.parametrize(
    ("count", "expected"), [(0, "No clusters"), (1, "1 cluster"), (2, "2 clusters")]
)
def test_headline_states_cluster_point_and_study_counts(count, expected):
    assert format_headline(make_result(count=count)) == f"{expected} among 60 points from 6 studies"


def test_plain_points_have_cluster_table_and_tabulation():
    assert get_tables(make_result()) == [
        {
            "cluster": ["1", "2"],
            "x [95%]": ["10.12 [9.76, 10.52]", "-0.12 [-0.47, 0.21]"],
            "y [95%]": ["0.07 [-0.34, 0.47]", "0.26 [-0.06, 0.58]"],
            "spread": ["1.07", "0.923"],
            "foci": ["30", "30"],
            "studies": ["6", "6"],
            "largest": ["17%", "17%"],
            "existence": ["1.00", "1.00"],
        },
        {"foci by Task": ["background", "1", "2"], "a": ["0", "15", "15"], "b": ["0", "15", "15"]},
    ]


def test_brain_space_adds_anatomy_volume_and_region_of_interest_note():
    result = make_result(settings={"atlas": "AAL3", "by": None})
    clusters = result.clusters.assign(
        z=30, z_low=28, z_high=32, spread_z=5, volume_ml=[12.34, 5], anatomy=["Insula_L", "Pons"]
    )
    result.in_brain = True
    description = describe_result(result, clusters)
    assert description.headline == "2 clusters among 60 foci from 6 studies"
    assert [to_printed_columns(table) for table in description.tables] == [
        {
            "cluster": ["1", "2"],
            "AAL3": ["Insula_L", "Pons"],
            "x [95%]": ["10 [10, 11]", "0 [0, 0]"],
            "y [95%]": ["0 [0, 0]", "0 [0, 1]"],
            "z [95%]": ["30 [28, 32]", "30 [28, 32]"],
            "spread (mm)": ["3.02", "2.98"],
            "mL": ["12.3", "5.0"],
            "foci": ["30", "30"],
            "studies": ["6", "6"],
            "largest": ["17%", "17%"],
            "existence": ["1.00", "1.00"],
        }
    ]
    assert description.notes == [
        *DEFAULT_NOTES,
        "Foci from region-of-interest analyses inflate their regions; exclude them.",
    ]


def test_result_without_studies_omits_study_columns_and_notes():
    result = make_result(copy_tree(POINTS).drop_nodes("studies"))
    assert format_headline(result) == "2 clusters among 60 points"
    assert not {"studies", "largest"} & get_tables(result)[0].keys()
    assert get_notes(result) == [EXISTENCE_NOTE]


def test_single_study_omits_shift_groups_and_alpha_p():
    result = make_paper_result([True, True])
    result.study_groups = result.study_groups.iloc[:1]
    assert format_headline(result) == "2 clusters among 60 points from 1 study"
    assert list(get_tables(result)[-1])[:2] == ["alpha", "DIC"]
    assert get_notes(result) == [
        PAPER_MODEL_PREFIX + "alpha = 0.5, selected by DIC.",
        LARGEST_NOTE,
        EXISTENCE_NOTE,
    ]


def test_result_without_clusters_has_no_cluster_table():
    description = describe_result(make_result(count=0, settings={"by": None}), pd.DataFrame())
    assert description.tables == [] and description.notes == [GROUP_NOTE, EXISTENCE_NOTE]


@pytest.mark.parametrize(("value_count", "is_printed"), [(15, True), (16, False)])
def test_wide_tabulation_is_replaced_by_a_note(value_count, is_printed):
    tree = copy_tree(POINTS)
    input_table = make_result().foci[["x", "y", "study"]].assign(Task=np.arange(60) % value_count)
    tree["observed_data"] = encode_frame(input_table)
    result = make_result(tree)
    notes = [] if is_printed else ["Task has 16 values; see tabulation.csv for them."]
    assert ("foci by Task" in get_tables(result)[-1]) == is_printed
    assert get_notes(result) == notes + DEFAULT_NOTES


@pytest.mark.parametrize(
    ("value", "expected"), [(None, "(blank)"), (np.nan, "(blank)"), (" ", "(blank)"), (0, "0")]
)
def test_format_heading_marks_only_missing_values_as_blank(value, expected):
    assert format_heading(value) == expected


def test_dic_search_has_a_table_and_a_note():
    result = make_paper_result([True, True])
    assert get_tables(result)[2] == {
        "alpha": ["0.5", "0.5"],
        "alpha_p": ["0.1", "0.2"],
        "DIC": ["100.0", "101.0"],
        "parameters": ["7.3", "7.3"],
        "clusters": ["2", "3"],
        "converged": ["yes", "yes"],
        "selected": ["yes", ""],
    }
    assert get_notes(result) == [
        PAPER_MODEL_PREFIX + "alpha = 0.5 and alpha_p = 0.1, selected by DIC.",
        *DEFAULT_NOTES,
    ]


def test_unconverged_dic_fits_are_marked_and_counted():
    result = make_paper_result([True, False, False])
    assert get_tables(result)[2]["converged"] == ["yes", "NO", "NO"]
    assert get_notes(result)[1:] == [
        "2 of the 3 fits did not converge, so their DIC is unreliable.",
        *DEFAULT_NOTES,
    ]


@pytest.mark.parametrize("is_converged", [True, False])
def test_specified_precisions_have_a_note_but_no_dic_table(is_converged):
    result = make_paper_result([is_converged])
    assert not any("DIC" in table for table in get_tables(result))
    assert get_notes(result) == [
        PAPER_MODEL_PREFIX + "alpha = 0.5 and alpha_p = 0.1, as specified (DIC 100.0).",
        *DEFAULT_NOTES,
    ]


@pytest.mark.parametrize(
    ("updates", "expected"),
    [
        ({"notes": ["No space is stated."]}, "No space is stated."),
        ({"settings": {"model": "normal"}}, "The model is a plain normal mixture."),
        (
            {"input": {"repeats": 3}},
            "Identical coordinates within a study count once in the fit: 3 duplicate rows.",
        ),
        ({"input": {"outside_brain": 1}}, "Outside the brain mask, and kept: 1 focus."),
    ],
)
def test_model_and_input_notes_come_first(updates, expected):
    assert get_notes(make_result(**updates)) == [expected, *DEFAULT_NOTES]


@pytest.mark.parametrize(
    ("updates", "expected"),
    [
        (
            {"echo_share": 0.02},
            "About 2% of the foci are attributed to within-study clustering, and are not "
            "evidence of a cluster.",
        ),
        ({"one_study_heaps": 0.6}, "1 single-study cluster excluded."),
        ({"one_study_heaps": 2.2}, "2 single-study clusters excluded."),
        (
            {"at_most_components": 0.06, "priors": {"most_components": 40}},
            "P(component count = 40, the maximum) is 0.06; there may be more clusters.",
        ),
    ],
)
def test_fit_notes_are_present_above_their_thresholds(updates, expected):
    assert get_notes(make_result(**updates)) == [GROUP_NOTE, LARGEST_NOTE, expected, EXISTENCE_NOTE]


@pytest.mark.parametrize(
    "updates",
    [
        {},
        {"settings": {"model": "default"}, "dic": [], "precisions": None},
        {"input": {"repeats": 0, "outside_brain": 0}},
        {"echo_share": 0.019},
        {"one_study_heaps": 0.4},
        {"at_most_components": 0.05},
    ],
)
def test_conditional_notes_are_absent_below_their_thresholds(updates):
    assert get_notes(make_result(**updates)) == DEFAULT_NOTES


def test_background_foci_and_shift_groups_are_counted():
    tree = copy_tree(POINTS)
    tree["membership/label"].data[:7] = 0
    tree["studies/group"].data[:] = 1, 1, 2, 2, 3, 3
    assert get_notes(make_result(tree)) == [
        "In no cluster: 7 of 60.",
        "The studies' shifts form 3 groups.",
        LARGEST_NOTE,
        EXISTENCE_NOTE,
    ]


def test_result_prints_its_description():
    result = make_result()
    description = describe_result(result, result.clusters)
    assert repr(result) == description.format_text()
    assert result._repr_html_() == description.format_html()
