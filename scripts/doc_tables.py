"""Fill the docs' tables from the committed results: `python -m scripts.doc_tables`.

A table stands between `<!-- table: NAME -->` and `<!-- end -->`. A test checks that none is stale.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leakbench.results.loading import load_scores
from leakbench.results.runs import Keys, Runs, label
from leakbench.results.statistics import Estimate, estimate
from leakbench.results.theory import expected_train_auc

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
Cells = Callable[[Runs, int], dict[str, str]]
"""What to show of one setting, by column."""


def markdown(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def with_margin(found: Estimate, i: int, form: str = ".3f") -> str:
    margin = found.interval()[1][i] - found.mean[i]
    return f"{found.mean[i]:{form}} ±{margin:{form.lstrip('+')}}"


def means(**metrics: str) -> Cells:
    return lambda runs, i: {name: with_margin(runs.estimate(m), i) for name, m in metrics.items()}


def pivot(folder: str, rows: str, columns: str, cells: Cells, where: str = "") -> str:
    """`rows` and `columns` name keys, and `where` holds key=value pairs, all split at spaces."""
    runs, table = load_scores(RESULTS / folder).scores, dict[str, dict[str, str]]()
    wanted = dict(pair.split("=") for pair in where.split())
    for i, setting in enumerate(runs.settings):
        if all(setting.get(key, value) == value for key, value in wanted.items()):
            for name, text in cells(runs, i).items():
                column = f"{label(setting, columns.split()) if columns else ''} {name}".strip()
                table.setdefault(label(setting, rows.split()), {})[column] = text
    header = list(dict.fromkeys(column for row in table.values() for column in row))
    return markdown(["", *header], ([k, *(v.get(c, "") for c in header)] for k, v in table.items()))


def change_against(base: Keys) -> Cells:
    """The paired change in validation log loss against the setting that differs only by `base`."""

    def others(setting: Keys) -> Keys:
        """An option's own parameters go with it."""
        return {
            key: value
            for key, value in setting.items()
            if key.partition(".")[0] not in base or key in base
        }

    def cells(runs: Runs, i: int) -> dict[str, str]:
        j = [others(s) for s in runs.settings].index(others(runs.settings[i]) | base)
        loss = runs.estimate("valid_logloss")
        if i == j:
            return {"": f"{loss.mean[j]:.3f}"}
        changes = 100 * runs.paired_changes("valid_logloss", i, j) / loss.mean[j]
        found = estimate(changes, np.zeros(len(changes), np.intp), 1, runs.overlap[i])
        return {"": with_margin(found, 0, "+.1f") + "%"}

    return cells


def _with_formula(runs: Runs, i: int) -> dict[str, str]:
    formula = expected_train_auc(runs.settings[i])
    return TRAIN_AND_VALID(runs, i) | ({"train, by formula": f"{formula:.3f}"} if formula else {})


def _catboost_train(runs: Runs, i: int) -> dict[str, str]:
    own = runs.values("train_auc")[runs.setting == i]
    found = means(**{"as it trained": "train_internal_auc", "by `predict`": "train_auc"})(runs, i)
    return found | {"its range over seeds": f"{own.min():.2f} to {own.max():.2f}"}


def _seconds(rows: str, where: str) -> str:
    times = pd.read_csv(RESULTS / "findings/one_hot/timings.csv").query(where)
    table = times.pivot_table("seconds", rows.split(), "data.cardinality", "median", sort=False)
    header = ["", *(f"cardinality={levels}" for levels in table.columns)]
    return markdown(
        header, ([" + ".join(k), *(f"{s:.2f} s" for s in v)] for k, v in table.iterrows())
    )


def _script(name: str, form: str = ".3g") -> str:
    table = pd.read_csv(RESULTS / "findings" / name / "result.csv")
    return markdown(
        table.columns,
        table.map(lambda v: v if isinstance(v, str) else format(round(v, 9), form)).to_numpy(),
    )


def _theorem() -> str:
    rows = pd.read_csv(RESULTS / "findings/theorem/result.csv").itertuples()
    return markdown(
        ["rows", "formula", "one shared sample", "fresh samples"],
        (
            [r.rows, f"{r.formula:+.4f}"]
            + [
                f"{m:+.4f} ±{1.96 * e:.4f}"
                for m, e in ((r.shared, r.shared_stderr), (r.fresh, r.fresh_stderr))
            ]
            for r in rows
        ),
    )


def _published(folder: str, rows: str, columns: str, where: str, digits: int = 3) -> str:
    """Each cell is the reproduced figure, with the published one in brackets."""
    figures = pd.read_csv(RESULTS / folder / "published.csv", dtype=str).dropna(subset="reproduced")
    figures = figures.query(where).assign(side=lambda f: f["metric"].str.removesuffix("_auc"))
    figures["cell"] = [
        f"{float(f.reproduced):.{digits}f} ({f.published})" for f in figures.itertuples()
    ]
    table = figures.pivot_table("cell", rows, columns.split(), "first", "", sort=False)
    header = [" ".join(np.atleast_1d(column)) for column in table.columns]
    return markdown(
        [rows.removeprefix("data.").replace("side", "AUC"), *header], table.itertuples()
    )


def _flights_grid() -> str:
    runs = load_scores(RESULTS / "flights").scores
    grid = [i for i, setting in enumerate(runs.settings) if setting["split"] == "tuning"]
    found = runs.estimate("valid_auc")
    keys = [f"model.{name}" for name in ("depth", "iterations", "l2_leaf_reg", "learning_rate")]
    ends = {"best": max(grid, key=found.mean.item), "worst": min(grid, key=found.mean.item)}
    rows = (
        [name, label(runs.settings[i], keys), f"{found.mean[i]:.4f}"] for name, i in ends.items()
    )
    return markdown(["grid point", "parameters", "AUC"], rows)


def _audit() -> str:
    verdicts, rows = pd.read_csv(RESULTS / "audit/verdicts.csv").fillna({"kind": ""}), []
    for (name, kind), own in verdicts.groupby(["subject", "kind"], sort=False):
        size = f"{own['size'].mean():.2f}" if kind else ""
        rows.append(
            [name, f"`{kind}`" if kind else "none", f"{own.leaks.sum()} of {len(own)}", size]
        )
    table = markdown(["subject", "the finding that it should get", "called a leak", "size"], rows)
    for truth, error, subjects in ((0, "False alarms", "clean"), (1, "Misses", "leaky")):
        own = verdicts[verdicts.should_leak == truth]
        wrong, count = (own.leaks != truth).sum(), own.subject.nunique()
        table += f"\n\n{error}: {wrong} in {len(own)} audits of {count} {subjects} subjects."
    return table


TRAIN_AND_VALID = means(train="train_auc", valid="valid_auc")
VALID, LOSS = means(**{"": "valid_auc"}), means(**{"": "valid_logloss"})
_DEFAULTS = ("defaults", "data data.zipf", "encoder encoder.scheme encoder.cv")


def finding(name: str, *arguments: Any) -> Callable[[], str]:
    return partial(pivot, f"findings/{name}", *arguments)


TABLES: dict[str, Callable[[], str]] = {
    "noise": partial(_published, "article", "data.cardinality", "encoder side", "data == 'noise'"),
    "signal": partial(_published, "article", "side", "encoder", "data == 'signal'"),
    "flights": partial(_published, "flights", "split", "side", "data == 'flights'", 4),
    "flights grid": _flights_grid,
    "paper": partial(pivot, "paper", "encoder", "data", change_against({"encoder": "ordered"})),
    "defaults logistic": partial(
        pivot, *_DEFAULTS, change_against({"encoder": "sklearn"}), "model=logistic"
    ),
    "defaults lightgbm": partial(
        pivot, *_DEFAULTS, change_against({"encoder": "sklearn"}), "model=lightgbm"
    ),
    "audit": _audit,
    "converge noise": finding(
        "converge", "data.cardinality", "encoder", _with_formula, "data=noise"
    ),
    "converge signal": finding("converge", "encoder model", "", TRAIN_AND_VALID, "data=signal"),
    "catboost train": finding("catboost_train", "data.cardinality", "", _catboost_train),
    "catboost priors": partial(_script, "catboost_priors"),
    "ceiling": finding("ceiling", "encoder", "model", VALID),
    "bayes": finding("ceiling", "data", "", means(**{"Bayes AUC": "valid_bayes_auc"})),
    "loo learners": finding("loo_learners", "data.cardinality", "model", TRAIN_AND_VALID),
    "loo folds": finding("loo_folds", "encoder.cv", "data.cardinality", TRAIN_AND_VALID),
    "information": finding(
        "information",
        "data.positives data.zipf data.effect",
        "encoder",
        lambda runs, i: (
            VALID(runs, i)
            | (
                means(Bayes="valid_bayes_auc")(runs, i)
                if runs.settings[i]["encoder"] == "native"
                else {}
            )
        ),
    ),
    "grid loss": finding("scheme_shrinkage", "encoder.scheme", "encoder.shrinkage", LOSS),
    "grid error": finding(
        "scheme_shrinkage",
        "encoder.scheme",
        "encoder.shrinkage",
        means(**{"": "valid_level_rmse"}),
        "encoder.scheme=kfold",
    ),
    "smoothing": finding("smoothing", "encoder.m", "encoder", LOSS),
    "added noise": finding("added_noise", "encoder.noise", "encoder", LOSS),
    "equivalences": partial(_script, "equivalences"),
    "shuffling": finding("shuffling", "encoder encoder.permutations", "split", TRAIN_AND_VALID),
    "one hot": finding("one_hot", "encoder model", "data.cardinality", LOSS),
    "one hot seconds": partial(_seconds, "encoder model", "model != 'logistic'"),
    "combinations": finding(
        "combinations", "encoder model.max_ctr_complexity", "data.cardinality", VALID
    ),
    "prediction shift": finding(
        "prediction_shift",
        "data.rows",
        "model.boosting_type",
        change_against({"model.boosting_type": "Plain"}),
    ),
    "theorem": _theorem,
}


def filled(page: str) -> str:
    def fill(found: re.Match[str]) -> str:
        return f"<!-- table: {found[1]} -->\n\n{TABLES[found[1]]()}\n\n<!-- end -->"

    return re.sub(r"<!-- table: (.+?) -->.*?<!-- end -->", fill, page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text("utf-8")), "utf-8")
