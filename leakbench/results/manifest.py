"""A result folder's manifest.json."""

import json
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
            # Format 1 listed its files without their hashes.
            files = dict.fromkeys(manifest["files"]) if version == 1 else dict(manifest["files"])
            return manifest | {"format_version": FORMAT_VERSION, "files": files}
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is damaged, or not from leakbench. Move it away.") from error
    raise UsageError(f"{folder} was written by a newer leakbench. Upgrade to open it.")


def manifest_text(entries: dict[str, Any]) -> str:
    manifest = {"format_version": FORMAT_VERSION, **entries}
    return json.dumps(manifest, indent=1, ensure_ascii=False) + "\n"
