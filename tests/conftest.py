import os
import shutil
from pathlib import Path

import pytest


def _absent(reason):
    """Skip, except in CI, which provides everything."""
    if os.environ.get("OBLIGOR_NO_SKIP"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of public tapes."""
    if not os.environ.get("OBLIGOR_DATA"):
        _absent("OBLIGOR_DATA does not name the folder of public tapes")
    return Path(os.environ["OBLIGOR_DATA"])


@pytest.fixture(scope="session")
def postgres_url():
    if not os.environ.get("OBLIGOR_POSTGRES"):
        _absent("OBLIGOR_POSTGRES does not give a PostgreSQL connection string")
    return os.environ["OBLIGOR_POSTGRES"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which(os.environ.get("OBLIGOR_BROWSER", "chromium"))
    if program is None:
        _absent("chromium is not on the PATH, and OBLIGOR_BROWSER names no other")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield browser
        browser.close()
