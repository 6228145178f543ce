"""The ways in which leakbench declines to do something."""


class UsageError(ValueError):
    """Bad input. The message names the cause, and the command line exits with 2."""


class NoSuchColumn(UsageError):
    """A table lacks a column that was named."""


class Skip(Exception):
    """A combination that cannot work. The message is the reason."""
