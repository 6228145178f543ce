"""What the audit and the check may say."""

import textwrap
from enum import StrEnum


class Word(StrEnum):
    def __repr__(self) -> str:
        return repr(self.value)


class Judgement(Word):
    CLEAN = "clean"
    LEAK = "leak"
    INCONCLUSIVE = "inconclusive"

    @property
    def exit_status(self) -> int:
        return list(Judgement).index(self)


def wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text,
        79,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
