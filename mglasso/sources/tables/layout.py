"""A table's measurements, whether its samples are its rows or its columns."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import compress

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.inputs import Entry
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import as_list, listing, plain, tidy
from mglasso.sources.tables.identifiers import (
    given_column,
    identifiers,
    numbers_rows,
    or_row_numbers,
)
from mglasso.sources.tables.numeric import locate, read_numbers
from mglasso.sources.tables.table import Table

# Rows that a spreadsheet's user, HTSeq or STAR adds to the genes.
_SUMMARY = re.compile(
    r"(grand )?totals?|sum|mean|average|__\w+|n_(unmapped|multimapping|nofeature|ambiguous)"
)
# Placeholders, and the dates that a spreadsheet makes of both MARC1 and MARCH1.
_NO_NAME = re.compile(r"[-.?]+|#?n/?a|nan|null|none|\d\d?-[a-z]{3}|\d{4}-\d\d-\d\d.*")


def samples_in_rows(
    table: Table,
    names: list[str],
    described: Collection[int],
    group_of: Mapping[str, str],
    entry: Entry,
    journal: Journal,
) -> Measurements:
    """Every column of numbers is a variable, unless it describes or identifies the samples."""
    ignored = {table.column(name) for name in as_list(entry.get("ignore"))}
    journal.drop("variable", map(table.label, sorted(ignored)), "listed under ignore")
    given = entry.get("id_column")
    spoken_for = {*described, *ignored, given_column(table, given)}
    columns = [column for column in range(len(table.header)) if column not in spoken_for]
    values, is_text = read_numbers(table, columns, entry.get("decimal"))
    groups = np.unique([group_of.get(name, "") for name in names], return_inverse=True)[1]
    ids = identifiers(table, columns, values, groups, guess=given is None)
    kept = []
    for position, column in enumerate(columns):
        if position in ids:
            journal.drop("variable", [table.label(column)], "identifies samples")
            if entry.get("subject") is None:
                _note_repeats(table, column, journal)
        elif _mostly_text(values[position], is_text[position]):
            journal.drop("variable", [table.label(column)], "holds text, not numbers")
        elif not table.header[column]:
            journal.drop("variable", [table.label(column)], "has no heading")
        else:
            _check_numbers(table, column, values[position], is_text[position])
            kept.append(position)
    variables = [table.label(columns[position]) for position in kept]
    return _without_repeats(Measurements(values[kept], variables, names), table.name, journal)


def _note_repeats(table: Table, column: int, journal: Journal) -> None:
    names = list(filter(None, table.cells[:, column].tolist()))
    if len(set(names)) < len(names):
        journal.notes.append(
            f"{table.label(column)} repeats, but the samples count as independent. If it names "
            "subjects, say so with the key subject."
        )


def _mostly_text(values: np.ndarray, is_text: np.ndarray) -> bool:
    return is_text.sum() > np.isfinite(values).sum()


def _check_numbers(table: Table, column: int, values: np.ndarray, is_text: np.ndarray) -> None:
    if (bad := is_text | np.isinf(values)).any():
        raise InputError(
            f"{locate(table, int(bad.argmax()), column)}, which is not a finite number. Correct "
            "it, leave the cell empty if the value is missing, or list the column under ignore."
        )


def _without_repeats(data: Measurements, source: str, journal: Journal) -> Measurements:
    first: dict[str, int] = {}
    for row, name in enumerate(data.variables):
        if first.setdefault(name, row) != row:
            if not np.array_equal(data.values[row], data.values[first[name]], equal_nan=True):
                raise InputError(f"{source} has two different columns named '{name}'. Rename one.")
            journal.drop("variable", [name], "a second copy of the column")
    return data.rows(list(first.values()))


def variables_in_rows(
    table: Table, listed: Collection[str], entry: Entry, journal: Journal
) -> Measurements:
    """Columns of numbers are samples. `listed` has the plain names of those that are expected."""
    key = _name_column(table, listed, entry.get("id_column"))
    ignored = {key, *(table.column(name) for name in as_list(entry.get("ignore")))}
    columns = [column for column in range(len(table.header)) if column not in ignored]
    values, is_text = read_numbers(table, columns, entry.get("decimal"))
    kept = []
    for position, column in enumerate(columns):
        if plain(table.header[column]) in listed:
            _check_numbers(table, column, values[position], is_text[position])
            kept.append(position)
        elif not _mostly_text(values[position], is_text[position]):
            journal.drop("sample", [table.label(column)], "not among the samples described")
    samples = [table.header[columns[position]] for position in kept]
    if repeated := [name for name, count in Counter(map(plain, samples)).items() if count > 1]:
        raise InputError(f"{table.name} has several columns for {listing(repeated)}. Keep one.")
    names = _variable_names(table, key)
    is_summary = np.array([bool(_SUMMARY.fullmatch(name.lower())) for name in names])
    journal.drop("variable", compress(names, is_summary), "sums up other rows")
    return Measurements(values[kept].T, names, samples).rows(np.flatnonzero(~is_summary))


def _variable_names(table: Table, column: int) -> list[str]:
    """Rows of one name are averaged later, so those that share a false name get their number."""
    names = or_row_numbers([tidy(name) for name in table.cells[:, column].tolist()], table)
    counts = Counter(names)
    return [
        f"{name} (row {number})" if counts[name] > 1 and _NO_NAME.fullmatch(plain(name)) else name
        for name, number in zip(names, table.row_numbers, strict=True)
    ]


def _name_column(table: Table, listed: Collection[str], given: str | None) -> int:
    """The first column that is neither a sample nor the row numbers that R and pandas add."""
    if (key := given_column(table, given)) is not None:
        return key
    others = [column for column, name in enumerate(table.header) if plain(name) not in listed]
    if not others:
        raise InputError(f"{table.name} has no column that names its variables. Add one.")
    return 1 if others[:2] == [0, 1] and numbers_rows(table) else others[0]
