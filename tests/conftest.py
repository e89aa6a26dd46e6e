import os
import socket
from pathlib import Path

import pytest
from hypothesis import settings

from tests.sources.servers import bases

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def mirror():
    """The folder of real public files. Tests that need it skip without it."""
    folder = os.environ.get("MGLASSO_MIRROR")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MGLASSO_MIRROR does not name a folder of real files")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def closed_port():
    """Send all requests for public files to a closed loopback port, whose address this is."""
    with socket.socket() as reserved, pytest.MonkeyPatch.context() as patch:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        for name, base in bases(url).items():
            patch.setenv(name, base)
        yield url
