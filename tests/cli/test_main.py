import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("words", "unused"),
    [
        (["--help"], {"numpy", "hydra", "rich"}),
        (["run", "seed=0"], {"pandas", "sklearn", "catboost", "lightgbm"}),
    ],
)
def test_a_command_loads_only_what_it_needs(words, unused):
    command = [sys.executable, "-X", "importtime", "-m", "leakbench", *words]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "argparse" in loaded
    assert not loaded & unused


def test_a_mistyped_command_gets_the_nearest(cli):
    done = cli("reproduse")
    assert (done.status, done.err) == (
        2,
        "error: Unknown command 'reproduse'. Did you mean 'reproduce'?\n",
    )
