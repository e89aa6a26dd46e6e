"""What is known about each sample, and matching samples by name across files."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from mglasso.errors import InputError, listing
from mglasso.sources.inputs import Entry, local_path
from mglasso.sources.measurements import Journal
from mglasso.sources.names import choose, is_missing, plain, tidy, words
from mglasso.sources.table import TEXT, Table
from mglasso.sources.table_files import read_table

_UNIT = "sample|subject|patient|participant|individual|donor|animal|mouse|rat|specimen"
SAMPLE_HEADING = re.compile(r"sample ?(id|name|no|number)?")
SUBJECT_HEADING = re.compile(
    rf"(id )?({_UNIT}) ?(id|identifier|barcode|no|nr|num|number|code|name|#)?"
    r"|(case|record|u?subj|pat|pt|[ei])? ?id|mrn"
)
_FILE_NAME = re.compile(r".+\.([bs]am|cram|cel|f(ast)?q|raw|mzml|sf|txt|tsv|tab|counts?)(\.gz)?")
_RIVAL_SHARE = 0.75


@dataclass
class Samples:
    """Named samples, each with any number of values in each field."""

    source: str
    names: list[str]
    fields: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    short_names: dict[str, str] = field(default_factory=dict)  # that a sample sheet may use instead
    _origins: dict[str, Table] = field(default_factory=dict)  # by the field's plain name
    _spellings: dict[str, str] = field(default_factory=dict)
    id_column: str | None = None

    def add(self, key: str, sample: str, value: str) -> None:
        if key not in self._spellings:
            self._spellings[key] = self._spellings.setdefault(plain(key), tidy(key))
        values = self.fields.setdefault(self._spellings[key], {})
        if sample and (value := tidy(value)):
            values.setdefault(sample, []).append(value)

    def add_columns(
        self, table: Table, columns: Iterable[int], rows: list[list[str]] | None = None
    ) -> None:
        """Add columns as fields. `rows` has each row's samples, if not one each and in order."""
        for column in columns:
            key = table.label(column)
            self._origins[plain(key)] = table
            self.add(key, "", "")
            owners = rows or [[name] for name in self.names]
            for names, value in zip(owners, table.text(column), strict=True):
                for name in names:
                    self.add(key, name, value)

    def has(self, key: str) -> bool:
        return plain(key) in self._spellings

    def values(self, key: str) -> dict[str, list[str]]:
        """Each sample's values in one field. Samples that have none are absent."""
        return self.fields[choose("sample field", key, self.fields, self.source)]

    def numbers_respelt(self, key: str, cells: list[str], decimal: str | None) -> list[str]:
        """A field's cells with their numbers as Python writes them, read as their table's are."""
        alone = Table(key, [key], [np.array(cells, TEXT)], [], "\t")
        return self._origins.get(plain(key), alone).respell(
            self._spellings[plain(key)], cells, decimal
        )

    @property
    def id_fields(self) -> list[str]:
        """The columns of IDs that repeat. With only two values, `patient` is a yes or a no."""
        found = []
        for key, values in self.fields.items():
            is_id = key == self.id_column or SUBJECT_HEADING.fullmatch(" ".join(words(key)))
            if is_id and plain(key) in self._origins:
                ids = [several[0] for several in values.values() if not is_missing(several[0])]
                found += [key] * (2 < len(set(ids)) < len(ids))
        return found

    def spellings(self) -> dict[str, list[str]]:
        """The samples that each name stands for: their own, their short ones, and GEO's titles."""
        titles = {name: values[0] for name, values in self.fields.get("title", {}).items()}
        counts = Counter(titles.values())
        found = {title: [name] for name, title in titles.items() if counts[title] == 1}
        for name, short in self.short_names.items():
            found.setdefault(short, []).append(name)
        return found | {name: [name] for name in self.names}


def match_names(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """Our names for theirs, where the two pair off one to one. The closest spelling comes first."""
    left, right = set(filter(None, ours)), set(filter(None, theirs))
    matches: dict[str, str] = {}

    def pair_off(pairs: Collection[tuple[str, str]]) -> None:
        uses = [Counter(side) for side in zip(*pairs, strict=True)]
        matches.update({b: a for a, b in pairs if uses[0][a] == uses[1][b] == 1})
        left.difference_update(matches.values())
        right.difference_update(matches)

    spellings: tuple[Callable[[str], str], ...] = (str, plain, _as_r_writes)
    for spell in spellings:
        spelt = defaultdict(list)
        for name in left if right else ():
            spelt[spell(name)].append(name)
        pair_off([(name, other) for other in right for name in spelt.get(spell(other), ())])
    pair_off(_in_file_names(left, right))
    pair_off([(name, file) for file, name in _in_file_names(right, left)])
    return matches


def _as_r_writes(name: str) -> str:
    """R turns 1-a into X1.a, and a spreadsheet turns 007 into 7."""
    dotted = re.sub(r"^x(?=[\d.])", "", re.sub(r"[\W_]", ".", plain(name)))
    return dotted.lstrip("0") if dotted.isdecimal() else dotted


def _in_file_names(files: Iterable[str], names: Iterable[str]) -> list[tuple[str, str]]:
    """Each file with the longest names that its path holds, as S01 in bam/S01.sorted.bam."""

    def parts(name: str) -> tuple[str, ...]:
        return tuple(re.findall(r"[^\W_]+", re.sub(r"^x(?=\d)|(?=aligned\.)", ".", plain(name))))

    files = [file for file in files if _FILE_NAME.fullmatch(file.lower())]
    named = defaultdict(list)
    for name in names if files else ():
        named[parts(name)].append(name)
    pairs = []
    for file in files:
        path = parts(file)
        for size in range(len(path), 0, -1):
            runs = {path[start : start + size] for start in range(len(path) - size + 1)}
            if found := [name for run in runs for name in named.get(run, ())]:
                pairs += [(file, name) for name in found]
                break
    return pairs


def check_unmatched(
    ours: Collection[str], source: str, theirs: Collection[str], other: str, entry: Entry
) -> None:
    """Names that are left over on both sides may be the same samples, spelt differently."""
    if ours and theirs and not entry.get("drop_unmatched"):
        raise InputError(
            f"Some samples' names do not match. Only in {source}: {listing(ours, 10)}. Only in "
            f"{other}: {listing(theirs, 10)}. Spell them alike in both files or, if they are "
            "different samples, say drop_unmatched: true."
        )


def read_sheet(entry: Entry) -> Table | None:
    return read_table(path) if (path := local_path(entry.get("sample_sheet"))) else None


def join_sheet(samples: Samples, sheet: Table | None, entry: Entry, journal: Journal) -> None:
    """Add the columns of a sample sheet as fields, in place of any of the same name."""
    if sheet is None:
        return
    spellings = samples.spellings()
    key, matches = key_column(sheet, spellings)
    listed = sheet.text(key)
    if not matches:
        raise InputError(
            f"No column of {sheet.name} holds the names of the samples in {samples.source}. The "
            f"samples are {listing(samples.names, 5)}; the sheet's '{sheet.label(key)}' has "
            f"{listing(listed, 5)}. Spell them alike in both files."
        )
    rows = [spellings[matches[name]] if name in matches else [] for name in listed]
    described = {name for names in rows for name in names}
    strangers = [name for name in dict.fromkeys(listed) if name and name not in matches]
    others = [name for name in samples.names if name not in described]
    check_unmatched(others, samples.source, strangers, sheet.name, entry)
    journal.drop("sample", strangers, f"in {sheet.name} but not in the data")
    if respelt := [f"{a} is {b}" for b, a in sorted(matches.items()) if plain(a) != plain(b)]:
        journal.notes.append(f"Samples were matched to {sheet.name} so: {listing(respelt, 3)}.")
    for title in filter(samples.has, sheet.header):
        samples.values(title).clear()
    samples.add_columns(sheet, range(len(sheet.header)), rows)


def key_column(sheet: Table, names: Mapping[str, list[str]]) -> tuple[int, dict[str, str]]:
    """The column that names the most samples, and the name that each of its cells stands for.

    Numbered samples also match a column of row numbers, which would give each another's group.
    """
    matches, found = [], []
    for cells in map(sheet.text, range(len(sheet.header))):
        spelling = {plain(cell): cell for cell in cells}
        exact = {cell: cell for cell in cells if cell in names}
        # One sample may have several rows, typed in different letter case.
        typed = {cell: exact.get(cell) or spelling[plain(cell)] for cell in cells}
        paired = match_names(names, typed.values())
        matches.append({cell: paired[one] for cell, one in typed.items() if one in paired})
        found.append([names[matches[-1][c]][0] if c in matches[-1] else "" for c in cells])
    counts = [len(set(samples) - {""}) for samples in found]
    headings = [" ".join(words(title)) for title in sheet.header]
    headed = [bool(SAMPLE_HEADING.fullmatch(heading)) for heading in headings]
    best = max(range(len(counts)), key=lambda column: (counts[column], headed[column]))
    rivals = [
        column
        for column, samples in enumerate(found)
        if counts[column] >= _RIVAL_SHARE * counts[best] > 1
        and any("" != own != other != "" for own, other in zip(samples, found[best], strict=True))
    ]
    if rivals:
        if len(chosen := [column for column in (best, *rivals) if headed[column]]) != 1:
            raise InputError(
                f"Several columns of {sheet.name} could name the samples, and they disagree: "
                f"{listing(map(sheet.label, sorted((best, *rivals))))}. Head only the right one "
                "'sample'."
            )
        best = chosen[0]
    return best, matches[best]
