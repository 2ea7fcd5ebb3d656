import numpy as np
import pandas as pd
import pytest

from bayespot.errors import InputError
from bayespot.io.foci.reader import load_foci, read_foci
from tests.io.foci.helpers import AXES
from tests.io.tables.helpers import write_file

VALID_TEXT = """\
// Reference=MNI
// Lee, 2001: fear > rest
// Subjects=12
-22\t-4.5\t-18
24\t-2\t-16

// Lee, 2001: joy > rest
// Subjects=14
4\t30\t22
"""
EXPECTED_POINTS = [[-22, -4.5, -18], [24, -2, -16], [4, 30, 22]]
FIRST_TITLE = "// Lee, 2001: fear > rest"


@pytest.mark.parametrize(
    "content",
    [
        VALID_TEXT,
        VALID_TEXT.encode("utf-8-sig"),
        VALID_TEXT.encode("utf-16"),
        VALID_TEXT.replace("\n", "\r"),
        VALID_TEXT.replace("\n", "\t\t\r\n"),
        VALID_TEXT.replace("\n", "\n\n"),
        VALID_TEXT.replace("\n\n", "\n"),
        VALID_TEXT.replace("-", "−"),
        VALID_TEXT.replace("-", "–").encode("cp1252"),
        VALID_TEXT.replace("//", " //"),
        VALID_TEXT.replace("//", "/"),
        VALID_TEXT.replace("// Subjects=", "Subjects: "),
        VALID_TEXT.replace("// Reference=MNI", "//TEMPLATE = mni152"),
        VALID_TEXT.replace(FIRST_TITLE, f'"{FIRST_TITLE}"\t\t'),
        VALID_TEXT.replace(".", ","),
        VALID_TEXT.replace("\t", ",").replace("=12", "=12,,"),
        VALID_TEXT.replace("\t", ";").replace(".", ",").replace("\n\n", "\n;;\n"),
        VALID_TEXT.replace("24\t", "//1\t2\t3\n24\t"),
        VALID_TEXT.replace(FIRST_TITLE, f"// Kim: none\n// Subjects=9\n{FIRST_TITLE}"),
        VALID_TEXT.replace(FIRST_TITLE, f"// DOI=10.1/a\n// Kim: none\n\n{FIRST_TITLE}"),
        "Emotion, table 2\n\n" + VALID_TEXT,
        "// Exported: today\n" + VALID_TEXT,
    ],
)
def test_sleuth_variants_parse_to_same_foci(tmp_path, content):
    table = read_foci(write_file(tmp_path / "foci.txt", content))
    assert table[AXES].to_numpy().tolist() == EXPECTED_POINTS
    assert set(table.study) == {"Lee, 2001"}
    contrasts = [name.removeprefix("Lee, 2001: ") for name in table.experiment]
    assert contrasts == ["fear > rest"] * 2 + ["joy > rest"]
    assert table.Subjects.tolist() == [12, 12, 14]


def test_mac_roman_text_with_multiline_quoted_header_is_parsed(tmp_path):
    quoted_title = '"// Büchel, 1998: fear\nversus ""rest"""\t\t'
    text = VALID_TEXT.replace(FIRST_TITLE, quoted_title).replace("\n", "\r")
    table = read_foci(write_file(tmp_path / "foci.txt", text.encode("mac_roman")))
    assert table.experiment[0].endswith("chel, 1998: fear | versus 'rest'")
    assert table.line.tolist() == [5, 6, 10]


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        (VALID_TEXT.replace("-22", "_38"), "foci.txt, line 4: '_38 -4.5 -18' is neither a focus"),
        (VALID_TEXT.replace("-22", "_38").replace(FIRST_TITLE, f'"{FIRST_TITLE}'), "line 4: '_38"),
        (
            VALID_TEXT.replace("-18", "dog").replace(FIRST_TITLE, f'"{FIRST_TITLE}'),
            "line 4: '-22 -4.5 dog'",
        ),
        (VALID_TEXT.replace("\t-16", ""), "line 5: '24 -2'"),
        (VALID_TEXT.replace("-2\t-16", "2,5"), "line 5: '24 2,5'"),
        (VALID_TEXT.replace("-16", "-16\t3.1"), "line 5"),
        (VALID_TEXT.replace("-16", "nan"), "line 5"),
        (VALID_TEXT.replace("-16", "-1600"), r"line 5: the focus \(24, -2, -1600\) .* beyond 200"),
        (VALID_TEXT.replace("MNI", "Dog"), "line 1: the space 'Dog'"),
        (VALID_TEXT.partition("\n")[2], "line 3: the space is unknown for 3 of 3 foci"),
        ("// Reference=MNI\n// Lee", "contains no foci"),
    ],
)
def test_malformed_sleuth_text_is_rejected(tmp_path, content, pattern):
    with pytest.raises(InputError, match=pattern):
        read_foci(write_file(tmp_path / "foci.txt", content))


def test_study_label_prefers_doi_or_pmid_then_author_then_block(tmp_path):
    headers = [
        "// DOI=https://doi.org/10.1/A\n// PubMedId=7\n// Lee: a",
        "// doi: 10.1/a\n// Kim: a",
        "// PMID=7\n// Kim: b",
        "// PMID=8\n// Kim: c",
        "// DOI=\n// Kim; d",
        "// KIM : e",
        "// Kim",
        "// Kim",
        "//",
    ]
    text = "".join(f"{header}\n1 2 3\n" for header in headers)
    foci = load_foci(write_file(tmp_path / "foci.txt", text), space="mni")
    assert pd.factorize(foci.studies)[0].tolist() == [0, 0, 0, 1, 2, 2, 3, 4, 5]
    expected_rule = "the DOI or PMID, else the name before ':' or ';', else the block"
    assert foci.provenance["study_rule"] == expected_rule
    assert (foci.provenance["studies"], foci.provenance["experiments"]) == (6, 9)


def test_empty_line_does_not_split_block_with_header(tmp_path):
    foci = load_foci(write_file(tmp_path / "foci.txt", VALID_TEXT.replace("24\t", "\n24\t")))
    assert "stay in the experiment above (line 6)" in foci.notes[0]
    assert foci.provenance["experiments"] == 2


def test_empty_line_splits_blocks_without_headers(tmp_path):
    path = write_file(tmp_path / "foci.txt", "//Reference=MNI\n1 2 3\n\n4 5 6\n7 8 9")
    assert read_foci(path).study.nunique() == 2


@pytest.mark.parametrize("seed", range(10))
def test_random_file_preserves_every_focus_and_experiment(tmp_path, seed):
    rng = np.random.default_rng(seed)
    lines, expected_rows, is_talairach = [], [], False
    for block_index in range(30):
        if block_index == 0 or rng.random() < 0.3:
            is_talairach = rng.random() < 0.5
            lines.append("//Template=TAL" if is_talairach else "// Reference = MNI")
        lines.append(rng.choice(["//", "// same", "/ Lee: same", '"// Lee, 2001; same"']))
        lines += ["// Subjects=9"] * rng.integers(2)
        for point in rng.uniform(-70, 70, (rng.integers(1, 5), 3)).round(2):
            lines.append(rng.choice(["\t", "  ", ", "]).join(map(str, point)))
            expected_rows.append((*point, len(lines), block_index, is_talairach))
        lines += ["\t\t"] * rng.integers(3)
    table = read_foci(write_file(tmp_path / "foci.txt", "\n".join(lines)))
    expected = pd.DataFrame(expected_rows, columns=[*AXES, "line", "block_index", "is_talairach"])
    assert np.array_equal(table.line, expected.line)
    assert np.array_equal(pd.factorize(table.experiment)[0], expected.block_index)
    is_converted = (table[AXES] != expected[AXES]).any(axis=1)
    assert np.array_equal(is_converted, expected.is_talairach)
