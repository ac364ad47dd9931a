import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

import skald
from support import SOURCE, Orchestrator, Programs, StandIn, eventually


@pytest.fixture
def folder():
    """Not pytest's, whose path may be too long for a socket."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as path:
        yield Path(path)


@pytest.fixture
def programs(folder):
    with Programs() as running:
        yield running


@pytest.fixture
def orchestrator(programs, folder):
    return Orchestrator(programs, folder)


@pytest.fixture
def client(orchestrator):
    with skald.Client(orchestrator.endpoint) as connected:
        yield connected


@pytest.fixture
def stand_in(folder):
    with StandIn(folder) as listening:
        yield listening


@pytest.fixture(scope="session")
def postgres_url():
    with tempfile.TemporaryDirectory(dir="/tmp") as path:
        url = f"postgresql://postgres@/postgres?host={path}"

        def answers():
            with suppress(psycopg.OperationalError), psycopg.connect(url):
                return True

        with subprocess.Popen([SOURCE / "tests/support/run-postgres", path]) as server:
            try:
                eventually(answers)
                yield url
            finally:
                server.send_signal(signal.SIGQUIT)
