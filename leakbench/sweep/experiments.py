"""An experiment's config, checked for its shape."""

from typing import Any

from leakbench.component import leaves
from leakbench.errors import UsageError, suggest
from leakbench.sweep.catalog import Catalog

_KEYS = ("sweep", "arms", "published")


def read_experiment(catalog: Catalog, name: Any) -> dict[str, Any]:
    catalog.file("experiment", name)
    config = catalog.load(f"experiment/{name}")
    for key in config.keys() - set(_KEYS):
        hint = suggest(key, _KEYS)
        raise UsageError(f"experiment/{name}.yaml has an unknown key {key!r}. {hint}")
    arms = config.get("arms", {})
    lines = [config.get("sweep", ""), *arms.values()] if isinstance(arms, dict) else [None]
    if not all(isinstance(line, str) for line in lines):
        raise UsageError(
            f"In experiment/{name}.yaml, `sweep` and each named entry of `arms` must be one "
            "line of overrides, such as: encoder=naive,kfold model=identity"
        )
    if "published" in config and not _is_published_table(config["published"]):
        raise UsageError(
            f"In experiment/{name}.yaml, `published` needs `figures`, with numbers by arm and "
            "metric, such as: {figures: {naive: {train_auc: 0.8}}}"
        )
    return config


def _is_published_table(published: Any) -> bool:
    figures = published.get("figures") if isinstance(published, dict) else None
    by_arm = isinstance(figures, dict) and all(isinstance(arm, dict) for arm in figures.values())
    return by_arm and all(isinstance(value, int | float) for _, value in leaves(figures))
