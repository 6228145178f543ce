"""An experiment's config, checked once where it is loaded."""

from dataclasses import dataclass, field, replace
from typing import Any

from leakbench.errors import UsageError, suggest
from leakbench.limits import Between, checked
from leakbench.results.published import Source
from leakbench.sweep.catalog import Catalog


@dataclass(frozen=True)
class Experiment:
    sweep: str = ""
    """The overrides that all arms share."""
    arms: dict[str, str] = field(default_factory=dict)
    """Each arm's own overrides, by its name."""
    published: Source | None = None


def read_experiment(catalog: Catalog, name: Any) -> Experiment:
    catalog.file("experiment", name)
    where = f"experiment/{name}.yaml"
    given = checked(Experiment, catalog.load(f"experiment/{name}"), where)
    if not isinstance(given.arms, dict) or not all(isinstance(v, str) for v in given.arms.values()):
        raise UsageError(
            f"In {where}, each named entry of `arms` must be one line of overrides, such as: "
            "encoder=naive,kfold model=identity"
        )
    arms = {str(arm): line for arm, line in given.arms.items()}
    source = None if given.published is None else _source(given.published, f"{where}: published")
    if source and source.relative_to and arms and source.relative_to not in arms:
        hint = suggest(source.relative_to, arms)
        raise UsageError(f"{where}: relative_to names no arm: {source.relative_to!r}. {hint}")
    return replace(given, arms=arms, published=source)


def _source(published: Any, where: str) -> Source:
    by_arm = published.get("figures") if isinstance(published, dict) else None
    if not isinstance(by_arm, dict) or not all(isinstance(arm, dict) for arm in by_arm.values()):
        raise UsageError(
            f"{where} needs `figures`, with numbers by arm and metric, such as: "
            "{figures: {naive: {train_auc: 0.8}}}"
        )
    figures: dict[str, dict[str, list[float]]] = {}
    for arm, metrics in by_arm.items():
        for metric, given in metrics.items():
            values = given if isinstance(given, list) else [given]
            for value in values:
                Between().check(f"{where}: the {metric} of {arm}", value)
            figures.setdefault(str(arm), {})[str(metric)] = values
    return checked(Source, published | {"figures": figures}, where)
