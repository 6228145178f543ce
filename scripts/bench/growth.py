"""Time and peak memory of every command and public call, at a usual size and at ten times it."""

import shlex
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars
import psutil

import leakbench
from scripts.bench.inputs import mixed_table
from scripts.bench.timing import duration, environment, side_by_side

HEADER = ["work", "usual size", "ten times", "time grows", "memory grows"]
Cost = tuple[float, float]
"""Seconds, and peak bytes."""

SHAPES: dict[str, tuple[int, dict[str, Any]]] = {
    "10 columns": (100_000, {}),
    "200 columns": (10_000, {"levels": [500] * 200}),
    "long non-ASCII names": (100_000, {"levels": [10_000] * 2, "prefix": "東京都千代田区-" * 12}),
    "all levels unique": (100_000, {"levels": [10**6] * 2}),
    "one giant level": (100_000, {"levels": [1] * 2}),
    "50 classes": (20_000, {"levels": [1000] * 2, "classes": 50}),
}


def command(scratch: Path, *words: object) -> Cost:
    """Memory is that of the largest process, sampled twenty times a second."""
    start, peak = time.perf_counter(), 0
    quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    python = [sys.executable, *(words if words[0] == "-c" else ("-m", "leakbench", *words))]
    process = psutil.Popen(list(map(str, python)), cwd=scratch, env=environment(scratch), **quiet)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, *(p.memory_info().rss for p in (process, *process.children())))
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{words} exited with {process.returncode}")
    return time.perf_counter() - start, peak


def call(work: Callable[[], object]) -> Cost:
    """Memory is what Python and NumPy allocate during the call."""
    (seconds,) = side_by_side(work)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def row(work: str, size: int, cost: Callable[[int], Cost]) -> list[str]:
    small, large = cost(size), cost(10 * size)
    growth = (f"{after / before:.1f}x" for before, after in zip(small, large, strict=True))
    return [work.format(f"{size:,}"), _cell(small), _cell(large), *growth]


def _cell(cost: Cost) -> str:
    return f"{duration(cost[0])}, {cost[1] / 1e6:,.0f} MB"


def _encoder(method: str, shape: dict[str, Any], rows: int) -> Cost:
    X = mixed_table(rows, **shape)
    y, encoder = X.pop("y"), leakbench.TargetEncoder()
    if method == "fit_transform":
        return call(partial(encoder.fit_transform, X, y))
    encoder.fit_transform(X, y)
    return call(partial(encoder.transform, X))


def _on_polars(rows: int) -> Cost:
    X = polars.from_pandas(mixed_table(rows))
    return call(partial(leakbench.TargetEncoder().fit_transform, X.drop("y"), X["y"]))


def _commands(scratch: Path) -> Iterator[tuple[str, int, Callable[[int], list[str]]]]:
    """The work, its usual size, and its command line for a size."""

    def on_file(words: str, shape: dict[str, Any], rows: int) -> list[str]:
        mixed_table(rows, **shape).to_csv(scratch / "table.csv", index=False)
        return shlex.split(words)

    def sized(words: str) -> Callable[[int], list[str]]:
        return lambda n: words.format(n=n).split()

    read = """-c 'import leakbench; leakbench.read_table("table.csv", "y")'"""
    for name in ("10 columns", "200 columns", "long non-ASCII names"):
        yield (
            f"`read_table`, {{}} rows, {name}",
            SHAPES[name][0],
            partial(on_file, read, SHAPES[name][1]),
        )
    for noun, sweep, size in (
        ("parameter values", "encoder.m=range(0,{n}) seed=0", 1_000),
        ("seeds", "data.rows=200 seed=range(0,{n})", 10_000),
    ):
        # Each size has its own data, so that the larger run finds nothing cached.
        sweep += " data.cardinality={n}"
        yield f"`run`, {{}} {noun}", size, sized(f"run {sweep} --out {{n}}")
        yield "the same, cached", size, sized(f"run {sweep} --out {{n}}")
        yield "`compare` of that", size, sized("compare {n} {n}")
        yield "`report` of that", size, sized("report {n}")
    fit = "run data=signal data.rows={n} encoder=native model=catboost model.iterations=100 seed=0"
    for jobs in ("--jobs 1", "--jobs 2"):
        yield (
            f"`run`, one CatBoost fit, {{}} rows, `{jobs}`",
            100_000,
            sized(f"{fit} --no-cache {jobs}"),
        )
    rank, audit = "rank table.csv --target y seed=0,1", "audit auto --data table.csv --target y"
    yield "`rank`, {} rows by 10, two splits", 30_000, partial(on_file, rank, {})
    yield "`audit auto`, {} rows by 10", 30_000, partial(on_file, audit, {})
    for name in ("10 columns", "200 columns", "long non-ASCII names", "50 classes"):
        rows, shape = SHAPES[name]
        yield (
            f"`check`, {{}} rows, {name}",
            rows,
            partial(on_file, "check table.csv --target y", shape),
        )


def _whole_command(scratch: Path, words: Callable[[int], list[str]], size: int) -> Cost:
    return command(scratch, *words(size))


def measure(scratch: Path) -> Iterator[list[str]]:
    for method in ("fit_transform", "transform"):
        for name, (rows, shape) in SHAPES.items():
            yield row(f"`{method}`, {{}} rows, {name}", rows, partial(_encoder, method, shape))
    yield row("`fit_transform`, {} rows, 10 columns of Polars", 100_000, _on_polars)
    for work, size, words in _commands(scratch):
        yield row(work, size, partial(_whole_command, scratch, words))
    for name in ("list", "cache"):
        yield [f"`{name}`", _cell(command(scratch, name)), "", "", ""]
