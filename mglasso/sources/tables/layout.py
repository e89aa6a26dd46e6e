"""Which cells of a table name samples, which describe them, and which are measurements."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.inputs import Entry
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import as_list, listing, plain, words
from mglasso.sources.samples import Samples
from mglasso.sources.tables.numeric import locate, read_numbers
from mglasso.sources.tables.table import Table, read_table

_UNIT = "sample|subject|patient|participant|donor|case|record|row|animal|mouse|specimen|obs"
_ID_NAME = re.compile(
    rf"(.* )?(id|identifier|barcode|mrn|eid)|id .*|index|no|nr|number|#|unnamed \d+|"
    rf"({_UNIT}) ?(id|no|nr|num|number|code|name|#)?|"
)


def name_rows(table: Table, id_column: str | None, described: Collection[int] = ()) -> list[str]:
    """Names from the ID column, which is the first that looks like one unless it is given."""
    if id_column is not None:
        names = table.cells[:, table.column(id_column)].tolist()
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(
                f"The ID column of {table.name} repeats {listing(repeated, 5)}. Give each row its "
                "own name. Samples of one subject are tied together with the key subject."
            )
        return _or_row_numbers(names, table)
    for column, title in enumerate(table.header):
        if _is_id_name(title) or (column == 0 and column not in described):
            names = table.cells[:, column].tolist()
            given = list(filter(None, names))
            is_text = any(re.search(r"[^\d.,eE+\s-]", name) for name in given if name != "NA")
            if len(set(given)) == len(given) and (is_text or _is_id_name(title)):
                return _or_row_numbers(names, table)
    return _or_row_numbers([""] * len(table.cells), table)


def _or_row_numbers(names: list[str], table: Table) -> list[str]:
    return [name or f"row {number}" for name, number in zip(names, table.row_numbers, strict=True)]


def _is_id_name(title: str) -> bool:
    return bool(_ID_NAME.fullmatch(" ".join(words(title))))


def add_columns(samples: Samples, table: Table, names: list[str], columns: Collection[int]) -> None:
    for column in columns:
        for name, value in zip(names, table.cells[:, column].tolist(), strict=True):
            samples.add(table.label(column), name, value)


def join_sheet(samples: Samples, path: Path, journal: Journal) -> None:
    """Add a sample sheet's columns as fields, in place of any of the same name."""
    sheet = read_table(path)
    lookup = aliases(samples)
    key, matched = best_column(sheet, lookup)
    if not matched:
        raise InputError(
            f"No column of {path.name} holds the names of the samples in {samples.source}, which "
            f"are {listing(samples.names, 5)}."
        )
    listed = sheet.cells[:, key].tolist()
    strangers = [name for name in listed if name and plain(name) not in lookup]
    journal.drop("sample", strangers, f"in {path.name} but not in the data")
    for title in filter(samples.has, sheet.header):
        samples.values(title).clear()
    names = [lookup.get(plain(name), "") for name in listed]
    add_columns(samples, sheet, names, range(len(sheet.header)))
    for values in samples.fields.values():
        values.pop("", None)


def aliases(samples: Samples) -> dict[str, str]:
    """Each sample under its name and, if no other shares it, its title."""
    titles = [(plain(v[0]), name) for name, v in samples.fields.get("title", {}).items()]
    counts = Counter(title for title, _ in titles)
    names = {plain(name): name for name in samples.names}
    if alike := [name for name in samples.names if names[plain(name)] != name]:
        raise InputError(
            f"The samples '{alike[0]}' and '{names[plain(alike[0])]}' in {samples.source} differ "
            "only in spelling, so they cannot be matched by name. Rename one."
        )
    return {title: name for title, name in titles if counts[title] == 1} | names


def best_column(sheet: Table, names: Collection[str]) -> tuple[int, int]:
    """The column that holds the most of the plain names, and how many."""
    counts = [
        sum(name in names for name in set(map(plain, column.tolist())) - {""})
        for column in sheet.cells.T
    ]
    return int(np.argmax(counts)), max(counts)


def samples_in_rows(
    table: Table, names: list[str], described: Collection[int], entry: Entry, journal: Journal
) -> Measurements:
    """Every column of numbers is a variable, unless it describes or identifies the samples."""
    ignored = {table.column(name) for name in as_list(entry.get("ignore"))}
    journal.drop("variable", map(table.label, sorted(ignored)), "listed under ignore")
    given = entry.get("id_column")
    spoken_for = {*described, *ignored, *([] if given is None else [table.column(given)])}
    columns = [column for column in range(len(table.header)) if column not in spoken_for]
    values, is_text = read_numbers(table, columns, entry.get("decimal"))
    kept = []
    for position, column in enumerate(columns):
        if _is_id(table, column, values, position, guess=given is None):
            journal.drop("variable", [table.label(column)], "identifies samples")
        elif _mostly_text(values[position], is_text[position]):
            journal.drop("variable", [table.label(column)], "holds text, not numbers")
        else:
            _check_numbers(table, column, values[position], is_text[position])
            kept.append(position)
    variables = [table.label(columns[position]) for position in kept]
    return _without_repeats(Measurements(values[kept], variables, names), table.name, journal)


def _mostly_text(values: np.ndarray, is_text: np.ndarray) -> bool:
    return is_text.sum() > np.isfinite(values).sum()


def _is_id(table: Table, column: int, values: np.ndarray, position: int, guess: bool) -> bool:
    numbers = values[position][np.isfinite(values[position])]
    if (numbers % 1).any():
        return False
    if _is_id_name(table.header[column]):
        return True
    if not guess or len(numbers) < 8 or len(np.unique(numbers)) < len(numbers):
        return False
    counts_rows = np.ptp(numbers) < 2 * len(numbers) or (np.diff(numbers) > 0).all()
    leads_fractions = position == 0 and (np.nan_to_num(values[1:]) % 1).any(axis=1).mean() > 0.5
    return bool(counts_rows or leads_fractions)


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
    given = entry.get("id_column")
    others = [column for column, name in enumerate(table.header) if plain(name) not in listed]
    if given is None and not others:
        raise InputError(f"{table.name} has no column that names its variables. Add one.")
    key = others[0] if given is None else table.column(given)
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
    variables = _or_row_numbers(table.cells[:, key].tolist(), table)
    return Measurements(values[kept].T, variables, samples)
