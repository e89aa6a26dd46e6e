"""Running one step as a job, with a log, and wording the failures that are not bugs."""

import gc
import json
import logging
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from mglasso.errors import InputError

logger = logging.getLogger("mglasso")
FORESEEN = (InputError, OSError, MemoryError)
_FAILED = "mglasso: error in"


def explain(error: BaseException) -> str:
    """One of the `FORESEEN` errors, in words."""
    if isinstance(error, MemoryError):
        return f"Out of memory. Analyse fewer variables, or give the job more memory. {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)


def why_unwritable(folder: Path) -> str | None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        return f"Results cannot be written to {folder}: {error.strerror}."
    return None


def run_job(call: str, log: Path) -> int:
    """Run the step that `calls.step_params` described, and return the exit status."""
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.WARNING)
    logging.basicConfig(format="%(message)s", handlers=[terminal])
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a full disk fails the log too, and is reported below
    logger.setLevel(logging.INFO)
    started = time.perf_counter()
    try:
        logging.root.addHandler(logging.FileHandler(log, "w", encoding="utf-8"))
        logger.info(call)
        _call_step(**json.loads(call))
    except FORESEEN as error:
        logger.error("%s %s:\n%s", _FAILED, log.with_suffix(""), explain(error))
        return 1
    except Exception:
        logger.exception("%s %s:\nThis is a bug. Please report it.", _FAILED, log.with_suffix(""))
        return 1
    logger.info("Finished in %.2f s.", time.perf_counter() - started)
    return 0


def failures(logs: Path, since: float) -> list[str]:
    """What the jobs that failed after a time said, to repeat at the end of a long run."""
    recent = [log for log in sorted(logs.rglob("*.log")) if log.stat().st_mtime >= since]
    parts = [log.read_text(encoding="utf-8", errors="replace").partition(_FAILED) for log in recent]
    return list(dict.fromkeys(marker + cause for _, marker, cause in parts if marker))


def _call_step(step: str, files: dict[str, Any], settings: dict[str, Any]) -> None:
    module, function = step.rsplit(".", 1)
    paths = {
        name: Path(file) if isinstance(file, str) else [Path(part) for part in file]
        for name, file in files.items()
    }
    # Searching the libraries for garbage, as they load and at exit, would take a fifth of a job.
    gc.disable()
    run = getattr(import_module(f"mglasso.pipeline.{module}"), function)
    gc.freeze()
    gc.enable()
    run(**paths, **settings)
    gc.freeze()
