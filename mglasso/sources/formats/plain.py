"""Any other table, with samples in its rows or, as featureCounts and salmon have them, columns."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import compress

import numpy as np

from mglasso.errors import InputError, listing
from mglasso.sources.annotation import classify, heading_key, is_gene_heading
from mglasso.sources.design import fields_used
from mglasso.sources.formats.assay import Assay, Source, assay_of, refuse_text
from mglasso.sources.measurements import Measurements
from mglasso.sources.names import is_missing, plain, unknown, words
from mglasso.sources.samples import (
    SAMPLE_HEADING,
    SUBJECT_HEADING,
    Samples,
    check_unmatched,
    key_column,
)
from mglasso.sources.table import Table

_ID_HEADING = re.compile(r"(.* )?(id|identifier|barcode|accession)|fid")
_COUNTER_HEADING = re.compile(r"case|index|no|nr|number|obs|record|row|#|unnamed \d+")
_LOCUS_HEADING = re.compile(r"chr(om(osome)?)?|start|end|strand|(gene|effective)?length")
_TELLING_FRACTIONS = 5


def recognises(source: Source) -> bool:
    return True


def read(source: Source) -> Assay:
    table, sheet = source.table, source.sheet
    if sheet is not None:
        key, matches = key_column(sheet, {name: [name] for name in table.header})
        found = set(matches.values())
        # Numbers in a sheet may match a few of the Entrez IDs in a header by chance.
        if len(found) > max(1, min(len(sheet), len(table.header)) / 4):
            absent = [name for name in sheet.text(key) if name and name not in matches]
            return samples_in_columns(source, found, absent, sheet.name)
    return _samples_in_rows(source)


def samples_in_columns(
    source: Source, found: Collection[str], absent: Collection[str], listed_in: str
) -> Assay:
    """`found` has the headings of the samples that are described, and `absent` the others."""
    table, ignored = source.table, source.ignored(source.table)
    columns = [column for column in range(len(table.header)) if column not in ignored]
    others = [column for column in columns if table.header[column] not in found]
    if others[:2] == [0, 1] and _are_row_numbers(table):
        columns, others = columns[1:], others[1:]
    if (key := source.id_column(table)) is None:
        key = _name_column(table, others)
    about_genes = {key, *(column for column in others if _describes_genes(table.header[column]))}
    columns = [column for column in columns if column not in about_genes]
    values, is_text = table.numbers(columns, source.entry.get("decimal"))
    is_sample = np.array([column not in others for column in columns])
    is_stranger = ~is_sample & ~_mostly_text(values, is_text) & np.isfinite(values).any(axis=1)
    strangers = [table.label(column) for column in compress(columns, is_stranger)]
    check_unmatched(strangers, table.name, absent, listed_in, source.entry)
    source.journal.drop("sample", strangers, "not among the samples described")
    if not is_sample.all():
        columns = list(compress(columns, is_sample))
        values, is_text = values[is_sample], is_text[is_sample]
    refuse_text(table, columns, values, is_text)
    samples = Samples(table.name, [table.header[column] for column in columns])
    described = {table.header[column]: table.text(column) for column in others}
    return assay_of(source, samples, values.T, table.text(key), table.row_numbers, described)


def _name_column(table: Table, columns: list[int]) -> int:
    """The first column that holds neither a gene's place nor measurements."""
    for column in columns:
        if not _LOCUS_HEADING.fullmatch(heading_key(table.header[column])) and (
            column == 0 or _describes_genes(table.header[column]) or _holds_text(table, column)
        ):
            return column
    if not columns:
        raise InputError(f"{table.name} has no column that names its variables. Add one.")
    raise InputError(
        f"Say with id_column which column of {table.name} names its variables: "
        f"{listing(map(table.label, columns))}."
    )


def _holds_text(table: Table, column: int) -> bool:
    return bool(_mostly_text(*table.numbers([column], "."))[0])


def _describes_genes(title: str) -> bool:
    is_id = not title or _ID_HEADING.fullmatch(" ".join(words(title)))
    return bool(is_id or is_gene_heading(title) or _LOCUS_HEADING.fullmatch(heading_key(title)))


def _are_row_numbers(table: Table) -> bool:
    """Whether the first column is the index that R and pandas add, perhaps of sorted rows."""
    cells = table.text(0)
    is_index = not table.header[0] or bool(_COUNTER_HEADING.fullmatch(_heading(table, 0)))
    is_whole = all(map(str.isdecimal, cells))
    return is_whole and (is_index or _counts_rows(np.array(cells, float)))


def _samples_in_rows(source: Source) -> Assay:
    table, entry, journal = source.table, source.entry, source.journal
    _check_fields(source)
    used, ignored = set(map(plain, fields_used(entry))), source.ignored(table)
    journal.drop("variable", map(table.label, sorted(ignored)), "listed under ignore")
    described = [column for column, name in enumerate(table.header) if plain(name) in used]
    key = source.id_column(table)
    spoken_for = {*described, *ignored, key}
    columns = [column for column in range(len(table.header)) if column not in spoken_for]
    values, is_text = table.numbers(columns, entry.get("decimal"))
    holds_text = _mostly_text(values, is_text)
    reasons = {}
    for position, column in enumerate(columns):
        if _is_id(_heading(table, column), values[position], entry.get("id_column") is None):
            reasons[column] = "identifies samples"
            if holds_text[position]:  # nobody took it for a variable
                continue
        elif holds_text[position]:
            reasons[column] = "holds text, not numbers"
        elif not table.header[column]:
            reasons[column] = "has no heading"
        if column in reasons:
            journal.drop("variable", [table.label(column)], reasons[column])
    if reasons:
        kept = np.array([column not in reasons for column in columns])
        columns, values, is_text = list(compress(columns, kept)), values[kept], is_text[kept]
    refuse_text(table, columns, values, is_text)
    labelling = sorted({*described, *reasons, *([] if key is None else [key])})
    ids = [c for c in labelling if c == key or _is_id_heading(_heading(table, c))]
    if not (is_first := _first_copies(source, values, labelling, ids)).all():
        table, values = table.rows(is_first), values[:, is_first]
    candidates = [column for column in labelling if column in ids or column in reasons]
    samples = name_samples(table, key, candidates)
    if (sheet := source.sheet) is not None and not key_column(sheet, samples.spellings())[1]:
        examples = (f"{title} ({sheet.text(c)[0]})" for c, title in enumerate(sheet.header))
        raise InputError(
            f"No column of {sheet.name} holds the names of the samples in {table.name}. The "
            f"table's columns are {listing(table.header, 10)}, and its rows are "
            f"{listing(samples.names, 3)}. The sheet has {listing(examples, 5)}. Spell the samples "
            "alike in both files. If they are the table's rows, id_column says which column names "
            "them."
        )
    samples.add_columns(table, sorted({*described, *ids}))
    data = _without_repeats(
        source, Measurements(values, list(map(table.label, columns)), samples.names)
    )
    reasons |= dict.fromkeys(ignored, "listed under ignore")
    unused = [(classify([table.header[column]]), reason) for column, reason in reasons.items()]
    return Assay(samples, data, {name: classify([name]) for name in data.variables}, unused=unused)


def _check_fields(source: Source) -> None:
    table, sheet = source.table, source.sheet
    columns = list(filter(None, [*(sheet.header if sheet is not None else []), *table.header]))
    if source.entry.get("group_by") is None:
        raise InputError(f"Say with group_by which column holds the groups: {listing(columns)}.")
    known = set(map(plain, columns))
    if absent := [name for name in fields_used(source.entry) if plain(name) not in known]:
        raise InputError(
            f"{unknown('column', absent[0], columns, table.name)} If its samples are its columns, "
            "describe them in a sample_sheet."
        )


def _heading(table: Table, column: int) -> str:
    return " ".join(words(table.header[column]))


def _is_id_heading(heading: str) -> bool:
    return bool(SUBJECT_HEADING.fullmatch(heading) or _ID_HEADING.fullmatch(heading))


def _is_id(heading: str, numbers: np.ndarray, may_count_rows: bool) -> bool:
    """The one rule: a column is an ID if its heading says so, or if it runs 1, 2, 3."""
    if _is_id_heading(heading):
        return True
    is_counter = _COUNTER_HEADING.fullmatch(heading) and not (numbers % 1 > 0).any()
    return may_count_rows and bool(is_counter or _counts_rows(numbers))


def _counts_rows(numbers: np.ndarray) -> bool:
    return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _mostly_text(values: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    return is_text.sum(axis=1) > np.isfinite(values).sum(axis=1)


def _first_copies(
    source: Source, values: np.ndarray, labelling: list[int], ids: list[int]
) -> np.ndarray:
    """False for rows that were pasted twice. An ID or several fractions rule out a coincidence."""
    table = source.table
    cells = {column: table.text(column) for column in labelling}
    first: dict[int, int] = {}
    is_first = np.ones(len(table), bool)
    for row, numbers in enumerate(values.T):
        content = hash((numbers.tobytes(), *(column[row] for column in cells.values())))
        if (earlier := first.setdefault(content, row)) < row and (
            any(cells[column][row] for column in ids)
            or len(np.unique(numbers[numbers % 1 > 0])) >= _TELLING_FRACTIONS
        ):
            is_first[row] = False
            number, original = table.row_numbers[row], table.row_numbers[earlier]
            source.journal.drop("sample", [f"row {number}"], f"a second copy of row {original}")
    return is_first


def name_samples(table: Table, key: int | None, candidates: Collection[int]) -> Samples:
    """Name the rows by the column `key`, or else by the candidate that is most like their names."""

    def merit(column: int) -> tuple[bool, ...]:
        heading, cells = _heading(table, column), table.text(column)
        names = [cell for cell in cells if not is_missing(cell)]
        is_distinct = len(table) / 2 < len(set(names)) == len(names)
        is_headed = _is_id_heading(heading)
        is_sample = bool(SAMPLE_HEADING.fullmatch(heading))
        is_text = not all(map(str.isdecimal, names))
        return is_distinct or is_headed, is_distinct, is_sample, is_headed, is_text

    given = None if key is None else table.header[key]
    if key is None and candidates and merit(best := max(candidates, key=merit))[0]:
        key = best
    ids = [""] * len(table) if key is None else table.text(key)
    counts = Counter(ids)
    names = [
        id_ if id_ and counts[id_] == 1 else f"{id_} (row {number})" if id_ else f"row {number}"
        for id_, number in zip(ids, table.row_numbers, strict=True)
    ]
    short = {name: id_ for name, id_ in zip(names, ids, strict=True) if id_ and id_ != name}
    return Samples(table.name, names, short_names=short, id_column=given)


def _without_repeats(source: Source, data: Measurements) -> Measurements:
    first: dict[str, int] = {}
    for row, name in enumerate(data.variables):
        if first.setdefault(name, row) != row:
            if not np.array_equal(data.values[row], data.values[first[name]], equal_nan=True):
                raise InputError(
                    f"{source.path.name} has two different columns named '{name}'. Rename one."
                )
            source.journal.drop("variable", [name], "a second copy of the column")
    return data if len(first) == len(data.variables) else data.rows(list(first.values()))
