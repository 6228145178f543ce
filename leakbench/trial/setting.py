"""What is tried: a setting, and its place in an experiment."""

from dataclasses import dataclass

from leakbench.trial.component import Component

GROUPS = ("data", "split", "encoder", "model")


@dataclass(frozen=True, eq=False)
class Setting:
    """A trial without its seed."""

    data: Component
    split: Component
    encoder: Component
    model: Component
    metrics: tuple[Component, ...] = ()
    """The same for a whole sweep, and so no part of what tells settings apart."""

    @property
    def components(self) -> list[tuple[str, Component]]:
        return [*self.parts.items(), *(("metric", metric) for metric in self.metrics)]

    @property
    def parts(self) -> dict[str, Component]:
        return {group: getattr(self, group) for group in GROUPS}

    @property
    def identity(self) -> tuple[str, ...]:
        return tuple(part.identity for part in self.parts.values())

    @property
    def pair(self) -> str:
        return f"{self.encoder.name} + {self.model.name}"


@dataclass(frozen=True)
class Entry:
    """One setting of an experiment, with its seeds."""

    experiment: str
    arm: str
    setting: Setting
    seeds: tuple[int, ...]
