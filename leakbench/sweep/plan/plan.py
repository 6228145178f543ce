"""What a sweep will run."""

from dataclasses import dataclass, field

from leakbench.published.publication import Publication
from leakbench.trial import Component, Entry

NO_EXPERIMENT = "custom"


@dataclass
class Plan:
    entries: list[Entry] = field(default_factory=list)
    sources: dict[str, Publication] = field(default_factory=dict)
    """Of the experiments that have published figures."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason for each pair of an encoder and a model that cannot work."""
    baseline: str = ""
    """The encoder against which a leaderboard measures the others."""
    hydra: dict[str, object] = field(default_factory=dict)
    """The `hydra.` overrides, which say where and how to run."""

    @property
    def trials(self) -> int:
        return sum(len(entry.seeds) for entry in self.entries)

    @property
    def components(self) -> dict[Component, str]:
        """Each one, with its group."""
        return {part: group for e in self.entries for group, part in e.setting.components}

    def why_empty(self) -> str:
        reasons = "; ".join(f"{pair}: {reason}" for pair, reason in self.skipped.items())
        return f"The sweep is empty, as every pair is skipped. {reasons}."
