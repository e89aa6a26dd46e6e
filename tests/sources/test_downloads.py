import gzip
import hashlib
import subprocess
import sys

import pytest
from numpy.testing import assert_allclose

from mglasso.errors import InputError
from mglasso.sources import download, reading, upstream
from mglasso.sources.download import fetch
from mglasso.sources.fetching import fetch_inputs
from mglasso.sources.inputs import download_settings, local_inputs
from mglasso.sources.load import load_dataset
from tests.sources.examples import BY_GENE, family, matrix, platform_table
from tests.sources.servers import bases, reply, serve, serve_upstream

MATRIX = gzip.compress(matrix().encode())
NAME = "GSE1234_series_matrix.txt.gz"
ENTRY = {"geo": "GSE1234", "group_by": "status", "genes": {"kegg": "hsa00001"}}
PATHWAY = "path:hsa00001\thsa:11\nhsa00001\thsa:22\npath:hsa00001\thsa:33\n"


def stall(handler):
    reply(handler, MATRIX[:50], Content_Length=len(MATRIX))
    handler.rfile.read(1)  # until the client hangs up


def cut_with_no_length(handler):
    handler.send_response(200)
    handler.end_headers()
    handler.wfile.write(MATRIX[:200])


# Each fault, its cause in the message, and how many requests are made.
FAULTS = {
    "cut": (lambda h: reply(h, MATRIX[:50], Content_Length=len(MATRIX)), "cut short", 3),
    "cut with no length": (cut_with_no_length, "cut short", 1),
    "cut before packing": (lambda h: reply(h, matrix()[:900].encode()), "cut short", 1),
    "hung up": (lambda h: None, "cut short", 3),
    "stall": (stall, "stalled", 3),
    "silence": (lambda h: h.rfile.read(1), "stalled", 3),
    "429": (lambda h: reply(h, status=429), "HTTP 429", 3),
    "500": (lambda h: reply(h, status=500), "HTTP 500", 3),
    "403": (lambda h: reply(h, status=403), "HTTP 403", 1),
    "page": (lambda h: reply(h, b"<!DOCTYPE html><p>Are you human?"), "a web page", 1),
    "empty": (reply, "empty", 1),
    "oversized": (lambda h: reply(h, Content_Length=10**10), "30 GB of memory", 1),
}


@pytest.fixture
def point_at(monkeypatch):
    def point(server):
        for name, base in bases(server.url).items():
            monkeypatch.setenv(name, base)

    return point


@pytest.fixture
def geo(tmp_path, write, point_at):
    """A server with one series, its annotation and a pathway, in the folder `up`."""
    write(f"up/{NAME}", MATRIX)
    write("up/GPL7.annot.gz", gzip.compress(platform_table().encode()))
    write("up/hsa00001.txt", PATHWAY)
    with serve_upstream(tmp_path / "up") as server:
        point_at(server)
        yield server


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_keeps_nothing_names_its_cause_and_a_rerun_mends_it(
    fault, tmp_path, point_at, monkeypatch
):
    answer, cause, attempts = FAULTS[fault]
    answers = [answer]
    with serve(lambda handler: answers[-1](handler)) as server:
        point_at(server)
        with monkeypatch.context() as patch:
            patch.setattr(download, "TIMEOUTS", (5, 0.1 if cause == "stalled" else 5))
            with pytest.raises(InputError, match=f"(?s)GSE1234.*{cause}"):
                fetch(upstream.series_matrix("GSE1234"), tmp_path / NAME)
        assert list(tmp_path.iterdir()) == []
        assert len(server.requests) == attempts
        answers.append(lambda handler: reply(handler, MATRIX))
        fetch(upstream.series_matrix("GSE1234"), tmp_path / NAME)
    assert (tmp_path / NAME).read_bytes() == MATRIX


def test_a_passing_fault_is_retried_after_the_wait_asked_for(tmp_path, point_at, monkeypatch):
    waits = []
    monkeypatch.setattr(download.time, "sleep", waits.append)
    replies = iter([{"status": 429, "Retry_After": 7}, {"status": 503, "Retry_After": 9999}])
    with serve(lambda handler: reply(handler, **next(replies, {"body": MATRIX}))) as server:
        point_at(server)
        fetch(upstream.series_matrix("GSE1234"), tmp_path / NAME)
    assert list(filter(None, waits)) == [7, download.MAX_WAIT]


@pytest.mark.parametrize("body", [MATRIX, gzip.compress(MATRIX)])
def test_gzip_transfer_encoding_is_accepted(tmp_path, point_at, body):
    with serve(lambda handler: reply(handler, body, Content_Encoding="gzip")) as server:
        point_at(server)
        fetch(upstream.series_matrix("GSE1234"), tmp_path / NAME)
    assert gzip.decompress((tmp_path / NAME).read_bytes()).decode() == matrix()


def test_a_wrong_checksum_moves_on_to_the_next_address(tmp_path):
    digest = hashlib.sha256(b"/right/c.txt").hexdigest()
    with serve(lambda handler: reply(handler, handler.path.encode())) as server:
        wrong, right = f"{server.url}/wrong/c.txt", f"{server.url}/right/c.txt"
        with pytest.raises(InputError, match=f"checksum is .*, not {digest}"):
            fetch_inputs({"corpus": wrong, "sha256": digest}, tmp_path)
        assert list(tmp_path.iterdir()) == []
        [path] = fetch_inputs({"corpus": [wrong, right], "sha256": digest}, tmp_path)
        assert path.read_text() == "/right/c.txt"
        # Without checksums, files of one name must not stand in for each other.
        paths = [fetch_inputs({"corpus": url}, tmp_path)[0] for url in (wrong, right)]
    assert [path.read_text() for path in paths] == ["/wrong/c.txt", "/right/c.txt"]


def test_no_network_names_the_address_and_the_place_and_a_file_put_there_is_used(
    no_network, tmp_path, write
):
    entry = {"geo": "GSE1234"}
    with pytest.raises(InputError, match="no connection") as error:
        fetch_inputs(entry, tmp_path)
    address = f"{no_network}/ftp/geo/series/GSE1nnn/GSE1234/matrix/{NAME}"
    assert f"save {address} as {tmp_path / NAME}" in str(error.value)
    by_hand = [write(NAME, MATRIX), write("GPL7.txt.gz", platform_table(start="^PLATFORM = GPL7"))]
    assert fetch_inputs(entry, tmp_path) == by_hand


def test_a_series_is_fetched_once_with_all_that_it_needs(geo, load):
    dataset = load(**ENTRY)
    assert_allclose(dataset.values, BY_GENE)
    assert dataset.checksums[NAME] == hashlib.sha256(MATRIX).hexdigest()
    assert set(dataset.checksums) == {NAME, "GPL7.annot.gz", "hsa00001.txt"}
    load(**ENTRY)
    assert len(geo.requests) == 3


def test_loading_never_downloads(geo, tmp_path):
    with pytest.raises(InputError, match="missing"):
        load_dataset(ENTRY, tmp_path / "downloads")
    assert geo.requests == []


def test_a_damaged_file_in_the_folder_is_fetched_again(geo, load, write):
    write(f"downloads/{NAME}", MATRIX[:-9])
    assert_allclose(load(**ENTRY).values, BY_GENE)


def test_the_submitters_table_stands_in_for_a_missing_annot(geo, load, write, tmp_path):
    (tmp_path / "up/GPL7.annot.gz").unlink()
    write("up/GPL7.txt.gz", platform_table(start="^PLATFORM = GPL7"))
    assert_allclose(load(**ENTRY).values, BY_GENE)


def test_the_family_file_stands_in_for_a_missing_matrix(geo, load, write, tmp_path):
    (tmp_path / "up" / NAME).unlink()
    write("up/GSE1234_family.soft.gz", gzip.compress(family().encode()))
    assert_allclose(load(**ENTRY).values, BY_GENE)


def test_a_series_with_several_platforms_lists_them(geo, load, write):
    for platform in ("GPL7", "GPL8"):
        write(f"up/GSE5-{platform}_series_matrix.txt.gz", matrix(platform=platform))
    with pytest.raises(InputError, match="platform: GPL7, GPL8"):
        load(geo="GSE5", group_by="status")
    assert_allclose(load(geo="GSE5", platform="GPL7", group_by="status").values, BY_GENE)


def test_a_private_or_missing_accession_is_named(geo, load):
    with pytest.raises(InputError, match=r"GSE999 may be private"):
        load(geo="GSE999")


def test_an_unknown_pathway_is_not_kept_and_fails_before_the_series(geo, load, tmp_path):
    with pytest.raises(InputError, match=r"(?s)hsa99999.*empty.*list/pathway/hsa"):
        load(**ENTRY | {"genes": {"kegg": "hsa99999"}})
    assert len(geo.requests) == 1
    assert list((tmp_path / "downloads").iterdir()) == []


def test_pathways_add_up_and_locus_tags_become_entrez_ids(geo, load, write):
    write("up/eco00001.txt", "path:eco00001\teco:b0001\n")
    write("up/eco00002.txt", "path:eco00002\teco:b0003\n")
    write("up/eco_ncbi-geneid.txt", "eco:b0001\tncbi-geneid:11\neco:b0003\tncbi-geneid:33\n")
    assert load(**ENTRY | {"genes": {"kegg": ["eco00001", "eco00002"]}}).variables == ["AAA", "CCC"]


@pytest.mark.parametrize("is_folder", [True, False])
def test_with_a_mirror_the_source_is_never_asked(geo, load, tmp_path, is_folder):
    mirror = tmp_path / "up" if is_folder else f"{geo.url}/mirror/"
    assert_allclose(load(mirror, **ENTRY).values, BY_GENE)
    with pytest.raises(InputError, match="GSE999"):
        load(mirror, geo="GSE999")
    assert all(path.startswith("/mirror/") for path in geo.requests)


def test_a_mistyped_mirror_is_named_and_a_password_is_not(load, no_network):
    with pytest.raises(InputError, match="mirror nowhere is neither"):
        load("nowhere", **ENTRY)
    with pytest.raises(InputError, match="no connection") as error:
        load(no_network.replace("//", "//user:secret@"), **ENTRY)
    assert "secret" not in str(error.value)


def test_a_files_platform_cannot_steer_an_address(geo, load, write):
    with pytest.raises(InputError, match="not a platform's accession"):
        load(geo=write("m.txt", matrix(platform="../../GPL7")), group_by="status")
    assert geo.requests == []


def test_a_folder_that_cannot_be_written_is_named(geo, write):
    with pytest.raises(InputError, match="Cannot write"):
        fetch_inputs(ENTRY, write("a file", "") / "downloads")


def test_two_jobs_can_fetch_into_one_folder(geo, tmp_path):
    code = f"from mglasso.sources.fetching import fetch_inputs as f; f({ENTRY}, {str(tmp_path)!r})"
    jobs = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [job.wait() for job in jobs] == [0, 0]
    assert_allclose(load_dataset(ENTRY, tmp_path).values, BY_GENE)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: gzip.compress(data) + MATRIX])
def test_content_past_the_limit_is_refused_however_it_is_packed(load, write, monkeypatch, pack):
    monkeypatch.setattr(reading, "MAX_BYTES", 10**6)
    with pytest.raises(InputError, match="GB of memory"):
        load(table=write("big.csv", pack(b"1,2\n" * 10**6)), group_by="a")


def test_planning_knows_the_local_files_and_what_decides_the_downloads(write, tmp_path):
    entry = ENTRY | {"annotation": "map.csv", "genes": {"kegg": "hsa00001", "list": ["TP53"]}}
    assert list(map(str, local_inputs(entry))) == ["map.csv"]
    assert download_settings(entry) == {k: entry[k] for k in ("geo", "annotation")} | {
        "genes": {"kegg": "hsa00001"}
    }
    page = write("docs/a/1.txt", "")
    write("docs/a/.DS_Store", "")
    corpus = {"corpus": str(tmp_path / "docs"), "stop_words": "english"}
    assert (local_inputs(corpus), download_settings(corpus)) == ([page], {})


def test_an_id_is_not_blamed_when_there_is_no_network(no_network, tmp_path):
    with pytest.raises(InputError, match="no connection") as error:
        fetch(upstream.kegg_pathway("hsa05224"), tmp_path / "hsa05224.txt", no_network)
    assert "Check the ID" not in str(error.value)
