"""Worker processes that each run the program on files with other labels."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

import joblib
import numpy as np

from leakbench._utils.arrays import Ints
from leakbench._utils.errors import UsageError
from leakbench.leaks.audit.cases import Case
from leakbench.leaks.audit.observation import Observation
from leakbench.leaks.audit.programs.child import Job, Reply
from leakbench.leaks.audit.programs.relabel import Writer

_MOST_WORKERS = 8
_SERVE = (
    "import sys, pathlib; sys.path.append(sys.argv[1]); "
    "from leakbench.leaks.audit.programs.child import serve; serve(pathlib.Path(sys.argv[2]))"
)


class _Process:
    def __init__(self, scratch: Path, job: Job, threads: int) -> None:
        self._scratch, self._name = scratch, job.program.name
        (scratch / "tmp").mkdir(parents=True)
        (scratch / "job").write_bytes(pickle.dumps(tuple(job)))
        settings = dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(scratch / "tmp"))
        settings |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))
        settings |= {"MPLBACKEND": "Agg", "OMP_WAIT_POLICY": "passive", "PYTHONHASHSEED": "0"}
        with (scratch / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-B",
                    "-P",
                    "-c",
                    _SERVE,
                    str(Path(__file__).parents[4]),
                    str(scratch),
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | settings,
                text=True,
                bufsize=1,
                start_new_session=True,
            )

    def run(self, content: bytes, timeout: float) -> Reply:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        (self._scratch / "data").write_bytes(content)
        timer, start = threading.Timer(timeout, self.kill), time.monotonic()
        timer.start()
        try:
            with suppress(BrokenPipeError):
                requests.write("run\n")
            is_done = bool(replies.readline())
        finally:
            timer.cancel()
        if is_done:
            outcome = Reply(*pickle.loads((self._scratch / "outcome").read_bytes()))
            is_exit = outcome.error.rpartition("\n")[2].startswith("SystemExit")
            return (
                outcome._replace(error=f"{outcome.error}\n{self._last_words()}")
                if is_exit
                else outcome
            )
        if time.monotonic() - start >= timeout:
            raise UsageError(
                f"{self._name} ran for over {timeout:g} s. Raise --timeout, or use fewer rows."
            )
        raise UsageError(
            f"{self._name} died with status {self._process.wait()}.\n{self._last_words()}"
        )

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            pass

    def _last_words(self) -> str:
        return "\n".join((self._scratch / "log").read_text("utf-8", "replace").splitlines()[-5:])


class ProgramRunner:
    """`rows` holds the file's row for each row of a case."""

    def __init__(
        self,
        job: Job,
        write: Writer,
        rows: Ints,
        timeout: float,
        progress: Callable[[int, int], None],
    ) -> None:
        self._job, self._write, self._rows = job, write, rows
        self._timeout, self._progress = timeout, progress
        self.workers = min(joblib.cpu_count(), _MOST_WORKERS)
        self.has_read_data, self.done, self._asked = True, 0, 0
        self._writing, self._idle = threading.Lock(), queue.SimpleQueue[_Process]()
        self._processes: list[_Process] = []

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory(prefix="leakbench-audit-")
        self._threads = ThreadPoolExecutor(self.workers)
        for number in range(self.workers):
            scratch = Path(self._folder.name).resolve() / str(number)
            self._processes.append(_Process(scratch, self._job, joblib.cpu_count() // self.workers))
            self._idle.put(self._processes[-1])
        return self

    def __exit__(self, *error: object) -> None:
        for process in self._processes:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.close()
        self._folder.cleanup()

    def run(self, case: Case, draws: Sequence[Ints], seeds: Sequence[int]) -> list[Observation]:
        """Every run gets the same seed, so that an unseeded split is the same in each."""
        self._asked += len(draws)
        return list(self._threads.map(self._observe, draws))

    def _observe(self, draw: Ints) -> Observation:
        whole = np.arange(self._job.rows)
        whole[self._rows] = self._rows[draw]
        with self._writing:
            content = self._write(whole)
        process = self._idle.get()
        try:
            outcome = process.run(content, self._timeout)
        finally:
            self._idle.put(process)
        with self._writing:
            self.done += 1
            self._progress(self.done, self._asked)
        is_real = np.array_equal(draw, np.arange(len(draw)))
        if outcome.error and is_real:
            raise UsageError(f"{self._job.program.name} failed:\n{outcome.error}")
        if outcome.error and not outcome.observation.scores:
            raise UsageError(
                f"{self._job.program.name} runs on your labels, but fails on random ones. Let the "
                f"step below cope with labels that nothing predicts.\n{outcome.error}"
            )
        outcome.observation.error = outcome.error
        self.has_read_data &= outcome.has_read_data
        return self._in_the_case(outcome.observation)

    def _in_the_case(self, seen: Observation) -> Observation:
        """An index counts the file's rows, or those that are left once the unlabelled have gone."""
        if len(self._rows) == self._job.rows:
            return seen
        place = np.full(self._job.rows + 1, -1)
        place[self._rows] = np.arange(len(self._rows))

        def both(guesses: tuple[Ints, ...]) -> tuple[Ints, ...]:
            return (*(place[guess.clip(0, self._job.rows)] for guess in guesses), *guesses)

        seen.stages = {k: replace(s, guesses=both(s.guesses)) for k, s in seen.stages.items()}
        seen.scores = {k: s._replace(guesses=both(s.guesses)) for k, s in seen.scores.items()}
        return seen
