import pytest

from mglasso.sources import download
from mglasso.sources.fetching import fetch_inputs
from mglasso.sources.load import load_dataset


@pytest.fixture(autouse=True)
def no_network(closed_port, monkeypatch):
    """The address of the closed port that takes every request, which is retried at once."""
    monkeypatch.setattr(download, "RETRY_WAITS", (0, 0))
    return closed_port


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
