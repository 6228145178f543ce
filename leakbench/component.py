"""A generator, split, encoder or model as plain data, built only where it is needed."""

import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

SEED_NAMES = ("seed", "random_seed", "random_state")
SEED_PLACEHOLDER = "${seed}"
_resolve_once = cache(pkgutil.resolve_name)


@dataclass(frozen=True, eq=False)
class Component:
    """One option of a config group, with its parameters resolved."""

    name: str
    target: str
    params: dict[str, Any]
    traits: dict[str, Any] = field(default_factory=dict)
    """The config's other `_key_` entries, without the underscores."""
    shipped: dict[str, Any] = field(default_factory=dict)
    """Targets that a worker could not import, such as a class defined in a notebook."""

    @cached_property
    def identity(self) -> str:
        """Equal for components that do the same, whatever they are called."""
        return repr([self.target, _in_order(self.params), _in_order(self.traits)])

    @property
    def is_builtin(self) -> bool:
        return self.target.startswith("leakbench.")

    def targets(self) -> list[str]:
        """Every import path that building this may need."""
        nested = [value for key, value in leaves(self.params) if key.endswith("_target_")]
        regressor = [self.traits["regressor"]] if "regressor" in self.traits else []
        return [self.target, *regressor, *nested]

    def load(self, target: str | None = None) -> Any:
        path = target or self.target
        # A plug-in may have been edited since it was last looked up.
        resolve = _resolve_once if path.startswith("leakbench.") else pkgutil.resolve_name
        return self.shipped.get(path) or resolve(path)

    def takes_seed(self) -> bool:
        return bool(seed_name(self.load())) or SEED_PLACEHOLDER in self.identity

    def build(self, seed: int, /, *args: Any, **defaults: Any) -> Any:
        """Call the target. The config's parameters win over `defaults`."""
        return self._call(self.target, self.params, seed, args, defaults)

    def _call(
        self, path: str, params: Mapping[str, Any], seed: int, args: Any, defaults: dict[str, Any]
    ) -> Any:
        target = self.load(path)
        keywords = defaults | {key: self._value(value, seed) for key, value in params.items()}
        args = [*args, *keywords.pop("_args_", ())]
        if keywords.pop("_partial_", False):
            return partial(target, *args, **keywords)
        name = seed_name(target)
        # scikit-learn's splitters refuse a seed unless they shuffle.
        unshuffled = hasattr(target, "split") and not keywords.get("shuffle", _shuffles(target))
        if name and not unshuffled and all(keywords.get(other) is None for other in SEED_NAMES):
            keywords[name] = seed
        return target(*args, **keywords)

    def _value(self, value: Any, seed: int) -> Any:
        if isinstance(value, list):
            return [self._value(item, seed) for item in value]
        if isinstance(value, dict) and "_target_" in value:
            params = {key: item for key, item in value.items() if key != "_target_"}
            return self._call(value["_target_"], params, seed, (), {})
        if isinstance(value, dict):
            return {key: self._value(item, seed) for key, item in value.items()}
        return seed if value == SEED_PLACEHOLDER else value


@cache
def parameters(target: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(target).parameters


def seed_name(target: Callable[..., Any]) -> str | None:
    """The parameter through which `target` takes a seed."""
    known = parameters(target)
    return next((n for n in SEED_NAMES if n in known and known[n].default != "deprecated"), None)


def _in_order(value: Any) -> Any:
    """Dicts with their keys sorted, which may be numbers as well as text."""
    if isinstance(value, dict):
        return {key: _in_order(value[key]) for key in sorted(value, key=repr)}
    return [_in_order(item) for item in value] if isinstance(value, list) else value


def _shuffles(splitter: Callable[..., Any]) -> bool:
    shuffle = parameters(splitter).get("shuffle")
    return shuffle is None or bool(shuffle.default)


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each scalar inside nested dicts and lists, with its dotted path."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value
