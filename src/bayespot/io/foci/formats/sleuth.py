"""Sleuth and GingerALE text: blocks of header lines, each followed by its foci."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from bayespot.errors import InputError
from bayespot.formatting import format_list
from bayespot.io.foci.batch import AXES, Batch
from bayespot.io.foci.spaces import UNKNOWN_SPACE, parse_space_name
from bayespot.io.tables.delimited import MISSING_VALUES, Table, parse_number

# A match identifies Sleuth text, even if a line resembles the header of a table.
SIGNATURE_PATTERN = re.compile(r'^[ \t"]*/+ *(reference|template|subjects) *[=:]', re.I | re.M)
# A match identifies Sleuth text only if there is no table header.
HEADER_LINE_PATTERN = re.compile(r'^[ \t"]*(/|subjects *[=:])', re.I | re.M)

_PADDING_CHARACTERS = " \t\xa0\ufeff,;"  # a spreadsheet pads short rows with its separator
# The start of a header field. The name of the matching group is the field's key.
_FIELD_PATTERN = re.compile(
    r"(?:(?P<space>reference|template|space)\s*(?:[=:]|\s(?=(?:mni|tal)\w*$))"
    r"|(?P<Subjects>subjects?)\s*(?:[=:]|(?=\d+$))"
    r"|(?P<DOI>doi)\s*[=:]|(?P<PMID>pmid|pubmed\s*(?:id)?)\s*[=:])\s*",
    re.IGNORECASE,
)
_NUMBER_PAIR_PATTERN = re.compile(r"\d[\s,;]+\S?\d")
_TITLE_LINE_PATTERN = re.compile(r"#|[^\W\d_]{2}")  # starts with # or two letters
# The sources of a block's study label, in order of precedence.
_STUDY_RULES = ("the DOI or PMID", "the name before ':' or ';'", "the block")


@dataclass
class _Block:
    """One experiment."""

    # (key, text) pairs. The key is "name" for a line that is not a field.
    header: list[tuple[str, str]] = field(default_factory=list)
    space: str = UNKNOWN_SPACE
    foci: dict[int, list[float]] = field(default_factory=dict)  # by line number
    # The line numbers of foci that continue the block after an empty line.
    continuation_lines: list[int] = field(default_factory=list)

    def get_values(self, key: str) -> list[str]:
        return [text for line_key, text in self.header if line_key == key and text]

    def get_first_value(self, key: str) -> str:
        """Return the first non-missing value of `key`, or ""."""
        values = self.get_values(key)
        return next((text for text in values if text.lower() not in MISSING_VALUES), "")

    def add_header_line(self, key: str, text: str, is_after_break: bool) -> None:
        """Append a header line, discarding the header of a preceding experiment without foci."""
        keys = [line_key for line_key, _ in self.header]
        if key == "Subjects" and key in keys:
            del self.header[: keys.index(key) + 1]
        elif is_after_break and "name" in keys and key != "Subjects":
            self.header.clear()
        self.header.append((key, text))


def parse_sleuth(text: str, name: str) -> Batch:
    blocks = [block for block in _parse_blocks(text, name) if block.foci]
    if not blocks:
        raise InputError(f"{name}: it contains no foci.")
    experiments, study_rule = _build_experiment_table(blocks, name)
    foci = {line_number: focus for block in blocks for line_number, focus in block.foci.items()}
    coordinates = pd.DataFrame(list(foci.values()), index=list(foci), columns=list(AXES))
    metadata = experiments.loc[experiments.index.repeat([len(block.foci) for block in blocks])]
    cells = coordinates.join(metadata.set_axis(coordinates.index))
    notes = []
    if line_numbers := [number for block in blocks for number in block.continuation_lines]:
        notes.append(
            f"{name}: foci that follow an empty line without a header stay in the experiment "
            f"above (line {format_list(line_numbers)})."
        )
    return Batch(
        Table(name, cells, row_noun="line"),
        study_rule=study_rule,
        space_advice="start the file with a line such as //Reference=MNI",
        notes=notes,
    )


def _build_experiment_table(blocks: list[_Block], name: str) -> tuple[pd.DataFrame, str]:
    """Return one row of labels and header fields per block, and the study rule."""
    titles = [" | ".join(block.get_values("name")) for block in blocks]
    title_counts = Counter(titles)
    rows, applied_rules = [], set()
    for block_number, (block, title) in enumerate(zip(blocks, titles, strict=True), 1):
        block_id = f"{name} #{block_number}"
        unique_label = f"{title} ({block_id})" if title else block_id
        doi = re.sub(r"^(https?://)?(dx\.)?doi\.org/", "", block.get_first_value("DOI").lower())
        pmid = block.get_first_value("PMID")
        author_match = re.match(r"([^:;]*)[:;]", title)
        candidates = (doi or pmid, author_match and author_match[1].strip(), unique_label)
        rule, study = next(pair for pair in zip(_STUDY_RULES, candidates, strict=True) if pair[1])
        applied_rules.add(rule)
        rows.append(
            {
                "study": study,
                "experiment": title if title and title_counts[title] == 1 else unique_label,
                "space": block.space,
                "Subjects": block.get_first_value("Subjects") or None,
                "DOI": doi or None,
                "PMID": pmid or None,
            }
        )
    study_rule = ", else ".join(rule for rule in _STUDY_RULES if rule in applied_rules)
    return pd.DataFrame(rows, dtype=object).dropna(axis=1, how="all"), study_rule


def _parse_blocks(text: str, name: str) -> Iterator[_Block]:
    """Yield the blocks in order. The last one may have no foci."""
    block, space = _Block(), UNKNOWN_SPACE
    has_started = False  # whether a header line or a focus has been read
    is_after_break = False  # whether the previous line was empty or stated the space
    is_in_quotes = False  # Excel quotes a cell, which may span several lines
    for line_number, raw_line in enumerate(text.split("\n"), 1):
        line = raw_line.replace('""', "'").replace('"', "").strip(_PADDING_CHARACTERS)
        if not line:
            is_in_quotes = is_in_quotes and '"' not in raw_line
            is_after_break = not is_in_quotes
            continue
        content, key = line.lstrip("/").strip(_PADDING_CHARACTERS), ""
        if focus := _parse_focus(line):
            if is_after_break and block.foci and block.header:
                block.continuation_lines.append(line_number)
            elif is_after_break and block.foci:
                yield block
                block = _Block()
            block.space = space
            block.foci[line_number] = focus
            is_in_quotes = False
        elif line.startswith("//") and _parse_focus(content):
            continue  # a commented-out focus does not start an experiment
        elif (match := _FIELD_PATTERN.match(content)) or line.startswith("/") or is_in_quotes:
            is_quoted_text = is_in_quotes and not match and '"' not in raw_line
            if is_quoted_text and _NUMBER_PAIR_PATTERN.search(line):
                # This is a malformed focus below an unclosed quote.
                raise _create_invalid_line_error(line, f"{name}, line {line_number}")
            if block.foci:
                yield block
                block = _Block()
            key = str(match.lastgroup) if match else "name"
            value = content[match.end() :] if match else content
            if key == "space":
                space = _parse_space(value, f"{name}, line {line_number}")
            else:
                block.add_header_line(key, " ".join(value.split()), is_after_break)
            if is_in_quotes or raw_line.lstrip().startswith('"'):
                is_in_quotes ^= raw_line.count('"') % 2 == 1
        elif has_started or not _TITLE_LINE_PATTERN.match(line):
            raise _create_invalid_line_error(line, f"{name}, line {line_number}")
        else:
            continue  # a title above the first block
        has_started = True
        is_after_break = key == "space"  # a title may precede the Reference line
    yield block


def _parse_focus(line: str) -> list[float] | None:
    """Return three finite coordinates, or None. Commas separate them only if nothing else does."""
    fields = line.replace(";", " ").split()
    fields = [text.rstrip(",") for text in fields] if len(fields) == 3 else line.split(",")
    if len(fields) != 3:
        return None
    coordinates = [
        number
        for number in map(parse_number, fields)
        if number is not None and math.isfinite(number)
    ]
    return coordinates if len(coordinates) == 3 else None


def _parse_space(text: str, location: str) -> str:
    space = parse_space_name(text)
    if space is None:
        raise InputError(f"{location}: the space '{text}' is neither MNI nor Talairach.")
    return space


def _create_invalid_line_error(line: str, location: str) -> InputError:
    advice = "" if line.isascii() else " If the line appears correct, save the file as UTF-8."
    return InputError(
        f"{location}: '{' '.join(line[:80].split())}' is neither a focus (three numbers, such as "
        f"-38 12 4.5) nor a header line (which starts with //).{advice}"
    )
