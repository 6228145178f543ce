"""Clocks, and the rows that the suites print."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).parents[2]


class Ratio(NamedTuple):
    work: str
    baseline: str
    ours: float
    theirs: float

    def row(self) -> list[str]:
        times = map(duration, (self.ours, self.theirs))
        return [self.work, self.baseline, *times, f"{self.theirs / self.ours:.3g}x"]


RATIO_HEADER = ["work", "baseline", "leakbench", "baseline's time", "speed-up"]


def alone(work: str, seconds: float) -> list[str]:
    return [work, "", duration(seconds), "", ""]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def side_by_side(*work: Callable[[], object], repeats: int = 3) -> list[float]:
    """Median seconds. The contenders take turns, so that drift in the machine hits all alike."""
    times: list[list[float]] = [[] for _ in work]
    for _ in range(repeats):
        for own, function in zip(times, work, strict=True):
            start = time.perf_counter()
            function()
            own.append(time.perf_counter() - start)
    return [median(own) for own in times]


def module(
    scratch: Path, name: str, *words: object, ok: tuple[int, ...] = (0,)
) -> Callable[[], None]:
    """`python -m name words` as a whole command, start-up included."""

    def run() -> None:
        command = [sys.executable, "-m", name, *map(str, words)]
        done = subprocess.run(command, cwd=scratch, env=environment(scratch), capture_output=True)
        if done.returncode not in ok:
            raise RuntimeError(f"{command} failed: {done.stderr.decode()}")

    return run


def environment(scratch: Path) -> dict[str, str]:
    return os.environ | {"PYTHONPATH": str(ROOT), "LEAKBENCH_CACHE": str(scratch / "cache")}
