"""Worker processes on this machine, through joblib."""

import os
import re
import signal
import threading
import time
import warnings
from collections.abc import Generator, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from pathlib import Path

from joblib import Parallel, cpu_count, delayed, parallel_config

from leakbench.sweep.execute.scheduler import Done, Job, WorkerDied
from leakbench.trial.attempt import run_batch


class LocalWorkers:
    """Even one job gets a process of its own, so that a crash costs one trial."""

    def __init__(self, jobs: int | None, generation: str) -> None:
        """Workers that an earlier run left idle are reused within the same `generation`."""
        self.cores = self.shared_cores = min(jobs or cpu_count(), 4 * cpu_count())
        self._generation = generation

    def run(self, jobs: Iterator[Job], width: int) -> Generator[Done, None, None]:
        with parallel_config("loky", inner_max_num_threads=1):
            parallel = Parallel(
                n_jobs=max(width, 2),  # at 1, joblib would run the trials in this process
                pre_dispatch=1 if width == 1 else 2 * width,
                batch_size=1,
                return_as="generator_unordered",
                initializer=_start,
                initargs=(os.getpid(), self._generation),
            )
        try:
            results = parallel(delayed(_run_in)(Path.cwd(), job) for job in jobs)
            for done in results:  # noqa: UP028 - `yield from` would close it before the filter is set
                yield done
        except BrokenProcessPool as error:
            codes = re.search(r"exit codes of the workers are \{(.*)\}", str(error))
            raise WorkerDied(f": {codes[1]}" if codes else "") from error
        except GeneratorExit:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of unused results
                results.close()
            raise


def _run_in(folder: Path, job: Job) -> Done:
    os.chdir(folder)  # a reused worker may have started in another
    return run_batch(*job)


def _start(parent: int, generation: str) -> None:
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
