"""The thing under audit, as one black box from two tables to two outputs."""

import inspect
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

import pandas as pd

from leakbench._utils.errors import UsageError
from leakbench._utils.seeding import global_generators_kept, seed_global_generators
from leakbench._utils.tracebacks import cause_of
from leakbench.leaks.output import Returned, read_output
from leakbench.trial.transformers import fit_and_encode


class SubjectError(UsageError):
    """The subject raised. Its own error is the `__cause__`."""


class Subject:
    def __init__(self, subject: Any) -> None:
        if inspect.isclass(subject) or (not hasattr(subject, "fit") and _takes(subject, 0)):
            with running("created"):
                subject = subject()
        # Only a function is handed the validation rows' labels.
        self.sees_validation_labels = not hasattr(subject, "fit")
        if not self.sees_validation_labels:
            subject = _without_final_estimator(subject)
        elif not _takes(subject, 2):
            raise UsageError(
                "A subject is a transformer, a pipeline, or a function f(train, valid); "
                f"this is a {type(subject).__name__} that is none of them."
            )
        self._subject = subject

    def encode(
        self, train: pd.DataFrame, valid: pd.DataFrame, target: str, seed: int
    ) -> tuple[Returned, Returned]:
        """Both tables hold the target. The subject gets copies, and is itself never fitted."""
        names = None
        with running("run"), global_generators_kept():
            seed_global_generators(seed)  # for a subject that has no seed of its own
            if self.sees_validation_labels:
                returned = self._subject(train.copy(), valid.copy())
            else:
                returned, names = self._transform(train, valid, target)
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise UsageError("The subject must return a pair: (train_features, valid_features).")
        first = read_output(returned[0], train, target, names)
        second = read_output(returned[1], valid, target, names)
        if len(first.names) != len(second.names):
            raise UsageError(
                f"The subject returned {len(first.names)} columns for the training rows, but "
                f"{len(second.names)} for the validation rows."
            )
        return first, second

    def _transform(self, train: pd.DataFrame, valid: pd.DataFrame, target: str) -> tuple[Any, Any]:
        from sklearn.base import clone

        transformer, names = clone(self._subject, safe=False), None
        X, y = train.drop(columns=target), train[target].copy()
        encoded = fit_and_encode(transformer, X, y)
        with suppress(Exception):  # names are a courtesy, which many transformers lack
            names = transformer.get_feature_names_out()
        return (encoded, transformer.transform(valid.drop(columns=target))), names


def _without_final_estimator(subject: Any) -> Any:
    if hasattr(subject, "steps") and hasattr(last := subject.steps[-1][1], "predict"):
        # The last step may be a pipeline with encoders of its own.
        inner = (
            [(subject.steps[-1][0], _without_final_estimator(last))]
            if len(getattr(last, "steps", [])) > 1
            else []
        )
        if len(subject.steps) == 1 and not inner:
            raise UsageError("The pipeline has nothing before its estimator to probe.")
        return type(subject)([*subject.steps[:-1], *inner])
    if not hasattr(subject, "transform"):
        raise UsageError(f"{type(subject).__name__} has no transform method, so nothing to probe.")
    return subject


def _takes(function: Any, count: int) -> bool:
    """Whether it can be called with so many arguments, and, for none, needs exactly that."""
    try:
        signature = inspect.signature(function)
        signature.bind(*range(count))
    except (TypeError, ValueError):
        return False
    return count > 0 or not _takes(function, 2)


@contextmanager
def running(action: str) -> Iterator[None]:
    """Run a user's code, keeping its prints out of the report."""
    try:
        with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
            yield
    except (Exception, SystemExit) as error:
        raise SubjectError(f"The subject could not be {action}: {cause_of(error)}") from error
