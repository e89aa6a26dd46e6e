import gzip
import hashlib
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from numpy.testing import assert_allclose

from mglasso.errors import InputError
from mglasso.sources import download, fetching, reading
from mglasso.sources.download import RETRY_WAITS, Store, fetch, without_credentials
from mglasso.sources.fetching import fetch_inputs, resolve
from mglasso.sources.inputs import download_settings, folder_files, named_paths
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


def with_no_length(handler, body):
    handler.send_response(200)
    handler.end_headers()
    handler.wfile.write(body)


# Each fault, its cause in the message, and whether it is retried.
FAULTS = {
    "cut": (lambda h: reply(h, MATRIX[:50], Content_Length=len(MATRIX)), "cut short", True),
    "cut with no length": (lambda h: with_no_length(h, MATRIX[:200]), "cut short", True),
    "cut before packing": (lambda h: reply(h, matrix()[:900].encode()), "cut short", True),
    "hung up": (lambda h: None, "cut short", True),
    "stall": (stall, "stalled", True),
    "silence": (lambda h: h.rfile.read(1), "stalled", True),
    "429": (lambda h: reply(h, status=429), "HTTP 429", True),
    "500": (lambda h: reply(h, status=500), "HTTP 500", True),
    "403": (lambda h: reply(h, status=403), "HTTP 403", True),
    "401": (lambda h: reply(h, status=401), "HTTP 401", False),
    "page": (lambda h: reply(h, b"<!DOCTYPE html><p>Are you human?"), "a web page", True),
    "empty": (reply, "empty", True),
    "oversized": (lambda h: reply(h, Content_Length=10**10), "30 GB of memory", False),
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
    answer, cause, retried = FAULTS[fault]
    answers = [answer]
    with serve(lambda handler: answers[-1](handler)) as server:
        point_at(server)
        with monkeypatch.context() as patch:
            patch.setattr(download, "TIMEOUTS", (5, 0.1 if cause == "stalled" else 5))
            with pytest.raises(InputError, match=f"(?s)GSE1234.*{cause}"):
                fetch(fetching.series_matrix("GSE1234"), tmp_path / NAME)
        assert list(tmp_path.iterdir()) == []
        assert len(server.requests) == 1 + retried * len(download.RETRY_WAITS)
        answers.append(lambda handler: reply(handler, MATRIX))
        fetch(fetching.series_matrix("GSE1234"), tmp_path / NAME)
    assert (tmp_path / NAME).read_bytes() == MATRIX


def test_a_passing_fault_is_retried_after_the_wait_asked_for(tmp_path, point_at, monkeypatch):
    waits = []
    monkeypatch.setattr(download.time, "sleep", waits.append)
    replies = iter([{"status": 429, "Retry_After": 7}, {"status": 503, "Retry_After": 9999}])
    with serve(lambda handler: reply(handler, **next(replies, {"body": MATRIX}))) as server:
        point_at(server)
        fetch(fetching.series_matrix("GSE1234"), tmp_path / NAME)
    assert list(filter(None, waits)) == [7, download.MAX_WAIT]


@pytest.mark.parametrize("body", [MATRIX, gzip.compress(MATRIX)])
def test_gzip_transfer_encoding_is_accepted(tmp_path, point_at, body):
    with serve(lambda handler: reply(handler, body, Content_Encoding="gzip")) as server:
        point_at(server)
        fetch(fetching.series_matrix("GSE1234"), tmp_path / NAME)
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


def test_a_series_is_fetched_once_with_all_that_it_needs(geo, load, write):
    columns = "#tax_id\tGeneID\tSymbol\tLocusTag\tSynonyms\tdbXrefs\n"
    write("up/Homo_sapiens.gene_info.gz", f"{columns}9606\t11\tAAA\t-\t-\t-\n")
    dataset = load(**ENTRY)
    assert_allclose(dataset.values, BY_GENE)
    assert dataset.checksums[NAME] == hashlib.sha256(MATRIX).hexdigest()
    assert set(dataset.checksums) == {
        NAME,
        "GPL7.annot.gz",
        "hsa00001.txt",
        "Homo_sapiens.gene_info.gz",
    }
    load(**ENTRY)
    assert len(geo.requests) == 4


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
    assert all(path.startswith("/kegg") for path in geo.requests)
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


def test_what_a_killed_download_left_goes_and_a_live_ones_stays(geo, tmp_path):
    start = f"from mglasso.files import *; scratch = atomic(Path({str(tmp_path / NAME)!r}))"
    subprocess.run([sys.executable, "-c", f"{start}; scratch.__enter__().touch(); os._exit(0)"])
    [abandoned] = tmp_path.glob(".*")
    live = tmp_path / f".{os.getppid()}.partial.{NAME}"
    live.touch()
    fetch_inputs(ENTRY, tmp_path)
    assert (abandoned.exists(), live.exists()) == (False, True)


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
    assert list(map(str, named_paths(entry))) == ["map.csv"]
    assert download_settings(entry) == {k: entry[k] for k in ("geo", "annotation")} | {
        "genes": {"kegg": "hsa00001"}
    }
    page = write("docs/a/1.txt", "")
    write("docs/a/.DS_Store", "")
    corpus = {"corpus": str(tmp_path / "docs"), "stop_words": "english"}
    [folder] = named_paths(corpus)
    assert (folder_files(folder), download_settings(corpus)) == ([page], {})


def test_an_id_is_not_blamed_when_there_is_no_network(no_network, tmp_path):
    with pytest.raises(InputError, match="no connection") as error:
        fetch(fetching.kegg_pathway("hsa05224"), tmp_path / "hsa05224.txt", no_network)
    assert "Check the ID" not in str(error.value)


@pytest.mark.parametrize("fault", [name for name, (_, _, retried) in FAULTS.items() if retried])
def test_a_fault_that_passes_does_not_end_the_download(fault, tmp_path, point_at, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUTS", (5, 0.3))
    answers = iter([FAULTS[fault][0]])
    with serve(lambda handler: next(answers, lambda h: reply(h, MATRIX))(handler)) as server:
        point_at(server)
        fetch(fetching.series_matrix("GSE1234"), tmp_path / NAME)
    assert (tmp_path / NAME).read_bytes() == MATRIX


def test_a_refused_connection_is_tried_again(tmp_path, monkeypatch):
    with socket.socket() as closed, ExitStack() as later:
        closed.bind(("127.0.0.1", 0))
        port, pauses = closed.getsockname()[1], []

        def start_at_the_first_wait(seconds):
            pauses.append(seconds)
            if seconds:
                closed.close()
                later.enter_context(serve(lambda handler: reply(handler, b"a\tb\n"), port))

        monkeypatch.setattr(download, "RETRY_WAITS", (3,))
        monkeypatch.setattr(download.time, "sleep", start_at_the_first_wait)
        [path] = fetch_inputs({"corpus": f"http://127.0.0.1:{port}/c.txt"}, tmp_path)
    assert (path.read_text(), sum(pauses)) == ("a\tb\n", 3)


@pytest.mark.parametrize("study", ["corpus", "series"])
def test_having_no_network_costs_under_ten_seconds(study, no_network, tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr(download, "RETRY_WAITS", RETRY_WAITS)
    monkeypatch.setattr(download.time, "sleep", waits.append)
    entries = {
        "corpus": {"corpus": [f"{no_network}/{folder}/c.txt" for folder in "abc"]},
        "series": ENTRY | {"genes": {"kegg": "hsa00001", "only": ["AAA", "BBB"]}},
    }
    with pytest.raises(InputError, match="no connection"):
        fetch_inputs(entries[study], tmp_path)
    assert 0 < sum(waits) < 10


@pytest.mark.parametrize("cuts", [[6], [4], [8, 4], [None, 4]])
def test_a_cut_corpus_is_never_kept_as_whole(tmp_path, cuts):
    whole, lengths = b"a\tb\nc\td\ne\tf\n", iter(cuts)
    with serve(lambda handler: with_no_length(handler, whole[: next(lengths, None)])) as server:
        [path] = fetch_inputs({"corpus": f"{server.url}/c.txt"}, tmp_path)
    assert path.read_bytes() == whole


def test_a_corpus_that_is_always_cut_is_refused(tmp_path):
    with (
        serve(lambda handler: with_no_length(handler, b"a\tb\nc\t")) as server,
        pytest.raises(InputError, match="cut short"),
    ):
        fetch_inputs({"corpus": f"{server.url}/c.txt"}, tmp_path)
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_the_submitters_table_stands_in_for_a_forbidden_annot(geo, load, write):
    geo.forbidden.append(".annot.gz")
    write("up/GPL7.txt.gz", platform_table(start="^PLATFORM = GPL7"))
    assert "GPL7.txt.gz" in load(**ENTRY).checksums


def test_genes_named_outright_do_without_kegg_which_is_asked_once(geo, load, tmp_path):
    geo.forbidden.append("/kegg")
    entry = ENTRY | {"genes": {"kegg": "hsa00001", "only": ["AAA", "CCC"]}}
    assert load(**entry).variables == ["AAA", "CCC"]
    assert sum(path.startswith("/kegg") for path in geo.requests) == 1
    [note] = resolve(entry, Store(tmp_path / "downloads", offline=True)).notes
    assert "hsa00001 could not be fetched" in note
    with pytest.raises(InputError, match="HTTP 403"):
        load(**ENTRY)


def test_an_organisms_pathways_come_with_their_titles_or_without(geo, write, tmp_path):
    write("up/hsa_pathway_genes.txt", PATHWAY + "path:hsa04137\thsa:22\n")
    entry = {"scan": {"kegg": "hsa"}}
    inputs = resolve(entry, Store(tmp_path / "downloads"))
    assert inputs.scan_sets == {"hsa00001": ["11", "22", "33"], "hsa04137": ["22"]}
    assert "titles" in inputs.notes[0]
    lines = ["path:hsa00001\tA / B", "hsa04137\tMitophagy - animal"]
    write("up/hsa_pathways.txt", "".join(f"{line} - Homo sapiens (human)\n" for line in lines))
    names = list(resolve(entry, Store(tmp_path / "downloads")).scan_sets)
    assert names == ["hsa00001 A / B", "hsa04137 Mitophagy - animal"]
    for code, problem in [("human", "not KEGG's code"), ("zzz", "Check the code")]:
        with pytest.raises(InputError, match=problem):
            fetch_inputs({"scan": {"kegg": code}}, tmp_path)


def test_the_gene_table_comes_from_beside_geo(geo, write, tmp_path):
    table = write("up/Mus_musculus.gene_info.gz", gzip.compress(b"#tax_id\tGeneID\n10090\t1\n"))
    mouse = SimpleNamespace(name="Mus_musculus", folder="Mammalia")
    path = resolve({}, Store(tmp_path / "downloads")).gene_info(mouse)
    assert path.read_bytes() == table.read_bytes()
    assert geo.requests == ["/ftp/gene/DATA/GENE_INFO/Mammalia/Mus_musculus.gene_info.gz"]


@pytest.mark.parametrize("password", ["secret", "s@secret", "s/secret", "s#secret", "[secret", "€"])
def test_no_message_or_file_name_holds_a_password(password, tmp_path, caplog):
    def login(url):
        return {"corpus": f"{url.replace('//', f'//me:{password}@')}/c.txt?token=secret"}

    with serve(lambda handler: reply(handler, status=401)) as server:
        with pytest.raises(InputError) as error:
            fetch_inputs(login(server.url), tmp_path / "d")
        assert without_credentials([login(server.url)]) == [
            {"corpus": f"{server.url}/c.txt?token=***"}
        ]
    names = [path.name for path in tmp_path.rglob("*")]
    shown = " ".join([str(error.value).replace(str(tmp_path), ""), caplog.text, *names])
    assert "secret" not in shown and password not in shown


def test_a_login_is_sent_and_a_new_password_keeps_the_file(tmp_path):
    with serve(lambda handler: reply(handler, handler.headers["Authorization"].encode())) as server:
        urls = [server.url.replace("//", f"//me:{password}@") for password in "ab"]
        first, second = (fetch_inputs({"corpus": f"{url}/c.txt"}, tmp_path) for url in urls)
    assert first == second
    assert first[0].read_text() == "Basic bWU6YQ=="


@pytest.mark.parametrize(
    "plain", ["https://a.test/u@v1/c.txt", "http://a.test:80/u@v1/c?id=2", "me:you@lab", 5, None]
)
def test_what_is_no_credential_stays(plain):
    assert without_credentials(plain) == plain
