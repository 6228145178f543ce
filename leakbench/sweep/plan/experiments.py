"""An experiment's config, checked once where it is loaded."""

from dataclasses import dataclass, field, replace
from typing import Any

from leakbench._utils.bounds import checked
from leakbench._utils.errors import UsageError
from leakbench._utils.wording import suggest
from leakbench.published.publication import Publication, read_publication
from leakbench.sweep.plan.catalog import Catalog


@dataclass(frozen=True)
class Experiment:
    sweep: str = ""
    """The overrides that all arms share."""
    arms: dict[str, str] = field(default_factory=dict)
    """Each arm's own overrides, by its name."""
    published: Publication | None = None


def read_experiment(catalog: Catalog, name: Any) -> Experiment:
    catalog.file("experiment", name)
    where = f"experiment/{name}.yaml"
    given = checked(Experiment, catalog.load(f"experiment/{name}"), where)
    arms = {str(arm): line for arm, line in given.arms.items()}
    source = (
        None
        if given.published is None
        else read_publication(given.published, f"{where}: published")
    )
    if source and source.relative_to and arms and source.relative_to not in arms:
        hint = suggest(source.relative_to, arms)
        raise UsageError(f"{where}: relative_to names no arm: {source.relative_to!r}. {hint}")
    return replace(given, arms=arms, published=source)
