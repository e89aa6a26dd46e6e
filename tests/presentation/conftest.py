"""Pages are opened as a reader opens them: from a file, offline, in Chromium."""

import shutil

import pytest

from mglasso.presentation.layout import arrange
from mglasso.presentation.report import write_report
from tests.presentation.examples import dataset_of

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        yield driver.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def open_page(browser, tmp_path):
    """The test fails if the page logs an error or asks for anything but the test's own files."""
    pages, troubles = [], []

    def open_file(path, screen="desktop"):
        page = browser.new_page(offline=True, **SCREENS[screen])
        page.on("pageerror", troubles.append)
        page.on("console", troubles.append)
        page.on("request", lambda r: r.url.startswith(tmp_path.as_uri()) or troubles.append(r.url))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield open_file
    for page in pages:
        page.close()
    assert troubles == []


@pytest.fixture
def open_report(open_page, tmp_path):
    def write_and_open(network, findings=None, name="study", screen="desktop", **dataset):
        path = tmp_path / "report.html"
        write_report(
            path, name, dataset_of(network, **dataset), network, arrange(network), findings
        )
        return open_page(path, screen)

    return write_and_open
