"""Bringing one file into the downloads folder: whole and checked, or not at all."""

import gzip
import hashlib
import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import requests
from tqdm import tqdm
from urllib3.exceptions import ReadTimeoutError

from mglasso.errors import InputError
from mglasso.files import atomic
from mglasso.sources.inputs import addresses
from mglasso.sources.reading import check_size, edges, is_gzipped

TIMEOUTS = (5.0, 30.0)  # seconds to connect, and of silence
RETRY_WAITS = (1.0, 4.0)
MAX_WAIT = 30.0


class NotFound(InputError):
    """The source answered that it has no such file, so another may be tried in its place."""


class _Unreachable(InputError):
    """No server answered, so nothing is known of the file."""


class _Transient(InputError):
    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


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
    advice: str = ""

    def check(self, path: Path) -> None:
        head, tail = edges(path)
        if not head.strip():
            raise InputError("it is empty")
        if not re.match(self.starts, head, re.IGNORECASE):
            is_page = head.lstrip().startswith(b"<")
            raise InputError(f"it is {'a web page' if is_page else 'something else'}, not the data")
        if not re.search(self.ends, tail, re.IGNORECASE):
            raise InputError("it is cut short")
        if self.sha256 and (found := checksum(path)) != self.sha256.lower():
            raise InputError(f"its SHA-256 checksum is {found}, not {self.sha256}")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(download: Download, destination: Path, mirror: str | None = None) -> None:
    """Try each address, or only the mirror. The error names every one tried and what went wrong."""
    failures: dict[str, InputError] = {}
    for source in _sources(download, mirror):
        try:
            with atomic(destination) as scratch:
                _bring(source, scratch, download)
                download.check(scratch)
                if destination.suffix == ".gz" and not is_gzipped(scratch):
                    scratch.write_bytes(gzip.compress(scratch.read_bytes(), 6, mtime=0))
            return
        except InputError as error:
            failures[re.sub(r"//[^/]*@", "//", str(source))] = error  # without any password
        except OSError as error:
            raise InputError(f"Cannot write {destination}: {error.strerror}.") from None
    absent = all(isinstance(error, NotFound) for error in failures.values())
    answered = not all(isinstance(error, _Unreachable) for error in failures.values())
    tried = "".join(f"\n  {source}: {error}" for source, error in failures.items())
    raise (NotFound if absent else InputError)(
        f"Could not get {download.name}.{tried}\n{download.advice if answered else ''}"
        f"To supply it by hand, save {download.addresses[0]} as {destination}"
    )


def _sources(download: Download, mirror: str | None) -> list[str | Path]:
    if not mirror:
        return list(download.addresses)
    if addresses(mirror):
        return [f"{mirror.rstrip('/')}/{quote(download.name)}"]
    if not Path(mirror).expanduser().is_dir():
        raise InputError(f"The mirror {mirror} is neither a folder nor an http(s) address.")
    return [Path(mirror).expanduser() / download.name]


def _bring(source: str | Path, scratch: Path, download: Download) -> None:
    if isinstance(source, str):
        for wait in RETRY_WAITS:
            try:
                _request(source, scratch, download)
                return
            except _Transient as fault:
                time.sleep(min(max(wait, fault.wait), MAX_WAIT))
        _request(source, scratch, download)
    elif source.is_file():
        shutil.copyfile(source, scratch)
    else:
        raise NotFound("not in the mirror")


def _request(address: str, scratch: Path, download: Download) -> None:
    time.sleep(download.pause)
    try:
        with requests.get(address, stream=True, timeout=TIMEOUTS) as reply:
            _check_status(reply)
            _save(reply, scratch, download.name)
    except requests.RequestException as error:
        raise _explain(error) from None


def _explain(error: requests.RequestException) -> InputError:
    cause = error.args[0] if error.args else None
    if isinstance(cause, ReadTimeoutError):
        return _Transient(f"the server stalled for {TIMEOUTS[1]:g} s")
    if isinstance(error, requests.exceptions.ChunkedEncodingError) or "aborted" in str(cause):
        return _Transient("the transfer was cut short")
    if isinstance(error, requests.exceptions.SSLError):
        return _Unreachable("no secure connection could be made (a certificate or proxy fault)")
    if isinstance(error, requests.ConnectionError):
        return _Unreachable("no connection could be made (is there a network?)")
    return InputError(f"the request failed ({type(error).__name__})")


def _check_status(reply: requests.Response) -> None:
    status = f"HTTP {reply.status_code} {reply.reason}"
    if reply.status_code in (400, 404, 410):
        raise NotFound(status)
    if reply.status_code == 429 or reply.status_code >= 500:
        wait = reply.headers.get("Retry-After", "")
        raise _Transient(status, float(wait) if wait.isdecimal() else 0)
    if reply.status_code != 200:
        raise InputError(status)


def _save(reply: requests.Response, scratch: Path, name: str) -> None:
    length = reply.headers.get("Content-Length", "")
    total = int(length) if length.isdecimal() else 0
    check_size(name, total)
    progress = tqdm(desc=name, total=total, unit="B", unit_scale=True, delay=1, mininterval=1)
    with progress, scratch.open("wb") as file:
        for block in reply.iter_content(2**16):
            progress.update(file.write(block))
            check_size(name, file.tell())
