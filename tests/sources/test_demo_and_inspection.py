from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
import yaml

from mglasso.sources.demo import write_demo_inputs
from mglasso.sources.inspection import describe
from tests.sources.examples import STATUS, frame, matrix

SCHEMA = Path(__file__).parents[2] / "workflow/schemas/source.schema.yaml"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    write_demo_inputs(folder := tmp_path_factory.mktemp("demo"))
    return folder


def pasted_entry(text):
    [entry] = yaml.safe_load(text[text.rindex("datasets:") :])["datasets"].values()
    jsonschema.validate(entry, yaml.safe_load(SCHEMA.read_text()))
    return entry


def assert_follows(dataset, truth):
    edges = pd.read_csv(truth, sep="\t")
    assert dataset.generated and set(dataset.variables) == set(edges.source)
    pairs = tuple([dataset.variables.index(v) for v in edges[end]] for end in ("source", "target"))
    for group, block in zip(dataset.groups, dataset.blocks(), strict=True):
        precision = np.linalg.inv(np.cov(block.T))
        scale = np.sqrt(np.diag(precision))
        errors = (-precision / np.outer(scale, scale))[pairs] - edges[
            f"partial_correlation_{group}"
        ]
        assert np.sqrt(np.mean(errors**2)) < 1.5 / np.sqrt(len(block))


def test_the_demos_inputs_follow_their_true_networks_and_say_that_they_are_generated(load, demo):
    series = load(
        geo=demo / "generated_series_matrix.txt.gz",
        annotation=demo / "generated.annot.gz",
        group_by="condition",
        genes={"gmt": demo / "generated.gmt", "sets": "pathway"},
    )
    assert_follows(series, demo / "generated_series_edges.tsv")
    corpus = load(corpus=demo / "generated_corpus.txt", terms=20)
    assert_follows(corpus, demo / "generated_corpus_edges.tsv")


def test_the_demos_real_table_is_not_called_generated(load, demo):
    dataset = load(table=demo / "breast_cancer.tsv", group_by="diagnosis")
    assert (list(dataset.sample_sizes), len(dataset.variables)) == ([357, 212], 30)
    assert not dataset.generated


def test_a_series_shows_its_characteristics_and_an_entry_that_loads(load, write, tmp_path):
    rows = [["sex: F"] * 10 + ["sex: M"] * 10, [f"a: b: {status} #1" for status in STATUS]]
    text = describe(str(write("m.txt", matrix(rows))), tmp_path)
    assert "20 samples on GPL7" in text and "sex (20 samples, 2 values)\n      10  F" in text
    assert load(**pasted_entry(text), annotation=False).groups == ["b: tumour #1", "b: normal #1"]


def test_each_platform_of_a_series_is_described(write, tmp_path):
    for platform in ("GPL7", "GPL8"):
        write(f"up/GSE5-{platform}_series_matrix.txt.gz", matrix(platform=platform))
    text = describe("gse5", tmp_path / "downloads", tmp_path / "up")
    assert "on GPL7" in text and pasted_entry(text)["platform"] == "GPL8"


def test_tables_and_corpora_are_described(load, write, demo, tmp_path):
    frame().to_excel(tmp_path / "t.xlsx")
    table = write("t.csv", frame(status=[1, 0] * 10).to_csv(sep=";", decimal=","))
    for path in (table, tmp_path / "t.xlsx", demo / "generated_corpus.txt"):
        assert len(load(**pasted_entry(describe(str(path), tmp_path))).groups) == 2


def test_with_nothing_to_group_by_it_says_what_to_try_and_prints_no_control_codes(write, tmp_path):
    text = describe(str(write("m.txt", matrix([["organ: \x1b[2Jliver"] * 20]))), tmp_path)
    assert "No field gives two groups" in text and "\x1b" not in text


@pytest.mark.parametrize(("name", "delimiter"), [("t.csv", ","), ("t.tsv", "\t")])
def test_a_table_of_documents_is_offered_as_a_corpus(write, tmp_path, name, delimiter):
    table = frame()[["status"]].assign(text="a document of some seven words here")
    entry = pasted_entry(
        describe(str(write(name, table.to_csv(sep=delimiter, index=False))), tmp_path)
    )
    assert (entry["text_column"], entry["group_by"]) == ("text", "status") and "corpus" in entry
