"""What a setting's parts rule out in each other."""

import sys
import warnings
from contextlib import redirect_stdout

import numpy as np

from leakbench._utils.arrays import Task
from leakbench._utils.errors import UsageError
from leakbench._utils.tracebacks import cause_of
from leakbench.data import splits
from leakbench.sweep.plan.tables import Tables
from leakbench.trial import Component, Setting
from leakbench.trial.features import Native
from leakbench.trial.learners import learner_for
from leakbench.trial.trial import measure


def why_it_cannot_work(setting: Setting) -> str | None:
    if setting.encoder.calls(Native) and not learner_for(setting.model).is_booster:
        return f"{setting.model.name} cannot take a raw categorical column"
    return None


def check_seeds(setting: Setting, seeds: tuple[int, ...]) -> None:
    """Where the seed picks a part of one table, a repeat would make the intervals too narrow."""
    parameter = splits.SEED_PICKS_FROM.get(setting.split.load())
    if parameter and not setting.data.takes_seed():
        parts = setting.split.params[parameter]
        if len({seed % parts for seed in seeds}) < len(seeds):
            raise UsageError(
                f"split={setting.split.name} has only {parts} {parameter}, and these seeds would "
                f"count one twice. Use seed=range(0,{parts}), or more split.{parameter}."
            )


def check_together(setting: Setting) -> None:
    """Refuse values that are possible one by one, but not together."""
    rows, test_size = setting.data.params.get("rows"), setting.split.params.get("test_size")
    if setting.data.is_builtin and setting.split.is_builtin and rows and test_size:
        training, folds = splits.training_size(rows, test_size), setting.encoder.params.get("cv")
        if isinstance(folds, int) and folds > training:
            raise UsageError(f"encoder.cv={folds} is more folds than the {training} training rows.")


def check_split(setting: Setting, seed: int, tables: Tables) -> None:
    """Splitting is cheap, and a split that cannot work would otherwise fail every trial."""
    needs_a_column = setting.split.calls(splits.by_group, splits.by_time)
    if setting.split.is_builtin and (needs_a_column or tables.get(setting.data) is not None):
        setting.split.build(seed, tables.sample(setting.data, seed))


def check_metric(metric: Component, tasks: set[Task]) -> None:
    """It must suit some data of the sweep. A user's own is tried on made-up rows."""
    suited = tasks.intersection(metric.traits.tasks or tasks)
    if not suited:
        raise UsageError(f"metric={metric.name} is not for a {' or '.join(sorted(tasks))} task.")
    random = np.random.default_rng(0)
    for task in () if metric.is_builtin else suited:
        chances = random.dirichlet(np.ones(3 if task == "multiclass" else 2), 300)
        y = np.arange(300) % chances.shape[1] + (0.5 if task == "regression" else 0)
        try:
            with warnings.catch_warnings(action="ignore"), redirect_stdout(sys.stderr):
                measure(metric, task, y, chances if task == "multiclass" else chances[:, 1], 0)
        except Exception as error:
            raise UsageError(
                f"metric={metric.name} must give one number for (labels, predictions) of a {task} "
                f"task, but: {cause_of(error)}. For predicted classes, set _takes_: classes."
            ) from error
