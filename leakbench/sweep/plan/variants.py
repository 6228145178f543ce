"""One group's option under a sweep's overrides: the parameters it accepts, and their checks."""

import copy
import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from leakbench._utils.arrays import Task
from leakbench._utils.bounds import Between, check_arguments, with_number_types
from leakbench._utils.errors import UsageError
from leakbench._utils.introspection import leaves, parameters
from leakbench.encoders.recipe import Recipe, in_effect
from leakbench.sweep.plan.overrides import Override
from leakbench.sweep.plan.parameters import accepted_names, check_values, require_openmp
from leakbench.sweep.plugins import load
from leakbench.trial.component import SEED_NAMES, SEED_PLACEHOLDER, Component
from leakbench.trial.learners import learner_for
from leakbench.trial.models import STOP_EARLY, estimator_call, for_task, stopping_share


class Option:
    """A config, and the overrides that reach it."""

    def __init__(self, group: str, base: Component, trusted: bool) -> None:
        """A `trusted` config is checked by the tests, so that only its changes need a check."""
        self.group, self.base, self._trusted = group, base, trusted
        if base.package == "lightgbm":
            require_openmp()
        self._names: dict[str, str] = {}
        self._refusals: dict[str, dict[Task, str]] = {}
        """For each variant, why the class that a task would fit refuses it."""

    def accepted(self) -> dict[str, str]:
        """Each name that it accepts, mapped to the name under which the config holds it."""
        if not self._names:
            synonyms: dict[str, str] = {}
            for form in {for_task(self.base, task) for task in _TASKS}:
                synonyms |= accepted_names(form.package, load(self.group, form))
            ours = {synonyms.get(key, key): key for key in self.base.params}
            self._names = {name: ours.get(shared, shared) for name, shared in synonyms.items()}
            self._names |= {key: key for key in self.base.params}
            if self.group == "model" and learner_for(self.base).is_booster:
                self._names[STOP_EARLY] = STOP_EARLY
            for name in list(synonyms)[: _GIVEN_FIRST.get(self.group, 0)]:
                del self._names[name]
        return self._names

    def path(self, override: Override) -> list[str] | None:
        """Where in the parameters an override lands, if anywhere."""
        first, *rest = override.parameter.split(".")
        if first in self.base.params:  # spares importing the library
            return [first, *rest]
        if first in self.accepted():
            return [self.accepted()[first], *rest]
        return [first, *rest] if self._takes_anything() and override.text[0] == "+" else None

    def variants(self, overrides: list[Override]) -> Iterator[tuple[Component, set[str]]]:
        """Each combination of the overrides' values, with the keys that had an effect on it."""
        reaching = [(o, path) for o in overrides if (path := self.path(o))]
        last = {tuple(path): override for override, path in reaching}  # of synonyms, the last wins
        for values in product(*(override.values or [_DELETE] for override in last.values())):
            params = copy.deepcopy(self.base.params)
            changed = [
                (override, path)
                for (path, override), value in zip(last.items(), values, strict=True)
                if _assign(params, path, value)
            ]
            variant = replace(self.base, params=params)
            if not needs_interpolation(variant):
                variant = self.checked(variant)
            yield variant, {o.key for o, p in changed if p[0] in variant.params or not o.values}

    def checked(self, variant: Component) -> Component:
        """Refuse impossible values. A target encoder keeps only the settings that are in effect."""
        if self._trusted and not variant.is_builtin and variant.params == self.base.params:
            return variant
        Between(0, 0.5).check(f"model.{STOP_EARLY}", stopping_share(variant))
        if not variant.traits.regressor:
            return self._checked(variant)
        refusals = self._refusals[variant.identity] = {}
        for task in _TASKS:
            try:
                self._checked(form := for_task(variant, task))
            except UsageError as error:
                refusals[task] = f"This data is fitted with {form.target}. {error}"
                if len(refusals) == len(_TASKS):
                    raise
        return variant

    def check_for_task(self, model: Component, task: Callable[[], Task]) -> None:
        """The class that is fitted must take the parameters. Only in doubt is `task` called."""
        for refused, refusal in self._refusals.get(model.identity, {}).items():
            if (refused == "regression") == (task() == "regression"):
                raise UsageError(refusal)

    def _checked(self, variant: Component) -> Component:
        prefix = f"{self.group}."
        target = load(self.group, variant)
        if variant.is_builtin:
            variant = replace(variant, params=with_number_types(target, variant.params))
            check_arguments(target, variant.params, prefix)
        try:
            if self.group in _GIVEN_FIRST:
                _check_call(target, variant, self.group)
                return variant
            built = estimator_call(variant, 0, native=False, threads=1).run()
            if isinstance(built, Recipe):
                kept = in_effect(built, prefix)
                # The config's own form of a value, such as a nested splitter, is plain data.
                kept |= {k: v for k, v in variant.params.items() if k in kept or k in SEED_NAMES}
                return replace(variant, params=kept)
            if not variant.is_builtin:
                _check_methods(built, self.group)
                check_values(variant.package, built)
        except UsageError:
            raise
        except Exception as error:  # each library has its own kinds
            values = ", ".join(f"{key}={value}" for key, value in variant.params.items())
            cause = _PLACE_IN_CPP.sub("", " ".join(str(error).split()))
            raise UsageError(f"{self.group}={variant.name} ({values}): {cause}") from error
        return variant

    def _takes_anything(self) -> bool:
        has_kwargs = any(p.kind == p.VAR_KEYWORD for p in parameters(self.base.load()).values())
        return has_kwargs and not learner_for(self.base).is_booster


_PLACE_IN_CPP = re.compile(r"\S+\.(cpp|h):\d+: | at \S+, line \d+ \.")
_GIVEN_FIRST = {"data": 0, "split": 1, "metric": 2}  # how many arguments the trial supplies
_DELETE = object()
_TASKS: tuple[Task, ...] = ("regression", "binary")


def needs_interpolation(component: Component) -> bool:
    texts = (value for _, value in leaves(component.params) if type(value) is str)
    return any("${" in text and text != SEED_PLACEHOLDER for text in texts)


def _assign(params: Any, path: tuple[str, ...], value: Any) -> bool:
    """Set or delete a nested parameter, and say whether that was possible."""
    for key in path[:-1]:
        params = params.setdefault(key, {}) if isinstance(params, dict) else None
    if not isinstance(params, dict):
        return False
    last = next((key for key in params if str(key) == path[-1]), path[-1])  # as in {0: 1, 1: 5}
    if value is _DELETE:
        return params.pop(last, _DELETE) is not _DELETE
    params[last] = value
    return True


def _check_call(target: Any, variant: Component, group: str) -> None:
    seeds = {name: 0 for name in SEED_NAMES if name in parameters(target)}
    inspect.signature(target).bind(*[None] * _GIVEN_FIRST[group], **seeds | variant.params)


def _check_methods(built: Any, group: str) -> None:
    needed = ["transform"] if group == "encoder" else ["predict", "predict_proba"]
    if not any(hasattr(type(built), method) for method in needed):
        raise TypeError(f"{type(built).__name__} has no {needed[0]} method")
