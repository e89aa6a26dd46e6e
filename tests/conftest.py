import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def mirror():
    """The folder of real public files. Tests that need it skip without it."""
    folder = os.environ.get("MGLASSO_MIRROR")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MGLASSO_MIRROR does not name a folder of real files")
    return Path(folder).resolve()
