"""What runs inside a worker process."""

import os
import signal
import threading
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from leakbench.data.dataset import Dataset
from leakbench.errors import Skip, cause_of
from leakbench.trial import Scores, Setting, draw, run_trial


class Trial(NamedTuple):
    setting: Setting
    seed: int
    table: Dataset | None
    """Data that no seed changes. It is read once, and travels with the trial."""


@dataclass(frozen=True, slots=True)
class Outcome:
    scores: Scores = field(default_factory=dict)
    seconds: float = 0.0
    failure: str = ""
    skip: str = ""
    cached: bool = False


def run_batch(number: int, trials: list[Trial], threads: int) -> tuple[int, list[Outcome]]:
    with warnings.catch_warnings(action="ignore"):  # thousands of fits would each repeat them
        return number, [_attempt(trial, threads) for trial in trials]


def _attempt(trial: Trial, threads: int) -> Outcome:
    setting, seed, table = trial
    try:
        setting.encoder.load(), setting.model.load()  # importing is no part of a trial's time
        start = time.perf_counter()
        data = draw(setting.data, seed) if table is None else table
        scores = run_trial(setting, data, seed, threads)
    except Skip as reason:
        return Outcome(skip=str(reason))
    except BaseException as error:  # even sys.exit() ends only this trial
        return Outcome(failure=cause_of(error))
    return Outcome(scores, time.perf_counter() - start)


def start(parent: int, generation: str) -> None:
    """Set up a local worker. joblib reuses workers for as long as these arguments stay the same."""
    os.dup2(2, 1)  # standard output is for the tables
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """After `kill -9`, nobody else is left to stop this worker."""
    import psutil  # on Windows, os.getppid() stays the same when the parent dies

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    os._exit(1)
