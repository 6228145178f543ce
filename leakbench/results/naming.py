"""How settings are written down: under their override names, and with no absolute path."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from leakbench._utils.introspection import leaves
from leakbench.results.cells import parameter_text
from leakbench.results.runs import Keys
from leakbench.trial import Entry
from leakbench.trial.component import Component, mapped


class Naming:
    def __init__(self, entries: Iterable[Entry]) -> None:
        parts = {part for entry in entries for part in entry.setting.parts.values()}
        texts = {v for part in parts for _, v in leaves(part.params) if isinstance(v, str)}
        paths = {text: Path(text).parts for text in texts if Path(text).is_absolute()}
        # The shortest endings that still tell the files apart.
        depth = 1
        while len({parts[-depth:] for parts in paths.values()}) < len(set(paths.values())):
            depth += 1
        self._short = {text: "/".join(parts[1:][-depth:]) for text, parts in paths.items()}

    def keys(self, entry: Entry) -> Keys:
        keys = {"experiment": entry.experiment}
        for group, part in entry.setting.parts.items():
            keys[group] = part.name
            for key, value in _flattened(self.shortened(part.params), group):
                keys[key] = parameter_text(value)
        return {key: value for key, value in keys.items() if value}

    def config(self, part: Component) -> dict[str, Any]:
        return {"_target_": part.target, **self.shortened(part.params)}

    def shortened(self, value: Any) -> Any:
        if isinstance(value, dict | list):
            return mapped(self.shortened, value)
        return self._short.get(value, value) if isinstance(value, str) else value


def without_folders(word: str) -> str:
    """A word of a command line, with each absolute path cut down to its last part.

    >>> without_folders("--out=/home/ann/results/")
    '--out=results/'
    """
    return re.sub(r"""(^|[=,'"])(?:[A-Za-z]:)?[/\\](?:[^=,'"]*[/\\](?=[^=,'"]))?""", r"\1", word)


def _flattened(params: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in params.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}.{key}")
        else:
            yield f"{prefix}.{key}", value
