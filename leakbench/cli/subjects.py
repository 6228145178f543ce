"""From the audit's command line to the objects that `leakbench.audit` takes."""

import importlib.util
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from leakbench._utils.errors import UsageError
from leakbench._utils.wording import suggest
from leakbench.data.sources import read_table
from leakbench.leaks.subject import running
from leakbench.report.console import say
from leakbench.sweep.plugins import Plugins


@contextmanager
def find_subject(text: str, config_dir: Path | None) -> Iterator[Any]:
    """`file.py:name`, `package.module:name`, or the name of an encoder config."""
    place, colon, name = text.rpartition(":")
    if text.endswith(".py"):
        raise UsageError(f"Name the subject in the file, as in {text}:my_encoder.")
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise UsageError(f"{place} is not there.")
    # A file's neighbours must be importable, as when it is run.
    with Plugins(Path(place).parent if is_file else config_dir) as plugins:
        if not colon:
            yield _from_config(name, config_dir, plugins)
            return
        with running("imported"):
            module = _run_file(Path(place)) if is_file else pkgutil.resolve_name(place)
        if not hasattr(module, name):
            public = (known for known in dir(module) if not known.startswith("_"))
            raise UsageError(f"{place} has no {name!r}. {suggest(name, public)}")
        yield getattr(module, name)


def read_rows(path: str | None, reading: dict[str, Any]) -> dict[str, Any]:
    """`audit`'s X, y and task. The subject may name any column, so none is left out."""
    given = {name: value for name, value in reading.items() if value is not None}
    if path is None and not given:
        return {}
    if path is None or "target" not in given:
        raise UsageError("To audit on your own rows, give both --data FILE and --target COLUMN.")
    table = read_table(path, **given, every_column=True)
    for note in table.notes:
        say(note, stderr=True)
    X, y = table.as_read()
    return {"X": X, "y": y, "task": table.task}


def _run_file(path: Path) -> Any:
    spec: Any = importlib.util.spec_from_file_location(f"audited_{path.stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))  # bytecode may be out of date
    return module


def _from_config(name: str, config_dir: Path | None, plugins: Plugins) -> Any:
    from leakbench.leaks.configs import as_subject
    from leakbench.sweep.plan.catalog import Catalog

    return as_subject(plugins.admit("encoder", Catalog(config_dir).component("encoder", name)))
