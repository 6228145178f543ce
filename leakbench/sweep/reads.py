"""The files that a trial depends on: those that a parameter names, and those a plug-in looks at."""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from leakbench.component import leaves
from leakbench.errors import is_installed
from leakbench.sweep.plugins import BUNDLE_PREFIX
from leakbench.trial import Setting

Digests = dict[str, str | None]
_SYSTEM = (
    *("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/"),
    sysconfig.get_path("stdlib"),
    str(Path(__file__).parents[1]) + os.sep,
)


def file_digest(path: str) -> str | None:
    """Of a file's content, or a folder's names. None where there is neither, which counts too."""
    with suppress(OSError, ValueError):
        if Path(path).is_dir():
            names = sorted({entry.name for entry in Path(path).iterdir()} - {"__pycache__"})
            return hashlib.sha256(repr(names).encode()).hexdigest()
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def named_files(setting: Setting) -> Digests:
    """Native code opens files unseen, so any that a library's parameter names counts as read."""
    parts = (part for part in setting.parts.values() if not part.is_builtin)
    texts = (value for part in parts for _, value in leaves(part.params) if isinstance(value, str))
    return {text: digest for text in texts if text and (digest := file_digest(text))}


class Reads:
    """Collected over a worker's life, as a plug-in may keep what it read for an earlier trial."""

    def __init__(self) -> None:
        self._digests: Digests = {}
        self._written: set[str] = set()
        sys.addaudithook(self._audit)
        # Asking whether a file exists raises no audit event.
        os.stat = self._noting_absence(os.stat)

    def so_far(self, named: Digests) -> Digests:
        """Less the plug-in's own output, such as a log."""
        unread = {path: digest for path, digest in named.items() if path not in self._written}
        return unread | self._digests

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir", "sqlite3.connect"):
            return
        if not isinstance(arguments[0] or ".", str | bytes | os.PathLike):
            return
        path = os.fsdecode(arguments[0] or ".")
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC):
            self._written.add(path)
        elif event != "os.listdir" or not self._is_import_root(path):  # every import lists those
            self._note(path)

    def _noting_absence(self, stat: Callable[..., Any]) -> Callable[..., Any]:
        def noting(path: Any, **options: Any) -> Any:
            try:
                return stat(path, **options)
            except FileNotFoundError:
                if isinstance(path, str | os.PathLike) and "dir_fd" not in options:
                    self._note(os.fsdecode(path))
                raise

        return noting

    def _is_import_root(self, path: str) -> bool:
        return path in sys.path or path == "."

    def _note(self, path: str) -> None:
        if path.endswith(".pyc"):
            with suppress(ValueError):
                path = source_from_cache(path)
        is_known = path in self._digests or path in self._written or BUNDLE_PREFIX in path
        if not (is_known or path.startswith(_SYSTEM) or is_installed(Path(path))):
            self._digests[path] = None  # first, as hashing looks at the file again
            self._digests[path] = file_digest(path)


watch = cache(Reads)
"""An audit hook cannot be removed, so a process gets one."""
