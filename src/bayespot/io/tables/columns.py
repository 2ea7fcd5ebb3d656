"""Column operations: type inference, lookup by name, and row selection by value."""

import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from bayespot.errors import InputError
from bayespot.formatting import format_list
from bayespot.io.tables.delimited import MINUS_SIGN_TRANSLATION, MISSING_VALUES

# Stricter than Python's syntax, so that identifiers such as 007, +1 and 2E3 remain text.
_INTEGER_PATTERN = re.compile(r"0|-?[1-9]\d{0,14}", re.ASCII)
_NUMBER_PATTERN = re.compile(r"-?((0|[1-9]\d{0,14})(\.\d+)?|\.\d+)([eE][-+]\d{1,3})?", re.ASCII)

Conditions = dict[str, list[str]]  # the accepted values of each column, as text


def map_unique_texts(cells: pd.Series, function: Callable[[str], Any]) -> pd.Series:
    """Apply `function` to the text of `cells`, once per unique value. A missing cell is ""."""
    codes, unique_texts = pd.factorize(cells.astype(object).where(cells.notna(), "").astype(str))
    results = np.fromiter(map(function, unique_texts), object, len(unique_texts))
    return pd.Series(results[codes], index=cells.index, dtype=object)


def replace_decimal_commas(cells: pd.Series) -> pd.Series:
    """Replace decimal commas with points, if the column contains only numbers."""
    replaced = map_unique_texts(cells, lambda text: text.replace(",", "."))
    return replaced if infer_column_type(replaced).dtype.kind == "f" else cells


def infer_column_type(cells: pd.Series, is_identifier: bool = False) -> pd.Series:
    """Convert a text column to numbers if that is lossless. Blank cells become missing values.

    A column of identifiers may become integers, but never floats.
    """
    texts = map_unique_texts(cells, lambda text: text.strip() or None)
    literals = {
        text: text.translate(MINUS_SIGN_TRANSLATION)
        for text in texts.dropna().unique()
        if text.lower() not in MISSING_VALUES
    }
    if literals and all(map(_INTEGER_PATTERN.fullmatch, literals.values())):
        integers = texts.map({text: int(literal) for text, literal in literals.items()})
        return integers.astype("Int64" if integers.hasnans else "int64")
    if literals and not is_identifier and all(map(_NUMBER_PATTERN.fullmatch, literals.values())):
        floats = {text: float(literal) for text, literal in literals.items()}
        # 1.1 and 1.10 may be distinct labels.
        if len(set(floats.values())) == len(set(literals.values())):
            return texts.map(floats).astype(float)
    return texts.infer_objects()


def make_unique_column_name(name: str, table: pd.DataFrame, prefix: str) -> str:
    """Prepend `prefix` to the lower-case `name` until no column has it, in any letter case."""
    while name in {column.lower() for column in table}:
        name = prefix + name
    return name


def find_column(table: pd.DataFrame, column_name: Any, table_name: str) -> str:
    """Return the column named `column_name`, or else the first case-insensitive match."""
    if str(column_name) in table:
        return str(column_name)
    for column in table:
        if column.casefold() == str(column_name).strip().casefold():
            return column
    raise InputError(
        f"{table_name}: there is no column '{column_name}'. The columns are "
        f"{format_list(table.columns, max_items=50)}."
    )


def select_rows(
    table: pd.DataFrame, where: Any, table_name: str
) -> tuple[pd.DataFrame, Conditions]:
    """Return the rows that have an accepted value in every column of `where`, and the conditions.

    `where` maps each column name to one value or an iterable of values.
    """
    if not isinstance(where, Mapping):
        raise InputError(
            f"where must map columns to values, such as {{'ROI': 'no'}}, not {where!r}."
        )
    is_selected = np.ones(len(table), bool)
    conditions: Conditions = {}
    for column_name, values in where.items():
        column = find_column(table, column_name, table_name)
        is_collection = isinstance(values, Iterable) and not isinstance(values, str)
        accepted_values = pd.Series(list(values) if is_collection else [values])
        accepted_texts = list(map_unique_texts(accepted_values, str.strip))
        keys = map_unique_texts(table[column], _to_comparison_key)
        existing_keys = set(keys)
        unmatched = [
            text for text in accepted_texts if _to_comparison_key(text) not in existing_keys
        ]
        if unmatched:
            cell_texts = map_unique_texts(table[column], lambda text: text.strip() or "(blank)")
            raise InputError(
                f"{table_name}: no row has {column}={unmatched[0]}. The values of {column} are "
                f"{format_list(cell_texts.value_counts().index, max_items=30)}."
            )
        is_selected &= keys.isin(set(map(_to_comparison_key, accepted_texts))).to_numpy()
        conditions[column] = accepted_texts
    if not is_selected.any():
        raise InputError(f"{table_name}: no row has {format_conditions(conditions)}.")
    return table[is_selected], conditions


def format_conditions(conditions: Conditions) -> str:
    """Return, for example, "Emotion=fear or joy and ROI=no"."""
    return " and ".join(f"{column}={' or '.join(texts)}" for column, texts in conditions.items())


def _to_comparison_key(text: str) -> str | Decimal:
    """Normalise letter case, whitespace and number format, so that 1 matches 1.0."""
    text = " ".join(text.casefold().split())
    return Decimal(text) if _NUMBER_PATTERN.fullmatch(text) else text
