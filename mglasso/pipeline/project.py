"""Where the workflow's own files are, and how a new project is laid out from them."""

import hashlib
import shutil
from functools import cache
from pathlib import Path

from mglasso.errors import InputError

PACKAGE = Path(__file__).parents[1]
# A wheel carries the repository's workflow, config, profiles and manual inside the package.
ROOT = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
SNAKEFILE = ROOT / "workflow/Snakefile"

_CODE = (".py", ".html", ".css", ".js")
_EDITABLE = ("config/config.yaml", "profiles/*/*", "resources/*")
_MANUAL = ("config/README.md", "docs/*.md", "docs/images/*")
_HANDOVER = """\
# The rules come from the installed package, so that they always match its code.
from mglasso.pipeline.project import SNAKEFILE

workflow.include(SNAKEFILE, overwrite_default_target=True)
"""


def locate(name: str) -> str:
    """The working directory's own copy of a shipped file, or else the shipped one."""
    return str(ROOT / name) if not Path(name).exists() and (ROOT / name).exists() else name


@cache
def code_checksum(without: str = "") -> str:
    """Changes with the package's code, which its version does not between releases.

    Parameters
    ----------
    without : str, optional
        A subpackage to leave out.
    """
    names = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("[!.]*"))
    code = [n for n in names if n.suffix in _CODE and n.parts[0] not in ("shipped", without)]
    return hashlib.sha256(b"".join((PACKAGE / name).read_bytes() for name in code)).hexdigest()


def create(folder: Path) -> None:
    """Lay out a project. Nothing is written if any of its files exists already."""
    names = [path.relative_to(ROOT) for glob in _EDITABLE + _MANUAL for path in ROOT.glob(glob)]
    taken = [str(name) for name in [Path("Snakefile"), *names] if (folder / name).exists()]
    if taken:
        raise InputError(f"{folder} already holds {', '.join(taken)}. Choose a new folder.")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / name, folder / name)  # not the modes: an install may be read-only
        if name.suffix == ".sh":
            (folder / name).chmod(0o755)
    (folder / "Snakefile").write_text(_HANDOVER)
