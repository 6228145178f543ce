"""`rank` in the terminal: what was understood, and the ranking."""

import math
from collections.abc import Sequence

import numpy as np

from leakbench.data.dataset import Dataset
from leakbench.profile import giveaways, is_sorted_by_label, profile_columns
from leakbench.report.charts import title
from leakbench.report.console import number, say, show_table
from leakbench.report.pipeline import pipeline_code
from leakbench.results.folder import add_files
from leakbench.results.ranking import Place, Ranking
from leakbench.sweep.plan import Entry
from leakbench.sweep.result import Result


def show_understanding(data: Dataset, first: Entry) -> None:
    train, valid = first.setting.split.build(first.seeds[0], data)
    say(f"{len(data):,} rows. {_task(data)}", "bold")
    rows = [
        [column.name, f"{column.levels:,}", f"{column.single_row:.0%}", f"{column.unseen:.1%}"]
        for column in profile_columns(data, train, valid)
    ]
    header = ["categorical column", "levels", "single-row\nlevels", "rows with an\nunseen level"]
    show_table("", header, rows)
    say(f"Numeric columns: {', '.join(data.numeric) or 'none'}.")
    for note in data.notes:
        say(note)
    say("--categorical, --numeric, --drop and --task correct any of this.")
    if is_sorted_by_label(data.y, data.task == "regression"):
        say("The rows are sorted by the label. Shuffle them for any tool that does not.", "yellow")
    for name, (metric, score) in giveaways(data).items():
        say(
            f"{name} alone predicts the target almost perfectly ({title(metric)} {score:.3f}). "
            "If it is known only afterwards, --drop it.",
            "yellow",
        )
    kind = first.setting.split.name
    say(f"{len(first.seeds)} {kind} splits; the first has {len(valid):,} validation rows.\n")


def _task(data: Dataset) -> str:
    if data.task == "binary":
        return f"Binary target: the positive class is {data.classes[1]!r} ({data.y.mean():.1%})."
    if data.task == "multiclass":
        rarest = np.bincount(data.y).min()
        return f"Multiclass target: {len(data.classes)} classes, the rarest with {rarest:,} rows."
    return f"Regression target, from {data.y.min():,.6g} to {data.y.max():,.6g}."


def show_ranking(ranking: Ranking) -> None:
    loss = title(ranking.loss)
    header = ["encoder", "train", "valid", title(ranking.score), "fit s", "against the best", ""]
    for learner in dict.fromkeys(place.learner for place in ranking.places):
        rows = [
            [
                place.encoder,
                *(number(value, 4) for value in (place.train, place.valid)),
                number(place.valid_score),
                f"{place.seconds:.2f}",
                _difference(place),
                place.verdict,
            ]
            for place in ranking.places
            if place.learner == learner
        ]
        show_table(f"{loss[0].upper()}{loss[1:]} under {learner}; lower is better", header, rows)
    say("± is a 95% interval that allows for the splits' overlap and for all comparisons.")
    for line in ranking.conclusion:
        say(line, "bold")


def _difference(place: Place) -> str:
    if place.verdict == "best":
        return ""
    margin = place.ci_high - place.difference
    return number(place.difference, 4, "+") + (
        "" if math.isnan(margin) else f" ±{number(margin, 4)}"
    )


def save_ranking(ranking: Ranking, result: Result, data: Dataset) -> str:
    """Add the ranking to the result folder, and return the winning pipeline's code, if any."""
    files, code = {"ranking.csv": ranking.to_csv()}, ""
    entry = result.entries[ranking.winner.setting] if ranking.winner else None
    if entry and not entry.setting.model.is_builtin:
        code = files["pipeline.py"] = pipeline_code(entry.setting, data, entry.seeds[0])
    notes: Sequence[str] = [*ranking.conclusion, _task(data), *data.notes]
    add_files(result.folder, files, ranking=notes)
    return code
