"""Workers on a Dask cluster. Data and plug-ins travel with the trials, so no disk is shared."""

import logging
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from joblib import Parallel
from threadpoolctl import threadpool_limits

from leakbench.errors import UsageError
from leakbench.sweep import environment, worker
from leakbench.sweep.dependencies import Digests, digest
from leakbench.sweep.plugins import Bundle, Plugins, unpacked
from leakbench.sweep.worker import Outcome, Trial

try:
    from distributed import Client, KilledWorker
    from joblib._dask import DaskDistributedBackend
except ImportError as error:
    raise UsageError("--dask needs Dask, which is optional: pip install distributed") from error

_ONE_AT_A_TIME = threading.Lock()  # a trial seeds generators that the whole process shares
_checked_runs: set[str] = set()


class _Expected(NamedTuple):
    """What a worker must have, to give the scores that this machine would."""

    run: str
    signature: dict[str, str]
    files: Digests


class _Backend(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs  # never 1, at which joblib would run the trials in this process

    def submit(self, func: Any, callback: Any = None) -> Any:
        # joblib never hears of a task that the scheduler gave up on, and would wait for ever.
        future = super().submit(func, callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        return future


class DaskWorkers:
    deaths: tuple[type[BaseException], ...] = (KilledWorker,)

    def __init__(self, client: Client, jobs: int | None, plugins: Plugins, files: Digests) -> None:
        self._client = client
        self.cores = jobs or len(client.nthreads())
        expected = _Expected(uuid.uuid4().hex, environment.signature(), files)
        self.run_batch = partial(_run_batch, expected, plugins.bundle())

    def parallel(self, width: int) -> Parallel:
        return Parallel(
            n_jobs=max(width, 2),
            backend=_Backend(client=self._client),
            # Spare tasks hide the network's delay, and keep workers busy that join later.
            pre_dispatch=1 if width == 1 else 4 * width,
            batch_size=1,
            return_as="generator_unordered",
        )

    def threads(self, width: int) -> int:
        return 1


@contextmanager
def connect(
    address: str, jobs: int | None, plugins: Plugins, files: Digests
) -> Iterator[DaskWorkers]:
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        _check_workers(client, address)
        yield DaskWorkers(client, jobs, plugins, files)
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


def _check_this_worker(expected: _Expected) -> None:
    _refuse_differences(
        "A Dask worker that joined later", environment.signature(), expected.signature
    )
    for path, theirs in expected.files.items():
        if (ours := digest(path)) != theirs:
            how = "lacks" if ours is None else "has another" if theirs else "alone has"
            raise UsageError(f"A Dask worker {how} {path}. Give every machine the same file.")


def _run_batch(
    expected: _Expected, bundle: Bundle, number: int, trials: list[Trial], threads: int
) -> tuple[int, list[Outcome]]:
    if expected.run not in _checked_runs:
        _check_this_worker(expected)
        _checked_runs.add(expected.run)
    with _ONE_AT_A_TIME, threadpool_limits(1), unpacked(bundle):
        return worker.run_batch(number, trials, threads)
