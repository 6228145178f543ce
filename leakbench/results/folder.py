"""Write a result folder. Each file appears whole or not at all, and the manifest comes last."""

import json
import os
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from leakbench.errors import UsageError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
RUNS = Path("results", "runs")


def check_writable(folder: Path) -> None:
    """Find out before the fits, not after them."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UsageError(
            f"Cannot write to {folder}: {error.strerror}. Name another folder with --out."
        ) from error


def new_folder(name: str) -> Path:
    """Create a folder that no other run has, even one that ends in the same second."""
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{name}"
    for attempt in count(1):
        folder = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


def write_results(folder: Path, files: Mapping[str, str], manifest: dict[str, Any]) -> None:
    """Replace the result in `folder`. A file that no run wrote is left alone."""
    outdated = set(_own_files(folder)) - set(files)
    manifest = {"format_version": FORMAT_VERSION, **manifest, "files": sorted(files)}
    write_files(folder, {**files, MANIFEST: _json(manifest)})
    for name in outdated:
        (folder / name).unlink(missing_ok=True)


def add_files(folder: Path, files: Mapping[str, str | bytes], **entries: Any) -> None:
    """Add files that derive from a result, so that they go when it is replaced."""
    if manifest := read_manifest(folder):
        manifest["files"] = sorted({*manifest.get("files", []), *files})
        files = {**files, MANIFEST: _json(manifest | entries)}
    write_files(folder, files)


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """All are written aside first, so that a full disk leaves the earlier result whole."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as aside:
        for number, content in enumerate(files.values()):
            with Path(aside, str(number)).open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for number, name in enumerate(files):
            (folder / name).parent.mkdir(exist_ok=True)
            Path(aside, str(number)).replace(folder / name)


def read_manifest(folder: Path) -> dict[str, Any]:
    """Empty where the folder has none."""
    path = folder / MANIFEST
    if not path.is_file():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
        is_newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is damaged, or not from leakbench: {error!r}") from error
    if is_newer:
        raise UsageError(f"{folder} was written by a newer leakbench. Upgrade to open it.")
    return manifest


def _own_files(folder: Path) -> list[str]:
    with suppress(UsageError):
        names = read_manifest(folder).get("files", [])
        return [n for n in names if (folder / n).resolve().is_relative_to(folder.resolve())]
    return []


def _json(manifest: dict[str, Any]) -> str:
    return json.dumps(manifest, indent=1, ensure_ascii=False) + "\n"
