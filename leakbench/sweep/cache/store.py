"""Finished trials, in SQLite. It is disposable: whatever goes wrong with it costs only fits."""

import hashlib
import json
import os
import sqlite3
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path

from leakbench.trial import Outcome

_T = TypeVar("_T")
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
_KEYS_A_QUERY = 900  # older SQLite takes 999 parameters


def location() -> Path:
    folder = os.environ.get("LEAKBENCH_CACHE") or user_cache_path("leakbench")
    return Path(folder).expanduser() / "trials.sqlite"


class Cache:
    def __init__(self) -> None:
        self.path = location()
        self._connection: sqlite3.Connection | None = None
        self._usable = True

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Outcome]:
        """The entries that are there and intact."""

        def select(database: sqlite3.Connection) -> list[Any]:
            rows: list[Any] = []
            for start in range(0, len(keys), _KEYS_A_QUERY):
                some = keys[start : start + _KEYS_A_QUERY]
                marks = ",".join("?" * len(some))
                rows += database.execute(f"SELECT * FROM trials WHERE key IN ({marks})", some)
            return rows

        found = {}
        for key, value, checksum in self._attempt(select) or []:
            if isinstance(value, bytes) and checksum == _checksum(key, value):
                scores, seconds = json.loads(value)
                found[key] = Outcome(scores, seconds, cached=True)
        return found

    def put(self, entries: Iterable[tuple[bytes, Outcome]]) -> None:
        values = [(key, json.dumps([o.scores, o.seconds]).encode()) for key, o in entries]
        rows = [(key, value, _checksum(key, value)) for key, value in values]
        insert = "INSERT OR REPLACE INTO trials VALUES (?, ?, ?)"
        self._attempt(lambda database: database.executemany(insert, rows))

    def size(self) -> tuple[int, int]:
        """Trials, and bytes."""
        if not self.path.exists():
            return 0, 0
        count = self._attempt(lambda db: db.execute("SELECT count(*) FROM trials").fetchone()[0])
        return count or 0, self.path.stat().st_size

    def clear(self) -> None:
        self.close()
        for ending in ("", "-journal"):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _attempt(self, work: Callable[[sqlite3.Connection], _T], again: bool = True) -> _T | None:
        if not self._usable:
            return None
        try:
            with self._open() as database:
                return work(database)
        except (sqlite3.Error, OSError) as error:
            kind = getattr(error, "sqlite_errorname", "")
            self.close()
            if again and kind.startswith(_DAMAGE):
                print(f"The cache was damaged ({error}), and starts anew.", file=sys.stderr)
                with suppress(OSError):
                    self.clear()
            if again:  # another run may have replaced the file
                return self._attempt(work, again=False)
            print(f"Going on without the cache at {self.path}: {error}.", file=sys.stderr)
            self._usable = False
            return None

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self.path, timeout=30)
            # A killed process still loses nothing, and the checksums catch a power cut's harm.
            self._connection.execute("PRAGMA synchronous = OFF")
            self._connection.execute(
                "CREATE TABLE IF NOT EXISTS trials (key BLOB PRIMARY KEY, value, checksum) "
                "WITHOUT ROWID"
            )
        return self._connection


def _checksum(key: bytes, value: bytes) -> bytes:
    return hashlib.blake2b(key + value, digest_size=8).digest()
