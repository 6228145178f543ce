"""Turn the calls that the watch sees into an observation.

Rows and labels are aligned where they reach a model and where they reach a metric, so whatever
merged, sorted or resampled them on the way needs no tracking.
"""

import re
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leakbench._utils.arrays import Array, Floats, Ints
from leakbench.leaks.audit.observation import (
    Observation,
    Score,
    Stage,
    as_grid,
    named_columns,
    row_hashes,
)

_ALWAYS_KEPT, _MOST_KEPT = 10, 30  # of the distinct fits that one line of code makes


class Invocation(NamedTuple):
    """An estimator's `fit` or `predict` that is under way."""

    estimator: Any
    X: Any
    y: Any = None


class _Trained(NamedTuple):
    model: Any
    """Held, so that no later model takes its id."""
    hashes: Floats
    labels: bytes


@dataclass
class _Prediction:
    outermost: Invocation
    innermost: Invocation
    output: Array

    @cached_property
    def hashes(self) -> Floats:
        return row_hashes(as_grid(self.outermost.X))


class Recorder:
    def __init__(self, locate: Callable[[], tuple[str, ...]], rows: int) -> None:
        """`locate` gives the lines of the user's code that are running, the innermost first."""
        self.observation = Observation()
        self._locate, self._rows = locate, rows
        self._trained: dict[int, _Trained] = {}
        self._probed: dict[int, Any] = {}
        self._names: dict[int, Any] = {}
        self._predictions: deque[_Prediction] = deque(maxlen=30)
        self._calls: Counter[object] = Counter()
        self._seen_fits: set[object] = set()
        self._rows_of_labels: dict[bytes, list[Ints]] = {}
        self._originals: dict[bytes, Ints] = {}
        self._made_up: Floats = np.empty(0)
        self._held_out: dict[int, Array] = {}
        """The labels that a split last set aside, by their number."""
        self._passed_on: set[int] = set()

    def remember(self, call: Invocation) -> None:
        """What a model was trained on, to tell its training scores from the others."""
        hashes = row_hashes(as_grid(call.X))
        self._trained[id(call.estimator)] = _Trained(call.estimator, hashes, _pattern(call.y))

    def fit(self, call: Invocation, outer: list[Invocation]) -> None:
        """`outer` holds the fits of the pipelines and searches around it."""
        grid, y = as_grid(call.X), _labels(call.y)
        names = self._names[id(call.estimator)] = _names_from(outer, call.estimator)
        self._probed[id(call.estimator)] = call.estimator
        hashes, stack = row_hashes(grid), self._locate()
        steps = [getattr(each.estimator, "steps", [])[:-1] for each in outer]
        kind = (stack, grid.shape[1], re.sub(r"0x\w+", "", repr(steps)))
        self._calls.update([stack, kind])
        count, content = self._calls[stack], (stack, hashes.tobytes())
        is_wanted = count <= _ALWAYS_KEPT or self._calls[kind] == 1 or not count % 5
        if not is_wanted or content in self._seen_fits:
            return
        self._seen_fits.add(content)
        self._calls["kept", stack] += 1
        if self._calls["kept", stack] > _MOST_KEPT:
            if self._calls[kind] == 1:
                self.observation.doubts.add(
                    f"Over {_MOST_KEPT} different tables reach the fit at {stack[0]}, and only so "
                    "many were probed. Audit the encoders one by one."
                )
            return
        stage = Stage(
            stack[0], named_columns(grid, y, names), y, None, True, self._guesses(call, outer)
        )
        real = self._originals.get(_pattern(y), ~np.isin(hashes, self._made_up))
        stage = self.marked(stage).take(real)
        self.observation.stages[f"fit {count} at {stack}"] = stage

    def split(self, labels: Any, rows: Ints, is_held_out: bool = False) -> None:
        """Arrays have no index, but these labels will be known again."""
        self._rows_of_labels.setdefault(_pattern(labels), []).append(rows)
        if is_held_out:
            self._held_out[len(rows)] = _labels(labels)

    def selected(self, selector: Any, output: Any) -> None:
        """That a column was chosen is no leak, where the selector's input has been probed."""
        if id(selector) in self._probed:
            self._passed_on.update(map(_order_of, named_columns(as_grid(output), None).values()))

    def resampled(self, call: Invocation, X: Any, y: Any, sources: Ints | None) -> None:
        """A resampler's input has been probed, and the rows that it adds tell their class."""
        self.selected(call.estimator, X)
        before, after = row_hashes(as_grid(call.X)), row_hashes(as_grid(X))
        if sources is None:
            is_real = np.isin(after, before)
            self._made_up = np.append(self._made_up, after[~is_real])
            self._originals[_pattern(y)] = np.flatnonzero(is_real)
        else:
            self._originals[_pattern(y)] = np.sort(np.unique(sources, return_index=True)[1])
            for guess in self._guesses(call, []):
                self.split(y, guess[sources])

    def predicted(self, outermost: Invocation, innermost: Invocation, output: Any) -> None:
        self._predictions.append(
            prediction := _Prediction(outermost, innermost, np.asarray(output))
        )
        model, place = outermost.estimator, self._locate()[0]
        kinds = " ".join(kind.__name__ for kind in type(model).__mro__)
        if not self._trained and re.search("Classifier|Regressor|Booster|CatBoost|Pipeline", kinds):
            self.observation.doubts.add(
                f"The model that predicts at {place} was fitted before the audit, and may know the "
                "real labels. Move its file away, so that it is fitted again."
            )
        # A score may be worked out by hand, where no metric can be watched.
        y = self._held_out.get(len(prediction.output))
        if y is not None and not self._is_of_training_rows(prediction, y):
            self.held_out(y, prediction.output, is_reported=False)

    def score(self, labels: Any, scores: Any) -> None:
        """A metric's arguments. Those of a score on the training rows are passed over."""
        y, prediction, stack = _labels(labels), np.asarray(scores), self._locate()
        if len(y) != len(prediction):
            return
        source = self._source_of(prediction)
        if source and self._is_of_training_rows(source, y):
            self.observation.training_scores.add(stack[0])
            return
        # Predictions that were pieced together count once some were made for other rows.
        if not source and all(self._is_of_training_rows(p, None) for p in self._predictions):
            return
        guesses = self._guesses(Invocation(None, source and source.outermost.X, labels), [])
        count = self.held_out(y, prediction, guesses)
        if source and count <= 3:
            inner = source.innermost
            columns = named_columns(as_grid(inner.X), y, self._names.get(id(inner.estimator)))
            if (content := row_hashes(as_grid(inner.X)).tobytes()) not in self._seen_fits:
                self._seen_fits.add(content)
                stage = Stage(stack[0], columns, y, None, False, guesses)
                self.observation.stages[f"score {count} at {stack}"] = stage

    def held_out(
        self, y: Array, prediction: Array, guesses: tuple[Ints, ...] = (), is_reported: bool = True
    ) -> int:
        """Returns how many scores this line of code has taken."""
        stack = self._locate()
        self._calls["score", stack] += 1
        if (count := self._calls["score", stack]) <= 4 * _MOST_KEPT:
            self.observation.scores[f"{count} at {stack}"] = Score(
                stack[0], y, prediction, guesses, is_reported
            )
        return count

    def _source_of(self, prediction: Array) -> _Prediction | None:
        """The call that made these predictions, which may have been rounded or blended since."""
        alike = [p for p in reversed(self._predictions) if len(p.output) == len(prediction)]
        last = prediction.reshape(len(prediction), -1)[:, -1]
        exact = (p for p in alike if np.array_equal(p.output.reshape(len(last), -1)[:, -1], last))
        return next(exact, alike[0] if alike else None)

    def _is_of_training_rows(self, prediction: _Prediction, y: Array | None) -> bool:
        if not self._trained:
            return True
        # A copy of a model, or one that was saved and loaded, is most likely the last one.
        trained = self._trained.get(
            id(prediction.outermost.estimator), [*self._trained.values()][-1]
        )
        if len(prediction.output) >= self._rows and len(trained.hashes) <= self._rows:
            return True
        if y is not None and _pattern(y) == trained.labels:
            return True
        ours, theirs = np.unique(prediction.hashes), np.unique(trained.hashes)
        # Where rows have few values, validation rows equal training rows by nature.
        if len(ours) < len(prediction.hashes) / 2:
            return y is None and np.array_equal(prediction.hashes, trained.hashes)
        shared, real = np.isin(ours, theirs).sum(), (~np.isin(theirs, self._made_up)).sum()
        if shared >= 0.95 * real:
            return True
        # A few of the fitted rows are a sample of them, unless they were meant to be the test.
        is_part = shared == len(ours) and len(theirs) > 0.9 * len(trained.hashes)
        size = len(prediction.hashes)
        is_test = size in self._held_out or (len(trained.hashes) >= 0.95 * self._rows > 2 * size)
        return bool(is_part and not is_test)

    def _guesses(self, call: Invocation, outer: list[Invocation]) -> tuple[Ints, ...]:
        size, known = len(call.y), self._rows_of_labels.get(_pattern(call.y), [])
        tables = (table for each in (call, *outer[::-1]) for table in (each.y, each.X))
        indexes = (t.index for t in tables if isinstance(t, pd.Series | pd.DataFrame))
        found = [index.to_numpy(np.intp) for index in indexes if index.dtype.kind in "iu"]
        guesses = {g.tobytes(): g for g in (*known, *found, np.arange(size)) if len(g) == size}
        return tuple(guesses.values())

    @property
    def has_selected(self) -> bool:
        return bool(self._passed_on)

    def marked(self, stage: Stage) -> Stage:
        columns = stage.columns.items() if self._passed_on else ()
        return replace(
            stage, passed_on=frozenset(n for n, v in columns if _order_of(v) in self._passed_on)
        )


def _labels(y: Any) -> Array:
    values = np.asarray(y)
    if values.ndim == 2 and values.shape[1] > 1:
        return values.argmax(axis=1)
    return values.ravel()


def _pattern(y: Any) -> bytes:
    """The same for the same labels, however the classes are named."""
    return pd.factorize(_labels(y))[0].tobytes()


def _order_of(values: Floats) -> int:
    """The same for a column and any rescaling of it."""
    return hash(np.unique(values.astype(np.float32), return_inverse=True)[1].tobytes())


def _names_from(outer: list[Invocation], estimator: Any) -> Any:
    """Names are a courtesy, which many transformers lack."""
    steps = [step for _, step in getattr(outer[-1].estimator, "steps", [])] if outer else []
    with suppress(Exception):
        names = getattr(outer[-1].X, "columns", None)
        for step in steps[: steps.index(estimator)]:
            names = step.get_feature_names_out(names) if hasattr(step, "transform") else names
        return names
    return None
