"""Documents to log-entropy weighted counts of their most evenly spread terms."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mglasso.errors import InputError, listing
from mglasso.sources.design import Design
from mglasso.sources.formats.assay import Source
from mglasso.sources.formats.plain import name_samples
from mglasso.sources.inputs import Entry, folder_files, local_path
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import as_list, plain, unquoted
from mglasso.sources.reading import open_text
from mglasso.sources.samples import Samples
from mglasso.sources.table_files import is_binary_table

LABEL = "label"
_WORD = re.compile(r"[^\W\d_]+")
_TEXT_TITLES = {"text", "document", "content", "body", "abstract"}
_SPARE_TERMS = 50  # to take the place of any that prove to be duplicates


def read_corpus(path: Path, entry: Entry) -> tuple[Samples, list[str]]:
    """The documents as samples, and their texts."""
    if path.is_dir():
        return _labelled(path, _folder_documents(path))
    if not (entry.get("text_column") or ".csv" in path.name.lower() or is_binary_table(path)):
        return _labelled(path, _line_documents(path))
    source = Source(path, entry, Journal())
    table = source.table
    if entry.get("text_column") is None:
        raise InputError(
            f"Say with text_column which column of {path.name} holds the documents: "
            f"{listing(table.header)}."
        )
    text = table.position(entry["text_column"])
    others = [column for column in range(len(table.header)) if column != text]
    samples = name_samples(table, source.id_column(table), others)
    samples.add_columns(table, others)
    return samples, table.text(text)


def _labelled(path: Path, documents: list[tuple[str, str, str]]) -> tuple[Samples, list[str]]:
    if not documents:
        raise InputError(
            f"{path} holds no documents. A corpus is a file of lines with a label, a tab and a "
            "text, a table with a text_column, or a folder with a subfolder of files per class."
        )
    samples = Samples(path.name, [name for name, _, _ in documents])
    for name, label, _ in documents:
        samples.add(LABEL, name, label)
        samples.add("name", name, name)
    return samples, [text for _, _, text in documents]


def _folder_documents(folder: Path) -> list[tuple[str, str, str]]:
    documents = []
    for path in (path for path in folder_files(folder) if path.parent != folder):
        name = path.relative_to(folder)
        with open_text(path) as text:
            documents.append((name.as_posix(), name.parts[0], text.read()))
    return documents


def is_header(line: str) -> bool:
    return not _TEXT_TITLES.isdisjoint(plain(unquoted(cell)) for cell in line.split("\t")[1:])


def _line_documents(path: Path) -> list[tuple[str, str, str]]:
    with open_text(path) as file:
        lines = [(number, *line.partition("\t")) for number, line in enumerate(file, 1)]
    labels = {plain(unquoted(label)) for _, label, tab, _ in lines if tab}
    if lines and is_header("".join(lines[0][1:])):
        raise InputError(f"{path} starts with a header, so it is a table. Name its text_column.")
    documents: list[tuple[str, str, str]] = []
    for number, label, tab, text in lines:
        if not (label + text).strip() or (label.startswith("#") and not tab and not documents):
            continue
        # An editor that trims lines leaves an empty document its label alone.
        if not tab and plain(unquoted(label)) not in labels:
            raise InputError(
                f"Line {number} of {path} has no tab between a label and its text. Put each "
                "document on one line or, if the file is a table, name its text_column."
            )
        documents.append((f"line {number}", unquoted(label), text))
    return documents


def _tokens(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())


def _stop_words(setting: Any) -> set[str]:
    if setting == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return set(ENGLISH_STOP_WORDS)
    if path := local_path(setting):
        with open_text(path) as text:
            return set(_tokens(text.read()))
    if any(isinstance(word, bool) for word in as_list(setting)):
        raise InputError("Quote yes, no, on and off in stop_words: YAML reads them as booleans.")
    return {token for word in as_list(setting) for token in _tokens(str(word))}


def _stemmer() -> Callable[[str], str]:
    import snowballstemmer

    return cache(snowballstemmer.stemmer("porter").stemWord)


def _count(texts: list[str], entry: Entry) -> tuple[list[str], np.ndarray]:
    """The terms, and three rows that give the document, the term and the count of each use."""
    stop_words = _stop_words(entry.get("stop_words"))
    stem = _stemmer() if entry.get("stem") else str
    terms: dict[str, int] = {}
    uses = array("q")
    for document, text in enumerate(texts):
        counts = Counter(stem(word) or word for word in _tokens(text) if word not in stop_words)
        for term, count in counts.items():
            uses.extend((document, terms.setdefault(term, len(terms)), count))
    if not terms:
        raise InputError("The documents hold no words. Check text_column and stop_words.")
    return list(terms), np.array(uses).reshape(-1, 3).T


def weigh_terms(
    samples: Samples, texts: list[str], design: Design, count: int, entry: Entry, journal: Journal
) -> Measurements:
    """e log(1 + f) for terms in order of falling entropy, enough to leave `count` usable ones."""
    terms, (document, term, uses) = _count(texts, entry)
    share = uses / np.bincount(term, uses)[term]
    weights = 1 + np.bincount(term, share * np.log(share)) / np.log(len(texts))
    ranked = np.lexsort((terms, weights.round(12)))
    group = np.array([design.group_of.get(name) for name in samples.names])
    in_all = np.logical_and.reduce(
        [np.isin(ranked, term[(group == name)[document]]) for name in design.groups]
    )
    # The leading terms stay even if a group lacks them, so that they are reported as constant.
    ranked = np.concatenate(
        [ranked[:count], ranked[count:][in_all[count:]][: count + _SPARE_TERMS]]
    )
    row = np.full(len(terms), -1)
    row[ranked] = np.arange(len(ranked))
    kept = row[term] >= 0
    values = np.zeros((len(ranked), len(texts)))
    values[row[term[kept]], document[kept]] = weights[term[kept]] * np.log1p(uses[kept])
    steps = ", without stop words" * bool(entry.get("stop_words")) + ", as Porter stems" * bool(
        entry.get("stem")
    )
    journal.step(
        f"Words were counted in lower case{steps}. Of {len(terms):,} terms, those of highest "
        f"entropy were taken, as log(1 + count) times their log-entropy weight over all "
        f"{len(texts):,} documents."
    )
    return Measurements(values, [terms[index] for index in ranked], samples.names)
