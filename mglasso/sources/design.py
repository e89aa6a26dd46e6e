"""Which samples are analysed, and each one's group, subject and covariates."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mglasso.dataset import MIN_GROUP_SIZE, Dataset
from mglasso.errors import InputError, listing
from mglasso.quality import near_copies
from mglasso.sources.inputs import Entry
from mglasso.sources.measurements import Journal
from mglasso.sources.names import (
    as_float,
    as_list,
    commonest_spellings,
    is_missing,
    is_unlabelled,
    plain,
    tidy,
    unknown,
)
from mglasso.sources.samples import Samples

# YAML reads these words as booleans, so a boolean in the config stands for any of them.
_SWITCH_WORDS = {True: ("yes", "true", "on", "y"), False: ("no", "false", "off", "n")}
_PROBES = 2000  # samples of each group that are checked for a copy


@dataclass(frozen=True)
class Design:
    """What is known of the samples that are kept.

    Parameters
    ----------
    groups : list of str
    group_of : dict
        Each sample's group, in the data's order.
    subject_of : dict or None
        Each sample's subject, by the key subject or by IDs that repeat.
    covariates : dict
        For each covariate, each sample's cell.
    """

    groups: list[str]
    group_of: dict[str, str]
    subject_of: dict[str, str] | None
    covariates: dict[str, dict[str, str]]

    def covariates_of(self, samples: list[str]) -> dict[str, list[str] | np.ndarray]:
        """Each covariate's cells for these samples."""
        return {name: [cells[s] for s in samples] for name, cells in self.covariates.items()}

    def subjects(self, data: Dataset, screen: bool, journal: Journal) -> list[str] | None:
        """Each sample's subject. If `screen` is set, near copies are one subject too."""
        named = [self.subject_of[sample] for sample in data.samples] if self.subject_of else None
        if not screen or (numbers := near_copies(data.values, data.group_index, _PROBES)) is None:
            return named
        from scipy.cluster.hierarchy import DisjointSet

        subjects = named or data.samples
        members: dict[int, dict[str, None]] = defaultdict(dict)  # without repeats, in order
        joined = DisjointSet(subjects)
        for subject, number in zip(subjects, numbers.tolist(), strict=True):
            members[number][subject] = None
            joined.merge(next(iter(members[number])), subject)
        if copies := [" = ".join(names) for names in members.values() if len(names) > 1]:
            journal.step(
                "Samples that are near copies of each other were counted as one subject, which "
                f"left {joined.n_subsets:,} subjects.",
                f"They are {listing(copies, 10)}. To name the subjects yourself, use the key "
                "subject.",
            )
        return [joined[subject] for subject in subjects]

    def group_index(self, samples: list[str]) -> np.ndarray:
        """Each sample's position in `groups`, once the groups are known to be large enough."""
        sizes = Counter(self.group_of[sample] for sample in samples)
        if small := [group for group in self.groups if sizes[group] < MIN_GROUP_SIZE]:
            large = [group for group in self.groups if sizes[group] >= MIN_GROUP_SIZE]
            remedy = (
                f"Leave them out with groups: [{listing(large)}], or"
                if len(large) > 1
                else "Group by another field, add samples, or"
            )
            raise InputError(
                f"A group needs at least {MIN_GROUP_SIZE} usable samples, and these have fewer: "
                f"{listing((f'{group} ({sizes[group]})' for group in small), 10)}. "
                f"{remedy} merge groups with groups: {{name: [value, value]}}."
            )
        position = {group: index for index, group in enumerate(self.groups)}
        return np.array([position[self.group_of[sample]] for sample in samples])


def _field_name(setting: Any) -> str:
    return setting["field"] if isinstance(setting, dict) else setting


def _lack(setting: Any) -> str:
    how = f" that matches '{setting['pattern']}'" if isinstance(setting, dict) else ""
    return f"has no {_field_name(setting)}{how}"


def fields_used(entry: Entry) -> list[str]:
    """The sample fields that an entry names, which are therefore no variables.

    Parameters
    ----------
    entry : mapping
        The data set's settings, as in the config.
    """
    settings = [entry.get("group_by"), entry.get("subject"), *as_list(entry.get("covariates"))]
    filters = [*(entry.get("keep") or {}), *(entry.get("exclude") or {})]
    return [_field_name(setting) for setting in settings if setting is not None] + filters


def make_design(samples: Samples, entry: Entry, journal: Journal) -> Design:
    """Filter the samples, and find each one's group, covariates and subject.

    Parameters
    ----------
    samples : Samples
    entry : mapping
        The data set's settings, as in the config.
    journal : Journal
        Is told of each sample that is left out.
    """
    if entry.get("group_by") is None:
        raise InputError(
            f"Say with group_by which field holds the groups. {samples.source} has: "
            f"{listing(samples.fields)}."
        )
    names = _filtered(samples, entry, journal)
    groups, group_of = _assign_groups(samples, names, entry, journal)
    covariates = {}
    for setting in as_list(entry.get("covariates")):
        known = covariates[_field_name(setting)] = _covariate(samples, group_of, setting, entry)
        journal.drop("sample", (s for s in group_of if s not in known), _lack(setting))
        group_of = {sample: group for sample, group in group_of.items() if sample in known}
    subject_of = None
    if entry.get("subject") is not None:
        subject_of = _subjects(samples, group_of, entry["subject"], journal)
    elif entry.get("screen_samples") is not False:
        subject_of = _repeated_ids(samples, group_of, journal)
    design = Design(groups, group_of, subject_of, covariates)
    design.group_index(list(group_of))
    return design


def _covariate(
    samples: Samples, names: Iterable[str], setting: Any, entry: Entry
) -> dict[str, str]:
    """The cell of each sample that has one."""
    field, labels = _field_name(setting), _labels(samples, names, setting)
    cells = samples.numbers_respelt(field, list(labels.values()), entry.get("decimal"))
    # "none" is a level among treatments, as "-" is beside "+". Among numbers both are gaps.
    is_text = any(math.isnan(as_float(cell)) and not is_missing(cell) for cell in set(cells))
    levels = {"none", *("-–" if "+" in cells else "")} if is_text else set()
    codes = set(as_list(entry.get("missing_values"))) - {0}  # 0 is a level of most covariates
    return {
        name: cell
        for name, cell in zip(labels, cells, strict=True)
        if plain(cell) in levels or not (is_missing(cell) or as_float(cell) in codes)
    }


def _repeated_ids(
    samples: Samples, group_of: dict[str, str], journal: Journal
) -> dict[str, str] | None:
    """Subjects by the column of IDs that joins most samples, as a patient's do their specimens."""
    counts = {}
    for field in samples.id_fields:
        with suppress(InputError):  # a column that was not asked for must not stop the run
            counts[field] = len(set(_subjects(samples, group_of, field, Journal()).values()))
    if min(counts.values(), default=len(group_of)) == len(group_of):
        return None
    return _subjects(samples, group_of, min(counts, key=counts.__getitem__), journal)


def _subjects(
    samples: Samples, group_of: dict[str, str], setting: Any, journal: Journal
) -> dict[str, str]:
    field, labels = _field_name(setting), _labels(samples, group_of, setting)
    known = {sample: label for sample, label in labels.items() if not is_missing(label)}
    subject_of = {sample: known.get(sample, f"only {sample}") for sample in group_of}
    sizes = Counter(group_of.values())
    for (group, subject), count in Counter((g, subject_of[s]) for s, g in group_of.items()).items():
        if count == sizes[group] > 1:
            raise InputError(
                f"By {field}, all samples of {group} come from one subject, {subject}. The key "
                "subject takes the field that names each sample's patient, donor or animal."
            )
    alone = [sample for sample in group_of if sample not in known]
    journal.step(
        f"The samples come from {len(set(subject_of.values()))} subjects, going by {field}.",
        f"These name none and count as their own: {listing(alone)}." if alone else "",
    )
    return subject_of


def _filtered(samples: Samples, entry: Entry, journal: Journal) -> list[str]:
    names = samples.names
    for key, keeps in (("keep", True), ("exclude", False)):
        for field, wanted in (entry.get(key) or {}).items():
            if wanted is None:
                continue
            values = samples.values(field)
            present = {value for several in values.values() for value in several}
            named = {v for item in as_list(wanted) for v in _spellings(item, present, field)}
            passes = {name: named.isdisjoint(values.get(name, [])) != keeps for name in names}
            reason = f"{field} is {'not ' * keeps}{' or '.join(sorted(named))}"
            journal.drop("sample", (name for name in names if not passes[name]), reason)
            names = [name for name in names if passes[name]]
    return names


def _spellings(wanted: Any, present: Collection[str], field: str) -> list[str]:
    forms = _SWITCH_WORDS[wanted] if isinstance(wanted, bool) else (plain(wanted),)
    if found := [value for value in present if plain(value) in forms]:
        return found
    raise unknown("value", wanted, sorted(present), f"The field '{field}'")


def _extractor(setting: Any) -> Callable[[str], str]:
    if not isinstance(setting, dict):
        return str
    try:
        pattern = re.compile(setting["pattern"], re.IGNORECASE)
    except re.error as error:
        raise InputError(f"'{setting['pattern']}' is not a regular expression: {error}.") from None

    def extract(value: str) -> str:
        match = pattern.search(value)
        return tidy(" ".join(filter(None, match.groups())) or match[0]) if match else ""

    return extract


def _values(samples: Samples, names: Iterable[str], setting: Any) -> dict[str, str]:
    """The one value, or part of one, that each sample has. Samples with none are absent."""
    field, extract = _field_name(setting), _extractor(setting)
    values, result = samples.values(field), {}
    for name in names:
        found = {plain(part): part for part in map(extract, values.get(name, [])) if part}
        if len(found) > 1:
            raise InputError(
                f"Sample {name} has conflicting values of '{field}': {listing(found.values())}. "
                "Pick one with a pattern, exclude the sample, or settle it in a sample sheet."
            )
        if found:
            result[name] = found.popitem()[1]
    if not result:
        examples = listing((several[0] for several in values.values()), 5)
        raise InputError(f"Every sample left {_lack(setting)}. The field holds: {examples}.")
    return result


def _labels(samples: Samples, names: Iterable[str], setting: Any) -> dict[str, str]:
    values = _values(samples, names, setting)
    spelling = commonest_spellings(values.values())
    return {name: spelling[v] for name, v in values.items() if not is_unlabelled(v)}


def _assign_groups(
    samples: Samples, names: list[str], entry: Entry, journal: Journal
) -> tuple[list[str], dict[str, str]]:
    field = _field_name(entry["group_by"])
    values = _values(samples, names, entry["group_by"])
    spelling = commonest_spellings(values.values())
    if entry.get("groups"):
        group_for = _named_groups(entry["groups"], spelling, field)
    else:
        labels = sorted((value for value in spelling if not is_unlabelled(value)), key=plain)
        group_for = {value: spelling[value] for value in labels}
    groups = list(dict.fromkeys(group_for.values()))
    if len(groups) < 2:
        raise InputError(
            f"Two or more groups are needed, but '{field}' gives only: {listing(groups)}. "
            "Check group_by and groups. A label such as NA is missing unless groups lists it."
        )
    lack = _lack(entry["group_by"])
    for name in names:
        if values.get(name) not in group_for:
            reason = f"{field} is {values[name]}" if name in values else lack
            journal.drop("sample", [name], reason)
    journal.step(f"The groups come from {field}: {_recipe(values, group_for, groups)}.")
    return groups, {name: group_for[v] for name, v in values.items() if v in group_for}


def _recipe(values: dict[str, str], group_for: dict[str, str], groups: list[str]) -> str:
    counts = Counter(values.values())
    parts: dict[str, list[str]] = {group: [] for group in groups}
    for value, group in group_for.items():
        parts[group].append(f"{counts[value]}" + f" as '{value}'" * (value != group))
    return "; ".join(f"{group} ({', '.join(found)})" for group, found in parts.items())


def _named_groups(setting: Any, spelling: dict[str, str], field: str) -> dict[str, str]:
    """The group of each value that the setting names, in the setting's order."""
    named = setting.items() if isinstance(setting, dict) else [(item, item) for item in setting]
    wishes = [(group, as_list(items)) for group, items in named if items is not None]
    typed = {tidy(item) for _, items in wishes for item in items}
    group_for: dict[str, str] = {}
    for group, items in wishes:
        for item in items:
            for value in _spellings(item, spelling, field):
                if value != tidy(item) and value in typed:
                    continue  # AA and Aa stay apart when the config names both
                name = spelling[value] if isinstance(group, bool) and group is item else tidy(group)
                if group_for.setdefault(value, name) != name:
                    raise InputError(f"'{value}' is in two groups: {group_for[value]} and {name}.")
    return group_for
