"""Tell a user's own code from libraries, and say where in it an error arose."""

import sysconfig
import traceback
from pathlib import Path


def cause_of(error: BaseException) -> str:
    """The error, and the last line of the user's own code that it passed through."""
    not_theirs = (Path(__file__).parents[1], Path(sysconfig.get_path("stdlib")))
    places = [
        f" ({file.name}, line {frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if (file := Path(frame.filename)).is_file()
        and not (is_installed(file) or any(map(file.is_relative_to, not_theirs)))
    ]
    return f"{type(error).__name__}: {' '.join(str(error).split())}{''.join(places[-1:])}"


def is_installed(file: Path) -> bool:
    return "site-packages" in file.parts or "dist-packages" in file.parts
