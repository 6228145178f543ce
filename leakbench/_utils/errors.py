"""The two ways in which leakbench declines to do something."""


class UsageError(ValueError):
    """Bad input. The message names the cause, and the command line exits with 2."""


class Skip(Exception):
    """A combination that cannot work. The message is the reason."""
