"""Tie an experiment's published figures to the settings that were run."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from leakbench.errors import UsageError
from leakbench.features import encode
from leakbench.results.layout import PublishedTable, arrange
from leakbench.results.published import Figure, judge
from leakbench.results.runs import Runs
from leakbench.sweep.naming import Naming
from leakbench.sweep.plan import Entry, Plan
from leakbench.trial import draw


def read_figures(reference: Plan) -> list[tuple[Entry, Figure]]:
    """The figures of experiments that were planned with no override, each with its setting."""
    naming = Naming(reference.entries)
    found = []
    for experiment, config in reference.experiments.items():
        published = config.get("published", {})
        entries = [entry for entry in reference.entries if entry.experiment == experiment]
        for entry, metric, value in _values(experiment, published.get("figures", {}), entries):
            seeds = None if published.get("any_seed") else entry.seeds
            figure = Figure(naming.keys(entry), metric, value, published.get("digits", 3), seeds)
            found.append((entry, figure))
    return found


def _values(
    experiment: str, figures: dict[str, Any], entries: list[Entry]
) -> Iterator[tuple[Entry, str, float]]:
    for arm, metrics in figures.items():
        settings = [entry for entry in entries if entry.arm == arm]
        for metric, given in metrics.items():
            values = given if isinstance(given, list) else [given]
            if len(values) != len(settings):
                raise UsageError(
                    f"experiment/{experiment}.yaml publishes {len(values)} {metric} for the arm "
                    f"{arm!r}, which has {len(settings)} settings."
                )
            yield from ((e, metric, v) for e, v in zip(settings, values, strict=True))


def judge_figures(
    expected: list[tuple[Entry, Figure]], entries: list[Entry], runs: Runs
) -> list[Figure]:
    """`entries` are the settings of `runs`."""
    place = {(entry.experiment, entry.setting.identity): i for i, entry in enumerate(entries)}
    located = []
    for entry, figure in expected:
        setting = place.get((entry.experiment, entry.setting.identity))
        reason = "its setting was not run" if setting is None else ""
        located.append(replace(figure, setting=setting, why_not_judged=reason))
    return judge(located, runs)


def published_tables(
    plan: Plan, entries: list[Entry], runs: Runs, figures: list[Figure]
) -> dict[str, PublishedTable]:
    tables = {}
    for experiment, config in plan.experiments.items():
        own = [figure for figure in figures if figure.keys["experiment"] == experiment]
        arms = {i: entry.arm for i, entry in enumerate(entries) if entry.experiment == experiment}
        if own and arms:
            table = arrange(config["published"], arms, runs, own)
            if config["published"].get("layout") == "values":
                table = replace(table, values=_encoded_values([entries[i] for i in arms]))
            tables[experiment] = table
    return tables


def _encoded_values(entries: list[Entry]) -> dict[str, list[Any]]:
    """The toy rows with each arm's encoding, unless overrides have made it another table."""
    settings = [entry.setting for entry in entries]
    if len({entry.arm for entry in entries}) < len(entries) or not all(
        s.data.target.endswith("generators.toy") and s.encoder.target.endswith(".Recipe")
        for s in settings
    ):
        return {}
    data = draw(settings[0].data, 0)
    values = {name: c.level_names()[c.codes].tolist() for name, c in data.categorical.items()}
    values["y"] = data.y.tolist()
    for entry in entries:
        train, _ = encode(entry.setting.encoder.build(entry.seeds[0]), data, data)
        if len(train.rows) == len(data):
            values[f"{entry.arm}_te"] = train.encoded[:, 0].tolist()
    return values
