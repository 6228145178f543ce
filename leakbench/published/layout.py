"""An experiment's means, arranged like the table in which they were published."""

from collections.abc import Sequence
from typing import Any

from leakbench.published.publication import Publication
from leakbench.results import Cell, Figure, PublishedTable
from leakbench.results.runs import Runs, varying


def arrange(
    source: Publication, arms: dict[int, str], runs: Runs, figures: Sequence[Figure]
) -> PublishedTable:
    """`arms` names the arm of each of the experiment's settings.

    The layout `settings` has a row a setting and columns for each arm. Any other has a row an
    arm and setting; `best` keeps only each arm's highest AUC, and the settings with a figure.
    """
    by_setting = source.layout == "settings"
    keys = _row_keys(arms, runs, figures)
    estimates = {figure.metric: runs.estimate(figure.metric) for figure in figures}
    margins = {metric: found.margin() for metric, found in estimates.items()}
    published = {(figure.setting, figure.metric): figure for figure in figures}
    rows: dict[tuple[str, ...], dict[str, Cell]] = {}
    for setting, arm in arms.items():
        if source.layout == "best" and setting not in _of_note(arm, arms, runs, figures):
            continue
        label = tuple(runs.settings[setting].get(key, "") for key in keys)
        cells = rows.setdefault(label if by_setting else (arm, *label), {})
        for metric, found in estimates.items():
            name = f"{arm} {metric.removesuffix('_auc')}" if by_setting else metric
            figure = published.get((setting, metric))
            mean, margin = float(found.mean[setting]), float(margins[metric][setting])
            printed = figure.printed(figure.published) if figure else ""
            verdict = figure.verdict if figure and not figure.why_not_judged else ""
            cells[name] = Cell(mean, margin, source.digits_of(metric), printed, verdict)
    labels = [key.rpartition(".")[2] for key in keys]
    return PublishedTable(source.title, labels if by_setting else ["method", *labels], rows)


def _of_note(arm: str, arms: dict[int, str], runs: Runs, figures: Sequence[Figure]) -> set[Any]:
    means = runs.estimate("valid_auc").mean
    best = max((i for i in arms if arms[i] == arm), key=lambda i: means[i])
    return {best, *(figure.setting for figure in figures)}


def _row_keys(arms: dict[int, str], runs: Runs, figures: Sequence[Figure]) -> list[str]:
    """What varies within an arm, here or in the published table."""
    groups: dict[Any, list[dict[str, str]]] = {}
    for setting, arm in arms.items():
        groups.setdefault(arm, []).append(runs.settings[setting])
    for figure in figures:
        groups.setdefault((figure.keys["encoder"], figure.keys["model"]), []).append(figure.keys)
    return list(dict.fromkeys(key for group in groups.values() for key in varying(group)))
