"""Measure, avoid and detect target-encoding leakage."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leakbench.api import run
    from leakbench.data.sources import read_table
    from leakbench.encoders.transformer import LeakWarning, TargetEncoder
    from leakbench.errors import UsageError
    from leakbench.leaks.audit import assert_no_leak, audit
    from leakbench.results.compare import compare

__all__ = [
    "LeakWarning",
    "TargetEncoder",
    "UsageError",
    "assert_no_leak",
    "audit",
    "compare",
    "read_table",
    "run",
]

# Each name loads on first use, so that none pays for another's libraries.
_HOMES = {
    "run": "api",
    "audit": "leaks.audit",
    "assert_no_leak": "leaks.audit",
    "read_table": "data.sources",
    "TargetEncoder": "encoders.transformer",
    "LeakWarning": "encoders.transformer",
    "compare": "results.compare",
    "UsageError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'leakbench' has no attribute {name!r}")
    return getattr(import_module(f"leakbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
