"""A worker: runs the program once for each line on its standard input, and says when it is done."""

import builtins
import inspect
import linecache
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import sysconfig
import threading
import traceback
import types
import warnings
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from leakbench._utils.tracebacks import is_installed
from leakbench.leaks.audit.programs.guard import Guard
from leakbench.leaks.audit.programs.landlock import confine
from leakbench.leaks.audit.programs.mirror import Mirror

_NOT_THEIRS = (Path(__file__).parents[3], Path(sysconfig.get_path("stdlib")))


class Job(NamedTuple):
    program: Path
    pieces: dict[str, str]
    arguments: list[str]
    data: Path
    rows: int
    folder: Path
    """The user's working folder."""


class Reply(NamedTuple):
    observation: Any
    has_read_data: bool
    error: str


class _Worker:
    def __init__(self, scratch: Path, job: Job) -> None:
        self._scratch, self._job = scratch, job
        is_confined = confine([scratch, *filter(Path.exists, [Path("/dev")])])
        self._guard = Guard(scratch, job.data, may_start_programs=is_confined)
        self._guard.install()  # before any library can keep the plain functions
        from leakbench.leaks.audit.watch import Watch

        self._watch = Watch().__enter__()
        _keep_work_in_sight()

    def run(self) -> Reply:
        from leakbench._utils.seeding import seed_global_generators
        from leakbench.leaks.audit.recorder import Recorder

        mirror, path = self._prepare(), list(sys.path)
        data = mirror.twin(self._job.data)
        sys.path.insert(0, str(mirror.twin(self._job.program.parent)))
        recorder = self._watch.recorder = Recorder(self._locate, self._job.rows)
        self._guard.mirror, self._guard.has_read_data, error = mirror, False, ""
        seed_global_generators(0)
        try:
            with warnings.catch_warnings(action="ignore"):
                self._execute(mirror.twin(self._job.program))
        except BaseException as raised:
            if not isinstance(raised, SystemExit) or raised.code not in (0, None):
                error = self._account_of(raised, mirror)
        self._watch.recorder = self._guard.mirror = None
        # Native code reads unseen, but the file system notes it.
        has_read = self._guard.has_read_data or (data.exists() and data.stat().st_atime > 0)
        sys.path[:] = path
        self._clear(mirror)
        return Reply(recorder.observation, has_read, error)

    def _prepare(self) -> Mirror:
        job, mirror = self._job, Mirror(self._scratch / "root")
        (self._scratch / "data").replace(mirror.own(job.data, keeps_content=False))
        mirror.copy_small_files(job.folder)
        mirror.own(job.program)
        # CatBoost writes there unasked.
        shutil.rmtree(mirror.own(job.folder / "catboost_info"), ignore_errors=True)
        os.utime(mirror.twin(job.data), (0, mirror.twin(job.data).stat().st_mtime))
        os.chdir(mirror.twin(job.folder))
        return mirror

    def _execute(self, program: Path) -> None:
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        sys.argv = [str(program), *self._job.arguments]
        if program.suffix == ".ipynb":
            vars(builtins)["display"] = print
        else:
            main.__file__ = str(program)
        for name, source in self._job.pieces.items():
            label = name if program.suffix == ".ipynb" else str(program)
            linecache.cache[label] = (len(source), None, source.splitlines(True), label)
            exec(compile(source, label, "exec"), vars(main))

    def _is_theirs(self, file: str) -> bool:
        path = Path(file)
        is_local = any(
            map(path.is_relative_to, (self._scratch, self._job.folder, self._job.program.parent))
        )
        is_library = is_installed(path) or any(map(path.is_relative_to, _NOT_THEIRS))
        return file in self._job.pieces or (is_local and not is_library)

    def _locate(self) -> tuple[str, ...]:
        frames = traceback.walk_stack(inspect.currentframe())
        lines = ((frame.f_code.co_filename, line) for frame, line in frames)
        return tuple(f"{Path(f).name}, line {n}" for f, n in lines if self._is_theirs(f)) or ("",)

    def _account_of(self, error: BaseException, mirror: Mirror) -> str:
        """The program's own traceback, without the audit's frames and folder."""
        account = traceback.TracebackException.from_exception(error)
        ours = Path(__file__).parents[1]
        account.stack[:] = [f for f in account.stack if not Path(f.filename).is_relative_to(ours)]
        return "".join(account.format()).replace(str(mirror.root), "").strip()

    def _clear(self, mirror: Mirror) -> None:
        """The next run loads the user's own modules again, and finds none of this run's files."""
        for name, module in list(sys.modules.items()):
            if self._is_theirs(str(getattr(module, "__dict__", {}).get("__file__"))):
                del sys.modules[name]
        sys.path_importer_cache.clear()
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
        os.chdir(self._scratch)
        shutil.rmtree(mirror.root)


def _keep_work_in_sight() -> None:
    """A new interpreter would have neither the watch nor the guard. A fork has the guard."""
    import joblib.parallel

    for name in ("loky", "multiprocessing", "threading"):
        joblib.register_parallel_backend(name, joblib.parallel.SequentialBackend)
    if "fork" in multiprocessing.get_all_start_methods():
        multiprocessing.set_start_method("fork")
        vars(multiprocessing)["set_start_method"] = lambda *args, **keywords: None


def _listen(requests: TextIO, waiting: threading.Semaphore) -> None:
    """The input ends when the audit does, even if that is killed."""
    for _ in requests:
        waiting.release()
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def serve(scratch: Path) -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    worker = _Worker(scratch, Job(*pickle.loads((scratch / "job").read_bytes())))
    waiting = threading.Semaphore(0)
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    while waiting.acquire():
        (scratch / "outcome").write_bytes(pickle.dumps(tuple(worker.run())))
        replies.write("done\n")
