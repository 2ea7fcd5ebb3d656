"""Each test of a note compares the whole list, so it also checks that the others are absent."""

from dataclasses import replace

import numpy as np
import pytest

from bayespot.regions.report.text import (
    describe_result,
    format_headline,
    format_region_caption,
    get_display_unit,
    get_size_suffixes,
)
from tests.report.parsing import to_printed_columns
from tests.report.saved_results import SLICE, VOLUME, build_result, copy_tree, load_result

SLICE_NOTE = "Values were read as intensity: a region lies at least 1.06 above the background."
VOLUME_NOTE = "Values were read as intensity: a region lies at least 1.71 above the background."
BURDEN_NOTE = (
    "Total burden, of all regions in the image: 0.143 (0.132 to 0.154) mL; "
    "mL × mean 0.726 (0.681 to 0.767)."
)


def get_notes(result):
    return describe_result(result).notes


def get_tables(result):
    return [to_printed_columns(table) for table in describe_result(result).tables]


def copy_tree_with_two_regions(sample):
    tree = copy_tree(sample)
    tree["regions"] = tree["regions"].to_dataset().isel(region=[0, 0])
    return tree


@pytest.mark.parametrize(
    ("count", "expected"), [(0, "No regions"), (1, "1 region"), (2, "2 regions")]
)
def test_headline_states_the_count(count, expected):
    assert format_headline(build_result(copy_tree_with_two_regions(SLICE), count=count)) == expected


def test_headline_states_the_slice_and_its_centre():
    result = load_result(SLICE)
    result.grid = replace(result.grid, slice=7, spacing=(2.0, 4.0))
    assert format_headline(result) == "1 region in slice 7, whose centre is at (23, 46) mm"


def test_target_point_appears_in_headline_and_notes():
    result = load_result(VOLUME, settings={"at": [5, -0.01, 6.26]})
    assert format_headline(result) == "1 region at (5.0, 0.0, 6.3) mm"
    assert get_notes(result) == [
        "The counts are for the whole image; only the region at the specified point is reported.",
        BURDEN_NOTE,
        VOLUME_NOTE,
    ]


def test_coordinates_of_scattered_points_have_decimals_for_their_extent():
    result = load_result(SLICE, settings={"at": [0.12345, 0.5]})
    result.grid = replace(result.grid, spacing=None, points=np.eye(2), unit="unit")
    assert format_headline(result) == "1 region at (0.123, 0.500) unit"


@pytest.mark.parametrize(
    ("sample", "unit", "display_unit", "suffixes"),
    [
        (SLICE, "mm", "mm²", {"_mm2": 1}),
        (SLICE, "px", "px", {"_px": 1}),
        (VOLUME, "mm", "mL", {"_mm3": 1, "_ml": 0.001}),
        (VOLUME, "px", "voxels", {"_voxels": 1}),
        (VOLUME, "unit", "unit³", {"_unit3": 1}),
    ],
)
def test_size_units_follow_the_grid(sample, unit, display_unit, suffixes):
    grid = replace(load_result(sample).grid, unit=unit)
    assert get_display_unit(grid) == display_unit and get_size_suffixes(grid) == suffixes


def test_format_version_1_has_only_the_region_table():
    assert get_tables(load_result(SLICE)) == [
        {
            "region": ["1"],
            "existence": ["1.00"],
            "area (mm²)": ["11.7"],
            "95% interval": ["8.70 to 20.0"],
            "contrast": ["2.78"],
            "centre (mm)": ["8.7, 4.1"],
            "touches edge": ["no"],
        }
    ]


def test_volume_has_region_and_measure_tables_in_millilitres():
    assert get_tables(load_result(VOLUME)) == [
        {
            "region": ["1"],
            "existence": ["1.00"],
            "volume (mL)": ["0.143"],
            "95% interval": ["0.132 to 0.154"],
            "contrast": ["5.28"],
            "centre (mm)": ["5.5, 5.5, 5.4"],
            "touches edge": ["no"],
        },
        {
            "region": ["1"],
            "diameter (mm)": ["7.24 (6.91 to 7.72)"],
            "mean": ["5.08 (4.86 to 5.21)"],
            "peak": ["7.28"],  # its interval has zero width
            "mL × mean": ["0.726 (0.681 to 0.767)"],
            "measured image": ["94.9 (94.8 to 95.1)"],
        },
    ]


def test_tables_have_a_row_for_each_region():
    tree = copy_tree_with_two_regions(VOLUME)
    tree["regions/touches_edge"].data[1] = True
    tree["regions/measured"].data[1] = np.nan
    regions, measures = get_tables(build_result(tree, count=2))
    assert regions["region"] == measures["region"] == ["1", "2"]
    assert regions["touches edge"] == ["no", "yes"]
    assert measures["measured image"] == ["94.9 (94.8 to 95.1)", "no values"]


def test_absent_measures_are_omitted_from_table_and_burden():
    tree = copy_tree(VOLUME)
    absent_names = ["measured", "integral", "total_integral", "total_integral_interval"]
    tree["regions"] = tree["regions"].to_dataset().drop_vars(absent_names)
    result = build_result(tree)
    assert list(get_tables(result)[1]) == ["region", "diameter (mm)", "mean", "peak"]
    assert get_notes(result) == [
        "Total burden, of all regions in the image: 0.143 (0.132 to 0.154) mL.",
        VOLUME_NOTE,
    ]


def test_result_without_regions_has_no_tables_or_burden():
    result = load_result(VOLUME, count=0)
    assert get_tables(result) == [] and get_notes(result) == [VOLUME_NOTE]


def test_burden_is_noted_only_in_3d():
    assert get_notes(load_result(VOLUME)) == [BURDEN_NOTE, VOLUME_NOTE]
    assert get_notes(load_result(SLICE)) == [SLICE_NOTE]


@pytest.mark.parametrize(
    ("updates", "expected"),
    [
        ({"settings": {"direction": "low"}}, "intensity: a region lies at least 1.06 below"),
        ({"least_contrast": 0}, "intensity: a region lies above"),
        ({"values_read_as": "probability"}, "probability: a region lies at least 1.06 above"),
    ],
)
def test_contrast_note_states_value_type_threshold_and_direction(updates, expected):
    assert get_notes(load_result(SLICE, **updates)) == [
        f"Values were read as {expected} the background."
    ]


def test_cross_validation_note_lists_each_candidate():
    candidates = [
        {"harmonics": 1, "score": -112.5, "error": 4.0, "converged": True},
        {"harmonics": 3, "score": -101.0, "error": 1.5, "converged": True},
        {"harmonics": 5, "score": -100.0, "error": 0.0, "converged": False},
    ]
    assert get_notes(load_result(SLICE, harmonics=3, cross_validation=candidates)) == [
        SLICE_NOTE,
        "Cross-validation selected harmonics=3. Log predictive density below the best "
        "candidate's, in nats: 1: 12.5 ± 4.0, 3: 1.0 ± 1.5, 5: 0.0 ± 0.0 (NOT CONVERGED).",
    ]
    assert get_notes(load_result(SLICE, harmonics=3, cross_validation=None)) == [SLICE_NOTE]


def test_binning_is_noted_only_in_3d():
    assert get_notes(load_result(VOLUME, fit={"bins": [2, 1, 3]})) == [
        BURDEN_NOTE,
        VOLUME_NOTE,
        "The fit used bins of 2.00 × 1.00 × 4.50 mm, and cannot resolve smaller regions.",
    ]
    assert get_notes(load_result(SLICE, fit={"bins": [2, 2]})) == [SLICE_NOTE]


def test_padding_is_noted_only_if_present():
    assert get_notes(load_result(SLICE, padding_voxels=1200)) == [
        SLICE_NOTE,
        "1,200 voxels of constant padding were excluded.",
    ]
    assert get_notes(load_result(SLICE, padding_voxels=0)) == [SLICE_NOTE]


def test_partly_measured_region_is_noted_with_its_fraction_rounded_down():
    tree = copy_tree_with_two_regions(VOLUME)
    tree["regions/measured_share"].data[:] = 1, 0.999
    assert get_notes(build_result(tree, count=2)) == [
        BURDEN_NOTE,
        VOLUME_NOTE,
        "The measured image has values in only 99% of region 2.",
    ]


@pytest.mark.parametrize(
    ("is_absolute", "zero_probability", "is_noted"),
    [(True, 0.9, True), (True, 0.5, False), (False, 0.9, False)],
)
def test_values_option_is_suggested_if_absolute_contrast_gives_no_regions(
    is_absolute, zero_probability, is_noted
):
    result = load_result(
        SLICE,
        least_contrast_is_absolute=is_absolute,
        count_probabilities=[zero_probability, 1 - zero_probability, 0],
    )
    note = (
        "P(count = 0) is 0.90 at a minimum contrast of 1.06. If the values are not probabilities, "
        'use --values intensity (in Python, values="intensity").'
    )
    assert get_notes(result) == [SLICE_NOTE] + [note] * is_noted


@pytest.mark.parametrize(
    ("min_regions", "limit_probability", "is_noted"),
    [(0, 0.06, True), (0, 0.05, False), (2, 1.0, False)],
)
def test_probable_max_regions_is_noted_unless_count_is_fixed(
    min_regions, limit_probability, is_noted
):
    result = load_result(
        SLICE,
        settings={"min_regions": min_regions, "max_regions": 2},
        count_probabilities=[0, 1 - limit_probability, limit_probability],
    )
    note = "P(count = max_regions=2) is 0.06; increase max_regions."
    assert get_notes(result) == [SLICE_NOTE] + [note] * is_noted


def test_region_caption_states_existence_size_diameter_and_centre():
    assert format_region_caption(load_result(VOLUME), index=0).splitlines() == [
        "Region 1",
        "existence 1.00",
        "0.143 (0.132 to 0.154) mL",
        "7.24 mm across",
        "at 5.5, 5.5, 5.4",
    ]


@pytest.mark.parametrize("sample", [SLICE, VOLUME])
def test_result_prints_its_description(sample):
    result = load_result(sample)
    description = describe_result(result)
    assert repr(result) == description.format_text()
    assert result._repr_html_() == description.format_html()
