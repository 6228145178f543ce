"""The files that a plug-in reads as it runs, such as a lookup table or a module found by name."""

import hashlib
import os
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from leakbench.component import leaves
from leakbench.errors import is_installed
from leakbench.sweep.plugins import BUNDLE_PREFIX
from leakbench.trial import Setting

_SYSTEM = (
    *("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/"),
    sysconfig.get_path("stdlib"),
    str(Path(__file__).parents[1]) + os.sep,
)


def file_digest(path: str) -> str | None:
    """None where there is no such file, which is worth knowing too."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


class Reads:
    """Collected over a worker's life, as a plug-in may keep what it read for an earlier trial."""

    def __init__(self) -> None:
        self._digests: dict[str, str | None] = {}
        self._written: set[str] = set()
        sys.addaudithook(self._audit)

    def so_far(self, setting: Setting) -> dict[str, str | None]:
        # Native code opens files unseen, so those that a parameter names count as read.
        for part in setting.parts.values():
            for _, value in leaves(part.params):
                if isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113 (never raises)
                    self._note(value)
        return dict(self._digests)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | bytes | os.PathLike):
            path, flags = os.fsdecode(arguments[0]), arguments[2]
            if flags & os.O_WRONLY or flags & os.O_TRUNC:
                self._written.add(path)
            else:
                self._note(path)

    def _note(self, path: str) -> None:
        if path.endswith(".pyc"):
            with suppress(ValueError):
                path = source_from_cache(path)
        is_known = path in self._digests or path in self._written
        if not (
            is_known
            or BUNDLE_PREFIX in path
            or path.startswith(_SYSTEM)
            or is_installed(Path(path))
        ):
            self._digests[path] = None  # first, as hashing opens the file again
            self._digests[path] = file_digest(path)


watch = cache(Reads)
"""An audit hook cannot be removed, so a process gets one."""
