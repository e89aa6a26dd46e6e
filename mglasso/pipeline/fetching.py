"""The step that brings a data set's public files to the downloads folder."""

import os
from pathlib import Path
from typing import Any

from mglasso.pipeline import receipts
from mglasso.sources.fetching import fetch_inputs


def fetch(*, receipt: Path, source: dict[str, Any], downloads: str) -> None:
    # The mirror is no setting of the rule, since the same files come from anywhere.
    files = fetch_inputs(source, Path(downloads), os.environ.get("MGLASSO_MIRROR") or None)
    receipts.write(receipt, files)
