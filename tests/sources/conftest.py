import socket

import pytest

from mglasso.sources import download
from mglasso.sources.fetching import fetch_inputs
from mglasso.sources.load import load_dataset
from tests.sources.servers import bases


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    """Send GEO's and KEGG's requests to a closed loopback port, whose address this is."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        for name, base in bases(url).items():
            monkeypatch.setenv(name, base)
        monkeypatch.setattr(download, "RETRY_WAITS", (0, 0))
        yield url


@pytest.fixture
def load(tmp_path):
    """Fetch and load the entry made of the keyword arguments."""

    def fetch_and_load(mirror=None, **entry):
        fetch_inputs(entry, tmp_path / "downloads", mirror)
        return load_dataset(entry, tmp_path / "downloads")

    return fetch_and_load


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def load_table(load, write):
    def load_text(text, **entry):
        text = text if isinstance(text, str | bytes) else text.to_csv(index=False)
        return load(**{"table": write("t.csv", text), "group_by": "status"} | entry)

    return load_text
