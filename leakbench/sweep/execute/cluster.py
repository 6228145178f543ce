"""Workers on a Dask cluster. Data and plug-ins travel with the trials, so no disk is shared."""

import logging
import threading
import uuid
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from leakbench._utils.errors import UsageError
from leakbench.sweep import environment
from leakbench.sweep.cache.dependencies import Digests, digest
from leakbench.sweep.execute.scheduler import Done, Job, WorkerDied
from leakbench.sweep.plugins import Bundle, unpacked
from leakbench.trial.attempt import run_batch

try:
    from distributed import Client, KilledWorker, as_completed
except ImportError as error:
    raise UsageError("--dask needs Dask, which is optional: pip install distributed") from error

_ONE_AT_A_TIME = threading.Lock()  # a trial seeds generators that the whole process shares
_checked_runs: set[str] = set()


class _Needs(NamedTuple):
    """What a worker must have, to give the scores that this machine would."""

    run: str
    signature: dict[str, str]
    files: Digests
    plugins: Bundle


class DaskWorkers:
    shared_cores = 1

    def __init__(self, client: Client, jobs: int | None, needs: _Needs) -> None:
        self._client, self._needs, self.cores = client, needs, jobs or len(client.nthreads())

    def run(self, jobs: Iterator[Job], width: int) -> Generator[Done, None, None]:
        # Wrapped in a function, since Dask would search a job's lists and tuples for tasks.
        calls = (partial(_run_batch, self._needs, job) for job in jobs)
        futures = (self._client.submit(call, key=f"trials-{uuid.uuid4().hex}") for call in calls)
        # Spare jobs hide the network's delay, and keep workers busy that join later.
        running = as_completed(
            islice(futures, 1 if width == 1 else 4 * width), loop=self._client.loop
        )
        try:
            for future in running:
                yield future.result()
                running.update(islice(futures, 1))
        except KilledWorker as error:
            raise WorkerDied from error
        finally:
            self._client.cancel(list(running.futures))


@contextmanager
def connect(
    address: str, jobs: int | None, plugins: Bundle, files: Digests
) -> Iterator[DaskWorkers]:
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        _check_workers(client, address)
        needs = _Needs(uuid.uuid4().hex, environment.signature(), files, plugins)
        yield DaskWorkers(client, jobs, needs)
    except CancelledError as error:
        raise UsageError(f"Lost the Dask scheduler at {address}. Run again to resume.") from error
    finally:
        client.close()


def _check_workers(client: Client, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=60)
    except TimeoutError as error:
        raise UsageError(f"No worker joined the scheduler at {address} in 60 s.") from error

    def theirs() -> dict[str, str]:  # a local function travels by value, so it runs anywhere
        from leakbench.sweep.environment import signature

        return signature()

    for name, answer in client.run(theirs, on_error="return").items():
        if not isinstance(answer, dict):
            raise UsageError(f"The Dask worker {name} cannot run leakbench: {answer}")
        _refuse_differences(f"The Dask worker {name}", answer, environment.signature())


def _refuse_differences(who: str, theirs: dict[str, str], ours: dict[str, str]) -> None:
    differences = [
        f"{name} is {theirs.get(name, 'missing')} there and {ours.get(name, 'missing')} here"
        for name in sorted(theirs.keys() | ours.keys())
        if theirs.get(name) != ours.get(name)
    ]
    if differences:
        raise UsageError(f"{who} has other versions: {'; '.join(differences)}.")


def _run_batch(needs: _Needs, job: Job) -> Done:
    if needs.run not in _checked_runs:
        _refuse_differences(
            "A Dask worker that joined later", environment.signature(), needs.signature
        )
        for path, theirs in needs.files.items():
            if (ours := digest(path)) != theirs:
                how = "lacks" if ours is None else "has another" if theirs else "alone has"
                raise UsageError(f"A Dask worker {how} {path}. Give every machine the same file.")
        _checked_runs.add(needs.run)
    with _ONE_AT_A_TIME, threadpool_limits(1), unpacked(needs.plugins):
        return run_batch(*job)
