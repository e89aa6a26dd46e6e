"""Bringing files into the downloads folder: whole and checked, or not at all."""

import glob
import gzip
import hashlib
import re
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from mglasso.errors import InputError
from mglasso.files import atomic
from mglasso.sources.inputs import addresses
from mglasso.sources.reading import TooLarge, check_size, edges, is_gzipped

# Every job imports this module and few download, so the network's libraries load on first use.
if TYPE_CHECKING:
    import requests

TIMEOUTS = (4.0, 30.0)  # seconds to connect, and of silence
RETRY_WAITS = (1.0, 2.0, 4.0)  # their sum is how long it takes to fail with no network
MAX_WAIT = 30.0

# A password may hold an unescaped / or @, so whatever follows a colon and is no port is one.
_LOGIN = re.compile(r"(?<=://)(?:[^/:@\n]*:(?!\d+/).*|[^/\n]*)@")
_TOKEN = re.compile(
    r"(?i)([?&][\w-]*(?:auth|key|pass(?:word)?|secret|sig(?:nature)?|token)=)[^&#]*"
)


def without_credentials(value: Any) -> Any:
    """A copy that is safe to show or save, whose addresses hold no login and no token.

    Parameters
    ----------
    value : object
        An address, or settings that hold some in lists and mappings at any depth.
    """
    if isinstance(value, Mapping):
        return {key: without_credentials(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_credentials(item) for item in value]
    if isinstance(value, str) and "://" in value:
        return _TOKEN.sub(r"\1***", _LOGIN.sub("", value))
    return value


def address_digest(address: str) -> str:
    """A short name for an address that does not depend on who logs in to it."""
    return hashlib.sha256(_LOGIN.sub("", address).encode()).hexdigest()[:12]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class NotFound(InputError):
    """The source answered that it has no such file, so another may be tried in its place."""


class Forbidden(InputError):
    """The source kept answering 403, which at NCBI can also mean that there is no such file."""


class _Fault(Exception):
    """What went wrong at one address, and whether it may pass."""

    def __init__(
        self, cause: str, *, passing: bool = True, status: int | None = 200, wait: float = 0
    ) -> None:
        super().__init__(cause)
        self.passing, self.status, self.wait = passing, status, wait  # no status: no answer


@dataclass(frozen=True)
class Download:
    """A file's upstream name, its addresses in order, and what its content must be like."""

    name: str
    addresses: tuple[str, ...]
    starts: bytes = rb"(?!\s*<(!doctype|html))"  # regular expressions, in either letter case
    ends: bytes = b""
    sha256: str | None = None
    subfolder: str = ""
    pause: float = 0  # before each request, for services that limit their rate
    retry_403: bool = True
    advice: str = ""

    def defect(self, path: Path) -> str | None:
        """Why the file is not the one wanted. Only one that is too large raises an error."""
        try:
            head, tail = edges(path)
        except TooLarge:
            raise
        except InputError:
            return "it is cut short or damaged"
        if not head.strip():
            return "it is empty"
        if not re.match(self.starts, head, re.IGNORECASE):
            is_page = head.lstrip().startswith(b"<")
            return f"it is {'a web page' if is_page else 'something else'}, not the data"
        if not re.search(self.ends, tail, re.IGNORECASE):
            return "it is cut short"
        if self.sha256 and (found := checksum(path)) != self.sha256.lower():
            return f"its SHA-256 checksum is {found}, not {self.sha256}"
        return None


@dataclass
class Store:
    """The downloads folder. Unless it is `offline`, what it lacks is fetched."""

    folder: Path
    mirror: str | None = None
    offline: bool = False
    used: list[Path] = field(default_factory=list)

    def held(self, *choices: Download) -> Path | None:
        """The first of the choices that is here and whole."""
        for download in choices:
            path = self._path(download)
            if path.is_file() and not download.defect(path):
                return self._use(path)
        return None

    def get(self, *choices: Download) -> Path:
        """The first of the choices that is here, or else the first that the source gives."""
        if path := self.held(*choices):
            return path
        if self.offline:
            path = self._path(choices[0])
            raise NotFound(f"{path} is missing or damaged. Download the data set's inputs again.")
        refusals = []
        for download in choices:
            try:
                fetch(download, self._path(download), self.mirror)
            except (NotFound, Forbidden) as refusal:
                refusals.append(refusal)
            else:
                return self._use(self._path(download))
        absent = all(isinstance(refusal, NotFound) for refusal in refusals)
        raise (NotFound if absent else Forbidden)("\n".join(map(str, refusals)))

    def _path(self, download: Download) -> Path:
        return self.folder / download.subfolder / download.name

    def _use(self, path: Path) -> Path:
        if path not in self.used:
            self.used.append(path)
        return path


def fetch(download: Download, destination: Path, mirror: str | None = None) -> None:
    """Try each address, or only the mirror, then back off and try those again that may recover.

    Parameters
    ----------
    download : Download
    destination : Path
        It is written only once the content has passed its checks.
    mirror : str, optional
        A folder or base address that holds the file under its upstream name.
    """
    import tenacity

    faults: dict[str | Path, _Fault] = {}

    def try_sources() -> bool:
        for source in _sources(download, mirror):
            if source not in faults or faults[source].passing:
                try:
                    _bring(source, destination, download)
                except _Fault as fault:
                    faults[source] = fault
                else:
                    return True
        return False

    def wait_asked_for(_: tenacity.RetryCallState) -> float:
        return min(max(fault.wait for fault in faults.values()), MAX_WAIT)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(
            lambda done: not done and any(fault.passing for fault in faults.values())
        ),
        wait=tenacity.wait_combine(
            tenacity.wait_chain(*map(tenacity.wait_fixed, RETRY_WAITS)),
            wait_asked_for,  # type: ignore[arg-type]
        ),
        stop=tenacity.stop_after_attempt(len(RETRY_WAITS) + 1),
    )
    with suppress(tenacity.RetryError):
        if retrying(try_sources):
            return
    raise _failure(download, destination, faults)


def _failure(download: Download, destination: Path, faults: dict[str | Path, _Fault]) -> InputError:
    statuses = {fault.status for fault in faults.values()}
    kind = NotFound if statuses <= {400, 404, 410} else Forbidden if 403 in statuses else InputError
    tried = (f"\n  {without_credentials(source)}: {fault}" for source, fault in faults.items())
    return kind(
        f"Could not get {download.name}.{''.join(tried)}\n"
        f"{download.advice if statuses & {200, 400, 404} else ''}"
        f"To supply it by hand, save {without_credentials(download.addresses[0])} as {destination}"
    )


def _sources(download: Download, mirror: str | None) -> list[str | Path]:
    if not mirror:
        return list(download.addresses)
    if addresses(mirror):
        return [f"{mirror.rstrip('/')}/{quote(download.name)}"]
    if not Path(mirror).expanduser().is_dir():
        shown = without_credentials(mirror)
        raise InputError(f"The mirror {shown} is neither a folder nor an http(s) address.")
    return [Path(mirror).expanduser() / download.name]


def _bring(source: str | Path, destination: Path, download: Download) -> None:
    if isinstance(source, Path) and not source.is_file():
        raise _Fault("not in the mirror", passing=False, status=404)
    try:
        _remove_abandoned(destination)
        with atomic(destination) as scratch:
            if isinstance(source, Path):
                shutil.copyfile(source, scratch)
            has_length = isinstance(source, Path) or _request(source, scratch, download)
            if defect := download.defect(scratch):
                raise _Fault(defect, passing=isinstance(source, str))
            if not (has_length or download.sha256 or is_gzipped(scratch)):
                _confirm_whole(str(source), scratch, download)
            if destination.suffix == ".gz" and not is_gzipped(scratch):
                scratch.write_bytes(gzip.compress(scratch.read_bytes(), 6, mtime=0))
    except OSError as error:
        raise InputError(f"Cannot write {destination}: {error.strerror}.") from None


def _remove_abandoned(destination: Path) -> None:
    """Delete the scratch files of `atomic` that killed downloads of this file left."""
    import psutil

    for scratch in destination.parent.glob(f".*.partial.{glob.escape(destination.name)}"):
        owner = scratch.name.split(".")[1]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            scratch.unlink(missing_ok=True)


def _confirm_whole(address: str, scratch: Path, download: Download) -> None:
    """A reply with no length ends just as a cut one does, so it must end a line and come twice."""
    first, (_, tail) = checksum(scratch), edges(scratch)
    if tail.endswith((b"\n", b"\r")) or b"\0" in tail:  # a binary file has no lines
        _request(address, scratch, download)
        if checksum(scratch) == first:
            return
    raise _Fault("it seems cut short, and neither a length nor a checksum says otherwise")


def _request(address: str, scratch: Path, download: Download) -> bool:
    """Save the reply, and return whether the server marked where it ends."""
    import requests
    from urllib3.exceptions import LocationValueError

    time.sleep(download.pause)
    try:
        with requests.get(address, stream=True, timeout=TIMEOUTS) as reply:
            _check_status(reply, download)
            _save(reply, scratch, download.name)
            return "Content-Length" in reply.headers or reply.raw.chunked
    except (requests.RequestException, LocationValueError, UnicodeError) as error:
        raise _explain(error) from None  # the library's own words may quote a password


def _explain(error: Exception) -> _Fault:
    import requests
    from urllib3.exceptions import ReadTimeoutError

    cause = error.args[0] if error.args else None
    if isinstance(cause, ReadTimeoutError):
        return _Fault(f"the server stalled for {TIMEOUTS[1]:g} s")
    if isinstance(error, requests.exceptions.ChunkedEncodingError) or "aborted" in str(cause):
        return _Fault("the transfer was cut short")
    if isinstance(error, requests.exceptions.SSLError):
        problem = "no secure connection could be made (a certificate or proxy fault)"
        return _Fault(problem, passing=False, status=None)
    if isinstance(error, requests.ConnectionError):
        # A busy server refuses at once. Silence is a firewall, which more waiting will not open.
        silent = isinstance(error, requests.ConnectTimeout)
        problem = "no connection could be made (is there a network?)"
        return _Fault(problem, passing=not silent, status=None)
    return _Fault(f"the request failed ({type(error).__name__})", passing=False, status=None)


def _check_status(reply: "requests.Response", download: Download) -> None:
    if (status := reply.status_code) != 200:
        wait = reply.headers.get("Retry-After", "")
        raise _Fault(
            f"HTTP {status} {reply.reason}",
            passing=status in (408, 429) or status >= 500 or (status == 403 and download.retry_403),
            status=status,
            wait=float(wait) if wait.isdecimal() else 0,
        )


def _save(reply: "requests.Response", scratch: Path, name: str) -> None:
    from tqdm import tqdm

    length = reply.headers.get("Content-Length", "")
    total = int(length) if length.isdecimal() else 0
    check_size(name, total)
    progress = tqdm(desc=name, total=total, unit="B", unit_scale=True, delay=1, mininterval=1)
    with progress, scratch.open("wb") as file:
        for block in reply.iter_content(2**16):
            progress.update(file.write(block))
            check_size(name, file.tell())
