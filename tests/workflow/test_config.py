import json
import re

import numpy as np
import pytest
import yaml

from mglasso.dataset import Dataset
from mglasso.errors import InputError
from mglasso.pipeline import plan, resources, tracking
from mglasso.pipeline.config import check_config, check_yaml, entry_schema
from mglasso.pipeline.project import ROOT
from tests.workflow.projects import Project

ENTRY = {"table": "t.csv", "group_by": "g"}


def checked(text):
    """The entry with these lines of YAML added, as the workflow sees it."""
    return check_config({"datasets": {"mine": ENTRY | yaml.safe_load(text)}})["datasets"]["mine"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("groupby: g", ["mine", "'groupby'", "Did you mean 'group_by'?", "covariates"]),
        ("fit: {lamda: 1}", ["mine > fit", "Did you mean 'lam'?", "tuning"]),
        ("genes: {keg: hsa05224}", ["Did you mean 'kegg'?", "most_variable"]),
        ("fit: {tuning: bic}", ["'bic'", "refit_ebic"]),
        ("fit: {lam: 1, c1: 1}", ["mine > fit", "only one"]),
        ("subsampling: {sizes: [50], fractions: [0.5]}", ["sizes or fractions"]),
        ("subsampling: {fractions: [50]}", ["between 0 and 1"]),
        ("subsampling: 100", ["or false"]),
        ("subsampling: {sizes: [4]}", ["at least 8"]),
        ("validate_in: mine", ["another data set"]),
        ("known_weight: 0.5", ["without known_interactions"]),
        ("scan: {top: 2}", ["one of gmt and kegg"]),
        ("{scan: {kegg: hsa}, genes: {first: 5}}", ["remove genes"]),
        ("geo: GSE1", ["exactly one of geo, table, corpus"]),
    ],
    ids=str,
)
def test_a_mistake_is_named_with_what_would_be_right(text, said):
    with pytest.raises(InputError) as error:
        checked(text)
    assert all(words in str(error.value) for words in said), error.value


@pytest.mark.parametrize("name", ["../up", "a/b", "a b", "$(x)", "-x", ".x", "demo", "demo_series"])
def test_a_name_that_would_steer_a_path_or_hide_a_target_is_refused(name):
    with pytest.raises(InputError, match="name"):
        check_config({"datasets": {name: ENTRY}})


def test_yaml_is_read_as_it_was_meant():
    entry = checked("{fit: {tol: 1e-6}, keep: {day: [2020-01-31]}, groups: [1e3, b]}")
    assert entry["fit"] == {"tol": 1e-6}
    assert entry["keep"] == {"day": ["2020-01-31"]}
    assert entry["groups"] == ["1e3", "b"]


def test_true_and_null_mean_the_defaults():
    assert checked("{subsampling: true, differences: null, fit: null}") == checked("{}")
    assert checked("{}")["subsampling"] == {"seed": 0}


def test_a_misspelt_key_stops_the_workflow_before_any_job(tmp_path):
    project = Project.create(tmp_path, {"mine": ENTRY | {"gens": {}}})
    assert "Did you mean 'genes'?" in project.snakemake(succeeds=False)
    assert not project.results.exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("datasets:\n  a: {}\ndatasets:\n  b: {}", "'datasets' twice, on lines 1 and 3"),
        ("datasets:\n  a:\n    groups: {x: P, x: N}", "'x' twice"),
        ("datasets:\n  a:\n    group_by: status: final", "line 3"),
    ],
)
def test_a_slip_in_the_yaml_is_named_with_its_line(tmp_path, text, said):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=said):
        check_yaml(tmp_path / "config.yaml")


def test_the_reference_explains_every_key_of_the_workflow():
    def keys(schema):
        for key, part in schema.get("properties", {}).items():
            yield from (key, *keys(part))
        if isinstance(schema.get("additionalProperties"), dict):
            yield from keys(schema["additionalProperties"])

    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_bytes())
    every = {*keys(schema), *keys(entry_schema())} - {"field", "pattern"}
    reference = (ROOT / "config/README.md").read_text(encoding="utf-8")
    assert [key for key in every if not re.search(rf"`(\w+: )?{key}[`:]", reference)] == []


@pytest.mark.parametrize(("total", "size"), [(2, None), (100, None), (10_001, None), (10, 3)])
def test_batches_hold_each_replication_once(total, size):
    spans = plan.batches(total, size).values()
    assert [r for span in spans for r in range(span["start"], span["stop"])] == list(range(total))


def test_a_download_that_was_replaced_or_deleted_is_noticed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    download, listing = tmp_path / "download", tmp_path / "downloads.json"
    download.write_text("first")
    listing.write_text(json.dumps({str(download): ""}))
    tracking.refresh_downloads(listing)
    written, first = listing.stat().st_mtime_ns, listing.read_text()
    download.touch()
    tracking.refresh_downloads(listing)
    assert listing.stat().st_mtime_ns == written

    download.write_text("replaced")
    tracking.refresh_downloads(listing)
    assert listing.read_text() != first

    download.unlink()
    tracking.refresh_downloads(listing)
    assert not listing.exists()


def test_an_entry_with_the_papers_values_keeps_every_sample():
    assert plan.source_of(checked("paper: p.tsv"))["screen_samples"] is False
    assert "screen_samples" not in plan.source_of(checked("{}"))


def test_requests_grow_with_the_data_and_double_on_a_retry(tmp_path):
    def inputs(variables):
        names = [f"v{i}" for i in range(variables)]
        path = tmp_path / f"{variables}/dataset.npz"
        Dataset(np.zeros((2, variables)), ["a", "b"], names, ["A", "B"], np.arange(2)).save(path)
        return [path]

    small, large = inputs(50), inputs(10_000)
    requests = resources.needs(megabytes=resources.fit_megabytes, minutes=resources.fit_minutes)
    for request in requests.values():
        assert request(None, large, 1) > 5 * request(None, small, 1)
        assert request(None, large, 2) == pytest.approx(2 * request(None, large, 1), abs=1)
    assert requests["mem_mb"](None, large, 1) > 8 * 1600  # eight (L, p, p) arrays
    assert resources.needs(minutes=1e6)["runtime"](None, None, 1) == 24 * 60
