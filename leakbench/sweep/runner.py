"""Spread trials over worker processes, and outlive the trials that kill theirs."""

import os
import re
import warnings
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky.process_executor import BrokenProcessPool

from leakbench.learners import learner_for
from leakbench.sweep import worker
from leakbench.sweep.worker import Outcome, Trial

Batch = list[int]
"""Positions in the list of trials."""

_BATCH_COST = 500_000  # about a tenth of a second
_ROWS_WORTH_THREADS = 20_000  # on fewer, a second thread slows the boosters down


class LocalWorkers:
    """Processes on this machine. Even one job gets its own, so that a crash costs one trial."""

    deaths: tuple[type[BaseException], ...] = (BrokenProcessPool,)
    run_batch = staticmethod(worker.run_batch)

    def __init__(self, jobs: int | None, generation: str) -> None:
        """Workers that an earlier run left idle are reused within the same `generation`."""
        self.cores = min(jobs or cpu_count(), 4 * cpu_count())
        self._arguments = (os.getpid(), generation)

    def parallel(self, width: int) -> Parallel:
        """`width` batches at a time."""
        with parallel_config("loky", inner_max_num_threads=1):
            return Parallel(
                n_jobs=max(width, 2),  # at 1, joblib would run the trials in this process
                pre_dispatch=1 if width == 1 else 2 * width,
                batch_size=1,
                return_as="generator_unordered",
                initializer=worker.start,
                initargs=self._arguments,
            )

    def threads(self, width: int) -> int:
        return self.cores // width


def run_trials(
    trials: Sequence[Trial], workers: Any
) -> Generator[list[tuple[int, Outcome]], None, None]:
    """The outcomes of each batch as it finishes, by position in `trials`."""
    queue = deque(_batches(trials))
    while queue:
        suspects, _ = yield from _drain(trials, queue, workers, min(workers.cores, len(queue)))
        # Any trial under way may have killed the worker. Run each alone to see which.
        for position in (position for batch in suspects for position in batch):
            culprit, death = yield from _drain(trials, deque([[position]]), workers, 1)
            if culprit:
                yield [(position, Outcome(failure=death))]


def _drain(trials: Sequence[Trial], queue: deque[Batch], workers: Any, width: int) -> Any:
    """Yield outcomes until the queue is empty or a worker dies. Return what was cut short."""
    taken: dict[int, Batch] = {}

    def calls() -> Iterator[Any]:
        while queue:
            batch = queue.popleft()
            taken[batch[0]] = batch
            large = _rows(trials[batch[0]]) >= _ROWS_WORTH_THREADS
            threads = workers.threads(width) if large else 1
            yield delayed(workers.run_batch)(batch[0], [trials[i] for i in batch], threads)

    results: Any = None
    try:
        results = workers.parallel(width)(calls())
        for number, outcomes in results:
            yield list(zip(taken.pop(number), outcomes, strict=True))
    except workers.deaths as error:
        codes = re.search(r"exit codes of the workers are \{(.*)\}", str(error))
        return list(taken.values()), f"Its worker died{f': {codes[1]}' if codes else ''}"
    except GeneratorExit:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of unused results
            results.close()
        raise
    return [], ""


def _batches(trials: Sequence[Trial]) -> Iterator[Batch]:
    """The dearest first, so that no core is left with a long fit at the end."""
    costs = [_cost(trial) for trial in trials]
    batch, total = [], 0
    for position in sorted(range(len(trials)), key=lambda i: -costs[i]):
        batch.append(position)
        total += costs[position]
        if total >= _BATCH_COST:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _cost(trial: Trial) -> int:
    cost = max(_rows(trial), 3_000) * learner_for(trial.setting.model).cost
    is_known_to_be_cheap = all(part.is_builtin for part in trial.setting.parts.values())
    return cost if is_known_to_be_cheap else cost + _BATCH_COST


def _rows(trial: Trial) -> int:
    rows = trial.setting.data.params.get("rows") if trial.table is None else len(trial.table)
    return rows if isinstance(rows, int) else 0
