"""Tie an experiment's published figures to the settings that were run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leakbench._utils.errors import UsageError
from leakbench.data import generators
from leakbench.data.dataset import Dataset
from leakbench.encoders import Recipe
from leakbench.published.layout import arrange
from leakbench.published.publication import Publication
from leakbench.published.verdicts import judge
from leakbench.results import Figure, PublishedTable, Runs
from leakbench.results.naming import Naming
from leakbench.trial import Entry
from leakbench.trial.features import encode
from leakbench.trial.trial import draw


def read_figures(source: Publication, entries: list[Entry]) -> Iterator[tuple[Entry, Figure]]:
    """Each figure with its setting. `entries` are the experiment's, as it was published."""
    naming = Naming(entries)
    for entry, metric, value in _values(entries[0].experiment, source.figures, entries):
        figure = Figure(naming.keys(entry), metric, value, source.digits_of(metric))
        yield entry, replace(figure, seeds=None if source.any_seed else entry.seeds)


def _values(
    experiment: str, figures: dict[str, dict[str, list[float]]], entries: list[Entry]
) -> Iterator[tuple[Entry, str, float]]:
    for arm, metrics in figures.items():
        settings = [entry for entry in entries if entry.arm == arm]
        for metric, values in metrics.items():
            if len(values) != len(settings):
                raise UsageError(
                    f"experiment/{experiment}.yaml publishes {len(values)} {metric} for the arm "
                    f"{arm!r}, which has {len(settings)} settings."
                )
            yield from ((e, metric, v) for e, v in zip(settings, values, strict=True))


def against_published(
    sources: dict[str, Publication],
    expected: Sequence[tuple[Entry, Figure]],
    entries: list[Entry],
    runs: Runs,
    tables: dict[str, Dataset],
) -> tuple[list[Figure], dict[str, PublishedTable]]:
    """The verdicts, and each experiment's table. `entries` are the settings of `runs`."""
    runs = _with_relative_loss(sources, entries, runs)
    place = {_address(entry): i for i, entry in enumerate(entries)} if expected else {}
    located = []
    for entry, figure in expected:
        setting, source = place.get(_address(entry)), sources[entry.experiment]
        if setting is None:
            reason = "an override changed its setting, or left it out"
            located.append(replace(figure, why_not_judged=reason))
            continue
        table = tables.get(entries[setting].setting.data.identity)
        is_their_data = table is not None and table.origin and table.origin == source.judged_on
        reason = "" if is_their_data else source.for_reference
        keys = runs.settings[setting]
        located.append(replace(figure, keys=keys, setting=setting, why_not_judged=reason))
    figures = judge(located, runs)

    arranged = {}
    for experiment, source in sources.items():
        own = [figure for figure in figures if figure.keys["experiment"] == experiment]
        arms = {i: entry.arm for i, entry in enumerate(entries) if entry.experiment == experiment}
        if own and arms:
            arranged[experiment] = arrange(source, arms, runs, own)
            if source.layout == "values":
                values = _encoded_values([entries[i] for i in arms])
                arranged[experiment] = replace(arranged[experiment], values=values)
    return figures, arranged


def _address(entry: Entry) -> tuple[Any, ...]:
    """A setting, wherever its file lies."""
    data = entry.setting.data
    anywhere = replace(data, params={k: v for k, v in data.params.items() if k != "path"})
    return entry.experiment, replace(entry.setting, data=anywhere).identity


def _with_relative_loss(sources: dict[str, Publication], entries: list[Entry], runs: Runs) -> Runs:
    """`relative_to: ARM` adds the percentage by which a log loss exceeds that arm's."""

    def others(entry: Entry) -> tuple[str, ...]:
        data, split, _, model = entry.setting.identity
        return entry.experiment, data, split, model

    bases = {
        others(entry): i
        for i, entry in enumerate(entries)
        if entry.experiment in sources and entry.arm == sources[entry.experiment].relative_to
    }
    if not bases:
        return runs
    base = np.array([bases.get(others(entry), -1) for entry in entries])
    means = runs.estimate("valid_logloss").mean[base]
    percent = 100 * runs.paired_changes("valid_logloss", base) / means[runs.setting]
    return replace(runs, scores=runs.scores | {"logloss_percent": percent})


def _encoded_values(entries: list[Entry]) -> dict[str, list[Any]]:
    """The toy rows with each arm's encoding, unless overrides have made it another table."""
    settings = [entry.setting for entry in entries]
    if len({entry.arm for entry in entries}) < len(entries) or not all(
        s.data.calls(generators.toy) and s.encoder.calls(Recipe) for s in settings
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
