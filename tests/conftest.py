import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from dataclasses import dataclass

import pytest

from leakbench.cli.main import main


@dataclass
class Done:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test works in its own folder, with its own cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEAKBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path


@pytest.fixture
def cli(capsys):
    """Run a command line; a single string is split at its spaces."""

    def run(*words):
        words = words[0].split() if len(words) == 1 else [str(word) for word in words]
        status = main(words)
        return Done(status, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def spawn():
    """Start `python -m ...` in a process group of its own, and end it with the test."""
    started = []

    def spawn(module, *words, **options):
        command = [sys.executable, "-m", module, *map(str, words)]
        started.append(subprocess.Popen(command, start_new_session=True, text=True, **options))
        return started[-1]

    yield spawn
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
