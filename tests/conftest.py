import textwrap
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
