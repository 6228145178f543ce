"""A result folder's manifest.json."""

import json
import re
from pathlib import Path
from typing import Any

from leakbench._utils.errors import UsageError

FORMAT_VERSION = 2
MANIFEST = "manifest.json"


def read_manifest(folder: Path) -> dict[str, Any]:
    """In today's format, or empty where the folder has none."""
    path = folder / MANIFEST
    if not path.is_file():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["format_version"]
        if version <= FORMAT_VERSION:
            manifest = _from_format_1(manifest) if version == 1 else manifest
            return manifest | {"format_version": FORMAT_VERSION, "files": dict(manifest["files"])}
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is damaged, or not from leakbench. Move it away.") from error
    raise UsageError(f"{folder} was written by a newer leakbench. Upgrade to open it.")


def manifest_text(entries: dict[str, Any]) -> str:
    manifest = {"format_version": FORMAT_VERSION, **entries}
    return json.dumps(manifest, indent=1, ensure_ascii=False, default=repr) + "\n"


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """It listed its files without their hashes, and two modules have moved since."""
    moved = re.sub(
        r'"leakbench\.(features|models)\.', r'"leakbench.trial.\1.', json.dumps(manifest)
    )
    return json.loads(moved) | {"files": dict.fromkeys(manifest["files"])}
