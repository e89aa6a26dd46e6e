from math import log

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mglasso.errors import InputError
from tests.sources.examples import changes, tabbed

WORDS = ["the", "run", "running", "café", "graph", "graphs"]
RNG = np.random.default_rng(0)
LABELS = ["a"] * 10 + ["b"] * 10 + ["c"] * 2
TEXTS = ["", *(" ".join(RNG.choice(WORDS, 20, p=np.arange(6, 0, -1) / 21)) for _ in LABELS[1:])]
LINES = tabbed(zip(LABELS, TEXTS, strict=True))


def log_entropy(term):
    counts = [text.split().count(term) for text in TEXTS]
    shares = [count / sum(counts) for count in counts if count]
    weight = 1 + sum(share * log(share) for share in shares) / log(len(TEXTS))
    return weight, [weight * log(1 + count) for count in counts[:20]]


def assert_weighted(dataset):
    terms = sorted(WORDS, key=log_entropy)[:4]
    assert dataset.variables == terms
    assert_allclose(dataset.values.T, [log_entropy(term)[1] for term in terms])


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        LINES.replace("\t\n", "\n"),
        LINES.replace("the ", "The, 12 ").replace("é", "e\u0301"),
    ],
)
def test_lines_are_weighted_over_all_documents_and_ranked_by_entropy(load, write, text):
    assert_weighted(load(corpus=write("c.txt", text), groups=["a", "b"], terms=4))


def test_a_table_or_a_folder_gives_the_same(load, write, tmp_path):
    entry = {"groups": ["a", "b"], "terms": 4}
    table = pd.DataFrame({"body": [text.replace(" ", ",\n", 1) for text in TEXTS], "kind": LABELS})
    path = write("c.csv", table.to_csv(index=False))
    assert_weighted(load(corpus=path, text_column="body", group_by="kind", **entry))
    for index, (label, text) in enumerate(zip(LABELS, TEXTS, strict=True)):
        write(f"docs/{label}/{index:02}.txt", text)
    write("docs/a/.DS_Store", b"\xff")
    before = load(corpus=tmp_path / "docs", **entry)
    assert_weighted(before)
    write("docs/c/21.txt", "changed")
    assert load(corpus=tmp_path / "docs", **entry).checksums != before.checksums


def test_stop_words_and_stems(load, write):
    entry = {"corpus": write("c.txt", LINES), "groups": ["a", "b"], "stem": True}
    for stop_words in ("english", ["The"], write("stop.txt", "the\n")):
        assert set(load(stop_words=stop_words, **entry).variables) == {"run", "café", "graph"}


def test_a_term_that_one_group_lacks_gives_way_to_the_next(load, write):
    text = LINES.replace("a\t", "a\tonly ").replace("b\t", "b\trare rare rare ", 1)
    path = write("c.txt", text.replace("a\t", "a\trare ", 1))
    dataset = load(corpus=path, groups=["a", "b"], terms=7)
    assert set(dataset.variables) == {*WORDS, "rare"}
    assert changes(dataset)["only"].startswith("constant")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.txt", "", "no documents"),
        ("c.txt", LINES.replace("b\t", "b ", 1), "Line 11 .* no tab"),
        ("c.txt", LINES, r"c \(2\).*groups: \[a, b\]"),
        ("c.tsv", "label\ttext\n" + LINES, "text_column"),
        ("c.csv", "label,body\na,words\n", "text_column .*: label, body"),
        ("c.txt", "a\t1\nb\t2\n" * 8, "no words"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_names_its_cause(load, write, name, text, cause):
    with pytest.raises(InputError, match=cause):
        load(corpus=write(name, text))
