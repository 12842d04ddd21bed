import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest


@contextmanager
def _serving(path, token=""):
    command = [sys.executable, "-m", "obligor", "serve", path, "--port", "0"]
    environment = os.environ | {"OBLIGOR_TOKEN": token}
    log = []
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield client, log
        finally:
            server.terminate()
            log.append(server.stdout.read())


@pytest.fixture(scope="session")
def serving():
    """Run the real service in a process of its own on loopback. Its log is there once it ends."""
    return _serving
