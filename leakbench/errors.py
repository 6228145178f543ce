"""The two ways in which leakbench declines to do something, and their wording."""

import sysconfig
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class UsageError(ValueError):
    """Bad input. The message names the cause, and the command line exits with 2."""


class Skip(Exception):
    """A combination that cannot work. The message is the reason."""


def suggest(name: object, valid: Iterable[object]) -> str:
    """The sentence that follows a complaint about an unknown name.

    >>> suggest("kfld", ["kfold", "naive"])
    "Did you mean 'kfold'?"
    """
    options = list(dict.fromkeys(str(option) for option in valid))
    by_lower_case = {option.lower(): option for option in options}
    if nearest := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    more = ", ..." if len(options) > 25 else "."
    return f"Choose from: {', '.join(options[:25])}{more}" if options else ""


def cause_of(error: BaseException) -> str:
    """The error, and the last line of the user's own code that it passed through."""
    package = Path(__file__).parent
    places = [
        f" ({file.name}, line {frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if (file := Path(frame.filename)).is_file()
        and not (
            is_installed(file)
            or file.is_relative_to(package)
            or file.is_relative_to(sysconfig.get_path("stdlib"))
        )
    ]
    return f"{type(error).__name__}: {' '.join(str(error).split())}{''.join(places[-1:])}"


def is_installed(file: Path) -> bool:
    return "site-packages" in file.parts or "dist-packages" in file.parts


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
